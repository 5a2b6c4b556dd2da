//! What a workbook cannot reach, and what does not outlive the harness.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use env_spreadsheet::{CellValue, LibreOffice};
use rollout_sandbox::Sandbox;
use rollout_testkit::{Reply, Server};

use super::install::launcher;
use super::{Rig, column_of, processes_in, until};
use crate::books::{Book, LINKS, MAIN, read, save, written, zip};

const SECRET: &str = "the-gold-value";

/// A workbook that links to the first sheet of `target`, and calls these formulas too.
fn linked(target: &str, formulas: &[String]) -> tempfile::TempPath {
    let cells: String = formulas.iter().map(|formula| format!("<c><f>{formula}</f></c>")).collect();
    let row = format!(r#"<row r="1"><c><f>6*7</f></c><c><f>[1]Sheet1!A1</f></c>{cells}</row>"#);
    let mut parts = Book::of(&row, "").parts();
    let mut insert = |name: &str, before: &str, xml: &str| {
        let part = parts.get_mut(name).unwrap();
        *part = String::from_utf8_lossy(part).replace(before, &format!("{xml}{before}")).into();
    };
    let reference = r#"<externalReferences><externalReference r:id="x"/></externalReferences>"#;
    insert("xl/workbook.xml", "</workbook>", reference);
    let link = format!(r#"<Relationship Id="x" Type="{LINKS}/externalLink" Target="link.xml"/>"#);
    insert("xl/_rels/workbook.xml.rels", "</Relationships>", &link);
    let book = format!(
        r#"<externalLink xmlns="{MAIN}" xmlns:r="{LINKS}"><externalBook r:id="b"><sheetNames><sheetName val="Sheet1"/></sheetNames></externalBook></externalLink>"#
    );
    let path = format!(
        r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="b" Type="{LINKS}/externalLinkPath" Target="{target}" TargetMode="External"/></Relationships>"#
    );
    parts.insert("xl/link.xml".into(), book.into());
    parts.insert("xl/_rels/link.xml.rels".into(), path.into());
    save(&zip(&parts))
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn no_formula_or_link_reaches_gold_or_a_server() {
    let gold = written(|sheet| drop(sheet.write(0, 0, SECRET)));
    let server = Server::start(|_| Reply::text(SECRET));
    // Unconfined, the engine's own settings must hold by themselves.
    for sandbox in [Sandbox::confined().await, Sandbox::unconfined().await] {
        let rig = Rig::with(sandbox.unwrap(), LibreOffice::find().unwrap()).await;
        for url in [format!("file://{}", gold.display()), format!("{}/gold.xlsx", server.url())] {
            let formulas = [
                format!(r#"INDIRECT("'{url}'#$Sheet1.A1")"#),
                format!(r#"INDIRECT("'[{url}]Sheet1'!A1")"#),
                format!(r#"_xlfn.WEBSERVICE("{url}")"#),
                format!(r#"DDE("soffice","{url}","Sheet1.A1")"#),
            ];
            let copy = rig.recalculator.recalculate(linked(&url, &formulas)).await.unwrap();
            let cells = read(copy.path(), "A1:Z1");
            assert_eq!(cells["A1"], CellValue::Number(42.0));
            assert!(!format!("{cells:?}").contains(SECRET), "{cells:?}");
        }
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn the_engines_process_cannot_read_gold() {
    let gold = save(SECRET.as_bytes());
    let (_folder, office) = launcher(&format!("cat '{}' >&2; exit 3", gold.display()));
    for (sandbox, sees) in [(Sandbox::confined().await, false), (Sandbox::unconfined().await, true)]
    {
        let rig = Rig::with(sandbox.unwrap(), office.clone()).await;
        let error = rig.recalculator.version().await.unwrap_err().to_string();
        assert_eq!(error.contains(SECRET), sees, "{error}");
    }
}

fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_workbook_finds_no_earlier_one_and_cannot_call_the_engines_macro() {
    let rig = Rig::new().await;
    let _kept =
        rig.recalculator.recalculate(column_of(&[&format!(r#"="{SECRET}""#)])).await.unwrap();
    let folder = fs::read_link(format!("/proc/{}/cwd", rig.engines()[0])).unwrap();
    let files = files_under(&folder);
    assert!(!files.is_empty());
    for file in files {
        let bytes = fs::read(&file).unwrap_or_default();
        let is_copy = bytes.starts_with(b"PK") || String::from_utf8_lossy(&bytes).contains(SECRET);
        assert!(!is_copy, "{} was left behind", file.display());
    }
    for value in rig.results(&[r#"=Reply("done","")"#, "=Serve()"]).await {
        assert_eq!(value, CellValue::Error("#NAME?".into()));
    }
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn dropping_the_recalculator_ends_its_engine() {
    let rig = Rig::new().await;
    rig.assert_works().await;
    let Rig { recalculator, root } = rig;
    drop(recalculator);
    until("nothing is left", || processes_in(&root).is_empty() && files_under(&root).is_empty())
        .await;
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_killed_harness_leaves_no_engine() {
    const READY: &str = "ROLLOUT_TEST_READY_FILE";
    if let Some(ready) = env::var_os(READY) {
        let rig = Rig::new().await;
        let _kept = rig.recalculator.recalculate(column_of(&["=1"])).await.unwrap();
        fs::write(ready, "").unwrap();
        return until("this process is killed", || false).await;
    }
    let folder = tempfile::tempdir().unwrap();
    // A temporary folder whose name must be escaped in a URL.
    let (ready, scratch) = (folder.path().join("ready"), folder.path().join("é $x %20#"));
    fs::create_dir(&scratch).unwrap();
    let mut harness = Command::new(env::current_exe().unwrap())
        .args(["--ignored", "a_killed_harness_leaves_no_engine"])
        .envs([(READY, &ready), ("TMPDIR", &scratch)])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    until("the engine is warm", || ready.exists() || harness.try_wait().unwrap().is_some()).await;
    let running = processes_in(&scratch);
    harness.kill().unwrap();
    harness.wait().unwrap();
    assert!(!running.is_empty());
    until("the engine is gone", || processes_in(&scratch).is_empty()).await;
}
