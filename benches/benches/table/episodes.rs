//! What the harness itself costs: one-turn OfficeQA episodes over loopback HTTP, with the journal
//! and the whole run folder written.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use rollout_testkit::{Reply, Server};
use tempfile::TempDir;

use crate::bench::{Cost, ensure_passed, measure, median, peer_python, rollout};
use crate::row::Row;

struct Quiz {
    rollout: PathBuf,
    server: Server,
    folder: TempDir,
}

impl Quiz {
    fn new(latency: Duration) -> Result<Self> {
        let server = Server::start(move |_| Reply::text("<answer>2,602</answer>").after(latency));
        Ok(Self { rollout: rollout()?, server: server.without_log(), folder: tempfile::tempdir()? })
    }

    fn questions(&self, count: u64) -> Result<String> {
        let row = |n| {
            format!(
                "UID{n:06},What did the Treasury spend on item {n} in the fiscal year 1940 (in millions of nominal dollars)?,\"2,602\"\n"
            )
        };
        let name = format!("{count}.csv");
        fs::write(
            self.folder.path().join(&name),
            format!("uid,question,answer\n{}", (0..count).map(row).collect::<String>()),
        )?;
        Ok(name)
    }

    fn run(&self, count: u64, out: &str, flags: &str) -> Result<Cost> {
        let (data, url) = (self.questions(count)?, self.server.base_url());
        let arguments = format!(
            "run officeqa --mode no-tools --data {data} --model openai/scripted --base-url {url} --out {out} {flags}"
        );
        let cost = measure(self.folder.path(), &self.rollout, arguments.split_whitespace())?;
        ensure_passed(&self.folder.path().join(out), count)?;
        Ok(cost)
    }
}

/// Each side's start-up is left out, by taking the difference of a long run and a short one.
pub(crate) fn cpu_row() -> Result<Row> {
    let (quiz, python) = (Quiz::new(Duration::ZERO)?, peer_python("ROLLOUT_INSPECT_PYTHON")?);
    let inspect = |count| {
        let (data, url) = (quiz.questions(count)?, quiz.server.base_url());
        measure(
            quiz.folder.path(),
            &python,
            ["-c", include_str!("inspect_peer.py"), &data, &url, "logs"],
        )
    };
    let (short, long) = (100, 2100);
    let each = |few: Cost, many: Cost| (many.cpu - few.cpu) * 1e3 / (long - short) as f64;
    // The first start compiles its modules.
    inspect(1)?;
    let theirs = each(inspect(short)?, inspect(long)?);
    let round = |n| {
        Ok(each(
            quiz.run(short, &format!("short{n}"), "")?,
            quiz.run(long, &format!("long{n}"), "")?,
        ))
    };
    let ours = median((0..5).map(round).collect::<Result<Vec<_>>>()?);
    Ok(Row {
        work: "Harness CPU for a one-turn episode",
        ours: format!("{ours:.2} ms"),
        beside: format!("Inspect {theirs:.1} ms"),
        result: format!("{:.0}× less", theirs / ours),
        target: "25× less",
        met: theirs / ours >= 25.0,
    })
}

pub(crate) fn concurrency_row() -> Result<Row> {
    let quiz = Quiz::new(Duration::from_secs(1))?;
    let round = |n: u32| Ok(quiz.run(2000, &n.to_string(), "--concurrency 500")?.wall);
    let ours = median((0..3).map(round).collect::<Result<Vec<_>>>()?);
    Ok(Row {
        work: "2,000 episodes, 500 at a time, 1 s latency",
        ours: format!("{ours:.2} s"),
        beside: "the ideal 4 s".to_owned(),
        result: format!("{:.2}×", ours / 4.0),
        target: "1.2×",
        met: ours / 4.0 <= 1.2,
    })
}

pub(crate) fn scale_row() -> Result<Row> {
    let quiz = Quiz::new(Duration::ZERO)?;
    let run_and_resume = |count, out: &str| {
        let (run, asked) = (quiz.run(count, out, "")?, quiz.server.count());
        let resume = quiz.run(count, out, "")?;
        ensure!(quiz.server.count() == asked, "the resume made a request");
        eprintln!("{count} episodes: run {run:.2?}, resume {resume:.2?}");
        Ok((run.wall + resume.wall, run.megabytes.max(resume.megabytes)))
    };
    let (mut small, mut large, mut peak) = (Vec::new(), Vec::new(), 0.0);
    for round in 0..3 {
        small.push(run_and_resume(10_000, &format!("small{round}"))?.0);
        let (seconds, megabytes) = run_and_resume(100_000, &format!("large{round}"))?;
        large.push(seconds);
        peak = megabytes.max(peak);
    }
    let (small, large) = (median(small), median(large));
    Ok(Row {
        work: "100,000 episodes, then a resume with nothing to do",
        ours: format!("{large:.1} s, {peak:.0} MB"),
        beside: format!("10,000 episodes {small:.2} s"),
        result: format!("{:.1}× the time", large / small),
        target: "11×, under 300 MB",
        met: large / small <= 11.0 && peak < 300.0,
    })
}
