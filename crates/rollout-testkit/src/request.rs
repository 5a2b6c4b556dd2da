//! What the server received.

use serde_json::Value;

/// One HTTP request. The helpers understand Chat Completions, Responses and Messages bodies.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// How many requests the server had before this one.
    pub number: usize,
    /// Such as `POST`.
    pub method: String,
    /// The path, without the query.
    pub path: String,
    /// What follows the `?`, still encoded.
    pub query: String,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body: null if empty, and a string if it is not JSON.
    pub body: Value,
}

impl Request {
    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The decoded value of a query parameter.
    pub fn param(&self, name: &str) -> Option<String> {
        let mut pairs = self.query.split('&').filter_map(|pair| pair.split_once('='));
        let value = pairs.find(|(key, _)| *key == name)?.1.replace('+', " ");
        let mut parts = value.split('%');
        let mut bytes = parts.next()?.as_bytes().to_vec();
        for part in parts {
            bytes.push(u8::from_str_radix(part.get(..2)?, 16).ok()?);
            bytes.extend(part[2..].bytes());
        }
        String::from_utf8(bytes).ok()
    }

    /// Whether a streamed reply is asked for.
    pub fn is_streamed(&self) -> bool {
        self.body["stream"] == true
    }

    /// The sampling seed.
    pub fn seed(&self) -> Option<u64> {
        self.body["seed"].as_u64()
    }

    /// The messages, or the input items.
    pub fn messages(&self) -> &[Value] {
        self.body["messages"]
            .as_array()
            .or(self.body["input"].as_array())
            .map_or(&[], Vec::as_slice)
    }

    /// How many replies the model has given so far in this conversation.
    pub fn assistant_turns(&self) -> usize {
        let own = |item: &Value| {
            item["role"] == "assistant"
                || matches!(
                    item["type"].as_str(),
                    Some("function_call" | "reasoning" | "web_search_call")
                )
        };
        self.messages().chunk_by(|a, b| own(a) == own(b)).filter(|run| own(&run[0])).count()
    }

    /// The system prompt.
    pub fn system(&self) -> String {
        let message = self.messages().iter().find(|message| message["role"] == "system");
        text_of(message.unwrap_or(self.body.get("instructions").unwrap_or(&self.body["system"])))
    }

    /// The text of each user message. The first is the task's prompt.
    pub fn user_messages(&self) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == "user").map(text_of).collect()
    }

    /// The text of the first user message.
    pub fn user(&self) -> String {
        self.messages()
            .iter()
            .find(|message| message["role"] == "user")
            .map(text_of)
            .unwrap_or_default()
    }

    /// The system prompt and the text of every message and tool result, joined by line breaks.
    pub fn text(&self) -> String {
        let parts =
            [&self.body["instructions"], &self.body["system"]].into_iter().chain(self.messages());
        joined(parts)
    }

    /// The text of every tool result, in order.
    pub fn tool_results(&self) -> Vec<String> {
        let with_blocks = self.messages().iter().flat_map(|message| {
            std::iter::once(message).chain(message["content"].as_array().into_iter().flatten())
        });
        with_blocks
            .filter(|item| {
                item["role"] == "tool"
                    || item["type"] == "function_call_output"
                    || item["type"] == "tool_result"
            })
            .map(text_of)
            .collect()
    }

    /// The names of the tools on offer. A provider's own tool with no name gives its type.
    pub fn tool_names(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools
            .filter_map(|tool| {
                tool["function"]["name"]
                    .as_str()
                    .or(tool["name"].as_str())
                    .or(tool["type"].as_str())
            })
            .collect()
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => joined(parts),
        Value::Object(fields) => {
            joined(["content", "text", "output"].into_iter().filter_map(|key| fields.get(key)))
        }
        _ => String::new(),
    }
}

fn joined<'a>(parts: impl IntoIterator<Item = &'a Value>) -> String {
    parts.into_iter().map(text_of).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
