//! The tools as the model is told of them, and its calls of them.

use std::fmt;

use rollout_core::{Tool, ToolCall};
use serde_json::{Map, Value, json};

use super::{MAX_FILES, grep, read};

const DEFAULT_LINES: usize = 80;
const MAX_ARGUMENT_LEN: usize = 1_000;

pub(crate) fn definitions() -> Vec<Tool> {
    let text = |about: &str| json!({"type": "string", "description": about});
    let number = |about: &str| json!({"type": "integer", "description": about});
    let schema = |properties, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    vec![
        Tool::new(
            "glob",
            format!("List up to {MAX_FILES} documents whose name or path matches a pattern."),
            schema(json!({"pattern": text("A glob, such as *1953*.txt")}), &["pattern"]),
        ),
        Tool::new(
            "read",
            format!("Read lines of a document, up to {} characters at a time.", read::MAX_CHARS),
            schema(
                json!({
                    "path": text("The document"),
                    "start": number("The first line, counting from 1"),
                    "limit": number(&format!("How many lines; {DEFAULT_LINES} by default")),
                    "offset": number("Characters of the first line to skip, to go on in a line that was cut"),
                }),
                &["path"],
            ),
        ),
        Tool::new(
            "grep",
            format!(
                "Show up to {} numbered lines that hold a text, in any letter case.",
                grep::MAX_MATCHES
            ),
            schema(
                json!({
                    "pattern": text("The exact text; not a regular expression"),
                    "path": text("A document, a folder or a glob; . for every document"),
                }),
                &["pattern", "path"],
            ),
        ),
    ]
}

pub(super) enum Request {
    Glob { pattern: String },
    Read { path: String, range: read::Range },
    Grep { pattern: String, path: String },
}

impl Request {
    /// An error is a message for the model.
    pub(super) fn parse(call: &ToolCall, offered: &[Tool]) -> Result<Self, String> {
        let arguments = || Arguments::parse(&call.arguments);
        match call.name.as_str() {
            "glob" => {
                Ok(Self::Glob { pattern: arguments()?.text("pattern")?.unwrap_or("*".to_owned()) })
            }
            "read" => {
                let given = arguments()?;
                let range = read::Range {
                    start: given.number("start")?.unwrap_or(1).max(1),
                    limit: given
                        .number("limit")?
                        .filter(|&limit| limit > 0)
                        .unwrap_or(DEFAULT_LINES),
                    offset: given.number("offset")?.unwrap_or(0),
                };
                Ok(Self::Read { path: given.required("path")?, range })
            }
            "grep" => {
                let given = arguments()?;
                Ok(Self::Grep {
                    pattern: given.required("pattern")?,
                    path: given.text("path")?.unwrap_or(".".to_owned()),
                })
            }
            other => {
                let mut names: Vec<_> = offered.iter().map(|tool| tool.name.as_str()).collect();
                let (last, rest) = (names.pop().unwrap_or_default(), names.join(", "));
                Err(format!("unknown tool `{other:.100}`; the tools are {rest} and {last}"))
            }
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Glob { pattern } => write!(f, "glob(pattern={pattern:?})"),
            Self::Read { path, range: read::Range { start, limit, offset } } => {
                let offset = if *offset > 0 { format!(", offset={offset}") } else { String::new() };
                write!(f, "read(path={path:?}, start={start}, limit={limit}{offset})")
            }
            Self::Grep { pattern, path } => write!(f, "grep(pattern={pattern:?}, path={path:?})"),
        }
    }
}

struct Arguments(Map<String, Value>);

impl Arguments {
    fn parse(json: &str) -> Result<Self, String> {
        let json = if json.trim().is_empty() { "{}" } else { json };
        serde_json::from_str(json)
            .map(Self)
            .map_err(|error| format!("the arguments must be a JSON object: {error}"))
    }

    fn text(&self, name: &str) -> Result<Option<String>, String> {
        match self.0.get(name) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) if text.chars().nth(MAX_ARGUMENT_LEN).is_some() => {
                Err(format!("`{name}` is longer than {MAX_ARGUMENT_LEN} characters"))
            }
            Some(Value::String(text)) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(_) => Err(format!("`{name}` must be a string or a number")),
        }
    }

    fn required(&self, name: &str) -> Result<String, String> {
        self.text(name)?.ok_or_else(|| format!("`{name}` is missing"))
    }

    /// A negative number counts as zero.
    fn number(&self, name: &str) -> Result<Option<usize>, String> {
        let whole =
            |text: String| text.trim().parse::<f64>().ok().filter(|number| number.fract() == 0.0);
        let number = |text| {
            whole(text)
                .map(|number| number as usize)
                .ok_or(format!("`{name}` must be a whole number"))
        };
        self.text(name)?.map(number).transpose()
    }
}
