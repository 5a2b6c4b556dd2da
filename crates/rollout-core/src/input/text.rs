//! Text in the encodings that editors and spreadsheets save.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{UTF_16BE, UTF_16LE};

use super::legacy;
use super::sheet::{COMPOUND_FILE, Sheet, ZIP};
use crate::Error;

const MAX_FILE_BYTES: u64 = 512 << 20;

/// The first bytes of the binary formats that are most often given in place of text.
const SIGNATURES: [(&[u8], &str); 5] = [
    (ZIP, "an .xlsx workbook or a zip archive"),
    (COMPOUND_FILE, "an .xls workbook or another Office file"),
    (b"\x1F\x8B", "a gzip archive"),
    (b"%PDF-", "a PDF"),
    (b"PAR1\x15", "a Parquet file"),
];

/// Reads a text file of up to 512 MiB, without its byte order mark.
///
/// UTF-8, UTF-16 and UTF-32 are recognised with or without that mark. A line that is none of them
/// is read as Windows-1252 if it looks like Western text, and is refused otherwise. So is a folder
/// or a binary file.
pub fn read_text(path: &Path) -> Result<String, Error> {
    decode_file(path, read_bytes(path)?)
}

pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let io = |error| Error::io(path, error);
    let too_large =
        || Error::input(path, format!("is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
    let metadata = path.metadata().map_err(io)?;
    if metadata.is_dir() {
        return Err(Error::input(path, "is a folder, where a file is needed"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    // A pipe has no length to check beforehand.
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(io)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}

pub(super) fn decode_file(path: &Path, bytes: Vec<u8>) -> Result<String, Error> {
    decode(bytes).map_err(|problem| Error::input(path, problem))
}

fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if let Some((_, kind)) = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(format!("is {kind}, not text; save it as text, such as CSV or JSON"));
    }
    let utf16 = |encoding: &'static encoding_rs::Encoding| {
        encoding.decode_without_bom_handling_and_without_replacement(&bytes).map(String::from)
    };
    // Without a mark, the zero bytes of a first Latin letter give the encoding away.
    let decoded = match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, ..] | [1..=255, 0, 0, 0, ..] => utf32(&bytes, u32::from_le_bytes),
        [0, 0, 0xFE, 0xFF, ..] | [0, 0, 0, 1..=255, ..] => utf32(&bytes, u32::from_be_bytes),
        [0xFF, 0xFE, ..] => utf16(UTF_16LE),
        [0xFE, 0xFF, ..] => utf16(UTF_16BE),
        _ => match zeros_by_parity(&bytes) {
            [even, odd] if odd > 4 * even && odd * 8 > bytes.len().min(SAMPLE) => utf16(UTF_16LE),
            [even, odd] if even > 4 * odd && even * 8 > bytes.len().min(SAMPLE) => utf16(UTF_16BE),
            _ => Some(String::from_utf8(bytes).or_else(|error| legacy::decode(error.as_bytes()))?),
        },
    };
    let mut text =
        decoded.ok_or("is binary, or UTF-16 or UTF-32 text that is damaged or cut short")?;
    if let Some(at) = text.find('\0') {
        return Err(format!(
            "line {}: holds a zero byte, so this is no text file",
            line_at(&text, at)
        ));
    }
    // Old Windows programs end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\x1A').len());
    text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
    Ok(text)
}

const SAMPLE: usize = 4096;

fn zeros_by_parity(bytes: &[u8]) -> [usize; 2] {
    [0, 1].map(|parity| {
        bytes.iter().take(SAMPLE).skip(parity).step_by(2).filter(|&&b| b == 0).count()
    })
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Option<String> {
    let (units, rest) = bytes.as_chunks();
    rest.is_empty().then(|| units.iter().map(|&bytes| char::from_u32(unit(bytes))).collect())?
}

/// The line, from 1, that holds the byte at `offset`.
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Without outer blank space, including the invisible kinds that pasting and joining files leave.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(is_blank)
}

/// Whether a line is a comment, or a fence left by copying from Markdown.
pub(super) fn is_comment(line: &str) -> bool {
    ["#", "// ", "```"].iter().any(|mark| line.starts_with(mark))
}

pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{FEFF}' | '\u{200B}')
}

/// A file's text, with `\n` ending every line, or a workbook's sheet and no text.
///
/// A place in it is called an offset: that of a byte of the text, or the number of a sheet's row.
pub(super) struct Source<'a> {
    pub(super) path: &'a Path,
    pub(super) text: String,
    pub(super) sheet: Option<Sheet>,
}

impl<'a> Source<'a> {
    pub(super) fn of_text(path: &'a Path, mut text: String) -> Self {
        if text.contains('\r') {
            // Python's csv module doubles the carriage return on Windows.
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
        }
        Self { path, text, sheet: None }
    }

    /// Where a slice of the text begins.
    pub(super) fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr())
    }

    pub(super) fn name_of(&self, offset: usize) -> String {
        match &self.sheet {
            Some(sheet) => format!("sheet `{:.40}`, row {offset}", sheet.name),
            None => format!("line {}", line_at(&self.text, offset)),
        }
    }

    pub(super) fn error_at(&self, offset: usize, problem: impl std::fmt::Display) -> Error {
        Error::input(self.path, format!("{}: {problem}", self.name_of(offset)))
    }
}
