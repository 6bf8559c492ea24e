//! Small pieces of English that messages share.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use crate::address::is_unprintable;

const LONGEST_LIST: usize = 4;

/// `1 object`, `2 objects`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y').filter(|stem| !stem.ends_with('e'))) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// `12 KB`, `3.4 MB`.
pub fn size(bytes: usize) -> String {
    match bytes {
        ..1_000_000 => format!("{} KB", bytes.div_ceil(1000)),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// `a, b and c`, or the first few and how many more.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(LONGEST_LIST).map(|item| item.to_string()).collect();
    shown.extend(Some(items.count()).filter(|more| *more > 0).map(|more| format!("{more} more")));
    whole_list(shown)
}

pub fn whole_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut shown: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match shown.pop() {
        Some(last) if !shown.is_empty() => format!("{} and {last}", shown.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// CI runners obey these anywhere in a line of a job's output.
fn starts_log_command(text: &str) -> bool {
    text.starts_with("##[") || text.starts_with("##vso[")
}

/// Text with what could steer a terminal or a CI runner, or break a line, spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Without an early exit, this is done many bytes at a time.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'));
    if is_plain && !text.contains("##") {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        if is_unprintable(character) || starts_log_command(&text[at..]) {
            let _ = write!(out, "\\u{:04x}", u32::from(character));
        } else {
            out.push(character);
        }
    }
    Cow::Owned(out)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// `; did you mean X?` if one of the known names is close.
pub fn suggestion<'k>(typed: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(typed, name), name));
    let best = scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}
