//! The elements and attributes that openpyxl accepts, read from the table `schema.txt`.
//!
//! Each line is a kind of element: its name, then these words.
//!
//! | Word | Meaning |
//! |---|---|
//! | `*` | Attributes that are not listed are accepted too |
//! | `name:RULE` | An attribute. The rule, if any, is `int`, `float[0,1]`, `rgb` or `(this\|that)`. |
//! | `<name:KIND` | A child, of that kind if one is given. `<*` is any child. |
//!
//! A `!` after a name makes it required. Children that are not listed are ignored, as are
//! attributes with a prefix.

use std::sync::LazyLock;

use xlsx_reader::{Element, Result, Xml};

use crate::workbook::text::{python_float, python_int, quoted};

static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let lines = include_str!("schema.txt").lines().filter(|line| !line.starts_with('#'));
    let lines: Vec<_> = lines.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
    let index = |name: &str| lines.binary_search_by_key(&name, |line| line.0).ok();
    lines.iter().map(|&(name, words)| Kind::parse(name, words, index)).collect()
});

/// A kind of element.
#[derive(Default)]
pub(in crate::workbook) struct Kind {
    name: &'static str,
    takes_any_attribute: bool,
    attributes: Vec<Field<Rule>>,
    /// The allowed children, each with the index of its kind in [`KINDS`].
    children: Vec<Field<Option<usize>>>,
    /// The index of `<*` in `children`.
    any_child: Option<usize>,
    required_attributes: Vec<&'static str>,
    /// A bit set of indexes into `children`.
    required_children: u64,
}

struct Field<T> {
    name: &'static str,
    content: T,
}

/// Names are short, so they are compared in line, without a call.
#[inline]
fn find<T>(fields: &[Field<T>], name: &[u8]) -> Option<usize> {
    let is_named =
        |known: &str| known.len() == name.len() && known.bytes().eq(name.iter().copied());
    fields.iter().position(|field| is_named(field.name))
}

enum Rule {
    Any,
    Number { is_whole: bool, low: f64, high: f64 },
    Rgb,
    OneOf(Vec<&'static str>),
}

/// A callback for each element of a known kind. It gets the kind's name, once the element's
/// attributes have been checked.
pub(in crate::workbook) type Visitor<'a> = dyn FnMut(&Xml<'_>, &str) -> Result<()> + 'a;

impl Kind {
    pub(in crate::workbook) fn named(name: &str) -> &'static Self {
        let index = KINDS.binary_search_by_key(&name, |kind| kind.name);
        &KINDS[index.expect("the table has every kind that the code names")]
    }

    fn parse(
        name: &'static str,
        words: &'static str,
        index: impl Fn(&str) -> Option<usize>,
    ) -> Self {
        let mut kind = Self { name, ..Self::default() };
        for word in words.split_whitespace() {
            let (name, content) = word.split_once(':').unwrap_or((word, ""));
            let (is_required, name) = (name.ends_with('!'), name.trim_end_matches('!'));
            match name.strip_prefix('<') {
                Some(name) => {
                    let next = kind.children.len();
                    kind.required_children |= u64::from(is_required) << next;
                    kind.any_child = kind.any_child.or((name == "*").then_some(next));
                    kind.children.push(Field { name, content: index(content) });
                }
                None if name == "*" => kind.takes_any_attribute = true,
                None => {
                    kind.required_attributes.extend(is_required.then_some(name));
                    kind.attributes.push(Field { name, content: Rule::parse(content) });
                }
            }
        }
        kind
    }

    /// Walks the element just opened, to its end. It is checked only if the cursor is strict.
    pub(in crate::workbook) fn walk(
        &self,
        xml: &mut Xml<'_>,
        element: Element,
        visit: &mut Visitor<'_>,
    ) -> Result<()> {
        self.check_attributes(xml)?;
        visit(xml, self.name)?;
        let mut seen = 0_u64;
        while let Some(child) = xml.child(element)? {
            seen |= self.walk_child(xml, child, visit)?.map_or(0, |index| 1 << index);
        }
        let is_complete = match self.required_children {
            // If any child is allowed, a listed child also satisfies `<*`.
            required if self.any_child.is_some_and(|index| required == 1 << index) => seen != 0,
            required => seen & required == required,
        };
        if xml.is_strict() && !is_complete {
            return Err(xml.damaged(format!("an element of the kind {} is incomplete", self.name)));
        }
        Ok(())
    }

    /// Walks a child that was just opened, and returns its index among the known children.
    pub(in crate::workbook) fn walk_child(
        &self,
        xml: &mut Xml<'_>,
        child: Element,
        visit: &mut Visitor<'_>,
    ) -> Result<Option<usize>> {
        let index = find(&self.children, xml.name()).or(self.any_child);
        if let Some(kind) = index.and_then(|index| self.children[index].content) {
            KINDS[kind].walk(xml, child, visit)?;
        }
        Ok(index)
    }

    pub(in crate::workbook) fn check_attributes(&self, xml: &Xml<'_>) -> Result<()> {
        if !xml.is_strict() {
            return Ok(());
        }
        let refuse = |problem: String| {
            Err(xml.damaged(format!("<{}> {problem}", String::from_utf8_lossy(xml.name()))))
        };
        for (name, raw) in xml.raw_attributes() {
            match find(&self.attributes, name).map(|index| &self.attributes[index]) {
                Some(known) if !known.content.allows(xml, raw)? => {
                    return refuse(format!("has {}={}", known.name, quoted(&xml.decode(raw)?, 40)));
                }
                None if !self.tolerates(name) => {
                    let name = quoted(&String::from_utf8_lossy(name), 40);
                    return refuse(format!("has the unknown attribute {name}"));
                }
                _ => {}
            }
        }
        let lacks =
            |wanted: &&&str| xml.raw_attributes().all(|(name, _)| name != wanted.as_bytes());
        match self.required_attributes.iter().find(lacks) {
            Some(missing) => refuse(format!("lacks the attribute {missing}")),
            None => Ok(()),
        }
    }

    fn tolerates(&self, attribute: &[u8]) -> bool {
        self.takes_any_attribute
            || attribute == b"xmlns"
            || attribute.contains(&b':')
            || find(&self.children, attribute).is_some()
    }
}

impl Rule {
    fn parse(text: &'static str) -> Self {
        let (name, bounds) = text.trim_end_matches(']').split_once('[').unwrap_or((text, ""));
        let (low, high) = bounds.split_once(',').unwrap_or_default();
        match name {
            "" => Self::Any,
            "rgb" => Self::Rgb,
            "int" | "float" => Self::Number {
                is_whole: name == "int",
                low: low.parse().unwrap_or(f64::NEG_INFINITY),
                high: high.parse().unwrap_or(f64::INFINITY),
            },
            _ => Self::OneOf(text.trim_matches(['(', ')']).split('|').collect()),
        }
    }

    #[inline]
    fn allows(&self, xml: &Xml<'_>, raw: &[u8]) -> Result<bool> {
        Ok(match self {
            Self::Any => true,
            &Self::Number { is_whole, low, high } => {
                let number = match xlsx_reader::parse_digits(raw) {
                    Some(digits) => Some(digits.into()),
                    None if is_whole => python_int(&xml.decode(raw)?).map(|whole| whole as f64),
                    None => python_float(&xml.decode(raw)?),
                };
                number.is_some_and(|number| !(number < low || number > high))
            }
            Self::Rgb if raw.len() == 8 && raw.iter().all(u8::is_ascii_hexdigit) => true,
            Self::Rgb => {
                let text = xml.decode(raw)?;
                // A colour that is also given in another way ignores its digits.
                let overrules = |name: &[u8]| matches!(name, b"indexed" | b"theme" | b"auto");
                (matches!(text.len(), 6 | 8) && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
                    || xml.raw_attributes().any(|(name, _)| overrules(name))
            }
            Self::OneOf(values) if values.iter().any(|value| value.as_bytes() == raw) => true,
            Self::OneOf(values) => values.contains(&&*xml.decode(raw)?),
        })
    }
}
