//! CPU time of `rollout score` on each Verified gold workbook against itself, beside SkillOpt's
//! evaluator.
//!
//! Both files of each pair are opened, unpacked and parsed, and nothing is kept from one pair to the next.

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use calamine::{Reader, Xlsx};
use env_spreadsheet::{AnswerKey, AnswerPosition, Area, Protocol, score_workbook};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::bench::{cpu_seconds, measure, median, peer_python, rollout, stdout, test_data};
use crate::row::Row;

const ROUNDS: usize = 10;

struct Pair {
    id: String,
    gold: PathBuf,
    position: AnswerPosition,
}

pub(crate) fn row() -> Result<Row> {
    let data = test_data()?.join("spreadsheet/verified");
    let pairs = pairs(&data)?;
    let (program, python) = (rollout()?, peer_python("ROLLOUT_PEER_PYTHON")?);
    let folder = predictions(&pairs)?;
    let (mut ours, mut corrected, mut peer_seconds) = (Vec::new(), Vec::new(), 0.0);
    // SkillOpt scores a share of the pairs in each round, so that a busy machine slows both alike.
    let share = pairs.len().div_ceil(ROUNDS);
    for (round, some) in pairs.chunks(share).enumerate() {
        corrected.push(command(&program, folder.path(), &data, Protocol::Corrected, round)?.0);
        let (seconds, passed) = command(&program, folder.path(), &data, Protocol::Skillopt, round)?;
        ours.push(seconds);
        let peer = peer(&python, some)?;
        let passed = passed.chunks(share).nth(round);
        ensure!(peer["passed"] == json!(passed), "SkillOpt's verdicts differ from ours");
        peer_seconds += peer["seconds"].as_f64().context("the peer gave no time")?;
    }
    let (calamine, refused) = calamine_alone(&pairs)?;
    eprintln!("rounds, in seconds: {ours:.2?}");
    eprintln!("under the corrected protocol: {:.2} s", median(corrected));
    eprintln!("the library call alone: {:.2} s", library_alone(&pairs)?);
    eprintln!("calamine's reader alone: {calamine:.2} s, and it refuses {refused}");

    let seconds = median(ours);
    Ok(Row {
        work: "`rollout score` on 400 workbook pairs, CPU time",
        ours: format!("{seconds:.2} s"),
        beside: format!("SkillOpt {peer_seconds:.1} s"),
        result: format!("{:.0}× faster", peer_seconds / seconds),
        target: "60× faster",
        met: peer_seconds / seconds >= 60.0,
    })
}

fn pairs(root: &Path) -> Result<Vec<Pair>> {
    let list = root.join("dataset.json");
    let tasks = fs::read(&list).with_context(|| format!("reading {}", list.display()))?;
    let tasks: Vec<Value> = serde_json::from_slice(&tasks)?;
    let pair = |task: &Value| {
        let id = task["id"].to_string().replace('"', "");
        let folder = root.join("spreadsheet").join(&id);
        let gold = fs::read_dir(&folder)?
            .flatten()
            .find(|file| file.file_name().to_string_lossy().contains("golden"))
            .with_context(|| format!("{} has no gold workbook", folder.display()))?;
        let text = |key: &str| task[key].as_str().unwrap_or_default();
        let position =
            AnswerPosition::new(text("answer_position")).with_sheet(text("answer_sheet"));
        Ok(Pair { id, gold: gold.path(), position })
    };
    tasks.iter().map(pair).collect()
}

/// A folder whose `predictions` are copies of the gold files.
fn predictions(pairs: &[Pair]) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for Pair { id, gold, .. } in pairs {
        let place = folder.path().join("predictions").join(id);
        fs::create_dir_all(&place)?;
        fs::copy(gold, place.join("1_pred.xlsx"))?;
    }
    Ok(folder)
}

/// The CPU time of `rollout score` and its children, and each pair's verdict.
fn command(
    program: &Path,
    folder: &Path,
    data: &Path,
    protocol: Protocol,
    round: usize,
) -> Result<(f64, Vec<bool>)> {
    let out = format!("{protocol}-{round}");
    let flags = format!(
        "score spreadsheet --predictions predictions --protocol {protocol} --out {out} --data"
    );
    let arguments = flags.split(' ').map(OsStr::new).chain([data.as_os_str()]);
    let seconds = measure(folder, program, arguments)?.cpu;
    let rows = fs::read_to_string(folder.join(out).join("results.jsonl"))?;
    let passed = rows.lines().map(|row| Ok(serde_json::from_str::<Value>(row)?["hard"] == 1));
    Ok((seconds, passed.collect::<Result<_>>()?))
}

fn library_alone(pairs: &[Pair]) -> Result<f64> {
    let start = cpu_seconds();
    for Pair { gold, position, .. } in pairs {
        std::hint::black_box(score_workbook(gold, gold, position, Protocol::Skillopt)?.reason());
    }
    Ok(cpu_seconds() - start)
}

/// The least that a scorer built on calamine's reader would do: stream the scored sheets down to
/// the last scored row, and find their merged ranges.
fn calamine_alone(pairs: &[Pair]) -> Result<(f64, usize)> {
    let read = |path: &Path, areas: &[Area]| -> Result<()> {
        let mut workbook: Xlsx<_> = calamine::open_workbook(path)?;
        for name in workbook.sheet_names() {
            let ranges = areas.iter().filter(|area| area.sheet() == name).filter_map(Area::range);
            if let Some(last) = ranges.map(|range| range.last().row()).max() {
                let mut cells = workbook.worksheet_cells_reader(&name)?;
                while cells.next_cell()?.is_some_and(|cell| cell.get_position().0 < last) {}
                drop(cells);
                workbook.merge_cells_by_sheet_name(&name)?;
            }
        }
        Ok(())
    };
    let (mut seconds, mut refused) = (0.0, 0);
    for Pair { gold, position, .. } in pairs {
        let key = AnswerKey::read(gold, position, Protocol::Skillopt)?;
        let start = cpu_seconds();
        refused += usize::from(read(gold, key.areas()).and(read(gold, key.areas())).is_err());
        seconds += cpu_seconds() - start;
    }
    Ok((seconds, refused))
}

fn peer(python: &Path, pairs: &[Pair]) -> Result<Value> {
    let work = |pair: &Pair| json!([pair.gold, pair.position.prompt_text(Protocol::Skillopt, &[])]);
    let mut input = tempfile::tempfile()?;
    input.write_all(pairs.iter().map(work).collect::<Value>().to_string().as_bytes())?;
    input.rewind()?;
    let output =
        stdout(Command::new(python).args(["-c", include_str!("scoring_peer.py")]).stdin(input))?;
    Ok(serde_json::from_str(&output)?)
}
