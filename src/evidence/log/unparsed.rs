//! Recognizes Terraform's output in lines that the parsers could not read, so that no event is dropped silently.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

/// Parts of a progress line, an error and a JSON event.
const MARKERS: [&str; 3] = ["ing...", "rror: ", "hook\":"];

/// Terraform indents the lines of a multi-line value in a plan at least this far.
const MIN_VALUE_INDENT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnparsedCause {
    MixedEncodings,
    CarriageReturns,
    UnknownPrefix,
}

impl UnparsedCause {
    /// Completes "the log FILE …".
    pub fn describe(self) -> &'static str {
        match self {
            Self::MixedEncodings => "has text in a second encoding, or UTF-16 without a byte order mark",
            Self::CarriageReturns => "has lines that end in a carriage return alone",
            Self::UnknownPrefix => "has lines of Terraform or OpenTofu behind an unknown prefix",
        }
    }
}

/// What each of `MARKERS` becomes when UTF-16 is decoded as UTF-8, or UTF-8 as UTF-16.
pub fn list_misdecoded_markers() -> Vec<String> {
    let mut forms = Vec::new();
    for marker in MARKERS.map(str::as_bytes) {
        forms.push(marker[2..].iter().flat_map(|byte| [char::from(*byte), '\0']).take(7).collect());
        for aligned in [marker, &marker[1..]] {
            for to_code_unit in [u16::from_le_bytes, u16::from_be_bytes] {
                let code_units: Vec<_> = aligned.as_chunks().0.iter().copied().map(to_code_unit).collect();
                forms.push(String::from_utf16_lossy(&code_units));
            }
        }
    }
    forms
}

pub fn is_misdecoded(line: &str) -> bool {
    static MISDECODED: LazyLock<Regex> = LazyLock::new(|| {
        let forms: Vec<_> = list_misdecoded_markers().iter().map(|form| regex::escape(form)).collect();
        Regex::new(&forms.join("|")).expect("it is made of literals")
    });
    (!line.is_ascii() || line.contains('\0')) && MISDECODED.is_match(line)
}

/// The text before the first progress message, boxed error, error address or JSON event in `text`.
fn find_event_prefix(text: &str) -> Option<&str> {
    let event = pattern!(
        r#"(?x)
        (?:module\.[\w-]+(?:\[.*\])?\.)* [a-z]\w*\.[\w-]+ (?:\[.*\])? (?:\x20\(deposed[^)]*\))? :\x20
            (?: (?:Creating|Modifying|Destroying|Refreshing\x20state)\.\.\. | (?:Creation|Modifications|Destruction)\x20complete )
        | │\x20Error:\x20 | \rError:\x20 | \x20\x20with\x20[a-z]\w*\.[\w-]+\S*,$
        | "@module":"(?:terraform|tofu)\.ui""#
    );
    event.find(text).map(|found| &text[..found.start()])
}

/// Whether a carriage return inside `line` hides an event.
pub fn has_event_after_carriage_return(line: &str) -> bool {
    line.find('\r').is_some_and(|offset| find_event_prefix(&line[offset..]).is_some())
}

/// For a line that gave no event. Returns `None` if `line` hides none.
pub fn find_unparsed_event(line: &str, is_in_plan: bool) -> Option<UnparsedCause> {
    if has_event_after_carriage_return(line) {
        return Some(UnparsedCause::CarriageReturns);
    }
    let prefix = find_event_prefix(line)?;
    // The address line of an error that has no prefix.
    if line.trim_start().starts_with("with ") {
        return None;
    }
    // A value in a plan, or the output of a provisioner, may quote another run.
    let is_value =
        (is_in_plan && line.len() - line.trim_start().len() >= MIN_VALUE_INDENT) || prefix.contains(" = ");
    let provisioner_output = pattern!(r"[\w\]] \([a-z-]+\):|Error running command|Output:");
    let is_provisioner_output =
        provisioner_output.is_match(&line[..line.ceil_char_boundary(prefix.len() + 1)]);
    (!is_value && !is_provisioner_output).then_some(UnparsedCause::UnknownPrefix)
}
