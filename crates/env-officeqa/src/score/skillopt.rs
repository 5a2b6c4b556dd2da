//! SkillOpt's scorer: exact match and token F1.

use std::collections::HashMap;

use crate::text::{replace_words, tokens};

const IGNORED: [&str; 7] =
    ["million", "millions", "billion", "billions", "dollar", "dollars", "nominal"];

/// The verdict of [`score_skillopt`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TokenScore {
    /// Whether both have the same tokens in the same order.
    pub exact: bool,
    /// F1 over the tokens, from 0 to 1.
    pub f1: f64,
}

/// Scores a prediction as SkillOpt 0.2.0 does. It ignores case, most punctuation and some units.
///
/// ```
/// use env_officeqa::score_skillopt;
///
/// assert!(score_skillopt("5 million", "$5 billion").exact);
/// assert_eq!(score_skillopt("April 1970", "May 1970").f1, 0.5);
/// ```
pub fn score_skillopt(gold: &str, predicted: &str) -> TokenScore {
    let (gold, predicted) = (normalize(gold), normalize(predicted));
    let (gold, predicted): (Vec<_>, Vec<_>) =
        (tokens(&gold).collect(), tokens(&predicted).collect());
    if gold == predicted {
        return TokenScore { exact: true, f1: 1.0 };
    }
    let mut counts = HashMap::<&str, [usize; 2]>::new();
    for (side, tokens) in [&gold, &predicted].into_iter().enumerate() {
        tokens.iter().for_each(|token| counts.entry(token).or_default()[side] += 1);
    }
    let shared = counts.values().map(|[a, b]| a.min(b)).sum::<usize>() as f64;
    let (precision, recall) = (shared / predicted.len() as f64, shared / gold.len() as f64);
    let f1 = if shared == 0.0 { 0.0 } else { 2.0 * precision * recall / (precision + recall) };
    TokenScore { exact: false, f1 }
}

fn normalize(text: &str) -> String {
    let mut text = text.to_lowercase();
    text.retain(|c| !c.is_ascii_punctuation() || matches!(c, '.' | '-' | '%'));
    replace_words(&text, &IGNORED, " ")
}
