//! Recalculation with real LibreOffice.
#![cfg(target_os = "linux")]

mod confinement;
mod faults;
mod install;
mod values;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use env_spreadsheet::{CellValue, LibreOffice, Protocol, Recalculator, score_workbook};
use rollout_sandbox::Sandbox;
use rust_xlsxwriter::Formula;
use tempfile::TempPath;

use crate::books::written;

/// One engine at a time, in a sandbox of its own.
struct Rig {
    recalculator: Recalculator,
    /// The folder that holds all of the sandbox's scratch folders.
    root: PathBuf,
}

impl Rig {
    async fn new() -> Self {
        Self::with(Sandbox::confined().await.unwrap(), LibreOffice::find().unwrap()).await
    }

    async fn with(sandbox: Sandbox, office: LibreOffice) -> Self {
        let root = sandbox.scratch().await.unwrap().path().parent().unwrap().to_owned();
        Self { recalculator: Recalculator::new(&sandbox, office).with_max_engines(1), root }
    }

    /// The results of these formulas.
    async fn results(&self, formulas: &[&str]) -> Vec<CellValue> {
        let copy = self.recalculator.recalculate(column_of(formulas)).await.unwrap();
        (1..=formulas.len()).map(|row| cell(copy.path(), &format!("A{row}"))).collect()
    }

    async fn assert_works(&self) {
        assert_eq!(self.results(&["=6*7"]).await, [CellValue::Number(42.0)]);
    }

    fn engines(&self) -> Vec<u32> {
        processes_in(&self.root)
    }
}

/// The processes whose working folder is beneath `root`.
fn processes_in(root: &Path) -> Vec<u32> {
    let inside = |entry: fs::DirEntry| {
        fs::read_link(entry.path().join("cwd")).ok().filter(|folder| folder.starts_with(root))?;
        entry.file_name().to_str()?.parse().ok()
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(inside).collect()
}

/// Saved as XlsxWriter saves: each formula holds a 0.
fn column_of(formulas: &[&str]) -> TempPath {
    written(|sheet| {
        sheet.write_column(0, 0, formulas.iter().copied().map(Formula::new)).unwrap();
    })
}

fn cell(path: &Path, position: &str) -> CellValue {
    let verdict = score_workbook(path, path, &position.into(), Protocol::Corrected).unwrap();
    verdict.diff().unwrap().cells().next().map_or(CellValue::Empty, |cell| cell.got.clone())
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
