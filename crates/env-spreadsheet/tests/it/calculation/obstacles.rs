//! Formulas that give no value: unsupported, invalid, or past a limit.

use env_spreadsheet::SpreadsheetEvaluator;

use super::{File, Task, file, first_case};

/// With a pivot table in the workbook, only Excel knows what this gives.
const PIVOT: &str = r#"GETPIVOTDATA("Sales",F1)"#;

fn with_pivot(cells: &str) -> File {
    file(&cells.replace("PIVOT", PIVOT))
        .with_part("xl/pivotTables/pivotTable1.xml", "<pivotTableDefinition/>".into())
}

#[tokio::test]
async fn a_function_that_the_engine_lacks_leaves_the_case_unscored() {
    let task = Task::new("A1:A2", "A1 1 \n A2 2");
    for cells in [
        "A1 1 \n A2 =PIVOT",
        "A1 1 \n A2 =IFERROR(PIVOT,2)",
        "A1 1 \n A2 =B1 \n B1 =PIVOT",
        "A1 {}=PIVOT",
    ] {
        task.is_unscored(with_pivot(cells), "uses GETPIVOTDATA").await;
    }
    Task::new("A2", "").is_unscored(with_pivot("A1 {}=PIVOT"), "uses GETPIVOTDATA").await;
    task.passes(with_pivot("A1 1 \n A2 =1+1 \n B1 =PIVOT")).await;
}

#[tokio::test]
async fn a_cell_that_is_certainly_wrong_settles_such_a_case() {
    let task = Task::new("A1:A2", "A1 1 \n A2 2");
    task.fails(with_pivot("A1 =PIVOT \n A2 =1+2"), "'Sheet1'!A2: got 3, expected 2").await;
    task.fails(with_pivot("A1 =PIVOT"), "'Sheet1'!A2: got (empty), expected 2").await;
}

#[tokio::test]
async fn the_cells_that_such_a_case_leaves_open_are_unknown_in_its_grid() {
    let task = Task::new("A2:B2", "A2 1 \n B2 2");
    for cells in ["A2 =PIVOT \n B2 3", "A1 {}=PIVOT \n B2 3"] {
        let score = task.score_by(&SpreadsheetEvaluator::default(), with_pivot(cells)).await;
        let entries = &score.unwrap().grids[0].entries;
        let unknown: Vec<_> = entries.iter().map(|one| (one.column, one.is_unknown())).collect();
        assert_eq!(unknown, [(2, false), (1, true)], "{cells}");
    }
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn libreoffice_is_asked_for_the_open_cells_alone() {
    let evaluator = SpreadsheetEvaluator::default();
    // For A2, LibreOffice would give 1.
    let cells = "A1 =IFERROR(PIVOT,7) \n A2 =COUNT(B1) \n B1 =1=1";
    let task = Task::new("A1:A2", "A1 7 \n A2 0");
    let prediction = with_pivot(cells).with(r#"<calcPr calcMode="manual"/>"#);
    let score = task.score_by(&evaluator, prediction).await.unwrap();
    assert_eq!(score.fail_reason, "");
    let engines = first_case(&score)["recalculated_with"].as_str().unwrap();
    assert!(engines.starts_with("xlsx-calc") && engines.contains("Office"), "{engines}");

    let lacking = with_pivot("A1 =IFERROR(PIVOT+_xlfn.STOCKHISTORY(1,2),7) \n A2 0");
    let fault = task.score_by(&evaluator, lacking).await.unwrap_err().to_string();
    assert!(fault.contains("GETPIVOTDATA") && fault.contains("lacks STOCKHISTORY"), "{fault}");

    let of_gold = Task::new("A1:A2", with_pivot(cells));
    assert!(of_gold.score_by(&evaluator, "A1 7 \n A2 0").await.unwrap().hard);
}

#[tokio::test]
async fn an_invalid_formula_fails_unless_it_came_with_the_task() {
    let (cause, cells) = ("'Sheet1'!B1 has a formula that Excel cannot read", "A1 =B1 \n B1 =1+");
    let task = Task::new("A1", "A1 1");
    task.fails(cells, cause).await;
    // An empty cell would be right here.
    Task::new("A1", "").fails(cells, cause).await;
    Task::new("A1", "A1 1 \n B1 =1+ -> 1").is_unscored(cells, cause).await;

    let task = task.with_file("1_t_input", "B1 =1+");
    task.is_unscored(cells, cause).await;
    task.fails("A1 =B1 \n B1 =2+", cause).await;
}

#[tokio::test]
async fn past_a_limit_a_prediction_fails_unless_the_task_is_that_heavy() {
    let heavy = "B1 =SUM(_xlfn.SEQUENCE(1000000,10000))";
    let prediction = format!("A1 =B1 \n A2 2 \n {heavy}");
    let task = Task::new("A1:A2", "A1 1 \n A2 2");
    task.fails(&*prediction, "calculating 'Sheet1'!B1 takes too much").await;
    task.passes(&*format!("A1 =1 \n A2 2 \n {heavy}")).await;

    let task = task.with_file("1_t_input", heavy);
    task.is_unscored(&*prediction, "the task's own 1_t_input.xlsx").await;
    task.fails(&*prediction.replace("A2 2", "A2 3"), "got 3, expected 2").await;
    let task = Task::new("A1:A2", &*format!("A1 1 \n A2 2 \n {heavy} -> 1"));
    task.is_unscored(&*prediction, "the task's own 1_t_answer.xlsx").await;
}
