//! Tells one incident once: a finding that another explains is folded into it, and incidents with
//! one cause share their remedies.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::mem::discriminant;

use foldhash::{HashMap, HashSet};

use crate::address::{Address, InstanceAddress, ResourceAddress};
use crate::edit::Request;
use crate::finding::{Action, Basis, Finding, Remedy, Severity, Standing};
use crate::grouping::group_by;
use crate::rules::RULES;

/// A command for more findings than this could be too long for a shell.
const MOST_IN_ONE_COMMAND: usize = 1000;

/// The findings that are reported, with their remedies made to agree with each other.
#[derive(Default)]
pub struct Triage {
    findings: Vec<Finding>,
    /// For each finding, the one that it is folded into, or itself.
    leads: Vec<usize>,
}

#[derive(Clone)]
pub struct Incident<'f> {
    pub lead: &'f Finding,
    pub folded: Vec<&'f Finding>,
}

/// Incidents that differ only in where they are.
pub struct Cause<'f>(pub Vec<Incident<'f>>);

impl Triage {
    /// `findings` come worst first.
    pub fn of(findings: Vec<Finding>) -> Self {
        let mut triage = Self { leads: leads(&findings), findings };
        triage.defer_to_leads();
        triage.hold_back_applies();
        triage
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What must be settled first comes first, then the worst, and of those the ones that need not wait.
    pub fn incidents(&self) -> Vec<Incident<'_>> {
        let mut folded = HashMap::<usize, Vec<_>>::default();
        for (index, lead) in self.leads.iter().enumerate().filter(|(index, lead)| index != *lead) {
            folded.entry(*lead).or_default().push(&self.findings[index]);
        }
        let leads = self.findings.iter().enumerate().filter(|(index, _)| self.leads[*index] == *index);
        let mut incidents: Vec<_> = leads
            .map(|(index, lead)| Incident { lead, folded: folded.remove(&index).unwrap_or_default() })
            .collect();
        incidents.sort_by_key(|incident| {
            let waits =
                incident.lead.remedies.first().is_some_and(|remedy| remedy.standing == Standing::Later);
            Reverse((incident.lead.goes_first, incident.severity(), !waits))
        });
        incidents
    }

    /// Every recommended edit as one request, if they are spread over several causes.
    pub fn all_recommended(causes: &[Cause<'_>]) -> Option<Request> {
        let requests = |cause: &'_ Cause<'_>| -> Vec<Request> {
            let recommended =
                cause.0.iter().filter_map(|incident| incident.lead.recommended()?.action.request());
            recommended.map(Cow::into_owned).take(MOST_IN_ONE_COMMAND + 1).collect()
        };
        let by_cause: Vec<_> = causes.iter().map(requests).filter(|requests| !requests.is_empty()).collect();
        let asked = by_cause.iter().flatten().filter(|request| !request.is_plain()).count();
        (by_cause.len() > 1 && asked <= MOST_IN_ONE_COMMAND)
            .then(|| Request::merged(by_cause.iter().flatten()))?
    }

    /// A folded finding keeps its edits, for scripts, but the step to take is its lead's.
    fn defer_to_leads(&mut self) {
        for (index, lead) in self.leads.iter().enumerate().filter(|(index, lead)| index != *lead) {
            let summary =
                format!("This is part of the {} finding; follow that one.", self.findings[*lead].rule);
            let remedies = &mut self.findings[index].remedies;
            remedies.retain(|remedy| remedy.action.writes_state());
            for remedy in remedies
                .iter_mut()
                .filter(|remedy| remedy.condition().is_none() && !matches!(remedy.action, Action::Mend(_)))
            {
                remedy.standing = Standing::Alternative;
            }
            remedies.push(Remedy {
                summary: summary.into(),
                standing: Standing::Later,
                action: Action::ByHand,
            });
        }
    }

    /// An apply acts on every address, so it is no remedy while another incident needs something else.
    fn hold_back_applies(&mut self) {
        let is_run = |remedy: &Remedy| matches!(remedy.action, Action::Apply | Action::CheckPlan);
        let has_error = self.findings.first().is_some_and(|finding| finding.severity == Severity::Error);
        let leads = self.findings.iter().enumerate().filter(|(index, _)| self.leads[*index] == *index);
        let mut serious = leads
            .map(|(_, lead)| lead)
            .filter(|lead| lead.severity > Severity::Note || lead.basis == Basis::Plan);
        let has_open_question = serious.any(|lead| !lead.recommended().is_some_and(is_run));
        for finding in self.findings.iter_mut().filter(|finding| finding.severity < Severity::Error) {
            for remedy in finding.remedies.iter_mut().filter(|remedy| is_run(remedy)) {
                let is_unconditional_apply =
                    remedy.is_recommended() && matches!(remedy.action, Action::Apply);
                if has_error || (has_open_question && is_unconditional_apply) {
                    let summary =
                        "An apply deals with this, but not before the other findings are settled.".into();
                    *remedy = Remedy { summary, standing: Standing::Later, action: Action::ByHand };
                }
            }
            finding.remedies.dedup_by(|a, b| a.standing == Standing::Later && b.standing == Standing::Later);
        }
    }
}

/// Rules come in the order of causes before effects, and the earliest that explains a finding takes it.
fn leads(findings: &[Finding]) -> Vec<usize> {
    let mut leads: Vec<_> = (0..findings.len()).collect();
    let by_rule = group_by(findings.iter().enumerate(), |(_, finding)| finding.rule);
    let of_rule =
        |name: &str| by_rule.iter().find(|group| group[0].1.rule == name).map_or(&[][..], Vec::as_slice);
    for rule in RULES.iter().filter(|rule| !rule.explains.is_empty()) {
        let mut at = HashMap::<&Address, usize>::default();
        for (index, finding) in of_rule(rule.name).iter().filter(|(index, lead)| {
            leads[*index] == *index && (lead.severity > Severity::Note || !lead.remedies.is_empty())
        }) {
            finding
                .address
                .iter()
                .chain(&finding.related)
                .for_each(|address| _ = at.entry(address).or_insert(*index));
        }
        for (index, finding) in
            rule.explains.iter().take_while(|_| !at.is_empty()).flat_map(|name| of_rule(name))
        {
            let Some(address) = finding.address.as_ref().filter(|_| leads[*index] == *index) else {
                continue;
            };
            let resource = address.resource().cloned().map(Address::Resource);
            leads[*index] =
                at.get(address).or_else(|| at.get(resource.as_ref()?)).map_or(*index, |lead| leads[*lead]);
        }
    }
    fold_into_causes(findings, &mut leads);
    (0..leads.len()).map(|index| root(&leads, index)).collect()
}

/// A lead may have been folded in its turn.
fn root(leads: &[usize], mut index: usize) -> usize {
    while leads[index] != index {
        index = leads[index];
    }
    index
}

/// An error is seldom reported where its cause is. It goes to a finding at its address, else to one at a
/// resource that it names, else to one about the whole state; one that names nothing goes to any.
fn fold_into_causes(findings: &[Finding], leads: &mut [usize]) {
    #[derive(Clone, PartialEq, Eq, Hash)]
    enum Place {
        Instance(InstanceAddress),
        Block(ResourceAddress),
        Whole,
        Any,
    }
    let instance = |address: &Address| address.instance().map(Place::Instance);
    let block = |address: &Address| address.resource().map(|resource| Place::Block(resource.without_keys()));
    let wanted: HashSet<_> = findings.iter().flat_map(|finding| &finding.explained_by).collect();
    let mut causes = HashMap::default();
    for (index, cause) in findings.iter().enumerate().filter(|(_, cause)| wanted.contains(&cause.rule)) {
        let addresses = || cause.address.iter().chain(&cause.related);
        let places = addresses().filter_map(instance).chain(addresses().filter_map(block));
        for place in places.chain([Place::Any]).chain(cause.address.is_none().then_some(Place::Whole)) {
            causes.entry((cause.rule, place)).or_insert(index);
        }
    }
    for (index, finding) in
        findings.iter().enumerate().filter(|(_, finding)| !finding.explained_by.is_empty())
    {
        let is_block = matches!(finding.address, Some(Address::Resource(_)));
        let own = finding
            .address
            .as_ref()
            .and_then(|address| if is_block { block(address) } else { instance(address) });
        let names_nothing = finding.address.is_none() && finding.related.is_empty();
        let mut places = own
            .into_iter()
            .chain(finding.related.iter().filter_map(block))
            .chain([if names_nothing { Place::Any } else { Place::Whole }]);
        let cause = places.find_map(|place| {
            let mut rules = finding.explained_by.iter().filter(|rule| **rule != finding.rule);
            rules.find_map(|rule| causes.get(&(*rule, place.clone())))
        });
        if let Some(cause) = cause.map(|cause| root(leads, *cause)).filter(|_| leads[index] == index) {
            leads[index] = cause;
        }
    }
}

impl Incident<'_> {
    pub fn severity(&self) -> Severity {
        self.folded.iter().map(|finding| finding.severity).fold(self.lead.severity, Severity::max)
    }
}

impl<'f> Cause<'f> {
    pub fn group(incidents: impl IntoIterator<Item = Incident<'f>>) -> Vec<Self> {
        let shape = |incident: &Incident<'f>| {
            let lead = incident.lead;
            let remedies: Vec<_> = lead
                .remedies
                .iter()
                .map(|remedy| (&remedy.summary, &remedy.standing, discriminant(&remedy.action)))
                .collect();
            (lead.rule, lead.severity, &lead.consequence, remedies)
        };
        group_by(incidents, shape).into_iter().map(Self).collect()
    }

    pub fn lead(&self) -> &'f Finding {
        self.0[0].lead
    }

    /// Each remedy, with the few actions that carry it out for every incident.
    pub fn remedies(&self) -> impl Iterator<Item = (&'f Remedy, Vec<Action>)> {
        self.lead().remedies.iter().enumerate().map(|(index, remedy)| {
            let actions: Vec<_> =
                self.0.iter().map(|incident| &incident.lead.remedies[index].action).collect();
            (remedy, merged(&actions))
        })
    }
}

/// The actions are all of one kind.
fn merged(actions: &[&Action]) -> Vec<Action> {
    match actions[0] {
        Action::Edit(_) => {
            let chunks = actions.chunks(MOST_IN_ONE_COMMAND).flat_map(|chunk| {
                let requests: Vec<_> = chunk.iter().filter_map(|action| action.request()).collect();
                Request::merged(requests.iter().map(|request| &**request))
                    .map_or_else(|| requests.into_iter().map(Cow::into_owned).collect(), |one| vec![one])
            });
            chunks.map(Action::Edit).collect()
        }
        Action::Blocks(_) | Action::SetAside(_) | Action::Engine(_) | Action::Ignore { .. } => {
            actions.iter().map(|action| (*action).clone()).collect()
        }
        Action::Mend(_) => vec![Action::Mend(Vec::new())],
        same => vec![same.clone()],
    }
}
