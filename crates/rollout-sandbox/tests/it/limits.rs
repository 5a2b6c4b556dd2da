use std::time::Duration;

use rollout_sandbox::{Command, Exit, Limit, Limits};

use crate::support::{Bench, DAEMONS, eventually, method, processes_in};

async fn confined_and_not() -> [Bench; 2] {
    [Bench::new().await, Bench::unconfined().await]
}

#[tokio::test]
async fn a_runaway_fails_only_itself_and_leaves_no_process() {
    let usual = Limits::default();
    let brief = usual.time(Duration::from_millis(300));
    let cases = [
        ("while True: pass", brief, Limit::Time),
        ("import os, time\nos.close(1); os.close(2); time.sleep(100)", brief, Limit::Time),
        ("import os\nos.kill(0, 19)", brief, Limit::Time),
        ("while True: print('x' * 9999)", usual.output_total(1 << 20), Limit::Output),
        (
            "import os, time\nfor _ in range(500):\n  if os.fork() == 0: time.sleep(100); os._exit(0)",
            usual.processes(12),
            Limit::Processes,
        ),
        (
            "import subprocess\n[subprocess.Popen(['sleep', '100']) for _ in range(500)]",
            usual,
            Limit::Processes,
        ),
        (
            "import threading, time
for _ in range(500): threading.Thread(target=time.sleep, args=[100]).start()",
            usual.threads(20),
            Limit::Threads,
        ),
        (
            "import mmap, time\nshared = mmap.mmap(-1, 400 << 20)
for _ in range(400): shared.write(bytes(1 << 20))\ntime.sleep(100)",
            usual.memory(300 << 20),
            Limit::Memory,
        ),
        (
            "import os, time\nos.fork(); os.fork()\nkept = b'x' * (100 << 20)\ntime.sleep(100)",
            usual.memory(350 << 20),
            Limit::Memory,
        ),
        (
            "import time\nfor n in range(20): open(str(n), 'wb').write(bytes(1 << 20))\ntime.sleep(100)",
            usual.folder_size(10 << 20),
            Limit::Disk,
        ),
    ];
    for bench in confined_and_not().await {
        for (source, limits, limit) in cases {
            let finished = bench.limited(source, limits).await;
            assert_eq!(finished.exit, Exit::Limit(limit), "{source}\n{}", finished.stderr);
            assert_eq!(processes_in(bench.path()).len(), 0, "{source}");
        }
        assert_eq!(bench.output("print('well')").await, "well\n");
    }
}

#[tokio::test]
async fn too_much_memory_or_too_large_a_file_is_the_scripts_own_error() {
    let bench = Bench::new().await;
    let limits = Limits::default().memory(500 << 20).file_size(1 << 20);
    let can_truncate = method(bench.runner.sandbox()) != "landlock, no listener";
    for (source, error) in [
        ("kept = [bytes(100 << 20) for _ in range(20)]", "MemoryError"),
        ("open('big', 'wb').write(bytes(5 << 20))", "File too large"),
        (
            "import os\nos.truncate('big', 1 << 40)",
            if can_truncate { "too large" } else { "not permitted" },
        ),
    ] {
        let finished = bench.limited(source, limits).await;
        assert_eq!(finished.exit, Exit::Code(1));
        assert!(finished.stderr.to_string().contains(error), "{finished:?}");
    }
    assert_eq!(bench.path().join("big").metadata().unwrap().len(), 1 << 20);
}

#[tokio::test]
async fn commands_have_the_same_limits() {
    let bench = Bench::new().await;
    let usual = Limits::default();
    for (line, limits, limit) in [
        ("sleep 100 | cat", usual.time(Duration::from_millis(200)), Limit::Time),
        ("yes", usual.output_total(1 << 20), Limit::Output),
        ("for n in $(seq 500); do sleep 100 & done", usual, Limit::Processes),
        ("exec head -c 2000000 /dev/zero > big", usual.file_size(1 << 20), Limit::Disk),
    ] {
        let command = Command::bash(line, bench.path()).limits(limits);
        let finished = bench.runner.sandbox().run(command).await.unwrap();
        assert_eq!(finished.exit, Exit::Limit(limit), "{line}");
        assert_eq!(processes_in(bench.path()).len(), 0, "{line}");
    }
}

#[tokio::test]
async fn the_head_and_tail_of_output_are_kept() {
    let bench = Bench::new().await;
    let limits = Limits::default().output_kept(10);
    let finished = bench.limited("print('first' + '-' * 200_000 + 'last')", limits).await;
    assert_eq!(finished.stdout.to_string(), "first\n[... 200000 bytes left out ...]\nlast\n");
    assert_eq!(bench.limited("print('1234é678')", limits).await.stdout.to_string(), "1234é678\n");
}

#[tokio::test]
async fn daemons_end_with_the_script() {
    for bench in confined_and_not().await {
        bench.passes_both_ways(DAEMONS).await;
        assert_eq!(processes_in(bench.path()).len(), 0);
    }
}

#[tokio::test]
async fn dropping_a_run_kills_it() {
    let bench = Bench::new().await;
    let source = format!("{DAEMONS}time.sleep(100)");
    tokio::select! {
        finished = bench.run(&source) => panic!("{finished:?}"),
        () = eventually("it started", || bench.path().join("started").exists()) => {}
    }
    eventually("all were killed", || processes_in(bench.path()).is_empty()).await;
}

#[tokio::test]
async fn ordinary_use_of_processes_and_threads_works() {
    let source = "
import asyncio, concurrent.futures as futures, multiprocessing, subprocess, sys
def square(n):
    return n * n
for _ in range(80):
    subprocess.run(['true'], check=True)
assert subprocess.check_output([sys.executable, '-c', 'print(1)']) == b'1\\n'
for pool in (futures.ThreadPoolExecutor(8), futures.ProcessPoolExecutor(2), multiprocessing.Pool(2)):
    with pool:
        assert sum(pool.map(square, range(10))) == 285
asyncio.run(asyncio.sleep(0))";
    Bench::new().await.passes_both_ways(source).await;
}

#[tokio::test]
async fn waiting_for_a_core_is_not_held_against_a_script() {
    // Its rivals leave it about half a core, and it ends just after the limit.
    let source = "import os, time
for _ in range(2 * len(os.sched_getaffinity(0))):
    if os.fork() == 0:
        while True: pass
started = time.monotonic()
while time.monotonic() - started < 1.1: pass";
    let limits = Limits::default().time(Duration::from_secs(1)).processes(4096);
    let finished = Bench::new().await.limited(source, limits).await;
    assert!(finished.exit.success(), "{:?}", finished.exit);
}
