//! Whether two objects of one type with one handle are one remote object.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use crate::address::ProviderAddress;
use crate::json::{Kind, Raw};
use crate::knowledge::{NaturalKey, arn, providers};
use crate::state::{ObjectId, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sameness {
    Proven,
    Probable,
    Different(Difference),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    /// A locating attribute, by name.
    Attribute(String),
    Provider,
    /// The id is constant, or the type has no remote object.
    MeaninglessId,
}

/// All that sameness looks at. What needs the attributes is decoded once, when first asked for.
pub struct Profile<'s> {
    state: &'s State<'s>,
    pub object: ObjectId,
    pub global_name: Option<Cow<'s, str>>,
    locators: OnceCell<BTreeMap<String, String>>,
    content: OnceCell<String>,
}

/// A name that no other remote object has, anywhere.
pub fn global_name<'a>(state: &State<'a>, object: ObjectId) -> Option<Cow<'a, str>> {
    let id = state.id(object).or_else(|| state.attributes(object).get("name").as_str());
    let id = id.filter(|id| !id.is_empty())?;
    if providers::is_global_id(&id) {
        return Some(id);
    }
    // Some types hold the ARN of another object, which lacks their own id or lies in another region.
    let is_own_arn = |arn: &str| {
        let region = arn::region(arn).filter(|region| !region.is_empty());
        contains_word(arn, &id) && region.zip(state.region(object)).is_none_or(|(its, own)| its == own)
    };
    state
        .link(object)
        .filter(|link| link.starts_with("https://") || (link.starts_with("arn:") && is_own_arn(link)))
}

fn contains_word(text: &str, word: &str) -> bool {
    let is_inside_word = |outer: Option<char>, inner: Option<char>| {
        [outer, inner].into_iter().all(|character| {
            character.is_some_and(|character| character.is_alphanumeric() || character == '-')
        })
    };
    text.match_indices(word).any(|(at, _)| {
        !is_inside_word(text[..at].chars().next_back(), word.chars().next())
            && !is_inside_word(text[at + word.len()..].chars().next(), word.chars().next_back())
    })
}

/// An identity of which some part is set.
fn identity<'a>(state: &State<'a>, object: ObjectId) -> Option<Raw<'a>> {
    state.identity(object).filter(|identity| !identity.items().into_iter().all(Raw::is_null))
}

/// The natural key of a type whose id says nothing of which object it is.
fn key_in_place_of_id(state: &State<'_>, object: ObjectId) -> Option<String> {
    let type_name = state.type_name(object);
    let key = NaturalKey::listed(type_name)
        .filter(|_| state.id(object).is_none() || providers::id_is_generated(type_name))?;
    Some(key.value(state.attributes(object), &[])?.join(","))
}

/// What two records of one remote object have in common: mostly the id. None if nothing names it.
pub fn handle<'a>(state: &State<'a>, object: ObjectId) -> Option<Cow<'a, str>> {
    let own = || state.id(object).or_else(|| state.link(object));
    let identity = || identity(state, object).map(|identity| identity.canonical().into());
    key_in_place_of_id(state, object).map(Cow::Owned).or_else(own).or_else(identity)
}

fn is_locator(key: Option<&NaturalKey>, attribute: &str) -> bool {
    providers::is_locating(attribute) || key.is_some_and(|key| key.paths().any(|path| path == attribute))
}

pub fn locators(state: &State<'_>, object: ObjectId) -> BTreeMap<String, String> {
    let held = |(name, value): (Cow<'_, str>, Raw<'_>)| {
        let is_held = !matches!(value.kind(), Kind::Null | Kind::Array | Kind::Object) && value.0 != "\"\"";
        is_held.then(|| (name.into_owned(), value.text().into_owned()))
    };
    let key = NaturalKey::listed(state.type_name(object));
    // A dot marks a nested value of a flat map, such as a tag.
    let own = state
        .attributes(object)
        .members()
        .into_iter()
        .filter(|(name, _)| !name.contains('.') && is_locator(key.as_ref(), name));
    let mut locators: BTreeMap<_, _> = own.filter_map(held).collect();
    for (part, value) in identity(state, object).into_iter().flat_map(Raw::members) {
        // A part that is not set differs from one that is, unless the provider fills it in.
        if !(value.is_blank() && providers::is_implied_part(&part)) {
            let value = if value.is_null() { String::new() } else { value.text().into_owned() };
            locators.insert(format!("identity.{part}"), value);
        }
    }
    if let Some(arn) = state.link(object).filter(|link| link.starts_with("arn:")) {
        // An object that is recreated under its old name may get a new ARN, so a deposed one's tells nothing.
        locators.extend(state[object].is_current().then(|| ("arn".to_owned(), arn.to_string())));
        let parts = [("arn (region)", arn::region(&arn)), ("arn (account)", arn::account(&arn))];
        let parts = parts.into_iter().filter_map(|(name, part)| Some((name, part?)));
        locators.extend(
            parts.filter(|(_, part)| !part.is_empty()).map(|(name, part)| (name.to_owned(), part.to_owned())),
        );
    }
    locators
}

impl<'s> Profile<'s> {
    pub fn of(state: &'s State<'s>, object: ObjectId) -> Self {
        Self {
            state,
            object,
            global_name: global_name(state, object),
            locators: OnceCell::new(),
            content: OnceCell::new(),
        }
    }

    pub fn locators(&self) -> &BTreeMap<String, String> {
        self.locators.get_or_init(|| locators(self.state, self.object))
    }

    /// The attributes, in one spelling.
    pub fn content(&self) -> &str {
        self.content.get_or_init(|| self.state.attributes(self.object).canonical())
    }

    /// What names it completely within its provider configuration, in one spelling.
    pub fn full_name(&self) -> Option<String> {
        let identity = || identity(self.state, self.object).map(Raw::canonical);
        key_in_place_of_id(self.state, self.object).or_else(identity)
    }

    pub fn provider(&self) -> Result<&'s ProviderAddress, &'s str> {
        self.state.names[self.state[self.object].provider].identity()
    }

    /// Whether a difference in this locator keeps an equal global name from being proof. An ARN
    /// may be that of another object, so there any difference does.
    pub fn outweighs_name(&self, locator: &str) -> bool {
        providers::is_placing(locator)
            || self.global_name.as_ref().is_some_and(|name| name.starts_with("arn:"))
    }

    /// Twins are mostly written alike, which is much cheaper to see than what their locators are.
    fn is_plainly_in_place_of(&self, other: &Self) -> bool {
        let (state, objects) = (self.state, [self.object, other.object]);
        let [own, theirs] = objects.map(|object| state.attributes(object));
        let agree = || {
            let (own, theirs) = (own.members(), theirs.members());
            let key = NaturalKey::listed(state.type_name(self.object));
            let mut pairs = own.iter().zip(&theirs);
            own.len() == theirs.len()
                && pairs.all(|(a, b)| a.0 == b.0 && (a.1 == b.1 || !is_locator(key.as_ref(), &a.0)))
        };
        self.locators.get().is_none()
            && state.link(self.object) == state.link(other.object)
            && state.identity(self.object) == state.identity(other.object)
            && (own.differs_only_in_margins(theirs) || agree())
    }

    /// The first test that fits decides.
    pub fn sameness(&self, other: &Self, same_address: bool) -> Sameness {
        let differs = |(name, value): &(&String, &String)| {
            other.locators().get(*name).is_some_and(|other| other != *value)
        };
        let own = (!self.is_plainly_in_place_of(other)).then(|| self.locators());
        let mut differing = own.into_iter().flatten().filter(differs).map(|(name, _)| name);
        let same_provider = self.provider() == other.provider();
        let shares_name = self.global_name.is_some() && self.global_name == other.global_name;
        if let Some(name) = differing.clone().find(|name| !shares_name || providers::is_placing(name)) {
            return Sameness::Different(Difference::Attribute(name.clone()));
        }
        if shares_name {
            let is_proof = same_provider && !differing.any(|name| self.outweighs_name(name));
            return if is_proof { Sameness::Proven } else { Sameness::Probable };
        }
        if !same_provider {
            return Sameness::Different(Difference::Provider);
        }
        let meaningless_id = has_meaningless_id(self.state, self.object);
        let is_named_alike = || self.full_name().is_some_and(|name| Some(name) == other.full_name());
        if ((same_address || !meaningless_id) && self.content() == other.content())
            || (!meaningless_id && is_named_alike())
        {
            Sameness::Proven
        } else if meaningless_id {
            Sameness::Different(Difference::MeaninglessId)
        } else {
            Sameness::Probable
        }
    }
}

pub fn has_meaningless_id(state: &State<'_>, object: ObjectId) -> bool {
    providers::id_is_meaningless(state.type_name(object), &state.id(object).unwrap_or_default())
}
