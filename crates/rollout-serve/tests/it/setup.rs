//! Splits, and servers that do not start.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rollout_harness::{Config, Registry};
use rollout_serve::ServerOptions;
use rollout_testkit::trainer::Socket;
use serde_json::json;

use crate::support::Served;

fn refusal(options: ServerOptions) -> String {
    Served::start("toy", Path::new(""), Config::default(), options).err().unwrap()
}

#[test]
fn splits_are_lists_of_ids_and_other_tasks_are_not_served() {
    let folder = tempfile::tempdir().unwrap();
    let list = |name: &str, ids: &str| {
        fs::write(folder.path().join(name), ids).unwrap();
        folder.path().join(name)
    };
    let (val, train) =
        (list("val.json", r#"[{"id": 7}]"#), list("train.txt", "\u{feff}own\r\na\r\n"));
    let served = Served::with(ServerOptions::new().split("val", &val).split("train", &train));
    let splits = json!([{"name": "val", "type": "validation"}, {"name": "train", "type": "train"}]);
    assert_eq!(served.http().get("/splits").json(), splits);
    let mut socket = Socket::new(&served.url);
    for (choice, id) in [(json!({"split": "val", "index": 0}), "7"), (json!({"index": 0}), "own")] {
        socket.ask("reset", choice).unwrap();
        assert_eq!(socket.ask("state", json!(null)).unwrap()["task_id"], id);
    }
    assert!(socket.reset("picture").unwrap_err().contains("no task has the id"));

    assert!(refusal(ServerOptions::new().split("a", &val).split("a", &train)).contains("twice"));
    let unknown = refusal(ServerOptions::new().split("train", list("bad.txt", "a\nzz\n")));
    assert!(unknown.contains("bad.txt") && unknown.contains("`zz`"), "{unknown}");
}

#[test]
fn beyond_loopback_a_token_is_needed() {
    for host in ["0.0.0.0", "::"] {
        let options = ServerOptions::new().host(host.parse().unwrap()).token(" ");
        assert!(refusal(options).contains("needs a token"));
    }
    assert!(refusal(ServerOptions::new().idle_timeout(Duration::ZERO)).contains("above 0"));
}

#[test]
fn no_part_of_a_test_release_is_served() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let questions = "uid,question,answer\nq1,What was spent?,2602\n";
    fs::write(at("questions.csv"), questions).unwrap();
    let (registry, data) = (Registry::builtin(), at("questions.csv"));
    let to = [at("release"), at("private")];
    let seal = registry.get("officeqa").unwrap().seal("spring", &data, to, Config::default());
    rollout_testkit::quiz::block_on(seal).unwrap();
    for (run, mark) in [("judged", true), ("ordinary", false)] {
        fs::create_dir(at(run)).unwrap();
        fs::write(at(run).join("run.json"), json!({"training_prohibited": mark}).to_string())
            .unwrap();
        fs::write(at(run).join("questions.csv"), questions).unwrap();
    }

    let serve = |data: &str, mode: &str| {
        let config = Config::default().with("mode", mode);
        Served::start("officeqa", &at(data), config, ServerOptions::new()).err()
    };
    let mut refused =
        vec!["release", "release/runtime_input/cases.jsonl", "private", "judged/questions.csv"];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(at("judged/questions.csv"), at("link.csv")).unwrap();
        refused.push("link.csv");
    }
    for data in refused {
        assert!(serve(data, "no-tools").unwrap().contains("is training_prohibited"), "{data}");
    }
    for data in ["questions.csv", "ordinary/questions.csv", "release/../questions.csv"] {
        assert_eq!(serve(data, "no-tools"), None);
    }
    assert!(serve("questions.csv", "web").unwrap().contains("web search"));
}
