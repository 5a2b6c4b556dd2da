//! Finds broken tasks before any model is paid to attempt them.

use futures::{StreamExt, stream};
use rollout_core::{AuditEntry, AuditedTask, Fault};

use super::key::Key;
use super::tally::Tally;
use super::{Spreadsheet2Evaluator, Spreadsheet2Gold, Spreadsheet2Task, Tasks};
use crate::evaluator::machine_fault;
use crate::{AuditKind, Protocol, cores};

pub(super) async fn audit(tasks: &Tasks, evaluator: &Spreadsheet2Evaluator) -> Vec<AuditedTask> {
    let jobs: Vec<_> = tasks.iter().map(|(task, gold)| audit_task(task, gold, evaluator)).collect();
    stream::iter(jobs).buffered(cores::count()).collect().await
}

fn entry(kind: AuditKind, detail: impl ToString) -> AuditEntry {
    AuditEntry::new(kind.name(), detail).damage(kind.is_damage())
}

async fn audit_task(
    task: &Spreadsheet2Task,
    gold: &Spreadsheet2Gold,
    evaluator: &Spreadsheet2Evaluator,
) -> AuditedTask {
    let mut findings =
        evaluator.with_key(gold, |key| inspect(&key)).await.unwrap_or_else(|fault| {
            let kind = match fault.reason() {
                _ if !(gold.input.exists() && gold.workbook.exists()) => AuditKind::MissingFiles,
                "bad-answer-position" => AuditKind::IrregularPosition,
                "recalc-unavailable" => AuditKind::GoldNotReproduced,
                _ => AuditKind::DamagedFiles,
            };
            vec![entry(kind, fault)]
        });
    if task.instruction.trim().is_empty() {
        findings.push(entry(AuditKind::NoInstruction, "the instruction is empty"));
    }
    AuditedTask::new(task.id.clone(), findings)
}

fn inspect(key: &Key) -> Result<Vec<AuditEntry>, Fault> {
    if let Some(error) = &key.position_error {
        return Ok(vec![entry(AuditKind::GoldFails, format!("answer position: {error}"))]);
    }
    let mut findings = Vec::new();
    let counts = Tally::of(key, |sheet| key.gold(sheet)).counts;
    if counts.modification.all == 0 {
        let detail = "the input already matches gold in every scored cell";
        findings.push(AuditEntry::new("no_modification_cell", detail));
    } else if counts.regression.all == 0 && key.method.protocol == Protocol::Official {
        findings.push(entry(AuditKind::GoldFails, "there is no regression cell"));
    }
    findings.extend(key.skipped_note().map(|note| entry(AuditKind::IrregularPosition, note)));
    if key.needs_engine() {
        let trouble = match key.gold_afresh() {
            Ok((gold, afresh)) => {
                let tally = Tally::of(key, |sheet| gold.sheet(sheet, Some(&afresh)));
                let mut wrong = tally.notable.iter().filter(|cell| !cell.is_right);
                wrong.next().map(|first| {
                    format!("cells: {}, first {}", 1 + wrong.count(), key.place(first))
                })
            }
            Err(refusal) if refusal.is_transient() => return Err(machine_fault(refusal)),
            Err(refusal) => Some(refusal.to_string()),
        };
        findings.extend(trouble.map(|detail| entry(AuditKind::GoldNotReproduced, detail)));
    }
    Ok(findings)
}
