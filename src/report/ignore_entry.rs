//! The `[[ignore]]` entry that acknowledges one finding of one state.

use std::fmt::Write;

use crate::settings::IgnoreScope;
use crate::wording::printable;

/// TOML takes the `\u` escapes that `printable` writes.
fn quote_toml(text: &str) -> String {
    let is_literal = text.contains('"') && !text.contains('\'') && printable(text) == text;
    if is_literal { format!("'{text}'") } else { printable(&crate::json::quote(text)).into_owned() }
}

pub fn render(rule: &str, address: &str, scope: &IgnoreScope) -> String {
    let mut entry = format!("[[ignore]]\nrule = \"{rule}\"\naddress = {}\n", quote_toml(address));
    for (key, value) in [("source", &scope.source), ("workspace", &scope.workspace)] {
        if let Some(value) = value {
            let _ = writeln!(entry, "{key} = {}", quote_toml(value));
        }
    }
    if let Some(date) = scope.expires {
        let _ = writeln!(entry, "expires = {date}");
    }
    entry + "reason = \"This is intended.\"\n"
}
