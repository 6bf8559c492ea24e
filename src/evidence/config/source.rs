//! One file of a configuration.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use hcl_edit::Span;
use hcl_edit::parser::parse_body;
use hcl_edit::structure::{Block, Body};

use super::json_syntax;
use super::simplify::simplified;
use crate::json::from_document;

/// Where a block starts.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    /// From the current directory.
    pub file: Arc<str>,
    /// None in JSON syntax.
    pub line: Option<usize>,
}

impl Display for Declaration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

pub struct SourceFile {
    pub name: String,
    /// From the current directory.
    pub path: Arc<str>,
    /// The text, or why it could not be read.
    pub text: Result<String, String>,
}

/// Whether text that is not parsed could set up OpenTofu's state encryption. Comment lines and longer
/// names, such as `server_side_encryption`, do not count.
pub fn mentions_encryption(text: &str) -> bool {
    let lines =
        text.lines().filter(|line| !["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark)));
    let mut words =
        lines.flat_map(|line| line.split(|character: char| !character.is_alphanumeric() && character != '_'));
    words.any(|word| word == "encryption" || word == "TF_ENCRYPTION")
}

impl SourceFile {
    pub fn is_json(&self) -> bool {
        self.name.ends_with(".json")
    }

    /// The error is only a place, because the parser's messages quote the text.
    pub fn parse(&self) -> Result<Body, String> {
        self.parse_with_text().map(|(body, _)| body)
    }

    /// With the text that the body's spans refer to.
    fn parse_with_text(&self) -> Result<(Body, Cow<'_, str>), String> {
        let text = self.text.as_ref().map_err(Clone::clone)?;
        if self.is_json() {
            return from_document(text).map(|value| (json_syntax::body(&value, ""), text.into()));
        }
        parse_body(text).map(|body| (body, text.into())).or_else(|_| {
            let text = simplified(text);
            let body = parse_body(&text).map_err(|error| format!("line {}", error.location().line()))?;
            Ok((body, text.into()))
        })
    }

    pub(super) fn blocks(&self) -> Result<Vec<(Block, Declaration)>, String> {
        let (body, text) = self.parse_with_text()?;
        let (mut counted, mut line) = (0, 1);
        let located = body.into_blocks().map(|block| {
            let start = block
                .ident
                .span()
                .map(|span| span.start)
                .filter(|start| (counted..text.len()).contains(start));
            let line = start.map(|start| {
                line += memchr::memchr_iter(
                    b'\n',
                    &text.as_bytes()[std::mem::replace(&mut counted, start)..start],
                )
                .count();
                line
            });
            (block, Declaration { file: self.path.clone(), line })
        });
        Ok(located.collect())
    }

    pub(super) fn is_override(&self) -> bool {
        self.name.split('.').next().is_some_and(|stem| stem == "override" || stem.ends_with("_override"))
    }
}
