//! Model-labelled questions over ten real bulletins. They are not OfficeQA's.

use std::fs;
use std::path::Path;

use env_officeqa::{Mode, OfficeQa, load_dataset};
use rollout_testkit::{Reply, Server, test_data};
use serde_json::json;

use crate::support::{Site, agent, json_lines, run};

#[tokio::test]
#[ignore = "needs ROLLOUT_TEST_DATA"]
async fn the_tools_show_every_proving_line() {
    let docs = test_data().join("officeqa/bulletins");
    let file =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/model-labelled-questions.jsonl");
    let questions = json_lines(&file);
    assert!(questions.len() >= 24);

    for whole_corpus in [false, true] {
        let script = questions.clone();
        let model = Server::start(move |request| {
            let asked = script
                .iter()
                .find(|q| request.user().contains(q["question"].as_str().unwrap()))
                .unwrap();
            let proofs = asked["proof"].as_array().unwrap().iter();
            match request.assistant_turns() {
                0 => Reply::tool_call("glob", json!({"pattern": "treasury_*.txt"})),
                1 => proofs.fold(Reply::text(""), |reply, proof| {
                    reply.and_tool_call("grep", json!({"pattern": proof["snippet"].as_str().unwrap().to_uppercase(), "path": "."}))
                }),
                2 => proofs.fold(Reply::text(""), |reply, proof| {
                    reply.and_tool_call("read", json!({"path": proof["file"], "start": proof["line"], "limit": 1}))
                }),
                _ => Reply::text(format!("<answer>{}</answer>", asked["answer"].as_str().unwrap())),
            }
        });
        let site = Site::new();
        let env =
            OfficeQa::builder(Mode::Tools).docs(&docs).whole_corpus(whole_corpus).build().unwrap();
        let finished =
            run(env, agent("openai/m", &model), load_dataset(&file).unwrap(), site.options())
                .await
                .unwrap();
        assert_eq!(finished.summary.totals.passed, questions.len() as u64);

        let requests = model.requests();
        for question in &questions {
            let mut own = requests
                .iter()
                .filter(|r| r.user().contains(question["question"].as_str().unwrap()));
            let results = own.next_back().unwrap().tool_results();
            let reach =
                if whole_corpus { 10 } else { question["source_files"].as_array().unwrap().len() };
            assert_eq!(results[0].lines().count(), reach);
            let proofs = question["proof"].as_array().unwrap();
            for (at, proof) in proofs.iter().enumerate() {
                let (file, number) =
                    (proof["file"].as_str().unwrap(), proof["line"].as_u64().unwrap());
                let text = fs::read_to_string(docs.join(file)).unwrap();
                let line = text.lines().nth(number as usize - 1).unwrap();
                assert!(line.contains(proof["snippet"].as_str().unwrap()), "{proof}");
                let shown = format!("{file}:{number}: {}", line.trim_end());
                assert!(results[1 + at].lines().any(|found| found == shown), "{proof}");
                assert_eq!(results[1 + proofs.len() + at], line);
            }
        }
    }
}
