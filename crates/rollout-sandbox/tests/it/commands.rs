use std::time::Duration;

use rollout_sandbox::{Command, Error, Exit, Limits};

use crate::support::{Bench, eventually, method, processes_in, sandbox, succeeded};

#[tokio::test]
async fn the_shell_has_our_python_and_the_usual_tools() {
    let bench = Bench::new().await;
    let line = r#"
        echo "OUTPUT_PATH = 'x'; print(OUTPUT_PATH)" > s.py; python s.py; python3 -u s.py
        python3 -c 'import openpyxl; print(INPUT_PATH)'; echo 'print(OUTPUT_PATH)' | python
        echo $INPUT_PATH > /dev/stderr
        timeout 0.1 sleep 100; echo $?
        echo 'echo ran' > tool; chmod +x tool; ./tool
        cat <(echo b a) | tr ' ' '\n' | sort | awk '{ printf $1 }'; exit 3"#;
    let finished = match method(bench.runner.sandbox()).as_str() {
        // There `chmod` does nothing.
        "landlock, no listener" => bench.bash(&line.replace("./tool", "sh tool")).await,
        _ => bench.bash(line).await,
    };
    assert_eq!(finished.stdout.to_string(), "out\nout\nin\nout\nin\n124\nran\nab");
    assert_eq!(finished.exit, Exit::Code(3));
}

#[tokio::test]
async fn a_child_that_ends_never_interrupts_the_next_fork() {
    let sandbox = sandbox().await;
    let folder = sandbox.scratch().await.unwrap();
    let line = "for n in $(seq 300); do : | : | : | :; done";
    let command = Command::new("/bin/sh", folder.path()).args(["-ec", line]);
    succeeded(&sandbox.run(command).await.unwrap(), line);
}

#[tokio::test]
async fn a_long_lived_child_dies_on_drop() {
    let sandbox = sandbox().await;
    let folder = sandbox.scratch().await.unwrap();
    let command = Command::bash("sleep 100 & cat", folder.path())
        .limits(Limits::default().time(Duration::MAX));
    let child = sandbox.spawn(command).await.unwrap();
    eventually("all have started", || processes_in(folder.path()).len() >= 2).await;
    drop(child);
    eventually("all were killed", || processes_in(folder.path()).is_empty()).await;
}

#[tokio::test]
async fn what_cannot_start_gives_a_clear_error() {
    let sandbox = sandbox().await;
    let folder = sandbox.scratch().await.unwrap();
    for line in ["echo \0".to_owned(), "#".repeat(3 << 20)] {
        let error = sandbox.run(Command::bash(line, folder.path())).await.unwrap_err();
        assert!(matches!(error, Error::Invalid(_)), "{error}");
    }
    let error = sandbox.run(Command::new("absent-program", folder.path())).await.unwrap_err();
    assert!(error.to_string().starts_with("cannot start absent-program: No such"), "{error}");
    assert!(!error.is_transient());
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn libreoffice_converts_a_workbook() {
    let bench = Bench::new().await;
    let write =
        "import openpyxl\nb = openpyxl.Workbook()\nb.active['A1'] = '=6*7'\nb.save('a.xlsx')";
    bench.output(write).await;
    let convert = Command::new("/usr/lib/libreoffice/program/soffice.bin", bench.path()).args([
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        "done",
        "a.xlsx",
    ]);
    let mut finished = bench.runner.sandbox().run(convert.clone()).await.unwrap();
    // Having made a new profile, it asks to be started again.
    if finished.exit == Exit::Code(81) {
        finished = bench.runner.sandbox().run(convert).await.unwrap();
    }
    succeeded(&finished, "soffice.bin");
    let wrapper = "soffice --headless --convert-to csv a.xlsx > /dev/null 2>&1 && cat a.csv";
    assert_eq!(succeeded(&bench.bash(wrapper).await, wrapper), "42\n");
    let read = "import openpyxl\nprint(openpyxl.load_workbook('done/a.xlsx', data_only=True).active['A1'].value)";
    assert_eq!(bench.output(read).await, "42\n");
}
