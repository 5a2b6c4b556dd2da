//! XML's rules for characters, names, references and the declaration, as expat applies them.
//! expat is the parser behind openpyxl.

use memchr::{memchr, memmem};

/// The kinds of byte, as bits of [`CLASSES`]. Bytes outside ASCII pass as parts of names, and
/// their characters are checked apart.
pub(crate) const NAME_START: u8 = 1;
pub(crate) const NAME: u8 = 2;
pub(crate) const SPACE: u8 = 4;
/// A byte that needs no decoding in text or an attribute value, and ends neither.
pub(crate) const PLAIN: u8 = 8;

const CLASSES: &[u8; 256] = &{
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => NAME_START | NAME | PLAIN,
            b'0'..=b'9' | b'-' | b'.' => NAME | PLAIN,
            b' ' => SPACE | PLAIN,
            b'\t' | b'\n' | b'\r' => SPACE,
            b'<' | b'&' | b'"' | b'\'' | b']' | ..b' ' => 0,
            0x80.. => NAME_START | NAME,
            _ => PLAIN,
        };
        byte += 1;
    }
    classes
};

#[inline]
pub(crate) fn is(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

/// What is wrong, if anything.
pub(crate) type Checked<T = ()> = Result<T, &'static str>;

fn is_allowed(character: char) -> bool {
    !matches!(character, ..'\t' | '\x0B' | '\x0C' | '\x0E'..' ' | '\u{FFFE}' | '\u{FFFF}')
}

pub(crate) fn check_characters(raw: &[u8]) -> Checked<&str> {
    let text = str::from_utf8(raw).map_err(|_| "its text is not UTF-8")?;
    if text.chars().all(is_allowed) { Ok(text) } else { Err("its text holds a control character") }
}

/// Checks that each `&` begins a reference to a character or to one of XML's own entities.
pub(crate) fn check_references(mut raw: &[u8]) -> Checked {
    const BAD: &str = "its text holds a bad `&` escape";
    let character = |digits: &[u8], radix| {
        let digits = str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?;
        char::from_u32(u32::from_str_radix(digits, radix).ok()?)
    };
    while let Some(start) = memchr(b'&', raw) {
        let end = start + memchr(b';', &raw[start..]).ok_or(BAD)?;
        let known = match &raw[start + 1..end] {
            b"amp" | b"lt" | b"gt" | b"quot" | b"apos" => true,
            [b'#', b'x', digits @ ..] => character(digits, 16).is_some_and(is_allowed),
            [b'#', digits @ ..] => character(digits, 10).is_some_and(is_allowed),
            _ => false,
        };
        if !known {
            return Err(BAD);
        }
        raw = &raw[end + 1..];
    }
    Ok(())
}

/// Checks a name's characters outside ASCII. Unicode's letters and digits stand in for the lists
/// in the XML standard, which differ from them in rare characters.
pub(crate) fn check_name(raw: &[u8]) -> Checked {
    let fits = |(at, character): (usize, char)| match character {
        ..'\u{80}' => true,
        '·' | '\u{300}'..='\u{345}' => at > 0,
        'À'..='\u{D7A3}' => character.is_alphabetic() || (at > 0 && character.is_numeric()),
        _ => false,
    };
    let mut parts = check_characters(raw)?.split(':');
    if parts.all(|part| part.char_indices().all(fits)) { Ok(()) } else { Err("a tag is malformed") }
}

/// Checks a comment, or a processing instruction other than the declaration.
pub(crate) fn check_comment_or_instruction(markup: &[u8]) -> Checked {
    check_characters(markup)?;
    if let Some(rest) = markup.strip_prefix(b"<!--") {
        let only_at_the_end = memmem::find(rest, b"--") == rest.len().checked_sub(3);
        return if only_at_the_end { Ok(()) } else { Err("a comment holds `--`") };
    }
    let inside = &markup[2..markup.len() - 2];
    let target = inside.split(|&byte| is(byte, SPACE)).next().unwrap_or_default();
    if target.eq_ignore_ascii_case(b"xml") {
        return Err("its XML declaration is not at its start");
    }
    match target {
        [first, rest @ ..] if is(*first, NAME_START) && rest.iter().all(|&byte| is(byte, NAME)) => {
            check_name(target)
        }
        _ => Err("a processing instruction is malformed"),
    }
}

/// Checks what stands between `<?xml` and `?>`, and gives the encoding that it names.
pub(crate) fn check_declaration(mut rest: &[u8]) -> Checked<Option<&[u8]>> {
    let mut field = |name: &[u8]| {
        let after = rest.strip_prefix(&[*rest.first().filter(|&&byte| is(byte, SPACE))?])?;
        let after = after.trim_ascii_start().strip_prefix(name)?.trim_ascii_start();
        let (quote, after) = after.strip_prefix(b"=")?.trim_ascii_start().split_first()?;
        let length = after.iter().position(|&byte| !byte.is_ascii() || !is(byte, NAME))?;
        (matches!(quote, b'"' | b'\'') && after[length] == *quote).then(|| {
            rest = &after[length + 1..];
            &after[..length]
        })
    };
    let (version, encoding, alone) = (field(b"version"), field(b"encoding"), field(b"standalone"));
    let is_sound = version.is_some()
        && encoding.is_none_or(|name| name.first().is_some_and(u8::is_ascii_alphabetic))
        && matches!(alone, None | Some(b"yes" | b"no"))
        && rest.trim_ascii().is_empty();
    if is_sound { Ok(encoding) } else { Err("its XML declaration is malformed") }
}
