//! The workbook and the page, as files.

use std::fs;
use std::path::Path;

use calamine::{Data, Range, Reader, Xlsx, open_workbook};
use rollout_report::{Report, write_html, write_xlsx};
use rollout_testkit::quiz::{GOLD, dataset, play, question, run, say};
use tempfile::tempdir;

use crate::{AWKWARD, assert_has, awkward_run};

/// A sheet's values. It must hold no formula.
fn sheet(path: &Path, name: &str) -> Range<Data> {
    let mut book: Xlsx<_> = open_workbook(path).unwrap();
    assert_eq!(book.worksheet_formula(name).unwrap().used_cells().count(), 0);
    book.worksheet_range(name).unwrap()
}

fn column(sheet: &Range<Data>, name: &str) -> Vec<Data> {
    let at = sheet.headers().unwrap().iter().position(|header| header == name).unwrap();
    sheet.rows().skip(1).map(|row| row[at].clone()).collect()
}

#[test]
fn the_workbook_has_a_summary_and_a_filterable_row_for_each_episode() {
    let folder = tempdir().unwrap();
    let run =
        play(&folder.path().join("run"), "a1=PF b1=HU", |options| options.prohibit_training());
    let path = folder.path().join("new/report.xlsx");
    assert_eq!(write_xlsx(&run, &path).unwrap(), Report::of(&run).unwrap());

    let episodes = sheet(&path, "Episodes");
    assert_eq!(column(&episodes, "id"), ["a1", "a1", "b1", "b1"]);
    assert_eq!(column(&episodes, "outcome"), ["passed", "failed", "failed", "unscored"]);
    assert_eq!(
        column(&episodes, "hard"),
        [Data::Float(1.0), Data::Float(0.0), Data::Float(0.0), Data::Empty]
    );
    assert_eq!(column(&episodes, "ground_truth")[0], GOLD);
    assert_eq!(column(&episodes, "metrics.length")[0], 5.0);
    let book: Xlsx<_> = open_workbook(&path).unwrap();
    assert_eq!(
        book.defined_names()[0],
        ("_xlnm._FilterDatabase".into(), "Episodes!$A$1:$R$5".into())
    );

    let line = |row: &[Data]| row.iter().map(|cell| format!("{cell} ")).collect::<String>() + "\n";
    let summary: String = sheet(&path, "Summary").rows().map(line).collect();
    for wanted in ["training prohibited", "All tasks 2 4 1 2 1", "a hard 0.5", "llm-call-failed 1"]
    {
        assert_has(&summary, wanted);
    }
}

#[test]
fn awkward_text_stays_text_in_the_workbook() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("report.xlsx");
    write_xlsx(&awkward_run(folder.path()), &path).unwrap();
    let (episodes, summary) = (sheet(&path, "Episodes"), sheet(&path, "Summary"));
    for name in ["id", "category", "task", "last_reply"] {
        assert_eq!(column(&episodes, name), AWKWARD, "{name}");
    }
    assert!(AWKWARD.iter().all(|text| summary.rows().any(|row| row[0] == *text)));
}

#[test]
fn a_text_beyond_excels_limit_is_cut_and_says_so() {
    let folder = tempdir().unwrap();
    let reply = |id: &str, _| match id {
        "fits" => vec![say(&"é".repeat(32_767))],
        "long" => vec![say(&"x".repeat(32_768))],
        _ => vec![say(&"😀".repeat(20_000))],
    };
    let run = run(
        folder.path(),
        dataset(["fits", "long", "wide"].map(question)),
        |options| options,
        reply,
    );
    let path = folder.path().join("report.xlsx");
    write_xlsx(&run, &path).unwrap();
    let replies: Vec<_> =
        column(&sheet(&path, "Episodes"), "last_reply").iter().map(Data::to_string).collect();
    assert_eq!(replies[0], "é".repeat(32_767));
    assert!(replies[1].ends_with("xx… [cut from 32,768 characters]"));
    assert!(replies[2].ends_with("😀… [cut from 20,000 characters]"));
    assert!(replies.iter().all(|text| (32_766..=32_767).contains(&text.encode_utf16().count())));
}

#[test]
fn awkward_text_adds_no_markup_to_the_page() {
    let folder = tempdir().unwrap();
    let page = |run| {
        let path = folder.path().join("report.html");
        write_html(&run, &path).unwrap();
        fs::read_to_string(path).unwrap()
    };
    let plain = page(play(&folder.path().join("plain"), "a1=F", |options| options));
    let awkward = page(awkward_run(&folder.path().join("awkward")));
    assert_eq!(awkward.matches('<').count(), plain.matches('<').count());
    assert_has(&plain, "default-src 'none'");
    assert!(plain.find("<script>") < plain.find("id=\"part-0\""), "the table must not wait");

    let rows = awkward.split_once(r#"id="rows" type="application/json">"#).unwrap().1;
    let rows: Vec<serde_json::Value> =
        serde_json::from_str(rows.split_once("</script>").unwrap().0).unwrap();
    assert_eq!(rows.iter().map(|row| row["task"].as_str().unwrap()).collect::<Vec<_>>(), AWKWARD);
}

#[test]
fn a_banned_runs_page_says_so_and_has_no_verification() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("report.html");
    for banned in [false, true] {
        let ban = |options: rollout_core::RunOptions| {
            if banned { options.prohibit_training() } else { options }
        };
        write_html(&play(&folder.path().join(banned.to_string()), "a1=F", ban), &path).unwrap();
        let page = fs::read_to_string(&path).unwrap();
        assert_eq!(
            (page.contains("training prohibited"), page.contains("The gold is")),
            (banned, !banned)
        );
    }
}

#[test]
fn a_runs_own_files_and_folders_are_never_overwritten() {
    let folder = tempdir().unwrap();
    let run = play(folder.path(), "a1=P", |options| options);
    let journal = folder.path().join("predictions/../journal.jsonl");
    let before = fs::read(&journal).unwrap();
    assert_has(&write_html(&run, &journal).unwrap_err().to_string(), "one of a run's own files");
    assert_has(&write_xlsx(&run, folder.path()).unwrap_err().to_string(), "is a folder");
    assert_has(
        &write_xlsx(&run, folder.path().join("new/")).unwrap_err().to_string(),
        "is a folder",
    );
    assert_has(&write_html(&run, journal.join("a.html")).unwrap_err().to_string(), "a.html");
    assert_eq!(fs::read(&journal).unwrap(), before);
}

#[test]
#[cfg(unix)]
fn a_replaced_file_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempdir().unwrap();
    let (run, path) = (play(folder.path(), "a1=P", |options| options), folder.path().join("page"));
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    write_html(&run, &path).unwrap();
    assert_has(&fs::read_to_string(&path).unwrap(), "<!doctype html>");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
