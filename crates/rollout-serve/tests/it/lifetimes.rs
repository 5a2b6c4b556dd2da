//! When sessions end.

use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::Duration;

use rollout_serve::ServerOptions;
use rollout_testkit::trainer::Socket;
use serde_json::json;

use crate::support::{Served, reaches, start_waiting};

const IDLE: Duration = Duration::from_secs(2);

#[test]
fn pings_and_awaited_steps_keep_a_session_and_silence_ends_it() {
    let served = Served::with(ServerOptions::new().idle_timeout(IDLE));
    let [mut pinging, mut waiting, silent] = ["a"; 3].map(|task| served.session(task));
    let mut sockets = [(); 3].map(|()| Socket::new(&served.url));
    sockets.iter_mut().for_each(|socket| drop(socket.reset("a")));
    let id = start_waiting(&mut waiting);
    sockets[1].send_call("echo", json!({"text": "wait"}));
    for _ in 0..15 {
        sleep(IDLE / 10);
        assert_eq!(pinging.post("/ping", json!({})).status, 200);
        sockets[0].ping();
    }
    reaches(&served.counts.open, 4);
    assert_eq!(served.rejoin(&silent).get("/prompt").status, 410);
    assert!(sockets[2].answer().unwrap_err().contains("idle"));

    served.counts.gate.add_permits(2);
    let again = json!({"name": "echo", "task_id": id});
    assert_eq!(served.rejoin(&waiting).post("/call", again).result().unwrap()["ok"], true);
    sockets[1].answer().unwrap();
    reaches(&served.counts.open, 0);
}

#[test]
fn a_session_that_is_dropped_or_deleted_ends_in_the_middle_of_a_step() {
    let served = Served::new();
    let (mut socket, mut session) = (Socket::new(&served.url), served.session("a"));
    socket.reset("a").unwrap();
    socket.send_call("echo", json!({"text": "wait"}));
    start_waiting(&mut session);
    reaches(&served.counts.steps, 2);
    drop(socket);
    reaches(&served.counts.open, 1);
    for _ in 0..2 {
        assert_eq!(served.rejoin(&session).post("/delete", json!({})).status, 200);
    }
    reaches(&served.counts.open, 0);
    assert!((0..9).any(|_| session.line() == "event: error"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_client_that_reads_nothing_does_not_hold_its_session() {
    let served = Served::with(ServerOptions::new().idle_timeout(IDLE));
    let (mut socket, mut session) = (Socket::new(&served.url), served.session("a"));
    let flood = json!({"text": "0123456789", "times": 800_000});
    socket.reset("a").unwrap();
    socket.send_call("echo", flood.clone());
    session.send("POST /call", &json!({"name": "echo", "input": flood}).to_string());
    reaches(&served.counts.steps, 2);
    reaches(&served.counts.open, 0);
}

#[test]
fn stopping_ends_every_session_and_gives_no_reward() {
    let mut served = Served::new();
    let (mut socket, mut busy, _resting) =
        (Socket::new(&served.url), served.session("a"), served.session("a"));
    socket.reset("a").unwrap();
    socket.send_call("echo", json!({"text": "wait"}));
    start_waiting(&mut busy);
    reaches(&served.counts.steps, 2);
    served.stop();
    assert_eq!([&served.counts.open, &served.counts.scores].map(|it| it.load(SeqCst)), [0, 0]);
    assert_eq!(socket.answer().unwrap_err(), "closed: the server is stopping");
    assert!((0..9).any(|_| busy.line() == "event: error"));
}
