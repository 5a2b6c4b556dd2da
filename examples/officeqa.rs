//! Answers questions over a few made-up bulletins with `glob`, `read` and `grep`.
//!
//! ```text
//! cargo run --example officeqa
//! cargo run --example officeqa -- --model openai/gpt-5-mini
//! ```

use std::path::Path;

use env_officeqa::{Mode, OfficeQa, Scorer};
use rollout_core::{Run, ToolCall, Turn};
use rollout_examples::{Args, Bundled, print_totals, printing_options};
use serde_json::json;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::from_command_line();
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("officeqa");
    let (questions, out) = (data.join("questions.csv"), args.folder()?);

    let dataset = env_officeqa::load_dataset(&questions)?;
    let env = OfficeQa::builder(Mode::Tools)
        .docs(data.join("docs"))
        .hide(questions)
        .hide(&out)
        .build()?;
    let run = Run::new(env, args.agent(bundled())?, printing_options(&out));
    print_totals(&run.evaluate(dataset, Scorer::default()).await?, &out);
    Ok(())
}

/// Each greps once and then answers. The last two are wrong: a column is missed, and a unit.
fn bundled() -> Bundled {
    let replies = |pattern: &str, answer: &str| {
        let grep =
            ToolCall::new("call-1", "grep", json!({"pattern": pattern, "path": "."}).to_string());
        [Turn::new("").with_tool_call(grep), Turn::new(format!("<answer>{answer}</answer>"))]
    };
    Bundled::default()
        .with("fiscal 1949", replies("| 1949", "$1423"))
        .with("savings notes", replies("savings notes", "14 March 1950"))
        .with("grow", replies("0 |", "535 million"))
        .with("total receipts", replies("| 1959", "22,012"))
        .with("bonds", replies("| 1960", "96.2 million"))
}
