//! The history of a local state, and the summary of many.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, list, resource, single, stamped, strings};

/// The oldest first.
fn with_files(files: &[(&str, String)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for ((name, text), minutes) in files.iter().zip(1..) {
        sandbox.write(name, text);
        let file = std::fs::File::options().write(true).open(sandbox.path(name)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000 + 60 * minutes))
            .unwrap();
    }
    sandbox
}

fn eventful() -> Sandbox {
    let web = |instances: Value| resource("", "t.web", instances);
    let replacing = web(json!([{"id": "w2", "status": "tainted"}, {"id": "w1", "deposed": "0000aaaa"}]));
    let moved = resource("", "t.data", json!([{"id": "db"}]));
    with_files(&[
        (
            "terraform.tfstate.1700000000.backup",
            stamped(4, "own", [single("t.db"), web(json!([{"id": "w1"}]))]),
        ),
        ("terraform.tfstate.1700000001.backup", stamped(5, "own", [moved.clone(), replacing])),
        ("terraform.tfstate.tfdoctor-1.backup", stamped(6, "own", [moved.clone()])[..90].to_owned()),
        ("terraform.tfstate.1700000002.backup", stamped(3, "own", [moved])),
        ("terraform.tfstate.backup", stamped(9, "other", [single("t.guest")])),
        (STATE, stamped(10, "other", [single("t.guest")])),
        ("errored.tfstate", stamped(11, "other", [single("t.guest"), single("t.unsaved")])),
    ])
}

#[test]
fn each_backup_is_one_line_with_its_breaks_and_changes() {
    insta::assert_snapshot!(eventful().run(&["history"]).exits(0).out);
}

#[test]
fn an_address_has_its_life_told_and_a_limit_says_that_there_is_more() {
    let sandbox = eventful();
    let told =
        |args: &[&str]| sandbox.run(&[&["history", "--format", "json"], args].concat()).exits(0).json();
    let life = told(&["--address", "t.db"]);
    let changes =
        list(&life["versions"]).iter().flat_map(|line| line["changes"].as_array().into_iter().flatten());
    assert_eq!(changes.map(|change| strings(&change["kinds"])).collect::<Vec<_>>(), [["moved"], ["added"]]);
    sandbox.run(&["history", "--address", "t.none"]).exits(0).says("None of these snapshots adds");
    let short = told(&["--limit", "3"]);
    assert_eq!((list(&short["versions"]).len(), &short["has_more"]), (3, &json!(true)));
    assert_eq!(strings(&short["versions"][2]["breaks"]), ["lineage-changed"]);
}

#[test]
fn a_history_hides_secrets_and_keeps_keys_as_text() {
    let secret = json!([{"id": "PLANTED", "index_key": "a\u{1b}[2J\n::error::b", "sensitive_attributes": [[{"type": "get_attr", "value": "id"}]]}]);
    let sandbox = with_files(&[
        ("terraform.tfstate.backup", stamped(1, "own", [resource("", "t.a", secret)])),
        (STATE, stamped(2, "own", [])),
    ]);
    for format in ["text", "json"] {
        sandbox
            .run(&["history", "--address", "t.a", "--format", format])
            .exits(0)
            .says("removed")
            .hides("PLANTED")
            .hides("\u{1b}")
            .hides("\n::");
    }
}

#[test]
fn what_has_no_history_says_so() {
    let sandbox = with_files(&[("main.tf", String::new())]);
    sandbox.run(&["history"]).exits(2).says("no state");
    sandbox.pipe(&["history", "-"], b"{}").exits(2).says("has no history");
    sandbox.run(&["check", "s3-version:abc"]).exits(2).says("needs a state in S3");
    sandbox.write(STATE, stamped(2, "own", []));
    sandbox.write("terraform.tfstate.backup", "[1]");
    sandbox.run(&["history"]).exits(2).says("CANNOT BE READ");
}

#[test]
fn many_states_end_in_one_table_with_the_worst_first() {
    let sandbox = Sandbox::new();
    (10..35).for_each(|number| {
        sandbox.write(format!("{number}/{STATE}"), stamped(1, &number.to_string(), [single("t.a")]))
    });
    sandbox.write(
        "tainted.tfstate",
        stamped(1, "t", [resource("", "t.a", json!([{"id": "a", "status": "tainted"}]))]),
    );
    sandbox.write("wiped.tfstate", "");
    sandbox.write("x.tfstate", "[1]");
    sandbox.write("old/a.tfstate.backup", "");
    sandbox.write("old/b.tfstate.backup", "");
    let report = sandbox.run(&["check", "--recursive"]).exits(2).out;
    insta::assert_snapshot!(report[report.find("result ").unwrap()..]);
    sandbox
        .run(&["check", "--recursive", "--verbose"])
        .says("34/terraform.tfstate")
        .says("old/b.tfstate.backup");
    sandbox.run(&["check", "--recursive", "--format", "markdown"]).says("| error | wiped.tfstate |");
}

#[test]
fn a_large_state_says_where_its_bytes_are() {
    let blob = |name: &str, megabytes: usize| {
        resource(
            "",
            name,
            json!([{"id": name, "attributes": {"content": "x".repeat(megabytes * 1_000_000)}}]),
        )
    };
    let sandbox = with_files(&[(
        STATE,
        stamped(1, "own", [blob("file.site", 5), blob("file.logo", 1), blob("chart.app", 2)]),
    )]);
    sandbox
        .run(&["check"])
        .exits(0)
        .says("large, at 8.0 MB: 74% in file and 25% in chart. file.site alone takes 5.0 MB.");
}
