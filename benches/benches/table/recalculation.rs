//! Time for each workbook on one warm engine, beside starting LibreOffice for each.
//!
//! The workbooks are every tenth gold file of Verified. Our time includes starting the engine and
//! its confinement. The other side is `soffice --convert-to xlsx`, unconfined and with its profile
//! already made. Both do one workbook at a time.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use env_spreadsheet::{CaseFile, LibreOffice, Recalculator, load_dataset};
use rollout_sandbox::Sandbox;

use crate::bench::test_data;
use crate::row::Row;

#[tokio::main]
pub(crate) async fn row() -> Result<Row> {
    let dataset = load_dataset(test_data()?.join("spreadsheet/verified"))?;
    let golds = dataset.iter().flat_map(|(_, gold)| gold.workbooks());
    let workbooks: Vec<_> = golds.step_by(10).map(CaseFile::path).collect();
    let office = LibreOffice::find()?;

    let cold = started_for_each(&office, &workbooks)? / workbooks.len() as f64;
    let start = Instant::now();
    let recalculator = Recalculator::new(&Sandbox::confined().await?, office).with_max_engines(1);
    let version = recalculator.version().await?;
    let starting = start.elapsed().as_secs_f64();
    for workbook in &workbooks {
        let copy = recalculator.recalculate(workbook).await;
        copy.with_context(|| workbook.display().to_string())?;
    }
    let warm = start.elapsed().as_secs_f64() / workbooks.len() as f64;

    eprintln!("{version} started in {starting:.2} s, and calculated {} workbooks", workbooks.len());
    Ok(Row {
        work: "Recalculating a workbook, wall time",
        ours: format!("{warm:.3} s"),
        beside: format!("starting LibreOffice for each {cold:.2} s"),
        result: format!("{:.1}× faster", cold / warm),
        target: "5× faster",
        met: cold / warm >= 5.0,
    })
}

/// Seconds to convert them all.
fn started_for_each(office: &LibreOffice, workbooks: &[&Path]) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let convert = |workbook: &Path| -> Result<()> {
        fs::write(folder.path().join("book.xlsx"), fs::read(workbook)?)?;
        let status = Command::new(office.program().with_extension(""))
            .arg(format!("-env:UserInstallation=file://{}/profile", folder.path().display()))
            .args(["--headless", "--convert-to", "xlsx", "--outdir", "out", "book.xlsx"])
            .current_dir(&folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()?;
        fs::remove_file(folder.path().join("out/book.xlsx"))
            .with_context(|| format!("{} was not converted ({status})", workbook.display()))
    };
    convert(workbooks.first().context("the dataset has no workbook")?)?;
    let start = Instant::now();
    workbooks.iter().try_for_each(|workbook| convert(workbook))?;
    Ok(start.elapsed().as_secs_f64())
}
