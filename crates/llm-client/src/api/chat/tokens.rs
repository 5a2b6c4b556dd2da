//! Token ids and log-probabilities, as vLLM and SGLang give them.

use rollout_core::{Tokens, Usage};
use serde_json::Value;

use crate::json::items;

/// SGLang has used both names for the reply's ids.
const REPLY_IDS: [&str; 2] = ["token_ids", "response_token_ids"];

/// Adds the fields that ask for them to a request.
pub(super) fn ask(fields: &mut Value) {
    fields["return_token_ids"] = true.into();
    fields["logprobs"] = true.into();
    fields["top_logprobs"] = 0.into();
}

/// Gathers them from a plain reply, or from the events of a stream.
#[derive(Default)]
pub(super) struct Gatherer {
    tokens: Tokens,
    is_streamed: bool,
    /// Whether something stood in the place of an id or a log-probability.
    is_garbled: bool,
}

impl Gatherer {
    /// Takes a reply or an event, and says whether it held a sampled token.
    pub(super) fn take(&mut self, reply: &Value, choice: &Value) -> bool {
        let id = |id: &Value| u32::try_from(id.as_u64()?).ok();
        let logprob = |entry: &Value| entry["logprob"].as_f64();
        // vLLM puts the prompt's ids on the reply, and SGLang on the choice.
        let prompt = first_list([reply, choice].map(|holder| &holder["prompt_token_ids"]));
        let ids = first_list(REPLY_IDS.map(|name| &choice[name]));
        let Tokens { prompt_ids, ids: all_ids, logprobs, .. } = &mut self.tokens;
        let is_sound = (!prompt_ids.is_empty() || extend(prompt_ids, prompt, id))
            && extend(all_ids, ids, id)
            && extend(logprobs, items(&choice["logprobs"]["content"]), logprob);
        self.is_garbled |= !is_sound;
        self.is_streamed |= choice["delta"].is_object();
        !ids.is_empty()
    }

    /// All of the turn's tokens, or `None`. A part of them would train on text that was never
    /// sampled.
    pub(super) fn finish(self, usage: Option<Usage>) -> Option<Tokens> {
        let Tokens { prompt_ids, ids, logprobs, .. } = &self.tokens;
        // Some versions of vLLM leave out the events that their tool parser holds back. The count
        // shows that, if it agrees on the prompt and so is no gateway's estimate.
        let lost_some = usage.filter(|_| self.is_streamed).is_some_and(|usage| {
            usage.input_tokens == prompt_ids.len() as u64 && usage.output_tokens > ids.len() as u64
        });
        let is_whole = !prompt_ids.is_empty() && !ids.is_empty() && ids.len() == logprobs.len();
        (is_whole && !lost_some && !self.is_garbled).then_some(self.tokens)
    }
}

fn first_list(places: [&Value; 2]) -> &[Value] {
    places.into_iter().map(items).find(|list| !list.is_empty()).unwrap_or_default()
}

/// Appends what `read` makes of `values`, and says whether it could read them all.
fn extend<T>(all: &mut Vec<T>, values: &[Value], read: impl Fn(&Value) -> Option<T>) -> bool {
    let expected = all.len() + values.len();
    all.extend(values.iter().map_while(read));
    all.len() == expected
}
