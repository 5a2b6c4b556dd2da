//! Answer positions under each protocol.

use env_spreadsheet::Protocol::{Corrected, Official, Skillopt};
use env_spreadsheet::{AnswerKey, AnswerPosition, Finding, Protocol, ScoreError};
use fastrand::Rng;

use crate::books::Book;

const SHEETS: &[&str] =
    &["First", "Out", "a, b", "Q1, Q2", "Bob's", "Hi!", "Pad ", "My Data", "表（1）"];

fn position(text: &str, sheet: &str) -> AnswerPosition {
    AnswerPosition::new(text).with_sheet(sheet)
}

/// The areas; else `fails` if no prediction can pass, or `invalid` for a task fault.
fn areas(sheets: &[&str], position: &AnswerPosition, protocol: Protocol) -> String {
    let gold = Book::named(sheets).save();
    match AnswerKey::read(&gold, position, protocol) {
        Ok(key) if key.score(&gold).unwrap().passed() => {
            key.areas().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
        }
        Ok(key) => {
            assert!(matches!(key.score(&gold).unwrap().finding(), Finding::PositionUnreadable(_)));
            "fails".to_owned()
        }
        Err(ScoreError::Position { .. }) => "invalid".to_owned(),
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn corrected_reads_what_was_meant() {
    for (text, sheet, expected) in [
        ("B2", "", "'First'!B2:B2"),
        ("B2", "Out", "'Out'!B2:B2"),
        ("B2", "'Out','First'", "'Out'!B2:B2"),
        ("B2", "out, First", "'Out'!B2:B2"),
        ("B2", "a, b", "'a, b'!B2:B2"),
        ("B2", "a, b,First", "'a, b'!B2:B2"),
        ("B2,Out!C3, D4,", "My Data", "'My Data'!B2:B2 'Out'!C3:C3 'Out'!D4:D4"),
        ("Out!A1;First!B1\nC1", "", "'Out'!A1:A1 'First'!B1:B1 'First'!C1:C1"),
        ("A1,'a, b'!A:G", "", "'First'!A1:A1 'a, b'!A:G"),
        ("Q1, Q2!A1,Q1", "", "'Q1, Q2'!A1:A1 'Q1, Q2'!Q1:Q1"),
        ("Out'!A1,'My Data!'B1:B2'", "", "'Out'!A1:A1 'My Data'!B1:B2"),
        ("'Out!A1','First!A2'", "", "'Out'!A1:A1 'First'!A2:A2"),
        ("'a, b'!'a, b!A1:B2'", "", "'a, b'!A1:B2"),
        ("Out!!A1", "", "'Out'!A1:A1"),
        ("Out!A1:Out!B2", "", "'Out'!A1:B2"),
        ("'Bob's'!A1,'Bob''s'!A2,Bob’s!A3", "", "'Bob''s'!A1:A1 'Bob''s'!A2:A2 'Bob''s'!A3:A3"),
        ("'Hi!'!A1", "", "'Hi!'!A1:A1"),
        ("Pad!A1,mydata!A2", "", "'Pad '!A1:A1 'My Data'!A2:A2"),
        ("\u{a0}‘My\u{a0}Data’！$b$2：c 9，Ｄ４", "", "'My Data'!B2:C9 'My Data'!D4:D4"),
        ("=“表(1)”!A1", "", "'表（1）'!A1:A1"),
        ("BD2:308", "", "'First'!BD2:BD308"),
        ("C9:A1", "", "'First'!A1:C9"),
        ("2:3", "", "'First'!A2:XFD3"),
        ("A2:B", "", "'First'!A2:B1048576"),
    ] {
        assert_eq!(areas(SHEETS, &position(text, sheet), Corrected), expected, "{text}");
    }
}

#[test]
fn corrected_prefers_an_exact_name_and_falls_back_on_the_only_sheet() {
    assert_eq!(
        areas(&["data", "Data ", "Data"], &"Data!A1,'Data '!A1".into(), Corrected),
        "'Data'!A1:A1 'Data '!A1:A1"
    );
    for position in [
        position("Other!A1", ""),
        position("A1", "Other"),
        position("'Q1, Q2'!A1", ""),
        position("x, y!A1", ""),
    ] {
        assert_eq!(areas(&["Only"], &position, Corrected), "'Only'!A1:A1", "{position:?}");
    }
}

#[test]
fn a_position_that_means_nothing_is_a_task_fault() {
    let long = "A1,".repeat(5000);
    for text in [
        "",
        " , ",
        "Out",
        "Out!",
        "Nope!A1",
        "A0",
        "XFE1",
        "A1048577",
        "A1:",
        "A1:B2 C3",
        "the table",
        "A1,?,Out!A1",
        &long,
    ] {
        assert_eq!(areas(SHEETS, &text.into(), Corrected), "invalid", "{text}");
    }
    assert_eq!(areas(SHEETS, &position("A1", "Nope"), Corrected), "invalid");
}

#[test]
fn the_upstream_protocols_keep_their_misreadings() {
    for (text, sheet, official, skillopt) in [
        ("A1:B2", "Out", "'First'!A1:B2", "'Out'!A1:B2"),
        ("A1,B2", "Out", "'First'!A1:A1 'First'!B2:B2", "'Out'!A1:A1 'First'!B2:B2"),
        ("A1", "Out,First", "'First'!A1:A1", "fails"),
        ("'Out!'$a$1'", "", "'Out'!A1:A1", "'Out'!A1:A1"),
        ("A1:A2, B1:B2", "", "fails", "'First'!A1:A2 'First'!B1:B2"),
        ("\"Out\"!A1", "", "fails", "'Out'!A1:A1"),
        ("$A$1:$B$2", "", "fails", "'First'!A1:B2"),
        ("A1,", "", "fails", "'First'!A1:A1"),
        ("Out!Out!A1:B2", "", "fails", "no cells of 'Out'"),
        ("BD2:308", "", "no cells of 'First'", "no cells of 'First'"),
        ("B9:B2", "", "no cells of 'First'", "no cells of 'First'"),
        ("K4:k5", "", "'First'!K4:AQ5", "'First'!K4:AQ5"),
        ("A:G", "", "fails", "fails"),
        ("'a, b'!A1", "", "fails", "fails"),
        ("out!A1", "", "fails", "fails"),
        ("A1：B2", "", "fails", "fails"),
        ("A0:A2", "", "fails", "fails"),
    ] {
        let read = |protocol| areas(SHEETS, &position(text, sheet), protocol);
        assert_eq!(
            (read(Official).as_str(), read(Skillopt).as_str()),
            (official, skillopt),
            "{text}"
        );
    }
}

#[test]
fn the_prompt_gets_the_sheet_and_under_corrected_a_tidy_spelling() {
    for (text, sheet, tidy, raw) in [
        ("B2", "", "B2", "B2"),
        ("b2：C3", "Out,First", "'Out'!B2:C3", "Out,First!b2：C3"),
        ("Out'!BD2:308,A1", "x", "'Out'!BD2:BD308,'Out'!A1", "Out'!BD2:308,A1"),
        ("'Q1, Q2'!A:G", "", "'Q1, Q2'!A:G", "'Q1, Q2'!A:G"),
        ("the table", "Out", "Out!the table", "Out!the table"),
    ] {
        let position = position(text, sheet);
        assert_eq!(position.prompt_text(Corrected, &[]), tidy);
        assert_eq!(position.prompt_text(Skillopt, &[]), raw);
    }
    assert_eq!(position("A1", "a, b").prompt_text(Corrected, &["a, b".to_owned()]), "'a, b'!A1");
}

#[test]
fn any_text_is_read_or_refused_and_tidying_keeps_its_meaning() {
    let pieces = [
        "A1", "b2", "XFD", "7", ":", "：", ",", "!", "！", "'", "’", " ", "$", "Out", "a, b",
        "Hi!", "Bob's", "表", "\n",
    ];
    let gold = Book::named(SHEETS).save();
    let names: Vec<String> = SHEETS.iter().map(ToString::to_string).collect();
    let mut rng = Rng::with_seed(1);
    let mut readable = 0;
    for _ in 0..1500 {
        let text: String = (0..rng.usize(..6)).filter_map(|_| rng.choice(pieces)).collect();
        let position = AnswerPosition::new(text + rng.choice(["", "A1", "!A1"]).unwrap());
        AnswerKey::read(&gold, &position, rng.choice([Official, Skillopt]).unwrap()).unwrap();
        let tidy = AnswerPosition::new(position.prompt_text(Corrected, &names));
        if let Ok(key) = AnswerKey::read(&gold, &position, Corrected) {
            assert_eq!(
                key.areas(),
                AnswerKey::read(&gold, &tidy, Corrected).unwrap().areas(),
                "{position:?}"
            );
            readable += 1;
        }
    }
    assert!(readable > 100);
}

#[test]
fn protocols_go_by_their_names() {
    assert_eq!(Protocol::default(), Corrected);
    for (protocol, name) in
        [(Corrected, "corrected"), (Official, "official"), (Skillopt, "skillopt")]
    {
        assert_eq!(protocol.to_string(), name);
        assert_eq!(name.to_uppercase().parse().ok(), Some(protocol));
        assert_eq!(serde_json::to_value(protocol).unwrap(), name);
    }
    assert!("strict".parse::<Protocol>().unwrap_err().to_string().contains("corrected, official"));
}
