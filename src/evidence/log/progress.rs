//! The lines with which an engine tells people how far it is.

use super::event::{Change, Event, Happening};
use super::{LoggedId, Named};
use crate::address::InstanceAddress;
use crate::pattern::pattern;
use crate::state::Version;

pub enum Line<'l> {
    Event(Event),
    /// What a `local-exec` provisioner printed.
    Output(InstanceAddress, &'l str),
}

pub fn parse(line: &str) -> Option<Line<'_>> {
    of_object(line).or_else(|| of_plan(line).or_else(|| of_run(line)).map(Line::Event))
}

/// Whether only Terraform 0.11 would print it.
pub fn is_first_generation(line: &str) -> bool {
    line.ends_with(')') && line.contains(" (ID: ")
}

fn of_run(line: &str) -> Option<Event> {
    let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
    if starts(&[
        "Initializing the backend...",
        "Acquiring state lock.",
        "Refreshing Terraform state in-memory",
    ]) {
        return Some(Event::Began);
    }
    if starts(&[
        "Terraform will perform the",
        "OpenTofu will perform the",
        "No changes. ",
        "Changes to Outputs:",
    ]) {
        return Some(Event::Planned);
    }
    if starts(&["Apply complete! Resources: ", "Destroy complete! Resources: "]) {
        return Some(Event::Succeeded);
    }
    let (name, version) =
        line.split_once(" v").filter(|(name, _)| ["Terraform", "OpenTofu"].contains(name))?;
    Some(Event::Engine { opentofu: name == "OpenTofu", version: Some(Version::parse(version)?) })
}

fn of_plan(line: &str) -> Option<Event> {
    let heading = line.strip_prefix("  # ").or_else(|| line.strip_prefix(" # "))?;
    let address =
        heading.strip_suffix(" will be created").or_else(|| heading.strip_suffix(" has been deleted"))?;
    Some(Event::Object(InstanceAddress::managed(address)?, Happening::Wanted))
}

fn of_object(line: &str) -> Option<Line<'_>> {
    // A key may hold anything, `: ` and `]` too.
    let address = pattern!(r#"^(?:[^\s"\[:]|\[(?:"(?:[^"\\]|\\.)*"|[0-9]+)\])+"#).find(line)?.as_str();
    let (remark, message) = match line[address.len()..].split_once(": ")? {
        ("", message) => (None, message),
        (remark, message) => (Some(remark.strip_prefix(" (")?.strip_suffix(')')?), message),
    };
    let is_key = |remark: &&str| remark.len() == 8 && remark.bytes().all(|byte| byte.is_ascii_hexdigit());
    let deposed_key = match remark {
        Some("local-exec") => return Some(Line::Output(InstanceAddress::managed(address)?, message)),
        Some(remark) => Some(remark.strip_prefix("deposed object ").or(Some(remark).filter(is_key))?),
        None => None,
    };
    // 0.11 writes TYPE.NAME.deposed[INDEX].
    let deposed = || InstanceAddress::managed(&pattern!(r"\.deposed(\[[0-9]+\])?$").replace(address, "$1"));
    let (address, is_deposed) = match InstanceAddress::managed(address) {
        Some(address) => (address, deposed_key.is_some()),
        None => (deposed()?, true),
    };
    let named = Named { id: id_in(message), is_deposed, deposed_key: deposed_key.map(str::to_owned) };
    Some(Line::Event(Event::Object(address, happening(message, named)?)))
}

fn happening(message: &str, named: Named) -> Option<Happening> {
    const CHANGES: [(Change, [&str; 3]); 3] = [
        (Change::Create, ["Creating...", "Still creating...", "Creation complete"]),
        (Change::Update, ["Modifying...", "Still modifying...", "Modifications complete"]),
        (Change::Delete, ["Destroying...", "Still destroying...", "Destruction complete"]),
    ];
    if message.starts_with("Refreshing state...") {
        return Some(Happening::Refreshing(named));
    }
    if message.starts_with("Preparing import...") || message.starts_with("Importing from ID") {
        return Some(Happening::Importing);
    }
    if message.starts_with("Provisioning with '") {
        return Some(Happening::Provisioning);
    }
    let (change, stage) = CHANGES.into_iter().find_map(|(change, words)| {
        Some((change, words.iter().position(|words| message.starts_with(words))?))
    })?;
    Some(match stage {
        0 => Happening::Started(change, named),
        1 => Happening::Continuing(change),
        _ => Happening::Finished(change, named.id),
    })
}

/// From `… [id=TEXT]`, or 0.11's `… (ID: TEXT)`.
fn id_in(message: &str) -> Option<LoggedId> {
    let bracketed = message[message.find(['[', '('])?..].trim_end();
    let (attribute, text) = match bracketed.strip_prefix('[') {
        Some(inside) => inside.strip_suffix(']')?.split_once('=')?,
        None => bracketed[1..].strip_suffix(')')?.split_once(": ")?,
    };
    LoggedId::new(attribute, text)
}
