//! How a rupture is told, and the ways back from it.

use crate::analysis::tracking;
use crate::evidence::{Held, Rupture};
use crate::finding::{Action, Condition, Finding};
use crate::rules::{Subject, recovery};
use crate::wording::{count, list};

const SEE_HISTORY: &str =
    "`tfdoctor history` on this state shows that write among the others. Ask whoever made it.";

pub const UNTRACKED: &str = "Nothing tracks those objects any more. The next apply creates again what is declared, and the old ones stay behind.";

/// The rupture, with those of its lost objects that the state still lacks.
pub fn rupture<'s>(subject: &Subject<'s>) -> Option<(&'s Rupture, Vec<&'s Held>)> {
    let rupture = subject.evidence.history.known()?.rupture.as_ref()?;
    let is_present = tracking::is_among(&rupture.before, &tracking::held_by(subject.state));
    Some((rupture, rupture.lost.iter().filter(|held| !is_present(held)).collect()))
}

/// Sentences, each with a space before it.
pub fn losses(rupture: &Rupture, lost: &[&Held]) -> String {
    let addresses = list(lost.iter().map(|held| &held.address));
    let lacks = (!lost.is_empty())
        .then(|| format!(" The state has lost {}: {addresses}.", count(lost.len(), "object")));
    let since = (rupture.writes_since > 0)
        .then(|| format!(" It has had {} since.", count(rupture.writes_since, "write")));
    lacks.into_iter().chain(since).collect()
}

/// Going back is all that it takes, until a run has built on the wrong state.
pub fn offer_ways_back(
    subject: &Subject<'_>,
    finding: Finding,
    rupture: &Rupture,
    lost: &[&Held],
) -> Finding {
    let (state, before) = (subject.state, &rupture.before);
    let was_not_meant = Condition::fixed("that write was a mistake", SEE_HISTORY);
    let go_back = recovery::go_back_to(before);
    let mut finding = finding.related(lost.iter().map(|held| held.address.clone()));
    finding.goes_first = rupture.writes_since == 0;
    let can_merge = !rupture.changes_lineage()
        && rupture.writes_since > 0
        && lost.iter().all(|held| held.has_room_in(state));
    let finding = match recovery::restore(subject, before, lost.iter().copied()).filter(|_| can_merge) {
        Some(restore) => finding.offer_if(
            was_not_meant,
            "Copy back what was lost, and keep what has been done since.",
            restore,
        ),
        None if rupture.writes_since == 0 => {
            finding.offer_if(was_not_meant, go_back, recovery::adopt(subject, before))
        }
        None => {
            let summary = format!(
                "{go_back} Whatever a run has created since is then untracked; `fix` lists it, so import or delete it."
            );
            finding.offer_if(was_not_meant, summary, recovery::adopt(subject, before))
        }
    };
    let accept = match lost.is_empty() {
        true => "Leave this rule out with --ignore.",
        false => "Import or delete what is left of the old objects, and leave this rule out with --ignore.",
    };
    finding.offer_if(Condition::fixed("it was meant", SEE_HISTORY), accept, Action::ByHand)
}
