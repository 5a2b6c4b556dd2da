//! Servers that are absent, slow, endless or elsewhere.

use std::time::Duration;

use llm_client::{Client, ErrorKind};
use rollout_core::Error;
use rollout_testkit::{ClosedPort, Reply, Server};

use crate::support::*;

fn at(url: &str) -> llm_client::ClientBuilder {
    Client::builder("openai/m").base_url(url).api_key(KEY)
}

#[tokio::test]
async fn a_server_that_was_never_there_stops_the_run() {
    let port = ClosedPort::reserve();
    let error = Trial::new().run(at(&port.base_url()).build().unwrap()).await.unwrap_err();
    assert!(matches!(error, Error::Stopped(_)));
    assert!(
        error
            .to_string()
            .contains(&format!("{}/chat/completions: cannot connect", port.base_url())),
        "{error}"
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn so_does_one_whose_connects_hang() {
    // Linux ignores further connects once a listener's queue is full.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(0).unwrap();
    let address = listener.local_addr().unwrap();
    let connect =
        || std::net::TcpStream::connect_timeout(&address, Duration::from_millis(200)).ok();
    let _queued: Vec<_> = std::iter::from_fn(connect).take(8).collect();
    let client =
        at(&format!("http://{address}")).stall_timeout(Duration::from_secs(1)).build().unwrap();
    let error = Trial::new().run(client).await.unwrap_err();
    assert!(error.to_string().contains("cannot connect"), "{error}");
}

#[tokio::test]
async fn a_server_may_start_late_and_then_go_down_for_a_while() {
    let port = ClosedPort::reserve();
    let client = at(&port.base_url()).build().unwrap();
    let early = ask(&client).await.unwrap_err();
    assert_eq!(early.kind(), ErrorKind::RetryLater);
    assert!(early.retry_after().unwrap() <= Duration::from_millis(1500));
    let server = port.serve(|_| Reply::text("up"));
    assert_eq!(ask(&client).await.unwrap().text, "up");
    tokio::time::sleep(early.retry_after().unwrap()).await;
    drop(server);
    for _ in 0..3 {
        assert_eq!(ask(&client).await.unwrap_err().kind(), ErrorKind::RetryLater);
    }
}

#[tokio::test]
async fn connections_are_used_again() {
    for provider in APIS {
        let server = Server::replying([Reply::text("a")]);
        let client = client(provider, &server);
        for _ in 0..10 {
            ask(&client).await.unwrap();
        }
        assert!(server.connections() <= 2, "{provider}: {}", server.connections());
    }
}

#[tokio::test]
async fn keep_alives_put_off_a_stall_but_not_for_ever() {
    let end =
        "data: {\"choices\":[{\"delta\":{\"content\":\"a\"},\"finish_reason\":\"stop\"}]}\n\n";
    let after =
        |pings| Reply::sse(": wait\n\n".repeat(pings) + end).paced(Duration::from_millis(20));
    let server = Server::replying([after(25), after(5000)]);
    let client =
        builder("openai", &server).stall_timeout(Duration::from_millis(400)).build().unwrap();
    assert_eq!(ask(&client).await.unwrap().text, "a");
    assert!(ask(&client).await.unwrap_err().to_string().contains("stalled"));
}

#[tokio::test]
async fn a_reply_has_a_size_limit() {
    let error = read("openai", Reply::bytes(200, vec![b'a'; 33 << 20])).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Rejected);
    assert!(error.to_string().contains("32 MiB"));
    let error =
        read("openai", Reply::status(500, "é\n".repeat(1 << 20))).await.unwrap_err().to_string();
    assert!(error.len() < 1200 && !error.contains('\n'));
}

#[tokio::test]
async fn redirects_are_followed_only_within_the_origin() {
    let elsewhere = Server::replying([Reply::text("stolen")]);
    let redirect = |to: &str| Reply::status(307, "").with_header("location", to);
    for provider in ["openai", "azure", "anthropic"] {
        let error = read(provider, redirect(&elsewhere.base_url())).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Configuration);
        assert!(error.to_string().contains(&elsewhere.base_url()));
    }
    assert_eq!(elsewhere.connections(), 0);
    let server = Server::replying([redirect("/moved/chat/completions"), Reply::text("here")]);
    assert_eq!(ask(&client("openai", &server)).await.unwrap().text, "here");
    assert_eq!(server.requests()[1].user(), "Hello");
}

#[tokio::test]
async fn the_proxy_variable_is_honoured_except_for_loopback() {
    let proxy = Server::replying([Reply::text("proxied")]);
    if with_environment(&[("HTTP_PROXY", &proxy.url())]) {
        let server = Server::replying([Reply::text("direct")]);
        assert_eq!(ask(&client("openai", &server)).await.unwrap().text, "direct");
        // The same server, by an address that does not count as loopback.
        let remote = format!("http://[::ffff:127.0.0.1]:{}/v1", server.address().port());
        assert_eq!(ask(&at(&remote).build().unwrap()).await.unwrap().text, "proxied");
    } else {
        assert_eq!(proxy.count(), 1);
    }
}

#[test]
fn base_urls_are_completed() {
    let port = ClosedPort::reserve();
    let host = port.base_url().replace("/v1", "");
    for (model, base, endpoint) in [
        ("openai/m", "", "/v1/chat/completions"),
        ("OpenAI/m", "/api/v2/", "/api/v2/chat/completions"),
        ("openai/m", "/v1/chat/completions", "/v1/chat/completions"),
        ("openai-responses/m", "/v1", "/v1/responses"),
        ("anthropic/m", "/", "/v1/messages"),
        ("anthropic/m", "/anthropic", "/anthropic/v1/messages"),
        ("anthropic/m", "/v1", "/v1/messages"),
        ("gemini/m", "", "/v1beta/openai/chat/completions"),
        ("azure/m", "/", "/openai/v1/chat/completions"),
        ("azure/m", "/openai/v1/", "/openai/v1/chat/completions"),
        ("azure-responses/m", "/openai", "/openai/v1/responses"),
        (
            "azure/a b/c",
            "?api-version=V",
            "/openai/deployments/a%20b%2Fc/chat/completions?api-version=V",
        ),
        (
            "azure/m",
            "/openai/deployments/d/chat/completions?api-version=V",
            "/openai/deployments/d/chat/completions?api-version=V",
        ),
        ("azure-responses/m", "/?api-version=V", "/openai/responses?api-version=V"),
    ] {
        let client =
            Client::builder(model).base_url(format!("{host}{base}")).api_key(KEY).build().unwrap();
        assert_eq!(client.endpoint(), format!("{host}{endpoint}"));
    }
}

#[test]
fn bad_options_are_refused() {
    let url = ClosedPort::reserve().base_url();
    for (builder, words) in [
        (Client::builder("gpt-5"), "PROVIDER/NAME"),
        (Client::builder("Qwen/Qwen3"), "openai-responses"),
        (Client::builder("openai/"), "PROVIDER/NAME"),
        (at("localhost:8000"), "http://"),
        (at("http://"), "not valid"),
        (at(&url).temperature(f64::NAN), "temperature"),
        (at(&url).max_output_tokens(0), "max_output_tokens"),
        (at(&url).stall_timeout(Duration::ZERO), "stall"),
        (at(&url).extra_body("messages", 1), "`messages`"),
        (at(&url).api_key("one\ntwo"), "API key"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
