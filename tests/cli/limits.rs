//! Inputs at and beyond the limits. On Linux they run under a cap on memory and processor time.

use serde_json::{Value, json};

use crate::support::{NULL_PROVIDER, Run, STATE, Sandbox, resource, v4};

fn capped(sandbox: &Sandbox, args: &str) -> Run {
    if cfg!(target_os = "linux") {
        sandbox.shell(&format!("ulimit -v 2500000; ulimit -t 120; exec tfdoctor {args}"))
    } else {
        sandbox.run(&args.split(' ').collect::<Vec<_>>())
    }
}

#[cfg(unix)]
#[test]
fn a_file_of_4_gib_is_refused_unread() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path(STATE)).unwrap().set_len(4 << 30).unwrap();
    capped(&sandbox, "check").exits(2).says("4 GiB");
}

#[test]
fn nesting_is_accepted_as_deep_as_engines_accept_it() {
    let sandbox = Sandbox::new();
    let state = v4([resource(
        "",
        "t.a",
        json!([{"id": "a", "attributes": {"deep": "HERE"}}, {"id": "a", "deposed": "0000000a", "attributes": {"deep": "HERE"}}]),
    )]);
    // The attributes are the sixth level.
    let write = |depth: usize| {
        sandbox.write(
            STATE,
            state.to_string().replace("\"HERE\"", &("[".repeat(depth - 6) + &"]".repeat(depth - 6))),
        )
    };
    write(10_001);
    capped(&sandbox, "check").exits(2).says("10000 levels");
    write(10_000);
    capped(&sandbox, "fix --show-values").exits(0).says("duplicate-id");
    capped(&sandbox, "diff terraform.tfstate.tfdoctor-1.backup terraform.tfstate").exits(1);
}

#[test]
fn a_deeply_nested_configuration_is_only_a_note() {
    let sandbox = Sandbox::with_state(&v4([]));
    sandbox.write("main.tf", format!("locals {{\n x = {}{}\n}}\n", "[".repeat(100_000), "]".repeat(100_000)));
    capped(&sandbox, "check").exits(0).says("unread-configuration");
}

#[test]
fn a_huge_index_is_one_range() {
    let sandbox =
        Sandbox::with_state(&v4([resource("", "t.a", json!([{"id": "a", "index_key": 4_000_000_000_u64}]))]));
    capped(&sandbox, "check").exits(1).says("0 to 3999999999");
    capped(&sandbox, "fix --renumber t.a").exits(0);
}

#[test]
fn a_chain_of_450_000_dependencies_overflows_no_stack() {
    const LENGTH: usize = 450_000;
    let provider = Value::from(NULL_PROVIDER);
    let link = |number: usize| {
        let instance = format!(
            r#"{{"attributes":{{"id":"{number}"}},"dependencies":["t.r{}"]}}"#,
            (number + 1) % LENGTH
        );
        format!(
            r#"{{"mode":"managed","type":"t","name":"r{number}","provider":{provider},"instances":[{instance}]}}"#
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        STATE,
        v4([])
            .to_string()
            .replace("[]", &format!("[{}]", (0..LENGTH).map(link).collect::<Vec<_>>().join(","))),
    );
    capped(&sandbox, "check").exits(1).says("(449988 more)");
}

#[test]
fn ten_thousand_objects_with_one_id_are_not_compared_pair_by_pair() {
    let members = |attributes: fn(usize) -> Value| {
        (0..10_000)
            .map(|index| json!({"id": "x", "index_key": index, "attributes": attributes(index)}))
            .collect()
    };
    let deposed = (0..10_000)
        .map(|index| json!({"id": "x", "deposed": format!("{index:08}")}))
        .chain([json!({"id": "x"})])
        .collect();
    let sandbox = Sandbox::with_state(&v4([
        resource("", "same.a", members(|_| json!({}))),
        resource("", "apart.a", members(|index| json!({"zone": (index > 0).then_some(index)}))),
        resource("", "twins.a", deposed),
    ]));
    capped(&sandbox, "check").exits(1).says("10000 errors, 1 warning, 0 notes");
    capped(&sandbox, "fix --forget same.a").exits(0);
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    let members = (0..2000)
        .map(|index| json!({"id": index.to_string(), "index_key": index, "status": "tainted"}))
        .collect();
    let run = Sandbox::with_state(&v4([resource("", "t.a", members)]))
        .shell("{ tfdoctor check; echo $? >&2; } | head -c 1");
    assert_eq!(run.err, "1\n");
}

#[test]
fn a_state_that_is_read_and_written_in_parts_keeps_every_other_byte() {
    let entries = |left_out: usize| {
        let entry = |number: usize| {
            let instance = json!({"id": number.to_string(), "attributes": {"text": "x".repeat(5000)}});
            resource("", &format!("t.r{number}"), json!([instance]))
        };
        v4((0..2000).filter(|number| *number != left_out).map(entry))
    };
    let (sandbox, mut expected) = (Sandbox::with_state(&entries(usize::MAX)), entries(700));
    sandbox.run(&["fix", "--forget", "t.r700"]).exits(0);
    expected["serial"] = json!(8);
    assert!(sandbox.read(STATE) == Sandbox::with_state(&expected).read(STATE));
}
