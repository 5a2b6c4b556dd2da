//! Criterion benchmarks of the hot parts: `cargo bench --bench parts`. They need no data or peer.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::fs;
use std::hint::black_box;
use std::path::Path;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use env_officeqa::{Gold, Mode, OfficeQa, Question, Scorer, score_official, score_skillopt};
use env_spreadsheet::{AnswerPosition, Protocol, score_workbook};
use rollout_core::{
    Agent, Context, Dataset, Env, Fault, Run, RunFolder, RunOptions, Session, Settings, ToolCall,
    Turn, Usage, async_trait,
};
use tokio::runtime::Runtime;

fn cell_comparison(criterion: &mut Criterion) {
    const ROWS: u32 = 5000;
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, offset: f64| {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        let sheet = workbook.add_worksheet();
        for row in 0..ROWS {
            sheet.write(row, 0, format!("item {row}")).unwrap();
            sheet.write_row(row, 1, (1..10).map(|n| f64::from(row * n) / 7.0 + offset)).unwrap();
        }
        workbook.save(folder.path().join(name)).unwrap();
        folder.path().join(name)
    };
    let (gold, wrong) = (write("gold.xlsx", 0.0), write("wrong.xlsx", 1.0));
    let mut group = criterion.benchmark_group("cell comparison");
    for (name, prediction, range) in
        [("all right", &gold, "A:J"), ("all wrong", &wrong, "A:J"), ("first rows", &gold, "A1:J10")]
    {
        let position = AnswerPosition::new(range);
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                score_workbook(prediction, &gold, &position, Protocol::Corrected).unwrap().report()
            });
        });
    }
}

fn corpus_search(criterion: &mut Criterion) {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
    let text: String = (0..12_000)
        .map(|n| format!("| Receipts of fund {n} | {} | Total outlays |\n", n * 7919))
        .collect();
    (0..32).for_each(|n| fs::write(folder.path().join(format!("{n}.txt")), &text).unwrap());
    let env = OfficeQa::builder(Mode::Tools).docs(folder.path()).build().unwrap();
    let mut group = criterion.benchmark_group("corpus search");
    group.throughput(Throughput::Bytes(32 * text.len() as u64));
    for pattern in ["zyzzyva", "total receipts of the moon"] {
        let arguments = serde_json::json!({"pattern": pattern, "path": "."}).to_string();
        let turn = Turn::new("").with_tool_call(ToolCall::new("1", "grep", arguments));
        let search =
            async || env.start(&Question::new("q", "?"), Context::new(2)).await?.step(&turn).await;
        group.bench_function(pattern, |bencher| {
            bencher.iter(|| runtime.block_on(search()).unwrap())
        });
    }
}

fn answer_scoring(criterion: &mut Criterion) {
    let pairs =
        [("$2,602 million", "2602"), ("[8,152,260]", "[8, 152260]"), ("March 1941", "march 1941")];
    let mut group = criterion.benchmark_group("answer scoring");
    group.throughput(Throughput::Elements(pairs.len() as u64));
    group.bench_function("official", |bencher| {
        bencher.iter(|| {
            black_box(pairs).map(|(predicted, gold)| score_official(predicted, gold, 0.0))
        });
    });
    group.bench_function("skillopt", |bencher| {
        bencher.iter(|| black_box(pairs).map(|(predicted, gold)| score_skillopt(predicted, gold)));
    });
}

struct Instant;

#[async_trait]
impl Agent for Instant {
    fn settings(&self) -> Settings {
        Settings::new()
    }

    async fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        session.submit(Turn::new("<answer>4</answer>").with_usage(Usage::new(100, 10))).await
    }
}

fn journal(criterion: &mut Criterion) {
    const EPISODES: u64 = 500;
    let runtime = Runtime::new().unwrap();
    let env = OfficeQa::builder(Mode::NoTools).build().unwrap();
    let questions = (0..EPISODES).map(|n| (Question::new(n.to_string(), "2 + 2?"), Gold::new("4")));
    let dataset = Dataset::new(questions).unwrap();
    let run = |folder: &Path| {
        let run = Run::new(env.clone(), Instant, RunOptions::new(folder));
        runtime.block_on(run.evaluate(dataset.clone(), Scorer::default())).unwrap()
    };
    let finished = tempfile::tempdir().unwrap();
    run(finished.path());

    let mut group = criterion.benchmark_group("journal");
    group.sample_size(20).throughput(Throughput::Elements(EPISODES));
    group.bench_function("write a run", |bencher| {
        let fresh = || tempfile::tempdir().unwrap();
        bencher.iter_batched_ref(
            fresh,
            |folder| run(folder.path()),
            criterion::BatchSize::PerIteration,
        );
    });
    group.bench_function("open", |bencher| {
        bencher.iter(|| RunFolder::open(finished.path()).unwrap())
    });
    group.bench_function("resume", |bencher| bencher.iter(|| run(finished.path())));
}

criterion_group!(parts, cell_comparison, corpus_search, answer_scoring, journal);
criterion_main!(parts);
