//! The cells that a score records for reports.

use rollout_core::{Grid, RunFolder, ValueKind};
use serde_json::json;

use super::{record, save, score};
use crate::support::TestDir;

#[test]
fn grids_tell_types_unknown_cells_and_missing_sheets() {
    let dir = TestDir::new();
    save(&dir, "Template/input.xlsx", &[("Main", &["1"]), ("Debt", &["1"])]);
    save(&dir, "Template/gold.xlsx", &[("Main", &["1", "2", "net"]), ("Debt", &["2"])]);
    save(&dir, "outputs/t_output.xlsx", &[("Main", &["1", "=A1*2", "7"]), ("Loans", &["2"])]);
    let records = json!([record("t", "input.xlsx", "gold.xlsx", "Main!A1:C1,Debt!A1:A1")]);
    dir.write("Template/dataset.json", records.to_string());
    let grids = |flags| -> Vec<Grid> {
        score(&dir, "Template", flags);
        let episode = RunFolder::open(dir.path("scored")).unwrap().episode(&"Template/t".into(), 0);
        episode.unwrap().outcome.score().unwrap().grids.clone()
    };

    let [main, debt] = &grids("--recalc off")[..] else { panic!("not one grid for each sheet") };
    let [wrong, unknown] = &main.entries[..] else { panic!("{main:?}") };
    assert!(wrong.is_wrong() && unknown.is_unknown());
    assert_eq!([&wrong.got, &wrong.expected, &unknown.got], ["7", "net", "=A1*2"]);
    assert_eq!(wrong.kinds, Some([ValueKind::Number, ValueKind::Text]));
    let problem = "the prediction has no sheet 'Debt'; it has 'Main', 'Loans'";
    assert_eq!(debt.problem.as_deref(), Some(problem));

    let calculated = &grids("")[0].entries[1];
    assert_eq!((&*calculated.got, &calculated.mismatch), ("2", &None));
}
