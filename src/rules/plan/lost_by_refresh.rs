use std::borrow::Cow;

use foldhash::HashMap;

use crate::evidence::plan::Change;
use crate::evidence::{Need, Plan};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::grouping::group_by;
use crate::json::{Raw, quote};
use crate::knowledge::{arn, providers};
use crate::redact::HIDDEN;
use crate::rules::{Rule, Scope, Subject};
use crate::state::ObjectId;
use crate::wording::{count, list};

pub const RULE: Rule = Rule {
    name: "lost-by-refresh",
    severity: Severity::Error,
    summary: "The refresh looked for objects in the wrong place, and the plan makes them again",
    explanation: "\
With another region, project or account, a provider reports live objects as deleted. The apply then
creates a second set, and the first runs on untracked.

It is found where a lost object's own region or project differs from that of its replacement, and where
a provider configuration loses all of three or more objects at once. If they are really gone,
`apply -refresh-only` records that, and the next plan passes.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &["deleted-outside"],
    symptoms: &[],
    check,
};

/// Fewer objects are often all deleted by hand.
const FEWEST_FOR_ALL: usize = 3;

/// A lost object that the plan creates again.
struct Loss<'l> {
    lost: &'l Change,
    object: ObjectId,
    /// The attribute that says where it is, with its old and new value, if those differ.
    elsewhere: Option<(&'static str, Cow<'l, str>, Cow<'l, str>)>,
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (state, Some(plan)) =
        (subject.state, subject.evidence.plan.known().filter(|plan| !plan.lost.is_empty()))
    else {
        return Vec::new();
    };
    let created: HashMap<_, _> = plan.creates().map(|change| (&change.address, change)).collect();
    let losses =
        plan.lost.iter().filter(|lost| providers::lives_in_an_account(lost.type_name())).filter_map(|lost| {
            Some(Loss {
                lost,
                object: lost.object(state)?,
                elsewhere: elsewhere(plan, lost, created.get(&lost.address)?),
            })
        });
    let mut served = HashMap::<_, usize>::default();
    for object in state.managed().filter(|object| state[*object].is_current()) {
        *served.entry(state[object].provider).or_default() += 1;
    }
    let findings =
        group_by(losses, |loss| state[loss.object].provider).into_iter().filter_map(|mut losses| {
            let all = served.get(&state[losses[0].object].provider).copied().unwrap_or(0);
            if losses.len() < FEWEST_FOR_ALL.max(all) {
                losses.retain(|loss| loss.elsewhere.is_some());
            }
            losses.sort_by_key(|loss| loss.elsewhere.is_none());
            (!losses.is_empty()).then(|| report(subject, &losses))
        });
    findings.collect()
}

fn elsewhere<'c>(
    plan: &'c Plan,
    lost: &'c Change,
    create: &'c Change,
) -> Option<(&'static str, Cow<'c, str>, Cow<'c, str>)> {
    let text = |value: Raw<'c>| value.as_str().filter(|text| !text.is_empty());
    let in_arn = || {
        Some(arn::region(&text(lost.before().get("arn"))?)?.to_owned()).filter(|region| !region.is_empty())
    };
    let setting = |name: &str| {
        let expression = plan.blocks.provider_setting(plan.blocks.block(&create.address.resource)?, name);
        let variable = || text(plan.variable(expression.at("references.0").as_str()?.strip_prefix("var.")?));
        text(expression.get("constant_value")).or_else(variable)
    };
    ["region", "project"].into_iter().find_map(|name| {
        let old = text(lost.before().get(name))
            .or_else(|| in_arn().filter(|_| name == "region").map(Cow::Owned))?;
        let new = text(create.after().get(name)).or_else(|| setting(name))?;
        (old != new).then_some((name, old, new))
    })
}

fn report(subject: &Subject<'_>, losses: &[Loss<'_>]) -> Finding {
    let (first, addresses) = (&losses[0], || losses.iter().map(|loss| loss.lost.address.clone()));
    let shown = |value: &str| {
        if subject.secrets.may_show(first.object, value) { quote(value) } else { HIDDEN.to_owned() }
    };
    let message = match &first.elsewhere {
        Some((name, old, new)) => format!(
            "The refresh lost {}, in the {name} {}, and the plan creates the same in {}.",
            list(addresses()),
            shown(old),
            shown(new)
        ),
        None => format!(
            "The refresh found none of the {} of this provider configuration, as happens with the credentials of \
             another account: {}.",
            count(losses.len(), "object"),
            list(addresses())
        ),
    };
    let consequence = "The apply creates a second set. The old objects run on, untracked.";
    let are_gone =
        Condition::fixed("they are really gone", "Look them up by their ids, where they were made.");
    let finding = Finding::new(Severity::Error, message, consequence)
        .recommend(
            "Do not apply. Set the provider back to the account and region that it had, and plan again.",
            Action::ByHand,
        )
        .offer_if(are_gone, "Record that with `apply -refresh-only`, and plan again.", Action::ByHand);
    subject.on_change(first.lost, finding).related(addresses().skip(1))
}
