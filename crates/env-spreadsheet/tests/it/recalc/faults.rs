//! Engines that die or hang, and workbooks that would make them.

use std::process::Command;
use std::time::Duration;

use env_spreadsheet::{CellValue, RecalcError, WorkbookError};
use futures::future::join_all;
use rollout_core::FaultKind;
use rollout_sandbox::Sandbox;

use super::install::launcher;
use super::{Rig, cell, column_of, until};
use crate::books::{Book, save, zip};

/// Each copy takes the engine a good part of a second.
const SLOW: &str = "=SUMPRODUCT(SIN(ROW(B1:B1000000))*0)+42";

fn signal(pid: u32, name: &str) {
    Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap();
}

fn with_limit(rig: Rig, seconds: u64) -> Rig {
    Rig { recalculator: rig.recalculator.with_time_limit(Duration::from_secs(seconds)), ..rig }
}

/// The engine that holds a workbook, once there is one.
async fn busy_engine(rig: &Rig) -> u32 {
    let mut found = None;
    until("an engine is busy", || {
        let is_busy =
            |pid: &u32| std::fs::exists(format!("/proc/{pid}/cwd/in.xlsx")).unwrap_or(false);
        found = rig.engines().into_iter().find(is_busy);
        found.is_some()
    })
    .await;
    found.unwrap()
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_killed_or_stopped_idle_engine_is_replaced() {
    let rig = with_limit(Rig::new().await, 3);
    rig.assert_works().await;
    for name in ["KILL", "TERM", "STOP"] {
        let old = rig.engines()[0];
        signal(old, name);
        rig.assert_works().await;
        until("the old engine is gone", || !rig.engines().contains(&old)).await;
    }
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_kill_in_mid_work_changes_no_answer_of_a_queue() {
    let rig = Rig::new().await;
    let books: Vec<_> = (0..4).map(|n| column_of(&[&format!("{SLOW}+{n}")])).collect();
    let work = join_all(books.iter().map(|book| rig.recalculator.recalculate(book)));
    let (copies, ()) = tokio::join!(work, async { signal(busy_engine(&rig).await, "KILL") });
    for (expected, copy) in (42..).zip(copies) {
        assert_eq!(cell(copy.unwrap().path(), "A1"), CellValue::Number(expected.into()));
    }
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn an_engine_that_is_lost_every_time_is_a_transient_fault() {
    let rig = Rig::new().await;
    let killer = async {
        for name in ["KILL", "STOP", "KILL"] {
            let pid = busy_engine(&rig).await;
            signal(pid, name);
            until("the engine is gone", || !rig.engines().contains(&pid)).await;
        }
    };
    let (result, ()) = tokio::join!(rig.recalculator.recalculate(column_of(&[SLOW; 50])), killer);
    assert_eq!(result.unwrap_err().fault().unwrap().kind(), FaultKind::Transient);
    rig.assert_works().await;
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_runaway_workbook_fails_alone() {
    let rig = with_limit(Rig::new().await, 2);
    let runaway = rig.recalculator.recalculate(column_of(&[SLOW; 5000]));
    let (result, ()) = tokio::join!(runaway, rig.assert_works());
    let error = result.unwrap_err();
    assert!(error.to_string().ends_with("needs over 2 s of processor time"), "{error}");
    assert!(error.fault().is_none());
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_workbook_that_the_engine_cannot_open_fails_alone() {
    let rig = Rig::new().await;
    let mut parts = Book::of(r#"<row r="1"><c><f>6*7</f></c></row>"#, "").parts();
    parts.remove("_rels/.rels");
    let error = rig.recalculator.recalculate(save(&zip(&parts))).await.unwrap_err();
    assert!(matches!(error, RecalcError::Rejected(_)), "{error}");
    rig.assert_works().await;
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn an_abandoned_request_never_answers_the_next() {
    let rig = Rig::new().await;
    let book = column_of(&[format!("{SLOW}+1").as_str(); 50]);
    tokio::select! {
        result = rig.recalculator.recalculate(book) => panic!("it ended too soon: {result:?}"),
        _ = busy_engine(&rig) => {}
    }
    rig.assert_works().await;
}

#[tokio::test]
async fn corrupt_and_oversized_workbooks_are_refused_before_any_engine_starts() {
    let (_folder, office) = launcher("exit 1");
    let rig = Rig::with(Sandbox::unconfined().await.unwrap(), office).await;
    let array = r#"<row r="1"><c><f t="array" ref="A1:XFD1048576">1</f></c></row>"#;
    let formula = format!(r#"<f t="shared" ref="A1:A9999" si="0">"{}"</f>"#, "x".repeat(500_000));
    let copies = r#"<row><c><f t="shared" si="0"/></c></row>"#.repeat(9998);
    let shared = format!("<row><c>{formula}</c></row>{copies}");
    for rows in [array, &shared] {
        let error = rig.recalculator.recalculate(Book::of(rows, "").save()).await.unwrap_err();
        assert!(matches!(error, RecalcError::Unreadable(WorkbookError::TooLarge(_))), "{error}");
    }
    let error = rig.recalculator.recalculate(save(b"a,b\n")).await.unwrap_err();
    assert!(matches!(error, RecalcError::Unreadable(WorkbookError::PlainText)), "{error}");
    assert!(error.fault().is_none());
}
