use std::num::NonZeroUsize;
use std::time::Duration;

use rollout_sandbox::{Error, Exit, Runner};
use rollout_testkit::hosts;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Bench, PYTHON, eventually, processes_in, sandbox};

/// Each script must end as it does under the plain interpreter, and leave the same file.
#[tokio::test]
async fn scripts_behave_as_under_the_plain_interpreter() {
    let bench = Bench::new().await;
    let sources = [
        "import os, sys\nprint(__name__, __file__, sys.argv, sys.path[0], os.getcwd(), sorted(globals().keys() - {'INPUT_PATH', 'OUTPUT_PATH', '__annotations__'}))",
        "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
        "import sys\nprint('é✓', hash('a'), repr(sys.stdin.read()))",
        "import sys\nsys.exit(0)",
        "exit(259)",
        "raise SystemExit('why')",
        "import os\nos.abort()",
        "def f():\n    1 / 0\ntry:\n    f()\nexcept Exception as error:\n    raise KeyError('k') from error",
        "x = 1\ny = = 2\n",
        "\u{feff}print('marked')\r\nprint(2)\r\n",
        "import atexit\natexit.register(print, 'bye')\n1 / 0",
        "import threading, time\nthreading.Thread(target=lambda: (time.sleep(0.1), print('late'))).start()",
        "import threading, time\nthreading.Thread(target=time.sleep, args=[100], daemon=True).start()",
        "file = open('out', 'w')\nfile.write('unflushed')",
        "def f(): pass\nfile = open('out', 'wb')\nfile.write(b'in a cycle')\nexit()",
        "import zipfile\ndef f(): pass\nz = zipfile.ZipFile('out', 'w')\nz.writestr(zipfile.ZipInfo('a'), 'b')",
        "import sys\nsys.stdout = open('out', 'w')\nprint('redirected')",
        "import sys\nprint('closed')\nsys.stdout.close()",
        "def f():\n    file = open('out', 'w')\n    file.write('in a frame')\n    1 / 0\nf()",
        "import zipfile\nz = zipfile.ZipFile('out', 'w')\nz.writestr(zipfile.ZipInfo('a'), 'b')",
        "class A:\n    def __del__(self): print('finalised')\na = A()",
        "open('helper.py', 'w').write('x = 1')\nimport helper\nprint(helper.x)",
        "import tempfile, os\nprint(tempfile.gettempdir() == os.getcwd())",
    ];
    let plain = format!("exec '{}' solution.py", PYTHON.executable().display());
    for source in sources {
        let mut results = Vec::new();
        for line in [None, Some(plain.as_str()), Some("exec python solution.py")] {
            let finished = match line {
                None => bench.run(source).await,
                Some(line) => bench.bash(&format!("{line} 2> errors")).await,
            };
            let errors = match line {
                None => finished.stderr.to_string(),
                Some(_) => std::fs::read_to_string(bench.path().join("errors")).unwrap(),
            };
            let file = bench.folder.read("out", 1000).await.ok();
            let _ = std::fs::remove_file(bench.path().join("out"));
            results.push((finished.exit, finished.stdout.to_string(), errors, file));
        }
        assert_eq!(results[0], results[1], "warm: {source}");
        assert_eq!(results[2], results[1], "in a shell: {source}");
    }
}

#[tokio::test]
async fn assignments_to_given_globals_lose() {
    let bench = Bench::new().await;
    let bindings = [
        "INPUT_PATH = 'x'",
        "a = INPUT_PATH = 'x'; assert a == 'x'",
        "a, (INPUT_PATH, *OUTPUT_PATH) = 1, 'xyz'; assert a == 1",
        "INPUT_PATH: str = 'x'",
        "INPUT_PATH: str",
        "INPUT_PATH += 'x'",
        "assert (INPUT_PATH := 'x') == 'in'",
        "import sys; INPUT_PATH, OUTPUT_PATH = sys.argv[1:3]",
        "import os; INPUT_PATH = os.environ['ABSENT']",
        "for INPUT_PATH in 'xy': pass",
        "with open(__file__) as INPUT_PATH: pass",
        "from os import sep as INPUT_PATH",
        "del INPUT_PATH",
        "global INPUT_PATH; INPUT_PATH = 'x'",
        "seen = []; INPUT_PATH = seen.append(1); assert seen",
        "text = \"\"\"\nINPUT_PATH = 'x'\"\"\"; OUTPUT_PATH = 1; assert text[-3:] == \"'x'\"",
    ];
    for binding in bindings {
        let body = format!("{binding}; print(INPUT_PATH, OUTPUT_PATH)").replace("pass; ", "");
        for source in [body.clone(), format!("def f():\n    {body}\nf()")] {
            let printed = bench.output(&source).await;
            assert_eq!(printed.lines().last(), Some("in out"), "{source}");
        }
    }
    for (source, expected) in [
        (
            "from pathlib import Path\nINPUT_PATH = Path(INPUT_PATH)\nOUTPUT_PATH: Path = Path('a') / 'b'\nprint(INPUT_PATH.name, OUTPUT_PATH.name)",
            "in out\n",
        ),
        (
            "from pathlib import Path\nINPUT_PATH = Path('x')\nOUTPUT_PATH = 'y'\nprint(INPUT_PATH.name, OUTPUT_PATH.upper())",
            "in OUT\n",
        ),
        (
            "import pathlib, sys\nINPUT_PATH = pathlib.Path('x')\nOUTPUT_PATH = sys.argv[2]\nprint(OUTPUT_PATH.upper())",
            "OUT\n",
        ),
        (
            "import pathlib, sys\nINPUT_PATH = pathlib.Path(sys.argv[1])\nprint(INPUT_PATH.name)",
            "in\n",
        ),
        ("class C:\n  INPUT_PATH = 'x'\nprint(C.INPUT_PATH)", "in\n"),
        ("def f(INPUT_PATH): print(INPUT_PATH)\nf('given')", "given\n"),
        ("def f(INPUT_PATH=None):\n  INPUT_PATH = 'x'\n  print(INPUT_PATH)\nf()", "in\n"),
        (
            "def f():\n  INPUT_PATH = 1\n  def g():\n    nonlocal INPUT_PATH\n    INPUT_PATH = 2\n  g()\n  print(INPUT_PATH)\nf()",
            "in\n",
        ),
        ("try: 1 / 0\nexcept Exception as INPUT_PATH: pass\nprint(INPUT_PATH)", "in\n"),
    ] {
        assert_eq!(bench.output(source).await, expected, "{source}");
    }

    let finished = bench.run("INPUT_PATH = (\n'x')\ndef f(): 1 / 0\nOUTPUT_PATH = f()").await;
    let errors = finished.stderr.to_string();
    assert!(errors.contains("line 4, in <module>\n    OUTPUT_PATH = f()"), "{errors}");
}

#[tokio::test]
async fn a_given_path_may_change_its_type_in_any_scope() {
    let bench = Bench::new().await;
    let shown = "print(type(OUTPUT_PATH).__name__, os.path.basename(OUTPUT_PATH))";
    for (source, expected) in [
        ("OUTPUT_PATH = Path(OUTPUT_PATH).expanduser()\nSHOW", "PosixPath out\n"),
        ("def p(x): return Path(x)\nOUTPUT_PATH = p(OUTPUT_PATH)\nSHOW", "PosixPath out\n"),
        ("from pathlib import Path as P\nOUTPUT_PATH = P(OUTPUT_PATH)\nSHOW", "PosixPath out\n"),
        ("OUTPUT_PATH = Path(OUTPUT_PATH)\nOUTPUT_PATH = str(OUTPUT_PATH)\nSHOW", "str out\n"),
        ("INPUT_PATH, OUTPUT_PATH = map(Path, (INPUT_PATH, OUTPUT_PATH))\nSHOW", "PosixPath out\n"),
        (
            "def f():\n global OUTPUT_PATH\n OUTPUT_PATH = Path(OUTPUT_PATH)\nf()\nSHOW",
            "PosixPath out\n",
        ),
        (
            "def f():\n 'Doc.'\n OUTPUT_PATH = Path(OUTPUT_PATH)\n SHOW\nf()\nSHOW",
            "PosixPath out\nstr out\n",
        ),
        (
            "def f(OUTPUT_PATH):\n OUTPUT_PATH = Path(OUTPUT_PATH)\n SHOW\nf(OUTPUT_PATH)\nf('draft')",
            "PosixPath out\nPosixPath draft\n",
        ),
        (
            "def f():\n OUTPUT_PATH = 'x'\n def g():\n  nonlocal OUTPUT_PATH\n  OUTPUT_PATH = Path(OUTPUT_PATH)\n g()\n SHOW\nf()",
            "PosixPath out\n",
        ),
        ("def f():\n OUTPUT_PATH = Path('/data') / 'x'\n SHOW\nf()", "PosixPath out\n"),
    ] {
        let source =
            format!("import os\nfrom pathlib import Path\n{}", source.replace("SHOW", shown));
        assert_eq!(bench.output(&source).await, expected, "{source}");
    }
}

#[tokio::test]
async fn workbooks_round_trip_with_nothing_left_to_import() {
    let source = "
import sys, openpyxl, pandas
loaded = set(sys.modules)
pandas.DataFrame({'n': [1, 2]}).to_excel('a.xlsx', index=False, engine='openpyxl')
openpyxl.load_workbook('a.xlsx').save('b.xlsx')
print(pandas.read_excel('b.xlsx').n.sum(), set(sys.modules) - loaded)";
    assert_eq!(Bench::new().await.output(source).await, "3 set()\n");
}

#[tokio::test]
async fn a_script_that_does_not_name_pandas_starts_without_it_and_can_still_import_it() {
    let source = "
import sys, openpyxl
loaded = set(sys.modules)
openpyxl.Workbook().save('a.xlsx')
openpyxl.load_workbook('a.xlsx').save('b.xlsx')
name = 'pan' + 'das'
print(name in loaded, set(sys.modules) - loaded, __import__(name).Series([1, 2]).sum())";
    assert_eq!(Bench::new().await.output(source).await, "False set() 3\n");
}

#[tokio::test]
async fn the_standard_library_finds_what_it_needs() {
    let bench = Bench::new().await;
    for source in [
        "import multiprocessing as m
total = m.Value('i', 0)
def add(): total.value += 7
worker = m.Process(target=add); worker.start(); worker.join()
assert total.value == 7 and list(m.Array('d', [1.5])) == [1.5]",
        // As on a machine with 200 cores.
        "import multiprocessing, os, _rollout_locks
os.cpu_count = os.process_cpu_count = lambda: 200
_rollout_locks.install()
with multiprocessing.Pool() as pool: assert pool.map(abs, [-1]) == [1]",
        "import mimetypes\nmimetypes.init()",
    ] {
        bench.passes_both_ways(source).await;
    }
}

#[tokio::test]
async fn scripts_share_no_state() {
    let bench = Bench::new().await;
    let source = "
import numpy, openpyxl, random
assert not hasattr(openpyxl, 'mark')
openpyxl.mark = 1
print(random.random(), numpy.random.random())";
    let (first, second) = (bench.output(source).await, bench.output(source).await);
    assert!(first.split(' ').zip(second.split(' ')).all(|(a, b)| a != b), "{first}{second}");
}

/// Waits until the script in the folder has written `started`, and gives its process and that one's
/// ancestors, up to the warm interpreter.
async fn lineage(bench: &Bench) -> Vec<Pid> {
    eventually("it started", || bench.path().join("started").exists()).await;
    let parent = |pid: &Pid| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim();
        Pid::from_raw(parent.parse().ok()?).filter(|&pid| pid != rustix::process::getpid())
    };
    let pid = |path: &std::path::PathBuf| Pid::from_raw(path.file_name()?.to_str()?.parse().ok()?);
    let script = processes_in(bench.path()).iter().filter_map(pid).next().unwrap();
    std::iter::successors(Some(script), parent).collect()
}

const SLEEPER: &str = "import time\nopen('started', 'w').close()\ntime.sleep(100)";

#[tokio::test]
async fn a_signal_from_outside_is_an_outage_or_with_no_listener_a_suspicion() {
    let bench = Bench::new().await;
    let kill = async { kill_process(lineage(&bench).await[0], Signal::KILL).unwrap() };
    match tokio::join!(bench.runner.slot().await.run(bench.script(SLEEPER)), kill).0 {
        Err(error) => assert!(hosts::offers("listener") && error.is_transient(), "{error}"),
        Ok(finished) => assert!(!hosts::offers("listener") && finished.may_be_disturbed),
    }
}

#[tokio::test]
async fn a_dead_interpreter_is_an_outage_and_is_replaced() {
    let (bench, source) = (Bench::on(sandbox().await).await, SLEEPER);
    let kill =
        async { kill_process(*lineage(&bench).await.last().unwrap(), Signal::KILL).unwrap() };
    let (result, ()) = tokio::join!(bench.runner.slot().await.run(bench.script(source)), kill);
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Interrupted(_)) && error.is_transient(), "{error}");
    assert_eq!(processes_in(bench.path()).len(), 0);
    assert_eq!(bench.output("print('again')").await, "again\n");
}

#[tokio::test]
async fn a_script_cannot_pass_its_failure_off_as_an_outage() {
    let bench = Bench::new().await;
    for (source, exit) in [
        ("import os\nos.kill(0, 9)", Exit::Signal(9)),
        ("import signal\nsignal.raise_signal(15)", Exit::Signal(15)),
        ("import os, time\nos.system(f'kill {os.getpid()}')\ntime.sleep(100)", Exit::Signal(15)),
        ("import resource\nresource.setrlimit(0, (1, 1))\nwhile True: pass", Exit::Signal(9)),
        ("exit(143)", Exit::Code(143)),
        ("raise OSError(11, \"can't start new thread\")", Exit::Code(1)),
        ("import os\nos.closerange(0, 999)\nos._exit(7)", Exit::Code(7)),
        ("import os\nos.chmod(__file__, 0)\nos.chmod('.', 0)\nexit(2)", Exit::Code(2)),
        ("print('\0')", Exit::Code(1)),
    ] {
        assert_eq!(bench.run(source).await.exit, exit, "{source}");
    }
    if bench.runner.sandbox().is_confined() {
        let finished = bench.run("import os\nos.kill(os.getppid(), 9)\nexit(1)").await;
        assert_eq!(finished.exit, Exit::Code(1));
    }
}

#[tokio::test]
async fn slots_are_limited() {
    let bench = Bench::new().await;
    let runner =
        Runner::start_with_slots(bench.runner.sandbox(), &PYTHON, NonZeroUsize::MIN).unwrap();
    let held = runner.slot().await;
    assert!(tokio::time::timeout(Duration::from_millis(50), runner.slot()).await.is_err());
    assert!(held.run(bench.script("")).await.unwrap().exit.success());
    runner.slot().await;
}

#[tokio::test]
async fn scripts_that_never_end_give_up_their_slots_within_a_bound() {
    let bench = Bench::new().await;
    let runner = Runner::start(bench.runner.sandbox(), &PYTHON).unwrap();
    let cores = std::thread::available_parallelism().unwrap().get();
    let mut endless = tokio::task::JoinSet::new();
    let mut start_endless = async |count| {
        for _ in 0..count {
            let sleep = rollout_sandbox::Command::bash("sleep 1000", bench.path());
            endless.spawn(runner.slot().await.run_command(sleep));
        }
    };
    start_endless(cores).await;
    assert!(runner.slot().await.run(bench.script("")).await.unwrap().exit.success());
    start_endless(cores.max(4)).await;
    assert!(tokio::time::timeout(Duration::from_secs(1), runner.slot()).await.is_err());
    assert!(endless.try_join_next().is_none());
    drop(endless);
    runner.slot().await;
}
