//! Many edits, blocks and ignores.

use serde_json::json;

use super::{
    CHECK, FIX, Input, Shape, counted, deposed, having, in_modules, lines, member, object, singles, state,
    tainted,
};

pub const SHAPES: &[Shape] = &[
    Shape::new("`--forget`", &[FIX], |size| {
        Input::of(singles(size, object))
            .given((0..size).map(|number| format!("--forget aws_instance.r{number}")))
    }),
    Shape::new("`--forget` with a wildcard at the end", &[FIX], |size| {
        Input::of(in_modules(size, object))
            .given((0..size / 10).map(|number| format!("--forget module.m{number}.*")))
    }),
    Shape::new("`--forget` with a wildcard in the middle", &[FIX], |size| {
        let forget = |number| format!("--forget module.*.aws_instance.r{number}");
        Input::of(in_modules(size, object)).given((0..size / 10).map(forget))
    }),
    Shape::new("`--forget-deposed` of one address", &[FIX], |size| {
        Input::of(counted((0..size).map(deposed).chain([object(size)])))
            .given(["--forget-deposed aws_instance.r"])
    }),
    Shape::new("`--move` within one `count`", &[FIX], |size| {
        let shift = |number| format!("--move aws_instance.r[{}] aws_instance.r[{number}]", number + 1);
        Input::of(counted((1..=size).map(member))).given((0..size).map(shift))
    }),
    Shape::new("`--move` of modules", &[FIX], |size| {
        let needing = |number: usize| {
            having(object(number), "dependencies", [format!("module.m{0}.aws_instance.r{0}", number / 2)])
        };
        let moves = (0..size / 5).map(|number| format!("--move module.m{number} module.new{number}"));
        Input::of(in_modules(size, needing)).given(moves)
    }),
    Shape::new("`--restore` of each instance", &[FIX], |size| {
        Input::of(state([]))
            .with("old", counted((0..size).map(member)))
            .given((0..size).map(|number| format!("--restore old aws_instance.r[{number}]")))
    }),
    Shape::new("`--adopt` of other objects", &[FIX], |size| {
        Input::of(singles(size, object))
            .with("old", singles(size, |number| object(number + size)))
            .given(["--adopt old"])
    }),
    Shape::new("`moved` blocks", &[CHECK], |size| {
        let blocks = |number| {
            format!(
                "resource \"aws_instance\" \"new{number}\" {{}}\nmoved {{\n  from = aws_instance.r{number}\n  to = aws_instance.new{number}\n}}"
            )
        };
        Input::of(singles(size, object)).with("main.tf", lines(size, blocks))
    }),
    Shape::new("Exact ignores", &[CHECK], |size| {
        ignoring(size, |number| format!("module.m{number}.aws_instance.r{number}"))
    }),
    Shape::new("Wildcard ignores", &[CHECK], |size| {
        ignoring(size, |number| format!("module.*.aws_instance.r{number}"))
    }),
    Shape::new("Findings in a baseline", &[CHECK], |size| {
        let known = |number| json!({"rule": "tainted-object", "severity": "warning", "address": format!("aws_instance.r{number}")});
        let report = json!({"format_version": 1, "states": [{"source": ".", "lineage": "l", "findings": Vec::from_iter((0..size).map(known))}]});
        Input::of(singles(size, tainted)).with("report.json", report).given(["--baseline report.json"])
    }),
];

fn ignoring(size: usize, address: fn(usize) -> String) -> Input {
    let ignore = |number| {
        format!("[[ignore]]\nrule = 'tainted-object'\nreason = 'known'\naddress = '{}'", address(number))
    };
    Input::of(in_modules(size, tainted)).with("tfdoctor.toml", lines(size / 5, ignore))
}
