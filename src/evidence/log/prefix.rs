//! What stands around the engine's own text in a line. Each prefix is matched whole and from the start,
//! so that nothing in the middle of a line can pass for the start of one.

use std::borrow::Cow;

use regex::Captures;

use crate::pattern::pattern;

/// One prefix, with the text after it.
pub enum Layer<'l> {
    /// It says nothing of whose line this is.
    Plain(&'l str),
    /// The name of a CI job, or of one of its parallel branches.
    Job(&'l str, &'l str),
    /// The path of a Terragrunt unit.
    Unit(&'l str, &'l str),
    /// A line of the engine's `TF_LOG`, or one of Terragrunt's own.
    Foreign,
}

pub fn without_colour(line: &str) -> Cow<'_, str> {
    // Jenkins hides notes between two codes, and `gh` spells the escape as `^[`.
    let codes = pattern!(r"\x1b\[8mha:[^\x1b]*|(?:\x1b|\^\[)\[[0-9;?]*[A-Za-z]");
    match codes.replace_all(line, "") {
        // A copy from a browser loses the escape, or shows a sign for it.
        Cow::Borrowed(_) if line.contains("[0m") => {
            pattern!(r"[\x{fffd}␛←]?\[[0-9;]+m").replace_all(line, "")
        }
        plain => plain,
    }
}

/// A copy from a web page has no-break spaces. Those in a string or an id are the user's own.
pub fn with_plain_spaces(line: &str) -> Cow<'_, str> {
    if !line.contains('\u{a0}') {
        return line.into();
    }
    pattern!(r#"("(?:[^"\\]|\\.)*"|\[id=.*)|\xa0"#)
        .replace_all(line, |found: &Captures<'_>| found.get(1).map_or(" ", |own| own.as_str()).to_owned())
}

pub fn peel(line: &str) -> Option<Layer<'_>> {
    let after = |prefix: &regex::Regex| prefix.find(line).map(|found| &line[found.end()..]);
    let plain = pattern!(
        r"(?x)^(?:
            \x{feff}
            # GitHub, GitLab with its stream, Jenkins and TF_LOG
          | \[? [0-9]{4}[-/][0-9]{2}[-/][0-9]{2} [T\x20] [0-9:.,]{8,20} (?:Z|[+-][0-9:]{4,5})? \]?
            (?: \x20[0-9a-f]{2}[OE][\x20+] | :?\x20 | $ )
            # Jenkins and Terragrunt
          | \[? [0-9]{2}:[0-9]{2}:[0-9]{2} (?:\.[0-9]+)? \]? (?: \x20{1,2} | $ )
          | section_(?:start|end):[0-9]+:[^\r]*\r
          | \#\#\[error\]
            # PowerShell
          | (?:terraform|tofu)(?:\.exe)?\x20:\x20
        )"
    );
    if let Some(rest) = after(plain) {
        return Some(Layer::Plain(rest));
    }
    if pattern!(r"^\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\]").is_match(line) {
        return Some(Layer::Foreign);
    }
    terragrunt(line).or_else(|| named(line))
}

fn terragrunt(line: &str) -> Option<Layer<'_>> {
    let pretty = pattern!(
        r"^(?<level>STDOUT|STDERR|INFO|WARN|ERROR|DEBUG|TRACE) +(?:\[(?<unit>[^\]]+)\] )?(?<engine>[\w.-]*(?:terraform|tofu)[\w.-]*: ?)?"
    );
    let key_value =
        pattern!(r"^time=\S+ level=(?<level>\w+)(?: prefix=(?<unit>.+?))?(?<engine> tf-path=\S+)? msg=");
    let found = pretty.captures(line).or_else(|| key_value.captures(line))?;
    let rest = &line[found.get_match().end()..];
    let is_engines = found.name("engine").is_some() || found["level"].to_ascii_uppercase().starts_with("STD");
    Some(match found.name("unit") {
        _ if !is_engines => Layer::Foreign,
        Some(unit) => Layer::Unit(unit.as_str(), rest),
        None => Layer::Plain(rest),
    })
}

fn named(line: &str) -> Option<Layer<'_>> {
    // `gh run view --log` puts the job and the step before the time.
    if let Some(found) = pattern!(r"^([^\t\s][^\t]*)\t[^\t]*\t(\x{feff}?[0-9]{4}-)").captures(line) {
        return Some(Layer::Job(found.get(1)?.as_str(), &line[found.get(2)?.start()..]));
    }
    let (name, rest) = line.strip_prefix('[')?.split_once(']')?;
    let rest = rest.strip_prefix(' ').or(rest.is_empty().then_some(rest))?;
    // Older releases of Terragrunt give a unit's whole path.
    Some(if name.starts_with('/') { Layer::Unit(name, rest) } else { Layer::Job(name, rest) })
}
