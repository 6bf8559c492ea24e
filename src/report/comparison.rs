//! The report of `tfdoctor diff`, as text or JSON.

use std::cmp::Ordering;

use serde::Serialize;

use super::difference::{Attribute, Difference};
use crate::analysis::compare;
use crate::state::{Format, State};
use crate::wording::{count, list, printable};

#[derive(Serialize)]
pub struct Comparison {
    format_version: u32,
    old: Side,
    new: Side,
    same_lineage: bool,
    push: Push,
    objects: Vec<Difference>,
    outputs: Vec<String>,
}

#[derive(Serialize)]
struct Side {
    source: String,
    version: u64,
    lineage: Option<String>,
    serial: Option<u64>,
    objects: usize,
}

/// What `state push` does with NEW where OLD is stored.
#[derive(Serialize)]
struct Push {
    accepted: bool,
    reason: &'static str,
}

impl Comparison {
    pub fn of(
        (old_name, old): (&str, &State<'_>),
        (new_name, new): (&str, &State<'_>),
        show_values: bool,
    ) -> Self {
        let objects = Difference::all(old, new, show_values);
        let outputs = compare::changed_outputs(old, new);
        let side = |source: &str, state: &State<'_>| Side {
            source: source.to_owned(),
            version: state.format.number(),
            lineage: state.header.lineage.clone(),
            serial: state.header.serial,
            objects: state.objects.len(),
        };
        Self {
            format_version: 1,
            old: side(old_name, old),
            new: side(new_name, new),
            same_lineage: old.header.lineage == new.header.lineage,
            push: push(old, new, !objects.is_empty() || !outputs.is_empty()),
            objects,
            outputs,
        }
    }

    /// A serial that is all that differs does not count.
    pub fn differs(&self) -> bool {
        !self.same_lineage || !self.objects.is_empty() || !self.outputs.is_empty()
    }

    pub fn json(&self) -> serde_json::Result<String> {
        super::json::to_text(self)
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        let mut line = |text: String| out.extend([&printable(&text), "\n"]);
        for (mark, side) in [("---", &self.old), ("+++", &self.new)] {
            line(format!(
                "{mark} {}: v{}, serial {}, {}",
                side.source,
                side.version,
                side.serial.unwrap_or(0),
                count(side.objects, "object")
            ));
        }
        let [old, new] = [&self.old, &self.new].map(|side| side.lineage.as_deref().unwrap_or("(none)"));
        line(if self.same_lineage {
            format!("Same lineage: {old}")
        } else {
            format!("Different lineages: {old}, {new}")
        });
        line(format!(
            "`state push` would {} NEW: {}.",
            if self.push.accepted { "accept" } else { "refuse" },
            self.push.reason
        ));
        line(String::new());
        for object in &self.objects {
            let key = object.deposed_key.as_ref().map(|key| format!("#{key}")).unwrap_or_default();
            let from = object.from.as_ref().map(|from| format!(" (was {from})")).unwrap_or_default();
            line(format!("{:9} {}{key}{from}", object.kinds.join(", "), object.address));
            for Attribute { path, old, new } in &object.attributes {
                let values = old.is_some() || new.is_some();
                let [old, new] = [old, new].map(|value| value.as_deref().unwrap_or("null"));
                line(if values {
                    format!("            {path}: {old} -> {new}")
                } else {
                    format!("            {path}")
                });
            }
        }
        match &*self.outputs {
            [] if self.objects.is_empty() => line("The objects and outputs are the same.".to_owned()),
            [] => {}
            outputs => line(format!("Changed outputs: {}", list(outputs))),
        }
        out
    }
}

fn push(old: &State<'_>, new: &State<'_>, differs: bool) -> Push {
    let by_0_11 = old.format == Format::V3 && new.format == Format::V3;
    let is_empty = old.entries.is_empty() && old.outputs.is_empty();
    let lineages_differ = old.header.lineage != new.header.lineage;
    let (accepted, reason) = match new.header.serial.unwrap_or(0).cmp(&old.header.serial.unwrap_or(0)) {
        _ if old.damage.is_some() || (is_empty && !by_0_11) => (true, "OLD is empty, so nothing is checked"),
        _ if lineages_differ && new.header.lineage.is_none() && !by_0_11 => {
            (true, "it has no lineage, so nothing is checked")
        }
        _ if lineages_differ && old.header.lineage.is_some() => (false, "the lineages differ"),
        Ordering::Less => (false, "its serial is lower"),
        Ordering::Equal if !differs => (true, "it is the same state"),
        Ordering::Equal if by_0_11 => (true, "0.11 allows other content under one serial"),
        Ordering::Equal => (false, "it has other content under the same serial"),
        Ordering::Greater => (true, "its serial is higher"),
    };
    Push { accepted, reason }
}
