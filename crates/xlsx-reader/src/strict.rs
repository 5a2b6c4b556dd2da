//! What a strict cursor checks beyond the shape of tags: characters, attributes and namespaces.

use std::cell::Cell;
use std::collections::BTreeMap;

use encoding_rs::{Encoding, UTF_8};
use memchr::memmem;

use crate::markup::{Context, Tag, decode};
use crate::syntax::{self, Checked, PLAIN, SPACE, is};

const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";
const XMLNS_NAMESPACE: &str = "http://www.w3.org/2000/xmlns/";
/// Bounds a prefix with its namespace, and so the memory for all that are in scope.
const MAX_BINDING_BYTES: usize = 2048;

#[derive(Default)]
pub(crate) struct Strict {
    /// The default namespaces in scope, the innermost last.
    defaults: Vec<Box<str>>,
    /// Likewise for each prefix.
    bound: BTreeMap<Box<[u8]>, Vec<Box<str>>>,
    /// Each binding in scope: the depth of its element, and its prefix, which may be empty.
    bindings: Vec<(usize, Box<[u8]>)>,
    ascii_only: bool,
    /// The caller's text that last proved equal to the default namespace, until that changes.
    known_default: Cell<Option<&'static str>>,
}

/// A name's prefix, which may be empty, and the rest.
#[inline]
pub(crate) fn split_name(name: &[u8]) -> (&[u8], &[u8]) {
    match name.iter().position(|&byte| byte == b':') {
        Some(colon) => (&name[..colon], &name[colon + 1..]),
        None => (&[], name),
    }
}

impl Strict {
    /// Checks the XML declaration against the encoding in which the part was read.
    pub(crate) fn declare(&mut self, inside: &[u8], read_as: &'static Encoding) -> Checked {
        syntax::check_characters(inside)?;
        let Some(label) = syntax::check_declaration(inside)? else { return Ok(()) };
        let name = label.to_ascii_lowercase();
        let is_wide = !read_as.is_ascii_compatible();
        let fits = match &name[..] {
            b"utf-8" => read_as == UTF_8,
            b"utf-16" | b"utf-16le" | b"utf-16be" => is_wide,
            _ => {
                // expat reads any other encoding byte by byte, even another spelling of UTF-8.
                let words = name.split(|byte| matches!(byte, b'-' | b'_'));
                let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
                self.ascii_only = matches!(
                    words[..],
                    [b"utf" | b"utf8" | b"ascii"] | [b"utf", b"8"] | [b"us", b"ascii"]
                );
                !is_wide && (self.ascii_only || read_as.is_single_byte())
            }
        };
        if fits { Ok(()) } else { Err("it declares an encoding that is wrong or not supported") }
    }

    pub(crate) fn characters(&self, raw: &[u8]) -> Checked {
        if self.ascii_only && !raw.is_ascii() {
            return Err("its text is not in the encoding that it declares");
        }
        syntax::check_characters(raw).map(drop)
    }

    /// Checks the text between two pieces of markup, inside `depth` elements.
    #[inline]
    pub(crate) fn text(&self, raw: &[u8], depth: usize) -> Checked {
        if depth == 0 && !raw.iter().all(|&byte| is(byte, SPACE)) {
            return Err("it has text outside its root element");
        }
        if raw.iter().all(|&byte| is(byte, PLAIN | SPACE)) {
            return Ok(());
        }
        if memmem::find(raw, b"]]>").is_some() {
            return Err("its text holds `]]>`");
        }
        self.characters(raw).and_then(|()| syntax::check_references(raw))
    }

    /// Checks the start tag of an element that lies inside `depth` others.
    #[inline]
    pub(crate) fn start(&mut self, tag: &Tag, bytes: &[u8], depth: usize) -> Checked {
        while let Some((_, prefix)) = self.bindings.pop_if(|(bound_at, _)| *bound_at >= depth) {
            self.unbind(&prefix);
        }
        if tag.has_odd_bytes {
            self.characters(bytes)?;
            syntax::check_name(&bytes[1..tag.name_end])?;
            for (name, value) in tag.attributes_in(bytes) {
                syntax::check_name(name).and_then(|()| syntax::check_references(value))?;
            }
        }
        if tag.has_prefixes {
            self.bind_and_resolve(tag, bytes, depth)?;
        }
        if tag.may_repeat {
            check_distinct(tag.attributes_in(bytes).map(|(name, _)| name).collect())?;
        }
        Ok(())
    }

    /// Whether `prefix` stands for `namespace`. A sheet asks this of every element.
    #[inline]
    pub(crate) fn is_bound(&self, prefix: &[u8], namespace: &'static str) -> bool {
        let is_known = self.known_default.get().is_some_and(|known| std::ptr::eq(known, namespace));
        if prefix.is_empty() && is_known {
            return true;
        }
        let is_bound = self.namespace(prefix) == Some(namespace);
        if prefix.is_empty() && is_bound {
            self.known_default.set(Some(namespace));
        }
        is_bound
    }

    /// The namespace of an element with this prefix; `None` if the prefix is not bound.
    #[inline]
    fn namespace(&self, prefix: &[u8]) -> Option<&str> {
        match prefix {
            b"" => Some(self.defaults.last().map_or("", |namespace| namespace)),
            b"xml" => Some(XML_NAMESPACE),
            _ => self.bound.get(prefix)?.last().map(|namespace| &**namespace),
        }
    }

    fn bind_and_resolve(&mut self, tag: &Tag, bytes: &[u8], depth: usize) -> Checked {
        const UNBOUND: &str = "a prefix has no namespace";
        let mut prefixed = 0;
        for (name, value) in tag.attributes_in(bytes) {
            match split_name(name) {
                (b"", b"xmlns") => self.bind(b"", value, depth)?,
                (b"xmlns", prefix) => self.bind(prefix, value, depth)?,
                (prefix, _) => prefixed += usize::from(!prefix.is_empty()),
            }
        }
        self.namespace(tag.prefix_in(bytes)).ok_or(UNBOUND)?;
        let names = tag.attributes_in(bytes).map(|(name, _)| split_name(name));
        let mut expanded = names
            .filter(|(prefix, _)| !matches!(*prefix, b"" | b"xmlns"))
            .map(|(prefix, local)| Ok((local, self.namespace(prefix).ok_or(UNBOUND)?)));
        match prefixed {
            0 => Ok(()),
            1 => expanded.try_for_each(|name: Checked<_>| name.map(drop)),
            _ => check_distinct(expanded.collect::<Checked<_>>()?),
        }
    }

    fn bind(&mut self, prefix: &[u8], raw: &[u8], depth: usize) -> Checked {
        if prefix.len() + raw.len() > MAX_BINDING_BYTES {
            return Err("a namespace is too long");
        }
        let namespace = decode(raw, Context::Attribute)?;
        // Python's parser joins a namespace to a name with `}`, so a namespace must not hold one.
        if (prefix == b"xml") != (namespace == XML_NAMESPACE)
            || prefix == b"xmlns"
            || namespace == XMLNS_NAMESPACE
            || (namespace.is_empty() && !prefix.is_empty())
            || namespace.contains('}')
        {
            return Err("it declares a namespace that is not allowed");
        }
        self.known_default.set(None);
        match prefix {
            b"" => self.defaults.push(namespace.into()),
            _ => self.bound.entry(prefix.into()).or_default().push(namespace.into()),
        }
        self.bindings.push((depth, prefix.into()));
        Ok(())
    }

    fn unbind(&mut self, prefix: &[u8]) {
        self.known_default.set(None);
        let namespaces = self.bound.get_mut(prefix).unwrap_or(&mut self.defaults);
        namespaces.pop();
        if namespaces.is_empty() {
            self.bound.remove(prefix);
        }
    }
}

fn check_distinct<T: Ord>(mut names: Vec<T>) -> Checked {
    names.sort_unstable();
    if names.is_sorted_by(|a, b| a < b) { Ok(()) } else { Err("a tag repeats an attribute") }
}
