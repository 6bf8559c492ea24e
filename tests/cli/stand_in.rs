//! A shell script in place of the engine, for what a real one does only by accident.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Sandbox, pretty, resource, twins, v4};

const STORE: &str = "case $2 in pull) cat remote.json;; push) cat >remote.json;; esac";

/// A directory whose remote state is `remote.json`, which plain `fix` would repair.
pub fn remote(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let pointer = json!({"version": 3, "terraform_version": "1.15.5", "backend": {"type": "consul", "config": {"path": "apps/web", "access_token": "PLANTED"}}});
    sandbox.write(".terraform/terraform.tfstate", pointer.to_string());
    sandbox.write(
        "remote.json",
        pretty(&v4([twins(), resource("", "t.b", json!([{"id": "b", "dependencies": ["t.twin"]}]))])),
    );
    for name in ["bin/terraform", "bin/tofu"] {
        sandbox.write_program(name, script);
    }
    sandbox
}

#[test]
fn nothing_that_an_engine_started_outlives_the_timeout() {
    let sandbox = remote(
        "case $2 in pull) cat remote.json;; push) cat >in.json; (sleep 4; cp in.json remote.json) & wait;; esac",
    );
    let before = sandbox.read("remote.json");
    sandbox.run(&["fix", "--timeout", "1"]).exits(2).says("did not finish within 1 s");
    std::thread::sleep(Duration::from_secs(4));
    assert_eq!(sandbox.read("remote.json"), before);
}

#[test]
fn a_child_that_keeps_the_pipes_open_is_not_waited_for() {
    let start = Instant::now();
    remote("sleep 100 &\necho no access >&2; exit 1").run(&["check"]).exits(2).says("no access");
    remote("sleep 100 &\ncat remote.json").run(&["check"]).exits(1).says("duplicate-id");
    assert!(start.elapsed() < Duration::from_secs(90));
}

#[test]
fn ctrl_c_reaches_the_engine() {
    let sandbox =
        remote("trap 'touch interrupted; exit 0' INT; kill -INT $PPID; while :; do sleep 0.1; done");
    sandbox.run(&["check"]).exits(2).says("was interrupted");
    assert!(sandbox.path("interrupted").exists());
}

#[test]
fn the_engines_log_stays_out_of_the_report() {
    let script = "[ -n \"$TF_LOG$TF_LOG_CORE\" ] && echo LOGGED >&2; echo '2027-01-01T00:00:00Z [TRACE] LOGGED' >&2; echo refused >&2; exit 1";
    remote(script)
        .with("TF_LOG", "trace")
        .with("TF_LOG_CORE", "trace")
        .run(&["check"])
        .exits(2)
        .says("refused")
        .hides("LOGGED");
}

#[test]
fn a_state_that_may_be_encrypted_is_not_backed_up_in_the_clear() {
    for (files, may_be_encrypted) in [
        (&[("main.tf", "terraform {\n encryption {\n not valid")][..], true),
        (&[("main.tf", "# about encryption\nserver_side_encryption not valid")], false),
    ] {
        let sandbox = remote(STORE);
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        if may_be_encrypted {
            sandbox.run(&["fix", "--accept-missing"]).exits(2).says("--plaintext-backup");
            assert!(!sandbox.files().iter().any(|name| name.ends_with(".backup")), "{files:?}");
            sandbox.run(&["fix", "--accept-missing", "--plaintext-backup"]).exits(0);
        } else {
            sandbox.run(&["fix", "--accept-missing"]).exits(0);
        }
    }
}

#[test]
fn after_a_push_the_report_says_what_is_known_and_names_the_backup() {
    for (push, outcome, code) in [
        ("cat >remote.json", "written", 0),
        ("cat >remote.json; echo lost the answer >&2; exit 1", "written", 0),
        ("cat >/dev/null; echo denied >&2; exit 1", "not-written", 2),
        ("cat >/dev/null; rm remote.json", "unknown", 2),
        ("sed s/hashicorp/other/ >remote.json", "unknown", 2),
        ("sed 's/\"t.twin\"/\"t.other\"/' >remote.json", "unknown", 2),
        (
            "sed 's/\"outputs\": {}/\"outputs\": {\"o\": {\"value\": 1, \"type\": \"number\"}}/' >remote.json",
            "unknown",
            2,
        ),
    ] {
        let sandbox = remote(&format!("case $2 in pull) cat remote.json;; push) {push};; esac"));
        let report = sandbox.run(&["fix", "--format", "json"]).exits(code).json()["states"][0].clone();
        assert_eq!(report["outcome"], outcome, "{push}");
        assert!(sandbox.path(report["backup"].as_str().unwrap()).exists(), "{push}");
    }
}

#[test]
fn a_remote_state_is_named_by_where_it_lives_and_debug_shows_no_setting() {
    let run = remote(STORE).run(&["check", "--debug"]).exits(1).hides("PLANTED");
    assert!(run.out.lines().next().unwrap().contains("apps/web"), "{}", run.out);
    assert!(run.err.contains("state pull"), "{}", run.err);
}

#[test]
fn output_never_puts_plain_text_over_an_encrypted_source() {
    let sandbox = remote(STORE);
    std::fs::remove_dir_all(sandbox.path(".terraform")).unwrap();
    let encrypted =
        json!({"serial": 7, "lineage": "test", "encrypted_data": "x", "encryption_version": "v0"})
            .to_string();
    sandbox.write("main.tf", "terraform {\n encryption {}\n}");
    sandbox.write("terraform.tfstate", &encrypted);
    sandbox.run(&["fix", "--dry-run"]).exits(1).says("duplicate-id");
    sandbox.run(&["fix", "--output", "terraform.tfstate"]).exits(2);
    assert_eq!(sandbox.text("terraform.tfstate"), encrypted);
}
