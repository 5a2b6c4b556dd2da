//! CPU time to score each Verified gold workbook against itself, beside SkillOpt's evaluator.
//!
//! Both files of each pair are opened, unpacked and parsed, and nothing is kept from one pair to the next.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use calamine::{Reader, Xlsx};
use env_spreadsheet::{AnswerKey, AnswerPosition, Area, Protocol, score_workbook};
use serde_json::{Value, json};

use crate::bench::{cpu_seconds, median, peer_python, stdout, test_data};
use crate::row::Row;

const ROUNDS: usize = 5;

struct Pair {
    gold: PathBuf,
    position: AnswerPosition,
}

pub(crate) fn row() -> Result<Row> {
    let pairs = pairs(&test_data()?.join("spreadsheet/verified"))?;
    let (corrected, _) = ours(&pairs, Protocol::Corrected)?;
    let (seconds, passed) = ours(&pairs, Protocol::Skillopt)?;
    let (calamine, refused) = calamine_alone(&pairs)?;
    eprintln!("under the corrected protocol: {corrected:.2} s");
    eprintln!("calamine's reader alone: {calamine:.2} s, and it refuses {refused}");

    let peer = peer(&peer_python("ROLLOUT_PEER_PYTHON")?, &pairs)?;
    ensure!(peer["passed"] == json!(passed), "SkillOpt's verdicts differ from ours");
    let peer = peer["seconds"].as_f64().context("the peer gave no time")?;
    Ok(Row {
        work: "Scoring 400 workbook pairs, CPU time",
        ours: format!("{seconds:.2} s"),
        beside: format!("SkillOpt {peer:.1} s"),
        result: format!("{:.0}× faster", peer / seconds),
        target: "60× faster",
        met: peer / seconds >= 60.0,
    })
}

fn pairs(root: &Path) -> Result<Vec<Pair>> {
    let list = root.join("dataset.json");
    let tasks = fs::read(&list).with_context(|| format!("reading {}", list.display()))?;
    let tasks: Vec<Value> = serde_json::from_slice(&tasks)?;
    let pair = |task: &Value| {
        let folder = root.join("spreadsheet").join(task["id"].to_string().trim_matches('"'));
        let gold = fs::read_dir(&folder)?
            .flatten()
            .find(|file| file.file_name().to_string_lossy().contains("golden"))
            .with_context(|| format!("{} has no gold workbook", folder.display()))?;
        let text = |key: &str| task[key].as_str().unwrap_or_default();
        let position =
            AnswerPosition::new(text("answer_position")).with_sheet(text("answer_sheet"));
        Ok(Pair { gold: gold.path(), position })
    };
    tasks.iter().map(pair).collect()
}

fn ours(pairs: &[Pair], protocol: Protocol) -> Result<(f64, Vec<bool>)> {
    let mut times = Vec::new();
    let mut passed = Vec::new();
    for _ in 0..ROUNDS {
        passed.clear();
        let start = cpu_seconds();
        for Pair { gold, position } in pairs {
            let verdict = score_workbook(gold, gold, position, protocol)?;
            std::hint::black_box(verdict.reason());
            passed.push(verdict.passed());
        }
        times.push(cpu_seconds() - start);
    }
    Ok((median(times), passed))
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
    for Pair { gold, position } in pairs {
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
