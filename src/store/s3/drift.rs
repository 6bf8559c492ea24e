//! Whether a backend block still says what `init` recorded. If not, engines refuse to go on, and the
//! record may name the wrong state.

use serde_json::{Map, Value};

use crate::evidence::config::Backend;
use crate::store::Directory;
use crate::store::pointer::{Pointer, flattened, spelled};

/// What may have changed, as a clause.
pub fn since_init(directory: &Directory, recorded: &Pointer) -> Option<String> {
    let root = directory.root_module();
    let Some(block) = &root.backend else {
        let is_removed = directory.has_configuration() && !root.may_hide_backend;
        return is_removed.then(|| "the backend block has been removed since `init`".to_owned());
    };
    let is_recorded = |(path, value): &(String, &Value)| {
        recorded.get(path).is_some_and(|cached| spelled(cached) == spelled(value))
    };
    let mut changed = block.settings.iter().filter(|(name, declared)| {
        !declared.as_ref().is_some_and(|declared| flattened(name, declared).iter().all(is_recorded))
    });
    match changed.next() {
        Some((name, _)) => Some(format!("the backend's `{name}` may have changed since `init`")),
        None if !recorded.by_0_11 && may_have_lost_a_setting(block, recorded) => {
            Some("a setting may have left the backend block since `init`".to_owned())
        }
        None => None,
    }
}

/// A recorded setting that the block lacks was either given by `-backend-config` or deleted since. The
/// recorded hash tells which, because it is of the block alone. 0.11 hashes in another way.
pub fn may_have_lost_a_setting(block: &Backend, recorded: &Pointer) -> bool {
    let declared: Map<_, _> = block
        .settings
        .iter()
        .map(|(name, value)| (name.clone(), value.clone().unwrap_or_default()))
        .collect();
    let count = |settings: &Map<String, Value>| {
        settings.iter().flat_map(|(name, value)| flattened(name, value)).count()
    };
    let hashed =
        format!("<\"s3\";{};>", as_hashed(&recorded.settings.clone().into(), &declared.clone().into()));
    count(&recorded.settings) > count(&declared)
        && recorded.hash != Some(crc32fast::hash(hashed.as_bytes()).into())
}

/// The text that engines hash for a value. The record gives the types and the settings that there are.
fn as_hashed(recorded: &Value, declared: &Value) -> String {
    match (recorded, declared) {
        (_, Value::Null) => "~".to_owned(),
        (Value::Object(members), _) => {
            let mut names: Vec<_> = members.keys().collect();
            names.sort();
            let values = names.into_iter().map(|name| as_hashed(&members[name], &declared[name]) + ";");
            format!("<{}>", values.collect::<String>())
        }
        (Value::Bool(is_on), _) => (if *is_on { "T" } else { "F" }).to_owned(),
        (other, _) => other.to_string(),
    }
}
