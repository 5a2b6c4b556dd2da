//! Other people's machines, imitated, and what this one can run.

use std::ffi::OsStr;
use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

const PROGRAM: &str = include_str!("hosts.py");

/// The arguments with which `python3` runs a program as on `host`, one of those in `hosts.py`.
pub fn arguments(host: &str, program: impl AsRef<OsStr>) -> [std::ffi::OsString; 4] {
    ["-c".into(), PROGRAM.into(), host.into(), program.as_ref().into()]
}

/// Whether the kernel offers `feature`: `seccomp`, `listener`, `landlock`, `signal-scope` or
/// `namespaces`. The sandbox is not asked, so that a fault in it cannot make its tests skip.
pub fn offers(feature: &str) -> bool {
    static FEATURES: LazyLock<String> = LazyLock::new(|| {
        let printed = Command::new("python3").args(["-c", PROGRAM]).output().expect("no python3");
        let is_known = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
        assert!(
            printed.status.success() || !(cfg!(target_os = "linux") && is_known),
            "{printed:?}"
        );
        String::from_utf8_lossy(&printed.stdout).into()
    });
    FEATURES.lines().any(|line| line == feature)
}

/// Whether code can be confined here. Where it cannot, tests run their own scripts unconfined.
pub fn can_confine() -> bool {
    offers("seccomp") && (offers("landlock") || offers("namespaces"))
}

/// Whether the calling test must be skipped for want of one of `features`, which is then said.
pub fn lacks(features: &[&str]) -> bool {
    let missing = features.iter().find(|feature| !offers(feature));
    missing.inspect(|feature| say_skipped(&format!("the kernel offers no {feature}"))).is_some()
}

/// Whether the calling test must be skipped because nothing can confine code, which is then said.
pub fn lacks_confinement() -> bool {
    !can_confine() && {
        say_skipped("the kernel offers neither Landlock nor user namespaces");
        true
    }
}

fn say_skipped(why: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // The test harness would hide what `eprintln!` prints.
    let _ = std::io::stderr().write_all(format!("skipped {test}: {why}\n").as_bytes());
}
