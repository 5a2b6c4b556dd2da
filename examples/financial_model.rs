//! Scores an agent on a made-up financial model with a planted error, as SpreadsheetBench 2 does.
//!
//! ```sh
//! cargo run --example financial_model
//! cargo run --example financial_model -- --model openai/MODEL
//! ```

use std::fs;
use std::path::Path;

use env_spreadsheet::{Spreadsheet2Options, SpreadsheetBench2};
use rollout_core::{Benchmark, Run, Setup, ToolCall, Turn};
use rollout_examples::{Args, Bundled, print_totals, printing_options};
use rust_xlsxwriter::{Workbook, XlsxError};
use serde_json::{Value, json};

const TASKS: &str = "id,instruction,input,gold
profit,The profit looks too high in one year. Find the error and fix it.,plan.xlsx,fixed.xlsx
";

const FIX: &str = "python -c \"
import openpyxl
book = openpyxl.load_workbook('input.xlsx')
book['Plan']['C4'] = '=C2-C3'
book.save('output.xlsx')\"";

fn save_plan(path: &Path, profit_in_2026: &str) -> Result<(), XlsxError> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().set_name("Plan")?;
    sheet.write_column(0, 0, ["Year", "Sales", "Costs", "Profit", "Profit to date"])?;
    sheet.write_row(0, 1, [2025, 2026, 2027])?.write(1, 1, 1000)?;
    for (column, formulas) in [
        (1, &["=B2*0.6", "=B2-B3", "=B4"][..]),
        (2, &["=B2*1.1", "=C2*0.6", profit_in_2026, "=B5+C4"]),
        (3, &["=C2*1.1", "=D2*0.6", "=D2-D3", "=C5+D4"]),
    ] {
        for (row, formula) in (1..5).rev().zip(formulas.iter().rev()) {
            sheet.write_formula(row, column, *formula)?;
        }
    }
    book.save(path)
}

fn replies() -> [Turn; 5] {
    let call = |id: &str, text: &str, tool: &str, arguments: Value| {
        let mut turn = Turn::new(text);
        turn.tool_calls.push(ToolCall::new(id, tool, arguments.to_string()));
        turn
    };
    [
        call("1", "I will list the sheets.", "view", json!({})),
        call(
            "2",
            "No cell is in error, so I will read the formulas.",
            "view",
            json!({ "sheet": "Plan" }),
        ),
        call("3", "C4 subtracts the costs of the year before.", "bash", json!({ "cmd": FIX })),
        call(
            "4",
            "I will check the result.",
            "view",
            json!({ "path": "output.xlsx", "range": "4:5" }),
        ),
        call("5", "The profit now follows the sales.", "submit", json!({})),
    ]
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::from_command_line();
    let agent = args.agent(Bundled::default().with("The profit looks too high", replies()))?;

    let folder = args.folder()?;
    let (data, out) = (folder.join("data"), folder.join("run"));
    fs::create_dir_all(&data)?;
    save_plan(&data.join("plan.xlsx"), "=C2-B3")?;
    save_plan(&data.join("fixed.xlsx"), "=C2-C3")?;
    fs::write(data.join("tasks.csv"), TASKS)?;

    let (options, mut setup) = (Spreadsheet2Options::default(), Setup::default());
    setup.hidden = vec![data.clone(), out.clone()];
    setup.confined = args.confined().await;
    let tasks = SpreadsheetBench2.load(&data.join("tasks.csv"), &options)?;
    let evaluator = SpreadsheetBench2.evaluator(&options, &setup)?;
    let env = SpreadsheetBench2.env(&options, setup).await?;

    let finished = Run::new(env, agent, printing_options(&out)).evaluate(tasks, evaluator).await?;
    print_totals(&finished, &out);
    Ok(())
}
