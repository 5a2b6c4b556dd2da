//! The other tests again, with the kernel answering as on other people's machines.

use std::process::Command;

use rollout_sandbox::{Error, Sandbox};
use rollout_testkit::hosts::{self, lacks};

use crate::support::{assert_passed, method};

/// Holds what the tests that are run again must find: a method's name, or the words of a refusal.
const EXPECTED: &str = "ROLLOUT_TEST_EXPECTED";

/// What any way to confine must pass.
const CONFINEMENT: &[&str] = &["confinement::", "daemons_end", "cannot_pass_its_failure"];
/// What rests on the listener, or on the processes that a PID namespace adds.
const SUPERVISION: &[&str] = &[
    "a_runaway_fails",
    "a_signal_from_outside",
    "a_killed_harness",
    "a_key_reaches",
    "commands_have_the_same_limits",
    "only_a_computing_script",
    "ordinary_use_of_processes",
    "the_shell_has_our_python",
    "the_usual_ways_to_call_python",
    "what_cannot_start",
];

fn passes_on(host: &str, expected: &str, tests: &[&[&str]]) {
    let mut command = Command::new("python3");
    command.args(hosts::arguments(host, std::env::current_exe().unwrap()));
    command.arg("hosts::the_host_gets_what_is_expected").args(tests.concat());
    assert_passed(&command.arg("--include-ignored").env(EXPECTED, expected).output().unwrap());
}

#[tokio::test]
async fn the_host_gets_what_is_expected() {
    let offered = ["seccomp", "landlock", "listener"].map(hosts::offers) == [true; 3];
    let Some(expected) = std::env::var(EXPECTED).ok().or(offered.then(|| "landlock".into())) else {
        return;
    };
    match Sandbox::confined().await {
        Ok(sandbox) => assert_eq!(method(&sandbox), expected),
        Err(error) => {
            assert!(matches!(error, Error::Unenforceable(_)), "{error}");
            let said = error.to_string();
            assert!(expected.contains('|'), "{said}");
            assert!(expected.split('|').all(|words| said.contains(words)), "{said}");
            assert_eq!(said.matches("--sandbox none").count(), 1, "{said}");
        }
    }
}

#[test]
fn signals_that_the_harness_ignores_are_not_ignored_by_its_children() {
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap '' HUP INT QUIT XFSZ; exec "$@""#, "sh"]);
    command.arg(std::env::current_exe().unwrap());
    assert_passed(&command.arg("a_child_has_the_usual_signal_settings").output().unwrap());
}

#[test]
fn rhel_9_is_confined_without_the_scope_for_signals() {
    if !lacks(&["signal-scope", "listener"]) {
        passes_on("rhel9", "landlock", &[&["other_processes", "no_server", "gold_the_run"]]);
    }
}

#[test]
fn wsl_2_is_confined_without_a_listener() {
    if !lacks(&["landlock", "listener", "namespaces"]) {
        passes_on("wsl2", "landlock and namespaces, no listener", &[CONFINEMENT]);
    }
}

#[test]
fn a_container_with_a_listener_and_no_namespaces_is_confined_by_landlock_alone() {
    if !lacks(&["landlock", "listener"]) {
        passes_on("container-with-listener", "landlock, no listener", &[CONFINEMENT]);
    }
}

#[test]
fn a_kernel_without_landlock_is_confined_by_namespaces() {
    if !lacks(&["listener", "namespaces"]) {
        passes_on("landlock-off", "namespaces", &[CONFINEMENT, &["a_signal_from_outside"]]);
    }
}

#[test]
fn rhel_8_and_gvisor_are_confined_by_namespaces_without_a_listener() {
    if !lacks(&["seccomp", "namespaces"]) {
        passes_on("rhel8", "namespaces, no listener", &[CONFINEMENT, SUPERVISION]);
    }
}

#[test]
fn where_nothing_can_confine_the_refusal_gives_each_cause() {
    if !lacks(&["seccomp"]) {
        let causes =
            "offers no Landlock|create namespaces: Operation not permitted|seccomp profile";
        passes_on("old-container", causes, &[]);
        passes_on("no-namespaces-left", "Landlock is turned off|user.max_user_namespaces", &[]);
    }
}

#[test]
#[ignore = "needs LibreOffice"]
fn libreoffice_runs_in_namespaces_and_without_a_listener() {
    if !lacks(&["landlock", "listener", "namespaces"]) {
        for (host, expected) in [
            ("landlock-off", "namespaces"),
            ("wsl2", "landlock and namespaces, no listener"),
            ("container-with-listener", "landlock, no listener"),
        ] {
            passes_on(host, expected, &[&["libreoffice_converts"]]);
        }
    }
}
