use std::cell::RefCell;
use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::address::{Key, ProviderAddress, ProviderSource};
use crate::edit::SetProvider;
use crate::evidence::Need;
use crate::evidence::config::{Argument, Configuration, Declared, Fate, Keys, Module};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::json::{Kind, Raw};
use crate::rules::advice::SAME_ACCOUNT;
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "missing-provider",
    severity: Severity::Error,
    summary: "A resource needs a provider configuration that is gone",
    explanation: "\
To destroy or forget a resource that is no longer declared, engines
need the provider configuration that created it. If that was an alias or lay in a module and was
removed too, every plan fails with \"Provider configuration not present\".

Put the block back until the resource is destroyed, or point the resource at a configuration
that reaches the same account and region.

The same holds for one instance of an OpenTofu provider with `for_each`. Its keys are known if they are
written out, or are a variable of the plan.",
    needs: &[Need::Configuration],
    scope: Scope::Whole,
    explains: &["failed-plan"],
    symptoms: &[
        Symptom::hint(
            &["Provider configuration not present"],
            "Put the block back, or `tfdoctor fix --set-provider ADDRESS PROVIDER`",
        ),
        Symptom::hint(&["Provider instance not present"], "Put the key back in the provider's `for_each`"),
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (state, Some(configuration)) = (subject.state, subject.evidence.configuration.known()) else {
        return Vec::new();
    };
    let gone: Vec<_> = state
        .names
        .providers()
        .map(|(_, provider)| provider.address.as_ref().filter(|address| is_gone(configuration, address)))
        .collect();
    let findings = state.resources().filter_map(|(resource, objects)| {
        let provider = gone[state[objects[0]].provider.index()].filter(|_| state.is_managed(objects[0]))?;
        // A resource that is still declared gets its provider from the configuration.
        objects.iter().find(|object| {
            matches!(subject.fate(&state.address(**object)), Fate::Destroyed | Fate::Forgotten)
        })?;
        let finding = Finding::new(
            Severity::Error,
            format!("It is no longer declared, and neither is its provider configuration, {provider}."),
            "Every plan fails with \"Provider configuration not present\".",
        )
        .recommend("Put the provider block back until this resource is destroyed.", Action::ByHand);
        let named = configuration
            .root()
            .into_iter()
            .flat_map(|root| blocks(root, &provider.source))
            .filter_map(|(alias, _)| alias)
            .cloned()
            .map(Some);
        let choices = [None]
            .into_iter()
            .chain(named)
            .map(|alias| ProviderAddress::in_root(provider.source.clone(), alias));
        Some(choices.fold(subject.on_resource(objects, finding), |finding, choice| {
            let edits = subject
                .selectors(resource)
                .into_iter()
                .map(|selector| SetProvider { address: selector, provider: choice.to_string() });
            finding.offer_if(
                Condition::new(format!("{choice} reaches the object"), SAME_ACCOUNT),
                "Use that provider.",
                Action::edits(edits),
            )
        }))
    });
    findings.chain(missing_instances(subject, configuration)).collect()
}

/// The objects that are to go, and whose key has left the `for_each` of their provider block.
fn missing_instances(subject: &Subject<'_>, configuration: &Configuration) -> Vec<Finding> {
    let state = subject.state;
    // All the members of a resource ask for the same keys.
    let known = RefCell::new(HashMap::default());
    let lacks = |module: &Module, is_root: bool, keys: &Keys, key: &Key| {
        let Key::Name(name) = key else { return false };
        let variable =
            |name: &str| keys_of(subject.evidence.plan.known().filter(|_| is_root)?.variable(name));
        let mut known = known.borrow_mut();
        let keys =
            known.entry((std::ptr::from_ref(keys), is_root)).or_insert_with(|| module.keys(keys, variable));
        keys.as_ref().is_some_and(|keys| !keys.contains(name))
    };
    let is_gone = |provider: &ProviderAddress| {
        let module = configuration.module(&provider.module).found().filter(|module| module.unread.is_empty());
        module.is_some_and(|module| {
            blocks(module, &provider.source).filter(|(alias, _)| *alias == provider.alias.as_ref()).any(
                |(_, keys)| {
                    keys.is_none_or(|keys| lacks(module, provider.module.is_root(), keys, &provider.key))
                },
            )
        })
    };
    let gone: Vec<_> = state
        .names
        .providers()
        .map(|(_, provider)| {
            provider.address.as_ref().filter(|address| address.key != Key::None && is_gone(address))
        })
        .collect();
    let goes = |object: &ObjectId| match subject.fate(&state.address(*object)) {
        Fate::Kept(address, block) => {
            let path = &address.resource.module;
            let calls = configuration
                .calls(path)
                .into_iter()
                .zip(&path.0)
                .map(|(call, step)| (&call.for_each, &step.key));
            let mut levels = configuration.ancestry(path).zip(calls.chain([(&block.for_each, &address.key)]));
            levels.any(|((depth, module), (keys, key))| lacks(module, depth == 0, keys, key))
        }
        Fate::Destroyed | Fate::Forgotten => true,
        Fate::Unknown => false,
    };
    let stranded =
        state.managed().filter(|object| gone[state[*object].provider.index()].is_some()).filter(goes);
    let findings = stranded.filter_map(|object| {
        let message = format!(
            "It is no longer declared, and neither is its instance of the provider, {}.",
            gone[state[object].provider.index()]?
        );
        let finding = Finding::new(
            Severity::Error,
            message,
            "Every plan fails with \"Provider instance not present\".",
        );
        let summary =
            "Put that key back in the provider's for_each, and only there, until the object is destroyed.";
        Some(subject.on_object(object, finding).recommend(summary, Action::ByHand))
    });
    findings.collect()
}

/// The keys that a variable's value gives a `for_each`.
fn keys_of(value: Raw<'_>) -> Option<BTreeSet<String>> {
    match value.kind() {
        Kind::Object => Some(value.members().into_iter().map(|(key, _)| key.into_owned()).collect()),
        Kind::Array => value.items().into_iter().map(|item| Some(item.as_str()?.into_owned())).collect(),
        _ => None,
    }
}

/// The alias and any `for_each` of each of a module's blocks for a provider, whatever its local name.
fn blocks<'m>(
    module: &'m Module,
    source: &'m ProviderSource,
) -> impl Iterator<Item = (Option<&'m String>, Option<&'m Keys>)> {
    let is_it = |local: &String| {
        let required = module.required_providers.get(local).unwrap_or(&Argument::Unset);
        match required.as_literal().and_then(|required| ProviderSource::parse(required, false)) {
            Some(required) => required.name() == source.name(),
            None => *required == Argument::Dynamic || local == source.name(),
        }
    };
    module
        .providers
        .iter()
        .filter(move |((local, _), _)| is_it(local))
        .map(|((_, alias), keys)| (alias.as_ref(), keys.as_ref()))
}

fn is_gone(configuration: &Configuration, provider: &ProviderAddress) -> bool {
    // Engines supply an empty default configuration in the root module.
    !(provider.module.is_root() && provider.alias.is_none())
        && match configuration.module(&provider.module) {
            Declared::Yes(module) => {
                module.unread.is_empty()
                    && !blocks(module, &provider.source).any(|(alias, _)| alias == provider.alias.as_ref())
            }
            Declared::No => true,
            Declared::Unknown => false,
        }
}
