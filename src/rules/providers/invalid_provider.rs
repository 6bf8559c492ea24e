use foldhash::HashMap;

use crate::address::{Key, ProviderAddress, ProviderSource, is_identifier, to_identifier};
use crate::edit::SetProvider;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::json::quote;
use crate::rules::advice::SAME_ACCOUNT;
use crate::rules::{Rule, Scope, Subject};
use crate::state::{Entry, Provider, Version};

pub const RULE: Rule = Rule {
    name: "invalid-provider",
    severity: Severity::Error,
    summary: "A provider address is missing or malformed",
    explanation: "\
Before 1.17, Terraform silently drops such a resource when it loads the state. The next apply creates it
again, and the old object is then gone from the backup too. OpenTofu and later releases refuse the state.

The engine that wrote the state is the judge: OpenTofu's per-instance providers are healthy, and
so is `provider.null` under 0.12. In v3 a bad alias, such as one with `${`, only blocks the
upgrade and is a note.

`--set-provider` is offered with the most likely address. Check that it reaches the same account
and region.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[],
    check,
};

const DROPS: &str = "Terraform silently drops this resource when it loads the state, so the next apply creates it again \
                     and the old object is lost. OpenTofu refuses the state.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let mixed = state
        .names
        .providers()
        .any(|(_, provider)| provider.address.as_ref().is_some_and(|address| !is_qualified(address)));
    let mut verdicts = HashMap::default();
    let findings = state.entry_ids().filter_map(|id| {
        let entry = &state[id];
        let first = entry.objects().next()?;
        let per_instance = state.writer.opentofu && state[first].own_provider;
        let provider = if per_instance { state[first].provider } else { entry.provider };
        let finding =
            verdicts.entry(provider).or_insert_with(|| judge(subject, &state.names[provider], mixed)).clone();
        let finding = finding.or_else(|| disagreeing_instances(subject, entry))?;
        let Some(meant) = likely(subject, entry, &state.names[provider]) else {
            return Some(subject.on_entry(id, finding));
        };
        let alone =
            state.instances(entry.resource).len() == entry.objects().len() && state[first].well_formed;
        let selectors = if alone {
            subject.selectors(entry.resource)
        } else {
            entry.objects().map(|object| subject.tag(object)).collect()
        };
        let condition = Condition::new(format!("{meant} reaches the object"), SAME_ACCOUNT);
        Some(
            subject.on_entry(id, finding).offer_if(
                condition,
                "Use that provider.",
                Action::edits(
                    selectors
                        .into_iter()
                        .map(|selector| SetProvider { address: selector, provider: meant.to_string() }),
                ),
            ),
        )
    });
    findings.collect()
}

fn is_qualified(address: &ProviderAddress) -> bool {
    matches!(address.source, ProviderSource::Qualified { .. })
}

/// `mixed` says that some provider of the state has 0.12's spelling.
fn judge(subject: &Subject<'_>, provider: &Provider<'_>, mixed: bool) -> Option<Finding> {
    let (writer, text) = (subject.state.writer, &provider.text);
    let finding = |severity, problem: &str, consequence| {
        Some(Finding::new(severity, format!("Its provider {} {problem}.", quote(text)), consequence))
    };
    match &provider.address {
        None if !subject.state.format.requires_provider()
            && (text.is_empty() || format!("provider.{text}").parse::<ProviderAddress>().is_ok()) =>
        {
            None
        }
        None if !subject.state.format.requires_provider() => finding(
            Severity::Note,
            "is not a valid address after 0.11",
            "0.11 works with it; later engines refuse the state.",
        ),
        None if text.is_empty() => Some(Finding::new(Severity::Error, "It names no provider.", DROPS)),
        None => finding(Severity::Error, "is not a valid address", DROPS),
        Some(_) if !subject.state.format.requires_provider() => None,
        Some(address) if address.module != address.module.without_keys() => finding(
            if writer.version < Version::V0_13 { Severity::Note } else { Severity::Error },
            "has a module key, which only 0.12 loads",
            DROPS,
        ),
        Some(address)
            if address.source.has_underscore_in_namespace()
                && !writer.opentofu
                && writer.version < Version(1, 16) =>
        {
            finding(Severity::Error, "has an underscore in its namespace, which needs Terraform 1.16", DROPS)
        }
        // Only OpenTofu, which starts at 1.6, has legacy providers under its own registry.
        Some(address)
            if address.source.is_legacy()
                && address.source.is_from_opentofu()
                && writer.version < Version(1, 6) =>
        {
            finding(
                Severity::Error,
                "is a spelling that only OpenTofu reads, but the state says that Terraform wrote it",
                "Terraform silently drops this resource when it loads the state.",
            )
        }
        // Spelled so throughout, the state was prepared for a later engine.
        Some(address) if writer.version < Version::V0_13 && is_qualified(address) => finding(
            if mixed { Severity::Error } else { Severity::Note },
            "has the spelling of 0.13 and later, but the state says that 0.12 wrote it",
            "0.12 silently drops this resource; later engines load it.",
        ),
        Some(_) => None,
    }
}

fn disagreeing_instances(subject: &Subject<'_>, entry: &Entry) -> Option<Finding> {
    let state = subject.state;
    if !state.writer.opentofu || !entry.objects().any(|object| state[object].own_provider) {
        return None;
    }
    let mut configurations = entry.objects().map(|object| {
        state.names[state[object].provider]
            .address
            .as_ref()
            .map(|address| (&address.module, &address.source, &address.alias))
    });
    let first = configurations.next()?;
    configurations.any(|other| other != first).then(|| {
        Finding::new(
            Severity::Error,
            "Its instances do not all name one provider configuration.",
            "OpenTofu refuses the state.",
        )
    })
}

fn likely(subject: &Subject<'_>, entry: &Entry, provider: &Provider<'_>) -> Option<ProviderAddress> {
    let (state, text) = (subject.state, &*provider.text);
    let on_instance =
        || entry.objects().find_map(|object| state.names[state[object].provider].address.as_ref());
    if let Some(near) = provider.address.as_ref().or_else(on_instance) {
        let source = match &near.source {
            source if state.writer.version < Version::V0_13 => {
                ProviderSource::Unqualified(source.name().to_owned())
            }
            source => source.clone(),
        };
        // Which key an instance belongs to cannot be guessed.
        return (near.key == Key::None).then(|| ProviderAddress {
            module: near.module.without_keys(),
            source,
            ..near.clone()
        });
    }
    if !subject.state.format.requires_provider() {
        let (module, rest) = text.split_once("provider.").unwrap_or(("", text));
        let (name, alias) = rest.split_once('.')?;
        return format!(
            "{module}provider.{name}.{}",
            to_identifier(alias.replace("${", "").trim_end_matches('}'))
        )
        .parse()
        .ok();
    }
    let type_name = &state.names[state.names[entry.resource].type_name];
    let mut default = default_provider(subject, type_name.split('_').next()?)?;
    let spelled = text
        .split(['"', '[', ']', '\''])
        .find(|part| part.contains('/'))
        .and_then(|part| ProviderSource::parse(part, state.writer.opentofu));
    if let Some(source) =
        spelled.filter(|source| is_qualified(&default) && source.name() == default.source.name())
    {
        default.source = source;
    }
    default.alias =
        text.rsplit_once("].").map(|(_, alias)| alias.to_owned()).filter(|alias| is_identifier(alias));
    Some(default)
}

/// A provider's default configuration, spelled for the engine that wrote the state.
fn default_provider(subject: &Subject<'_>, name: &str) -> Option<ProviderAddress> {
    let source = match subject.qualified_provider(name)? {
        _ if subject.state.writer.version < Version::V0_13 => ProviderSource::Unqualified(name.to_owned()),
        source => source,
    };
    Some(ProviderAddress::in_root(source, None))
}
