//! `rollout.toml`.

use llm_client::{ClientBuilder, Profile};
use rollout_core::{Error, Opening};
use serde_json::json;

use crate::support::*;

const FILE: &str = r#"# Modèles
[profiles.qwen]
model = "openai/Qwen/Qwen3-8B"
api_key_env = "QWEN_KEY"
temperature = 1
reasoning_effort = "low"
extra_body = { top_k = 20, chat_template_kwargs = { enable_thinking = false } }
prices = { input = 1, cached_input = 0.1, output = 4.5 }

[profiles.other]
model = "anthropic/m"
"#;

fn load(bytes: impl AsRef<[u8]>, name: &str) -> Result<Profile, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rollout.toml"), bytes).unwrap();
    Profile::load(folder.path().join("rollout.toml"), name)
}

#[tokio::test]
async fn a_profile_shapes_requests_and_can_be_overridden() {
    let profile = load(FILE, "qwen").unwrap();
    let prices = profile.prices.unwrap();
    assert_eq!((prices.input, prices.cached_input, prices.output), (1.0, Some(0.1), 4.5));
    let make = |server: &rollout_testkit::Server| {
        ClientBuilder::from(profile).base_url(server.url()).api_key(KEY).reasoning_effort("high")
    };
    let body = sent(make, Opening::new("", "Hello")).await;
    let fields = ["model", "temperature", "reasoning_effort", "top_k", "chat_template_kwargs"]
        .map(|name| &body[name]);
    assert_eq!(
        json!(fields),
        json!(["Qwen/Qwen3-8B", 1.0, "high", 20, {"enable_thinking": false}])
    );
}

#[test]
fn the_way_it_was_saved_does_not_matter() {
    let utf16: Vec<u8> =
        format!("\u{feff}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin: Vec<u8> = FILE.chars().map(|letter| letter as u8).collect();
    let texts = [
        format!("\u{feff}{FILE}"),
        FILE.replace('\n', "\r\n"),
        FILE.replace('\n', "\r"),
        FILE.replace('\n', "\r\r\n"),
    ];
    for bytes in texts.map(Vec::from).into_iter().chain([utf16, latin]) {
        assert_eq!(load(bytes, "qwen").unwrap(), load(FILE, "qwen").unwrap());
    }
}

#[test]
fn mistakes_are_named_with_their_place() {
    for (text, words) in [
        (FILE.replace("temperature", "temprature"), "line 5: unknown field `temprature`"),
        (FILE.replace("cached_input", "cached"), "line 8: unknown field `cached`"),
        (FILE.replace("[profiles.other]", "[profile.other]"), "line 10: unknown field `profile`"),
        (format!("{FILE}api_key = \"{KEY}\"\n"), "line 12: unknown field `api_key`"),
        (FILE.replace("= 1\n", "= \"hot\"\n"), "line 5: invalid type"),
        (FILE.replace("\"low\"", "low"), "line 6: "),
        (FILE.replace("4.5", "-1"), "line 2: in [profiles.qwen], prices"),
        (
            FILE.replace("profiles.qwen", "profiles.llama"),
            "no [profiles.qwen]; it has llama, other",
        ),
        (format!("{FILE}extra_body.a = {}", "[".repeat(100_000)), "line 12: "),
        ("#".repeat(2 << 20), "1 MiB"),
    ] {
        let error = load(text, "qwen").unwrap_err().to_string();
        assert!(
            error.contains("rollout.toml: ") && error.contains(words) && !error.contains(KEY),
            "{error}"
        );
    }
}
