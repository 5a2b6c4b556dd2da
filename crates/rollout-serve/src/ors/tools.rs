//! Tools and their calls. A reward comes only with a tool's result, so a reply is a tool too.

use rollout_core::{Opening, Tool, ToolCall, Turn};
use serde_json::{Map, Value, json};

use super::text_block;
use crate::play::Stepped;

const SUBMIT: &str = "submit";
const ANSWER: &str = "answer";
const ABOUT_SUBMIT: &str =
    "Hands in your reply. A reply counts only if it is given through this tool.";
const ABOUT_ANSWER: &str = "The whole text of your reply, in the form that the task asks for, \
                            with any tags or code block.";

/// A call that is no turn. The client hands it back to the model as an error.
pub(super) fn rejection(reason: &str, error: &str) -> Value {
    json!({"ok": false, "reason": reason, "error": error})
}

/// The episode's tools and `submit(answer)`. A `submit` of its own gains an optional `answer`.
fn offered(opening: &Opening) -> Vec<Tool> {
    let mut tools = opening.tools.clone();
    match tools.iter_mut().find(|tool| tool.name == SUBMIT) {
        Some(own) if !has_answer(own) => {
            let schema = own.parameters.as_object_mut();
            let properties = schema.map(|schema| schema.entry("properties").or_insert(json!({})));
            if let Some(Value::Object(properties)) = properties {
                let answer = json!({"type": "string", "description": "Any last words."});
                properties.insert(ANSWER.to_owned(), answer);
            }
        }
        Some(_) => {}
        None => {
            let properties = json!({ANSWER: {"type": "string", "description": ABOUT_ANSWER}});
            let schema = json!({"type": "object", "properties": properties, "required": [ANSWER]});
            tools.push(Tool::new(SUBMIT, ABOUT_SUBMIT, schema));
        }
    }
    tools
}

fn has_answer(tool: &Tool) -> bool {
    !tool.parameters["properties"][ANSWER].is_null()
}

fn required(tool: &Tool) -> &[Value] {
    tool.parameters["required"].as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn list(opening: &Opening) -> Value {
    let tools = offered(opening);
    // A client may pass a reply that calls no tool on to this one.
    let terminal = (tools.iter())
        .find(|tool| tool.name == SUBMIT && required(tool).iter().all(|name| name == ANSWER))
        .map(|tool| json!({"name": SUBMIT, "arg": ANSWER, "description": tool.description}));
    let spec = |Tool { name, description, parameters, .. }| json!({"name": name, "description": description, "input_schema": parameters});
    json!({"tools": tools.into_iter().map(spec).collect::<Value>(), "terminal_tool": terminal})
}

/// The turn that a call stands for, or its [rejection].
pub(super) fn turn(
    opening: &Opening,
    id: &str,
    name: &str,
    mut input: Map<String, Value>,
) -> Result<Turn, Value> {
    let mut take_answer = || match input.remove(ANSWER)? {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    };
    let (tool, text) = match opening.tools.iter().find(|tool| tool.name == name) {
        Some(tool) if name == SUBMIT && !has_answer(tool) => (tool, take_answer()),
        Some(tool) => (tool, None),
        None if name == SUBMIT => {
            let missing = || rejection("input_validation", "`submit` needs an `answer`.");
            return take_answer().map(Turn::new).ok_or_else(missing);
        }
        None => {
            let names: Vec<_> = offered(opening).into_iter().map(|tool| tool.name).collect();
            let error = format!("There is no tool `{name:.100}`. Use {}.", names.join(", "));
            return Err(rejection("not_found", &error));
        }
    };
    // TRL sends a null for each optional argument that the model has left out.
    input.retain(|name, value| !value.is_null() || required(tool).iter().any(|it| it == name));
    let call = ToolCall::new(id, name, Value::Object(input).to_string());
    Ok(Turn::new(text.unwrap_or_default()).with_tool_call(call))
}

pub(super) fn result(Stepped { observations, verdict }: &Stepped) -> Value {
    let mut blocks: Vec<_> = observations.iter().map(|seen| text_block(&seen.text)).collect();
    if blocks.is_empty() && verdict.is_some() {
        blocks.push(text_block("The episode is over."));
    }
    let output = json!({
        "blocks": blocks,
        "metadata": verdict,
        "reward": verdict.as_ref().map(|verdict| verdict.reward),
        "finished": verdict.is_some(),
    });
    json!({"ok": true, "output": output})
}
