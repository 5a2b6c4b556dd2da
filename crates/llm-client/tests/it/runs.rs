//! The chat agent in a real run.

use std::error::Error as _;
use std::time::Duration;

use llm_client::{ErrorKind, Model, ModelError, Request};
use rollout_core::{Error, Finish, Settings, Stop, Turn, async_trait};
use rollout_testkit::{Reply, Server};
use serde_json::json;

use crate::support::*;

const PROVIDERS: [&str; 6] =
    ["openai", "openai-responses", "azure", "azure-responses", "anthropic", "gemini"];

fn forecast(request: &rollout_testkit::Request) -> Reply {
    match request.assistant_turns() {
        0 => Reply::tool_call("get_weather", json!({"city": "Zürich"}))
            .and_tool_call("get_weather", "{}"),
        _ => Reply::text(request.tool_results().join(" and ")),
    }
}

#[tokio::test]
async fn every_provider_completes_a_tool_round_trip_streamed_and_plain() {
    for (provider, plain) in
        PROVIDERS.into_iter().flat_map(|provider| [(provider, false), (provider, true)])
    {
        let server =
            Server::start(
                move |request| if plain { forecast(request).plain() } else { forecast(request) },
            );
        let record = Trial::new().run(client(provider, &server)).await.unwrap();
        let turns: Vec<_> =
            record.conversation.exchanges.iter().map(|exchange| &exchange.turn).collect();
        let asked = [
            ["call_0_0", "get_weather", r#"{"city":"Zürich"}"#],
            ["call_0_1", "get_weather", "{}"],
        ];
        assert_eq!(calls(turns[0]), asked, "{provider}");
        assert_eq!(
            (turns[0].finish, turns[1].text.as_str()),
            (Finish::ToolCalls, "sunny and sunny")
        );
        assert_eq!((passed(&record), record.stop), (Some(true), Some(Stop::Done)));
        assert_eq!(counts(record.usage), [200, 0, 0, 20, 0], "{provider}");
        assert!(server.requests().iter().all(|request| request.is_streamed()));
    }
}

#[tokio::test]
async fn outages_change_nothing() {
    for provider in APIS {
        let wrong = || Reply::text("rain");
        let outages = [
            Reply::error(429, "slow"),
            Reply::error(500, "oops"),
            Reply::drop_connection(),
            Reply::stall(),
        ];
        let partial = [wrong().cut(), wrong().stalled(), wrong().plain().cut()];
        let server =
            Server::replying(outages.into_iter().chain(partial).chain([Reply::text("sunny")]));
        let client =
            builder(provider, &server).stall_timeout(Duration::from_millis(300)).build().unwrap();
        let record = Trial::new().run(client).await.unwrap();
        assert_eq!(
            (passed(&record), record.conversation.exchanges.len()),
            (Some(true), 1),
            "{provider}"
        );
    }
}

#[tokio::test]
async fn overflow_and_filters_are_scored_and_never_retried() {
    let coded = |code: &str| Reply::status(400, json!({"error": {"message": "no", "code": code}}));
    for (reply, stop) in [
        (coded("context_length_exceeded"), Stop::ContextFull),
        (coded("content_filter"), Stop::Refused),
        (Reply::text("It is").truncated(), Stop::OutputLimit),
    ] {
        let server = Server::replying([reply]);
        let record = Trial::new().run(client("openai", &server)).await.unwrap();
        assert_eq!((passed(&record), record.stop, server.count()), (Some(false), Some(stop), 1));
    }
}

#[tokio::test]
async fn an_unclassified_refusal_leaves_the_task_unscored() {
    let server = Server::replying([Reply::error(400, "something odd")]);
    let record = Trial::new().run(client("openai", &server)).await.unwrap();
    assert_eq!((passed(&record), server.count()), (None, 1));
    assert!(record.outcome.fail_reason().starts_with("llm-call-failed"));
}

#[tokio::test]
async fn calls_of_a_truncated_reply_are_dropped() {
    for provider in APIS {
        let turn = read(provider, Reply::tool_call("get_weather", r#"{"city": "Pa"#).truncated())
            .await
            .unwrap();
        assert_eq!(
            (turn.finish, turn.tool_calls.len(), turn.raw),
            (Finish::Length, 0, None),
            "{provider}"
        );
    }
}

#[tokio::test]
async fn invalid_arguments_reach_the_env_as_written_and_the_server_as_json() {
    for provider in APIS {
        let (turn, messages) =
            round_trip(provider, Reply::tool_call("get_weather", "{city: Paris")).await;
        assert_eq!(turn.tool_calls[0].arguments, "{city: Paris");
        let sent = json!(messages).to_string().replace('\\', "");
        assert!(sent.contains(r#"{"invalid_json":"{city: Paris"}"#), "{sent}");
    }
}

#[tokio::test]
async fn unreported_usage_is_not_zero() {
    for provider in APIS {
        for reply in [Reply::text("a").without_usage(), Reply::text("a").with_usage(0, 0)] {
            assert_eq!(read(provider, reply).await.unwrap().usage, None);
        }
    }
}

#[tokio::test]
async fn a_model_still_writing_is_stopped_at_the_time_limit() {
    for (provider, event) in APIS.into_iter().zip([
        json!({"choices": [{"delta": {"content": "sunny "}}]}),
        json!({"type": "response.output_text.delta", "delta": "sunny "}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "sunny "}}),
    ]) {
        let server = Server::replying([Reply::events(vec![event; 2000]).paced(Duration::from_millis(10))]);
        let trial = Trial { working_time: Some(Duration::from_millis(200)), ..Trial::new() };
        let record = trial.run(client(provider, &server)).await.unwrap();
        assert_eq!((passed(&record), record.stop, server.count()), (Some(false), Some(Stop::TimeLimit), 1));
        assert!(record.conversation.exchanges[0].turn.text.starts_with("sunny "), "{provider}");
        assert_eq!(record.usage.unreported_replies, 1);
    }
}

#[tokio::test]
async fn silence_and_keep_alives_never_spend_the_time_limit() {
    let pings = Reply::sse(": waiting\n\n".repeat(25)).paced(Duration::from_millis(50));
    let server = Server::replying([Reply::text("rain").stalled(), pings, Reply::text("sunny")]);
    let client =
        builder("openai", &server).stall_timeout(Duration::from_millis(1200)).build().unwrap();
    let record = Trial { working_time: Some(Duration::from_secs(1)), ..Trial::new() }
        .run(client)
        .await
        .unwrap();
    assert_eq!((passed(&record), record.stop, server.count()), (Some(true), Some(Stop::Done), 3));
}

#[tokio::test]
async fn web_search_is_refused_at_the_start_where_there_is_none() {
    let server = Server::replying([Reply::text("sunny")]);
    for provider in PROVIDERS {
        let mut trial = Trial::new();
        trial.opening.web_search = true;
        let searches = provider.ends_with("responses") || provider == "anthropic";
        assert_eq!(trial.run(client(provider, &server)).await.is_ok(), searches, "{provider}");
    }
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn a_resume_may_change_the_server_but_not_the_sampling() {
    let [first, second] = [(); 2].map(|()| Server::replying([Reply::text("sunny")]));
    let trial = Trial::new();
    trial.run(client("openai", &first)).await.unwrap();
    let same =
        || builder("openai", &second).api_key("another").stall_timeout(Duration::from_secs(9));
    trial.run(same().build().unwrap()).await.unwrap();
    for (other, name) in [
        (builder("gemini", &second), "model"),
        (same().temperature(0.5), "temperature"),
        (same().reasoning_effort("low"), "reasoning_effort"),
        (same().max_output_tokens(9), "max_output_tokens"),
        (same().extra_body("top_p", 0.9), "extra_body"),
    ] {
        let error = trial.run(other.build().unwrap()).await.unwrap_err();
        assert!(
            matches!(error, Error::DifferentRun { .. }) && error.to_string().contains(name),
            "{error}"
        );
    }
    assert_eq!(second.count(), 0);
}

#[tokio::test]
async fn the_error_of_a_users_own_model_reaches_the_caller() {
    struct Broken;

    #[async_trait]
    impl Model for Broken {
        fn settings(&self) -> Settings {
            Settings::new().with("model", "broken")
        }

        async fn reply(&self, _: Request<'_>) -> Result<Turn, ModelError> {
            Err(ModelError::new(ErrorKind::Internal, "it raised").with_source(std::fmt::Error))
        }
    }

    let model: Box<dyn Model> = Box::new(Broken);
    let Err(Error::Stopped(fault)) = Trial::new().run(model).await else {
        panic!("the run went on")
    };
    assert!(fault.source().unwrap().source().unwrap().is::<std::fmt::Error>());
}

#[tokio::test]
async fn a_stall_after_the_last_word_neither_spends_the_time_limit_nor_rolls_again() {
    let chat = r#"{"choices": [{"delta": {"content": "sunny"}, "finish_reason": "stop"}]}"#;
    let messages = "event: content_block_delta\ndata: {\"delta\": {\"text\": \"sunny\"}}\n\n\
                    event: message_delta\ndata: {\"delta\": {\"stop_reason\": \"end_turn\"}}";
    for (provider, reply) in [("openai", format!("data: {chat}")), ("anthropic", messages.into())] {
        let endless = Reply::sse(reply + &"\n\n: waiting".repeat(100));
        let server = Server::replying([endless.paced(Duration::from_millis(50))]);
        let trial = Trial { working_time: Some(Duration::from_secs(3)), ..Trial::new() };
        let record = trial.run(client(provider, &server)).await.unwrap();
        assert_eq!(
            (passed(&record), record.stop, server.count()),
            (Some(true), Some(Stop::Done), 1)
        );
    }
}
