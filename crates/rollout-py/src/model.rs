//! A Python callable as the model.

use llm_client::{Model, ModelError, Request};
use rollout_core::{Settings, Turn, async_trait};
use serde_json::{Map, Value};

use crate::host::Host;

/// The package calls it for each event of its `topic`.
pub(crate) struct Callable {
    settings: Settings,
    token_ids: bool,
    topic: &'static str,
    host: Host,
}

impl Callable {
    pub(crate) fn new(
        name: &str,
        options: &Map<String, Value>,
        topic: &'static str,
        host: Host,
    ) -> Self {
        let settings = Settings::new()
            .with("model", format!("python/{name}"))
            .with("max_output_tokens", options.get("max_output_tokens").cloned());
        let token_ids = options.get("token_ids").is_some_and(|wanted| wanted == true);
        Self { settings, token_ids, topic, host }
    }
}

#[async_trait]
impl Model for Callable {
    fn settings(&self) -> Settings {
        self.settings.clone()
    }

    fn gives_token_ids(&self) -> bool {
        self.token_ids
    }

    async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        request.read_chat(self.host.ask(self.topic, "", &request.to_chat()).await?)
    }
}
