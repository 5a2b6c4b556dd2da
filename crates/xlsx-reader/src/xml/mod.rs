//! A cursor over XML that can jump over an element without looking inside it.
//!
//! Most of a workbook is rows, strings and styles that a comparison never needs. A general parser
//! must tokenise all of them; this one searches for the closing tag instead.

mod leaf;
mod skip;

use std::borrow::Cow;
use std::fmt;

use memchr::{memchr, memmem};

use crate::archive::Part;
use crate::error::{Result, WorkbookError};
use crate::markup::{Context, Markup, Stop, Tag, append, decode};
use crate::strict::{Strict, split_name};
use crate::syntax::{self, SPACE, is};
use crate::window::Window;

const MAX_DEPTH: usize = 64;
/// Bounds the time that one part can take. Tags that are jumped over do not count.
const MAX_TAGS: u32 = 40_000_000;

/// An element that has been opened, known by how deep it lies.
#[derive(Debug, Clone, Copy)]
pub struct Element(usize);

/// A cursor over one part's XML. Unless it is strict, it checks only what it looks at.
pub struct Xml<'a> {
    window: Window<'a>,
    tag: Tag,
    tags_read: u32,
    /// Hashes of the names of the open elements.
    open: Vec<u64>,
    /// Whether the latest start tag closed itself.
    empty: bool,
    /// Whether the window is free of comments, CDATA and processing instructions, where a closing
    /// tag might be mere text.
    plain: Option<bool>,
    closer: memmem::Finder<'static>,
    strict: Option<Strict>,
}

impl<'a> Xml<'a> {
    /// Starts on a part and opens its root element.
    pub fn open(part: Part<'a>) -> Result<(Self, Element)> {
        Self::start(part, None)
    }

    /// Like [`open`](Self::open), but the cursor refuses whatever is not well-formed XML with
    /// namespaces, even in the elements that it passes over.
    pub fn open_strict(part: Part<'a>) -> Result<(Self, Element)> {
        Self::start(part, Some(Strict::default()))
    }

    fn start(part: Part<'a>, strict: Option<Strict>) -> Result<(Self, Element)> {
        let mut xml = Self {
            window: Window::new(part)?,
            tag: Tag::default(),
            tags_read: 0,
            open: Vec::new(),
            empty: false,
            plain: None,
            closer: memmem::Finder::new(b""),
            strict,
        };
        if matches!(xml.window.unread(), [b'<', b'?', b'x', b'm', b'l', ..=b' ', ..]) {
            xml.scan()?;
            let inside = &xml.window.unread()[5..xml.tag.length - 2];
            if let Some(strict) = &mut xml.strict {
                strict.declare(inside, xml.window.encoding).map_err(|cause| xml.damaged(cause))?;
            }
            xml.window.consume(xml.tag.length);
        }
        while !matches!(xml.advance(None)?, Markup::Start { .. }) {}
        Ok((xml, Element(1)))
    }

    /// Verifies the part's checksum. Only a strict cursor parses the rest of it.
    pub fn finish(mut self) -> Result<()> {
        if self.strict.is_none() {
            return self.window.drain();
        }
        while self.child(Element(1))?.is_some() {}
        loop {
            let spaces = self.window.unread().iter().take_while(|&&byte| is(byte, SPACE)).count();
            self.window.consume(spaces);
            match self.window.unread().first().copied() {
                None if self.window.extend()? => {}
                None => return Ok(()),
                Some(b'<') if matches!(self.advance(None)?, Markup::Comment) => {}
                Some(_) => return Err(self.damaged("it goes on after its root element")),
            }
        }
    }

    /// Whether the cursor was opened with [`open_strict`](Self::open_strict).
    #[inline]
    pub fn is_strict(&self) -> bool {
        self.strict.is_some()
    }

    /// An error that names this part.
    pub fn damaged(&self, cause: impl ToString) -> WorkbookError {
        WorkbookError::damaged(self.window.part.name, cause)
    }

    /// Opens the next child of `parent`, passing over what is left of earlier children.
    #[inline]
    pub fn child(&mut self, parent: Element) -> Result<Option<Element>> {
        while self.open.len() >= parent.0 {
            let depth = self.open.len();
            if matches!(self.advance(None)?, Markup::Start { .. }) && depth == parent.0 {
                return Ok(Some(Element(depth + 1)));
            }
        }
        Ok(None)
    }

    /// The name, without its prefix, of the element just opened.
    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.window.behind(self.tag.length)[self.tag.local_start..self.tag.name_end]
    }

    /// Whether the element just opened is in a namespace. Only a strict cursor ever says no.
    #[inline]
    pub fn is_in(&self, namespace: &'static str) -> bool {
        self.is_bound(self.tag.prefix_in(self.window.behind(self.tag.length)), namespace)
    }

    #[inline]
    fn is_bound(&self, prefix: &[u8], namespace: &'static str) -> bool {
        self.strict.as_ref().is_none_or(|strict| strict.is_bound(prefix, namespace))
    }

    /// The attributes of the element just opened, with their values undecoded.
    #[inline]
    pub fn raw_attributes(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.tag.attributes_in(self.window.behind(self.tag.length))
    }

    /// An attribute of the element just opened. A name like `:id` matches under any prefix.
    pub fn attribute(&self, name: &str) -> Result<Option<Cow<'_, str>>> {
        let name = name.as_bytes();
        let found = self
            .raw_attributes()
            .find(|(key, _)| *key == name || (name.starts_with(b":") && key.ends_with(name)));
        found.map(|(_, raw)| self.decode(raw)).transpose()
    }

    /// An attribute whose prefix stands for `namespace`. Only a strict cursor minds which it has.
    pub fn attribute_in(
        &self,
        namespace: &'static str,
        name: &str,
    ) -> Result<Option<Cow<'_, str>>> {
        let found = self.raw_attributes().find(|(key, _)| {
            let (prefix, local) = split_name(key);
            local == name.as_bytes() && !prefix.is_empty() && self.is_bound(prefix, namespace)
        });
        found.map(|(_, raw)| self.decode(raw)).transpose()
    }

    /// Decodes a value of [`raw_attributes`](Self::raw_attributes).
    #[inline]
    pub fn decode<'v>(&self, raw: &'v [u8]) -> Result<Cow<'v, str>> {
        decode(raw, Context::Attribute).map_err(|cause| self.damaged(cause))
    }

    /// Whether a boolean attribute is present and true.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.attribute(name)?.is_some_and(|value| !matches!(&*value, "0" | "false" | "f" | "")))
    }

    /// Appends the text of the element just opened, up to its first child.
    #[inline]
    pub fn text(&mut self, out: &mut String) -> Result<()> {
        if !self.empty {
            while matches!(self.advance(Some(out))?, Markup::Comment | Markup::CData) {}
        }
        Ok(())
    }

    fn extend(&mut self) -> Result<()> {
        self.plain = None;
        if self.window.extend()? { Ok(()) } else { Err(self.damaged("the XML ends early")) }
    }

    /// Consumes the next piece of markup, and appends the text before it to `text`.
    #[inline]
    fn advance(&mut self, mut text: Option<&mut String>) -> Result<Markup> {
        if self.window.unread().first() != Some(&b'<') {
            self.pass_text(text.as_deref_mut())?;
        }
        let markup = self.scan()?;
        self.window.consume(self.tag.length);
        if let Some(strict) = &mut self.strict {
            let (bytes, depth) = (self.window.behind(self.tag.length), self.open.len());
            let checked = match markup {
                Markup::Start { .. } => strict.start(&self.tag, bytes, depth),
                Markup::End => Ok(()),
                Markup::Comment => {
                    strict.characters(bytes).and(syntax::check_comment_or_instruction(bytes))
                }
                Markup::CData if depth == 0 => strict.text(bytes, depth),
                Markup::CData => strict.characters(bytes),
            };
            checked.map_err(|cause| self.damaged(cause))?;
        }
        match markup {
            Markup::Start { empty } => {
                self.empty = empty;
                if !empty {
                    if self.open.len() == MAX_DEPTH {
                        return Err(WorkbookError::TooLarge(format!(
                            "XML nested over {MAX_DEPTH} deep"
                        )));
                    }
                    self.open.push(self.tag.name_hash);
                }
            }
            Markup::End if self.open.pop() != Some(self.tag.name_hash) => {
                return Err(self.damaged("a closing tag does not match its opening tag"));
            }
            Markup::CData => {
                if let Some(out) = text {
                    let raw = &self.window.behind(self.tag.length)[9..self.tag.length - 3];
                    append(out, raw, Context::CData).map_err(|cause| self.damaged(cause))?;
                }
            }
            Markup::End | Markup::Comment => {}
        }
        Ok(markup)
    }

    /// Reads the markup at the start of the window without consuming it.
    #[inline]
    fn scan(&mut self) -> Result<Markup> {
        self.tags_read += 1;
        if self.tags_read > MAX_TAGS {
            return Err(WorkbookError::TooLarge(format!("a part has over {MAX_TAGS} XML tags")));
        }
        loop {
            match self.tag.scan(self.window.unread()) {
                Ok(markup) => return Ok(markup),
                Err(Stop::NeedsMore) => self.extend()?,
                Err(Stop::Malformed) => return Err(self.damaged("a tag is malformed")),
                Err(Stop::DocumentType) => return Err(self.damaged("it declares a document type")),
            }
        }
    }

    fn pass_text(&mut self, out: Option<&mut String>) -> Result<()> {
        let length = loop {
            if let Some(length) = memchr(b'<', self.window.unread()) {
                break length;
            }
            if out.is_none() && !self.is_strict() {
                self.window.consume(self.window.unread().len());
            }
            self.extend()?;
        };
        let raw = &self.window.unread()[..length];
        if let Some(strict) = &self.strict {
            strict.text(raw, self.open.len()).map_err(|cause| self.damaged(cause))?;
        }
        if let Some(out) = out {
            append(out, raw, Context::Text).map_err(|cause| self.damaged(cause))?;
        }
        self.window.consume(length);
        Ok(())
    }
}

impl fmt::Debug for Xml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Xml").field("part", &self.window.part).finish_non_exhaustive()
    }
}
