use crate::address::ProviderAddress;
use crate::edit::{Edit, Json, Record, ReplaceProvider, SetField};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::{ProviderId, Version};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "legacy-provider",
    severity: Severity::Note,
    summary: "A provider address has no namespace",
    explanation: "\
`provider.null` and the namespace `-` stop `init` from 0.14 on with \"Invalid legacy provider
address\". In a state written by 0.12 or 0.13 that only blocks the upgrade; in a later one it is
a warning.

The offered command takes the namespace from the configuration or the lock file, and otherwise
assumes `hashicorp`. It also raises a `terraform_version` of 0.12 to 0.13.0, so that 0.12
refuses the result instead of silently dropping what it cannot read.",
    needs: &[],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[Symptom::hint(
        &["Invalid legacy provider address"],
        "`tfdoctor fix --replace-provider FROM TO`",
    )],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let legacy = |provider: ProviderId| {
        state.names[provider].address.as_ref().filter(|address: &&ProviderAddress| address.source.is_legacy())
    };
    let users = state
        .entry_ids()
        .filter(|entry| state.format.requires_provider() && legacy(state[*entry].provider).is_some());
    let Some(first) = users.min_by_key(|entry| state.names.address(state[*entry].resource)) else {
        return Vec::new();
    };
    let mut providers: Vec<_> = state.names.providers().filter_map(|(id, _)| legacy(id)).collect();
    providers.sort();
    providers.dedup();
    let qualified = providers.iter().filter_map(|old| {
        Some((
            old,
            ProviderAddress { source: subject.qualified_provider(old.source.name())?, ..(*old).clone() },
        ))
    });
    let (mut edits, replacements): (Vec<_>, Vec<_>) = qualified
        .map(|(old, new)| (Edit::from(ReplaceProvider { from: old.to_string(), to: new.to_string() }), new))
        .unzip();
    if state.writer.version < Version::V0_13 {
        edits.push(Edit::from(SetField {
            record: Record::State,
            field: "terraform_version".to_owned(),
            value: Json("\"0.13.0\"".to_owned()),
        }));
    }
    let finding = Finding::new(
        if state.writer.version < Version::V0_14 { Severity::Note } else { Severity::Warning },
        format!("The state names providers without a namespace: {}.", list(&providers)),
        "From Terraform 0.14 on, and with OpenTofu, `init` fails with \"Invalid legacy provider address\".",
    );
    let fact = format!("you are leaving 0.12 behind, and your providers are {}", list(replacements));
    let condition = Condition::new(fact, "Their pages in the registry give their namespaces.");
    vec![subject.on_entry(first, finding).offer_if(condition, "Use those addresses.", Action::edits(edits))]
}
