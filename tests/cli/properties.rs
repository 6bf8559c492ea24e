//! Seeded properties over generated states and edit lists, against a naive model.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tfdoctor::address::{InstanceAddress, Key, Mode, ModulePath, ModuleStep, ResourceAddress, Selector};
use tfdoctor::edit::{Edit, Forget, ForgetDeposed, Move, Promote, Request, Untaint};
use tfdoctor::evidence::{Dossier, Revision};
use tfdoctor::rules::{self, Subject};
use tfdoctor::state::{Document, State};

use crate::support::{describe, pretty, proposal, resource, v4};

/// Whether it is in a module, its name, its index, and whether it is deposed.
type Place = (bool, u8, i64, bool);

/// An object's id, and whether the block that it depends on is in the module, and that block's name.
type Edge = (u8, bool, u8);

#[derive(Clone, Debug)]
struct Object {
    id: u8,
    tainted: bool,
}

#[derive(Clone, Debug)]
struct Model {
    v3: bool,
    objects: BTreeMap<Place, Object>,
    /// From one name to another, in the same module.
    edges: BTreeSet<(u8, u8)>,
}

#[derive(Clone, Debug)]
enum Step {
    Forget,
    ForgetDeposed,
    Promote,
    Untaint,
    Move(Place),
}

fn address((in_module, name, index, _): Place) -> InstanceAddress {
    let module = ModulePath::from_names(in_module.then_some("m"));
    ResourceAddress { module, mode: Mode::Managed, type_name: "t".to_owned(), name: format!("r{name}") }
        .instance(Key::Index(index))
}

fn places() -> impl Strategy<Value = Place> {
    (any::<bool>(), 0..3_u8, 0..3_i64, prop::bool::weighted(0.3))
}

/// With `ids` below the number of objects, some are twins.
fn models(ids: u8, most_edges: usize) -> impl Strategy<Value = Model> {
    let objects = prop::collection::btree_map(
        places(),
        (0..ids, any::<bool>()).prop_map(|(id, tainted)| Object { id, tainted }),
        1..12,
    );
    (any::<bool>(), objects, prop::collection::btree_set((0..4_u8, 0..4_u8), 0..=most_edges))
        .prop_map(|(v3, objects, edges)| Model { v3, objects, edges })
}

impl Model {
    fn edges_of(&self, (in_module, name, ..): Place) -> Vec<String> {
        let prefix = if in_module && !self.v3 { "module.m." } else { "" };
        self.edges
            .iter()
            .filter(|(from, _)| *from == name)
            .map(|(_, to)| format!("{prefix}t.r{to}"))
            .collect()
    }

    fn json(&self, reversed: bool) -> Value {
        let mut objects: Vec<_> = self.objects.iter().collect();
        if reversed {
            objects.reverse();
        }
        if self.v3 {
            return self.v3_json(&objects, reversed);
        }
        v4(objects.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)).map(|objects| {
            let instances = objects.iter().map(|(place, object)| {
                json!({
                    "id": object.id.to_string(), "index_key": place.2, "dependencies": self.edges_of(**place),
                    "deposed": place.3.then_some("0000000a"), "status": object.tainted.then_some("tainted"),
                })
            });
            let (in_module, name, ..) = *objects[0].0;
            resource(if in_module { "module.m" } else { "" }, &format!("t.r{name}"), instances.collect())
        }))
    }

    fn v3_json(&self, objects: &[(&Place, &Object)], reversed: bool) -> Value {
        let mut state = crate::support::v3(&[("", &[]), ("m", &[])]);
        for (place, object) in objects {
            let entry = &mut state["modules"][usize::from(place.0)]["resources"]
                [format!("t.r{}.{}", place.1, place.2)];
            (entry["type"], entry["depends_on"]) = (json!("t"), json!(self.edges_of(**place)));
            let record = json!({"id": object.id.to_string(), "attributes": {"id": object.id.to_string()}, "tainted": object.tainted});
            if place.3 { entry["deposed"] = json!([record]) } else { entry["primary"] = record }
        }
        if reversed {
            state["modules"].as_array_mut().unwrap().reverse();
        }
        state
    }

    /// What the edits should leave, or None if they should be refused.
    fn after(&self, steps: &BTreeMap<Place, Step>) -> Option<Self> {
        let mut objects = BTreeMap::new();
        let mut sources = BTreeMap::new();
        for (place, object) in &self.objects {
            let (home, deposed) = ((place.0, place.1, place.2, false), place.3);
            let (home_after, deposed, tainted) = match steps.get(&home) {
                Some(Step::Forget) if !deposed => continue,
                Some(Step::ForgetDeposed) if deposed => continue,
                Some(Step::Promote) => (home, !deposed, object.tainted),
                Some(Step::Untaint) => (home, deposed, object.tainted && deposed),
                Some(Step::Move(to)) => ((to.0, to.1, to.2, false), deposed, object.tainted),
                _ => (home, deposed, object.tainted),
            };
            let shares_entry = self.v3 && *sources.entry(home_after).or_insert(home) != home;
            if shares_entry
                || objects
                    .insert(
                        (home_after.0, home_after.1, home_after.2, deposed),
                        Object { tainted, ..*object },
                    )
                    .is_some()
            {
                return None;
            }
        }
        let applies = |(home, step): (&Place, &Step)| {
            let (current, deposed) =
                (self.objects.get(home), self.objects.contains_key(&(home.0, home.1, home.2, true)));
            match step {
                Step::Forget => current.is_some(),
                Step::ForgetDeposed | Step::Promote => deposed,
                Step::Untaint => current.is_some_and(|current| current.tainted),
                Step::Move(_) => current.is_some() || deposed,
            }
        };
        steps.iter().all(applies).then(|| Self { objects, ..self.clone() })
    }

    /// The edges that keep the order of destruction once objects have moved, and those that may be there.
    fn edges_after(&self, after: &Self) -> (BTreeSet<Edge>, BTreeSet<Edge>) {
        let place_after =
            |id: u8| after.objects.iter().find(|(_, object)| object.id == id).map(|(place, _)| *place);
        let (mut required, mut allowed) = (BTreeSet::new(), BTreeSet::new());
        for (before, object) in &self.objects {
            let Some(own) = place_after(object.id) else { continue };
            for (_, name) in self.edges.iter().filter(|(from, _)| *from == before.1) {
                // A v3 edge names a neighbour, in whichever module its owner is.
                allowed.extend([(object.id, before.0, *name), (object.id, own.0, *name)]);
                let targets =
                    self.objects.iter().filter(|(place, _)| (place.0, place.1) == (before.0, *name));
                for target in targets.filter_map(|(_, target)| place_after(target.id)) {
                    let edge = (object.id, target.0, target.1);
                    allowed.insert(edge);
                    let can_be_stored =
                        (target.0, target.1) != (own.0, own.1) && (!self.v3 || target.0 == own.0);
                    required.extend((can_be_stored && *name != before.1).then_some(edge));
                }
            }
        }
        (required, allowed)
    }
}

fn edit(place: Place, step: &Step) -> Edit {
    let selector = Selector::from(address(place));
    match step {
        Step::Forget => Forget { address: selector }.into(),
        Step::ForgetDeposed => ForgetDeposed { address: selector }.into(),
        Step::Promote => Promote { address: selector }.into(),
        Step::Untaint => Untaint { address: selector }.into(),
        Step::Move(to) => Move { from: selector, to: address(*to).into() }.into(),
    }
}

fn examine<T>(text: &str, then: impl FnOnce(&Subject<'_>) -> T) -> T {
    let document = Document::decode(text.as_bytes());
    then(&Subject::new(&State::read(&document).unwrap(), Dossier::NONE, false))
}

/// The new text, which is the old one if nothing changes; None if the edits are refused.
fn fix(text: &str, request: &Request) -> Option<String> {
    let revision = Revision::of(text.as_bytes().to_vec());
    let proposal = proposal(&revision, request).ok()?;
    Some(String::from_utf8(proposal.bytes().unwrap_or(text.as_bytes()).to_vec()).unwrap())
}

fn without_edges(text: &str) -> Vec<String> {
    let lines = examine(text, |subject| describe(subject.state));
    lines.iter().map(|line| line.split(" <- ").next().unwrap().to_owned()).collect()
}

fn edges(text: &str) -> BTreeSet<Edge> {
    examine(text, |subject| {
        let state = subject.state;
        let edges = state.object_ids().flat_map(|object| {
            let blocks =
                state.dependencies(object).iter().filter_map(|edge| state.names[*edge].referent.block());
            blocks.map(|block| state.names.address(block)).map(move |block| {
                (
                    state.id(object).unwrap().parse().unwrap(),
                    !block.module.is_root(),
                    block.name[1..].parse().unwrap(),
                )
            })
        });
        edges.collect()
    })
}

fn keys() -> impl Strategy<Value = Key> {
    let awkward = r#"([a.\]\["\\$%{}*#@' \n\t\x00\x1b\u{202e}é😀]|\$\{|%%\{){0,8}"#;
    prop_oneof![
        Just(Key::None),
        any::<i64>().prop_map(Key::Index),
        awkward.prop_map(Key::Name),
        any::<String>().prop_map(Key::Name)
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn addresses_survive_printing_and_parsing(modules in prop::collection::vec(("[a-z_][a-z0-9_-]{0,4}", keys()), 0..3), key in keys(), data: bool) {
        let module = ModulePath(modules.into_iter().map(|(name, key)| ModuleStep { name, key }).collect());
        let mode = if data { Mode::Data } else { Mode::Managed };
        let address = ResourceAddress { module, mode, type_name: "t".to_owned(), name: "n".to_owned() }.instance(key);
        let edit = Edit::from(Promote { address: Selector { deposed: Some("0000000a".to_owned()), ..address.clone().into() } });
        prop_assert_eq!(address.to_string().parse::<InstanceAddress>(), Ok(address));
        prop_assert_eq!(Edit::from_flag("promote", &[&edit.args()[1]]), Ok(edit));
    }

    #[test]
    fn findings_depend_on_neither_layout_nor_order(model in models(6, 5)) {
        let findings = |text: String| examine(&text, |subject| {
            let told = |finding: tfdoctor::finding::Finding| format!("{} {:?} {:?} {}", finding.rule, finding.severity, finding.label(), finding.message);
            rules::run(subject).into_iter().map(told).collect::<Vec<_>>()
        });
        prop_assert_eq!(findings(pretty(&model.json(false))), findings(model.json(true).to_string()));
    }

    #[test]
    fn edits_agree_with_a_naive_model(
        mut model in models(1, 6),
        picks in prop::collection::vec((any::<prop::sample::Index>(), 0..6_u8, places()), 1..4),
        one_line: bool,
    ) {
        model.objects.values_mut().zip(0..).for_each(|(object, id)| object.id = id);
        let places: Vec<_> = model.objects.keys().copied().collect();
        let steps: BTreeMap<_, _> = picks.into_iter().map(|(pick, kind, to)| {
            let (place, steps) = (*pick.get(&places), [Step::Forget, Step::ForgetDeposed, Step::Promote, Step::Untaint]);
            ((place.0, place.1, place.2, false), steps.get(usize::from(kind)).cloned().unwrap_or(Step::Move(to)))
        }).collect();
        let text = if one_line { model.json(false).to_string() } else { pretty(&model.json(false)) };
        let result = fix(&text, &Request::of(steps.iter().map(|(place, step)| edit(*place, step))));
        let after = model.after(&steps);
        let expected = after.as_ref().map(|after| without_edges(&after.json(false).to_string()));
        prop_assert_eq!(result.as_deref().map(without_edges), expected);
        if let (Some(result), Some(after)) = (result, after) {
            let (required, allowed) = model.edges_after(&after);
            let edges = edges(&result);
            prop_assert!(edges.is_superset(&required), "lost {:?}", required.difference(&edges));
            prop_assert!(edges.is_subset(&allowed), "invented {:?}", edges.difference(&allowed));
            let state: Value = serde_json::from_str(&result).unwrap();
            prop_assert_eq!((&state["lineage"], &state["serial"]), (&json!("test"), &json!(if result == text { 7 } else { 8 })));
            prop_assert_eq!(result.contains('\n'), !one_line);
        }
    }

    #[test]
    fn plain_fix_does_no_harm_and_settles(model in models(4, 5)) {
        let text = pretty(&model.json(false));
        let fixed = fix(&text, &Request::default()).unwrap();
        prop_assert_eq!(&fix(&fixed, &Request::default()).unwrap(), &fixed);
        // Only a deposed twin of an untainted current object at its address may go.
        let is_kept = |(place, object): &(&Place, &Object)| {
            let current = model.objects.get(&(place.0, place.1, place.2, false));
            !place.3 || current.is_none_or(|current| current.tainted || current.id != object.id)
        };
        let objects_kept = model.objects.iter().filter(is_kept).map(|(place, object)| (*place, object.clone())).collect();
        let expected = Model { objects: objects_kept, ..model.clone() };
        prop_assert_eq!(without_edges(&fixed), without_edges(&expected.json(false).to_string()));
    }

    #[test]
    fn every_offered_repair_applies(model in models(8, 5)) {
        let text = pretty(&model.json(false));
        for finding in examine(&text, rules::run) {
            for request in finding.repairs().filter_map(|offer| offer.action.request()) {
                prop_assert!(fix(&text, &request).is_some(), "{} {request:?}", finding.rule);
            }
        }
    }
}
