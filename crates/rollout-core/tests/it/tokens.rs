//! How the journal keeps token ids.

use std::fs;
use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use rollout_core::*;
use tempfile::tempdir;

use crate::game::*;

type Turns = Vec<Option<Tokens>>;

fn ids(dice: &mut Rng, count: usize, vocabulary: u32) -> Vec<u32> {
    (0..count).map(|_| u32::MAX - dice.u32(..vocabulary)).collect()
}

fn tokens(prompt: &[u32], reply: Vec<u32>) -> Tokens {
    let mut tokens = Tokens::default();
    tokens.logprobs = reply.iter().map(|&id| -f64::from(id % 977) / 977.0).collect();
    (tokens.prompt_ids, tokens.ids) = (prompt.to_vec(), reply);
    tokens
}

fn stretch(dice: &mut Rng, of: &[u32]) -> Range<usize> {
    let start = dice.usize(..=of.len());
    start..dice.usize(start..=of.len())
}

/// Turns whose prompts are edited in every way. With a small vocabulary, much repeats by chance.
fn any_turns(dice: &mut Rng) -> Turns {
    let (vocabulary, mut prompt) = ([1, 2, 150_000][dice.usize(..3)], Vec::new());
    let turn = |_| {
        for _ in 0..dice.usize(..4) {
            let (at, part) = (dice.usize(..=prompt.len()), stretch(dice, &prompt));
            let count = dice.usize(..80);
            match dice.u8(..5) {
                0 => drop(prompt.drain(part)),
                1 => prompt.extend_from_within(part),
                2 => prompt.rotate_left(at),
                3 => drop(prompt.splice(at..at, ids(dice, count, vocabulary))),
                _ => prompt.extend(ids(dice, count, vocabulary)),
            }
        }
        let count = dice.usize(..40);
        let tokens = tokens(&prompt, ids(dice, count, vocabulary));
        prompt.extend(&tokens.ids);
        (dice.u8(..8) > 0).then_some(tokens)
    };
    (0..8).map(turn).collect()
}

/// Plays one episode with these tokens, or resumes it, and gives the number of requests.
async fn play_with(folder: &Path, turns: &Turns) -> usize {
    let (script, count) = (turns.clone(), turns.len());
    let player = Player::new(move |asked| {
        let mut turn = Turn::new("2");
        if asked.turn + 1 < count {
            turn = turn.with_tool_call(ToolCall::new("call", "count", "{}"));
        }
        turn.tokens.clone_from(&script[asked.turn]);
        Ok(turn)
    });
    run(&player, options(folder).max_turns(count as u32), 1).await.unwrap();
    player.asked().len()
}

fn recorded(folder: &Path) -> (Turns, bool) {
    let episode = RunFolder::open(folder).unwrap().episode(&"t0".into(), 0).unwrap();
    let turns = episode.conversation.exchanges.into_iter().map(|exchange| exchange.turn.tokens);
    (turns.collect(), episode.has_lost_turns)
}

fn is_turn(line: &str) -> bool {
    line.contains(r#""event":{"turn""#)
}

#[tokio::test]
async fn any_ids_come_back_unchanged_also_from_a_journal_that_was_cut() {
    for seed in 0..40 {
        let (folder, mut dice) = (tempdir().unwrap(), Rng::with_seed(seed));
        let (folder, turns) = (folder.path(), any_turns(&mut dice));
        play_with(folder, &turns).await;
        assert_eq!(recorded(folder), (turns.clone(), false), "seed {seed}");

        let journal = fs::read_to_string(folder.join("journal.jsonl")).unwrap();
        let lines: Vec<_> = journal.split_inclusive('\n').collect();
        let kept = &lines[..dice.usize(..lines.len())];
        fs::write(folder.join("journal.jsonl"), kept.concat()).unwrap();
        let paid = kept.iter().filter(|line| is_turn(line)).count();
        assert_eq!(play_with(folder, &turns).await, turns.len() - paid, "seed {seed}");
        assert_eq!(recorded(folder), (turns, false), "seed {seed}");
    }
}

#[tokio::test]
async fn a_lost_turn_is_known_and_never_gives_another_turn_wrong_ids() {
    for seed in 0..24 {
        let (folder, turns) = (tempdir().unwrap(), any_turns(&mut Rng::with_seed(seed)));
        let (folder, lost) = (folder.path(), seed as usize % turns.len());
        play_with(folder, &turns).await;
        let journal = fs::read_to_string(folder.join("journal.jsonl")).unwrap();
        let line = journal.lines().filter(|line| is_turn(line)).nth(lost).unwrap();
        fs::write(folder.join("journal.jsonl"), journal.replace(line, "damaged")).unwrap();
        repair(folder).unwrap();

        let (left, has_lost_turns) = recorded(folder);
        assert!(has_lost_turns, "seed {seed}");
        assert_eq!(left[..lost], turns[..lost], "seed {seed}");
        for (now, was) in left[lost..].iter().zip(&turns[lost + 1..]) {
            assert!(now.is_none() || now == was, "seed {seed}");
        }
    }
}

/// What a chat template does to the last prompt and reply, before the observation is added.
type Template = fn(&mut Vec<u32>, &[u32], u32);

async fn journal_bytes(template: Template, count: u32) -> u64 {
    let (folder, mut dice) = (tempdir().unwrap(), Rng::with_seed(5));
    let mut prompt = ids(&mut dice, 100, 150_000);
    let turn = |number| {
        let tokens = tokens(&prompt, ids(&mut dice, 50, 150_000));
        template(&mut prompt, &tokens.ids, number);
        prompt.extend(ids(&mut dice, 100, 150_000));
        Some(tokens)
    };
    let turns = (0..count).map(turn).collect();
    play_with(folder.path(), &turns).await;
    assert_eq!(recorded(folder.path()).0, turns);
    folder.path().join("journal.jsonl").metadata().unwrap().len()
}

#[tokio::test]
async fn the_journal_grows_in_proportion_to_the_turns() {
    let templates: [(_, Template); 4] = [
        ("appends", |prompt, reply, _| prompt.extend(reply)),
        ("drops reasoning", |prompt, reply, _| {
            prompt.truncate(prompt.len() - 2);
            prompt.extend(&reply[30..]);
        }),
        ("states the time", |prompt, reply, number| {
            prompt[0] = number;
            prompt.extend(reply);
        }),
        ("forgets the oldest", |prompt, reply, _| {
            prompt.drain(20..57);
            prompt.extend(reply);
        }),
    ];
    for (name, template) in templates {
        let (short, long) = (journal_bytes(template, 15).await, journal_bytes(template, 60).await);
        // With whole prompts it would be 14 times as long.
        assert!(long < short * 9 / 2, "a template that {name}: {short} and {long} bytes");
    }
}
