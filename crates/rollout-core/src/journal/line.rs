//! The frame around each record: `{"crc":"XXXXXXXX","n":N,"record":...}`.
//!
//! The CRC-32 covers everything after its own comma. `n` counts lines from 1, which shows up a
//! line that was removed, repeated or moved.

use std::io::Write;
use std::ops::Range;

pub(super) const START: &[u8] = br#"{"crc":""#;
const COVERED_FROM: usize = START.len() + 10;

/// Where a record's JSON lies in the file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(super) offset: u64,
    pub(super) len: usize,
}

impl Span {
    pub(super) fn new(base: u64, range: &Range<usize>) -> Self {
        Self { offset: base + range.start as u64, len: range.len() }
    }
}

/// Appends a whole line to `out`, and gives the record's place in it.
pub(super) fn encode(out: &mut Vec<u8>, number: u64, record: &[u8]) -> Range<usize> {
    let line = out.len();
    let _ = write!(out, r#"{{"crc":"00000000","n":{number},"record":"#);
    let range = out.len()..out.len() + record.len();
    out.extend_from_slice(record);
    out.push(b'}');
    let head = head(&out[line + COVERED_FROM..]);
    out[line..line + COVERED_FROM].copy_from_slice(&head);
    out.push(b'\n');
    range
}

/// The number of an intact line, and its record's place.
pub(super) fn decode(line: &[u8]) -> Option<(u64, Range<usize>)> {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let (stated, covered) = line.split_at_checked(COVERED_FROM)?;
    if stated != head(covered) {
        return None;
    }
    let rest = covered.strip_prefix(br#""n":"#)?;
    let (digits, rest) = rest.split_at(rest.iter().position(|&byte| byte == b',')?);
    let record = rest.strip_prefix(br#","record":"#)?.strip_suffix(b"}")?;
    let end = line.len() - 1;
    Some((str::from_utf8(digits).ok()?.parse().ok()?, end - record.len()..end))
}

fn head(covered: &[u8]) -> [u8; COVERED_FROM] {
    let mut head = [0; COVERED_FROM];
    let _ = write!(&mut head[..], r#"{{"crc":"{:08x}","#, crc32fast::hash(covered));
    head
}
