//! `rollout serve`, with real workbooks and scripts.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rollout_testkit::Server;
use rollout_testkit::trainer::{Http, Socket};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use walkdir::WalkDir;

use crate::support::{Ran, Running, TestDir, code_reply, model, script, task_number, wait_until};

/// Gives the process and its URL. Its temporary folder is `tmp`.
fn serve(dir: &TestDir, arguments: &str, token: &str) -> (Running, String) {
    std::fs::create_dir_all(dir.path("tmp")).unwrap();
    let mut command = dir.command(&format!("serve {arguments} --port 0"));
    command.env("TMPDIR", dir.path("tmp")).env("ROLLOUT_SERVE_TOKEN", token);
    let mut process = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(process.0.stdout.take().unwrap()).lines().next();
    (process, url.unwrap().unwrap())
}

/// How many processes are sleeping for this time.
fn processes(time: &str) -> usize {
    let lines = std::fs::read_dir("/proc").unwrap().flatten();
    let lines = lines.filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    lines.filter(|line| *line == format!("sleep\0{time}\0").as_bytes()).count()
}

fn workbooks(dir: &TestDir) -> usize {
    let files = WalkDir::new(dir.path("tmp")).into_iter().flatten();
    files.filter(|file| file.file_name() == "input.xlsx").count()
}

#[test]
fn rewards_and_metrics_equal_a_runs() {
    let dir = TestDir::new();
    dir.spreadsheets(2);
    let scripted = Server::start(|request| code_reply(&script(task_number(request))));
    dir.rollout(&format!("run spreadsheet --data data --out run {}", model(&scripted))).exits(0);
    assert_eq!(dir.column("run", "hard"), json!([1, 0]));

    let (_server, url) = serve(&dir, "spreadsheet --data data", "");
    let mut socket = Socket::new(&url);
    for (n, row) in (0..).zip(dir.rows("run")) {
        let (task, reply) = (format!("s{n}"), format!("```python\n{}```", script(n)));
        let prompt = socket.reset(&task).unwrap();
        assert_eq!(prompt["observation"]["messages"][1]["content"], row["target_user_prompt"]);
        let mut http = Http::new(&url);
        http.create(&task);
        for last in [socket.say(&reply).unwrap(), http.submit(&reply).unwrap()] {
            assert_eq!(last["reward"].as_f64(), row["hard"].as_f64());
            assert_eq!(last["metadata"]["metrics"], row["metrics"]);
        }
    }
}

#[test]
fn the_dense_reward_pays_for_part_of_the_cells() {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    dir.workbook("data/spreadsheet/s0/1_s0_answer.xlsx", &[7.0, 0.0, 5.0]);
    dir.write("data/dataset.json", dir.read("data/dataset.json").replace("\"B1\"", "\"B1:C1\""));
    let (_server, url) = serve(&dir, "spreadsheet --data data --reward dense", "");
    let mut socket = Socket::new(&url);
    socket.reset("s0").unwrap();
    assert_eq!(socket.say(&script(0)).unwrap()["reward"], 0.25);
}

#[test]
fn clients_that_vanish_in_a_step_leave_no_process_or_folder() {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    let (_server, url) = serve(&dir, "spreadsheet --data data --mode react --idle-timeout 3", "");
    let time = format!("1000.{}1", std::process::id());
    let command = json!({"cmd": format!("sleep {time} & sleep {time}; true")});

    let mut socket = Socket::new(&url);
    socket.reset("s0").unwrap();
    socket.send_call("bash", command.clone());
    let vanish = |client: Box<dyn Send>| {
        wait_until("the command runs", || processes(&time) == 2 && workbooks(&dir) == 1);
        drop(client);
        wait_until("nothing is left", || processes(&time) + workbooks(&dir) == 0);
    };
    vanish(Box::new(socket));
    let mut http = Http::new(&url);
    http.create("s0");
    http.send("POST /call", &json!({"name": "bash", "input": command}).to_string());
    vanish(Box::new(http));
}

#[test]
fn a_signal_ends_the_server_and_all_that_it_holds() {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    let time = format!("1000.{}2", std::process::id());
    for signal in [Signal::INT, Signal::TERM] {
        let (mut server, url) = serve(&dir, "spreadsheet --data data --mode react", "s3cret");
        assert_eq!(Http::new(&url).get("/tools").status, 401);
        let mut resting = Http::new(&url).with("x-api-key", "s3cret");
        resting.create("s0");
        let variables = resting.call("bash", json!({"cmd": "env"})).unwrap().to_string();
        assert!(variables.contains("PATH=") && !variables.contains("s3cret"), "{variables}");
        let mut busy = Socket::with(&url, &[("authorization", "Bearer s3cret")]).unwrap();
        busy.reset("s0").unwrap();
        busy.send_call("bash", json!({"cmd": format!("sleep {time}")}));
        wait_until("the command runs", || processes(&time) == 1);

        kill_process(Pid::from_child(&server.0), signal).unwrap();
        assert_eq!(busy.answer().unwrap_err(), "closed: the server is stopping");
        assert_eq!(server.0.wait().unwrap().code(), Some(130));
        wait_until("the command has ended", || processes(&time) == 0);
        assert_eq!(std::fs::read_dir(dir.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn what_cannot_be_served_is_refused_by_name() {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let refused = |flags: &str| dir.rollout(&format!("serve spreadsheet --data data {flags}"));
    refused("--mode multi --gold-feedback").exits(1).says("--gold-feedback: a server tells");
    refused(&format!("--port {port}")).exits(1).says(&format!("cannot listen on 127.0.0.1:{port}"));
    refused("--split train").exits(2).says("NAME=FILE");
    let mut open = dir.command("serve spreadsheet --data data --host 0.0.0.0");
    Ran::of(open.env("ROLLOUT_SERVE_TOKEN", "")).exits(1).says("ROLLOUT_SERVE_TOKEN");
}
