//! OfficeQA's `grep` over a corpus of the real one's size, against SkillOpt's tool and ripgrep.
//!
//! ```text
//! ROLLOUT_TEST_DATA=data ROLLOUT_PEER_PYTHON=venv/bin/python cargo bench --bench corpus_search
//! ```
//!
//! The corpus is 460 MB of copies of the test bulletins, in the page cache. A peer that is not at
//! hand is left out. Memory and the processor time of `rg` are read from `/proc`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context as _, Result, bail, ensure};
use env_officeqa::{Mode, OfficeQa, Question};
use rollout_core::{Context, Env, Step, ToolCall, Turn};
use rustix::time::{ClockId, clock_gettime};
use serde_json::json;

const CORPUS_BYTES: u64 = 460_000_000;
/// None is in the corpus: rare letters, common words, and a figure.
const PATTERNS: [&str; 3] = ["zyzzyva", "total receipts from lunar mining", "1,234,567.891"];
const REPEATS: usize = 9;
const CROWD: usize = 64;

#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    cpu: f64,
}

#[tokio::main]
async fn main() -> Result<()> {
    let data = env::var_os("ROLLOUT_TEST_DATA").context("set ROLLOUT_TEST_DATA")?;
    let bulletins = Path::new(&data).join("officeqa/bulletins");
    let folder = tempfile::tempdir()?;
    let corpus = folder.path();

    // A tenth of the corpus first, to see whether memory grows with the rest.
    for bytes in [CORPUS_BYTES / 10, CORPUS_BYTES] {
        let files = fill(corpus, &bulletins, bytes)?;
        let started = Instant::now();
        let env = OfficeQa::builder(Mode::Tools).docs(corpus).build()?;
        let indexed = started.elapsed();
        find_nothing(&env, PATTERNS[0]).await?;
        println!(
            "{} MB in {files} files: indexed in {indexed:.1?}, peak memory {}",
            bytes / 1_000_000,
            peak_memory()
        );
    }

    let env = OfficeQa::builder(Mode::Tools).docs(corpus).build()?;
    for pattern in PATTERNS {
        println!("\ngrep {pattern:?}");
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        // In turns, so that a busy machine slows both alike.
        for _ in 0..REPEATS {
            ours.push(find_nothing(&env, pattern).await?);
            theirs.extend(ripgrep(corpus, pattern)?);
        }
        let ours = median(&ours).context("no repeats")?;
        let costs = [
            ("Rollout", Some(ours)),
            ("rg -iF", median(&theirs)),
            ("SkillOpt", skillopt(corpus, pattern)?),
        ];
        for (name, cost) in costs {
            let Some(Cost { wall, cpu }) = cost else {
                println!("  {name:9} not at hand");
                continue;
            };
            let (wall_ms, cpu_ms) = (wall * 1e3, cpu * 1e3);
            println!(
                "  {name:9} {wall_ms:6.0} ms ({:5.2}x ours), processor {cpu_ms:6.0} ms ({:5.2}x)",
                wall / ours.wall,
                cpu / ours.cpu
            );
        }
    }
    crowd(&env).await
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

async fn find_nothing(env: &OfficeQa, pattern: &str) -> Result<Cost> {
    let cpu = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let (started, cpu_before) = (Instant::now(), cpu());
    let seen = call(env, "grep", json!({"pattern": pattern, "path": "."})).await?;
    ensure!(seen == "[no matches]", "{pattern:?} is in the corpus");
    Ok(Cost { wall: started.elapsed().as_secs_f64(), cpu: (cpu() - cpu_before).as_secs_f64() })
}

fn ripgrep(corpus: &Path, pattern: &str) -> Result<Option<Cost>> {
    let (started, cpu_before) = (Instant::now(), children_cpu());
    let Ok(output) = Command::new("rg").args(["--no-config", "-iF", pattern]).arg(corpus).output()
    else {
        return Ok(None);
    };
    ensure!(
        output.status.code() == Some(1),
        "rg did not come back empty-handed: {}",
        output.status
    );
    Ok(Some(Cost { wall: started.elapsed().as_secs_f64(), cpu: children_cpu() - cpu_before }))
}

fn skillopt(corpus: &Path, pattern: &str) -> Result<Option<Cost>> {
    let Some(python) = env::var_os("ROLLOUT_PEER_PYTHON") else { return Ok(None) };
    let output = Command::new(python)
        .args(["-c", include_str!("corpus_search_peer.py"), pattern])
        .arg(corpus)
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (wall, cpu) = serde_json::from_slice(&output.stdout)?;
    Ok(Some(Cost { wall, cpu }))
}

/// Times another episode's steps for as long as a crowd searches the whole corpus.
async fn crowd(env: &OfficeQa) -> Result<()> {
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
    println!(
        "\n{CROWD} searches at once: {:.1?}, peak memory {}",
        started.elapsed(),
        peak_memory()
    );
    let (median, worst) = (steps[steps.len() / 2], steps[steps.len() - 1]);
    println!(
        "{} steps of other episodes meanwhile: median {median:.1?}, worst {worst:.1?}",
        steps.len()
    );
    Ok(())
}

fn median(costs: &[Cost]) -> Option<Cost> {
    let middle = |part: fn(&Cost) -> f64| {
        let mut values: Vec<_> = costs.iter().map(part).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied()
    };
    Some(Cost { wall: middle(|cost| cost.wall)?, cpu: middle(|cost| cost.cpu)? })
}

/// In seconds, to a hundredth.
fn children_cpu() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    fields.skip(13).take(2).flat_map(str::parse::<f64>).sum::<f64>() / 100.0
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
