use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::address::{ProviderAddress, ProviderSource, Selector};
use crate::edit::{DropDependency, Edit, Forget, ReplaceProvider, SetProvider};
use crate::evidence::config::{Argument, Fate, Module};
use crate::evidence::log::Diagnostic;
use crate::evidence::{Configuration, Need};
use crate::finding::{Action, Finding, Severity};
use crate::grouping::group_by;
use crate::knowledge::providers;
use crate::pattern::pattern;
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::{ObjectId, ProviderId, ResourceId};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "stale-provider",
    severity: Severity::Warning,
    summary: "Only the state still needs a provider, or its old namespace",
    explanation: "\
`init` installs every provider that the state names, beside those of the configuration. If one was
retired or moved to another namespace, it fails with \"Failed to query available provider packages\", and
no plan can be made that would clear it out.

A resource that the configuration now gives the same provider from another namespace is pointed at that.
A data source that is no longer declared is forgotten, which loses nothing; that is only a note if the
lock file shows that its provider could be installed. Managed objects that are no longer declared need
their provider block until they are destroyed.",
    needs: &[Need::Configuration],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[Symptom::hint(
        &["Failed to query available provider packages"],
        "For a provider that you do not use, the printed `--replace-provider` or `--forget`",
    )],
    check,
};

const INIT_FAILS: &str = "`init` must still install that provider, and fails if it is no longer to be had.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let Some(configuration) = subject.evidence.configuration.known().filter(|known| known.gaps.is_empty())
    else {
        return Vec::new();
    };
    let required: BTreeSet<_> =
        configuration.modules.values().flat_map(|module| sources(subject, module)).collect();
    let stale = |provider: ProviderId| {
        let address = state.names[provider].address.as_ref()?;
        let is_needed = address.source.is_legacy()
            || address.source.is_built_in()
            || required.iter().any(|source| source.matches(&address.source));
        (!is_needed).then_some(address)
    };
    let stale: Vec<_> = state.names.providers().map(|(provider, _)| stale(provider)).collect();
    let users = state.resources().filter_map(|(resource, objects)| {
        Some((resource, objects[0], stale[state[objects[0]].provider.index()]?))
    });
    let findings = group_by(users, |(.., provider)| &provider.source).into_iter().filter_map(|users| {
        let (old, first) = (&users[0].2.source, users[0].1);
        let successors: Vec<_> =
            users.iter().map(|(_, object, _)| successor(subject, configuration, *object)).collect();
        let finding = match successors.iter().flatten().find(|new| new.name() == old.name()) {
            Some(new) => moved(subject, &users, &successors, new),
            None if successors.iter().any(Option::is_some) || configuration.has_dynamic_provider_source() => {
                return None;
            }
            None => left_behind(subject, configuration, &users)?,
        };
        let others = users[1..].iter().map(|(resource, ..)| state.names.address(*resource));
        Some(subject.on_resource(state.instances(state[first].resource), finding).related(others))
    });
    findings.collect()
}

/// Whether the provider that `init` failed to find is one that nothing asks for any more.
pub(in crate::rules) fn is_dropped(subject: &Subject<'_>, error: &Diagnostic) -> bool {
    let named = pattern!(r"available versions for provider ([\w./-]+):").captures(&error.text);
    let wanted = named.and_then(|named| ProviderSource::parse(&named[1], subject.is_opentofu()));
    let configuration = subject.evidence.configuration.known().filter(|known| known.gaps.is_empty());
    wanted.zip(configuration).is_some_and(|(wanted, configuration)| {
        let state = subject.state;
        let stored = state
            .object_ids()
            .filter_map(|object| Some(state.names[state[object].provider].address.as_ref()?.source.clone()));
        let required = configuration.modules.values().flat_map(|module| sources(subject, module));
        !configuration.has_dynamic_provider_source()
            && !required.chain(stored).any(|source| source.matches(&wanted))
    })
}

/// A resource, its first object and its provider.
type User<'u> = (ResourceId, ObjectId, &'u ProviderAddress);

fn source_of(subject: &Subject<'_>, module: &Module, local_name: &str) -> Option<ProviderSource> {
    match module.required_providers.get(local_name) {
        Some(Argument::Literal(source)) => ProviderSource::parse(source, subject.is_opentofu()),
        Some(Argument::Dynamic) => None,
        Some(Argument::Unset) | None => ProviderSource::parse(local_name, subject.is_opentofu()),
    }
}

fn sources(subject: &Subject<'_>, module: &Module) -> Vec<ProviderSource> {
    let used = module.resources.values().map(|block| &block.provider);
    let names: BTreeSet<_> = used
        .chain(module.required_providers.keys())
        .chain(module.providers.keys().map(|(name, _)| name))
        .collect();
    names.into_iter().filter_map(|name| source_of(subject, module, name)).collect()
}

/// The provider that the configuration gives an object's resource.
fn successor(
    subject: &Subject<'_>,
    configuration: &Configuration,
    object: ObjectId,
) -> Option<ProviderSource> {
    let Fate::Kept(address, block) = subject.fate(&subject.state.address(object)) else { return None };
    source_of(subject, configuration.module(&address.resource.module).found()?, &block.provider)
}

fn moved(
    subject: &Subject<'_>,
    users: &[User<'_>],
    successors: &[Option<ProviderSource>],
    new: &ProviderSource,
) -> Finding {
    let replaced = |old: &ProviderAddress| ProviderAddress { source: new.clone(), ..old.clone() }.to_string();
    // A resource whose provider source is an expression has no known successor, and must keep its provider.
    let has_unknown_successor = successors.contains(&None)
        && subject.evidence.configuration.known().is_some_and(Configuration::has_dynamic_provider_source);
    let edits: Vec<Edit> =
        if !has_unknown_successor && successors.iter().flatten().all(|successor| successor == new) {
            let configurations: BTreeSet<_> = users.iter().map(|(.., provider)| *provider).collect();
            configurations
                .into_iter()
                .map(|old| ReplaceProvider { from: old.to_string(), to: replaced(old) }.into())
                .collect()
        } else {
            let own = users.iter().zip(successors).filter(|(_, successor)| successor.as_ref() == Some(new));
            let selectors = own.flat_map(|((resource, _, old), _)| {
                subject.selectors(*resource).into_iter().map(move |address| (address, old))
            });
            selectors.map(|(address, old)| SetProvider { address, provider: replaced(old) }.into()).collect()
        };
    let message = format!(
        "The state needs {}, while the configuration gives this resource {new}, so `init` asks for both.",
        users[0].2.source
    );
    Finding::new(Severity::Warning, message, INIT_FAILS)
        .recommend("Point the state at the provider that the configuration names.", Action::edits(edits))
}

fn left_behind(subject: &Subject<'_>, configuration: &Configuration, users: &[User<'_>]) -> Option<Finding> {
    let (state, source) = (subject.state, &users[0].2.source);
    let names = list(users.iter().map(|(resource, ..)| state.names.address(*resource)));
    if users.iter().any(|(_, object, _)| state.is_managed(*object)) {
        // An alias, or a block in a module, is the concern of missing-provider.
        let is_default =
            users.iter().all(|(.., provider)| provider.alias.is_none() && provider.module.is_root());
        let is_destroyed = users
            .iter()
            .any(|(_, object, _)| matches!(subject.fate(&state.address(*object)), Fate::Destroyed));
        let consequence = "The engine runs it without any settings. The plan then fails, or looks in whichever account and region the environment gives.";
        let finding = Finding::new(
            Severity::Warning,
            format!("The configuration no longer has {source}, which is needed to destroy {names}."),
            consequence,
        )
        .recommend("Put the provider back in the configuration until those are destroyed.", Action::ByHand);
        return (is_default && is_destroyed && providers::needs_settings(source.name())).then_some(finding);
    }
    let is_installed = configuration.lock_file.providers.iter().any(|locked| locked.matches(source));
    let message = format!("Only an undeclared data source keeps {source} required: {names}.");
    let blocks: HashSet<_> = users.iter().map(|(resource, ..)| state.names.block(*resource)).collect();
    let forget = users
        .iter()
        .flat_map(|(resource, ..)| subject.selectors(*resource))
        .map(|address| Edit::from(Forget { address }));
    let readers = state.object_ids().filter(|object| !blocks.contains(&state.block(*object)));
    let edges = readers.flat_map(|reader| {
        let targets: BTreeSet<_> =
            state.needed_blocks(reader).filter(|block| blocks.contains(block)).collect();
        targets.into_iter().map(move |block| {
            Edit::from(DropDependency {
                address: subject.selector(reader),
                target: Selector::from(state.names.address(block)),
            })
        })
    });
    let finding =
        Finding::new(if is_installed { Severity::Note } else { Severity::Warning }, message, INIT_FAILS);
    Some(finding.recommend(
        "Forget it, with the dependencies on it. That loses nothing.",
        Action::edits(forget.chain(edges)),
    ))
}
