//! Python functions as an agent's tools.

use rollout_core::{Context, Fault, Observation, TaskId, Tool, ToolCall, Toolbox, async_trait};
use serde::Deserialize;

use crate::host::Host;

/// The functions that `tools=` gives to a benchmark.
pub(crate) struct Functions {
    pub(crate) tools: Vec<Tool>,
    pub(crate) host: Host,
}

#[async_trait]
impl Toolbox for Functions {
    fn tools(&self) -> Vec<Tool> {
        self.tools.clone()
    }

    async fn call(&self, call: &ToolCall, _: &TaskId, _: &Context) -> Result<Observation, Fault> {
        let ToolResult { text, is_error } = self.host.ask("tool", "", call).await?;
        Ok(if is_error { Observation::error(call, text) } else { Observation::result(call, text) })
    }
}

#[derive(Deserialize)]
struct ToolResult {
    text: String,
    is_error: bool,
}
