//! Each refusal has its own error, and comes before anything is written or sent.

use std::fs;
use std::time::Duration;

use release_guard::{Error, Release, RolledOut, RolloutOptions};
use rollout_core::Mark;
use serde_json::{Value, json};

use crate::support::{CASES, Desk, MANIFEST, Scripted, assert_refused, image};

/// Tries a rollout, and asserts that it has no effect.
async fn in_vain(
    desk: &Desk,
    agent: Scripted,
    options: RolloutOptions,
) -> Result<RolledOut, Error> {
    let before = desk.snapshot("");
    let result = desk.roll_out(&agent, options).await;
    assert_eq!(agent.requests(), 0, "{result:?}");
    assert!(before == desk.snapshot(""), "something was written: {result:?}");
    result
}

async fn attempt(desk: &Desk) -> Result<RolledOut, Error> {
    in_vain(desk, Scripted::always("real"), desk.options()).await
}

/// An existing image release and one of our own, each with one key of `file`'s last value set.
fn both_with(file: &str, key: &str, value: Value) -> [Desk; 2] {
    let desks = [Desk::with_image_release(2), Desk::with_release(&["c0", "c1"])];
    for desk in &desks {
        desk.edit(file, |rows| rows.last_mut().unwrap()[key] = value.clone());
    }
    desks
}

fn marked(mark: Mark) -> Scripted {
    let mut agent = Scripted::always("real");
    agent.settings.marks.insert(mark);
    agent
}

#[tokio::test]
async fn another_stage() {
    for stage in [json!("final_test"), json!("Development_Subset"), Value::Null] {
        for desk in both_with(MANIFEST, "release_stage", stage) {
            assert_refused!(attempt(&desk).await, Stage);
        }
    }
}

#[tokio::test]
async fn training_that_is_not_prohibited() {
    for flag in [json!(false), json!("true"), json!(1), Value::Null] {
        for desk in both_with(MANIFEST, "training_prohibited", flag) {
            assert_refused!(attempt(&desk).await, TrainingAllowed);
        }
    }
}

#[tokio::test]
async fn no_cases() {
    for text in ["", "\n \n"] {
        let desk = Desk::with_image_release(1);
        desk.write(CASES, text);
        assert_refused!(attempt(&desk).await, NoCases);
    }
}

#[tokio::test]
async fn an_empty_or_repeated_id() {
    for id in [json!(""), json!(" \t"), Value::Null] {
        for desk in both_with(CASES, "case_id", id) {
            assert_refused!(attempt(&desk).await, EmptyCaseId);
        }
    }
    for desk in both_with(CASES, "case_id", json!(" c0 ")) {
        assert_refused!(attempt(&desk).await, RepeatedCaseId);
    }
}

#[tokio::test]
async fn a_key_that_is_not_allowed() {
    for desk in both_with(CASES, "label", json!("fake")) {
        let result = attempt(&desk).await;
        assert!(result.as_ref().unwrap_err().to_string().contains("line 2: the key `label`"));
        assert_refused!(result, ForbiddenKey);
    }
}

#[tokio::test]
async fn a_missing_or_altered_asset() {
    for desk in [Desk::with_image_release(2), Desk::with_release(&["a", "b"])] {
        let name = desk.lines(CASES)[1]["image_path"].as_str().unwrap().to_owned();
        let asset = format!("release/runtime_input/{name}");
        desk.write(&asset, image(9));
        assert_refused!(attempt(&desk).await, AlteredAsset);
        fs::remove_file(desk.path(&asset)).unwrap();
        assert_refused!(attempt(&desk).await, MissingAsset);
    }
    let desk = Desk::with_release(&["a", "b"]);
    desk.edit(CASES, |rows| rows.truncate(1));
    assert_refused!(attempt(&desk).await, AlteredAsset);
}

#[tokio::test]
async fn an_asset_outside_the_inputs() {
    let desk = Desk::with_image_release(1);
    let (outside, sibling) = ("release/0.gif", "release/runtime_input2/0.gif");
    desk.write(outside, image(0));
    desk.write(sibling, image(0));
    let whole = desk.path(outside).display().to_string();
    let mut paths = vec!["../0.gif", "..\\0.gif", "../runtime_input2/0.gif", "../none", &whole];
    #[cfg(unix)]
    {
        let link = desk.path("release/runtime_input/link.gif");
        std::os::unix::fs::symlink(desk.path(outside), link).unwrap();
        paths.push("link.gif");
    }
    for path in &mut paths {
        desk.edit(CASES, |rows| rows[0]["image_path"] = json!(path));
        assert_refused!(attempt(&desk).await, AssetOutside);
    }
}

#[tokio::test]
async fn the_web_under_an_active_source_policy() {
    for desk in both_with(MANIFEST, "source_access_policy", json!({"active": true})) {
        for mark in [Mark::WEB_ACCESS, Mark::UNCONFINED] {
            assert_refused!(in_vain(&desk, marked(mark), desk.options()).await, WebAccess);
        }
        desk.roll_out(&Scripted::always("real"), desk.options()).await.unwrap();
    }
    for desk in both_with(MANIFEST, "source_access_policy", json!({"active": false})) {
        desk.roll_out(&marked(Mark::WEB_ACCESS), desk.options()).await.unwrap();
    }
}

#[tokio::test]
async fn gold_feedback_and_limits_that_cannot_work() {
    let (desk, agent) = (Desk::with_image_release(1), || Scripted::always("real"));
    let options = || desk.options();
    assert_refused!(in_vain(&desk, marked(Mark::GOLD_ASSISTED), options()).await, GoldFeedback);
    assert_refused!(in_vain(&desk, agent(), options().concurrency(0)).await, Concurrency);
    assert_refused!(in_vain(&desk, agent(), options().maximum_attempts(0)).await, Attempts);
    assert_refused!(in_vain(&desk, agent(), options().timeout(Duration::ZERO)).await, Timeout);
}

#[tokio::test]
async fn a_folder_that_holds_something_else() {
    let desk = Desk::with_image_release(1);
    desk.write("out/notes.txt", "mine");
    assert_refused!(attempt(&desk).await, OutputNotEmpty);
    let resume = desk.options().resume(true);
    assert_refused!(in_vain(&desk, Scripted::always("real"), resume).await, DifferentRollout);
}

#[tokio::test]
async fn a_resume_with_another_identity() {
    let (desk, agent) = (Desk::with_image_release(2), || Scripted::always("real"));
    desk.roll_out(&agent(), desk.options()).await.unwrap();
    assert_refused!(attempt(&desk).await, OutputNotEmpty);

    let resume = || desk.options().resume(true);
    let mut other = agent();
    other.settings = other.settings.with("model", "other");
    for (agent, options, named) in [
        (other, resume(), "model was"),
        (agent(), resume().base_seed(1), "base_seed was 1729"),
        (agent(), resume().timeout(Duration::from_secs(5)), "timeout was 1800"),
        (agent(), resume().infrastructure_only(true), "infrastructure_only was false"),
    ] {
        let result = in_vain(&desk, agent, options).await;
        assert!(result.as_ref().unwrap_err().to_string().contains(named), "{result:?}");
        assert_refused!(result, DifferentRollout);
    }
    desk.edit(CASES, |rows| rows.truncate(1));
    assert_refused!(in_vain(&desk, agent(), resume()).await, DifferentRollout);
}

#[tokio::test]
async fn a_resume_without_the_journal() {
    let desk = Desk::with_image_release(1);
    desk.roll_out(&Scripted::always("real"), desk.options()).await.unwrap();
    fs::remove_dir_all(desk.path("out/run")).unwrap();
    let resume = desk.options().resume(true);
    assert_refused!(in_vain(&desk, Scripted::always("fake"), resume).await, DifferentRollout);
}

#[test]
fn a_list_of_cases_that_is_not_the_releases_own() {
    let desk = Desk::with_image_release(1);
    desk.write("release/runtime_input/other.jsonl", desk.read(CASES));
    let error = Release::verify(desk.path("release/runtime_input/other.jsonl")).unwrap_err();
    assert!(error.to_string().contains("is not the release's list of cases"), "{error}");
}

#[test]
fn an_image_release_loads_as_windows_saves_it() {
    let desk = Desk::with_image_release(2);
    desk.edit(CASES, |rows| {
        rows[0]["image_path"] = json!("images\\0.gif");
        rows[0]["case_id"] = json!(" c0 ");
        rows[1]["case_id"] = json!(7);
        rows[1]["image_sha256"] = rows[1]["image_sha256"].as_str().unwrap().to_uppercase().into();
    });
    for file in [CASES, MANIFEST] {
        desk.write(file, format!("\u{FEFF}{}\r\n", desk.read(file).replace('\n', "\r\n")));
    }
    for path in ["release", MANIFEST, CASES] {
        let release = Release::verify(desk.path(path)).unwrap();
        assert_eq!(release.case_ids().map(|id| id.as_str()).collect::<Vec<_>>(), ["c0", "7"]);
        assert_eq!(release.tasks::<release_guard::verdict::VerdictTask>().unwrap().len(), 2);
    }
}
