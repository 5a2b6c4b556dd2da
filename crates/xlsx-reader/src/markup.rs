//! The syntax of single XML tags and runs of text.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

use crate::syntax::{NAME, NAME_START, PLAIN, SPACE, is};
use crate::window::MAX_BYTES;

const MAX_ATTRIBUTES: usize = 256;

pub(crate) enum Markup {
    Start {
        empty: bool,
    },
    End,
    /// A comment or a processing instruction.
    Comment,
    CData,
}

pub(crate) enum Stop {
    NeedsMore,
    Malformed,
    /// Entities could expand without bound, and no spreadsheet program writes them.
    DocumentType,
}

/// The latest piece of markup. Offsets count from its `<`.
#[derive(Default)]
pub(crate) struct Tag {
    pub(crate) length: usize,
    pub(crate) name_end: usize,
    pub(crate) local_start: usize,
    pub(crate) name_hash: u64,
    attributes: Vec<(Range<usize>, Range<usize>)>,
    /// Whether it has an escape, a control character or a byte outside ASCII. This flag and the
    /// next two let a strict cursor skip its slower checks for most tags.
    pub(crate) has_odd_bytes: bool,
    /// Whether it may use or declare a namespace.
    pub(crate) has_prefixes: bool,
    /// Whether two attributes may have one name.
    pub(crate) may_repeat: bool,
}

/// A name that has been scanned.
struct Name {
    local_start: usize,
    end: usize,
    hash: u64,
}

impl Name {
    #[inline(always)]
    fn of_letter(letter: u8, start: usize) -> Self {
        Self { local_start: start, end: start + 1, hash: hash_with(EMPTY_HASH, letter) }
    }

    /// Adds it to a set of hashes, and says whether it may have been there already.
    #[inline(always)]
    fn note_in(&self, seen: &mut u128) -> bool {
        let bit = 1 << (self.hash % 128);
        std::mem::replace(seen, *seen | bit) & bit != 0
    }
}

const EMPTY_HASH: u64 = 0xCBF2_9CE4_8422_2325;

/// One step of FNV-1a, which is quick on names of a few bytes.
#[inline(always)]
fn hash_with(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
}

impl Tag {
    /// Reads the markup at the start of `bytes`, whose first byte is `<`.
    #[inline]
    pub(crate) fn scan(&mut self, bytes: &[u8]) -> Result<Markup, Stop> {
        // Most of a sheet's tags are `<v>`, `</v>`, `</c>` and the like.
        match *bytes {
            [_, letter @ b'a'..=b'z', b'>', ..] => {
                self.take_bare(letter, 1);
                return Ok(Markup::Start { empty: false });
            }
            [_, b'/', letter @ b'a'..=b'z', b'>', ..] => {
                self.take_bare(letter, 2);
                return Ok(Markup::End);
            }
            _ => {}
        }
        let at = |index: usize| bytes.get(index).copied().ok_or(Stop::NeedsMore);
        let after_spaces = |mut index| {
            while is(at(index)?, SPACE) {
                index += 1;
            }
            Ok(index)
        };
        let closing = match at(1)? {
            b'!' | b'?' => return self.scan_special(bytes),
            byte => byte == b'/',
        };
        (self.has_odd_bytes, self.has_prefixes, self.may_repeat) = (false, false, false);
        let name = match *bytes {
            [_, letter @ b'a'..=b'z', b' ', ..] => Name::of_letter(letter, 1),
            _ => self.scan_name(bytes, 1 + usize::from(closing))?,
        };
        (self.local_start, self.name_end, self.name_hash) = (name.local_start, name.end, name.hash);
        self.attributes.clear();
        let (mut end, mut names_seen) = (name.end, 0_u128);
        // A cell's attributes have names of one letter, and nothing unusual around them.
        while let [b' ', letter @ b'a'..=b'z', b'=', b'"', ..] = bytes[end..]
            && !closing
            && self.attributes.len() < MAX_ATTRIBUTES
        {
            let name = Name::of_letter(letter, end + 1);
            self.may_repeat |= name.note_in(&mut names_seen);
            let value = self.scan_value(bytes, name.end + 1)?;
            end = value.end + 1;
            self.attributes.push((name.local_start..name.end, value));
        }
        loop {
            let start = after_spaces(end)?;
            match at(start)? {
                b'>' => {
                    self.length = start + 1;
                    return Ok(if closing { Markup::End } else { Markup::Start { empty: false } });
                }
                b'/' if !closing && at(start + 1)? == b'>' => {
                    self.length = start + 2;
                    return Ok(Markup::Start { empty: true });
                }
                _ if closing || start == end || self.attributes.len() == MAX_ATTRIBUTES => {
                    return Err(Stop::Malformed);
                }
                _ => {}
            }
            let name = self.scan_name(bytes, start)?;
            self.may_repeat |= name.note_in(&mut names_seen);
            self.has_prefixes |= &bytes[start..name.end] == b"xmlns";
            let equals = after_spaces(name.end)?;
            if at(equals)? != b'=' {
                return Err(Stop::Malformed);
            }
            let value = self.scan_value(bytes, after_spaces(equals + 1)?)?;
            end = value.end + 1;
            self.attributes.push((start..name.end, value));
        }
    }

    /// Takes a tag that holds nothing but a name of one letter, at the offset `start`.
    #[inline(always)]
    fn take_bare(&mut self, letter: u8, start: usize) {
        (self.has_odd_bytes, self.has_prefixes, self.may_repeat) = (false, false, false);
        (self.local_start, self.name_end, self.length) = (start, start + 1, start + 2);
        self.name_hash = hash_with(EMPTY_HASH, letter);
        self.attributes.clear();
    }

    #[inline(always)]
    fn scan_name(&mut self, bytes: &[u8], start: usize) -> Result<Name, Stop> {
        let mut name = Name { local_start: start, end: start, hash: EMPTY_HASH };
        let (mut wanted, mut all_bits) = (NAME_START, 0);
        loop {
            let byte = *bytes.get(name.end).ok_or(Stop::NeedsMore)?;
            if is(byte, wanted) {
                wanted = NAME;
            } else if wanted == NAME_START {
                return Err(Stop::Malformed);
            } else if byte == b':' && name.local_start == start {
                (name.local_start, wanted, self.has_prefixes) = (name.end + 1, NAME_START, true);
            } else {
                self.has_odd_bytes |= all_bits >= 0x80;
                return Ok(name);
            }
            all_bits |= byte;
            name.hash = hash_with(name.hash, byte);
            name.end += 1;
        }
    }

    /// The byte range of the value whose opening quote is at `start`.
    #[inline(always)]
    fn scan_value(&mut self, bytes: &[u8], start: usize) -> Result<Range<usize>, Stop> {
        let quote = *bytes.get(start).ok_or(Stop::NeedsMore)?;
        if !matches!(quote, b'"' | b'\'') {
            return Err(Stop::Malformed);
        }
        for (end, &byte) in (start + 1..).zip(&bytes[start + 1..]) {
            match byte {
                _ if is(byte, PLAIN) => {}
                _ if byte == quote => return Ok(start + 1..end),
                b'<' => return Err(Stop::Malformed),
                _ => self.has_odd_bytes = true,
            }
        }
        Err(Stop::NeedsMore)
    }

    /// The names and undecoded values of the attributes, given the tag's own bytes.
    #[inline]
    pub(crate) fn attributes_in<'a>(
        &'a self,
        bytes: &'a [u8],
    ) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.attributes.iter().map(|(name, value)| (&bytes[name.clone()], &bytes[value.clone()]))
    }

    /// The prefix of a start tag's name, which may be empty.
    #[inline]
    pub(crate) fn prefix_in<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[1..self.local_start.max(2) - 1]
    }

    #[cold]
    fn scan_special(&mut self, bytes: &[u8]) -> Result<Markup, Stop> {
        let kinds = [
            ("<?", "?>", Markup::Comment),
            ("<!--", "-->", Markup::Comment),
            ("<![CDATA[", "]]>", Markup::CData),
        ];
        for (opener, closer, markup) in kinds {
            if let Some(rest) = bytes.strip_prefix(opener.as_bytes()) {
                let inside = memmem::find(rest, closer.as_bytes()).ok_or(Stop::NeedsMore)?;
                self.length = opener.len() + inside + closer.len();
                return Ok(markup);
            }
        }
        Err(if bytes.len() < "<![CDATA[".len() { Stop::NeedsMore } else { Stop::DocumentType })
    }
}

/// Where raw characters stand, which decides how XML rewrites them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Context {
    Text,
    Attribute,
    CData,
}

#[inline]
pub(crate) fn decode(raw: &[u8], context: Context) -> Result<Cow<'_, str>, &'static str> {
    let text = str::from_utf8(raw).map_err(|_| "its text is not UTF-8")?;
    if !raw.iter().fold(false, |found, &byte| found | (byte == b'&') | (byte < b' ')) {
        return Ok(Cow::Borrowed(text));
    }
    if raw.iter().any(|&byte| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r')) {
        return Err("its text holds a control character");
    }
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    if context == Context::Attribute {
        text = text.replace(['\n', '\t'], " ");
    }
    if context != Context::CData {
        let unescaped = quick_xml::escape::unescape(&text);
        text = unescaped.map_err(|_| "its text holds a bad `&` escape")?.into_owned();
    }
    Ok(Cow::Owned(text))
}

#[inline]
pub(crate) fn append(out: &mut String, raw: &[u8], context: Context) -> Result<(), &'static str> {
    if out.len() + raw.len() > MAX_BYTES {
        return Err("one of its texts is too long");
    }
    out.push_str(&decode(raw, context)?);
    Ok(())
}
