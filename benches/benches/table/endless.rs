//! How long two scripts that never end hold up the rest of a batch.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rollout_core::Turn;
use rollout_harness::{Config, Episodes, Registry};
use rust_xlsxwriter::Workbook;
use tokio::task::JoinSet;

use crate::bench::median;
use crate::row::Row;

const REPLIES: usize = 512;
const RIGHT: &str = "import openpyxl
book = openpyxl.load_workbook(INPUT_PATH)
book.active['A1'] = 2
book.save(OUTPUT_PATH)";
const ENDLESS: [&str; 2] = ["while True: pass", "import time\nwhile True: time.sleep(1)"];

pub(crate) fn row() -> Result<Row> {
    let data = tempfile::tempdir()?;
    write_task(data.path())?;
    let [alone, busy, asleep] = tokio::runtime::Runtime::new()?.block_on(measure(data.path()))?;
    let delay = busy.max(asleep) - alone;
    Ok(Row {
        work: "512 rewards behind two scripts that never end",
        ours: format!("{busy:.2} s if they compute, {asleep:.2} s if they sleep"),
        beside: format!("without them {alone:.2} s"),
        result: format!("{delay:.2} s later"),
        target: "2 s",
        met: delay <= 2.0,
    })
}

fn write_task(data: &Path) -> Result<()> {
    let folder = data.join("spreadsheet/t");
    fs::create_dir_all(&folder)?;
    for (name, value) in [("1_t_input.xlsx", 1), ("1_t_answer.xlsx", 2)] {
        let mut book = Workbook::new();
        book.add_worksheet().write(0, 0, value)?;
        book.save(folder.join(name))?;
    }
    let task = r#"[{"id": "t", "instruction": "Put 2 in A1.", "answer_position": "A1"}]"#;
    Ok(fs::write(data.join("dataset.json"), task)?)
}

async fn measure(data: &Path) -> Result<[f64; 3]> {
    let registry = Registry::builtin();
    let episodes = registry.get("spreadsheet")?.episodes(data, Config::default()).await?.into();
    // The first batch waits for Python to load.
    time_batch(&episodes, None).await?;
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..3 {
        for (times, endless) in times.iter_mut().zip([None, Some(ENDLESS[0]), Some(ENDLESS[1])]) {
            times.push(time_batch(&episodes, endless).await?);
        }
    }
    Ok(times.map(median))
}

/// A batch returns only with its last reward, so the endless scripts are played just ahead of it.
async fn time_batch(episodes: &Arc<dyn Episodes>, endless: Option<&str>) -> Result<f64> {
    let reply = |script| Turn::new(format!("```python\n{script}\n```"));
    let mut stuck = JoinSet::new();
    for script in [endless; 2].into_iter().flatten() {
        let mut episode = episodes.start(&"t".into()).await?.context("the task is missing")?;
        episode.submit(reply(script)).await?;
        stuck.spawn(async move { episode.finish(None).await });
    }
    let started = Instant::now();
    let scores = episodes.play(vec![("t".into(), vec![reply(RIGHT)]); REPLIES]).await?;
    let seconds = started.elapsed().as_secs_f64();
    ensure!(scores.into_iter().all(|score| score.is_ok_and(|score| score.hard)), "a reply failed");
    ensure!(stuck.try_join_next().is_none(), "an endless script has ended");
    stuck.shutdown().await;
    Ok(seconds)
}
