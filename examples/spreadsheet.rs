//! Runs a few bundled spreadsheet tasks through the real scheduler, sandbox and evaluator.
//!
//! ```sh
//! cargo run --example spreadsheet
//! cargo run --example spreadsheet -- --model openai/MODEL
//! ```

#[path = "spreadsheet/bundled.rs"]
mod bundled;

use env_spreadsheet::{SpreadsheetEnv, SpreadsheetEvaluator, load_dataset};
use rollout_core::{Run, Turn};
use rollout_examples::{Args, Bundled, print_totals, printing_options};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::from_command_line();
    let replies = bundled::replies()
        .fold(Bundled::default(), |model, (cue, reply)| model.with(cue, [Turn::new(reply)]));
    let agent = args.agent(replies)?;

    let folder = args.folder()?;
    let (data, out) = (folder.join("data"), folder.join("run"));
    bundled::write_dataset(&data)?;

    let env = SpreadsheetEnv::builder().confined(args.confined().await).hide(&out).build().await?;
    let evaluator = SpreadsheetEvaluator::default();

    let run = Run::new(env, agent, printing_options(&out));
    let finished = run.evaluate(load_dataset(&data)?, evaluator).await?;
    print_totals(&finished, &out);
    Ok(())
}
