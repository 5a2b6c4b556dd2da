//! Server-sent events, from bytes that arrive in any pieces.

/// One event. Its bytes need not be valid UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Event {
    pub(crate) name: Vec<u8>,
    pub(crate) data: Vec<u8>,
}

#[derive(Debug, Default)]
pub(crate) struct Parser {
    line: Vec<u8>,
    /// Whether the last byte was a carriage return, which a line feed may follow.
    after_return: bool,
    event: Event,
}

impl Parser {
    /// The events that these bytes complete.
    pub(crate) fn feed(&mut self, mut bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            if !(self.after_return && end == 0 && bytes[0] == b'\n') {
                self.line.extend_from_slice(&bytes[..end]);
                events.extend(self.end_line());
            }
            self.after_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
        }
        self.after_return &= bytes.is_empty();
        self.line.extend_from_slice(bytes);
        events
    }

    /// The last event, which some servers send without its blank line.
    pub(crate) fn finish(&mut self) -> Vec<Event> {
        self.end_line().or_else(|| self.end_line()).into_iter().collect()
    }

    fn end_line(&mut self) -> Option<Event> {
        if self.line.is_empty() {
            let mut event = std::mem::take(&mut self.event);
            event.data.pop();
            return (!event.data.trim_ascii().is_empty()).then_some(event);
        }
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        let (field, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
        match field {
            b"event" => self.event.name = value.to_vec(),
            // Older llama.cpp servers report errors in a field of their own.
            b"error" => self.event = Event { name: field.to_vec(), data: [value, b"\n"].concat() },
            b"data" => {
                self.event.data.extend_from_slice(value);
                self.event.data.push(b'\n');
            }
            _ => {}
        }
        self.line.clear();
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed};

    use super::{Event, Parser};

    /// Feeds pieces of these sizes in turn.
    fn parse(mut bytes: &[u8], sizes: &[usize]) -> Vec<Event> {
        let (mut parser, mut events) = (Parser::default(), Vec::new());
        for size in sizes.iter().chain(&[1]).cycle() {
            let (piece, rest) = bytes.split_at(bytes.len().min(*size));
            events.extend(parser.feed(piece));
            bytes = rest;
            if bytes.is_empty() {
                break;
            }
        }
        events.extend(parser.finish());
        events
    }

    fn garbage() -> impl Strategy<Value = Vec<u8>> {
        let words = [
            "data", "event", "error", ":", " ", "\n", "\r", "\u{feff}", "\\ud83d", "\\ude00", "\\",
            "\"", "é",
        ];
        let piece = prop_oneof![4 => select(words.to_vec()).prop_map(Vec::from), 1 => vec(any::<u8>(), 0..4)];
        vec(piece, 0..80).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_chunking_gives_back_the_events(
            sent in vec(("[a-z._]{0,8}", vec("[!-~é😀][ -~é😀]{0,12}", 1..3)), 0..6),
            newline in select(vec!["\n", "\r\n", "\r"]),
            (mark, space, unended) in (select(vec!["", "\u{feff}"]), select(vec!["", " "]), any::<bool>()),
            sizes in vec(0..40usize, 1..8),
        ) {
            let mut stream = mark.to_owned();
            for (name, lines) in &sent {
                stream += &format!("event:{space}{name}{newline}: a comment{newline}id: 1{newline}");
                stream.extend(lines.iter().map(|line| format!("data:{space}{line}{newline}")));
                stream += newline;
            }
            let stream = if unended { stream.trim_end_matches(['\r', '\n']) } else { &stream };
            let sent: Vec<_> =
                sent.into_iter().map(|(name, lines)| Event { name: name.into(), data: lines.join("\n").into() }).collect();
            prop_assert_eq!(parse(stream.as_bytes(), &sizes), sent);
        }

        #[test]
        fn garbage_reads_alike_in_any_chunking(bytes in garbage(), sizes in vec(0..9usize, 1..8)) {
            prop_assert_eq!(parse(&bytes, &sizes), parse(&bytes, &[usize::MAX]));
        }

        #[test]
        fn mending_keeps_valid_json_as_it_is(bytes in garbage()) {
            let quoted = [b"\"", &*bytes, b"\""].concat();
            let mended = crate::json::parse(&quoted);
            prop_assert!(serde_json::from_slice(&quoted).ok().is_none_or(|strict| mended == Some(strict)));
        }
    }
}
