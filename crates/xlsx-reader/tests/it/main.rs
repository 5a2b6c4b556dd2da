//! Seeded property tests: the cursor accepts and reads what expat does, and nothing else.

mod walk;

use std::io::{Seek, Write};
use std::process::Command;

use fastrand::Rng;

const PROLOGS: &[&str] = &[
    "",
    "\u{FEFF}",
    "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\r\n",
    "\u{FEFF}<?xml version = '1.0' ?><!-- a --><?b c?>",
];
const TEXTS: &[&str] =
    &["", "1", " a b ", "é漢😀", "&amp;&lt;", "&#233;&#x1F600;", "\r\n\t\r", "keep", ">", "]", "'"];
const ASIDES: &[&str] = &["<!-- </s> -->", "<![CDATA[</s>&]]>", "<?a </s></u>?>"];
const DAMAGE: &[&str] = &[
    "&",
    "<",
    ">",
    "\"",
    "'",
    "/",
    "=",
    ":",
    " ",
    "-",
    "--",
    "1",
    "x",
    "é",
    "×",
    "\0",
    "\u{C}",
    "\u{FFFE}",
    "&#0;",
    "&#xD800;",
    "&#X41;",
    "&a;",
    "]]>",
    "<a>",
    "</a>",
    "<a/>",
    "q:",
    " a=''",
    " a=\"\"",
    " q:id=''",
    " xmlns:q='urn:a'",
    " xmlns:p=''",
    " xmlns:xml='a'",
    "<?xml ?>",
    "<![CDATA[]]>",
];

fn any<'a>(choices: &[&'a str], rng: &mut Rng) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn element(out: &mut String, depth: u32, rng: &mut Rng) {
    let name = any(&["a", "row", "p:c", "t", "t", "s", "u", "é-1.x"], rng);
    *out += &format!("<{name}");
    for attribute in ["a", "b", "ref", "p:id", "xml:space", "xmlns"] {
        if rng.u8(..4) == 0 {
            let equals = any(&["=", " =\n"], rng);
            *out += &format!(" {attribute}{equals}\"{}\"", any(TEXTS, rng));
        }
    }
    if rng.u8(..4) == 0 {
        return *out += "/>";
    }
    *out += ">";
    if rng.u8(..4) == 0 {
        let (opening, closing) = rng.choice([("<t>", "</t>"), ("<a><t>", "</t></a>")]).unwrap();
        return *out += &format!("{opening}{}{closing}</{name}>", any(TEXTS, rng));
    }
    for _ in 0..rng.u8(..4) {
        match rng.u8(..12) {
            0 => *out += any(ASIDES, rng),
            1..6 if depth > 0 && !matches!(name, "s" | "u") => element(out, depth - 1, rng),
            _ => *out += &format!("{}.", any(TEXTS, rng)),
        }
    }
    *out += &format!("</{name}{}>", any(&["", "", "\n"], rng));
}

fn document(elements: usize, rng: &mut Rng) -> String {
    let mut xml = format!("{}<root xmlns:p=\"urn:a\">", any(PROLOGS, rng));
    (0..elements).for_each(|_| element(&mut xml, 3, rng));
    xml + "</root>" + any(&["", "\n", "<!-- a -->"], rng)
}

/// Compares the cursor with expat, and counts the documents that are well-formed.
fn compare(documents: &[Vec<u8>]) -> usize {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(&serde_json::to_vec(documents).unwrap()).unwrap();
    input.rewind().unwrap();
    let mut python = Command::new("python3");
    let output = python.args(["-c", include_str!("list_xml.py")]).stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let expected: Vec<Option<Vec<String>>> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(expected.len(), documents.len());
    for (document, expected) in documents.iter().zip(&expected) {
        let got = walk::read(document);
        let shown = String::from_utf8_lossy(document);
        assert_eq!(
            got.as_ref().ok(),
            expected.as_ref(),
            "{:?} in {shown:.2000}",
            got.as_ref().err()
        );
    }
    expected.iter().flatten().count()
}

#[test]
fn documents_that_span_many_windows_are_read_as_expat_reads_them() {
    let documents: Vec<_> =
        (0..6).map(|seed| document(8000, &mut Rng::with_seed(seed)).into_bytes()).collect();
    assert!(documents.iter().all(|document| document.len() > 256 << 10));
    assert_eq!(compare(&documents), documents.len());
}

#[test]
fn damaged_documents_are_refused_exactly_when_expat_refuses_them() {
    let damaged = |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut xml = document(2, &mut rng).into_bytes();
        let at = rng.usize(..=xml.len());
        let end = xml.len().min(at + rng.usize(..3));
        let new = if rng.u8(..4) == 0 { "" } else { any(DAMAGE, &mut rng) };
        xml.splice(at..end, new.bytes());
        xml
    };
    let count = std::env::var("ROLLOUT_TEST_SEEDS").map_or(5000, |count| count.parse().unwrap());
    let documents: Vec<_> = (0..count).map(damaged).collect();
    let sound = compare(&documents);
    assert!(sound > documents.len() / 20 && sound < documents.len() / 2, "{sound}");
}

#[test]
fn encodings_are_read_or_refused_as_by_expat() {
    let declaring = |name: &str| format!("<?xml version=\"1.0\" encoding=\"{name}\"?><t>é</t>");
    let wide = |text: String| {
        format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let latin = |text: String| text.chars().map(|character| character as u8).collect();
    let documents = [
        wide(declaring("UTF-16")),
        latin(declaring("ISO-8859-1")),
        declaring("utf8").replace('é', "e").into_bytes(),
        wide(declaring("UTF-8")),
        latin(declaring("UTF-8")),
        latin(declaring("US-ASCII")),
        declaring("utf8").into_bytes(),
        declaring("UTF-16").into_bytes(),
        declaring("GBK").into_bytes(),
        declaring("unheard-of").into_bytes(),
    ];
    assert_eq!(compare(&documents), 3);
}
