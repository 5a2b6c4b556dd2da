//! Today's code beside the first release: the processor time of a shell agent, and a cold build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::bench::{
    CHECKOUT, Cost, build_command, ensure_passed, measure, peer_python, rollout, stdout,
};
use crate::replay::Replay;
use crate::row::Row;

const RELEASE: &str = "76c2c92";
/// How many of the frontier model's answers pass, in the release and today. A test in
/// `rollout-cli` explains each verdict that has changed.
const PASSES: [u64; 2] = [294, 291];

pub(crate) fn frontier_row() -> Result<Row> {
    let commands = [build_command(&release()?)?, rollout()?];
    let replay = Replay::start("frontier/replies.jsonl", "frontier/ids.txt")?;
    let (python, mut costs) = (peer_python("ROLLOUT_PEER_PYTHON")?, Vec::new());
    for (command, passes) in commands.iter().zip(PASSES) {
        let folder = tempfile::tempdir()?;
        costs.push(measure(folder.path(), command, replay.run("--mode react --out run", &python))?);
        ensure_passed(&folder.path().join("run"), passes)?;
    }
    eprintln!("before and now: {costs:.1?}");
    let (before, now) = (costs[0].cpu, costs[1].cpu);
    Ok(Row {
        work: "A frontier model's shell commands on 391 tasks, replayed, CPU time",
        ours: format!("{now:.0} s"),
        beside: format!("the first release {before:.0} s"),
        result: format!("{:.2} of the time", now / before),
        target: "0.65",
        met: now / before <= 0.65,
    })
}

pub(crate) fn build_row() -> Result<Row> {
    let (release, target) = (release()?, tempfile::tempdir()?);
    // Into the release's own folder, where the build of its command can use what was compiled.
    let before = cold_build(&release, &release.join("target"))?.wall;
    let now = cold_build(CHECKOUT.as_ref(), target.path())?.wall;
    Ok(Row {
        work: "A cold build for the README's first command, wall time",
        ours: format!("{now:.0} s"),
        beside: format!("the first release {before:.0} s"),
        result: format!("{:.2} of the time", now / before),
        target: "0.8",
        met: now / before <= 0.8,
    })
}

/// Builds what the first `cargo run` of a README runs, with nothing compiled and nothing to fetch.
fn cold_build(source: &Path, target: &Path) -> Result<Cost> {
    let readme = fs::read_to_string(source.join("README.md"))?;
    let flags = readme.lines().find_map(|line| line.strip_prefix("cargo run ")?.split('#').next());
    let flags = flags.context("the README has no `cargo run`")?;
    stdout(Command::new(env!("CARGO")).args(["fetch", "--quiet"]).current_dir(source))?;
    if target.exists() {
        fs::remove_dir_all(target)?;
    }
    let target = target.to_string_lossy();
    let arguments = ["build", "--target-dir", &target].into_iter().chain(flags.split_whitespace());
    let cost = measure(source, env!("CARGO").as_ref(), arguments)?;
    eprintln!("cargo build {}: {cost:.0?}", flags.trim());
    Ok(cost)
}

/// The release's source, which stays in the target folder so that its command is built only once.
fn release() -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(RELEASE);
    fs::create_dir_all(&folder)?;
    let archive = folder.with_extension("tar");
    stdout(Command::new("git").args(["-C", CHECKOUT, "archive", RELEASE, "-o"]).arg(&archive))?;
    stdout(Command::new("tar").arg("-xf").arg(archive).current_dir(&folder))?;
    Ok(folder)
}
