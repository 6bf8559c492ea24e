//! A picture of the findings among their neighbours, in Mermaid or DOT.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::address::{Address, ResourceAddress};
use crate::analysis::dependencies::{Targets, of_all, target_address};
use crate::finding::{Finding, Severity};
use crate::state::State;
use crate::wording::{count, printable};

/// More than this is not readable. Neighbours come on top of it.
const MOST_SUBJECTS: usize = 24;
const MOST_NEIGHBOURS: usize = 3;
const MOST_NODES: usize = 48;

const CYCLE_RULE: &str = "dependency-cycle";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Syntax {
    Mermaid,
    Dot,
}

/// Nodes are resource blocks, since that is what dependencies name.
#[derive(Default)]
pub struct Picture {
    nodes: BTreeMap<Address, Node>,
    /// From the dependent to its target, and whether the edge is part of a loop.
    edges: BTreeMap<(Address, Address), bool>,
    caption: Option<String>,
}

#[derive(Default)]
struct Node {
    worst: Option<Severity>,
    missing: bool,
    marks: BTreeSet<String>,
}

impl Node {
    /// The class, the fill and the outline.
    fn look(&self) -> (&'static str, &'static str, &'static str) {
        match self.worst {
            _ if self.missing => ("missing", "#ffffff", "#6e7781"),
            Some(Severity::Error) => ("error", "#ffd7d5", "#cf222e"),
            Some(Severity::Warning) => ("warning", "#fff1b8", "#9a6700"),
            Some(Severity::Note) => ("note", "#ddf4ff", "#0969da"),
            None => ("healthy", "#f6f8fa", "#afb8c1"),
        }
    }
}

impl Picture {
    pub fn of_loop(finding: &Finding) -> Option<Self> {
        let mut picture = Self::default();
        (finding.rule == CYCLE_RULE && finding.related.len() < MOST_NODES)
            .then(|| picture.add(finding, Address::clone))?;
        Some(picture)
    }

    /// `findings` come worst first.
    pub fn of(state: &State<'_>, findings: &[Finding]) -> Self {
        let (mut picture, mut left_out) = (Self::default(), 0);
        for finding in findings {
            let fits = |address: &Address| {
                picture.nodes.len() < MOST_SUBJECTS || picture.nodes.contains_key(&address.without_keys())
            };
            if finding.address.as_ref().is_some_and(fits) {
                picture.add(finding, Address::without_keys)
            } else {
                left_out += 1
            }
        }
        picture.add_neighbours(state);
        picture.caption = match left_out {
            _ if findings.is_empty() => Some("no findings".to_owned()),
            0 => None,
            left_out => Some(format!("{} not shown", count(left_out, "finding"))),
        };
        picture
    }

    fn add(&mut self, finding: &Finding, node_of: fn(&Address) -> Address) {
        let room = MOST_NODES.saturating_sub(self.nodes.len());
        let related = finding.related.iter().take(if finding.rule == CYCLE_RULE {
            room
        } else {
            room.min(MOST_NEIGHBOURS)
        });
        let members: Vec<_> = finding.address.iter().chain(related).map(node_of).collect();
        for (position, member) in members.iter().enumerate() {
            let node = self.nodes.entry(member.clone()).or_default();
            if position == 0 || finding.rule == CYCLE_RULE {
                node.worst = node.worst.max(Some(finding.severity));
                node.marks.insert(finding.rule.to_owned());
            }
        }
        if finding.rule == CYCLE_RULE {
            let closing = members.first().filter(|_| members.len() > finding.related.len());
            self.edges.extend(
                members
                    .iter()
                    .cloned()
                    .zip(members.iter().skip(1).chain(closing).cloned())
                    .map(|edge| (edge, true)),
            );
        }
    }

    fn add_neighbours(&mut self, state: &State<'_>) {
        let (names, targets) = (&state.names, Targets::of(state));
        let resource_of = |address: &Address| names.find_resource(address.resource()?);
        let subjects: BTreeSet<_> = self
            .nodes
            .iter()
            .filter(|(_, node)| node.worst.is_some())
            .filter_map(|(address, _)| resource_of(address))
            .collect();
        let mut is_subject = vec![false; names.resource_ids().len()];
        subjects.iter().for_each(|subject| is_subject[subject.index()] = true);

        let (mut edges, mut unhealthy) = (BTreeMap::new(), BTreeMap::<ResourceAddress, [usize; 2]>::new());
        for (resource, objects) in state.resources() {
            let own = names.block(resource);
            for id in of_all(state, objects.iter().copied()) {
                let target = names[id].referent.block();
                if is_subject[own.index()] || target.is_some_and(|target| is_subject[target.index()]) {
                    edges.entry((own, id)).or_insert_with(|| targets.is_dangling(state, &names[id]));
                }
            }
            for object in objects
                .iter()
                .map(|object| &state[*object])
                .filter(|object| object.tainted || !object.is_current())
            {
                unhealthy.entry(names.address(own)).or_default()[usize::from(object.is_current())] += 1;
            }
        }
        let edges = edges.into_iter().filter_map(|((from, id), dangling)| {
            Some((!dangling, Address::from(names.address(from)), target_address(state, id)?.without_keys()))
        });
        let mut neighbours = BTreeMap::<Address, usize>::new();
        for (exists, from, to) in edges.collect::<BTreeSet<_>>() {
            let (known, other) = if self.nodes.contains_key(&to) { (&to, &from) } else { (&from, &to) };
            if !self.nodes.contains_key(other) {
                let added = neighbours.entry(known.clone()).or_default();
                *added += 1;
                if *added > MOST_NEIGHBOURS || self.nodes.len() >= MOST_NODES {
                    continue;
                }
            }
            self.nodes.entry(from.clone()).or_default();
            self.nodes.entry(to.clone()).or_default().missing |= !exists;
            self.edges.entry((from, to)).or_default();
        }
        for (address, added) in neighbours.into_iter().filter(|(_, added)| *added > MOST_NEIGHBOURS) {
            self.nodes
                .entry(address)
                .or_default()
                .marks
                .insert(format!("+{} more dependencies", added - MOST_NEIGHBOURS));
        }
        for (resource, [deposed, tainted]) in unhealthy {
            let marks =
                [(deposed, "deposed"), (tainted, "tainted")].into_iter().filter(|(number, _)| *number > 0);
            self.nodes.entry(resource.into()).and_modify(|node| {
                node.marks.extend(marks.map(|(number, what)| format!("({number} {what})")))
            });
        }
    }

    pub fn render(&self, syntax: Syntax) -> String {
        let number: BTreeMap<_, _> = self.nodes.keys().zip(0..).collect();
        let mut out = match syntax {
            Syntax::Mermaid => "flowchart LR\n",
            Syntax::Dot => {
                "digraph state {\n  rankdir=LR;\n  node [shape=box, \
                 style=\"rounded,filled\", fontname=\"Helvetica\"];\n"
            }
        }
        .to_owned();
        for (address, node) in &self.nodes {
            let marks = node.marks.iter().rev().cloned().chain(node.missing.then(|| "(missing)".to_owned()));
            let label = syntax.label([address.to_string()].into_iter().chain(marks));
            let ((class, fill, outline), id) = (node.look(), number[address]);
            let _ = match syntax {
                Syntax::Mermaid => writeln!(out, "  n{id}[\"{label}\"]:::{class}"),
                Syntax::Dot => {
                    let dashed = if node.missing { ", style=\"rounded,dashed\"" } else { "" };
                    writeln!(
                        out,
                        "  n{id} [label=\"{label}\", fillcolor=\"{fill}\", color=\"{outline}\"{dashed}];"
                    )
                }
            };
        }
        for ((from, to), in_loop) in &self.edges {
            let (arrow, attributes) = match (in_loop, self.nodes[to].missing) {
                (true, _) => ("==>|loop|", " [label=\"loop\", color=\"#cf222e\", penwidth=2]"),
                (false, true) => ("-.->", " [style=dashed]"),
                (false, false) => ("-->", ""),
            };
            let _ = match syntax {
                Syntax::Mermaid => writeln!(out, "  n{} {arrow} n{}", number[from], number[to]),
                Syntax::Dot => writeln!(out, "  n{} -> n{}{attributes};", number[from], number[to]),
            };
        }
        if syntax == Syntax::Dot {
            return self.caption.iter().fold(out, |out, caption| out + &format!("  label=\"{caption}\";\n"))
                + "}\n";
        }
        out.extend(self.caption.iter().map(|caption| format!("  caption([\"{caption}\"])\n")));
        for (class, fill, outline) in self.nodes.values().map(Node::look).collect::<BTreeSet<_>>() {
            let dashed = if class == "missing" { ",stroke-dasharray:4" } else { "" };
            let _ = writeln!(out, "  classDef {class} fill:{fill},stroke:{outline},color:#1f2328{dashed}");
        }
        out
    }
}

impl Syntax {
    fn label(self, lines: impl Iterator<Item = String>) -> String {
        let escape = |character: char| match (self, character) {
            (Self::Dot, '"' | '\\') => format!("\\{character}"),
            // Mermaid would take the backslash of `\n` for a line break, even when it is escaped.
            (Self::Mermaid, '\\') => "#92;#8288;".to_owned(),
            (Self::Dot, '&') => "&amp;".to_owned(),
            (Self::Mermaid, _) if character.is_ascii_punctuation() && !"._-()+".contains(character) => {
                format!("#{};", u32::from(character))
            }
            _ => character.to_string(),
        };
        let lines: Vec<String> = lines.map(|line| printable(&line).chars().map(escape).collect()).collect();
        lines.join(if self == Self::Dot { "\\n" } else { "<br/>" })
    }
}
