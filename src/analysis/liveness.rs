//! From what providers read to whether objects exist. A provider that looks in the wrong account, region or
//! cluster calls every object gone, so "gone" needs a control: an object that it did find in the same place.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::evidence::live::{Answer, Doubt};
use crate::grouping::group_by;
use crate::json::Raw;
use crate::knowledge::{arn, providers};
use crate::state::{IdDigest, ObjectId, ProviderId, State};

/// One may be gone too, or fail.
const CONTROLS_FOR_EACH_PLACE: usize = 3;

pub struct Reading {
    pub object: ObjectId,
    /// The provider configuration that read it, if that is not the one that the state names.
    pub reader: Option<String>,
    pub is_found: bool,
    /// Its attributes as JSON, if it was found and the engine showed them.
    pub values: Option<Box<str>>,
}

/// Where an object is, as far as its record tells.
#[derive(PartialEq, Eq, Hash)]
struct Place<'s> {
    type_name: &'s str,
    account: Option<String>,
    region: Region,
    /// The provider looks in the region of the record, whatever its own.
    has_own_region: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Region {
    Named(String),
    Global,
    Unknown,
}

/// A part of the ARN among some attributes, which may be empty.
fn arn_part(attributes: Raw<'_>, part: fn(&str) -> Option<&str>) -> Option<String> {
    let arn = attributes.get("arn").as_str().filter(|arn| arn.starts_with("arn:"))?;
    part(&arn).map(str::to_owned)
}

impl<'s> Place<'s> {
    fn of(state: &'s State<'s>, object: ObjectId) -> Self {
        let (attributes, own_region) = (state.attributes(object), state.region(object));
        let in_identity = || state.identity(object)?.get("account_id").as_str().map(Cow::into_owned);
        let account =
            arn_part(attributes, arn::account).filter(|account| !account.is_empty()).or_else(in_identity);
        Self {
            type_name: state.type_name(object),
            account: account.filter(|account| !account.is_empty()),
            has_own_region: own_region.is_some(),
            region: match own_region.map(Cow::into_owned).or_else(|| arn_part(attributes, arn::region)) {
                Some(region) if region.is_empty() => Region::Global,
                Some(region) => Region::Named(region),
                None => Region::Unknown,
            },
        }
    }

    /// Whether a provider that finds an object here would find one there. Where its objects name their accounts,
    /// one that names none may be found in any.
    fn vouches_for(&self, other: &Self, are_accounts_named: bool) -> bool {
        let is_bound =
            !providers::is_found_anywhere(self.type_name) && (self.account.is_some() || !are_accounts_named);
        let is_in_region = match (&other.region, &self.region) {
            _ if other.has_own_region => true,
            (Region::Global, _) => true,
            (Region::Named(_), own) => *own == other.region && !self.has_own_region,
            (Region::Unknown, own) => *own != Region::Global,
        };
        !providers::is_always_found(self.type_name)
            && (is_bound || self.type_name == other.type_name)
            && (other.account.is_none() || other.account == self.account)
            && is_in_region
    }
}

fn providers_with_accounts(state: &State<'_>) -> HashSet<ProviderId> {
    let has_account = |object: &ObjectId| Place::of(state, *object).account.is_some();
    state.managed().filter(has_account).map(|object| state[object].provider).collect()
}

pub fn can_be_asked_about(state: &State<'_>, object: ObjectId) -> bool {
    state.is_managed(object)
        && state[object].well_formed
        && !providers::is_always_found(state.type_name(object))
}

/// The deposed and the tainted objects, of those that can be asked about.
pub fn unhealthy(state: &State<'_>) -> impl Iterator<Item = ObjectId> {
    let unhealthy =
        state.object_ids().filter(|object| !state[*object].is_current() || state[*object].tainted);
    unhealthy.filter(|object| can_be_asked_about(state, *object))
}

/// The healthy objects to ask about together with the suspects.
pub fn controls(state: &State<'_>, suspects: &[ObjectId]) -> Vec<ObjectId> {
    let (with_accounts, is_suspect) = (providers_with_accounts(state), HashSet::<_>::from_iter(suspects));
    let site = |object: &ObjectId| (state[*object].provider, Place::of(state, *object));
    let healthy = state.managed().filter(|object| !is_suspect.contains(object));
    let healthy: Vec<_> = group_by(healthy, site).into_iter().map(|group| (site(&group[0]), group)).collect();
    let mut controls = IndexSet::new();
    for (provider, place) in suspects.iter().map(site).collect::<IndexSet<_>>() {
        let mut fitting: Vec<_> = healthy
            .iter()
            .filter(|((own, there), _)| {
                *own == provider && there.vouches_for(&place, with_accounts.contains(own))
            })
            .collect();
        fitting.sort_by_key(|((_, there), _)| there.type_name != place.type_name);
        // Objects of one type may have been deleted together, so each type gives one before any gives two.
        let ranked = (0..CONTROLS_FOR_EACH_PLACE)
            .flat_map(|rank| fitting.iter().filter_map(move |(_, group)| group.get(rank)));
        controls.extend(ranked.take(CONTROLS_FOR_EACH_PLACE).copied());
    }
    controls.into_iter().collect()
}

pub fn answers(state: &State<'_>, readings: &[Reading]) -> HashMap<ObjectId, Answer> {
    let with_accounts = providers_with_accounts(state);
    let mut answers = HashMap::default();
    for group in group_by(readings, |reading| (state[reading.object].provider, &reading.reader)) {
        let are_accounts_named = with_accounts.contains(&state[group[0].object].provider);
        let is_misled = group.iter().any(|reading| reading.is_elsewhere(state));
        let controls = group.iter().filter(|reading| reading.is_as_stored(state));
        let controls: HashSet<_> = controls.map(|reading| Place::of(state, reading.object)).collect();
        let mut vouched = HashMap::default();
        answers.extend(group.iter().map(|&&Reading { object, is_found, .. }| {
            let mut has_control = || {
                *vouched.entry(Place::of(state, object)).or_insert_with_key(|place| {
                    controls.iter().any(|control| control.vouches_for(place, are_accounts_named))
                })
            };
            let doubt = match is_found {
                _ if providers::is_always_found(state.type_name(object)) => Some(Doubt::AlwaysFound),
                _ if is_misled => Some(Doubt::Elsewhere),
                false if is_incomplete(state, object) => Some(Doubt::Incomplete),
                false if !has_control() => Some(Doubt::NoControl),
                _ => None,
            };
            (object, doubt.map_or(if is_found { Answer::Exists } else { Answer::Gone }, Answer::Unknown))
        }));
    }
    answers
}

impl Reading {
    /// Whether it found a namesake in another account or region.
    fn is_elsewhere(&self, state: &State<'_>) -> bool {
        let differs = |values: &str, part| {
            let parts =
                [state.attributes(self.object), Raw(values)].map(|attributes| arn_part(attributes, part));
            matches!(parts, [Some(old), Some(new)] if old != new && !old.is_empty() && !new.is_empty())
        };
        self.values
            .as_ref()
            .is_some_and(|values| differs(values, arn::account) || differs(values, arn::region))
    }

    /// Whether it found the very object of the record, and no namesake.
    fn is_as_stored(&self, state: &State<'_>) -> bool {
        let is_kept = |path: &String| {
            let stored = at(state.attributes(self.object), path);
            stored.is_blank()
                || self.values.as_ref().is_some_and(|values| at(Raw(values), path).text() == stored.text())
        };
        self.is_found && providers::fingerprints().iter().all(is_kept)
    }
}

/// A flat map has the whole path as its key.
fn at<'a>(attributes: Raw<'a>, path: &str) -> Raw<'a> {
    Some(attributes.get(path)).filter(|value| !value.is_null()).unwrap_or_else(|| attributes.at(path))
}

pub fn has_fingerprint(state: &State<'_>, object: ObjectId) -> bool {
    providers::fingerprints().iter().any(|path| !at(state.attributes(object), path).is_blank())
}

/// Some providers look an object up by its arguments, and not by its id.
fn is_incomplete(state: &State<'_>, object: ObjectId) -> bool {
    state[object].id_digest == IdDigest::Blank
        || state.attributes(object).members().iter().all(|(name, value)| name == "id" || value.is_blank())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::state::Document;

    /// The answer for a suspect that was not found, beside one object that was read with these values.
    fn answer(suspect: (&str, &Value), other: (&str, &Value), read: Option<&Value>) -> Answer {
        let entry = |(name, (type_name, attributes)): (&str, (&str, &Value))| {
            json!({"mode": "managed", "type": type_name, "name": name, "provider": "provider[\"a/b/c\"]",
                "instances": [{"schema_version": 0, "attributes": attributes}]})
        };
        let text =
            json!({"version": 4, "resources": ([("a", suspect), ("b", other)].map(entry))}).to_string();
        let document = Document::decode(text.as_bytes());
        let state = State::read(&document).expect("a state");
        let readings =
            state.object_ids().zip([(false, None), (true, read)]).map(|(object, (is_found, values))| {
                Reading {
                    object,
                    reader: None,
                    is_found,
                    values: values.map(|values| values.to_string().into()),
                }
            });
        let readings: Vec<_> = readings.collect();
        answers(&state, &readings)[&readings[0].object]
    }

    #[test]
    fn gone_needs_a_control_from_the_same_place() {
        let arn = |arn: &str| json!({"id": "x", "arn": format!("arn:aws:{arn}")});
        let (role, foreign_role, queue) = (arn("iam::1:role/x"), arn("iam::2:role/x"), arn("sqs:eu:1:x"));
        let placed_queue = json!({"id": "x", "arn": "arn:aws:sqs:eu:1:x", "region": "eu"});
        let (plain, bare) = (json!({"id": "x", "name": "x"}), json!({"id": "x", "name": null}));
        let uid = |uid: &str| json!({"id": "x", "metadata": [{"uid": uid}]});
        let (no_control, gone) = (Answer::Unknown(Doubt::NoControl), Answer::Gone);
        for (suspect, other, read, expected) in [
            (("aws_iam_role", &role), ("aws_iam_role", &role), Some(&role), gone),
            (("aws_iam_role", &role), ("aws_sqs_queue", &queue), Some(&queue), gone),
            (
                ("aws_iam_role", &role),
                ("aws_iam_role", &role),
                Some(&foreign_role),
                Answer::Unknown(Doubt::Elsewhere),
            ),
            (("aws_iam_role", &role), ("aws_iam_role", &role), None, no_control),
            (("aws_iam_role", &foreign_role), ("aws_iam_role", &role), Some(&role), no_control),
            (("aws_sqs_queue", &queue), ("aws_iam_role", &role), Some(&role), no_control),
            (("aws_sqs_queue", &placed_queue), ("aws_iam_role", &role), Some(&role), gone),
            (("aws_route", &plain), ("aws_iam_role", &role), Some(&role), no_control),
            (("aws_route", &plain), ("aws_sqs_queue", &queue), Some(&queue), gone),
            (
                ("aws_route", &bare),
                ("aws_sqs_queue", &queue),
                Some(&queue),
                Answer::Unknown(Doubt::Incomplete),
            ),
            (("aws_route", &plain), ("aws_s3_bucket", &plain), Some(&plain), no_control),
            (("aws_route", &plain), ("aws_lambda_invocation", &plain), Some(&plain), no_control),
            (("kubernetes_secret", &uid("1")), ("kubernetes_namespace", &uid("2")), Some(&uid("2")), gone),
            (
                ("kubernetes_secret", &uid("1")),
                ("kubernetes_namespace", &uid("2")),
                Some(&uid("3")),
                no_control,
            ),
        ] {
            assert_eq!(
                answer(suspect, other, read),
                expected,
                "{suspect:?} beside {other:?}, read as {read:?}"
            );
        }
    }
}
