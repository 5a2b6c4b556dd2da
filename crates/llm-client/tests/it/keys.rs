//! Where keys come from, and where they must not go.

use llm_client::{Client, ClientBuilder, Model, Profile};
use rollout_testkit::{Reply, Server};

use crate::support::*;

fn profile(model: &str, server: &Server) -> Profile {
    let mut profile = Profile::default();
    (profile.model, profile.base_url) = (Some(model.to_owned()), Some(server.url()));
    profile
}

/// The credentials that a request carries.
async fn credentials(profile: Profile, server: &Server) -> Vec<String> {
    ask(&ClientBuilder::from(profile).build().unwrap()).await.unwrap();
    let headers = server.requests().pop().unwrap().headers.into_iter();
    headers
        .filter(|(name, _)| name.ends_with("key") || name == "authorization")
        .map(|(name, value)| format!("{name}: {value}"))
        .collect()
}

#[tokio::test]
async fn each_provider_reads_its_own_variable() {
    let keys = [
        ("OPENAI_API_KEY", " o\n"),
        ("AZURE_OPENAI_API_KEY", "z"),
        ("ANTHROPIC_API_KEY", "a"),
        ("GEMINI_API_KEY", "g"),
        ("MINE", "m"),
    ];
    if with_environment(&keys) {
        let server = Server::replying([Reply::text("ok")]);
        for (model, header) in [
            ("openai/m", "authorization: Bearer o"),
            ("openai-responses/m", "authorization: Bearer o"),
            ("azure/m", "api-key: z"),
            ("anthropic/m", "x-api-key: a"),
            ("gemini/m", "authorization: Bearer g"),
        ] {
            assert_eq!(credentials(profile(model, &server), &server).await, [header]);
        }
        let mut named = profile("openai/m", &server);
        named.api_key_env = Some("MINE".to_owned());
        assert_eq!(credentials(named, &server).await, ["authorization: Bearer m"]);
    }
}

#[tokio::test]
async fn a_bearer_token_may_stand_in_for_a_key() {
    if with_environment(&[
        ("AZURE_OPENAI_AD_TOKEN", "t"),
        ("ANTHROPIC_AUTH_TOKEN", "t"),
        ("GOOGLE_API_KEY", "t"),
    ]) {
        let server = Server::replying([Reply::text("ok")]);
        for model in ["azure/m", "anthropic/m", "gemini/m"] {
            assert_eq!(
                credentials(profile(model, &server), &server).await,
                ["authorization: Bearer t"]
            );
        }
    }
}

#[tokio::test]
async fn only_a_custom_server_needs_no_key() {
    if with_environment(&[("OPENAI_API_KEY", " ")]) {
        let server = Server::replying([Reply::text("ok")]);
        for (model, variable) in [
            ("openai/m", "OPENAI_API_KEY"),
            ("anthropic/m", "ANTHROPIC_API_KEY"),
            ("gemini/m", "GEMINI_API_KEY"),
            ("azure/m", "AZURE_OPENAI_ENDPOINT"),
        ] {
            assert!(Client::builder(model).build().unwrap_err().to_string().contains(variable));
            assert!(credentials(profile(model, &server), &server).await.is_empty());
        }
        for (name, shown) in [("UNSET_KEY", true), (KEY, false)] {
            let mut named = profile("openai/m", &server);
            named.api_key_env = Some(name.to_owned());
            assert_eq!(
                ClientBuilder::from(named).build().unwrap_err().to_string().contains(name),
                shown
            );
        }
    }
}

#[tokio::test]
async fn no_secret_is_shown_or_stored() {
    let server = Server::start(|request| {
        let echo = format!(
            "{:?} {} {} starts with {}",
            request.headers,
            request.query,
            request.body,
            &KEY[..20]
        );
        Reply::error([500, 401][request.number % 2], &echo)
    });
    let url = server.base_url().replace("://", "://me:hunter2-password@") + "?sig=query%2Bsecret";
    for provider in ["openai", "azure", "anthropic"] {
        let builder =
            builder(provider, &server).base_url(&url).extra_body("api_key", "body-secret");
        let client = builder.clone().build().unwrap();
        assert_eq!(client.settings().notes["base_url"], server.base_url());
        let trial = Trial::new();
        let error = trial.run(client.clone()).await.unwrap_err();
        let mut shown = format!("{builder:?} {client:?} {error} {error:?}");
        assert!(shown.contains("starts with [hidden]"), "{shown}");
        for file in ["run.json", "journal.jsonl", "results.jsonl"] {
            shown += &std::fs::read_to_string(trial.folder.path().join(file)).unwrap();
        }
        // The last is the password as a Basic header has it.
        for secret in [&KEY[..14], "hunter2", "query%2Bsecret", "body-secret", "bWU6aHVudGVy"] {
            assert!(!shown.contains(secret), "{provider} shows {secret}: {shown}");
        }
    }
    assert_eq!(server.requests()[0].param("sig").unwrap(), "query+secret");
}

#[cfg(unix)]
mod entra {
    use std::os::unix::fs::PermissionsExt;

    use llm_client::ErrorKind;

    use super::*;

    /// A client whose tokens are `token-1`, `token-2` and so on.
    fn signed_in(server: &Server, folder: &tempfile::TempDir, expires_on: u64) -> Client {
        let script = format!(
            r#"echo >> "$0"; printf '{{"accessToken": "token-%d", "expires_on": {expires_on}}}' $(wc -l < "$0")"#
        );
        let mut profile = profile("azure/m", server);
        let counter = folder.path().join("count").display().to_string();
        profile.token_command = Some(vec!["sh".into(), "-c".into(), script, counter]);
        ClientBuilder::from(profile).build().unwrap()
    }

    fn tokens(server: &Server) -> Vec<String> {
        server
            .requests()
            .iter()
            .map(|request| request.header("authorization").unwrap().replace("Bearer token-", ""))
            .collect()
    }

    #[tokio::test]
    async fn a_refused_token_is_renewed_once_for_all_requests() {
        let server = Server::start(|request| match request.header("authorization") {
            Some("Bearer token-1") => Reply::error(401, "expired"),
            _ => Reply::text("ok"),
        });
        let folder = tempfile::tempdir().unwrap();
        let client = signed_in(&server, &folder, u64::MAX);
        tokio::try_join!(ask(&client), ask(&client), ask(&client)).unwrap();
        ask(&client).await.unwrap();
        assert_eq!(tokens(&server).iter().filter(|token| *token == "2").count(), 4);
    }

    #[tokio::test]
    async fn a_second_refusal_is_fatal() {
        let server =
            Server::start(|request| Reply::error(401, request.header("authorization").unwrap()));
        let folder = tempfile::tempdir().unwrap();
        let error = ask(&signed_in(&server, &folder, u64::MAX)).await.unwrap_err();
        assert_eq!(
            (error.kind(), tokens(&server)),
            (ErrorKind::Access, vec!["1".into(), "2".into()])
        );
        assert!(!error.to_string().contains("token-"));
    }

    #[tokio::test]
    async fn an_expired_token_is_renewed_before_it_is_sent() {
        let (server, folder) =
            (Server::replying([Reply::text("ok")]), tempfile::tempdir().unwrap());
        let client = signed_in(&server, &folder, 1);
        ask(&client).await.unwrap();
        ask(&client).await.unwrap();
        assert_eq!(tokens(&server), ["1", "2"]);
    }

    #[tokio::test]
    async fn a_command_that_never_worked_is_fatal() {
        let server = Server::replying([Reply::text("ok")]);
        let mut profile = profile("azure/m", &server);
        profile.token_command =
            Some(["sh", "-c", "echo please log in >&2; exit 1"].map(String::from).into());
        let error = ask(&ClientBuilder::from(profile).build().unwrap()).await.unwrap_err();
        assert_eq!((error.kind(), server.count()), (ErrorKind::Access, 0));
        assert!(error.to_string().contains("please log in"));
    }

    #[tokio::test]
    async fn the_azure_cli_signs_in_when_there_is_no_key() {
        let (server, folder) =
            (Server::replying([Reply::text("ok")]), tempfile::tempdir().unwrap());
        let stand_in = folder.path().join("az");
        std::fs::write(&stand_in, "#!/bin/sh\necho \"$2 $6\"\n").unwrap();
        std::fs::set_permissions(&stand_in, PermissionsExt::from_mode(0o755)).unwrap();
        if with_environment(&[
            ("PATH", folder.path().to_str().unwrap()),
            ("AZURE_OPENAI_ENDPOINT", &server.url()),
        ]) {
            let mut profile = Profile::default();
            (profile.model, profile.api_version) =
                (Some("azure/m".into()), Some("2024-12-01-preview".into()));
            for scope in [None, Some("another".to_owned())] {
                profile.entra_scope = scope;
                ask(&ClientBuilder::from(profile.clone()).build().unwrap()).await.unwrap();
            }
        } else {
            let scopes = ["https://cognitiveservices.azure.com/.default", "another"];
            assert_eq!(
                tokens(&server),
                scopes.map(|scope| format!("Bearer get-access-token {scope}"))
            );
            let request = server.requests().remove(0);
            assert_eq!(
                (&*request.path, &*request.query),
                ("/openai/deployments/m/chat/completions", "api-version=2024-12-01-preview")
            );
        }
    }
}
