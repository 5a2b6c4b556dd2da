//! Reading an element of the commonest form in one step, instead of tag by tag.

use super::{MAX_DEPTH, MAX_TAGS, Xml};
use crate::syntax::{PLAIN, is};

impl Xml<'_> {
    /// If the element just opened holds nothing but text inside the nested children `path`, as
    /// `<c><v>12</v></c>` does for `["v"]`, appends that text and closes the element.
    ///
    /// It stays put and returns false at anything that needs a closer look: a prefix, a child's
    /// attribute, an escape or a byte outside ASCII. So the children share the element's namespace.
    #[inline]
    pub fn take_leaf<const N: usize>(&mut self, path: [&str; N], out: &mut String) -> bool {
        let tags_read = self.tags_read + 2 * N as u32 + 1;
        let is_within_limits = self.open.len() + N <= MAX_DEPTH && tags_read <= MAX_TAGS;
        if self.empty || self.tag.local_start != 1 || !is_within_limits {
            return false;
        }
        let Some((text, length)) = split_leaf(self.window.unread(), self.name(), path) else {
            return false;
        };
        out.push_str(text);
        self.window.consume(length);
        self.open.pop();
        self.tags_read = tags_read;
        true
    }
}

/// The text, and the length of everything up to the end of the element `name`.
#[inline]
fn split_leaf<'a, const N: usize>(
    bytes: &'a [u8],
    name: &[u8],
    path: [&str; N],
) -> Option<(&'a str, usize)> {
    let path = path.map(str::as_bytes);
    let inside = path.iter().try_fold(bytes, |rest, name| after_tag(rest, b"<", name))?;
    let (text, rest) = inside.split_at(inside.iter().position(|&byte| !is(byte, PLAIN))?);
    let rest = path.iter().try_rfold(rest, |rest, name| after_tag(rest, b"</", name))?;
    let rest = after_tag(rest, b"</", name)?;
    Some((str::from_utf8(text).ok()?, bytes.len() - rest.len()))
}

#[inline(always)]
fn after_tag<'a>(bytes: &'a [u8], opener: &[u8], name: &[u8]) -> Option<&'a [u8]> {
    // Names are short, so they are compared in line, without a call.
    let rest = bytes.strip_prefix(opener)?;
    name.iter().try_fold(rest, |rest, &byte| rest.strip_prefix(&[byte]))?.strip_prefix(b">")
}
