//! Token ids from vLLM's and SGLang's forms of a reply.

use llm_client::{Client, ClientBuilder, ErrorKind, Profile};
use rollout_core::{Error, Turn};
use rollout_testkit::{Engine, Reply, Server, TokenIds};
use serde_json::{Value, json};

use crate::support::{Trial, ask, builder, client, passed};

fn asking(server: &Server) -> Client {
    builder("openai", server).token_ids(true).build().unwrap()
}

fn ids() -> TokenIds {
    TokenIds { prompt: vec![151_644, 0, 9], reply: (1..=11).collect() }
}

fn serve(engine: Engine) -> Server {
    Server::start(move |request| engine.answer(request, Reply::tool_call("add", "{}"), ids()))
}

#[track_caller]
fn assert_exact(turn: Turn) {
    let tokens = turn.tokens.unwrap();
    assert_eq!(tokens.logprobs, Vec::from_iter(ids().reply.into_iter().map(TokenIds::logprob)));
    assert_eq!(TokenIds { prompt: tokens.prompt_ids, reply: tokens.ids }, ids());
    assert_eq!((turn.tool_calls.len(), turn.raw), (1, None));
}

fn streamed(server: &Server) -> Vec<bool> {
    server.requests().iter().map(|request| request.is_streamed()).collect()
}

#[tokio::test]
async fn vllm_streams_them_and_sglang_is_asked_for_a_stream_only_once() {
    for (engine, streams) in
        [(Engine::Vllm, vec![true, true]), (Engine::Sglang, vec![true, false, false])]
    {
        let server = serve(engine);
        let client = asking(&server);
        assert_exact(ask(&client).await.unwrap());
        assert_exact(ask(&client).await.unwrap());
        assert_eq!(streamed(&server), streams);
        for request in server.requests() {
            let fields = ["return_token_ids", "logprobs", "top_logprobs"];
            assert_eq!(json!(fields.map(|name| &request.body[name])), json!([true, true, 0]));
            assert_eq!(request.body.get("stream_options").is_some(), request.is_streamed());
        }
    }
}

#[tokio::test]
async fn a_profile_asks_for_them_in_plain_replies() {
    for engine in [Engine::Vllm, Engine::Sglang] {
        let (server, file) = (serve(engine), tempfile::NamedTempFile::new().unwrap());
        let text = "[profiles.p]\nmodel = 'openai/m'\ntoken_ids = true\nstream = false";
        std::fs::write(&file, text).unwrap();
        let builder = ClientBuilder::from(Profile::load(&file, "p").unwrap());
        assert_exact(ask(&builder.base_url(server.base_url()).build().unwrap()).await.unwrap());
        assert_eq!(streamed(&server), [false]);
    }
}

#[tokio::test]
async fn nothing_is_asked_for_by_default_and_a_refusal_of_both_forms_keeps_streams() {
    let server = serve(Engine::Vllm);
    assert_eq!(ask(&client("openai", &server)).await.unwrap().tokens, None);
    assert_eq!(server.requests()[0].body.get("logprobs"), None);

    let server =
        Server::replying([Reply::error(400, "no"), Reply::error(400, "no"), Reply::text("4")]);
    let client = asking(&server);
    assert_eq!(ask(&client).await.unwrap_err().kind(), ErrorKind::Rejected);
    ask(&client).await.unwrap();
    assert_eq!(streamed(&server), [true, false, true]);
}

#[tokio::test]
async fn ids_that_are_not_whole_are_no_ids() {
    let logprobs = |values: Value| {
        let entries = values.as_array().unwrap().iter().map(|value| json!({"logprob": value}));
        json!({"content": entries.collect::<Value>()})
    };
    let usage = |read, written| json!({"prompt_tokens": read, "completion_tokens": written});
    let changes = [
        ("/usage", usage(2, 2), true),
        ("/usage", Value::Null, true),
        // A gateway's estimate says nothing of the ids.
        ("/usage", usage(5, 3), true),
        ("/usage", usage(2, 3), false),
        ("/prompt_token_ids", Value::Null, false),
        ("/prompt_token_ids", json!([1, "2"]), false),
        ("/choices/0/token_ids", Value::Null, false),
        ("/choices/0/token_ids", json!([3, 4, -1]), false),
        ("/choices/0/token_ids", json!([3, 1_u64 << 32]), false),
        ("/choices/0/logprobs", Value::Null, false),
        ("/choices/0/logprobs", logprobs(json!([-0.5])), false),
        ("/choices/0/logprobs", logprobs(json!([-0.5, null])), false),
    ];
    for (place, value, is_whole) in changes {
        let choice = json!({
            "delta": {"content": "4"},
            "finish_reason": "stop",
            "token_ids": [3, 4],
            "logprobs": logprobs(json!([-0.5, 0])),
        });
        let mut event = json!({"choices": [choice], "prompt_token_ids": [1, 2], "usage": null});
        *event.pointer_mut(place).unwrap() = value.clone();
        let server = Server::replying([Reply::events([event.to_string(), "[DONE]".into()])]);
        let turn = ask(&asking(&server)).await.unwrap();
        assert_eq!((&*turn.text, turn.tokens.is_some()), ("4", is_whole), "{place} = {value}");
    }
}

#[tokio::test]
async fn an_end_token_alone_is_a_reply_under_sglangs_other_name_too() {
    let choice = json!({
        "message": {"content": ""},
        "prompt_token_ids": [1],
        "response_token_ids": [2],
        "logprobs": {"content": [{"logprob": -3.5}]},
    });
    let server = Server::replying([Reply::json(json!({"choices": [choice]}))]);
    assert_eq!(ask(&asking(&server)).await.unwrap().tokens.unwrap().ids, [2]);
}

#[tokio::test]
async fn a_reply_without_them_stops_the_run_and_is_never_asked_for_again() {
    let call = Reply::tool_call("get_weather", json!({"city": "Paris"}));
    let (server, trial) = (Server::replying([call, Reply::text("It is sunny.")]), Trial::new());
    for requests in [1, 2] {
        let stopped = trial.run(asking(&server)).await.unwrap_err();
        assert!(matches!(&stopped, Error::Stopped(_)), "{stopped}");
        assert!(stopped.to_string().contains("token ids were asked for"), "{stopped}");
        assert_eq!(server.count(), requests);
    }
    let record = trial.run(client("openai", &server)).await.unwrap();
    assert_eq!((passed(&record), server.count()), (Some(true), 2));
}

#[test]
fn providers_that_have_none_are_refused_before_a_key_is_looked_for() {
    for provider in
        ["openai", "openai-responses", "azure", "azure-responses", "anthropic", "gemini"]
    {
        let refusal = Client::builder(format!("{provider}/m")).token_ids(true).build().unwrap_err();
        assert!(refusal.to_string().contains("gives no token ids"), "{refusal}");
    }
}
