//! Decides whether an id or a locating attribute may be printed.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::LazyLock;

use foldhash::HashSet;
use memchr::memmem::Finder;

use crate::evidence::Schemas;
use crate::json::{Kind, Raw, attribute_of, enclosing, is_within, quote};
use crate::knowledge::providers::{self, secret_endings};
use crate::pattern::pattern;
use crate::redact::{HIDDEN, MIN_SECRET_LENGTH, SecretSet, has_credentials, mask_secrets, redact_diagnostic};
use crate::state::{ObjectId, State};

/// In bytes. A longer value is never printed.
const LONGEST_SHOWN: usize = 300;

/// In bytes. An import id is printed up to this length.
const MAX_IMPORT_ID_LENGTH: usize = 4096;

#[derive(Clone)]
pub struct Secrets<'s> {
    state: &'s State<'s>,
    schemas: Option<&'s Schemas>,
    pub show_values: bool,
    /// What was once secret stays so, whatever an edit does to its mark.
    pools: Vec<Rc<Pool<'s>>>,
}

/// One origin of secrets, which is searched when the first id is printed.
struct Pool<'p> {
    origin: Origin<'p>,
    marked: OnceCell<SecretSet>,
    /// The values of unmarked attributes that are named like secrets. Only error summaries are searched for them.
    unmarked: OnceCell<SecretSet>,
}

#[derive(Clone)]
enum Origin<'o> {
    State(&'o State<'o>),
    Values(Cow<'o, HashSet<String>>),
}

/// ` (id "…")` for what [`Secrets::id`] gives, or nothing.
pub fn id_remark(id: Option<&str>) -> String {
    id.map(|id| format!(" (id {})", if id == HIDDEN { "hidden" } else { id })).unwrap_or_default()
}

/// The dotted attribute paths that an object marks as sensitive.
pub fn sensitive_paths(state: &State<'_>, object: ObjectId) -> Vec<String> {
    let mut paths: Vec<_> =
        providers::unmarked_secret(state.type_name(object)).map(str::to_owned).into_iter().collect();
    if let Some(marks) = state.sensitive_marks(object) {
        let step = |step: Raw<'_>| {
            let value = step.field("value");
            if value.kind().is_container() { value.get("value") } else { value }.text().into_owned()
        };
        let marked = marks.items().into_iter();
        paths.extend(marked.map(|path| path.items().into_iter().map(step).collect::<Vec<_>>().join(".")));
    }
    paths
}

/// The values that an object or its schema marks.
fn sensitive_values<'a>(state: &State<'a>, object: ObjectId, schemas: Option<&Schemas>) -> Vec<Cow<'a, str>> {
    let mut values = marked_values(state, object);
    let provider = state.names[state[object].provider].address.as_ref();
    if let Some((schemas, provider)) = schemas.zip(provider) {
        let names = schemas.sensitive_names(
            &provider.source,
            state.names[state[object].resource].mode,
            state.type_name(object),
        );
        if !names.is_empty() {
            values.extend(values_named(state, object, |name| names.contains(name)));
        }
    }
    values
}

/// The values beneath the attributes that are so named, at any depth.
fn values_named<'a>(
    state: &State<'a>,
    object: ObjectId,
    is_secret: impl Fn(&str) -> bool,
) -> impl Iterator<Item = Cow<'a, str>> {
    let leaves = state.attributes(object).leaves().into_iter();
    let secret =
        leaves.filter(move |(path, value)| value.kind() == Kind::String && path.split('.').any(&is_secret));
    secret.map(|(_, value)| value.text()).filter(|value| !value.is_empty())
}

/// Terraform 1.5 marks nothing on the word of a schema.
fn named_like_secrets<'a>(state: &State<'a>, object: ObjectId) -> impl Iterator<Item = Cow<'a, str>> {
    static ENDINGS: LazyLock<Vec<Finder<'_>>> =
        LazyLock::new(|| secret_endings().iter().map(Finder::new).collect());
    let is_worth_decoding =
        ENDINGS.iter().any(|ending| ending.find(state.attributes(object).0.as_bytes()).is_some());
    let values = is_worth_decoding.then(|| {
        values_named(state, object, |name| secret_endings().iter().any(|ending| name.ends_with(ending)))
    });
    values.into_iter().flatten().filter(|value| value.len() >= MIN_SECRET_LENGTH)
}

fn marked_values<'a>(state: &State<'a>, object: ObjectId) -> Vec<Cow<'a, str>> {
    let paths = sensitive_paths(state, object);
    if paths.is_empty() {
        return Vec::new();
    }
    let paths: HashSet<_> = paths.iter().map(String::as_str).collect();
    let attributes: HashSet<_> = paths.iter().copied().map(attribute_of).collect();
    // Dynamic values are stored deeper than their paths say; then the whole attribute counts.
    let is_marked = |name: &str| paths.contains("") || attributes.contains(attribute_of(name));
    let marked = state.attributes(object).members().into_iter().filter(|(name, _)| is_marked(name));
    let leaves = marked.flat_map(|(name, value)| {
        let leaves = value.leaves();
        let is_exact =
            |path: &String| enclosing(path).any(|outer| paths.contains(&*format!("{name}.{outer}")));
        let narrow = !paths.contains(&*name) && leaves.keys().any(is_exact);
        leaves
            .into_iter()
            .filter(|(path, _)| !narrow || is_exact(path))
            .map(|(_, value)| value.text())
            .collect::<Vec<_>>()
    });
    leaves.filter(|value| !value.is_empty()).collect()
}

impl<'p> Pool<'p> {
    fn new(origin: Origin<'p>) -> Rc<Self> {
        Rc::new(Self { origin, marked: OnceCell::new(), unmarked: OnceCell::new() })
    }

    fn unmarked(&self) -> &SecretSet {
        self.unmarked.get_or_init(|| {
            let mut set = SecretSet::default();
            if let Origin::State(state) = &self.origin {
                for value in state.object_ids().flat_map(|object| named_like_secrets(state, object)) {
                    set.insert(&value);
                }
            }
            set
        })
    }
    fn occurs_in(&self, text: &str, schemas: Option<&Schemas>) -> bool {
        matches!(&self.origin, Origin::Values(values) if values.contains(text))
            || self.marked(schemas).occurs_in(text)
    }

    fn marked(&self, schemas: Option<&Schemas>) -> &SecretSet {
        self.marked.get_or_init(|| self.collect(schemas))
    }

    fn collect(&self, schemas: Option<&Schemas>) -> SecretSet {
        let secrets: Vec<Cow<'_, str>> = match &self.origin {
            Origin::Values(values) => values.iter().map(|value| value.as_str().into()).collect(),
            Origin::State(state) => {
                let outputs = state.outputs.iter().filter(|output| output.sensitive);
                let in_objects =
                    state.object_ids().flat_map(|object| sensitive_values(state, object, schemas));
                in_objects
                    .chain(outputs.flat_map(|output| output.value.leaves().into_values().map(Raw::text)))
                    .collect()
            }
        };
        let mut set = SecretSet::default();
        for secret in secrets {
            set.insert(&secret);
        }
        set
    }
}

impl<'s> Secrets<'s> {
    pub fn new(
        state: &'s State<'s>,
        plan: Option<&'s HashSet<String>>,
        schemas: Option<&'s Schemas>,
        show_values: bool,
    ) -> Self {
        Self { state, schemas, show_values, pools: Vec::new() }.knowing(state).informed(plan, schemas)
    }

    pub fn informed(
        self,
        plans: impl IntoIterator<Item = &'s HashSet<String>>,
        schemas: Option<&'s Schemas>,
    ) -> Self {
        // What a pool has collected without the schemas is too little.
        let pools = self.pools.iter().map(|pool| Pool::new(pool.origin.clone()));
        let secrets = Self { schemas, pools: pools.collect(), ..self };
        plans.into_iter().fold(secrets, |secrets, values| secrets.with(Origin::Values(Cow::Borrowed(values))))
    }

    fn with(mut self, origin: Origin<'s>) -> Self {
        self.pools.push(Pool::new(origin));
        self
    }

    /// Also hides what another snapshot marks.
    pub fn knowing(self, other: &'s State<'s>) -> Self {
        let is_known =
            |pool: &Rc<Pool<'_>>| matches!(pool.origin, Origin::State(known) if std::ptr::eq(known, other));
        if self.pools.iter().any(is_known) { self } else { self.with(Origin::State(other)) }
    }

    pub fn hiding(self, values: HashSet<String>) -> Self {
        self.with(Origin::Values(Cow::Owned(values)))
    }

    /// For the objects of another snapshot.
    pub fn for_state(&self, state: &'s State<'s>) -> Self {
        Self { state, ..self.clone() }.knowing(state)
    }

    /// Whether a value that names `object` may be printed.
    pub fn may_show(&self, object: ObjectId, value: &str) -> bool {
        let state = self.state;
        self.show_values
            || (value.len() <= LONGEST_SHOWN
                && !providers::id_is_secret(state.type_name(object))
                && !self.own(object).any(|secret| value.contains(&*secret))
                && self.may_show_text(value))
    }

    /// For a value that names an object which the state lacks.
    pub fn may_show_text(&self, value: &str) -> bool {
        self.show_values
            || (value.len() <= MAX_IMPORT_ID_LENGTH
                && !has_credentials(value)
                && !self.pools.iter().any(|pool| pool.occurs_in(value, self.schemas)))
    }

    fn own(&self, object: ObjectId) -> impl Iterator<Item = Cow<'s, str>> {
        sensitive_values(self.state, object, self.schemas)
            .into_iter()
            .chain(named_like_secrets(self.state, object))
    }

    /// Makes the summary of an error about `object` safe to print. `is_name` says whether a quoted value is known
    /// to be only a name, such as the object's id.
    pub fn redact_summary(
        &self,
        object: Option<ObjectId>,
        text: &str,
        is_name: impl Fn(&str) -> bool,
    ) -> String {
        // Request ids differ in each run, and are in the log.
        let text = pattern!(r",? (?:RequestID|HostID|[Rr]equest id): [\w+/=-]*").replace_all(text, "");
        if self.show_values {
            return text.into_owned();
        }
        let mut own_secrets = SecretSet::default();
        if let Some(object) = object {
            let hidden_id = self.state.id(object).filter(|id| !self.may_show(object, id));
            for secret in self.own(object).chain(hidden_id) {
                own_secrets.insert_any_length(&secret);
            }
        }
        let mut sets = vec![&own_secrets];
        for pool in &self.pools {
            sets.extend([pool.marked(self.schemas), pool.unmarked()]);
        }
        redact_diagnostic(&mask_secrets(&text, sets), is_name)
    }

    /// Whether a dotted path into an object's attributes may be printed whole.
    pub fn may_show_path(&self, object: ObjectId, path: &str) -> bool {
        let is_marked = || sensitive_paths(self.state, object).iter().any(|marked| is_within(path, marked));
        self.show_values || !path.contains('.') || (!is_marked() && self.may_show(object, path))
    }

    /// An object's id in quotes, or a mask.
    pub fn id(&self, object: ObjectId) -> Option<String> {
        let id = self.state.id(object)?;
        Some(if self.may_show(object, &id) { quote(&id) } else { HIDDEN.to_owned() })
    }
}
