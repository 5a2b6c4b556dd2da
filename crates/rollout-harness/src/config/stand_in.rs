//! The agent of a dry run, where the real one cannot be built or is not named.

use rollout_core::{Agent, Capability, Fault, Session, Settings, async_trait};

/// It has the settings of a command-line agent that need not be installed, or none.
pub(super) struct StandIn(pub(super) Settings);

#[async_trait]
impl Agent for StandIn {
    fn settings(&self) -> Settings {
        self.0.clone()
    }

    fn supports(&self, _: Capability) -> bool {
        true
    }

    fn can_resume(&self) -> bool {
        false
    }

    async fn run(&self, _: &mut Session<'_>) -> Result<(), Fault> {
        Err(Fault::fatal("a dry run calls no agent"))
    }
}
