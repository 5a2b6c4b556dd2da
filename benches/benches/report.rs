//! How long the reports of a large run take to write, and its page to open in Chromium.
//!
//! ```text
//! cargo bench -p rollout-benches --bench report [-- EPISODES]
//! ```
//!
//! The run has 10,000 episodes by default, each with about 12 kB of random words in four turns.
//! The page is timed from the start of navigation to the first frame that shows its table. The
//! browser is still reading conversations then, so showing the last episode includes that wait.

use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;
use rollout_core::{RunFolder, ToolCall};
use rollout_report::{Comparison, Export, ExportFormat, Report, write_html, write_xlsx};
use rollout_testkit::quiz;

const REQUIRED_EPISODES: u64 = 10_000;

fn main() -> Result<()> {
    let asked = std::env::args().skip(1).find_map(|argument| argument.parse().ok());
    let episodes = asked.unwrap_or(REQUIRED_EPISODES);
    let scratch = tempfile::tempdir()?;
    let path = |name| scratch.path().join(name);

    let questions = (0..episodes).map(|n| quiz::Question {
        id: n.to_string().into(),
        category: format!("group {}", n % 5),
        text: words(&mut Rng::with_seed(n), 80),
    });
    let run = quiz::run(
        &path("run"),
        quiz::dataset(questions),
        |options| options,
        |text, _| {
            let mut random = Rng::with_seed(
                text.bytes().fold(0, |seed, byte| seed * 31 % 1_000_003 + u64::from(byte)),
            );
            let mut turns: Vec<_> = (0..3)
                .map(|turn| {
                    let call = ToolCall::new(format!("c{turn}"), "echo", words(&mut random, 200));
                    quiz::say(&words(&mut random, 250)).with_tool_call(call)
                })
                .collect();
            turns.push(quiz::say(["right", "half", "wrong"][random.usize(..3)]));
            turns
        },
    );
    let megabytes = |name| Ok::<_, std::io::Error>(path(name).metadata()?.len() as f64 / 1e6);
    println!(
        "{episodes} episodes, a journal of {:.0} MB; seconds",
        megabytes("run/journal.jsonl")?
    );

    timed("open the folder", || RunFolder::open(run.path()))?;
    timed("summary", || Report::of(&run))?;
    timed("compare", || Comparison::of(&run, &run))?;
    timed("write sft", || Export::new(ExportFormat::Sft).write(&run, path("sft.jsonl")))?;
    timed("write xlsx", || write_xlsx(&run, path("report.xlsx")))?;
    timed("write html", || write_html(&run, path("report.html")))?;
    println!("the page has {:.0} MB", megabytes("report.html")?);
    #[cfg(target_os = "linux")]
    browse(&path("report.html"), episodes)?;
    Ok(())
}

/// Words of five letters from a vocabulary of 4,096, which compress no better than prose.
fn words(random: &mut Rng, count: usize) -> String {
    let word = |_| {
        let mut letters = Rng::with_seed(random.u64(..4096));
        (0..5).map(move |_| letters.lowercase()).chain([' '])
    };
    (0..count).flat_map(word).collect()
}

fn timed<T, E>(what: &str, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let started = Instant::now();
    let done = work();
    println!("{what:<28}{:8.2}", started.elapsed().as_secs_f64());
    done
}

#[cfg(target_os = "linux")]
fn browse(page: &std::path::Path, episodes: u64) -> Result<()> {
    const ROUNDS: usize = 5;
    const REQUIRED_SECONDS: f64 = 3.0;
    const NEXT_FRAME: &str = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))";

    let mut seconds = Vec::new();
    for round in 1..=ROUNDS {
        let mut browser = rollout_testkit::chromium::Browser::start(1366, 768);
        browser.open(page, "");
        seconds.push(browser.eval(NEXT_FRAME).as_f64().unwrap_or(f64::INFINITY) / 1000.0);
        let mut visit = |what, fragment: &str, shown| {
            timed(what, || {
                browser.eval(&format!("location.hash = {fragment:?}"));
                browser.wait_for(shown);
                anyhow::Ok(())
            })
        };
        if round == ROUNDS {
            visit(
                "show the last episode",
                &format!("task={}", episodes - 1),
                "document.querySelector('.agent')",
            )?;
            visit(
                "search every conversation",
                "q=absent&deep=1",
                "!document.querySelector('.rows a')",
            )?;
        }
        browser.assert_quiet();
    }
    seconds.sort_by(f64::total_cmp);
    let median = seconds[ROUNDS / 2];
    println!("{:<28}{median:8.2}  (median of {seconds:.2?})", "open the page");
    anyhow::ensure!(
        episodes > REQUIRED_EPISODES || median <= REQUIRED_SECONDS,
        "the page must open within {REQUIRED_SECONDS} s"
    );
    Ok(())
}
