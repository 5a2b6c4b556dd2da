use std::fs;

use rollout_sandbox::FileError;

use crate::support::{Bench, eventually, sandbox};

#[tokio::test]
async fn only_plain_files_are_taken_out() {
    let bench = Bench::new().await;
    let outside = tempfile::tempdir().unwrap();
    let (gold, copy) = (outside.path().join("gold"), outside.path().join("copy"));
    fs::write(&gold, "gold").unwrap();
    let source = format!(
        "import os
os.symlink({gold:?}, 'link'); os.symlink({:?}, 'behind'); os.mkfifo('pipe'); os.mkdir('folder')
open('large', 'w').write('x' * 11); open('plain', 'w').write('0123456789'); os.chmod('plain', 0)",
        outside.path()
    );
    bench.output(&source).await;
    fs::hard_link(&gold, bench.path().join("hard")).unwrap();

    let outside_name = gold.to_str().unwrap();
    for name in
        ["link", "behind/gold", "pipe", "folder", "large", "hard", "../lock", outside_name, ""]
    {
        let error = bench.folder.copy_out(name, &copy, 10).await.unwrap_err();
        assert!(matches!(error, FileError::Refused { .. }), "{name}: {error}");
        assert!(!copy.exists());
    }
    assert!(matches!(bench.folder.read("absent", 10).await, Err(FileError::Missing(_))));
    assert_eq!(bench.folder.copy_out(bench.path().join("plain"), &copy, 10).await.unwrap(), 10);
    assert_eq!(fs::read(copy).unwrap(), b"0123456789");

    for name in ["link", "hard", "pipe", "new/deep/file"] {
        bench.folder.write(name, "mine").await.unwrap();
        assert_eq!(bench.folder.read(name, 10).await.unwrap(), b"mine");
    }
    for name in ["behind/gold", "../escaped", "folder", "a\0b", outside_name] {
        let error = bench.folder.copy_in(&gold, name).await.unwrap_err();
        assert!(matches!(error, FileError::Refused { .. }), "{name}: {error}");
    }
    assert_eq!(fs::read(gold).unwrap(), b"gold");
}

#[tokio::test]
async fn whatever_a_script_leaves_is_removed() {
    let bench = Bench::on(sandbox().await).await;
    let outside = tempfile::tempdir().unwrap();
    fs::write(outside.path().join("kept"), "").unwrap();
    let source = format!(
        "import os
os.symlink({:?}, 'link')
for _ in range(1500):
    os.mkdir('locked', 0); os.mkdir('unlisted', 0o300); os.chdir('unlisted')",
        outside.path()
    );
    bench.output(&source).await;
    let path = bench.path().to_owned();
    bench.folder.remove().await;
    assert!(outside.path().join("kept").exists());
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1, "only the lock is left");

    let dropped = bench.runner.sandbox().scratch().await.unwrap().path().to_owned();
    eventually("a dropped folder was removed", || !dropped.exists()).await;
}
