//! Token ids in a model's reply, in the forms of vLLM and SGLang.

use serde_json::{Value, json};

use crate::{Reply, Request};

/// The ids that a scripted model saw and sampled in one turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenIds {
    /// The prompt's.
    pub prompt: Vec<u32>,
    /// The reply's. Each has the log-probability [`TokenIds::logprob`].
    pub reply: Vec<u32>,
}

/// A server that gives token ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// The prompt's ids are on the reply, or on the first event of a stream.
    Vllm,
    /// The prompt's ids are on the choice, and a stream is refused.
    Sglang,
}

impl Engine {
    /// A model's `reply`, with `ids` if the request asks for them, and their counts as its usage.
    pub fn answer(self, request: &Request, reply: Reply, ids: TokenIds) -> Reply {
        let reply = reply.with_usage(ids.prompt.len() as u64, ids.reply.len() as u64);
        if request.body["return_token_ids"] != true {
            reply
        } else if self == Self::Sglang && request.is_streamed() {
            let message =
                "return_token_ids is not supported with streaming on /v1/chat/completions";
            let error = json!({"object": "error", "message": message, "type": "BadRequestError", "code": 400});
            Reply::status(400, error)
        } else {
            reply.said(|said| said.ids = Some((self, ids)))
        }
    }
}

impl TokenIds {
    /// The log-probability of a sampled id. It needs all the digits of an `f64`.
    pub fn logprob(id: u32) -> f64 {
        -f64::from(id) / 70_001.0
    }

    pub(crate) fn add_to_completion(&self, engine: Engine, completion: &mut Value) {
        add_sampled(&mut completion["choices"][0], &self.reply);
        let holder = match engine {
            Engine::Vllm => completion,
            Engine::Sglang => &mut completion["choices"][0],
        };
        holder["prompt_token_ids"] = json!(self.prompt);
    }

    /// Deals the reply's ids out over `chunks`, and puts one with the prompt's ids before them.
    pub(crate) fn add_to_chunks(&self, chunks: &mut Vec<Value>) {
        let shares = self.reply.chunks(self.reply.len().div_ceil(chunks.len()).max(1));
        for (chunk, share) in chunks.iter_mut().zip(shares) {
            add_sampled(&mut chunk["choices"][0], share);
        }
        let choice =
            json!({"index": 0, "delta": {"role": "assistant", "content": ""}, "logprobs": null});
        chunks.insert(0, json!({"choices": [choice], "prompt_token_ids": self.prompt}));
    }
}

fn add_sampled(choice: &mut Value, ids: &[u32]) {
    let entry = |&id| json!({"token": "t", "logprob": TokenIds::logprob(id), "top_logprobs": []});
    choice["token_ids"] = json!(ids);
    choice["logprobs"] = json!({"content": ids.iter().map(entry).collect::<Value>()});
}
