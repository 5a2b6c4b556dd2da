//! Requests that are refused.

use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::time::Duration;

use rollout_serve::ServerOptions;
use rollout_testkit::trainer::Socket;
use serde_json::json;

use crate::support::{Served, reaches};

/// The status of a request with this header, which must be the same for a WebSocket.
#[track_caller]
fn status(served: &Served, name: &'static str, value: &str) -> u16 {
    let status = served.http().with(name, value).get("/tools").status;
    let socket = Socket::with(&served.url, &[(name, value)]);
    assert_eq!(socket.map_or_else(|refusal| refusal.status, |_| 200), status);
    status
}

#[test]
fn a_token_is_needed_everywhere_once_there_is_one() {
    let served = Served::with(ServerOptions::new().token("s3cret\n"));
    for (name, value, expected) in [
        ("authorization", "Bearer s3cret", 200),
        ("authorization", "bearer  s3cret", 200),
        ("x-api-key", "s3cret", 200),
        ("authorization", "Bearer s3cre", 401),
        ("authorization", "Basic s3cret", 401),
        ("x-api-key", "", 401),
        ("x-other", "s3cret", 401),
    ] {
        assert_eq!(status(&served, name, value), expected, "{name}: {value}");
    }
    for path in ["/health", "/schema", "/toy/prompt", "/nowhere"] {
        assert_eq!(served.http().get(path).headers["www-authenticate"], "Bearer");
    }
    assert_eq!(served.http().post("/create_session", json!({})).status, 401);
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let served = Served::with(ServerOptions::new().allow_host("Trainer.Test"));
    for host in ["localhost", "LOCALHOST.:9", "127.0.0.1:1", "[::1]:8080", "trainer.test:80"] {
        assert_eq!(status(&served, "host", host), 200, "{host}");
    }
    for host in ["other.test", "localhost.other.test", "other.test@localhost", "192.0.2.1"] {
        assert_eq!(status(&served, "host", host), 403, "{host}");
    }
    let mut nameless = served.http();
    nameless.headers.clear();
    assert_eq!(nameless.get("/tools").status, 403);

    assert_eq!(status(&served, "origin", &served.url), 200);
    for origin in ["https://other.test", "null", "http://127.0.0.1:1", ""] {
        assert_eq!(status(&served, "origin", origin), 403, "{origin}");
    }
}

#[test]
fn a_body_or_a_message_above_4_mib_is_refused() {
    let served = Served::new();
    let (fits, large) = ("x".repeat((4 << 20) - 100), "x".repeat((4 << 20) + 1));
    assert_eq!(served.session("a").submit(&fits).unwrap()["finished"], true);
    let mut http = served.http();
    http.send("POST /create_session", &large);
    assert_eq!(http.response().status, 413);
    assert_eq!(served.http().with("content-length", "99999999999").get("/tools").status, 413);
    let mut chunked = served.http().with("transfer-encoding", "chunked");
    chunked.send("POST /tasks", &format!("{:x}\r\n{large}\r\n0\r\n\r\n", large.len()));
    assert_eq!(chunked.response().status, 413);

    let mut socket = Socket::new(&served.url);
    socket.reset("a").unwrap();
    assert_eq!(socket.say(&fits).unwrap()["done"], true);
    socket.reset("a").unwrap();
    assert!(socket.say(&large).unwrap_err().starts_with("closed"));
    assert_eq!(served.http().with("x-long", &"x".repeat(66_000)).get("/tools").status, 431);
}

#[test]
fn both_protocols_share_one_bound_on_sessions() {
    let served = Served::with(ServerOptions::new().max_sessions(NonZeroUsize::new(2).unwrap()));
    // A session that fails to start takes no room.
    assert_eq!(served.http().create("broken").status, 500);
    let (mut session, mut socket) = (served.session("a"), Socket::new(&served.url));
    for refusal in [served.http().create("a"), Socket::with(&served.url, &[]).unwrap_err()] {
        assert_eq!((refusal.status, &*refusal.headers["retry-after"]), (503, "2"));
    }
    assert_eq!(served.http().post("/tasks", json!({"split": "train"})).status, 200);

    session.post("/delete", json!({}));
    let _second = Socket::new(&served.url);
    socket.ask("close", json!(null)).unwrap_err();
    served.session("a");
    reaches(&served.counts.open, 1);
}

#[test]
fn a_silent_or_slow_connection_is_closed() {
    let served = Served::with(ServerOptions::new().idle_timeout(Duration::from_millis(500)));
    let (mut silent, mut half_head) = (served.http(), served.http());
    half_head.stream.get_mut().write_all(b"GET /tools HTTP/1.1\r\nHo").unwrap();
    let mut half_body = served.http().with("content-length", "9");
    half_body.send("POST /tasks", "{");
    assert_eq!(half_body.response().status, 408);
    for http in [&mut silent, &mut half_head, &mut half_body] {
        assert_eq!(http.stream.read(&mut [0]).unwrap(), 0);
    }
}

/// Runs again in a network namespace of its own, where no other machine can reach the port.
#[test]
#[ignore = "needs `unshare` and `ip`"]
fn heavy_beyond_loopback_only_the_token_admits() {
    const INSIDE: &str = "ROLLOUT_TEST_IN_NAMESPACE";
    if std::env::var_os(INSIDE).is_none() {
        let set_up = r#"ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@""#;
        let mut again = std::process::Command::new("unshare");
        again.args(["-rn", "sh", "-c", set_up, "sh"]).arg(std::env::current_exe().unwrap());
        let output = again.args(["--ignored", "heavy_beyond_loopback"]).env(INSIDE, "1").output();
        let output = output.unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
        return;
    }
    let served = Served::with(ServerOptions::new().host([0, 0, 0, 0].into()).token("s3cret"));
    let url = served.url.replace("0.0.0.0", "192.0.2.1");
    let http = || rollout_testkit::trainer::Http::new(&url);
    assert_eq!(http().get("/tools").status, 401);
    assert_eq!(http().with("x-api-key", "guess").get("/tools").status, 401);
    let admitted = || http().with("x-api-key", "s3cret");
    assert_eq!(admitted().with("host", "other.test").get("/tools").status, 403);
    assert_eq!(admitted().with("origin", "http://other.test").get("/tools").status, 403);
    let mut session = admitted();
    assert_eq!(session.create("a").status, 200);
    assert_eq!(session.submit("right").unwrap()["reward"], 1.0);

    assert!(Socket::with(&url, &[]).is_err());
    let mut socket = Socket::with(&url, &[("authorization", "Bearer s3cret")]).unwrap();
    socket.reset("a").unwrap();
    assert_eq!(socket.say("right").unwrap()["reward"], 1.0);
}
