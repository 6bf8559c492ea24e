use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::answers::{self, Answer};
use super::rejected_record;
use super::telling::{self, LOOK_IT_UP};
use crate::analysis::runs::Failure;
use crate::analysis::stranded::{Site, Stranded};
use crate::evidence::Need;
use crate::evidence::log::{Run, Step};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::grouping::group_by;
use crate::rules::{Rule, Scope, Subject};
use crate::state::{ObjectId, ResourceId, State};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "failed-refresh",
    severity: Severity::Error,
    summary: "The provider cannot read an object, so every plan fails",
    explanation: "\
A provider should drop an object that it does not find, but some fail instead, and none can tell a cluster
that is gone from one that it cannot reach. The objects of one provider configuration, or of one cluster, that
fail for one reason make one finding.

\"Gone\" is the service's own answer. \"Unreachable\" and \"forbidden\" say nothing of the object, so forgetting
is offered for them only where the objects live in a cluster or a server, which may be what is gone. The
command then covers all that lived in it, also what the run never got to.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &["deleted-outside"],
    symptoms: &[answers::GONE, answers::UNREACHABLE, answers::FORBIDDEN],
    check,
};

pub(super) fn claims(failure: &Failure<'_>) -> bool {
    // An error of the configuration, such as a file that does not exist, comes with no request.
    let is_of_request = |answer| {
        !matches!(answer, Answer::Gone | Answer::UnattributedAbsence | Answer::LocalFailure)
            || failure.error.is_of_request()
            || answers::UNREACHABLE.is_in(failure.error)
    };
    failure.error.step == Step::Plan
        && failure.object.is_some()
        && !rejected_record::claims(failure)
        && Answer::of(failure.error).is_some_and(is_of_request)
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let mut failures = telling::failures(subject, |failure| {
        claims(failure) && failure.object.is_some_and(|object| state.is_managed(object))
    });
    failures.sort_by(|a, b| a.address.cmp(&b.address));
    let groups = group_by(&failures, |failure| {
        (Answer::of(failure.error), failure.object.map(|object| Site::of(state, object)))
    });
    if groups.is_empty() {
        return Vec::new();
    }
    let surroundings = Surroundings::of(subject);
    groups.iter().map(|group| report(subject, &surroundings, group)).collect()
}

fn report(subject: &Subject<'_>, surroundings: &Surroundings<'_>, group: &[&Failure<'_>]) -> Finding {
    let (state, first) = (subject.state, group[0]);
    let labels = |objects: &[ObjectId]| list(objects.iter().map(|object| state.label(*object)));
    let mut failed: Vec<_> = group.iter().filter_map(|failure| failure.object).collect();
    failed.dedup();
    let answer = Answer::of(first.error);
    let (reason, mend) = match answer {
        Some(Answer::Gone) => (
            "the service says that it is gone",
            "Point the provider at the account and region that it is in, and plan again.",
        ),
        Some(Answer::UnattributedAbsence) => (
            "something was not found, which need not be this object",
            "Restore what the error names, or correct the provider's settings, and plan again.",
        ),
        Some(Answer::LocalFailure) => (
            "the cause is on the machine that ran it, which does not tell whether it exists",
            answers::FIX_LOCAL_FAILURE,
        ),
        Some(Answer::Forbidden) => (
            "access is forbidden, which does not tell whether it exists",
            "Mend the provider's credentials or permissions, and plan again.",
        ),
        _ => (
            "the service is unreachable, which does not tell whether it exists",
            "Restore the connection, or mend the provider's settings, and plan again.",
        ),
    };
    let mut message = format!("Its refresh failed, and {reason}: {}.", telling::said(subject, first));
    message.extend((failed.len() > 1).then(|| format!(" So did that of {}.", labels(&failed[1..]))));

    let Stranded { parents, objects: stranded } = surroundings.stranded(first.run, &failed);
    let (gone, doomed) = if answer == Some(Answer::LocalFailure) {
        Default::default()
    } else if !parents.is_empty() {
        message += &format!(
            " The refresh found {} deleted, on which {} {}.",
            labels(&parents),
            labels(&stranded),
            if stranded.len() == 1 { "depends" } else { "depend" }
        );
        (
            format!("{} is gone with all that lived in it, and not merely unreachable", labels(&parents)),
            stranded,
        )
    } else if answer == Some(Answer::Gone) {
        ("it is gone, and not in another account or region".to_owned(), failed.clone())
    } else if answer == Some(Answer::UnattributedAbsence) {
        ("the error is about this object, and it is gone".to_owned(), failed.clone())
    } else if answer == Some(Answer::Unreachable) {
        let neighbours = surroundings.neighbours(failed[0]).to_vec();
        message.extend(
            (neighbours.len() > failed.len())
                .then(|| format!(" The state has these there: {}.", labels(&neighbours))),
        );
        (
            "its cluster or server is gone with all that lived in it, and not merely unreachable".to_owned(),
            neighbours,
        )
    } else {
        Default::default()
    };

    let finding = telling::on_failure(
        subject,
        first,
        Finding::new(Severity::Error, message, "Every plan fails, and so does every apply and destroy."),
    );
    let mut others: Vec<_> = failed
        .iter()
        .chain(&parents)
        .chain(&doomed)
        .filter(|object| **object != failed[0])
        .map(|object| state.address(*object))
        .collect();
    others.sort();
    others.dedup();
    let finding = finding.related(others);
    if doomed.is_empty() {
        return finding.recommend(mend, Action::ByHand);
    }
    let forget = Action::edits(doomed.iter().map(|object| subject.forget(*object)));
    finding
        .offer_if(Condition::new(gone, LOOK_IT_UP), "Forget what is gone, and plan again.", forget)
        .offer_if(Condition::fixed("it is still there", LOOK_IT_UP), mend, Action::ByHand)
}

/// What each finding looks up, so that many clusters cost no more than one.
struct Surroundings<'s> {
    state: &'s State<'s>,
    /// The objects in each cluster or server.
    residents: HashMap<Site<'s>, Vec<ObjectId>>,
    /// The objects that were found deleted, by the run and their block. None stands for the plan.
    lost: HashMap<(Option<*const Run>, ResourceId), Vec<ObjectId>>,
}

impl<'s> Surroundings<'s> {
    fn of(subject: &Subject<'s>) -> Self {
        let (state, mut residents) = (subject.state, HashMap::<_, Vec<_>>::default());
        for object in state.managed() {
            if let server @ Site::Server { .. } = Site::of(state, object) {
                residents.entry(server).or_default().push(object);
            }
        }
        let runs = subject.evidence.log.known().into_iter().flat_map(|log| &log.runs);
        let in_log = runs.flat_map(|run| {
            let lost = run.objects.iter().filter(|(_, doings)| doings.is_lost);
            lost.map(move |(address, _)| (Some(Arc::as_ptr(run)), state.find_object(address, None)))
        });
        let in_plan = subject.evidence.plan.known().into_iter().flat_map(|plan| &plan.lost);
        let mut lost = HashMap::<_, Vec<_>>::default();
        for (run, object) in in_log.chain(in_plan.map(|lost| (None, lost.object(state)))) {
            object.inspect(|object| lost.entry((run, state.block(*object))).or_default().push(*object));
        }
        Self { state, residents, lost }
    }

    /// All that lives in the same cluster or server as an object, if it lives in one.
    fn neighbours(&self, object: ObjectId) -> &[ObjectId] {
        self.residents.get(&Site::of(self.state, object)).map_or(&[], Vec::as_slice)
    }

    /// What lived in the objects that the same run found deleted.
    fn stranded(&self, run: &Run, failed: &[ObjectId]) -> Stranded {
        // A deleted role or network leaves its dependents alive, and may be why they cannot be read.
        let (state, neighbours) = (self.state, self.neighbours(failed[0]));
        // Only what these need, or are, can matter.
        let blocks: HashSet<_> = neighbours
            .iter()
            .flat_map(|object| state.needed_blocks(*object).chain([state.block(*object)]))
            .collect();
        let keys =
            blocks.into_iter().flat_map(|block| [(Some(std::ptr::from_ref(run)), block), (None, block)]);
        let lost: BTreeSet<_> = keys.filter_map(|key| self.lost.get(&key)).flatten().copied().collect();
        let candidates: Vec<_> = neighbours.iter().copied().filter(|object| !lost.contains(object)).collect();
        Stranded::find(state, Vec::from_iter(lost), failed, &candidates)
    }
}
