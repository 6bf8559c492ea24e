//! What has become of each object between two states.

use serde::Serialize;

use crate::analysis::compare::{self, ChangedValue};
use crate::json::{Layout, Raw};
use crate::state::{ObjectId, State};

#[derive(Serialize)]
pub struct Difference {
    pub address: String,
    pub deposed_key: Option<String>,
    /// Any of added, removed, moved, deposed, promoted, tainted, untainted and changed.
    pub kinds: Vec<&'static str>,
    /// The old address, with any deposed key, if that differs.
    pub from: Option<String>,
    pub attributes: Vec<Attribute>,
    /// In the old state if it was removed, and otherwise in the new one.
    #[serde(skip)]
    pub object: ObjectId,
}

#[derive(Serialize)]
pub struct Attribute {
    pub path: String,
    /// JSON text, and only with `--show-values`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

impl Difference {
    /// By address.
    pub fn all(old: &State<'_>, new: &State<'_>, show_values: bool) -> Vec<Self> {
        let pairing = compare::pair(old, new);
        let mut objects: Vec<_> =
            pairing.removed.iter().map(|object| Difference::of(old, *object, vec!["removed"])).collect();
        objects.extend(pairing.added.iter().map(|object| {
            let kinds =
                [("added", true), ("deposed", !new[*object].is_current()), ("tainted", new[*object].tainted)];
            Difference::of(
                new,
                *object,
                kinds.into_iter().filter_map(|(kind, holds)| holds.then_some(kind)).collect(),
            )
        }));
        objects.extend(pairing.pairs.iter().filter_map(|(earlier, object)| {
            Difference::between((old, *earlier), (new, *object), show_values)
        }));
        objects.sort_by(|a, b| (&a.address, &a.deposed_key).cmp(&(&b.address, &b.deposed_key)));
        objects
    }

    fn of(state: &State<'_>, object: ObjectId, kinds: Vec<&'static str>) -> Self {
        let (address, deposed_key) =
            (state.address(object).to_string(), state.deposed_key(object).map(str::to_owned));
        Self { address, deposed_key, kinds, from: None, attributes: Vec::new(), object }
    }

    fn between(
        (old, earlier): (&State<'_>, ObjectId),
        (new, object): (&State<'_>, ObjectId),
        show_values: bool,
    ) -> Option<Self> {
        let shown = |value: Option<Raw<'_>>| {
            value.filter(|_| show_values).map(|value| Layout::ONE_LINE.format(value, ""))
        };
        let attribute = |ChangedValue { path, old, new }: ChangedValue<'_>| Attribute {
            path,
            old: shown(old),
            new: shown(new),
        };
        let attributes: Vec<_> = compare::changed_values((old, earlier), (new, object), show_values)
            .into_iter()
            .map(attribute)
            .collect();
        let (was, is) = (&old[earlier], &new[object]);
        let kinds = [
            ("moved", old.address(earlier) != new.address(object)),
            ("deposed", was.is_current() && !is.is_current()),
            ("promoted", !was.is_current() && is.is_current()),
            ("tainted", !was.tainted && is.tainted),
            ("untainted", was.tainted && !is.tainted),
            ("changed", !attributes.is_empty()),
        ];
        let kinds: Vec<_> = kinds.into_iter().filter_map(|(kind, holds)| holds.then_some(kind)).collect();
        let from = Some(old.label(earlier)).filter(|label| *label != new.label(object));
        (!kinds.is_empty()).then(|| Self { from, attributes, ..Self::of(new, object, kinds) })
    }
}
