//! Gets a file past the parser when one of its expressions does not.
//!
//! Engines accept more than the parser does: line breaks inside a `for` or a call, and chains of any
//! number of operators. Nothing is evaluated here, so such an expression loses nothing if a call that
//! reads the same names stands in for it.

use std::ops::Range;

/// The text with each such expression replaced, and with its lines where they were.
pub fn simplified(text: &str) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    let mut scanner = Scanner { text, at: 0, names: Vec::new(), joined: String::new() };
    while let Some(span) = scanner.next_expression() {
        let expression = &text[span.clone()];
        if parse(expression).is_err() && is_valid(&scanner.joined) {
            let breaks = "\n".repeat(expression.matches('\n').count());
            out += &format!("{} unread({}{breaks})", &text[copied..span.start], scanner.names.join(","));
            copied = span.end;
        }
    }
    out + &text[copied..]
}

fn parse(expression: &str) -> Result<(), hcl_edit::parser::Error> {
    hcl_edit::parser::parse_body(&format!("a ={expression}\n")).map(drop)
}

fn is_valid(joined: &str) -> bool {
    parse(joined).err().is_none_or(|error| error.message().contains("chained binary operators"))
}

struct Scanner<'t> {
    text: &'t str,
    at: usize,
    /// The dotted names in the last expression.
    names: Vec<&'t str>,
    /// That expression without comments, and without line breaks before operators.
    joined: String,
}

#[derive(PartialEq)]
enum Open {
    Bracket,
    Quote,
}

impl<'t> Scanner<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    /// What follows the next `=` of a body. None at the end, or if a bracket or a string is left open.
    fn next_expression(&mut self) -> Option<Range<usize>> {
        let mut open = Vec::new();
        while !(open.is_empty() && self.rest().starts_with('=')) {
            self.step(&mut open)?;
            open.retain(|open| *open == Open::Quote);
        }
        self.at += 1;
        self.names.clear();
        self.joined.clear();
        let start = self.at;
        let ends = |rest: &str| {
            rest.is_empty() || ["\n", "\r\n", "}", "#", "//"].iter().any(|end| rest.starts_with(end))
        };
        while !(open.is_empty() && ends(self.rest())) {
            self.step(&mut open)?;
        }
        Some(start..self.at)
    }

    /// Passes over one token.
    fn step(&mut self, open: &mut Vec<Open>) -> Option<()> {
        let (rest, is_quoted) = (self.rest(), open.last() == Some(&Open::Quote));
        let first = rest.chars().next()?;
        let starts = |starts: &[&str]| starts.iter().any(|start| rest.starts_with(start));
        let mut length = first.len_utf8();
        match (first, is_quoted) {
            ('\\', true) => length += rest[1..].chars().next()?.len_utf8(),
            ('$' | '%', true) if starts(&["$${", "%%{"]) => length = 3,
            ('$' | '%', true) if starts(&["${", "%{"]) => {
                open.push(Open::Bracket);
                length = 2;
            }
            ('"', true) | (')' | ']' | '}', false) => _ = open.pop(),
            (_, true) => {}
            ('"', _) => open.push(Open::Quote),
            ('(' | '[' | '{', _) => open.push(Open::Bracket),
            _ if starts(&["#", "//"]) => length = rest.find('\n').unwrap_or(rest.len()),
            _ if starts(&["/*"]) => length = rest.find("*/")? + 2,
            _ if starts(&["<<"]) => length = heredoc_length(rest)?,
            _ if first.is_alphabetic() || first == '_' => {
                let is_in_name = |character: char| character.is_alphanumeric() || "_-.".contains(character);
                length = rest.find(|character| !is_in_name(character)).unwrap_or(rest.len());
                self.names
                    .extend(Some(rest[..length].trim_end_matches('.')).filter(|name| name.contains('.')));
            }
            _ => {}
        }
        if !is_quoted && "?:&|=!<>+*%".contains(first) && !starts(&["<<"]) {
            self.joined.truncate(self.joined.trim_end().len());
        }
        if is_quoted || !starts(&["#", "//"]) {
            self.joined += &rest[..length];
        }
        self.at += length;
        Some(())
    }
}

fn heredoc_length(text: &str) -> Option<usize> {
    let mut lines = text.split_inclusive('\n');
    let first = lines.next()?;
    let (marker, mut length) = (first.trim_start_matches(['<', '-']).trim(), first.len());
    for line in lines {
        if line.trim() == marker {
            return Some(length + line.trim_end().len());
        }
        length += line.len();
    }
    None
}
