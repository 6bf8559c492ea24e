//! Finds the state in a file, or says what is wrong with the file as a whole.

use super::header::Top;
use super::reader::Reader;
use super::{Damage, Document, Format, Header, INTERRUPTED_MARK, MAX_SIZE, NotAState, State, Wrapper, list};
use crate::json::{Span, SyntaxError};

/// How many opening braces are tried as the start of a wrapped state.
const CANDIDATE_STARTS: usize = 8;

impl<'a> State<'a> {
    pub fn read(document: &'a Document<'a>) -> Result<Self, NotAState> {
        Self::read_in_ranges(document, list::ranges_for(document.text.len()))
    }

    /// The result is the same for any number of ranges.
    pub fn read_in_ranges(document: &'a Document<'a>, ranges: usize) -> Result<Self, NotAState> {
        let text = &*document.text;
        let damaged = |damage| {
            Ok(State { damage: Some(damage), ..Reader::new(document, None).finish(&Top::default()) })
        };
        match document.bytes {
            _ if text.len() as u64 > MAX_SIZE => return Err(NotAState::TooLarge),
            [INTERRUPTED_MARK, rest @ ..] => {
                return damaged(Damage::Interrupted)
                    .map(|state| State { header: spoiled_header(rest), ..state });
            }
            [0x1f, 0x8b, ..] => return Err(NotAState::Compressed),
            bytes if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"tfplan") => {
                return Err(NotAState::SavedPlan);
            }
            bytes if bytes.starts_with(b"tfstate") => return Err(NotAState::TooOld(0)),
            _ if matches!(text.trim_ascii(), "" | "{}" | "null") => return damaged(Damage::Empty),
            _ => {}
        }

        let first = Attempt::at(document, 0, ranges)?;
        if first.error.is_none() && first.state.surroundings().next().is_none() {
            return first.accept();
        }
        if let Some(offset) = conflict_marker(text) {
            return Ok(State { damage: Some(Damage::Conflict { offset }), ..first.state });
        }
        if first.top.is_state() {
            return first.accept();
        }
        for start in candidate_starts(text) {
            let attempt = Attempt::at(document, start, ranges)?;
            if attempt.top.is_complete_header() {
                return attempt.accept();
            }
        }
        let (offset, message) = match first.error {
            None => (first.state.root.end, "trailing characters".to_owned()),
            Some(_) => return first.accept(),
        };
        damaged(Damage::Syntax { offset, message })
    }

    /// The text before and after the JSON document, unless it is JSON's own white space.
    fn surroundings(&self) -> impl Iterator<Item = &'a str> {
        let parts = [&self.text[..self.root.start as usize], &self.text[self.root.end as usize..]];
        parts
            .into_iter()
            .map(|part| part.trim_matches([' ', '\t', '\r', '\n']))
            .filter(|part| !part.is_empty())
    }
}

struct Attempt<'a> {
    state: State<'a>,
    top: Top<'a>,
    error: Option<SyntaxError>,
}

impl<'a> Attempt<'a> {
    fn at(document: &'a Document<'a>, start: u32, ranges: usize) -> Result<Self, NotAState> {
        let read = |format: Option<Format>| {
            let mut reader = Reader::new(document, format);
            let (top, error) = reader.document(start, ranges);
            Self { state: reader.finish(&top), top, error }
        };
        let mut attempt = read(None);
        // A file with both formats' lists may name its version only after them.
        if attempt.top.skipped_a_list
            && attempt.top.format().is_some_and(|format| format != attempt.state.format)
        {
            attempt = read(attempt.top.format());
        }
        if matches!(attempt.error, Some(SyntaxError::TooDeep)) {
            Err(NotAState::TooDeep)
        } else {
            Ok(attempt)
        }
    }

    fn accept(self) -> Result<State<'a>, NotAState> {
        let Self { mut state, top, error } = self;
        state.damage = match error {
            None => None,
            // A crash can leave zeros where the rest belongs, and an editor adds a last newline.
            Some(SyntaxError::Invalid { offset, message })
                if offset == 0
                    || !state.text[offset as usize..].bytes().all(|byte| b"\0 \t\r\n".contains(&byte)) =>
            {
                Some(Damage::Syntax { offset, message })
            }
            Some(_) => Some(Damage::Truncated),
        };
        match top.other_kind(&state) {
            Some(NotAState::OtherJson) if state.damage.is_some() => {}
            Some(other) => return Err(other),
            None => {}
        }
        if state.damage.is_none() {
            let is_log = state.surroundings().any(|part| part.contains("Failed to persist state"));
            let holds_records = is_log
                || state.surroundings().any(|part| {
                    ["\"lineage\"", "\"instances\"", "\"attributes", "\"primary\"", "\"id\""]
                        .iter()
                        .any(|key| part.contains(key))
                });
            let first = state.surroundings().next();
            let offset = first.map(|part| Span::of(state.text, part).start);
            state.wrapper = offset.map(|offset| Wrapper { offset, holds_records, is_log });
        }
        Ok(state)
    }
}

/// The lineage and serial that still stand behind a spoiled first byte.
fn spoiled_header(rest: &[u8]) -> Header {
    let mended = [b"{", rest].concat();
    let header = State::read(&Document::decode(&mended)).map(|state| state.header).unwrap_or_default();
    Header { serial: header.serial, lineage: header.lineage, ..Header::default() }
}

fn conflict_marker(text: &str) -> Option<u32> {
    let at_line_start = |at: &usize| *at == 0 || text.as_bytes()[at - 1] == b'\n';
    memchr::memmem::find_iter(text.as_bytes(), "<<<<<<<").find(at_line_start).map(|at| at as u32)
}

/// Opening braces that are followed by a field with which a state can start.
fn candidate_starts(text: &str) -> impl Iterator<Item = u32> {
    let starts_a_state = |at: &usize| {
        let inside = text[at + 1..].trim_ascii_start();
        ["\"version\"", "\"check_results\"", "\"lineage\""].iter().any(|key| inside.starts_with(key))
    };
    memchr::memchr_iter(b'{', text.as_bytes())
        .filter(starts_a_state)
        .take(CANDIDATE_STARTS)
        .map(|at| at as u32)
}
