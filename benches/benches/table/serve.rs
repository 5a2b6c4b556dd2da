//! `rollout serve`: what open sessions cost, what dropped ones leave, and its pace beside a run's.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rollout_testkit::Reply;
use rollout_testkit::trainer::{Http, Socket};
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::bench::{ensure_passed, measure, median, rollout, test_data};
use crate::row::Row;

const SESSIONS: usize = 1000;
const WAVES: usize = 4;
const AT_ONCE: usize = 256;
const EPISODES: usize = 768;
const ROUNDS: usize = 3;
const REPLY: &str = "```python\nimport openpyxl\nbook = openpyxl.load_workbook(INPUT_PATH)\n\
                     book.active['B1'] = 2 * book.active['A1'].value\nbook.save(OUTPUT_PATH)\n```";

struct Served {
    process: Child,
    url: String,
    temporary: TempDir,
}

impl Served {
    fn start(rollout: &Path, data: &Path, mode: &str) -> Result<Self> {
        let temporary = tempfile::tempdir()?;
        let mut command = Command::new("sh");
        // Only the soft limit: a socket for each session leaves no room under a hard one of 1,024.
        command.args(["-c", r#"ulimit -Sn 1024 && exec "$@""#, "sh"]).arg(rollout);
        command.args(["serve", "spreadsheet", "--port", "0", "--mode", mode, "--data"]).arg(data);
        command.env("TMPDIR", temporary.path()).env_remove("ROLLOUT_SERVE_TOKEN");
        let mut process = command.stdout(Stdio::piped()).spawn()?;
        let url = process.stdout.take().and_then(|out| BufReader::new(out).lines().next());
        Ok(Self { url: url.context("the server did not start")??, process, temporary })
    }

    /// The server and all that it has started.
    fn processes(&self) -> Vec<String> {
        let parent_of = |entry: fs::DirEntry| {
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.to_owned();
            Some((entry.file_name().into_string().ok()?, parent))
        };
        let all: Vec<_> = entries("/proc").filter_map(parent_of).collect();
        let mut family = vec![self.process.id().to_string()];
        while let Some((child, _)) =
            all.iter().find(|(id, parent)| family.contains(parent) && !family.contains(id))
        {
            family.push(child.clone());
        }
        family
    }

    fn megabytes(&self) -> f64 {
        let resident = |id: &String| {
            let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
            status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<f64>().ok()
        };
        self.processes().iter().filter_map(resident).sum::<f64>() * 1024.0 / 1e6
    }

    /// How many processes, folders, open files and threads it has.
    fn holdings(&self) -> [usize; 4] {
        let folders = entries(self.temporary.path()).map(|top| 1 + entries(top.path()).count());
        let own = |kind| entries(format!("/proc/{}/{kind}", self.process.id())).count();
        [self.processes().len(), folders.sum(), own("fd"), own("task")]
    }

    fn task_ids(&self) -> Vec<String> {
        let listed = Http::new(&self.url).post("/tasks", json!({"split": "train"})).json();
        let tasks = listed["tasks"].as_array().into_iter().flatten();
        tasks.filter_map(|task| task["id"].as_str().map(str::to_owned)).collect()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
        let _ = self.process.wait();
    }
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub(crate) fn row() -> Result<Row> {
    let limit = getrlimit(Resource::Nofile);
    let wanted = Some(limit.maximum.unwrap_or(u64::MAX).min(4096));
    setrlimit(Resource::Nofile, Rlimit { current: limit.current.max(wanted), ..limit })?;
    let (rollout, data) = (rollout()?, test_data()?.join("spreadsheet/verified"));

    let (with_sockets, growth) = dropped(&Served::start(&rollout, &data, "react")?)?;
    let megabytes = with_sockets.max(held(&Served::start(&rollout, &data, "react")?)?);
    let [run, openenv, ors] = paces(&rollout)?;
    let share = openenv.min(ors) / run;
    Ok(Row {
        work: "Serving: 1,000 open sessions; 256 episodes at once; 1,000 dropped connections",
        ours: format!("{megabytes:.0} MB; {openenv:.1} a second by OpenEnv, {ors:.1} by ORS"),
        beside: format!("a run {run:.1} a second"),
        result: format!("{share:.2}× the run; no process or folder left, {growth:+.1} MB"),
        target: "500 MB; 0.9×; nothing left, under 5 MB",
        met: megabytes < 500.0 && share >= 0.9 && growth < 5.0,
    })
}

/// The memory with sessions of the Open Reward Standard open.
fn held(served: &Served) -> Result<f64> {
    let (ids, mut http) = (served.task_ids(), Http::new(&served.url));
    let opened = ids.iter().cycle().take(2 * SESSIONS).filter(|id| http.create(id).status == 200);
    ensure!(opened.take(SESSIONS).count() == SESSIONS, "too few sessions opened");
    eprintln!("ORS: {:.0} MB with {:?} held", served.megabytes(), served.holdings());
    Ok(served.megabytes())
}

/// The memory with sockets open, and its growth for each wave of them that is dropped in a step.
/// The allocator keeps what the first wave took, so that one is left out.
fn dropped(served: &Served) -> Result<(f64, f64)> {
    let ids = served.task_ids();
    let mut socket = Socket::new(&served.url);
    ensure!(socket.reset(&ids[0]).is_ok(), "the first task does not start");
    socket.send_call("bash", json!({"cmd": "true"}));
    ensure!(socket.answer().is_ok(), "no command runs");
    drop(socket);
    // Idle threads end after 10 s, and their stacks count as memory until then.
    std::thread::sleep(Duration::from_secs(15));
    let at_rest = served.holdings();

    let (mut peak, mut after) = (0.0, Vec::new());
    for _ in 0..WAVES {
        let open = |id: &String| {
            let mut socket = Socket::new(&served.url);
            socket.reset(id).is_ok().then_some(socket)
        };
        let opened = ids.iter().cycle().take(2 * SESSIONS).filter_map(open);
        let mut sockets: Vec<_> = opened.take(SESSIONS).collect();
        ensure!(sockets.len() == SESSIONS, "too few sessions opened");
        for socket in &mut sockets {
            socket.send_call("bash", json!({"cmd": "sleep 50 & sleep 50"}));
        }
        wait_until(served, |held| held[0] > at_rest[0] + 2)?;
        peak = served.megabytes().max(peak);
        let held = served.holdings();
        drop(sockets);
        wait_until(served, |held| held.iter().zip(&at_rest).all(|(now, before)| now <= before))?;
        after.push(served.megabytes());
        eprintln!(
            "processes, folders, files, threads: {at_rest:?}, {held:?}, {:?}",
            served.holdings()
        );
    }
    eprintln!("OpenEnv: {peak:.0} MB when open, and after each wave {after:.1?}");
    Ok((peak, (after[WAVES - 1] - after[0]) / (WAVES - 1) as f64))
}

fn wait_until(served: &Served, holds: impl Fn([usize; 4]) -> bool) -> Result<()> {
    let started = Instant::now();
    while !holds(served.holdings()) {
        ensure!(started.elapsed().as_secs() < 45, "the server holds {:?}", served.holdings());
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

/// Episodes a second in a run, by OpenEnv and by the Open Reward Standard, start-up included. The
/// workbooks are tiny, so that what the server adds shows.
fn paces(rollout: &Path) -> Result<[f64; 3]> {
    let folder = tempfile::tempdir()?;
    let data = folder.path().join("data");
    fs::create_dir_all(data.join("task"))?;
    for (name, row) in [("initial.xlsx", &[7][..]), ("golden.xlsx", &[7, 14])] {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        workbook.add_worksheet().write_row(0, 0, row.iter().copied())?;
        workbook.save(data.join("task").join(name))?;
    }
    let task = |id| json!({"id": id, "instruction": "Double A1.", "answer_position": "B1", "spreadsheet_path": "task"});
    fs::write(data.join("dataset.json"), (0..EPISODES).map(task).collect::<Value>().to_string())?;
    let model = rollout_testkit::Server::start(|_| Reply::text(REPLY)).without_log();

    let mut seconds = [const { Vec::new() }; 3];
    for round in 0..ROUNDS {
        let arguments = format!(
            "run spreadsheet --data data --model openai/scripted --base-url {} --out {round} --concurrency {AT_ONCE}",
            model.base_url()
        );
        seconds[0].push(measure(folder.path(), rollout, arguments.split(' '))?.wall);
        ensure_passed(&folder.path().join(round.to_string()), EPISODES as u64)?;
        seconds[1].push(play(rollout, &data, |url, task| {
            let mut socket = Socket::new(url);
            socket.reset(task).and_then(|_| socket.say(REPLY))
        })?);
        seconds[2].push(play(rollout, &data, |url, task| {
            let mut http = Http::new(url);
            http.create(task);
            http.get("/prompt");
            let last = http.submit(REPLY);
            for path in ["/delete", "/delete_session"] {
                http.post(path, json!({}));
            }
            last
        })?);
    }
    eprintln!("seconds for the run, OpenEnv and ORS: {seconds:.1?}");
    Ok(seconds.map(|rounds| EPISODES as f64 / median(rounds)))
}

/// The seconds from starting a server until it has rewarded every episode.
fn play(
    rollout: &Path,
    data: &Path,
    episode: fn(&str, &str) -> Result<Value, String>,
) -> Result<f64> {
    rustix::fs::sync();
    let started = Instant::now();
    let served = Served::start(rollout, data, "single")?;
    let (next, passed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let client = || {
        while let task @ ..EPISODES = next.fetch_add(1, Relaxed) {
            let last = episode(&served.url, &task.to_string());
            passed.fetch_add(last.is_ok_and(|last| last["reward"] == 1.0).into(), Relaxed);
        }
    };
    std::thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(client))));
    ensure!(passed.into_inner() == EPISODES, "not every episode passed");
    Ok(started.elapsed().as_secs_f64())
}
