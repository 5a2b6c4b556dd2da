//! A table of a user's own workbooks.

use std::io::{Cursor, Read, Write};

use rollout_testkit::{Reply, Server};
use serde_json::json;

use super::{outcome, row, save, score};
use crate::support::{TestDir, json_lines, model};

/// `books/in.xlsx` and `books/gold.xlsx`, which differ in `B1` of each of their three sheets.
fn books() -> TestDir {
    let dir = TestDir::new();
    for (name, last) in [("books/in.xlsx", "2"), ("books/gold.xlsx", "3")] {
        let cells = ["1", last];
        save(&dir, name, &["Plan", "Q1, Q2", "Bob's"].map(|sheet| (sheet, &cells[..])));
    }
    dir
}

fn copy(dir: &TestDir, from: &str, to: &str) {
    dir.write(to, std::fs::read(dir.path(from)).unwrap());
}

/// Copies a workbook with one text replaced in each of its parts.
fn rewrite(dir: &TestDir, [from, to]: [&str; 2], [old, new]: [&str; 2]) {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(dir.path(from)).unwrap()).unwrap();
    let (mut copy, mut is_changed) = (zip::ZipWriter::new(Cursor::new(Vec::new())), false);
    for part in 0..archive.len() {
        let (mut part, mut text) = (archive.by_index(part).unwrap(), String::new());
        part.read_to_string(&mut text).unwrap();
        is_changed |= text.contains(old);
        copy.start_file(part.name().unwrap(), zip::write::SimpleFileOptions::default()).unwrap();
        copy.write_all(text.replace(old, new).as_bytes()).unwrap();
    }
    assert!(is_changed);
    dir.write(to, copy.finish().unwrap().into_inner());
}

#[test]
fn a_position_is_read_as_it_was_meant_or_refused() {
    let (all, refused) = (json!([[3, 3], [3, 3], 1]), json!([null, null, null]));
    let positions = [
        (json!(null), &all),
        (json!("Plan!A1:B1,'Q1, Q2'!A1:B1,'Bob''s'!A1:B1"), &all),
        (json!("Bob's!A1:B1; ‘Q1, Q2’!A1:B1\nplan!$A$1:$B$1"), &all),
        // Excel takes the quote that begins a cell for the mark of text.
        (json!("Q1, Q2'!A1:B1, 'Bob''s'!A1:B1, A1:B1,"), &all),
        (json!(["=Plan!A:B", "'Q1, Q2'!1:1", "Bob's!A1:B1"]), &all),
        (json!("A1:B1,Plan,'Bob''s'!A1:B1"), &refused),
        (json!("A1:B1,Plan!A1 Bob's!B1"), &refused),
        (json!("Plna!A1:B1"), &refused),
    ];
    let dir = books();
    let records = positions.iter().enumerate().map(|(id, (position, _))| {
        copy(&dir, "books/gold.xlsx", &format!("outputs/{id}_Output.XLSX"));
        json!({
            "id": id,
            "instruction": "Mend it.",
            "input": r"..\books\in.xlsx",
            "gold": format!("\"{}\"", dir.path("books/gold.xlsx").display()),
            "answer_position": position,
        })
    });
    dir.write("Visualization/tasks.json", json!(Vec::from_iter(records)).to_string());
    let rows = score(&dir, "Visualization/tasks.json", "");
    for (id, (position, expected)) in positions.iter().enumerate() {
        assert_eq!(outcome(&rows, &id.to_string()), **expected, "{position}: {}", rows[id]);
    }
    assert!(rows[7].to_string().contains("lacks the sheet: 'Plna'"), "{}", rows[7]);
}

/// Runs the two tasks of `tasks.csv` through an audit, a run and a release.
fn macro_and_unbound_prefix_workbooks_pass(protocol: &str) {
    let dir = books();
    let plain = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml";
    let macros = [plain, "application/vnd.ms-excel.sheet.macroEnabled.main+xml"];
    rewrite(&dir, ["books/in.xlsx", "in.xlsm"], macros);
    rewrite(&dir, ["books/gold.xlsx", "gold.xlsm"], macros);
    let unbound = ["<pageMargins ", "<pageMargins x14ac:note=\"1\" "];
    rewrite(&dir, ["books/in.xlsx", "unbound.xlsx"], unbound);
    dir.write(
        "tasks.csv",
        "id,instruction,input,gold,category\n\
         macros,Mend it.,in.xlsm,gold.xlsm,loans\nunbound,Mend it.,unbound.xlsx,gold.xlsm,plans\n",
    );
    let audit = dir.rollout(&format!("audit spreadsheet2 --data tasks.csv --json {protocol}"));
    let audit = json_lines(&audit.exits(0).stdout);
    assert_eq!([&audit[0]["findings"], &audit[1]["findings"]], [&json!([]); 2]);

    // This keeps the kind of the file and its flaws, as openpyxl would not.
    let edit = "python - <<'END'\nfrom zipfile import ZipFile\n\
        with ZipFile('input.xlsx') as old, ZipFile('output.xlsx', 'w') as new:\n  \
        for name in old.namelist(): new.writestr(name, old.read(name).replace(b'<v>2<', b'<v>3<'))\nEND";
    let server = Server::start(move |request| match request.assistant_turns() {
        0 => Reply::tool_call("view", json!({ "sheet": "Plan" }))
            .and_tool_call("bash", json!({ "cmd": edit })),
        _ => Reply::tool_call("submit", "{}"),
    });
    let flags = format!("{} {protocol}", model(&server));
    dir.rollout(&format!("run spreadsheet2 --data tasks.csv --out run {flags}")).exits(0);
    for request in server.requests().iter().filter(|request| request.assistant_turns() == 1) {
        let viewed = &request.tool_results()[0];
        assert!(viewed.contains("A1: 1 | B1: 2"), "{viewed}");
    }
    let create = "release create --env spreadsheet2 --data tasks.csv --id own";
    dir.rollout(&format!("{create} --out release --gold-out private")).exits(0);
    dir.rollout(&format!("release run --benchmark release --output-dir out {flags}")).exits(0);
    dir.rollout("release judge out --gold private --out judged").exits(0);
    for rows in [dir.rows("run"), dir.rows("judged")] {
        for (id, category) in [("macros", "loans"), ("unbound", "plans")] {
            assert_eq!(outcome(&rows, id), json!([[3, 3], [3, 3], 1]), "{rows:?}");
            let row = row(&rows, id);
            assert_eq!([&row["task_type"], &row["family"]], [category, "macros"], "{row}");
        }
    }
}

#[test]
fn odd_workbooks_under_corrected() {
    macro_and_unbound_prefix_workbooks_pass("");
}

#[test]
#[ignore = "needs LibreOffice"]
fn odd_workbooks_under_official() {
    macro_and_unbound_prefix_workbooks_pass("--protocol official");
}
