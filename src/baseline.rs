//! The findings of an earlier JSON report, which fail nothing.

use anyhow::{Result, anyhow, ensure};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Severity};
use crate::json::from_document;

#[derive(Default)]
pub struct Baseline {
    states: Vec<State>,
    /// The position of the first state with each source and workspace.
    by_name: HashMap<(String, Option<String>), usize>,
    by_lineage: HashMap<String, usize>,
}

#[derive(Deserialize)]
struct Wire {
    format_version: u32,
    states: Vec<State>,
}

#[derive(Deserialize)]
struct State {
    source: String,
    workspace: Option<String>,
    lineage: Option<String>,
    findings: Vec<Known>,
    /// A report that was made under a baseline can take its place.
    #[serde(default)]
    baselined: Vec<Known>,
}

/// What a finding is known again by.
#[derive(Clone, Deserialize, Serialize)]
pub struct Known {
    rule: String,
    severity: Severity,
    address: Option<String>,
    deposed_key: Option<String>,
}

/// The rule, the address and the deposed key.
type FindingKey<'k> = (&'k str, Option<String>, Option<String>);

fn build_key(finding: &Finding) -> FindingKey<'static> {
    (finding.rule, finding.address.as_ref().map(ToString::to_string), finding.deposed_key.clone())
}

impl Baseline {
    pub fn parse(text: &str) -> Result<Self> {
        let Wire { format_version, states } =
            from_document(text).map_err(|place| anyhow!("this is no report of `--format json` ({place})"))?;
        ensure!(format_version == 1, "this report has a format that only a later tfdoctor reads");
        let (mut by_name, mut by_lineage) = (HashMap::default(), HashMap::default());
        for (position, state) in states.iter().enumerate().rev() {
            by_name.insert((state.source.clone(), state.workspace.clone()), position);
            by_lineage.extend(state.lineage.clone().map(|lineage| (lineage, position)));
        }
        Ok(Self { states, by_name, by_lineage })
    }

    /// A state is known by its name or, since another directory spells that differently, by its lineage.
    fn find_state(&self, (source, workspace): (&str, Option<&str>), lineage: Option<&str>) -> Option<&State> {
        let by_name = self.by_name.get(&(source.to_owned(), workspace.map(str::to_owned)));
        let by_name = by_name.map(|position| &self.states[*position]);
        let by_name =
            by_name.filter(|state| state.lineage.as_deref().zip(lineage).is_none_or(|(old, new)| old == new));
        by_name.or_else(|| Some(&self.states[*self.by_lineage.get(lineage?)?]))
    }

    /// The severities of one state's recorded findings, each list in ascending order.
    fn index_severities(
        &self,
        name: (&str, Option<&str>),
        lineage: Option<&str>,
    ) -> HashMap<FindingKey<'_>, Vec<Severity>> {
        let mut index = HashMap::<_, Vec<Severity>>::default();
        if let Some(state) = self.find_state(name, lineage) {
            for known in state.findings.iter().chain(&state.baselined) {
                let key = (&*known.rule, known.address.clone(), known.deposed_key.clone());
                index.entry(key).or_default().push(known.severity);
            }
        }
        for severities in index.values_mut() {
            severities.sort();
        }
        index
    }

    /// Returns a predicate for the findings of one state that the baseline has at the same or a higher severity.
    pub fn build_matcher<'b>(
        &'b self,
        name: (&str, Option<&str>),
        lineage: Option<&str>,
    ) -> impl Fn(&Finding) -> bool + use<'b> {
        let index = self.index_severities(name, lineage);
        move |finding| {
            !index.is_empty()
                && index
                    .get(&build_key(finding))
                    .is_some_and(|severities| severities.last() >= Some(&finding.severity))
        }
    }

    /// Takes out the findings that the same state had, unless they have grown worse.
    pub fn take_known(
        &self,
        name: (&str, Option<&str>),
        lineage: Option<&str>,
        findings: &mut Vec<Finding>,
    ) -> Vec<Known> {
        let mut index = self.index_severities(name, lineage);
        if index.is_empty() {
            return Vec::new();
        }
        // Findings come worst first, so each meets the worst that is left.
        let known = findings.extract_if(.., |finding| {
            let severities = index.get_mut(&build_key(finding));
            severities
                .and_then(|severities| severities.pop_if(|severity| *severity >= finding.severity))
                .is_some()
        });
        let summary = |finding: Finding| Known {
            rule: finding.rule.to_owned(),
            severity: finding.severity,
            address: finding.address.as_ref().map(ToString::to_string),
            deposed_key: finding.deposed_key,
        };
        known.map(summary).collect()
    }
}
