//! Formats the numbers and text that the terminal, the page and the workbook share.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rollout_core::stats::Interval;
use rollout_core::{Mark, Scoring, TaskId};
use serde_json::Value;

use crate::compare::Test;
use crate::{Comparison, Report};

/// Below this many changed tasks, a bootstrap interval is too narrow.
const FEW_CHANGES: usize = 10;
/// Below this many changed families, not even a change of all in one direction is significant.
const FEW_FAMILIES: usize = 6;

/// The longest text of an episode that is shown.
pub(crate) const MAX_TEXT_LEN: usize = 200_000;

/// A label and its value.
pub(crate) type Fact = (String, String);

/// Formats a percentage. As on the page, halves round up, even if floating point left them just
/// below.
pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0 + 1e-9)
}

pub(crate) fn range(interval: Interval) -> String {
    format!("{} to {}", percent(interval.low), percent(interval.high))
}

/// A change in percentage points, with its sign.
pub(crate) fn points(change: f64) -> String {
    format!("{:+.1}", change * 100.0 + 1e-9_f64.copysign(change)).replace("-0.0", "+0.0")
}

pub(crate) fn dollars(amount: f64) -> String {
    if amount < 1.0 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}

pub(crate) fn p_value(p_value: f64) -> String {
    if p_value < 1e-4 { "< 0.0001".to_owned() } else { format!("{p_value:.4}") }
}

pub(crate) fn number(count: u64) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn families(count: u64) -> String {
    format!("{} {}", number(count), if count == 1 { "family" } else { "families" })
}

pub(crate) fn ids(ids: &[TaskId], max_len: usize) -> String {
    let named: Vec<_> =
        ids.iter().take(max_len).map(|id| id.as_str().escape_debug().to_string()).collect();
    match ids.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {} more", named.join(", "), number(more as u64)),
    }
}

/// Text as it is, and any other value as JSON.
pub(crate) fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

pub(crate) fn setting(value: &Value) -> String {
    match plain(value) {
        _ if value.is_null() => "not set".to_owned(),
        digest if digest.starts_with("sha256:") => format!("{digest:.19}"),
        text => text.into_owned(),
    }
}

pub(crate) fn rules(scoring: &Scoring) -> String {
    let options = scoring.options.iter().map(|(name, value)| format!(", {name} {}", plain(value)));
    format!("{} (evaluator {}{})", scoring.protocol, scoring.version, options.collect::<String>())
}

/// Cuts `text` to `max_len` UTF-16 units, the note on the cut included.
pub(crate) fn cut(text: &str, max_len: usize) -> Cow<'_, str> {
    if text.len() <= max_len || text.encode_utf16().count() <= max_len {
        return text.into();
    }
    let note = format!("… [cut from {} characters]", number(text.chars().count() as u64));
    let mut used = note.chars().count();
    let kept = text.chars().take_while(|c| {
        used += c.len_utf16();
        used <= max_len
    });
    (kept.collect::<String>() + &note).into()
}

/// Counts, the largest first.
pub(crate) fn ranked(counts: &BTreeMap<String, u64>) -> Vec<(&str, u64)> {
    let mut ranked: Vec<_> = counts.iter().map(|(name, &count)| (name.as_str(), count)).collect();
    ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    ranked
}

fn fact(label: &str, text: impl Into<String>) -> Fact {
    (label.to_owned(), text.into())
}

pub(crate) fn caveats(marks: &BTreeSet<Mark>, training_prohibited: bool) -> Vec<Fact> {
    let explain = |mark: &Mark| {
        let name = mark.to_string();
        let meaning = match name.as_str() {
            _ if *mark == Mark::GOLD_ASSISTED => "The agent was given feedback from the gold.",
            _ if *mark == Mark::UNCONFINED => "Model-written code could have read the gold.",
            _ if *mark == Mark::WEB_ACCESS => "The agent could reach the web.",
            _ if *mark == Mark::MIXED_VERSIONS => "Its episodes ran under different software.",
            _ if *mark == Mark::RETRIED_FAILURES => "The agent's own failures got new attempts.",
            "chosen-for-failing" => {
                "Its tasks are another run's failures, so chance alone makes it look better than that run."
            }
            "oracle-pages" => "The agent was shown the pages that hold the answer.",
            _ => "Compare these scores only with others that have this mark.",
        };
        fact(&name, meaning)
    };
    let ban = "This is test data. Keep it, and every report on it, out of training.";
    let ban = training_prohibited.then(|| fact("training prohibited", ban));
    ban.into_iter().chain(marks.iter().map(explain)).collect()
}

impl Report {
    /// What a reader must know before trusting or passing on the scores.
    pub(crate) fn caveats(&self) -> Vec<Fact> {
        let warnings = self.warnings.iter().map(|warning| fact("warning", warning));
        let alone = |hard| format!("On first attempts alone, hard is {}.", percent(hard));
        let first = self.first_attempt_hard.map(|hard| fact("first attempts", alone(hard)));
        warnings.chain(caveats(&self.marks, self.training_prohibited)).chain(first).collect()
    }

    /// What was run.
    pub(crate) fn identity(&self) -> Vec<Fact> {
        let info = &self.info;
        let chosen = ["mode", "agent", "model"]
            .into_iter()
            .filter_map(|name| Some(fact(name, setting(info.settings.identity.get(name)?))));
        let protocol =
            info.scoring.as_ref().map_or("none: outputs are only collected".into(), rules);
        let mut facts = Vec::from_iter(info.label.as_ref().map(|label| fact("label", label)));
        facts.push(fact("benchmark", &info.benchmark));
        let skill = info.skill_name().map(|name| fact("skill", name));
        facts.extend(chosen.chain(skill).chain([fact("protocol", protocol)]));
        for (name, date) in [("started", &info.started_at), ("ended", &info.ended_at)] {
            facts.extend(date.as_ref().map(|date| fact(name, date.to_string())));
        }
        facts.extend(info.shard.map(|shard| fact("shard", shard.to_string())));
        facts.extend(self.scores.families.map(|count| {
            fact("families", format!("{} scored; intervals go by family", number(count)))
        }));
        facts
    }

    pub(crate) fn tokens(&self) -> String {
        let usage = &self.usage;
        let part = |count, what| match count {
            0 => String::new(),
            count => format!(" ({} {what})", number(count)),
        };
        let unreported = match usage.unreported_replies {
            0 => String::new(),
            1 => ", and 1 reply with no count".to_owned(),
            replies => format!(", and {} replies with no count", number(replies)),
        };
        let judge = self.judge_usage.map_or_else(String::new, |judge| {
            let (input, output) = (number(judge.input_tokens), number(judge.output_tokens));
            format!("; the judge used {input} in and {output} out, which the cost leaves out")
        });
        format!(
            "{} in{}, {} out{}{unreported}{judge}",
            number(usage.input_tokens),
            part(usage.cached_input_tokens, "cached"),
            number(usage.output_tokens),
            part(usage.reasoning_tokens, "reasoning"),
        )
    }

    pub(crate) fn cost(&self) -> String {
        match self.cost_usd {
            Some(amount) => dollars(amount),
            None if self.usage.unreported_replies > 0 => "unknown: token counts are missing".into(),
            None => "unknown: no prices were given".into(),
        }
    }
}

impl Comparison {
    pub(crate) fn caveats(&self) -> Vec<Fact> {
        let sides = [("A", &self.a), ("B", &self.b)].into_iter().flat_map(|(name, side)| {
            let found = caveats(&side.marks, side.training_prohibited).into_iter();
            found.map(move |(label, text)| (format!("{name}: {label}"), text))
        });
        sides.collect()
    }

    /// The finding in a sentence. The test decides, and not the interval.
    pub(crate) fn verdict(&self) -> &'static str {
        if self.gained.is_empty() && self.lost.is_empty() {
            return "No paired task changed.";
        }
        let clear = self.p_value.is_some_and(|p_value| p_value < 0.05);
        match (clear, self.difference > 0.0) {
            (true, true) => "B is better than A, by more than chance would explain.",
            (true, false) => "B is worse than A, by more than chance would explain.",
            (false, _) => "Chance could explain the difference.",
        }
    }

    fn has_few_changed_families(&self) -> bool {
        self.changed_families.is_some_and(|changed| changed < FEW_FAMILIES)
    }

    pub(crate) fn pairing(&self) -> String {
        let mut paired = counted(self.paired, "task");
        paired.extend(self.families.map(|count| format!(" of {}", families(count))));
        if [self.only_a, self.only_b, self.neither] == [0; 3] {
            return format!("{paired} scored in both; none left out");
        }
        format!(
            "{paired} scored in both; left out: {} only in A, {} only in B, {} in neither",
            number(self.only_a),
            number(self.only_b),
            number(self.neither)
        )
    }

    pub(crate) fn spread(&self) -> String {
        let few = self.gained.len() + self.lost.len() < FEW_CHANGES;
        let doubt = match self.families {
            // The interval of a single family is already as wide as it can be.
            Some(1) => "",
            _ if few => " (likely too narrow: few tasks changed)",
            _ if self.has_few_changed_families() => " (likely too narrow: few families changed)",
            _ => "",
        };
        let Interval { low, high } = self.interval;
        format!("95% interval {} to {}{doubt}", points(low), points(high))
    }

    pub(crate) fn test(&self) -> String {
        let name = match self.test {
            Test::McNemar => "McNemar",
            _ if self.families.is_some() => "permutation by family",
            _ => "paired permutation",
        };
        let is_sampled = self.test == Test::Permutation { is_exact: false };
        let value = p_value(self.p_value.unwrap_or(1.0));
        let equals = if value.starts_with('<') { "" } else { "= " };
        format!("p {equals}{value} ({name}, {})", if is_sampled { "sampled" } else { "exact" })
    }
}
