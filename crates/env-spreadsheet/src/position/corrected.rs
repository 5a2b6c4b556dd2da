//! Positions as their authors meant them.

use std::sync::LazyLock;

use regex::Regex;

use super::names::{Names, fold, is_padding, is_quote, is_space, quote, unquote};
use super::{AnswerPosition, Area, PositionError};
use crate::workbook::{CellRange, MAX_COLUMN, MAX_ROW, Sheet, parse_column, parse_digits};

/// How far ahead the end of a known sheet name is sought. Excel allows 31 characters.
const MAX_NAME_BYTES: usize = 256;

/// A range, and the sheet name as typed that applies to it.
type Reference<'a> = (Option<&'a str>, CellRange);

pub(super) fn read(
    position: &AnswerPosition,
    sheets: &[Sheet],
) -> Result<Vec<Area>, PositionError> {
    let worksheets: Vec<&str> =
        sheets.iter().filter(|sheet| !sheet.is_chart).map(|sheet| sheet.name.as_str()).collect();
    let names = Names::new(&worksheets);
    let resolve = |(typed, range): Reference<'_>| {
        let fallback =
            worksheets.first().copied().filter(|_| typed.is_none() || worksheets.len() == 1);
        let sheet = typed.and_then(|typed| names.find(typed)).or(fallback);
        let sheet =
            sheet.ok_or_else(|| PositionError::UnknownSheet(unquote(typed.unwrap_or_default())))?;
        Ok(Area { sheet: sheet.to_owned(), range: Some(range) })
    };
    split(position, &names)?.into_iter().map(resolve).collect()
}

/// The position in Excel's own spelling, if it can be read.
pub(super) fn tidy(position: &AnswerPosition, known: &[&str]) -> Option<String> {
    let spell = |(sheet, range): Reference<'_>| {
        let sheet = sheet.map(|typed| format!("{}!", quote(&unquote(typed)))).unwrap_or_default();
        if range.first() == range.last() {
            format!("{sheet}{}", range.first())
        } else {
            format!("{sheet}{range}")
        }
    };
    let references = split(position, &Names::new(known)).ok()?;
    Some(references.into_iter().map(spell).collect::<Vec<_>>().join(","))
}

pub(super) fn is_well_formed(text: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let cell = r"\$?[A-Z]{1,3}\$?[0-9]+";
        let reference = format!(r#"(?:(?:'(?:[^']|'')+'|[^\s'"‘’“”!,]+)!)?{cell}(?::{cell})?"#);
        Regex::new(&format!("^{reference}(?:,{reference})*$")).ok()
    });
    PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

pub(super) fn is_separator(character: char) -> bool {
    matches!(fold(character), ',' | ';' | '\n')
}

fn is_bang(character: char) -> bool {
    fold(character) == '!'
}

fn split<'a>(
    position: &'a AnswerPosition,
    names: &Names<'_>,
) -> Result<Vec<Reference<'a>>, PositionError> {
    let mut sheet = position.sheet().and_then(|list| first_of_list(list, names));
    let mut references = Vec::new();
    // A sheet was named, and no range has followed yet.
    let mut dangling = false;
    let mut rest =
        position.text().trim_start_matches(|character| character == '=' || is_space(character));
    loop {
        rest = rest.trim_start_matches(|character| is_separator(character) || is_space(character));
        let (piece, after) = rest.split_once(is_separator).unwrap_or((rest, ""));
        if rest.is_empty() {
            break;
        }
        let named = match known_sheet(rest, names) {
            Some(named) => named,
            None if piece.chars().all(is_padding) => {
                rest = after;
                continue;
            }
            None => match range(&without_repeat(piece, sheet))
                .filter(|_| dangling || !opens_quoted_name(piece, rest))
            {
                Some(range) => {
                    references.push((sheet, range));
                    (rest, dangling) = (after, false);
                    continue;
                }
                None => rest
                    .split_once(is_bang)
                    .filter(|(name, _)| {
                        is_one_name(name, piece, dangling || !references.is_empty())
                    })
                    .ok_or_else(|| PositionError::BadRange(piece.to_owned()))?,
            },
        };
        // When a sheet name is given twice, keep the one that names an existing sheet.
        let keep = dangling
            && sheet.is_some_and(|typed| names.find(typed).is_some())
            && names.find(named.0).is_none();
        if !keep && !named.0.chars().all(is_padding) {
            sheet = Some(named.0);
        }
        (rest, dangling) = (named.1, true);
    }
    if dangling || references.is_empty() { Err(PositionError::Empty) } else { Ok(references) }
}

/// Splits after the longest known sheet name that is followed by `!`.
fn known_sheet<'a>(text: &'a str, names: &Names<'_>) -> Option<(&'a str, &'a str)> {
    let near = text.char_indices().take_while(|&(at, _)| at <= MAX_NAME_BYTES);
    near.filter(|&(at, character)| is_bang(character) && names.find(&text[..at]).is_some())
        .last()
        .map(|(at, bang)| (&text[..at], &text[at + bang.len_utf8()..]))
}

/// Turns `A1:Sheet!B2` into `A1:B2` if that sheet is the current one.
fn without_repeat(piece: &str, sheet: Option<&str>) -> String {
    let shortened = || {
        let (start, end) = piece.split_once(|character| fold(character) == ':')?;
        let (repeat, end) = end.rsplit_once(is_bang)?;
        Names::new(&[sheet?]).find(repeat).map(|_| format!("{start}:{end}"))
    };
    shortened().unwrap_or_else(|| piece.to_owned())
}

/// Whether a piece such as `'Q1` starts the quoted name in `'Q1, Q2'!A1`.
fn opens_quoted_name(piece: &str, rest: &str) -> bool {
    let name = rest
        .split_once(is_bang)
        .and_then(|(name, _)| name.strip_prefix(is_quote)?.strip_suffix(is_quote));
    name.is_some_and(|name| {
        name.len() >= piece.len() && !name.contains(is_quote) && !name.contains(':')
    })
}

/// Whether unknown text before a `!` is one name, not a bad range and then the next reference.
fn is_one_name(name: &str, piece: &str, follows_a_reference: bool) -> bool {
    let spans_pieces = name.len() > piece.len();
    !name.contains(|character| fold(character) == ':')
        && (!spans_pieces || piece.starts_with(is_quote) || !follows_a_reference)
}

/// The first name of an `answer_sheet`, which may list several and may hold commas of its own.
fn first_of_list<'a>(list: &'a str, names: &Names<'_>) -> Option<&'a str> {
    let list = list.trim_start_matches('[').trim_end_matches([']', '!']);
    let ends = || list.match_indices(is_separator).map(|(at, _)| at).chain([list.len()]);
    let prefixes = || ends().take_while(|&end| end <= MAX_NAME_BYTES).map(|end| &list[..end]);
    let known = prefixes().filter(|prefix| names.find(prefix).is_some()).last();
    let quoted =
        || prefixes().find(|prefix| prefix.starts_with(is_quote) && prefix.ends_with(is_quote));
    known
        .or_else(quoted)
        .or_else(|| list.split(is_separator).next())
        .filter(|name| !name.chars().all(is_padding))
}

/// Reads `B2`, `B2:D9`, whole columns or rows, and ranges with half a corner left out.
pub(super) fn range(text: &str) -> Option<CellRange> {
    let text: String = text.chars().map(fold).filter(|&character| character != '$').collect();
    let text = text.trim_end_matches(|character| character == '.' || is_padding(character));
    let Some((start, end)) = text.split_once(':') else {
        let (Some(column), Some(row)) = corner(text)? else { return None };
        return Some(CellRange::new((row, row), (column, column)));
    };
    let (rows, columns) = match (corner(start)?, corner(end)?) {
        ((Some(left), top), (Some(right), bottom)) => {
            ((top.unwrap_or(1), bottom.unwrap_or(MAX_ROW)), (left, right))
        }
        ((Some(column), Some(top)), (None, Some(bottom)))
        | ((None, Some(top)), (Some(column), Some(bottom))) => ((top, bottom), (column, column)),
        ((None, Some(top)), (None, Some(bottom))) => ((top, bottom), (1, MAX_COLUMN)),
        _ => return None,
    };
    Some(CellRange::new(rows, columns))
}

/// A corner's column and row, either of which may be left out.
fn corner(text: &str) -> Option<(Option<u32>, Option<u32>)> {
    let text = text.trim_matches(is_padding);
    let (letters, digits) = text
        .split_at(text.find(|character: char| character.is_ascii_digit()).unwrap_or(text.len()));
    let part = |text: &str, parse: fn(&[u8]) -> Option<u32>, last: u32| match text {
        "" => Some(None),
        _ => parse(text.as_bytes()).filter(|number| (1..=last).contains(number)).map(Some),
    };
    Some((
        part(letters.trim_end(), parse_column, MAX_COLUMN)?,
        part(digits, parse_digits, MAX_ROW)?,
    ))
}
