//! Files as people save them.

use std::path::Path;

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rollout_core::input::{Record, read_ids, read_records, read_text};
use rollout_core::{Dataset, Error};

fn with_file<T>(
    content: impl AsRef<[u8]>,
    read: impl FnOnce(&Path) -> Result<T, Error>,
) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.csv");
    std::fs::write(&path, content).unwrap();
    read(&path).map_err(|error| {
        error.to_string().split_once("file.csv: ").expect("the file is named").1.to_owned()
    })
}

fn records(content: impl AsRef<[u8]>) -> Result<Vec<[String; 2]>, String> {
    let answer = ["answer", "ground_truth"];
    with_file(content, |path| {
        read_records(path, &["uid", "id"], &[&answer], |record| {
            Ok([record.id().to_string(), record.text(&answer).unwrap_or_default().to_owned()])
        })
    })
}

fn ids(content: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    with_file(content, |path| Ok(read_ids(path)?.iter().map(ToString::to_string).collect()))
}

#[test]
fn every_encoding_gives_the_same_text() {
    let text = "“Québec” – 5 €\n";
    for text_as_saved in [text.to_owned(), format!("\u{FEFF}{text}")] {
        let utf16 = |order: fn(u16) -> [u8; 2]| {
            text_as_saved.encode_utf16().flat_map(order).collect::<Vec<_>>()
        };
        assert_eq!(with_file(&text_as_saved, read_text).unwrap(), text);
        assert_eq!(with_file(utf16(u16::to_le_bytes), read_text).unwrap(), text);
        assert_eq!(with_file(utf16(u16::to_be_bytes), read_text).unwrap(), text);
    }
    for (start, order) in ["", "\u{FEFF}"]
        .into_iter()
        .flat_map(|mark| [u32::to_le_bytes, u32::to_be_bytes].map(|order| (mark, order)))
    {
        let bytes: Vec<_> = format!("{start}a€😀").chars().map(u32::from).flat_map(order).collect();
        assert_eq!(with_file(bytes, read_text).unwrap(), "a€😀");
    }
    assert_eq!(with_file(b"\x93Qu\xE9bec\x94 \x96 5 \x80\n", read_text).unwrap(), text);
    assert_eq!(with_file(b"\xC3\xA9\n\xE9\x1A", read_text).unwrap(), "é\né");
}

#[test]
fn western_text_is_read_and_other_encodings_are_refused_with_the_place() {
    let saved_as = |encoding: &'static Encoding, text: &str| {
        with_file(encoding.encode(&format!("id,note\n1,{text}\n")).0, read_text)
    };
    for text in [
        "informação, AÇÃO",
        "größer, Ä, à",
        "«\u{a0}créée\u{a0}»",
        "¿Qué?",
        "“café”…",
        "±5 °C, £3, ½",
        "“É”",
    ] {
        assert_eq!(saved_as(WINDOWS_1252, text).unwrap(), format!("id,note\n1,{text}\n"));
    }
    for (encoding, text) in [
        (GBK, "把A列求和"),
        (GBK, "是"),
        (GBK, "Sum the 金额 column"),
        (BIG5, "合計"),
        (SHIFT_JIS, "ごうけい"),
        (SHIFT_JIS, "セル"),
        (EUC_KR, "합계"),
        (WINDOWS_1251, "Итого"),
    ] {
        let error = saved_as(encoding, text).unwrap_err();
        assert!(
            error.starts_with("line 2, column ") && error.contains("Save it as UTF-8"),
            "{error}"
        );
    }
}

#[test]
fn one_bad_byte_garbles_no_utf8() {
    let text = "id,note\n1,Québec “求和” 5 €\n2,né\n";
    for at in 0..text.len() {
        for bad in [0x80, 0xC3, 0xFF] {
            let mut bytes = text.as_bytes().to_vec();
            bytes.insert(at, bad);
            let line = 1 + bytes[..at].iter().filter(|&&byte| byte == b'\n').count();
            let error = with_file(bytes, read_text).unwrap_err();
            assert!(error.starts_with(&format!("line {line}, column ")), "{at}: {error}");
        }
    }
}

#[test]
fn what_pandas_writes_is_read_as_it_was_meant() {
    for content in [
        r#"[{"id": 54242.0, "answer": NaN}, {"id": "b", "x": [NaN], "answer": "\"NaN\\"}]"#,
        "{\"id\":54242.0,\"answer\":NaN}\n{\"id\":\"b\",\"answer\":\"\\\"NaN\\\\\"}",
        "[Draft] NaN\nid,answer\n54242.0,\nb,\"\"\"NaN\\\"",
    ] {
        assert_eq!(records(content).unwrap(), [["54242", ""], ["b", "\"NaN\\"]], "{content}");
    }
    for content in ["54242.0\n13-1", "[54242.0, \"13-1\"]", "id,x\n54242.0,\n13-1,"] {
        assert_eq!(ids(content).unwrap(), ["54242", "13-1"], "{content}");
    }
    assert_eq!(records("id,answer\n1.0,2.0\n1.1,b").unwrap(), [["1.0", "2.0"], ["1.1", "b"]]);
    let sections = Dataset::new(["1.0", "1.1"].map(|id| (crate::game::puzzle(id), ()))).unwrap();
    let chosen = sections.select(&with_file("1.0", read_ids).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(chosen.iter().map(|(task, ())| task.id.as_str())), ["1.0"]);
}

#[test]
fn what_is_not_text_is_refused() {
    for (bytes, cause) in [
        (&b"PK\x03\x04\x14\0"[..], "is an .xlsx workbook"),
        (b"\xFF\xFEa\0b", "damaged or cut short"),
        (b"first line\nsecond\0line", "line 2: holds a zero byte"),
    ] {
        let message = with_file(bytes, read_text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(read_text(folder.path()).unwrap_err().to_string().contains("is a folder"));
    let huge = folder.path().join("huge");
    std::fs::File::create(&huge).unwrap().set_len(513 << 20).unwrap();
    assert!(read_text(&huge).unwrap_err().to_string().contains("limit of 512 MiB"));
}

#[test]
fn every_shape_gives_the_same_records() {
    for content in [
        r#"[{"id": 42930, "answer": 1.50}, {"id": "b", "answer": "x, \"y\""}]"#,
        r#"{"version": 2, "Data": [{"UID": 42930, "id": 0, "answer": "1.50"}, {"id": " b", "Ground Truth": "x, \"y\""}]}"#,
        r#"{"42930": {"answer": 1.50}, "b": {"answer": null, "ground_truth": "x, \u0022y\""}}"#,
        "{\"id\": 42930, \"answer\": 1.50}\r\n\r\n\u{FEFF}{\"id\": \"b\", \"answer\": \"x, \\\"y\\\"\"}",
        "id,answer\n42930,1.50\nb,\"x, \"\"y\"\"\"\n",
        "id, answer\r42930 , 1.50\rb, \"x, \"\"y\"\"\" ,,",
        "sep=:\nid:answer\n42930:1.50\nb:x, \"y\"",
        "[Draft] id list, 2nd try\n\"Quoted title\n\n ID ;Ground-Truth;;\n42930;1.50\n;;\n# note\nid;ground truth\nb;x, \"y\"",
        "\t\t\n\tanswer\tid\n\t1.50\t42930\n\tx, \"y\"\tb",
    ] {
        assert_eq!(records(content).unwrap(), [["42930", "1.50"], ["b", "x, \"y\""]], "{content}");
    }
}

#[test]
fn values_stay_as_they_are_written() {
    for value in ["123456789012345678901234567890", "1e3", "-0.0", "true", "[1.0, 2]"] {
        assert_eq!(records(format!(r#"{{"id": 1, "answer": {value}}}"#)).unwrap(), [["1", value]]);
    }
    assert_eq!(
        records("id,answer\n007,\"Net\" of 5\" pipe").unwrap(),
        [["007", "\"Net\" of 5\" pipe"]]
    );
    let lone_surrogate = records(r#"{"id": 1, "answer": "a\ud83d"}"#).unwrap();
    assert_eq!(lone_surrogate[0][1], "a\u{FFFD}\u{FFFD}\u{FFFD}");
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    assert_eq!(
        records(format!(r#"{{"id": 1, "answer": 2, "more": {deep}}}"#)).unwrap(),
        [["1", "2"]]
    );
}

#[test]
fn outer_space_can_be_kept_in_json_but_is_padding_in_a_table() {
    let verbatim = |content: &str| {
        let note = |record: &Record<'_>| Ok(record.verbatim(&["blank", "note"]).map(String::from));
        with_file(content, |path| read_records(path, &["id"], &[], note)).unwrap().remove(0)
    };
    assert_eq!(verbatim(r#"{"id": 1, "blank": " ", "Note": "\u00a0a "}"#).unwrap(), "\u{a0}a ");
    assert_eq!(verbatim("id, blank, note\n1, , a \n").unwrap(), "a");
    assert_eq!(verbatim(r#"[{"id": 1, "note": " "}]"#), None);
}

#[test]
fn an_error_names_the_place_and_the_cause() {
    for (content, message) in [
        (" \n", "holds no records"),
        ("[]", "holds no records"),
        ("id,answer\n", "holds no records"),
        (
            "Title\nid;result\n1;2",
            "line 2: no column `answer` or `ground_truth`; the header has: id, result",
        ),
        (
            "id,answer\n1,\"a\nb\"\n\n1,c",
            "line 5: the id `1` is repeated; it is first used on line 2",
        ),
        ("id,answer\n,5", "line 2: `uid` or `id` is missing or empty"),
        ("id,answer\n1,1,000", "line 2: 3 cells under a header of 2"),
        ("id,answer\n1,\"a\n2,b", "line 2: a quote opens a cell and is never closed"),
        ("id,answer\n1,\"a\n2,\"b\"", "line 2: a quote opens a cell and is never closed"),
        ("id,answer,Answer\n1,2,3", "line 2 (id `1`): `answer` is given twice"),
        (r#"{"a": {"answer": 1}, "a": {"answer": 2}}"#, "line 1, record 2: the id `a` is repeated"),
        (r#"[{"id": 1, "answer": 2}, {"id": 2}]"#, "line 1, record 2 (id `2`): no field `answer`"),
        ("[\n7]", "line 2, record 1: expected an object, not 7"),
        ("{\"id\": 1, \"answer\": 2}\n\n{\"id\": 2,, }", "line 3, column 10: invalid JSON"),
    ] {
        let error = records(content).unwrap_err();
        assert!(error.starts_with(message), "{content:?} gave {error:?}");
    }
}

#[test]
fn every_form_of_id_list_gives_the_same_ids() {
    for content in [
        "13-1\n42930\n",
        "# id\n\n  13-1  # the hard one\r\n42930\r\n13-1",
        "\"13-1\",\n'42930',",
        "My split\nID\n\"13-1\"\n42930 # easy",
        "note;id\na, b;13-1\n;42930",
        r#"["13-1", 42930]"#,
        "```json\n// exported today\n[\"13-1\", 42930]\n```",
        "```\nid\n13-1\n42930\n```",
        r#"{"ids": ["13-1", 42930]}"#,
        r#"[{"id": "13-1", "kind": "x"}, {"id": 42930}]"#,
        "{\"id\": \"13-1\"}\n{\"uid\": 42930}",
    ] {
        assert_eq!(ids(content).unwrap(), ["13-1", "42930"], "{content}");
    }
    assert_eq!(ids("a#1\n\"# b\"\nc, d").unwrap(), ["a#1", "# b", "c, d"]);
    for content in ["", "# none\n", "[]", "id\n"] {
        assert_eq!(ids(content).unwrap_err(), "lists no ids");
    }
    assert!(ids(r#"["a", {"name": "b"}]"#).unwrap_err().starts_with("line 1: entry 2 is neither"));
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn cells_come_back_as_they_were_saved(cells in prop::collection::vec("[aé\",;\t|\n #]{0,8}", 1..5), delimiter in "[,;\t|]") {
        let rows = cells.iter().enumerate().map(|(id, cell)| format!("{id}{delimiter}\"{}\"\r\n", cell.replace('"', "\"\"")));
        let saved = format!("id{delimiter}answer\r\n{}", rows.collect::<String>());
        let expected: Vec<_> = cells.iter().enumerate().map(|(id, cell)| [id.to_string(), cell.trim().to_owned()]).collect();
        prop_assert_eq!(records(saved), Ok(expected));
    }

    #[test]
    fn anything_gives_ids_or_an_error(text in r#"(id,answer\n|"id":|sep=|[\[\]{}",;:#é1 \n\\\x00\u{FEFF}]){0,16}"#) {
        prop_assert!(!records(&text).is_ok_and(|rows| rows.iter().any(|[id, _]| id.is_empty())));
        prop_assert!(!ids(&text).is_ok_and(|ids| ids.is_empty() || ids.contains(&String::new())));
    }
}

#[test]
#[cfg(not(feature = "workbook-tables"))]
fn a_workbook_is_refused_with_the_feature_that_reads_it() {
    let message = with_file(&b"PK\x03\x04\x14\0"[..], read_ids).unwrap_err();
    assert!(message.contains("`workbook-tables`"), "{message}");
}
