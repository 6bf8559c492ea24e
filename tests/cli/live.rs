//! `--live` where no engine is needed. The engine suite has the rest.

use crate::stand_in::remote;
use crate::support::{STATE, Sandbox};

#[test]
fn a_state_without_its_working_directory_is_refused() {
    let sandbox = Sandbox::of("broken/failed-apply");
    sandbox.run(&["check", "--live"]).exits(2).says("needs the working directory");
    sandbox
        .pipe(&["check", "-", "--live"], &sandbox.read(STATE))
        .exits(2)
        .says("needs the working directory");
    sandbox.write("copy.json", sandbox.read(STATE));
    sandbox.write("main.tf", "resource \"other\" \"a\" {}");
    sandbox.run(&["check", "copy.json", "--live"]).exits(2).says("needs the working directory");
}

#[test]
fn a_damaged_state_is_reported_and_shown_to_no_engine() {
    let sandbox = Sandbox::of("broken/truncated");
    sandbox.write("main.tf", "");
    let report = sandbox.report(&["check", "--live", "--engine", "no-such-engine"]);
    assert_eq!(
        (&report["evidence"]["live"], &report["findings"][0]["rule"]),
        (&"stale".into(), &"broken-json".into())
    );
}

#[test]
fn an_engine_that_only_claims_success_proves_nothing() {
    let sandbox = remote("case $1 in state) cat remote.json;; *) echo \"$*\" >>calls;; esac");
    sandbox.write("main.tf", "");
    let before = sandbox.read("remote.json");
    for command in ["check", "fix"] {
        sandbox.run(&[command, "--live"]).exits(2).says("did not read the state");
    }
    assert_eq!(sandbox.read("remote.json"), before);
    let calls = sandbox.text("calls");
    assert!(
        calls.lines().all(|call| call == "providers schema -json" || call.starts_with("plan -lock=false")),
        "{calls}"
    );
}

#[test]
fn a_failure_without_a_known_form_is_quoted_without_its_secrets() {
    let sandbox = remote(
        "case $1 in state) cat remote.json;; *) echo \"no luck with PLANTED or $*\" >&2; exit 1;; esac",
    );
    sandbox.write("main.tf", "");
    sandbox
        .run(&["check", "--live", "--debug", "--var", "db_password=PLANTED-TOO"])
        .exits(2)
        .says("no luck")
        .hides("PLANTED");
}
