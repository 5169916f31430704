//! JSON Lines, JSON arrays, and API responses that wrap an array.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::fields::{BadRow, Fields, Row, Visit, Want};
use super::stream::{Piece, count_lines};

const MAX_DEPTH: usize = 12;

/// Finds the records in a stream of JSON.
pub(super) struct Splitter {
    by_line: bool,
    wrappers: &'static [&'static str],
    in_wrapper: bool,
}

enum Scanned {
    /// The object ends before this offset.
    Object(usize),
    /// The object wraps an array of records, which start at this offset.
    Wrapper(usize),
}

impl Splitter {
    pub fn new(head: &[u8], wrappers: &'static [&'static str]) -> Splitter {
        let head = head.trim_ascii_start();
        let is_object = |line: &[u8]| {
            let line = line.trim_ascii_end();
            line.starts_with(b"{") && line.ends_with(b"}") && !line.contains(&b'\r')
        };
        let mut splitter = Splitter { by_line: false, wrappers, in_wrapper: false };
        splitter.by_line = !head.starts_with(b"[")
            && head.split(|&byte| byte == b'\n').take(2).any(is_object)
            && !matches!(splitter.scan(head, 0, 0), Some(Scanned::Wrapper(_)));
        splitter
    }

    /// Where the last whole record ends. `records` gets the records' places, unless they are lines.
    pub fn cut(&mut self, bytes: &[u8], records: &mut Option<Vec<Range<usize>>>) -> Option<usize> {
        if self.by_line {
            return memchr::memrchr(b'\n', bytes).map(|end| end + 1);
        }
        let records = records.insert(Vec::new());
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            let closes_wrapper = byte == b']' && self.in_wrapper;
            if byte != b'{' && !closes_wrapper {
                at += 1;
                continue;
            }
            let Some(scanned) = self.scan(bytes, at + 1, 1) else { break };
            match scanned {
                Scanned::Wrapper(start) => (self.in_wrapper, at) = (true, start),
                Scanned::Object(end) if closes_wrapper => (self.in_wrapper, at) = (false, end),
                Scanned::Object(end) => records.push(std::mem::replace(&mut at, end)..end),
            }
        }
        Some(at)
    }

    fn scan(&self, bytes: &[u8], mut at: usize, mut depth: usize) -> Option<Scanned> {
        loop {
            at += memchr::memchr3(b'"', b'{', b'}', bytes.get(at..)?)? + 1;
            match bytes[at - 1] {
                b'{' => depth += 1,
                b'}' if depth <= 1 => return Some(Scanned::Object(at)),
                b'}' => depth -= 1,
                _ => {
                    let start = at;
                    at = string_end(bytes, at)?;
                    let is_key = |key: &&str| key.as_bytes() == &bytes[start..at - 1];
                    if depth == 1 && !self.in_wrapper && self.wrappers.iter().any(is_key) {
                        let value = bytes[at..].trim_ascii_start().strip_prefix(b":").unwrap_or_default();
                        if let Some(records) = value.trim_ascii_start().strip_prefix(b"[") {
                            return Some(Scanned::Wrapper(bytes.len() - records.len()));
                        }
                    }
                }
            }
        }
    }
}

/// A line that people put around JSON: a comment, or a Markdown fence.
pub(super) fn is_remark(line: &[u8]) -> bool {
    line.starts_with(b"//") || line.starts_with(b"#") || line.starts_with(b"```")
}

fn string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
        if bytes[at - 1] == b'"' {
            return Some(at);
        }
        at += 1;
    }
}

pub(super) struct Objects {
    pub piece: Piece,
    pub places: Option<Vec<Range<usize>>>,
}

impl Objects {
    pub fn is_empty(&self) -> bool {
        !self.piece.unfinished && self.places.as_ref().is_some_and(Vec::is_empty)
    }

    fn for_each(&self, mut visit: impl FnMut(u64, &[u8])) {
        let (bytes, mut line, mut at) = (&self.piece.bytes, self.piece.first_line, 0);
        match &self.places {
            Some(places) if !self.piece.unfinished => {
                for place in places {
                    line += count_lines(&bytes[std::mem::replace(&mut at, place.start)..place.start]);
                    visit(line, &bytes[place.clone()]);
                }
            }
            Some(_) => visit(line, bytes),
            None => {
                for (end, line) in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]).zip(line..) {
                    let record = bytes[std::mem::replace(&mut at, end + 1)..end].trim_ascii();
                    if !record.is_empty() && !is_remark(record) {
                        visit(line, record.strip_suffix(b",").unwrap_or(record));
                    }
                }
            }
        }
    }

    /// Calls `found` with the dotted path of every field of every record.
    pub fn names(&self, found: &mut dyn FnMut(&str)) {
        self.for_each(|_, bytes| names(&String::from_utf8_lossy(bytes), &mut String::new(), 0, found));
    }

    pub fn rows(&self, fields: &Fields, visit: &mut Visit) {
        let mut key = String::new();
        self.for_each(|line, bytes| {
            let mut row = fields.row(line);
            let text = row.decode(bytes);
            let mut row: Row = row;
            match project(&text, fields, &mut key, &mut row.cells) {
                Ok(()) => visit(Ok(&row)),
                // The parser's own message may quote the record.
                Err(why) if why.is_eof() => visit(Err(BadRow { line, why: "the JSON is cut short".into() })),
                Err(why) => visit(Err(BadRow { line, why: format!("not a JSON object (column {})", why.column()) })),
            }
        });
    }
}

fn names(text: &str, path: &mut String, depth: usize, found: &mut dyn FnMut(&str)) {
    let length = path.len();
    // A broken record is reported when its row is read.
    let _ = members(text, |name, value| {
        path.truncate(length);
        path.push_str(if depth == 0 { "" } else { "." });
        path.push_str(name);
        found(path);
        if value.starts_with('{') && depth < MAX_DEPTH {
            names(value, path, depth + 1, found);
        }
    });
}

type Cells<'a> = [Option<Cow<'a, str>>];

fn project<'a>(text: &'a str, fields: &Fields, key: &mut String, cells: &mut Cells<'a>) -> serde_json::Result<()> {
    let length = key.len();
    members(text, |name, value| {
        if let Some(want) = fields.step(key, name).filter(|_| value != "null") {
            place(unquote(value), want, fields, key, cells);
        }
        key.truncate(length);
    })
}

/// Puts a value, and the wanted fields of a JSON object that it holds, in their slots.
pub(super) fn place<'a>(value: Cow<'a, str>, want: Want, fields: &Fields, key: &mut String, cells: &mut Cells<'a>) {
    if want.has_children && value.starts_with('{') {
        let mut inner = vec![None; cells.len()];
        // ClickHouse writes maps as `{'key':1}`.
        let requoted = value.starts_with("{'").then(|| value.replace('\'', "\""));
        let _ = project(requoted.as_deref().unwrap_or(&value), fields, key, &mut inner);
        for (cell, found) in cells.iter_mut().zip(inner).filter(|(_, found)| found.is_some()) {
            *cell = found.map(|text| Cow::Owned(text.into_owned()));
        }
    }
    if let Some(slot) = want.slot {
        cells[slot] = Some(value);
    }
}

fn unquote(value: &str) -> Cow<'_, str> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains('\\') => {
            // Read as bytes, half of a surrogate pair is no error.
            let read = serde_json::Deserializer::from_str(value).deserialize_bytes(Lossy);
            read.map_or(Cow::Borrowed(inner), Cow::Owned)
        }
        inner => Cow::Borrowed(inner.unwrap_or(value)),
    }
}

struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), String::from))
    }
}

/// Calls `visit` with each member's name and unparsed value.
fn members<'a>(text: &'a str, visit: impl FnMut(&str, &'a str)) -> serde_json::Result<()> {
    struct Members<F>(F);

    impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Members<F> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<(), M::Error> {
            while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                self.0(&unquote(name.get()), value.get());
            }
            Ok(())
        }
    }

    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_map(Members(visit))?;
    parser.end()
}
