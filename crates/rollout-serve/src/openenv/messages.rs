//! The messages `reset`, `step`, `state` and `close`, with conversations in OpenAI's chat form.

use llm_client::Request;
use rollout_core::{Conversation, Observation, Turn};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::play::{Play, Stepped, Verdict};
use crate::refusal::{Refusal, fields, parse};
use crate::server::Shared;
use crate::tasks::Choice;

/// One client's episode.
pub(super) struct Player<'a> {
    shared: &'a Shared,
    play: Option<Play>,
    tools: Value,
    /// The client's own name for the episode.
    episode_id: Option<String>,
}

impl<'a> Player<'a> {
    pub(super) fn new(shared: &'a Shared) -> Self {
        Self { shared, play: None, tools: Value::Null, episode_id: None }
    }

    /// Gives `None` if the client is done.
    pub(super) async fn answer(&mut self, message: &[u8]) -> Option<Value> {
        let mut message = match parse(message) {
            Ok(message) => message,
            Err(refusal) => return Some(error("INVALID_JSON", &refusal.message)),
        };
        let data = message.get_mut("data").map(Value::take).filter(|data| !data.is_null());
        let data = data.unwrap_or_else(|| json!({}));
        let answer = match message["type"].as_str() {
            Some("reset") => self.reset(data).await,
            Some("step") => self.step(data).await,
            Some("state") => Ok(self.state()),
            Some("close") => return None,
            _ => Ok(error("UNKNOWN_TYPE", "`type` must be reset, step, state or close")),
        };
        Some(answer.unwrap_or_else(|Refusal { status, message }| {
            let is_fault = status.is_server_error();
            error(if is_fault { "EXECUTION_ERROR" } else { "VALIDATION_ERROR" }, &message)
        }))
    }

    async fn reset(&mut self, data: Value) -> Result<Value, Refusal> {
        // Even if this fails, no later step may be taken for one of the earlier task.
        *self = Self::new(self.shared);
        let episode_id = data["episode_id"].as_str().map(|id| format!("{id:.255}"));
        let task = self.shared.tasks.choose(fields::<Choice>(data)?)?;
        let (play, conversation) = Play::start(self.shared, task).await?;
        let mut chat = Request::new(&conversation).to_chat();
        (self.play, self.tools, self.episode_id) = (Some(play), chat["tools"].take(), episode_id);
        Ok(self.observation(chat["messages"].take(), None))
    }

    async fn step(&mut self, action: Value) -> Result<Value, Refusal> {
        let over = || Refusal::invalid("no episode is open; `reset` starts one");
        let play = self.play.as_mut().ok_or_else(over)?;
        let stepped = play.step(&*self.shared.episodes, |so_far| turn(so_far, action)).await?;
        let Stepped { observations, verdict } = stepped.ok_or_else(over)?;
        let message = |Observation { call_id, text, .. }| match call_id {
            Some(id) => json!({"role": "tool", "tool_call_id": id, "content": text}),
            None => json!({"role": "user", "content": text}),
        };
        Ok(self.observation(observations.into_iter().map(message).collect(), verdict))
    }

    /// `messages` are only the new ones, since trainers append them to what they have.
    fn observation(&self, messages: Value, verdict: Option<Verdict>) -> Value {
        let metadata = verdict.as_ref().map_or_else(|| json!({}), |verdict| json!(verdict));
        let data = json!({
            "observation": {"messages": messages, "tools": self.tools, "metadata": metadata},
            "reward": verdict.as_ref().map(|verdict| verdict.reward),
            "done": verdict.is_some(),
            "metadata": metadata,
        });
        json!({"type": "observation", "data": data})
    }

    fn state(&self) -> Value {
        let play = self.play.as_ref();
        let data = json!({
            "episode_id": self.episode_id,
            "task_id": play.map(|play| &play.task),
            "step_count": play.map_or(0, |play| play.turns),
            "done": play.is_some_and(Play::is_over),
        });
        json!({"type": "state", "data": data})
    }
}

fn error(code: &str, message: &str) -> Value {
    json!({"type": "error", "data": {"code": code, "message": message}})
}

/// An action in another form is the trainer's mistake, so it must not be scored as an empty reply.
fn turn(conversation: &Conversation, action: Value) -> Result<Turn, Refusal> {
    #[derive(Deserialize)]
    struct Action {
        #[serde(default)]
        content: Value,
        tool_calls: Option<Vec<Map<String, Value>>>,
        finish_reason: Option<String>,
    }

    if action.get("content").or(action.get("tool_calls")).is_none() {
        return Err(Refusal::invalid("an action is a reply, with `content` or `tool_calls`"));
    }
    let Action { content, tool_calls, finish_reason } = fields(action)?;
    if !matches!(content, Value::Null | Value::String(_) | Value::Array(_)) {
        return Err(Refusal::invalid("content: expected text"));
    }
    // A call may also have its `name` and `arguments` at the top.
    let nested = |call: Map<_, _>| match call.contains_key("function") {
        true => Value::Object(call),
        false => json!({"id": call.get("id"), "function": call}),
    };
    let calls: Value = tool_calls.into_iter().flatten().map(nested).collect();
    let reason = finish_reason.filter(|reason| matches!(&**reason, "length" | "content_filter"));
    let message = json!({"content": content, "tool_calls": calls});
    let completion = json!({"choices": [{"message": message, "finish_reason": reason}]});
    let turn = Request::new(conversation).read_chat(completion);
    turn.map_err(|error| Refusal::invalid(error.to_string()))
}
