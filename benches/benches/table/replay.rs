//! A real model's 192 scripts, from the request to the verdict, with confinement on.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::{ensure_passed, measure, median, peer_python, rollout, stdout, test_data};
use crate::row::Row;

const ROUNDS: usize = 11;

/// A server that plays recorded replies to the Verified tasks.
pub(crate) struct Replay {
    server: Child,
    url: String,
    data: String,
    ids: String,
}

impl Replay {
    pub(crate) fn start(replies: &str, ids: &str) -> Result<Self> {
        let root = test_data()?;
        let path = |name: &str| root.join("spreadsheet").join(name).to_string_lossy().into_owned();
        let mut server = Command::new("python3");
        server.arg(root.join("../tools/replay-server")).arg(path(replies));
        let mut server = server.stdout(Stdio::piped()).spawn()?;
        let url = server.stdout.take().and_then(|out| BufReader::new(out).lines().next());
        let url = url.context("the replay server did not start")??;
        Ok(Self { server, url, data: path("verified"), ids: path(ids) })
    }

    /// The arguments of the `rollout` command that runs the replayed tasks.
    pub(crate) fn run(&self, flags: &str, python: &Path) -> Vec<String> {
        let (Self { url, data, ids, .. }, python) = (self, python.to_string_lossy());
        let words = format!("run spreadsheet --model openai/replay --base-url {url} {flags}");
        let places = ["--data", data, "--ids", ids, "--python", &python];
        words.split(' ').chain(places).map(String::from).collect()
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

pub(crate) fn row() -> Result<Row> {
    let (python, rollout) = (peer_python("ROLLOUT_PEER_PYTHON")?, rollout()?);
    let replay = Replay::start("replay-replies.jsonl", "replay-speed-ids.txt")?;
    let Replay { url, data, ids, .. } = &replay;
    let folder = tempfile::tempdir()?;
    let folder = folder.path();

    let peer = test_data()?.join("../tools/peer-skillopt");
    let peer = measure(folder, &python, [&*peer.to_string_lossy(), data, ids, url, "peer"])?.wall;
    let rows = fs::read_to_string(folder.join("peer/results.jsonl"))?;
    let passed =
        rows.lines().flat_map(serde_json::from_str::<Value>).filter(|row| row["hard"] == 1).count();
    ensure!(passed > 0, "the peer passed nothing");

    // All three use one interpreter, so they run the same openpyxl and pandas.
    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let out = round.to_string();
        let arguments = replay.run(&format!("--protocol skillopt --out {out}"), &python);
        ours.push(measure(folder, &rollout, arguments)?.wall);
        ensure_passed(&folder.join(&out), passed as u64)?;
        let mut scripts = Command::new(&python);
        scripts.args(["-c", include_str!("bare_scripts.py"), data]).arg(folder.join(out));
        bare.push(stdout(scripts.env("OPENBLAS_NUM_THREADS", "1"))?.trim().parse()?);
    }
    eprintln!("rounds, in seconds: Rollout {ours:.1?}, the scripts alone {bare:.1?}");
    let (ours, bare) = (median(ours), median(bare));
    Ok(Row {
        work: "The 192-task replay run, wall time",
        ours: format!("{ours:.1} s"),
        beside: format!("SkillOpt {peer:.0} s; the scripts alone {bare:.1} s"),
        result: format!("{:.1}× faster; {:.2}× the scripts", peer / ours, ours / bare),
        target: "1.2× the scripts",
        met: ours / bare <= 1.2,
    })
}
