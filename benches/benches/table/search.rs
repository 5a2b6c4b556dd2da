//! OfficeQA's `grep` over a corpus of the real one's size, against SkillOpt's tool and ripgrep.
//!
//! The corpus is 460 MB of copies of the test bulletins, in the page cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use env_officeqa::{Mode, OfficeQa, Question};
use rollout_core::{Context, Env, Step, ToolCall, Turn};
use serde_json::json;

use crate::bench::{median, peer_python, stdout, test_data};
use crate::row::Row;

const CORPUS_BYTES: u64 = 460_000_000;
/// None is in the corpus: rare letters, common words, and a figure.
const PATTERNS: [&str; 3] = ["zyzzyva", "total receipts from lunar mining", "1,234,567.891"];
const REPEATS: usize = 9;
const CROWD: usize = 64;

#[tokio::main]
pub(crate) async fn row() -> Result<Row> {
    // Forgets the peak memory of earlier rows.
    fs::write("/proc/self/clear_refs", "5")?;
    let bulletins = test_data()?.join("officeqa/bulletins");
    let folder = tempfile::tempdir()?;
    let corpus = folder.path();

    // A tenth of the corpus first, to see whether memory grows with the rest.
    for bytes in [CORPUS_BYTES / 10, CORPUS_BYTES] {
        let files = fill(corpus, &bulletins, bytes)?;
        let started = Instant::now();
        let env = OfficeQa::builder(Mode::Tools).docs(corpus).build()?;
        let indexed = started.elapsed();
        find_nothing(&env, PATTERNS[0]).await?;
        eprintln!(
            "{} MB in {files} files: indexed in {indexed:.1?}, peak memory {}",
            bytes / 1_000_000,
            peak_memory()
        );
    }

    let env = OfficeQa::builder(Mode::Tools).docs(corpus).build()?;
    let mut results = Vec::new();
    for pattern in PATTERNS {
        let (mut ours, mut rg) = (Vec::new(), Vec::new());
        // In turns, so that a busy machine slows both alike.
        for _ in 0..REPEATS {
            ours.push(find_nothing(&env, pattern).await?);
            rg.push(ripgrep(corpus, pattern)?);
        }
        let (ours, rg, skillopt) = (median(ours), median(rg), skillopt(corpus, pattern)?);
        eprintln!("{pattern:?}: Rollout {ours:.0} ms, rg {rg:.0} ms, SkillOpt {skillopt:.0} ms");
        results.push((ours, rg, skillopt));
    }
    let worst_step = crowd(&env).await?;
    let met =
        results.iter().all(|(ours, rg, skillopt)| ours / rg <= 1.5 && skillopt / ours >= 10.0);
    results.sort_by(|a, b| (b.0 / b.1).total_cmp(&(a.0 / a.1)));
    let (ours, rg, skillopt) = results[0];
    Ok(Row {
        work: "Corpus search over 460 MB, our worst of three patterns",
        ours: format!("{ours:.0} ms"),
        beside: format!("`rg -iF` {rg:.0} ms; SkillOpt {skillopt:.0} ms"),
        result: format!("{:.2}× `rg`; {:.0}× faster than SkillOpt", ours / rg, skillopt / ours),
        target: "1.5× `rg`; 10× faster",
        met: met && worst_step < Duration::from_millis(100),
    })
}

/// Copies bulletins into `corpus` until it holds `bytes`, and counts its files.
fn fill(corpus: &Path, bulletins: &Path, bytes: u64) -> Result<usize> {
    let mut sources: Vec<PathBuf> =
        fs::read_dir(bulletins)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    sources.sort();
    let mut total = 0;
    for (number, source) in sources.iter().cycle().enumerate() {
        if total >= bytes {
            return Ok(number);
        }
        let copy = corpus.join(format!("{number:04}.txt"));
        total += if copy.exists() { copy.metadata()?.len() } else { fs::copy(source, copy)? };
    }
    bail!("{} is empty", bulletins.display())
}

/// Starts an episode, and gives what it answers to one call.
async fn call(env: &OfficeQa, tool: &str, arguments: serde_json::Value) -> Result<String> {
    let mut episode = env.start(&Question::new("q", "?"), Context::new(12)).await?;
    let turn = Turn::new("").with_tool_call(ToolCall::new("1", tool, arguments.to_string()));
    match episode.step(&turn).await? {
        Step::Continue(mut seen) if !seen[0].is_error => Ok(seen.remove(0).text),
        other => bail!("{tool} gave {other:?}"),
    }
}

/// In milliseconds, as are the peers.
async fn find_nothing(env: &OfficeQa, pattern: &str) -> Result<f64> {
    let started = Instant::now();
    let seen = call(env, "grep", json!({"pattern": pattern, "path": "."})).await?;
    ensure!(seen == "[no matches]", "{pattern:?} is in the corpus");
    Ok(started.elapsed().as_secs_f64() * 1e3)
}

fn ripgrep(corpus: &Path, pattern: &str) -> Result<f64> {
    let started = Instant::now();
    let status = Command::new("rg").args(["--no-config", "-iF", pattern]).arg(corpus).status();
    let status = anyhow::Context::context(status, "starting rg")?;
    ensure!(status.code() == Some(1), "rg did not come back empty-handed: {status}");
    Ok(started.elapsed().as_secs_f64() * 1e3)
}

fn skillopt(corpus: &Path, pattern: &str) -> Result<f64> {
    let mut python = Command::new(peer_python("ROLLOUT_PEER_PYTHON")?);
    python.args(["-c", include_str!("search_peer.py"), pattern]).arg(corpus);
    Ok(stdout(&mut python)?.trim().parse::<f64>()? * 1e3)
}

/// Times another episode's steps for as long as a crowd searches the whole corpus, and gives the slowest.
async fn crowd(env: &OfficeQa) -> Result<Duration> {
    let started = Instant::now();
    let search = |_| {
        let env = env.clone();
        tokio::spawn(async move { find_nothing(&env, PATTERNS[1]).await })
    };
    let searches: Vec<_> = (0..CROWD).map(search).collect();
    let mut steps = Vec::new();
    while steps.is_empty() || searches.iter().any(|search| !search.is_finished()) {
        let (tool, arguments) = match steps.len() % 2 {
            0 => ("read", json!({"path": "0003.txt", "start": 2000})),
            _ => ("grep", json!({"path": "0003.txt", "pattern": PATTERNS[1]})),
        };
        // Spawned, so that it queues for an async thread as a run's episodes do.
        let (env, asked) = (env.clone(), Instant::now());
        tokio::spawn(async move { call(&env, tool, arguments).await }).await??;
        steps.push(asked.elapsed());
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    for search in searches {
        search.await??;
    }
    steps.sort();
    eprintln!(
        "\n{CROWD} searches at once: {:.1?}, peak memory {}",
        started.elapsed(),
        peak_memory()
    );
    let (median, worst) = (steps[steps.len() / 2], steps[steps.len() - 1]);
    eprintln!(
        "{} steps of other episodes meanwhile: median {median:.1?}, worst {worst:.1?}",
        steps.len()
    );
    Ok(worst)
}

fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap_or("unknown")
        .trim()
        .to_owned()
}
