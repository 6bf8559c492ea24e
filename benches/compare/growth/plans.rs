//! Plans that destroy and create many objects.

use serde_json::{Map, Value, json};

use super::Work::Run;
use super::{CHECK, Input, Shape, having, member, object, resource, singles, state};
use crate::generate::PROVIDER;

pub const SHAPES: &[Shape] = &[
    Shape::new("Renamed resources", &[CHECK, Run("check --format hcl")], |size| {
        let rename = |number| {
            turnover(
                &format!("aws_instance.r{number}"),
                &format!("aws_instance.new{number}"),
                &object(number),
            )
        };
        planning(singles(size, object), (0..size).flat_map(rename), json!({}))
    }),
    Shape::new("A switch to `for_each`, each member with a map key of its own", &[CHECK], |size| {
        let tagged = |number| {
            let mut member = member(number);
            member["attributes"]["tags"] = json!({format!("key-{number}"): "x"});
            member
        };
        let switch = |number| {
            turnover(
                &format!("aws_instance.r[{number}]"),
                &format!("aws_instance.r[\"k{number}\"]"),
                &tagged(number),
            )
        };
        planning(state([resource("", "r", (0..size).map(tagged))]), (0..size).flat_map(switch), json!({}))
    }),
    Shape::new("A shift in one `count`", &[CHECK], |size| {
        planning(state([resource("", "r", (0..size).map(member))]), shift("", 0, size), json!({}))
    }),
    Shape::new("A shift in each module instance", &[CHECK], |size| {
        let members =
            |module: usize| (0..3).map(move |index| having(object(3 * module + index), "index_key", index));
        let resources =
            (0..size / 3).map(|module| resource(&format!("module.m[{module}]"), "r", members(module)));
        let shifts = (0..size / 3).flat_map(|module| shift(&format!("module.m[{module}]."), 3 * module, 3));
        planning(state(resources), shifts, json!({}))
    }),
    Shape::new("One name under many provider aliases", &[CHECK], |size| {
        let named =
            |number| json!({"attributes": {"id": "logs", "name": "logs", "tags": {"region": number}}});
        let entry = |number| {
            having(
                resource("", &format!("aws_cloudwatch_log_group.r{number}"), [named(number)]),
                "provider",
                format!("{PROVIDER}.a{number}"),
            )
        };
        let address = |number| format!("aws_cloudwatch_log_group.r{number}");
        let replace = |number| {
            let (before, after) = (
                named(number),
                json!({"name": "logs", "tags": {"region": number}, "log_group_class": "other"}),
            );
            having_path(
                change(&address(number), &["delete", "create"], &before["attributes"], &after),
                "log_group_class",
            )
        };
        let providers: Map<_, _> = (0..size)
            .map(|number| (format!("aws.a{number}"), json!({"alias": format!("a{number}")})))
            .collect();
        let blocks = (0..size).map(
            |number| json!({"address": address(number), "provider_config_key": format!("aws.a{number}")}),
        );
        let configuration =
            json!({"provider_config": providers, "root_module": {"resources": Vec::from_iter(blocks)}});
        planning(state((0..size).map(entry)), (0..size).map(replace), configuration)
    }),
    Shape::new("Replacements, each forced by an argument of its own", &[CHECK], |size| {
        let replace = |number| {
            let (address, forcing) = (format!("aws_instance.r{number}"), format!("setting_{number}"));
            let after = having(wanted(&object(number)), &forcing, "new");
            having_path(
                change(&address, &["delete", "create"], &object(number)["attributes"], &after),
                &forcing,
            )
        };
        planning(singles(size, object), (0..size).map(replace), json!({}))
    }),
    Shape::new("Deleted buckets", &[CHECK], |size| {
        let delete = |number| {
            change(
                &format!("aws_s3_bucket.r[{number}]"),
                &["delete"],
                &object(number)["attributes"],
                &Value::Null,
            )
        };
        planning(
            state([resource("", "aws_s3_bucket.r", (0..size).map(member))]),
            (0..size).map(delete),
            json!({}),
        )
    }),
];

fn change(address: &str, actions: &[&str], before: &Value, after: &Value) -> Value {
    let unknown = if after.is_null() { json!({}) } else { json!({"id": true}) };
    json!({"address": address, "change": {"actions": actions, "before": before, "after": after, "after_unknown": unknown}})
}

fn having_path(mut change: Value, forcing: &str) -> Value {
    change["change"]["replace_paths"] = json!([[forcing]]);
    change
}

/// The values with which an object like this would be created.
fn wanted(instance: &Value) -> Value {
    let values = instance["attributes"].as_object().into_iter().flatten();
    values.filter(|(name, _)| *name != "id").map(|(name, value)| (name, value.clone())).collect()
}

fn turnover(from: &str, to: &str, instance: &Value) -> [Value; 2] {
    [
        change(from, &["delete"], &instance["attributes"], &Value::Null),
        change(to, &["create"], &Value::Null, &wanted(instance)),
    ]
}

/// The first item leaves a list whose objects are numbered from `first`.
fn shift(module: &str, first: usize, length: usize) -> Vec<Value> {
    let each = (0..length).map(|index| {
        let (address, before) =
            (format!("{module}aws_instance.r[{index}]"), &object(first + index)["attributes"]);
        match index + 1 < length {
            true => having_path(
                change(&address, &["delete", "create"], before, &wanted(&object(first + index + 1))),
                "name",
            ),
            false => change(&address, &["delete"], before, &Value::Null),
        }
    });
    each.collect()
}

fn planning(state: Value, changes: impl IntoIterator<Item = Value>, configuration: Value) -> Input {
    let changes = Vec::from_iter(changes);
    let prior = changes.iter().filter(|change| !change["change"]["before"].is_null());
    let prior: Vec<_> = prior
        .map(|change| json!({"address": change["address"], "values": change["change"]["before"]}))
        .collect();
    let plan = json!({
        "format_version": "1.2", "planned_values": {}, "resource_changes": changes, "configuration": configuration,
        "prior_state": {"values": {"root_module": {"resources": prior}}},
    });
    Input::of(state).with("plan.json", plan).given(["--plan plan.json"])
}
