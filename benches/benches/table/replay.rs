//! A real model's 192 scripts, from the request to the verdict, with confinement on.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::{ensure_passed, measure, median, peer_python, rollout, stdout, test_data};
use crate::row::Row;

const ROUNDS: usize = 3;

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(crate) fn row() -> Result<Row> {
    let (root, python, rollout) = (test_data()?, peer_python("ROLLOUT_PEER_PYTHON")?, rollout()?);
    let path = |name: &str| root.join(name).to_string_lossy().into_owned();
    let (data, ids) = (path("spreadsheet/verified"), path("spreadsheet/replay-speed-ids.txt"));
    let mut server = Command::new("python3");
    server.args([path("../tools/replay-server"), path("spreadsheet/replay-replies.jsonl")]);
    let mut server = Server(server.stdout(Stdio::piped()).spawn()?);
    let url = server.0.stdout.take().and_then(|out| BufReader::new(out).lines().next());
    let url = url.context("the replay server did not start")??;
    let folder = tempfile::tempdir()?;
    let folder = folder.path();

    let peer =
        measure(folder, &python, [&path("../tools/peer-skillopt"), &data, &ids, &url, "peer"])?
            .wall;
    let rows = fs::read_to_string(folder.join("peer/results.jsonl"))?;
    let passed =
        rows.lines().flat_map(serde_json::from_str::<Value>).filter(|row| row["hard"] == 1).count();
    ensure!(passed > 0, "the peer passed nothing");

    // All three use one interpreter, so they run the same openpyxl and pandas.
    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let (out, interpreter) = (round.to_string(), python.to_string_lossy());
        let arguments = "run spreadsheet --protocol skillopt --model openai/replay".split(' ');
        let places = [
            "--data",
            &data,
            "--ids",
            &ids,
            "--base-url",
            &url,
            "--python",
            &interpreter,
            "--out",
            &out,
        ];
        ours.push(measure(folder, &rollout, arguments.chain(places))?.wall);
        ensure_passed(&folder.join(&out), passed as u64)?;
        let mut scripts = Command::new(&python);
        scripts.args(["-c", include_str!("bare_scripts.py"), &data]).arg(folder.join(out));
        bare.push(stdout(scripts.env("OPENBLAS_NUM_THREADS", "1"))?.trim().parse()?);
    }
    eprintln!("rounds, in seconds: Rollout {ours:.1?}, the scripts alone {bare:.1?}");
    let (ours, bare) = (median(ours), median(bare));
    Ok(Row {
        work: "The 192-task replay run, wall time",
        ours: format!("{ours:.1} s"),
        beside: format!("SkillOpt {peer:.0} s; the scripts alone {bare:.1} s"),
        result: format!("{:.1}× faster; {:.2}× the scripts", peer / ours, ours / bare),
        target: "8× faster; 10×, or 1.3× the scripts",
        met: peer / ours >= 8.0 && (peer / ours >= 10.0 || ours / bare <= 1.3),
    })
}
