//! States with many objects or many findings.

use serde_json::{Map, Value, json};

use super::Work::{Interactive, Printed, Run};
use super::{
    CHECK, FIX, Input, Shape, Work, counted, deposed, having, in_modules, lines, member, object, resource,
    singles, state, tainted,
};

const FORMATS: &[Work] = &[
    CHECK,
    Run("check --format json"),
    Run("check --format markdown"),
    Run("check --format github"),
    Run("check --format sarif"),
    Run("check --format junit"),
    Printed,
];

pub const SHAPES: &[Shape] = &[
    Shape::new("Healthy resources in a chain", &[CHECK, Run("graph")], |size| {
        Input::of(singles(size, |number| needing(number, number.checked_sub(1).map(block))))
    }),
    Shape::new("Changed objects", &[Run("diff terraform.tfstate other")], |size| {
        Input::of(singles(size, object)).with("other", singles(size, |number| object(number + 1)))
    }),
    Shape::new("Tainted resources", FORMATS, |size| Input::of(singles(size, tainted))),
    Shape::new("Tainted members of one `count`", &[CHECK, Printed, Interactive], |size| {
        Input::of(counted((0..size).map(|number| having(member(number), "status", "tainted"))))
    }),
    Shape::new("Deposed objects at one address", &[CHECK, Printed], |size| {
        Input::of(counted((0..size).map(deposed).chain([object(size)])))
    }),
    Shape::new("Deposed twins at one address", &[CHECK, FIX], |size| {
        let twin = |number| having(deposed(number), "attributes", object(0)["attributes"].take());
        Input::of(counted((0..size).map(twin).chain([object(0)])))
    }),
    Shape::new("Owners of one object", &[CHECK], |size| Input::of(singles(size, |_| object(0)))),
    Shape::new("One id, with as many parts of identities", &[CHECK], |size| {
        Input::of(singles(size, |number| {
            having(object(0), "identity", json!({format!("part_{number}"): "x"}))
        }))
    }),
    Shape::new("Copies of one record", &[CHECK, FIX], |size| {
        Input::of(counted((0..size).map(|_| object(0))))
    }),
    Shape::new("Different records at one address", &[CHECK], |size| {
        Input::of(counted((0..size).map(object)))
    }),
    Shape::new("Entries of one resource", &[CHECK, FIX], |size| {
        Input::of(state((0..size).map(|number| resource("", "r", [member(number)]))))
    }),
    Shape::new("Empty entries", &[CHECK, Printed], |size| {
        let entries = (0..size).map(|number| resource("", &format!("r{number}"), []));
        Input::of(having(state(entries), "terraform_version", "0.13.7"))
    }),
    Shape::new("Null records", &[CHECK, FIX], |size| {
        Input::of(counted((0..size).flat_map(|number| [member(number), Value::Null])))
    }),
    Shape::new("Bad fields in one resource", &[CHECK, Printed], |size| {
        Input::of(counted((0..size).map(|number| having(member(number), "private", "?"))))
    }),
    Shape::new("Gaps in one `count`", &[CHECK, Printed], |size| {
        Input::of(counted((0..size).map(|number| member(2 * number + 1))))
    }),
    Shape::new("Outputs without a type", &[CHECK, Printed], |size| {
        let outputs: Map<_, _> =
            (0..size).map(|number| (format!("o{number}"), json!({"value": number}))).collect();
        Input::of(having(state([]), "outputs", outputs))
    }),
    Shape::new("Outputs of lost resources", &[CHECK], |size| {
        let output =
            |number| (format!("o{number}"), json!({"value": format!("lost-{number}"), "type": "string"}));
        let blocks = |number| {
            format!(
                "resource \"aws_instance\" \"lost{number}\" {{}}\noutput \"o{number}\" {{ value = aws_instance.lost{number}.id }}"
            )
        };
        Input::of(having(singles(size, object), "outputs", (0..size).map(output).collect::<Map<_, _>>()))
            .with("main.tf", lines(size, blocks))
    }),
    Shape::new("Marks on the elements of one map", &[CHECK], |size| {
        let step =
            |number| json!({"type": "index", "value": {"type": "string", "value": format!("k{number}")}});
        let mut marked = tainted(0);
        marked["attributes"]["tags"] =
            (0..size).map(|number| (format!("k{number}"), format!("secret-{number}"))).collect();
        marked["sensitive_attributes"] =
            (0..size).map(|number| json!([{"type": "get_attr", "value": "tags"}, step(number)])).collect();
        Input::of(counted([marked]))
    }),
    Shape::new("Dependencies on whole modules", &[CHECK, FIX], |size| {
        Input::of(in_modules(size, |number| {
            needing(number, number.checked_sub(1).map(|before| format!("module.m{before}")))
        }))
    }),
    Shape::new("Dangling dependencies, whose targets a backup has", &[CHECK, Printed], |size| {
        let holder =
            |number| if number < size { needing(number, [block(number + size)]) } else { object(number) };
        Input::of(singles(size, holder))
            .with("terraform.tfstate.backup", having(singles(2 * size, holder), "serial", 8))
    }),
    Shape::new("Cycles of two", &[CHECK, Printed], |size| {
        Input::of(singles(size, |number| needing(number, [block(number ^ 1)])))
    }),
    Shape::new("Resources in one cycle", &[CHECK], |size| {
        Input::of(singles(size, |number| needing(number, [block((number + 1) % size)])))
    }),
    Shape::new("Malformed providers", &[CHECK, Printed], |size| {
        let entry = |number| {
            having(
                resource("", &format!("r{number}"), [object(number)]),
                "provider",
                format!("aws.a{number}"),
            )
        };
        Input::of(state((0..size).map(entry)))
    }),
    Shape::new("Objects that a killed run lost", &[CHECK, Run("check --format hcl")], |size| {
        let create =
            |number| format!("aws_instance.r[{number}]: Creation complete after 1s [id=i-{number:017x}]");
        Input::of(state([])).with("run.log", lines(size, create)).given(["--log run.log"])
    }),
    Shape::new("Errors of one run", &[CHECK], |size| {
        let error = |number| {
            format!(
                "Error: creating: AlreadyExists: name-{number}\n\n  with aws_instance.r[{number}],\n  on main.tf line 1:\n"
            )
        };
        Input::of(state([])).with("run.log", lines(size, error)).given(["--log run.log"])
    }),
    Shape::new("States that share an object", &[Run("check --recursive")], |size| {
        let shared =
            json!({"attributes": {"id": "a", "arn": "arn:aws:ec2:eu-west-1:111111111111:instance/a"}});
        let own = |number: usize| having(counted([shared.clone()]), "lineage", number.to_string());
        (0..size / 5).fold(Input::default(), |input, number| {
            input.with(&format!("{number}/terraform.tfstate"), own(number))
        })
    }),
];

fn block(number: usize) -> String {
    format!("aws_instance.r{number}")
}

fn needing(number: usize, dependencies: impl IntoIterator<Item = String>) -> Value {
    having(object(number), "dependencies", Vec::from_iter(dependencies))
}
