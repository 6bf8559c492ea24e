//! Edits that point resources at another provider configuration.

use anyhow::{Result, bail, ensure};

use crate::address::{Key, ProviderAddress, ProviderSource, Selector};
use crate::edit::Draft;
use crate::edit::definition::{Effect, did, edit};
use crate::edit::select::Users;
use crate::grouping::group_by;
use crate::json::quote;
use crate::state::{EntryId, Format, ObjectId, State};

edit! {
    /// Set the provider configuration of these resources alone
    SetProvider = "set-provider" in FIELDS { address: Selector = "ADDRESS", provider: String = "PROVIDER" }
}

impl Effect for SetProvider {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let (state, provider) = (draft.state, parse(draft.state, &self.provider)?);
        let mut edited = 0;
        for objects in group_by(draft.select().objects(&self.address)?, |object| state[*object].entry) {
            let entry = state[objects[0]].entry;
            let whole = objects.len() == state[entry].objects().len() || self.address.is_exact();
            if whole && provider.key == Key::None {
                edited += usize::from(set_on_entry(draft, entry, &provider));
            } else if objects.iter().all(|object| state[*object].own_provider) {
                edited +=
                    objects.into_iter().filter(|object| set_on_object(draft, *object, &provider)).count();
            } else {
                bail!(
                    "all instances of {} share one provider configuration without a key",
                    state.resource_address(objects[0])
                );
            }
        }
        Ok(did("Sets the provider of", edited, "record"))
    }
}

edit! {
    /// Replace a provider configuration wherever it is named
    ReplaceProvider = "replace-provider" in FIELDS { from: String = "FROM", to: String = "TO" }
}

impl Effect for ReplaceProvider {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let state = draft.state;
        let (from, to) = (parse(state, &self.from).or_else(|_| self.from.parse()), parse(state, &self.to)?);
        let Users { entries, objects } = draft.select().users(from.as_ref().map_err(|_| &*self.from));
        ensure!(!entries.is_empty() || !objects.is_empty(), "no resource names that provider configuration");
        let in_entries = entries.into_iter().filter(|entry| set_on_entry(draft, *entry, &to)).count();
        let in_objects = objects.into_iter().filter(|object| set_on_object(draft, *object, &to)).count();
        Ok(did("Sets the provider of", in_entries + in_objects, "record"))
    }
}

fn parse(state: &State<'_>, text: &str) -> Result<ProviderAddress> {
    let source = text.contains('/').then(|| ProviderSource::parse(text, state.writer.opentofu)).flatten();
    let provider: ProviderAddress =
        source.map_or_else(|| text.parse(), |source| Ok(ProviderAddress::in_root(source, None)))?;
    let is_unqualified = matches!(provider.source, ProviderSource::Unqualified(_));
    ensure!(
        is_unqualified || state.format == Format::V4,
        "a v3 state spells providers as provider.NAME[.ALIAS]"
    );
    Ok(provider)
}

fn set_on_entry(draft: &mut Draft<'_>, entry: EntryId, provider: &ProviderAddress) -> bool {
    let state = draft.state;
    let own: Vec<_> = state[entry].objects().filter(|object| state[*object].own_provider).collect();
    if own.is_empty() && state.names[state[entry].provider].address.as_ref() == Some(provider) {
        return false;
    }
    own.into_iter().for_each(|object| draft.splices.set_object_field(object, "provider", None));
    draft.splices.edit_entry_field(entry, "provider", Some(&quote(&provider.to_string())));
    true
}

fn set_on_object(draft: &mut Draft<'_>, object: ObjectId, provider: &ProviderAddress) -> bool {
    let differs = draft.state.names[draft.state[object].provider].address.as_ref() != Some(provider);
    if differs {
        draft.splices.set_object_field(object, "provider", Some(&quote(&provider.to_string())));
    }
    differs
}
