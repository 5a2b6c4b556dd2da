//! Seals a few images as a test release, rolls it out without its answers, and judges it.
//!
//! ```sh
//! cargo run --example release
//! cargo run --example release -- --model openai/MODEL
//! ```

use std::fs;
use std::path::Path;

use llm_client::{Model, ModelError, Request};
use release_guard::verdict::{self, Labels, VerdictEnv, VerdictEvaluator};
use release_guard::{Collected, Gold, NewRelease, Release, RolloutOptions};
use rollout_core::{Grading, PromptOptions, Settings, Turn, Usage, async_trait};
use rollout_examples::{Args, print_totals};

const SWATCHES: [([u8; 3], &str); 4] = [
    ([220, 40, 30], "warm"),
    ([30, 60, 220], "cool"),
    ([250, 170, 20], "warm"),
    ([40, 200, 150], "cool"),
];

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::from_command_line();
    let (agent, folder) = (args.agent(Guesser)?, args.folder()?);
    let [data, release, private, output, judged] =
        ["data", "release", "private", "output", "judged"].map(|name| folder.join(name));

    // The owner of the test set seals it, and keeps `private`.
    let labels = Labels::new(["warm", "cool"])?;
    write_dataset(&data)?;
    let dataset = verdict::load_dataset(data.join("labels.csv"), &labels)?;
    NewRelease::new("swatches", verdict::NAME)
        .labels(labels)
        .create(&dataset, &release, &private)?;
    println!("Sealed {} cases in {}", dataset.len(), release.display());

    // The runner has only `release`.
    let release = Release::verify(&release)?;
    let env = VerdictEnv::new(release.labels().clone(), PromptOptions::new())?;
    let rolled = release.roll_out(env, agent, RolloutOptions::new(&output)).await?;
    let successes = rolled.summary.counts.successful_case_count;
    println!("Collected {successes} verdicts, right or wrong, in {}", output.display());

    // The judge has `output` and `private`.
    let (output, gold) = (Collected::verify(&output)?, Gold::open(&private)?);
    let finished = output.judge(gold, Grading::new(VerdictEvaluator), &judged).await?;
    print_totals(&finished, &judged);
    Ok(())
}

fn write_dataset(folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut list = String::from("case_id,image_path,label\n");
    for (number, (colour, label)) in (1..).zip(SWATCHES) {
        // The name gives the label away here, and does not reach the release.
        let name = format!("{label}-{number}.gif");
        fs::write(folder.join(&name), pixel(colour))?;
        list += &format!("swatch-{number},{name},{label}\n");
    }
    fs::write(folder.join("labels.csv"), list)
}

/// A GIF of one pixel.
fn pixel(colour: [u8; 3]) -> Vec<u8> {
    let frame = b"\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0;";
    [b"GIF89a\x01\0\x01\0\x80\0\0".as_slice(), &colour, frame].concat()
}

/// Stands in for a model. It calls whatever is not very blue warm, so it gets one swatch wrong.
struct Guesser;

#[async_trait]
impl Model for Guesser {
    fn settings(&self) -> Settings {
        Settings::new().with("model", "bundled guesser")
    }

    async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let image = request.conversation.opening.images.first();
        let blue = image.and_then(|image| image.bytes().get(15)).copied().unwrap_or(0);
        let verdict = if blue > 200 { "cool" } else { "warm" };
        let reply = format!(r#"{{"verdict": "{verdict}", "confidence": 0.8}}"#);
        Ok(Turn::new(reply).with_usage(Usage::new(0, 0)))
    }
}
