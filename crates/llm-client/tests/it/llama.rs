//! Each wire format against a real llama.cpp server, which `.ci/full` starts.

use llm_client::{Client, ClientBuilder};
use rollout_core::{Finish, Stop};
use serde_json::{Value, json};

use crate::support::*;

fn llama(provider: &str) -> ClientBuilder {
    let url = std::env::var("ROLLOUT_TEST_LLAMA_URL")
        .expect("ROLLOUT_TEST_LLAMA_URL must name a llama.cpp server");
    Client::builder(format!("{provider}/smollm2")).base_url(url).api_key(KEY).temperature(0.0)
}

async fn tool_round_trip(provider: &str, forced: Value) {
    let mut trial = Trial { max_turns: 2, ..Trial::new() };
    // The model is too small to call a tool unless it is both forced and told how.
    (trial.opening.system, trial.opening.user) =
        (String::new(), "Weather in Paris? Start your reply with <tool_call>".into());
    let record = trial
        .run(
            llama(provider)
                .max_output_tokens(64)
                .extra_body("tool_choice", forced)
                .build()
                .unwrap(),
        )
        .await
        .unwrap();
    assert!(passed(&record).is_some(), "{}", record.outcome.fail_reason());
    let [first, second] = &record.conversation.exchanges[..] else {
        panic!("{:?}", record.conversation)
    };
    assert_eq!(
        (first.turn.finish, first.turn.tool_calls[0].name.as_str()),
        (Finish::ToolCalls, "get_weather")
    );
    assert!(first.turn.tool_calls[0].arguments.parse::<Value>().unwrap()["city"].is_string());
    // The server must have taken both the call and its result into the second prompt.
    let [before, after] = [first, second].map(|exchange| exchange.turn.usage.unwrap());
    assert!(
        after.input_tokens > before.input_tokens + 20 && after.output_tokens > 0,
        "{before:?} {after:?}"
    );
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn heavy_chat_completions_round_trip() {
    tool_round_trip("openai", json!("required")).await;
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn heavy_responses_round_trip() {
    tool_round_trip("openai-responses", json!("required")).await;
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn heavy_messages_round_trip() {
    tool_round_trip("anthropic", json!({"type": "any"})).await;
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn heavy_limits_are_recognised() {
    for provider in APIS {
        for (prompt, stop) in [
            ("word ".repeat(9000), Stop::ContextFull),
            ("Write a long story.".to_owned(), Stop::OutputLimit),
        ] {
            let trial =
                Trial { opening: rollout_core::Opening::new("Be wordy.", prompt), ..Trial::new() };
            let record =
                trial.run(llama(provider).max_output_tokens(4).build().unwrap()).await.unwrap();
            assert_eq!(record.stop, Some(stop), "{provider}: {}", record.outcome.fail_reason());
        }
    }
}
