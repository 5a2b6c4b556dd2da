//! Positions as SpreadsheetBench 2 reads them.

use super::corrected::is_separator;
use super::names::{is_padding, is_quote, unquote};
use super::{AnswerPosition, PositionError, corrected, upstream};
use crate::Protocol;
use crate::workbook::CellRange;

/// One of a position's ranges, before its sheet is looked for.
pub(crate) struct Piece {
    /// `None` stands for gold's first sheet.
    pub(crate) sheet: Option<String>,
    /// An error counts only if the sheet is found. A range that runs backwards has no cells.
    pub(crate) range: Result<Option<CellRange>, PositionError>,
}

impl AnswerPosition {
    /// Splits the position: under `official`, at the commas outside single quotes.
    pub(crate) fn pieces(&self, protocol: Protocol) -> Result<Vec<Piece>, PositionError> {
        self.check_length()?;
        if protocol == Protocol::Corrected {
            return split_as_typed(&self.text).into_iter().map(read_as_typed).collect();
        }
        let mut is_quoted = false;
        let pieces = self.text.split(|character| {
            is_quoted ^= character == '\'';
            character == ',' && !is_quoted
        });
        pieces.map(str::trim).filter(|piece| !piece.is_empty()).map(read_as_upstream).collect()
    }
}

fn read_as_upstream(piece: &str) -> Result<Piece, PositionError> {
    fn strip(text: &str) -> &str {
        text.trim_matches('\'').trim()
    }
    let (sheet, range) = match piece.rsplit_once('!') {
        Some((sheet, range)) => (Some(strip(sheet)), strip(range)),
        None => (None, strip(piece)),
    };
    if sheet.is_some_and(|name| name.contains('!')) {
        return Err(PositionError::BadRange(piece.to_owned()));
    }
    let range = upstream::cells(range, |character| !character.is_ascii_digit());
    Ok(Piece { sheet: sheet.map(str::to_owned), range })
}

/// Splits at each comma, semicolon or line break that follows a range. Quotes cannot be relied on
/// to pair up, because Excel drops the one that begins a cell.
fn split_as_typed(text: &str) -> Vec<&str> {
    let text = text.trim_start().trim_start_matches('=');
    let lacks_first_quote = text
        .split_once(is_quote)
        .is_some_and(|(name, rest)| !name.contains('!') && rest.starts_with('!'));
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, separator) in text.match_indices(is_separator) {
        let piece = text[start..at].trim();
        let (sheet, range) = piece.rsplit_once('!').unwrap_or(("", piece));
        // As in `'Q1, Q2'!A1`, a sheet's name may begin like a range.
        let is_quoted = piece.starts_with(is_quote) || (start == 0 && lacks_first_quote);
        let opens_a_name = sheet.is_empty() && is_quoted && !piece.ends_with(is_quote);
        if piece.is_empty() || (!opens_a_name && corrected::range(range).is_some()) {
            pieces.push(piece);
            start = at + separator.len();
        }
    }
    pieces.push(text[start..].trim());
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

fn read_as_typed(piece: &str) -> Result<Piece, PositionError> {
    let bad = || PositionError::BadRange(piece.to_owned());
    let (sheet, range) = piece.rsplit_once('!').map_or((None, piece), |(a, b)| (Some(a), b));
    if sheet.is_some_and(has_run_together) {
        return Err(bad());
    }
    Ok(Piece {
        sheet: sheet.map(unquote),
        range: corrected::range(range).map(Some).ok_or_else(bad),
    })
}

/// Whether the text before a `!` holds more than a sheet's name. Taken for a sheet that gold lacks,
/// it would drop out of the score.
fn has_run_together(name: &str) -> bool {
    let name = name.trim();
    let inside = name.trim_matches(is_quote).replace("''", "");
    let is_quoted = name.ends_with(is_quote) && !inside.contains(is_quote);
    let begins_with_a_cell = |text: &str| {
        text.split(|it| is_padding(it) || is_separator(it))
            .next()
            .and_then(corrected::range)
            .is_some()
    };
    name.contains(':')
        || (name.contains(',') && !is_quoted)
        || name.split('!').skip(1).any(begins_with_a_cell)
}
