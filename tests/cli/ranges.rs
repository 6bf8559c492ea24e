//! A state that is read in ranges is the state that one reader gives, down to its ids.

use std::fmt::Write;

use serde_json::{Value, json};
use tfdoctor::json::walk_in_steps;
use tfdoctor::state::{Document, State};

use crate::support::{STATE, fixtures, pretty, repository, resource, v3, v4};

fn model(bytes: &[u8], ranges: usize) -> String {
    let document = Document::decode(bytes);
    let state = match State::read_in_ranges(&document, ranges) {
        Ok(state) => state,
        Err(kind) => return kind.to_string(),
    };
    let names = &state.names;
    let mut out = format!("{:?}\n", (&state.header, &state.damage, state.root, state.list, &state.defects));
    let mut add = |part: &dyn std::fmt::Debug| writeln!(out, "{part:?}").unwrap();
    add(&state.list.map(|list| state.members(list).to_vec()));
    names
        .resource_ids()
        .for_each(|id| add(&(names[id], names.block(id), names.address(id), state.instances(id))));
    names.providers().for_each(|(id, provider)| add(&(id, &provider.text)));
    names.dependencies().for_each(|edge| add(&(edge.json, edge.spelling, edge.referent, edge.refused_by)));
    state.modules.iter().for_each(|module| add(&(module.path, module.slot, module.span)));
    state.outputs.iter().for_each(|output| add(&(output.module, &output.name)));
    for entry in &state.entries {
        add(&(entry.resource, entry.provider, entry.slot, entry.span, Vec::from_iter(entry.objects())));
    }
    for (id, object) in state.object_ids().zip(&state.objects) {
        add(&(object.entry, object.resource, object.key, object.deposed, object.provider, object.slot()));
        add(&(state.label(id), state.id(id), state.dependencies(id)));
    }
    out
}

#[track_caller]
fn assert_same_in_ranges(bytes: &[u8], counts: &[usize]) {
    let whole = model(bytes, 1);
    for count in counts {
        assert_eq!(model(bytes, *count), whole, "{count} ranges of {}", String::from_utf8_lossy(bytes));
    }
}

#[test]
fn every_fixture_is_read_alike_in_any_layout() {
    let states = ["broken", "healthy"].into_iter().flat_map(fixtures);
    let states: Vec<_> =
        states.filter_map(|name| std::fs::read(repository("fixtures").join(name).join(STATE)).ok()).collect();
    assert!(states.len() > 100);
    for bytes in states {
        assert_same_in_ranges(&bytes, &[2, 3, 40]);
        if let Ok(sorted) = serde_json::from_slice::<Value>(&bytes) {
            assert_same_in_ranges(sorted.to_string().as_bytes(), &[2, 40]);
        }
    }
}

#[test]
fn damage_at_any_separator_is_told_alike() {
    let entry = |number: usize| {
        let object = json!({"id": "a", "index_key": format!("k{}", number % 2), "deposed": "bad", "dependencies": ["t.r2"]});
        resource(&format!("module.m[{number}]"), &format!("t.r{number}"), json!([object]))
    };
    let modules = v3(&[("", &[("t.a", "a", &["t.b"])]), ("m", &[("t.b.0", "b", &["t.a"])]), ("n", &[])]);
    for text in [v4((0..3).map(entry)).to_string(), modules.to_string()] {
        for at in text
            .match_indices(['{', '}', '[', ']', ',', ':'])
            .flat_map(|(at, _)| [at, at + 1])
            .filter(|at| *at < text.len())
        {
            for new in ["", ",", "]", "\u{1}"] {
                assert_same_in_ranges([&text[..at], new, &text[at + 1..]].concat().as_bytes(), &[9]);
            }
            assert_same_in_ranges([&text[..at], "\u{1}", &text[at..]].concat().as_bytes(), &[9]);
            assert_same_in_ranges(&text.as_bytes()[..at], &[9]);
        }
    }
}

/// The numbers of the items, as each range that counts has read them.
fn items_by_range(text: &str, count: usize) -> Vec<Vec<u64>> {
    let mut kept = Vec::new();
    let whole = walk_in_steps(text, 0, |top| {
        let each = top.enter(|_, list| {
            let starts = list.guess_ranges(count, &["\"a\""]).unwrap();
            let mut sinks = vec![Vec::new(); starts.len()];
            let confirmed = list.enter_in_ranges(&starts, sinks.iter_mut().collect(), |sink, item| {
                item.raw().map(|item| sink.extend(item.get("a").as_u64()))
            })?;
            kept.extend(confirmed.into_iter().map(|range| sinks[range].clone()));
            Ok(())
        });
        each.map(drop)
    });
    assert!(whole.is_some());
    kept
}

#[test]
fn a_range_counts_only_if_the_one_before_ends_at_its_start() {
    let plain = json!({"list": Vec::from_iter((0..6).map(|number| json!({"a": number})))});
    assert_eq!(items_by_range(&pretty(&plain), 2), [vec![0, 1, 2, 3], vec![4, 5]]);
    let decoys =
        json!({"list": [{"a": 0, "b": vec![json!({"a": 9}); 8]}, {"a": 1}, {"a": 2}, {"a": 3}, {"a": 4}]});
    assert_eq!(items_by_range(&decoys.to_string(), 3), [vec![0], vec![1, 2, 3, 4]]);
}
