//! A prompt's token ids, stored as a change to the tokens of the turn before.
//!
//! Each prompt repeats the conversation so far, so whole prompts would make the journal grow with
//! the square of the turns. A shared prefix is not enough to avoid that, since a chat template may
//! change the start of a prompt too, as when it states the time.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Tokens;

/// How many ids must agree for a copy to be found after the first difference.
const BLOCK: usize = 16;

/// A prompt in terms of its base, which is an earlier turn's prompt followed by its reply.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PromptDelta {
    pieces: Vec<Piece>,
    /// Of the whole prompt. After a repair the base may be another turn than it was.
    crc: u32,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Piece {
    /// A stretch of the base. All copies together are no longer than the base, so a short record
    /// cannot stand for a huge prompt.
    Copy {
        from: usize,
        len: usize,
    },
    Ids(Vec<u32>),
}

impl PromptDelta {
    pub(crate) fn new(prompt: &[u32], earlier: &Tokens) -> Self {
        let base = base(earlier);
        // In reverse, so that a block which occurs twice is known by its first place.
        let blocks: HashMap<_, _> = base.chunks_exact(BLOCK).zip(0..base.len()).rev().collect();
        let (mut pieces, mut at, mut allowance) = (Vec::new(), 0, base.len());
        while let rest @ [next, ..] = &prompt[at..] {
            let block = rest.get(..BLOCK).and_then(|block| blocks.get(block));
            let from = block.filter(|_| at > 0).map_or(0, |number| number * BLOCK);
            let agreeing = rest.iter().zip(&base[from..]).take_while(|(ours, its)| ours == its);
            let len = if at == 0 || block.is_some() { agreeing.take(allowance).count() } else { 0 };
            match pieces.last_mut() {
                _ if len > 0 => pieces.push(Piece::Copy { from, len }),
                Some(Piece::Ids(ids)) => ids.push(*next),
                _ => pieces.push(Piece::Ids(vec![*next])),
            }
            (at, allowance) = (at + len.max(1), allowance - len);
        }
        Self { pieces, crc: crc(prompt) }
    }

    /// The prompt; `None` if `earlier` is not the turn that this was made from.
    pub(crate) fn apply(&self, earlier: &Tokens) -> Option<Vec<u32>> {
        let base = base(earlier);
        let (mut prompt, mut allowance) = (Vec::new(), base.len());
        for piece in &self.pieces {
            prompt.extend_from_slice(match *piece {
                Piece::Copy { from, len } => {
                    allowance = allowance.checked_sub(len)?;
                    base.get(from..)?.get(..len)?
                }
                Piece::Ids(ref ids) => ids,
            });
        }
        prompt.shrink_to_fit();
        (crc(&prompt) == self.crc).then_some(prompt)
    }
}

fn base(earlier: &Tokens) -> Vec<u32> {
    [earlier.prompt_ids.as_slice(), &earlier.ids].concat()
}

fn crc(ids: &[u32]) -> u32 {
    crc32fast::hash(&ids.iter().flat_map(|id| id.to_le_bytes()).collect::<Vec<_>>())
}
