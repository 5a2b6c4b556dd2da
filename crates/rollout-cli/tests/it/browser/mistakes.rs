//! A run whose `solution.py` makes one kind of mistake in each task's first sample.

use std::path::PathBuf;

use rollout_testkit::{Reply, Request, Server};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};

use crate::support::{TestDir, model, task_number};

const RIGHT: &str = "import datetime, openpyxl
book = openpyxl.load_workbook(INPUT_PATH)
sheet = book.active
cells = ['x' * 300 + 'gold' + 'y' * 300, 'Total', 'a b', 'ab', True, 'Apple', 1234567.12,
         datetime.datetime(2024, 1, 31), 'one two', 5]
";
const SAVE: &str = "for row, value in enumerate(cells, 1):
    sheet.cell(row, 2, value)
book.save(OUTPUT_PATH)
";

/// Each task's id, its type, and its mistake. Cell A1 of the input holds the case's number.
const TASKS: [(&str, &str, &str); 4] = [
    (
        "alike",
        "Cell",
        r"if sheet['A1'].value == 2:
    cells = ['x' * 300 + 'lead' + 'y' * 300, 'Total ', 'a  b', 'a\u200bb', 'TRUE', '\u0410pple',
             1234567.13, '2024-01-31 00:00:00', 'one\xa0two', None]
",
    ),
    ("formula", "Cell", "cells[0], cells[9] = '=REPT(A1,300)', 6\n"),
    ("renamed", "Sheet", "sheet.title = 'Data '\nbook.create_sheet('Notes')\n"),
    // Only the second case fails, so the agent never sees the traceback.
    (
        "crash",
        "Sheet",
        "print(\"checking\")\nif sheet['A1'].value == 2:\n    __import__('json').loads('')\n",
    ),
];

pub(super) fn solution(task: usize, is_right: bool) -> String {
    [RIGHT, if is_right { "" } else { TASKS[task].2 }, SAVE].concat()
}

fn write_case(dir: &TestDir, id: &str, case: u32) {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Data").unwrap().write(0, 0, case).unwrap();
    let name = |role| format!("data/spreadsheet/{id}/{case}_{id}_{role}.xlsx");
    dir.write(&name("input"), book.save_to_buffer().unwrap());
    let sheet = book.worksheet_from_index(0).unwrap();
    let long = format!("{}gold{}", "x".repeat(300), "y".repeat(300));
    sheet.write_column(0, 1, [&*long, "Total", "a b", "ab"]).unwrap();
    sheet.write(4, 1, true).unwrap().write(5, 1, "Apple").unwrap();
    sheet.write(6, 1, 1_234_567.12).unwrap();
    let day = ExcelDateTime::from_ymd(2024, 1, 31).unwrap();
    sheet.write_with_format(7, 1, &day, &Format::new().set_num_format("yyyy-mm-dd")).unwrap();
    sheet.write(8, 1, "one two").unwrap().write(9, 1, 5).unwrap();
    dir.write(&name("answer"), book.save_to_buffer().unwrap());
}

fn reply(request: &Request) -> Reply {
    let solution = solution(task_number(request) as usize, request.seed() == Some(1));
    let write = |code| json!({"path": "solution.py", "content": code});
    match request.assistant_turns() {
        0 => Reply::tool_call("write_file", write("import sys\nprint(sys.argv)\n")),
        1 => Reply::tool_call("write_file", write(&solution)),
        _ => Reply::text("Done."),
    }
}

/// Runs the tasks with two samples. Gives the page, and a line of the system prompt.
pub(super) fn report(dir: &TestDir) -> (PathBuf, String) {
    let task = |(n, (id, kind, _)): (usize, (&str, &str, &str))| {
        (1..=2).for_each(|case| write_case(dir, id, case));
        json!({
            "id": id,
            "instruction": format!("Fill column B (#{n}#)."),
            "instruction_type": format!("{kind}-Level Manipulation"),
            "answer_position": "B1:B10",
        })
    };
    let tasks: Value = TASKS.into_iter().enumerate().map(task).collect();
    dir.write("data/dataset.json", tasks.to_string());
    let server = Server::start(reply);
    // This engine is not started for a case that a wrong constant has already failed.
    let flags = "--data data --mode react --engine libreoffice --samples 2 --seed 0 --out run";
    dir.rollout(&format!("run spreadsheet {flags} {}", model(&server))).exits(0);
    dir.rollout("report run --html report.html").exits(0);
    let system = server.requests()[0].system();
    (dir.path("report.html"), system.lines().next().unwrap().to_owned())
}
