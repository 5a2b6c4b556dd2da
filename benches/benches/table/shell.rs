//! A `python` that imports openpyxl in the agent's shell, beside a cold one in the same sandbox.
//!
//! Each call is a command of its own, so the warm side also pays for starting the shell's server.

use std::time::Instant;

use anyhow::{Result, ensure};
use rollout_sandbox::{Command, Python, Runner, Sandbox};

use crate::bench::{median, peer_python};
use crate::row::Row;

const ROUNDS: usize = 40;
const LINES: [&str; 3] = [
    "python3 -c 'import openpyxl; print(1)'",
    "python3 << 'END'\nimport openpyxl; print(1)\nEND",
    "python script.py",
];

pub(crate) fn row() -> Result<Row> {
    let times = tokio::runtime::Runtime::new()?.block_on(times())?;
    let speedup = |[warm, cold]: &[f64; 2]| cold / warm;
    let worst = times.into_iter().min_by(|a, b| speedup(a).total_cmp(&speedup(b)));
    let [warm, cold] = worst.unwrap_or_default();
    Ok(Row {
        work: "A shell command whose Python imports openpyxl, our worst of three forms",
        ours: format!("{:.0} ms", warm * 1e3),
        beside: format!("a cold Python {:.0} ms", cold * 1e3),
        result: format!("{:.1}× faster", cold / warm),
        target: "6× faster",
        met: cold / warm >= 6.0,
    })
}

/// For each line, its median seconds with a warm Python and with a cold one.
async fn times() -> Result<Vec<[f64; 2]>> {
    let sandbox = Sandbox::confined().await?;
    let python = Python::find(Some(&peer_python("ROLLOUT_PEER_PYTHON")?)).await?;
    let (runner, folder) = (Runner::start(&sandbox, &python)?, sandbox.scratch().await?);
    folder.write("script.py", "import openpyxl; print(1)").await?;
    runner.ready().await?;
    let mut all = Vec::new();
    for line in LINES {
        let mut times = [Vec::new(), Vec::new()];
        for is_cold in [false, true].repeat(ROUNDS) {
            let command = Command::bash(line, folder.path()).python(&python);
            let started = Instant::now();
            let finished = match is_cold {
                true => sandbox.run(command).await?,
                false => runner.slot().await.run_command(command).await?,
            };
            times[usize::from(is_cold)].push(started.elapsed().as_secs_f64());
            ensure!(finished.stdout.to_string() == "1\n", "{line} gave {finished:?}");
        }
        all.push(times.map(median));
        eprintln!("{line:?}, warm and cold: {:.4?}", all.last());
    }
    Ok(all)
}
