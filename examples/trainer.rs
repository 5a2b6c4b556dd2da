//! A training loop's use of a benchmark: it gives an `EpisodeDriver` each turn itself, with no
//! scheduler and no journal, and takes its reward from the evaluator.
//!
//! ```sh
//! cargo run --example trainer
//! ```

#[path = "spreadsheet/bundled.rs"]
mod bundled;

use std::path::Path;

use env_spreadsheet::{Mode, SpreadsheetEnv, SpreadsheetEvaluator, load_dataset};
use rollout_core::{Context, Conversation, Env, EpisodeDriver, Evaluator, Fault, Task, Turn};

const MAX_TURNS: u32 = 3;

/// Stands in for the model in training: it stumbles once, then gives a bundled script. A real one
/// would also put its token ids and log-probabilities in `Turn::tokens`.
fn sample(conversation: &Conversation) -> Turn {
    let script = bundled::replies().find(|(cue, _)| conversation.opening.user.contains(cue));
    match script {
        Some((_, reply)) if !conversation.exchanges.is_empty() => Turn::new(reply),
        _ => Turn::new("```python\nbook.save(OUTPUT_PATH)\n```"),
    }
}

/// Plays one episode of any benchmark, and gives its trajectory and its output.
async fn play<E: Env>(
    env: &E,
    task: &E::Task,
    folder: &Path,
) -> Result<(Conversation, E::Output), Fault> {
    let mut episode = EpisodeDriver::start(env, task, Context::new(MAX_TURNS)).await?;
    while episode.stop().is_none() {
        let turn = sample(episode.conversation());
        episode.submit(turn).await?;
    }
    let output = episode.finish(folder).await?;
    Ok((episode.conversation().clone(), output))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    bundled::write_dataset(data.path())?;
    // Leave this out for a real model, whose code must always be confined.
    let confined = rollout_examples::confine_bundled_replies().await;
    let env = SpreadsheetEnv::builder().mode(Mode::Multi).confined(confined).build().await?;
    let evaluator = SpreadsheetEvaluator::default();

    for (task, gold) in load_dataset(data.path())?.iter() {
        // The output names files in this folder, so it must last until they are scored.
        let folder = tempfile::tempdir()?;
        let scored = async {
            let (trajectory, output) = play(&env, task, folder.path()).await?;
            Ok::<_, Fault>((trajectory, evaluator.evaluate(&output, gold).await?))
        };
        match scored.await {
            Ok((trajectory, score)) => {
                let turns = trajectory.exchanges.len();
                println!("{:<18}reward {:.2} after {turns} turns", task.id(), score.soft);
            }
            // A fault is not the model's doing, so it must not become a reward of 0.
            Err(fault) => println!("{:<18}left out: {fault}", task.id()),
        }
    }
    Ok(())
}
