//! The report of `tfdoctor history`, as text or JSON.

use serde::Serialize;

use super::difference::Difference;
use super::page::{BOLD, PLAIN, style_of};
use super::{Page, json};
use crate::address::{InstanceAddress, Selector};
use crate::analysis::secrets::Secrets;
use crate::evidence::Author;
use crate::finding::Severity;
use crate::grouping::group_by;
use crate::state::{Format, State};
use crate::store::{Edition, Role};
use crate::wording::{count, list};

#[derive(Serialize)]
pub struct Chronicle {
    format_version: u32,
    source: String,
    address: Option<String>,
    /// Whether there are older versions than those that were looked at.
    has_more: bool,
    remarks: Vec<String>,
    /// Newest first.
    versions: Vec<Line>,
    #[serde(skip)]
    examined: usize,
}

#[derive(Default, Serialize)]
pub struct Line {
    /// None for a deletion.
    name: Option<String>,
    time: Option<String>,
    current: bool,
    serial: Option<u64>,
    lineage: Option<String>,
    /// The engine's version.
    writer: Option<String>,
    command: Option<String>,
    who: Option<String>,
    objects: Option<usize>,
    breaks: Vec<&'static str>,
    /// None where there is nothing to compare it with.
    changes: Option<Vec<Change>>,
    error: Option<String>,
}

#[derive(Serialize)]
struct Change {
    address: String,
    deposed_key: Option<String>,
    kinds: Vec<&'static str>,
    from: Option<String>,
    /// Only with `--address`.
    id: Option<String>,
    attributes: Vec<String>,
}

impl Line {
    pub fn new(edition: &Edition, author: Option<Author>) -> Self {
        let breaks = [
            ("deleted", edition.role == Role::Deletion),
            ("never-saved", edition.role == Role::Unsaved),
            ("put-back", edition.repeats),
        ];
        Self {
            name: (edition.role != Role::Deletion).then(|| edition.name.clone()),
            time: edition.time.map(|time| time.strftime("%FT%TZ").to_string()),
            current: edition.role == Role::Current,
            who: author.as_ref().and_then(|author| author.who.clone()),
            command: author.map(|author| author.command),
            breaks: breaks.into_iter().filter_map(|(name, holds)| holds.then_some(name)).collect(),
            ..Self::default()
        }
    }

    pub fn unreadable(self, error: String) -> Self {
        Self { error: Some(error), ..self }
    }

    pub fn holding(mut self, state: &State<'_>) -> Self {
        let engine = if state.writer.opentofu { "tofu " } else { "" };
        let release =
            state.field(state.root.start, "terraform_version").and_then(|slot| state.value(slot).as_str());
        self.breaks.extend(state.damage.is_some().then_some("damaged"));
        Self {
            serial: state.header.serial,
            lineage: state.header.lineage.clone(),
            writer: release.map(|release| format!("{engine}{release}")),
            objects: state.damage.is_none().then(|| state.managed().count()),
            ..self
        }
    }

    /// `old` is the last whole version before it, and has no objects before the first.
    pub fn following(mut self, old: &State<'_>, new: &State<'_>, address: Option<&Selector>) -> Self {
        let mut differences = Difference::all(old, new, false);
        let holder = |difference: &Difference| if difference.kinds == ["removed"] { old } else { new };
        differences.retain(|difference| holder(difference).is_managed(difference.object));
        if old.header.lineage != new.header.lineage {
            self.breaks.extend(old.managed().next().map(|_| "lineage-changed"));
        } else if new.header.serial < old.header.serial {
            self.breaks.push("serial-fell");
        } else if new.header.serial == old.header.serial
            && !differences.is_empty()
            && new.format == Format::V4
        {
            self.breaks.push("serial-stood-still");
        }
        if let Some(selector) = address {
            differences.retain(|difference| {
                let from = difference.from.as_deref().and_then(InstanceAddress::managed);
                from.iter()
                    .chain([&holder(difference).address(difference.object)])
                    .any(|address| selector.covers(address))
            });
        }
        let secrets =
            [(old, new), (new, old)].map(|(own, other)| Secrets::new(own, None, None, false).knowing(other));
        let change = |difference: Difference| {
            let secrets = &secrets[usize::from(difference.kinds != ["removed"])];
            let attributes: Vec<_> =
                difference.attributes.into_iter().map(|attribute| attribute.path).collect();
            let is_replaced = attributes.iter().any(|path| path == "id");
            Change {
                id: address.and_then(|_| secrets.id(difference.object)),
                kinds: difference
                    .kinds
                    .into_iter()
                    .map(|kind| if kind == "changed" && is_replaced { "replaced" } else { kind })
                    .collect(),
                attributes: if is_replaced { Vec::new() } else { attributes },
                address: difference.address,
                deposed_key: difference.deposed_key,
                from: difference.from,
            }
        };
        Self { changes: Some(differences.into_iter().map(change).collect()), ..self }
    }

    fn happenings(&self, in_detail: bool) -> String {
        let breaks = self.breaks.iter().map(|name| name.replace('-', " ").to_uppercase());
        let changes = self.changes.iter().flatten();
        let told = group_by(changes, |change| &change.kinds).into_iter().map(|same| {
            format!(
                "{} {}",
                same[0].kinds.join(" and "),
                list(same.iter().map(|change| change.label(in_detail)))
            )
        });
        let error = self.error.iter().map(|error| format!("CANNOT BE READ: {error}"));
        match breaks.chain(error).chain(told).collect::<Vec<_>>().join("; ") {
            text if !text.is_empty() => text,
            _ if self.changes.is_some() => "no object changed".to_owned(),
            _ => format!("holds {}", count(self.objects.unwrap_or(0), "object")),
        }
    }

    fn cells(&self, in_detail: bool) -> [String; 7] {
        let author =
            self.command.clone().map(|command| Author { command, who: self.who.clone() }.to_string());
        let writer: Vec<_> = self.writer.iter().cloned().chain(author).collect();
        let mark = if self.is_broken() {
            "!"
        } else if self.current {
            "*"
        } else {
            ""
        };
        let known = [
            self.time.as_ref().map(|time| time.replace('T', " ").replace('Z', "")),
            self.name.clone(),
            self.serial.map(|serial| serial.to_string()),
            self.lineage.as_ref().map(|lineage| lineage.chars().take(8).collect()),
            (!writer.is_empty()).then(|| writer.join(", ")),
        ];
        let [time, name, serial, lineage, writer] = known.map(|cell| cell.unwrap_or_else(|| "-".to_owned()));
        [mark.to_owned(), time, name, serial, lineage, writer, self.happenings(in_detail)]
    }

    fn is_broken(&self) -> bool {
        !self.breaks.is_empty() || self.error.is_some()
    }
}

impl Change {
    fn label(&self, in_detail: bool) -> String {
        let key = self.deposed_key.as_ref().map(|key| format!("#{key}")).unwrap_or_default();
        let from =
            self.from.iter().filter(|_| self.kinds.contains(&"moved")).map(|from| format!("from {from}"));
        let attributes = (in_detail && !self.attributes.is_empty()).then(|| list(&self.attributes));
        let details: Vec<_> =
            from.chain(self.id.iter().map(|id| format!("id {id}"))).chain(attributes).collect();
        let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
        format!("{}{key}{details}", self.address)
    }
}

impl Chronicle {
    pub fn new(
        source: String,
        address: Option<&Selector>,
        mut versions: Vec<Line>,
        has_more: bool,
        remarks: Vec<String>,
    ) -> Self {
        let examined = versions.len();
        if address.is_some() {
            versions.retain(|line| {
                line.is_broken() || line.changes.as_ref().is_some_and(|changes| !changes.is_empty())
            });
        }
        Self {
            format_version: 1,
            source,
            address: address.map(ToString::to_string),
            has_more,
            remarks,
            versions,
            examined,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.remarks.is_empty() && self.versions.iter().all(|line| line.error.is_none())
    }

    pub fn json(&self) -> serde_json::Result<String> {
        json::to_text(self)
    }

    pub fn text(&self, colour: bool) -> String {
        let mut page = Page::new(colour);
        let about = self.address.as_ref().map(|address| format!("{address} in ")).unwrap_or_default();
        page.paragraph(
            BOLD,
            "",
            "  ",
            &format!("{}: {about}{}, newest first", self.source, count(self.examined, "snapshot")),
        );
        self.remarks.iter().for_each(|remark| page.prose(remark));
        page.gap();
        let rows = self.versions.iter().map(|line| {
            (
                if line.is_broken() { style_of(Severity::Error) } else { PLAIN },
                line.cells(self.address.is_some()),
            )
        });
        if !self.versions.is_empty() {
            page.table(["", "time (UTC)", "name", "serial", "lineage", "writer", "what changed"], rows);
        }
        let is_untouched = self.versions.iter().flat_map(|line| &line.changes).all(Vec::is_empty);
        let closing = [
            self.address.as_ref().filter(|_| is_untouched).map(|address| format!("None of these snapshots adds, changes or removes {address}.")),
            self.has_more.then(|| "There are older ones; --limit N or --all shows them.".to_owned()),
            (self.examined > 1).then(|| "A name works as the source of `check`, `diff` and `graph`, and as the FILE of `fix --restore` and `fix --adopt`. What a line removed is in the snapshot before it.".to_owned()),
        ];
        page.prose(&closing.into_iter().flatten().collect::<Vec<_>>().join(" "));
        page.out
    }
}
