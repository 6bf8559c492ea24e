//! Whether a lineage or a stored id ties a run to a state. An address does not: all environments of a
//! configuration have the same ones.

use super::Records;
use crate::address::{InstanceAddress, Key};
use crate::evidence::Configuration;
use crate::evidence::log::{Run, is_masked};
use crate::json::Raw;
use crate::knowledge::providers;
use crate::state::{Document, ObjectId, State};

pub struct Verifier<'v, 's> {
    pub records: &'v Records<'s>,
    pub configuration: Option<&'v Configuration>,
}

impl Verifier<'_, '_> {
    /// Whether `run` printed a state of this lineage.
    pub fn has_own_lineage(&self, run: &Run) -> bool {
        let lineage = &self.records.state.header.lineage;
        run.dump.as_ref().is_some_and(|dump| {
            lineage.is_some()
                && State::read(&Document::decode(dump.0.as_bytes()))
                    .is_ok_and(|printed| printed.header.lineage == *lineage)
        })
    }

    /// Whether `run` names an id of this state that another environment would not have.
    pub fn has_identifying_id(&self, run: &Run) -> bool {
        let records = self.records;
        // Without a lineage, nothing ties the snapshots themselves to the state.
        let trusts_snapshots = records.state.header.lineage.is_some();
        for (address, doings) in &run.objects {
            for id in doings.stored_ids().chain(&doings.created) {
                let object = records.find(run, address, id);
                let is_stored =
                    object.is_some() || (trusts_snapshots && records.once_held(address, Some(id)));
                if is_stored && self.is_identifying(address, &id.text, object) {
                    return true;
                }
            }
        }
        // A pasted error has no progress lines, but may quote the id of its object.
        for error in &run.errors {
            let is_subject = |object: &ObjectId| match &error.address {
                Some(address) => records.state.address(*object) == *address,
                None => error.names_step() || error.block.is_some(),
            };
            for word in error.words() {
                let mut objects = records.with_id(word).iter().copied().filter(is_subject);
                if objects
                    .any(|object| self.is_identifying(&records.state.address(object), word, Some(object)))
                {
                    return true;
                }
            }
        }
        false
    }

    /// `object` is `None` if only a snapshot has the id.
    fn is_identifying(&self, address: &InstanceAddress, id: &str, object: Option<ObjectId>) -> bool {
        let type_name = &*address.resource.type_name;
        let block =
            self.configuration.and_then(|configuration| configuration.block(&address.resource).found());
        // Every workspace gives its object a name that is written out in the block, or that is its key.
        let is_literal = block.is_some_and(|block| block.string_literals.contains(id))
            || matches!(&address.key, Key::Name(key) if **key == *id);
        // A mask that leaves this little of an id matches the ids of other environments too.
        let is_mostly_masked =
            is_masked(id) && id.replace("[MASKED]", "").replace('*', "").len() < MIN_UNMASKED_LENGTH;
        // Environments in different accounts or clusters often give their objects the same names.
        let is_unique = providers::is_global_id(id)
            || providers::is_globally_named(type_name)
            || (providers::id_is_secret(type_name) && id.len() >= MIN_RANDOM_LENGTH)
            || match object {
                Some(object) => has_generated_part(id, self.records.state.attributes(object)),
                None => has_random_word(id),
            };
        is_unique
            && !is_literal
            && !is_mostly_masked
            && !providers::id_is_constant(id)
            && !providers::is_shared_on_purpose(type_name, || id.to_owned())
            && !providers::lies_on_this_machine(type_name)
    }
}

const MIN_UNMASKED_LENGTH: usize = 16;

/// In bytes. A shorter attribute value occurs inside a generated id by chance.
const MIN_ARGUMENT_LENGTH: usize = 3;

/// In bytes. Two environments may get the same shorter value by chance.
const MIN_RANDOM_LENGTH: usize = 8;

fn has_random_word(text: &str) -> bool {
    let mut words = text.split(|character: char| !character.is_ascii_alphanumeric());
    words.any(|word| word.len() >= MIN_RANDOM_LENGTH && word.bytes().any(|byte| byte.is_ascii_digit()))
}

/// Whether a digit is left of `id` once the arguments that it may be composed of are removed.
fn has_generated_part(id: &str, attributes: Raw<'_>) -> bool {
    let has_digit = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
    if !has_digit(id) {
        return false;
    }
    let mut values = attributes.members();
    // Kubernetes has the name in a nested block.
    for metadata in attributes.get("metadata").items() {
        values.extend(metadata.members());
    }
    let mut arguments = Vec::new();
    for (name, value) in values {
        if let Some(text) = value.as_str().filter(|text| text.len() >= MIN_ARGUMENT_LENGTH && id.contains(&**text))
            && name != "id"
            // An attribute such as `zone_id` repeats a generated id.
            && (providers::is_naming(&name) || !has_random_word(&text))
        {
            arguments.push(text);
        }
    }
    arguments.sort_by_key(|argument| std::cmp::Reverse(argument.len()));
    let mut remainder = id.to_owned();
    for argument in arguments {
        remainder = remainder.replace(&*argument, " ");
    }
    has_digit(&remainder)
}
