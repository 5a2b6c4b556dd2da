//! Time for each workbook on one warm engine, beside starting LibreOffice for each.
//!
//! ```text
//! ROLLOUT_TEST_DATA=DIR cargo bench -p rollout-benches --bench recalculation
//! ```
//!
//! The workbooks are every tenth gold file of Verified. Our time includes starting the engine and
//! its confinement. The other side is `soffice --convert-to xlsx`, unconfined and with its profile
//! already made. Both do one workbook at a time.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use env_spreadsheet::{CaseFile, LibreOffice, Recalculator, load_dataset};
use rollout_sandbox::Sandbox;

const REQUIRED_RATIO: f64 = 5.0;

#[tokio::main]
async fn main() -> Result<()> {
    let data =
        env::var_os("ROLLOUT_TEST_DATA").context("set ROLLOUT_TEST_DATA to the data folder")?;
    let dataset = load_dataset(Path::new(&data).join("spreadsheet/verified"))?;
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

    let ratio = cold / warm;
    println!("{version}, {} workbooks; wall seconds for each", workbooks.len());
    println!("one warm engine   {warm:6.3}  (with its share of a {starting:.2} s start)");
    println!("started for each  {cold:6.3}  ({ratio:.1} times ours)");
    ensure!(ratio >= REQUIRED_RATIO, "a warm engine must be {REQUIRED_RATIO} times faster");
    Ok(())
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
