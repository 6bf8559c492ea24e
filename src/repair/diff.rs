//! A unified diff of the touched records. Each is laid out afresh, so that one-line states are
//! readable too, and only fields known to hold no values are shown.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use foldhash::HashMap;
use similar::TextDiff;

use crate::analysis::compare::Pairing;
use crate::analysis::secrets::{Secrets, id_remark};
use crate::edit::{Draft, Place};
use crate::json::{Kind, Layout, Raw, quote};
use crate::redact::HIDDEN;
use crate::state::{ObjectId, State, is_plain_field};
use crate::wording::printable;

const NESTED_RECORDS: &[&str] = &["instances", "primary", "deposed"];

/// The lines of one record's diff, with their `@@` headers.
#[derive(Clone)]
pub struct Hunk(pub String);

/// One side of a record.
struct View<'v> {
    heading: String,
    json: String,
    /// The object's id as it may be shown.
    id: Option<String>,
    secrets: &'v Secrets<'v>,
}

impl<'v> View<'v> {
    /// An object as it is stored, with what its entry says about it.
    fn whole(secrets: &'v Secrets<'v>, state: &State<'_>, object: ObjectId) -> Self {
        let mut fields = vec![format!("\"provider\":{}", quote(&state.names[state[object].provider].text))];
        if state.format.has_entry_per_instance() {
            let edges: Vec<_> =
                state.dependencies(object).iter().map(|dependency| state.names[*dependency].json.0).collect();
            fields.push(format!("\"depends_on\":[{}]", edges.join(",")));
        }
        let own = state.record(object).members().into_iter().filter(|(key, _)| key != "provider");
        fields.extend(own.map(|(key, value)| format!("{}:{}", quote(&key), value.0)));
        Self {
            heading: state.label(object),
            json: format!("{{{}}}", fields.join(",")),
            id: secrets.id(object),
            secrets,
        }
    }

    fn text(&self, other: Option<&View<'_>>, is_new: bool) -> String {
        let mut out = format!("{} {{\n", self.heading);
        let other = other.map(|other| Raw(&other.json));
        for (key, value) in Raw(&self.json).members() {
            let counterpart = other.map(|other| other.get(&key));
            let shown = match &*key.to_ascii_lowercase() {
                name if self.secrets.show_values || is_plain_field(name, value) => {
                    Layout::READABLE.format(value, "  ")
                }
                "id" if self.shows_as_id(value) => value.0.to_owned(),
                "attributes" | "attributes_flat" if value.kind() == Kind::Object => {
                    self.attributes(value, counterpart, is_new)
                }
                _ => masked(value, counterpart.filter(|_| is_new)).to_owned(),
            };
            let _ = writeln!(out, "  {}: {shown}", quote(&key));
        }
        out + "}\n"
    }

    /// For a record that comes or goes as a whole.
    fn in_one_line(&self) -> String {
        let (record, id) = (Raw(&self.json), id_remark(self.id.as_deref()));
        let is_tainted = record.field("tainted").is_true() || record.field("status").text() == "tainted";
        format!("{}{id}{}\n", self.heading, if is_tainted { ", tainted" } else { "" })
    }

    fn shows_as_id(&self, value: Raw<'_>) -> bool {
        self.id.as_deref() == Some(&quote(&value.text()))
    }

    /// The id, the names of the attributes that change, and the number of the others.
    fn attributes(&self, attributes: Raw<'_>, other: Option<Raw<'_>>, is_new: bool) -> String {
        let others: Option<BTreeMap<_, _>> =
            other.filter(|other| *other != attributes).map(|other| other.members().into_iter().collect());
        let (mut lines, mut unchanged) = (BTreeSet::new(), 0);
        for (key, value) in attributes.members() {
            let counterpart = others.as_ref().map(|others| others.get(&key).copied());
            if key == "id" && self.shows_as_id(value) {
                lines.insert(format!("    \"id\": {}\n", value.0));
            } else if counterpart.is_some_and(|old| old.is_none_or(|old| !old.equivalent(value))) {
                // What follows a dot in a flat map is a key of the user's, which may be secret.
                let name =
                    key.split_once('.').map_or_else(|| key.to_string(), |(name, _)| format!("{name}.*"));
                lines.insert(format!(
                    "    {}: {}\n",
                    quote(&name),
                    masked(value, counterpart.flatten().filter(|_| is_new))
                ));
            } else {
                unchanged += 1;
            }
        }
        let rest = if unchanged > 0 { format!("    ({unchanged} hidden)\n") } else { String::new() };
        format!("{{\n{}{rest}  }}", lines.into_iter().collect::<String>())
    }
}

fn masked<'a>(value: Raw<'a>, earlier: Option<Raw<'_>>) -> &'a str {
    match earlier {
        _ if value.is_null() => "null",
        _ if value.is_empty_container() => {
            if value.kind() == Kind::Array {
                "[]"
            } else {
                "{}"
            }
        }
        Some(earlier) if !earlier.equivalent(value) => "(hidden, changed)",
        _ => HIDDEN,
    }
}

impl Hunk {
    fn between(old: Option<View<'_>>, new: Option<View<'_>>) -> Self {
        if let (Some(only), None) | (None, Some(only)) = (&old, &new)
            && !only.secrets.show_values
        {
            let line = only.in_one_line();
            let (before, after) = if old.is_some() { (&*line, "") } else { ("", &*line) };
            return Self::of_texts(&only.heading, before, after);
        }
        let title = old.as_ref().or(new.as_ref()).map_or("", |view| &view.heading);
        let before = old.as_ref().map(|view| view.text(new.as_ref(), false)).unwrap_or_default();
        let after = new.as_ref().map(|view| view.text(old.as_ref(), true)).unwrap_or_default();
        Self::of_texts(title, &before, &after)
    }

    /// A value outside any object or entry, by its path.
    fn of_value(path: &str, old: Option<Raw<'_>>, new: Option<Raw<'_>>, show_values: bool) -> Self {
        let text = |value: Raw<'_>, earlier| {
            let plain = show_values || is_plain_field(path, value);
            format!(
                "{path}: {}\n",
                if plain { Layout::READABLE.format(value, "") } else { masked(value, earlier).to_owned() }
            )
        };
        Self::of_texts(
            path,
            &old.map(|old| text(old, None)).unwrap_or_default(),
            &new.map(|new| text(new, old)).unwrap_or_default(),
        )
    }

    fn of_texts(title: &str, before: &str, after: &str) -> Self {
        let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(before, after);
        let mut out = String::new();
        for hunk in diff.unified_diff().context_radius(2).iter_hunks() {
            let _ = writeln!(out, "{} {}", hunk.header(), printable(title));
            for change in hunk.iter_changes() {
                let _ = writeln!(out, "{}{}", change.tag(), printable(change.value().trim_end_matches('\n')));
            }
        }
        Self(out)
    }
}

/// The differences between two whole states, each with its secrets.
pub fn of_pairing<'p>(
    pairing: &Pairing,
    old: (&State<'_>, &'p Secrets<'p>),
    new: (&State<'_>, &'p Secrets<'p>),
) -> Vec<Hunk> {
    let before = |object: &ObjectId| Some(View::whole(old.1, old.0, *object));
    let after = |object: &ObjectId| Some(View::whole(new.1, new.0, *object));
    let removed = pairing.removed.iter().map(|object| Hunk::between(before(object), None));
    let changed = pairing.pairs.iter().map(|(earlier, object)| Hunk::between(before(earlier), after(object)));
    removed
        .chain(changed)
        .chain(pairing.added.iter().map(|object| Hunk::between(None, after(object))))
        .collect()
}

/// The differences that a draft makes, once it is laid out.
pub fn of_draft<'d>(draft: &Draft<'d>, secrets: &Secrets<'d>) -> Vec<Hunk> {
    let (state, placement, touched) = (draft.state, &draft.placement, draft.splices.touched());
    let (patch, pristine) = (&draft.splices.patch, state.patch());
    let loose = touched.loose.iter();
    let mut hunks: Vec<_> = loose
        .map(|value| {
            Hunk::of_value(&value.path, value.old, value.new.as_deref().map(Raw), secrets.show_values)
        })
        .collect();
    for entry in touched.entries.iter().map(|entry| &state[*entry]) {
        let first = entry.objects().next().filter(|_| state.format.has_entry_per_instance());
        let heading = first.map_or_else(
            || state.names.address(entry.resource).to_string(),
            |first| state.address(first).to_string(),
        );
        let view = |json| View { heading: heading.clone(), json, id: None, secrets };
        let after = (!patch.is_removed(entry.slot))
            .then(|| view(patch.render_without(entry.span.start, NESTED_RECORDS)));
        hunks.push(Hunk::between(
            Some(view(pristine.render_without(entry.span.start, NESTED_RECORDS))),
            after,
        ));
    }

    // A record that a snapshot's takes the place of is shown as changed.
    let forgotten = placement
        .affected()
        .filter(|object| placement.is_forgotten(*object) && !placement.arrivals().is_empty());
    let vacated: HashMap<_, _> = forgotten.map(|object| (Place::of(state, object), object)).collect();
    let predecessor =
        |(from, object): &(&State<'_>, ObjectId)| vacated.get(&Place::of(from, *object)).copied();
    let replaced: BTreeSet<_> = placement.arrivals().iter().filter_map(predecessor).collect();
    let changed: BTreeSet<_> = placement.affected().chain(touched.objects.iter().copied()).collect();
    for object in changed.difference(&replaced).copied() {
        let (span, id) = (state[object].span, secrets.id(object));
        let after = placement.destination(object).map(|place| View {
            heading: place.label(),
            json: patch.render(span),
            id: id.clone(),
            secrets,
        });
        hunks.push(Hunk::between(
            Some(View { heading: state.label(object), json: pristine.render(span), id, secrets }),
            after,
        ));
    }
    let merged = placement.affected().filter(|object| placement.is_merged(*object));
    for label in merged.chain(touched.carried.iter().copied()).map(|object| state.label(object)) {
        let place = |which| format!("{label} (in the {which} of the merged records)\n");
        hunks.push(Hunk::of_texts(&label, &place("second"), &place("first")));
    }
    for arrival @ (from, object) in placement.arrivals() {
        let theirs = secrets.for_state(from);
        let before = predecessor(arrival).map(|earlier| View::whole(secrets, state, earlier));
        hunks.push(Hunk::between(before, Some(View::whole(&theirs, from, *object))));
    }
    hunks
}
