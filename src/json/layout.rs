//! A file's white space, so that new text looks like the old.

use super::raw::each_child;
use super::{Kind, Raw};

/// Deeper values keep the layout that they came with, which bounds recursion.
const FORMATTED_DEPTH: usize = 48;

#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// Empty in a one-line file.
    pub newline: &'a str,
    pub indent: &'a str,
}

impl<'a> Layout<'a> {
    pub const ONE_LINE: Layout<'static> = Layout { newline: "", indent: "" };
    pub const READABLE: Layout<'static> = Layout { newline: "\n", indent: "  " };

    /// The layout of the document that `text` starts with.
    pub fn of(text: &'a str) -> Self {
        let inside = text.get(1..).unwrap_or_default();
        let space = &inside[..inside.len() - inside.trim_ascii_start().len()];
        match space.rsplit_once('\n') {
            Some((line, indent)) => {
                Self { newline: if line.ends_with('\r') { "\r\n" } else { "\n" }, indent }
            }
            None => Layout::ONE_LINE,
        }
    }

    pub fn colon(self) -> &'static str {
        if self.newline.is_empty() { ":" } else { ": " }
    }

    /// Lays out a value that starts on a line indented by `margin`. Tokens keep their spelling.
    pub fn format(self, value: Raw<'_>, margin: &str) -> String {
        let mut out = String::with_capacity(value.0.len());
        self.write(value, margin, FORMATTED_DEPTH, &mut out);
        out
    }

    fn write(self, value: Raw<'_>, margin: &str, depth: usize, out: &mut String) {
        if !value.kind().is_container() || depth == 0 {
            return out.push_str(value.0);
        }
        let (open, close) = if value.kind() == Kind::Object { ("{", "}") } else { ("[", "]") };
        let inner = [margin, self.indent].concat();
        let mut separator = "";
        out.push_str(open);
        each_child(value.0, |key, child| {
            out.extend([std::mem::replace(&mut separator, ","), self.newline, &inner]);
            out.extend(key.into_iter().flat_map(|key| [key.0, self.colon()]));
            self.write(child, &inner, depth - 1, out);
        });
        if !separator.is_empty() {
            out.extend([self.newline, margin]);
        }
        out.push_str(close);
    }
}
