//! Cuts a stream into lines, in constant memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use regex::bytes::Regex;

use super::unparsed;
use crate::state::MAX_SIZE;

const BUFFER: usize = 128 << 10;

/// The rest of a longer line is dropped, unless the line holds a state.
const LONGEST_LINE: u64 = 1 << 20;

/// Every line with which an engine starts an event holds one of these, and colour splits none of them. The
/// search goes by their first four bytes, so none is shorter, and those are rare in a trace.
static WORTH_READING: LazyLock<Regex> = LazyLock::new(|| {
    let needles = [
        "Error",
        "Failed to ",
        "Warning: ",
        "ccurred:",
        "  with ",
        "g...",
        "e...",
        "t...",
        "d...",
        "n...",
        "s...",
        "'...",
        "\"...",
        "plete after",
        "plete!",
        "xec):",
        "will perform",
        "will be created",
        "No changes",
        "Changes to Outputs",
        "been deleted",
        "<<EOT",
        "rm v0.",
        "rm v1.",
        "Tofu v",
        "\"version\"",
        "\"hook\"",
        "\"change",
        "\"diagnostic\"",
    ];
    let misdecoded = unparsed::list_misdecoded_markers();
    let needles = needles.into_iter().chain(misdecoded.iter().map(String::as_str));
    Regex::new(&needles.map(regex::escape).collect::<Vec<_>>().join("|").replace(' ', "[ \u{a0}]"))
        .expect("it is made of literals")
});

/// GitLab's header of a line. After a `+`, the line before goes on.
static GITLAB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE][ +]").expect("every test of logs compiles it")
});

pub struct Lines<R> {
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    line: Vec<u8>,
    /// The line after it, if that had to be read to see that this one has ended.
    ahead: Vec<u8>,
    has_started: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let reader = BufReader::with_capacity(BUFFER, decoded);
        Self { reader, line: Vec::new(), ahead: Vec::new(), has_started: false }
    }

    /// Unless `wants_all`, lines that start no event may be left out.
    pub fn next(&mut self, wants_all: bool) -> io::Result<Option<Cow<'_, str>>> {
        self.line.clear();
        std::mem::swap(&mut self.line, &mut self.ahead);
        if self.line.is_empty() {
            if !wants_all && self.has_started {
                self.skip()?;
            }
            read_line(&mut self.reader, &mut self.line)?;
        }
        self.has_started = true;
        if GITLAB.is_match(&self.line) {
            self.join_continuations()?;
        }
        Ok((!self.line.is_empty()).then(|| String::from_utf8_lossy(without_ending(&self.line))))
    }

    /// One search of the buffer costs far less than a look at each of its lines.
    fn skip(&mut self) -> io::Result<()> {
        let buffer = self.reader.fill_buf()?;
        let end = WORTH_READING.find(buffer).map_or(buffer.len(), |found| found.start());
        // The line before may be the top of a box.
        let start = memchr::memrchr_iter(b'\n', &buffer[..end]).nth(1).map_or(0, |newline| newline + 1);
        self.reader.consume(start);
        Ok(())
    }

    fn join_continuations(&mut self) -> io::Result<()> {
        loop {
            read_line(&mut self.reader, &mut self.ahead)?;
            let header = GITLAB.find(&self.ahead).filter(|header| header.as_bytes().ends_with(b"+"));
            let Some(header) = header else { return Ok(()) };
            if (self.line.len() as u64) < LONGEST_LINE || holds_state(&self.line) {
                self.line.pop_if(|last| *last == b'\n');
                self.line.extend(&self.ahead[header.end()..]);
            }
            self.ahead.clear();
        }
    }
}

fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<()> {
    let length = reader.take(LONGEST_LINE).read_until(b'\n', line)?;
    if length as u64 == LONGEST_LINE && !line.ends_with(b"\n") {
        match holds_state(line) {
            true => reader.take(MAX_SIZE).read_until(b'\n', line)?,
            false => reader.skip_until(b'\n')?,
        };
    }
    Ok(())
}

fn holds_state(line: &[u8]) -> bool {
    memchr::memmem::find(&line[..line.len().min(1 << 10)], b"\"lineage").is_some()
}

fn without_ending(mut line: &[u8]) -> &[u8] {
    while let [start @ .., b'\n' | b'\r'] = line {
        line = start;
    }
    line
}
