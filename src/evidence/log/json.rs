//! The lines of `-json`, and those of Terragrunt's own JSON format.

use std::borrow::Cow;

use regex::Captures;

use super::event::{Change, Event, Happening};
use super::{Diagnostic, Dump, LoggedId, Named};
use crate::address::InstanceAddress;
use crate::json::Raw;
use crate::pattern::pattern;
use crate::state::Version;

pub enum Line {
    Events(Vec<Event>),
    /// Some lines of the engine's, with their unit.
    Wrapped(Option<String>, String),
    /// It is one of the engine's, and no JSON.
    Garbled,
}

/// None for a line of another format.
pub fn parse(line: &str) -> Option<Line> {
    let start = line.strip_prefix('{').or_else(|| line.strip_prefix("***"))?.trim_start();
    if !start.starts_with("\"@") && !start.contains("\"tf-path\":") {
        return None;
    }
    let text = if line.starts_with('{') { line.into() } else { with_braces(line) };
    if serde_json::from_str::<serde::de::IgnoredAny>(&text).is_err() {
        return line.contains(".ui\"").then_some(Line::Garbled);
    }
    let members = Raw(&text).members();
    let field =
        |name: &str| members.iter().find(|(key, _)| key == name).map_or(Raw::NULL, |(_, value)| *value);
    if !field("tf-path").is_null() {
        let unit = field("working-dir").as_str().map(Cow::into_owned);
        return Some(Line::Wrapped(unit, field("msg").text().into_owned()));
    }
    Some(Line::Events(match &*field("type").text() {
        "version" => {
            let (tofu, terraform) = (field("tofu").as_str(), field("terraform").as_str());
            let opentofu = tofu.is_some();
            let version = tofu.or(terraform).and_then(|version| Version::parse(&version));
            vec![Event::Began, Event::Engine { opentofu, version }]
        }
        "change_summary" if field("changes").get("operation").text() == "plan" => vec![Event::Planned],
        "change_summary" => vec![Event::Succeeded],
        "diagnostic" => Vec::from_iter(error(field("diagnostic"))),
        "log" if !field("state").is_null() => vec![Event::Dump(Dump(field("state").0.to_owned()))],
        kind @ ("planned_change" | "resource_drift") => Vec::from_iter(of_object(kind, field("change"))),
        kind => Vec::from_iter(of_object(kind, field("hook"))),
    }))
}

/// GitHub masks each line of a secret that is JSON, and so every brace of the job's log.
fn with_braces(line: &str) -> Cow<'_, str> {
    pattern!(r#""(?:[^"\\]|\\.)*"|(^|[:\[,])?\*\*\*"#).replace_all(line, |found: &Captures<'_>| {
        match (found[0].starts_with('"'), found.get(1)) {
            (true, _) => found[0].to_owned(),
            (_, Some(before)) => format!("{}{{", before.as_str()),
            (_, None) => "}".to_owned(),
        }
    })
}

fn of_object(kind: &str, body: Raw<'_>) -> Option<Event> {
    let id = || LoggedId::new(&body.get("id_key").as_str()?, &body.get("id_value").as_str()?);
    let named = || Named { id: id(), ..Named::default() };
    let change = match &*body.get("action").text() {
        "create" => Some(Change::Create),
        "update" => Some(Change::Update),
        "delete" => Some(Change::Delete),
        _ => None,
    };
    let happening = match (kind, change) {
        ("planned_change", _) if !body.get("importing").is_null() => Happening::Importing,
        ("refresh_start", _) => Happening::Refreshing(named()),
        ("planned_change", Some(Change::Create)) | ("resource_drift", Some(Change::Delete)) => {
            Happening::Wanted
        }
        ("apply_start", Some(change)) => Happening::Started(change, named()),
        ("apply_progress", Some(change)) => Happening::Continuing(change),
        ("apply_complete", Some(change)) => Happening::Finished(change, id()),
        ("provision_start", _) => Happening::Provisioning,
        _ => return None,
    };
    Some(Event::Object(InstanceAddress::managed(&body.at("resource.addr").text())?, happening))
}

fn error(diagnostic: Raw<'_>) -> Option<Event> {
    let text = |path| diagnostic.at(path).as_str().unwrap_or_default();
    let mut error = Diagnostic::new(&text("summary"), &text("detail"), &text("snippet.code"));
    error.address = text("address").parse().ok().or(error.address);
    error.set_block(&text("snippet.context"));
    error.is_engines = true;
    (text("severity") == "error").then(|| Event::Error(error.into()))
}
