//! Reads any bytes as XML in every way that a cursor offers. The fuzzer uses this file too.

use std::io::{Cursor, Write};

use memchr::memmem::Finder;
use xlsx_reader::{Archive, Element, Result, Xml};
use zip::CompressionMethod::Stored;
use zip::write::SimpleFileOptions;

const PART: &str = "part.xml";

/// An archive of one part, with a right checksum whatever the part holds.
fn archive_of(xml: &[u8]) -> Archive {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(PART, SimpleFileOptions::default().compression_method(Stored)).unwrap();
    zip.write_all(xml).unwrap();
    Archive::from_bytes(zip.finish().unwrap().into_inner()).unwrap()
}

/// Lists the element just opened: its name, its attributes without a prefix, and then its text if
/// it is a `t`, or else its children. An `s` is skipped, and so is a `u` without the word `keep`.
fn list(xml: &mut Xml<'_>, element: Element, out: &mut Vec<String>) -> Result<()> {
    out.push(String::from_utf8_lossy(xml.name()).into_owned());
    for (name, raw) in xml.raw_attributes() {
        if name != b"xmlns" && !name.contains(&b':') {
            out.push(format!("{}={}", String::from_utf8_lossy(name), xml.decode(raw)?));
        }
    }
    xml.attribute_in("urn:a", "id")?;
    let mut text = String::new();
    match xml.name() {
        b"t" => {
            xml.text(&mut text)?;
            out.push(text);
        }
        b"s" => xml.skip()?,
        b"u" => _ = xml.skip_unless(&Finder::new("keep")),
        _ => {
            if xml.take_leaf(["t"], &mut text) {
                out.extend(["t".into(), text]);
            } else if xml.take_leaf(["a", "t"], &mut text) {
                out.extend(["a".into(), "t".into(), text]);
            }
            while let Some(child) = xml.child(element)? {
                list(xml, child, out)?;
            }
        }
    }
    Ok(())
}

/// What a strict cursor reads. Panics if it accepts the XML and a quick cursor reads otherwise.
pub(crate) fn read(bytes: &[u8]) -> Result<Vec<String>> {
    let archive = archive_of(bytes);
    let [strict, quick] = [true, false].map(|is_strict| {
        let part = archive.part(PART)?;
        let (mut xml, root) = if is_strict { Xml::open_strict(part)? } else { Xml::open(part)? };
        let mut listing = Vec::new();
        list(&mut xml, root, &mut listing)?;
        xml.finish().map(|()| listing)
    });
    if strict.is_ok() && !nests_what_is_skipped(&archive) {
        assert_eq!(strict, quick);
    }
    strict
}

/// A quick cursor may skip only an element that holds none of its own name.
fn nests_what_is_skipped(archive: &Archive) -> bool {
    fn nests(xml: &mut Xml<'_>, element: Element, is_inside: bool) -> bool {
        let is_skipped = matches!(xml.name(), b"s" | b"u");
        let mut found = is_skipped && is_inside;
        while let Some(child) = xml.child(element).unwrap() {
            found |= nests(xml, child, is_inside || is_skipped);
        }
        found
    }
    let (mut xml, root) = Xml::open_strict(archive.part(PART).unwrap()).unwrap();
    nests(&mut xml, root, false)
}
