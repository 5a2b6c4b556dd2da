//! Conversations as training data.

use std::fs;
use std::path::Path;

use rollout_core::{Action, Grading, Prices, RunFolder, Tokens, ToolCall, Turn};
use rollout_report::ExportFormat::{Atif, Hf, Rl, Sft};
use rollout_report::{Error, Export};
use rollout_testkit::quiz::{GOLD, Quiz, block_on, dataset, play, question, run, say};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::assert_has;

/// One episode of each shape.
fn varied_run(folder: &Path) -> RunFolder {
    let script = |id: &str, _| match id {
        "tools" => {
            let mut first = say("").with_tool_call(ToolCall::new("c1", "echo", r#"{"n": 1}"#));
            first.reasoning = Some("Let me see.".into());
            vec![first.with_tool_call(ToolCall::new("c2", "echo", "[1,")), say("hmm"), say("right")]
        }
        "acts" => {
            let mut only = Turn::new("wrong");
            only.actions.push(Action::new("shell", "ls", "input.xlsx"));
            vec![only]
        }
        "endless" => vec![say("hmm"); 3],
        "picture" => vec![say("right")],
        _ => Vec::new(),
    };
    let questions = dataset(["tools", "acts", "endless", "picture", "outage"].map(question));
    run(folder, questions, |options| options.max_turns(3).prices(Prices::new(1000.0, 0.0)), script)
}

fn lines(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn names(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn sft_holds_what_the_agent_saw_and_said() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("sft.jsonl");
    let exported = Export::new(Sft).write(&varied_run(folder.path()), &path).unwrap();
    assert_eq!((exported.written, exported.unfinished, exported.with_images), (3, 1, 1));

    let lines = lines(&path);
    let call = |id, arguments| json!({"id": id, "type": "function", "function": {"name": "echo", "arguments": arguments}});
    let echo = json!({"name": "echo", "description": "Repeats its arguments.", "parameters": {"type": "object"}});
    let messages = json!([
        {"role": "system", "content": "Answer briefly."},
        {"role": "user", "content": "tools"},
        {"role": "assistant", "content": null, "tool_calls": [call("c1", r#"{"n": 1}"#), call("c2", "[1,")]},
        {"role": "tool", "tool_call_id": "c1", "content": r#"echo {"n": 1}"#},
        {"role": "tool", "tool_call_id": "c2", "content": "echo [1,"},
        {"role": "assistant", "content": "hmm"},
        {"role": "user", "content": "Go on."},
        {"role": "assistant", "content": "right"},
    ]);
    assert_eq!(
        lines[0],
        json!({"messages": messages, "tools": [{"type": "function", "function": echo}]})
    );
    assert_eq!(
        each(&lines[1]["messages"], "content"),
        json!(["Answer briefly.", "acts", null, "input.xlsx", "wrong"])
    );
    assert_eq!(lines[1]["tools"][1]["function"]["name"], "shell");
    assert_eq!(lines[1]["tools"][1]["function"]["parameters"]["properties"], json!({}));
    assert_eq!(lines[2]["messages"].as_array().unwrap().last().unwrap()["role"], "assistant");
}

#[test]
fn hf_gives_each_call_a_message_and_its_result() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("hf.jsonl");
    let exported = Export::new(Hf).write(&varied_run(folder.path()), &path).unwrap();
    assert_eq!((exported.written, exported.unfinished, exported.with_images), (3, 1, 1));

    let lines = lines(&path);
    let call = |id, arguments| json!([{"id": id, "type": "function", "function": {"name": "echo", "arguments": arguments}}]);
    let messages = json!([
        {"role": "system", "content": "Answer briefly."},
        {"role": "user", "content": "tools"},
        {"role": "assistant", "content": "", "reasoning_content": "Let me see.", "tool_calls": call("c00000001", json!({"n": 1}))},
        {"role": "tool", "name": "echo", "tool_call_id": "c00000001", "content": r#"echo {"n": 1}"#},
        {"role": "assistant", "content": "", "tool_calls": call("c00000002", json!({"invalid_json": "[1,"}))},
        {"role": "tool", "name": "echo", "tool_call_id": "c00000002", "content": "echo [1,"},
        {"role": "assistant", "content": "hmm"},
        {"role": "user", "content": "Go on."},
        {"role": "assistant", "content": "right"},
    ]);
    assert_eq!(lines[0]["messages"], messages);
    assert_eq!(lines[1]["messages"][2]["tool_calls"][0]["function"]["arguments"]["input"], "ls");
    assert_eq!(lines[1]["tools"][1]["function"]["name"], "shell");
    assert_eq!(lines[2]["messages"].as_array().unwrap().last().unwrap()["role"], "assistant");
}

#[test]
fn hf_keeps_arguments_as_they_were_written_and_on_one_line() {
    let folder = tempdir().unwrap();
    let written = " {\"z\": 1.10,\r\n\"a\": [123456789012345678901234567890, \"\\n\"]}\n";
    let script =
        move |_: &str, _| vec![say("").with_tool_call(ToolCall::new("c", "echo", written))];
    let run = run(folder.path(), dataset([question("a")]), |options| options.max_turns(1), script);
    let path = folder.path().join("hf.jsonl");
    Export::new(Hf).write(&run, &path).unwrap();
    let kept = r#""arguments":{"z": 1.10, "a": [123456789012345678901234567890, "\n"]}}}]}],"#;
    assert_has(&fs::read_to_string(&path).unwrap(), kept);
    assert_eq!(lines(&path).len(), 1);
}

#[test]
fn rl_joins_the_turns_that_extend_each_other_and_leaves_out_what_is_not_whole() {
    let turn = |text, prompt: &[u32], ids: &[u32], logprobs: &[f64]| {
        let (mut turn, mut tokens) = (say(text), Tokens::default());
        (tokens.prompt_ids, tokens.ids, tokens.logprobs) =
            (prompt.into(), ids.into(), logprobs.into());
        turn.tokens = Some(tokens);
        turn
    };
    let script = move |id: &str, _| match id {
        "whole" => vec![
            turn("hmm", &[1], &[2], &[-0.5]),
            turn("hmm", &[1, 2, 3], &[4, 5], &[-1.0, 0.0]),
            turn("half", &[1, 2, 3, 5], &[6], &[-2.0]),
        ],
        "uneven" => vec![turn("right", &[1], &[2, 3], &[-0.5])],
        "gap" => vec![say("hmm"), turn("right", &[1], &[2], &[-0.5])],
        _ => Vec::new(),
    };
    let folder = tempdir().unwrap();
    let questions = dataset(["whole", "uneven", "gap", "outage"].map(question));
    let (run, path) = (run(folder.path(), questions, |it| it, script), folder.path().join("rl"));
    let exported = Export::new(Rl).write(&run, &path).unwrap();
    assert_eq!((exported.written, exported.without_tokens, exported.unfinished), (1, 2, 1));
    let line = |prompt: &[u32], ids: &[u32], logprobs: &[f64], mask: &[u8]| {
        json!({
            "id": "whole", "sample": 0, "reward": 0.0, "metrics": {"length": 4.0},
            "prompt_ids": prompt, "completion_ids": ids, "logprobs": logprobs, "env_mask": mask,
        })
    };
    let first = line(&[1], &[2, 3, 4, 5], &[-0.5, 0.0, -1.0, 0.0], &[1, 0, 1, 1]);
    assert_eq!(lines(&path), [first, line(&[1, 2, 3, 5], &[6], &[-2.0], &[1])]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_stream_that_is_redirected_to_a_file_keeps_what_it_had() {
    use std::os::fd::AsRawFd;

    let folder = tempdir().unwrap();
    let (run, path) = (play(folder.path(), "a1=P", |options| options), folder.path().join("all"));
    let stream = fs::File::create(&path).unwrap();
    for _ in 0..2 {
        Export::new(Sft).write(&run, format!("/proc/self/fd/{}", stream.as_raw_fd())).unwrap();
    }
    assert_eq!(lines(&path).len(), 2);
}

#[test]
fn atif_keeps_each_result_with_its_call() {
    let folder = tempdir().unwrap();
    let out = folder.path().join("atif");
    Export::new(Atif).write(&varied_run(folder.path()), &out).unwrap();
    assert_eq!(names(&out), ["acts.json", "endless.json", "picture.json", "tools.json"]);

    let tools = &lines(&out.join("tools.json"))[0];
    assert_eq!(
        each(&tools["steps"], "source"),
        json!(["system", "user", "agent", "agent", "user", "agent"])
    );
    assert_eq!(each(&tools["steps"], "step_id"), json!([1, 2, 3, 4, 5, 6]));
    let step = &tools["steps"][2];
    assert_eq!(
        each(&step["tool_calls"], "arguments"),
        json!([{"n": 1}, {"unparsed_arguments": "[1,"}])
    );
    assert_eq!(each(&step["observation"]["results"], "source_call_id"), json!(["c1", "c2"]));
    assert_eq!(step["reasoning_content"], "Let me see.");
    assert_eq!(tools["final_metrics"]["total_cost_usd"], 3.0);
    assert_eq!(tools["extra"]["hard"], 1);

    let acts = &lines(&out.join("acts.json"))[0];
    assert_eq!(acts["steps"][2]["tool_calls"][0]["arguments"], json!({"input": "ls"}));
    assert_eq!(acts["final_metrics"], json!({"total_steps": 4}), "unknown usage is not zero");
}

#[test]
fn no_export_holds_gold_or_the_verification_entry() {
    let folder = tempdir().unwrap();
    let (run, out) = (varied_run(&folder.path().join("run")), folder.path().join("out"));
    let transcript =
        fs::read_to_string(run.path().join("predictions/acts/conversation.json")).unwrap();
    Export::new(Atif).write(&run, &out).unwrap();
    Export::new(Sft).write(&run, out.join("sft.jsonl")).unwrap();
    Export::new(Hf).write(&run, out.join("hf.jsonl")).unwrap();
    let exported: String =
        names(&out).iter().map(|name| fs::read_to_string(out.join(name)).unwrap()).collect();
    for secret in [GOLD, "POST-EXECUTION", "The gold is"] {
        assert!(transcript.contains(secret) && !exported.contains(secret), "{secret}");
    }
}

#[test]
fn passing_only_never_leaves_failures_of_an_earlier_export_behind() {
    let folder = tempdir().unwrap();
    let run = play(&folder.path().join("run"), "a1=PF A1=UU b/..=HP", |options| options);
    let (all, passing) = (folder.path().join("all"), folder.path().join("passing"));
    for _ in 0..2 {
        assert_eq!(Export::new(Atif).write(&run, &all).unwrap().written, 4);
    }
    let only = Export::new(Atif).passing_only(true);
    assert_has(&only.write(&run, &all).unwrap_err().to_string(), "no part of this export");
    assert_has(&only.write(&run, run.path()).unwrap_err().to_string(), "holds run.json");
    assert_eq!(
        only.write(&run, &passing).unwrap().to_string(),
        "2 episodes exported; left out 2 that did not pass; left out 2 with no finished conversation"
    );
    let names = names(&passing);
    assert!(names[0].starts_with("a1~"), "it must not meet A1 where case is ignored: {names:?}");
    assert_eq!(names[1], "b%2F.%2E@1.json");

    let path = folder.path().join("sft.jsonl");
    Export::new(Sft).passing_only(true).write(&run, &path).unwrap();
    let answers: Vec<_> =
        lines(&path).iter().map(|line| line["messages"][2]["content"].clone()).collect();
    assert_eq!(answers, ["right", "right"]);
}

#[test]
fn a_banned_run_is_refused_also_after_a_rescore() {
    let folder = tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let refused = |name| {
        for format in [Sft, Hf, Rl, Atif] {
            let result =
                Export::new(format).write(&RunFolder::open(path(name)).unwrap(), path("out"));
            assert!(matches!(result, Err(Error::TrainingProhibited { .. })), "{name}: {result:?}");
            assert!(!path("out").exists());
        }
    };
    play(&path("run"), "a1=P", |options| options.prohibit_training());
    refused("run");
    for out in [Some(path("copy")), None] {
        let grading = Grading::new(Quiz("lenient"));
        block_on(grading.rescore(&path("run"), dataset([question("a1")]), out.as_deref())).unwrap();
    }
    refused("run");
    refused("copy");

    for name in ["run.json", "summary.json"] {
        fs::remove_file(path("copy").join(name)).unwrap();
    }
    refused("copy");
    play(&path("marked"), "a1=P", |options| options);
    fs::write(path("marked/run.json"), "\u{feff}{\"training_prohibited\": true}").unwrap();
    refused("marked");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Harbor"]
fn heavy_harbor_accepts_every_shape_of_episode() {
    let folder = tempdir().unwrap();
    let path = |name| folder.path().join(name);
    Export::new(Atif).write(&varied_run(&path("varied")), path("atif/varied")).unwrap();
    Export::new(Atif).write(&crate::awkward_run(&path("awkward")), path("atif/awkward")).unwrap();
    assert_eq!(rollout_testkit::harbor::validate(&path("atif")), Ok(4 + crate::AWKWARD.len()));

    let mut broken = lines(&path("atif/varied/tools.json")).remove(0);
    broken["hard"] = json!(1);
    fs::write(path("atif/broken.json"), broken.to_string()).unwrap();
    assert_has(&rollout_testkit::harbor::validate(&path("atif")).unwrap_err(), "broken.json");
}
