//! `fix --interactive`, through a real pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};
use serde_json::json;

use crate::support::{BINARY, STATE, Sandbox, resource, v4};

const CHOOSE: &str = "? for help: ";
const CONFIRM: &str = "Write this? [y/N, b to go back] ";

fn start(sandbox: &Sandbox) -> PtySession {
    let mut command = sandbox.command(BINARY);
    command.args(["fix", "--interactive"]).env("NO_COLOR", "1");
    spawn_command(command, Some(30_000)).unwrap()
}

/// Takes the first choice for the twin, which also settles the taint.
fn up_to_confirmation(sandbox: &Sandbox) -> (PtySession, String) {
    let mut session = start(sandbox);
    assert!(session.exp_string(CHOOSE).unwrap().contains("deletes the live object"));
    session.send_line("7").unwrap();
    assert!(session.exp_string(CHOOSE).unwrap().contains("quits, and writes nothing"));
    session.send_line("1").unwrap();
    let review = session.exp_string(CONFIRM).unwrap();
    (session, review.replace('\r', ""))
}

#[test]
fn the_choices_are_written_and_the_printed_command_does_the_same() {
    let sandbox = Sandbox::of("broken/deposed-same-id-v4");
    let by_command = sandbox.copy();
    let (mut session, review) = up_to_confirmation(&sandbox);
    assert!(review.contains("-  \"status\": \"tainted\""));
    session.send_line("y").unwrap();
    assert!(session.exp_eof().unwrap().contains("Repaired."));
    by_command.shell(review.split("The same as one command:").nth(1).unwrap()).says("Repaired.");
    assert_eq!((sandbox.state()["serial"].as_u64(), sandbox.read(STATE)), (Some(6), by_command.read(STATE)));
}

#[test]
fn ctrl_c_or_no_leaves_the_state_and_the_lock_as_they_were() {
    for interrupt in [true, false] {
        let sandbox = Sandbox::of("broken/deposed-same-id-v4");
        let before = (sandbox.read(STATE), sandbox.files());
        let (mut session, _) = up_to_confirmation(&sandbox);
        if interrupt {
            session.send_control('c').unwrap()
        } else {
            session.send_line("n").unwrap();
        }
        session.exp_eof().unwrap();
        assert_eq!((sandbox.read(STATE), sandbox.files()), before);
        sandbox.run(&["fix", "--untaint", "local_file.group"]).says("Repaired.");
    }
}

#[test]
fn a_state_that_changes_during_the_review_is_not_overwritten() {
    let sandbox = Sandbox::of("broken/deposed-same-id-v4");
    let (mut session, _) = up_to_confirmation(&sandbox);
    let changed = sandbox.text(STATE).replace("release a", "release z");
    sandbox.write(STATE, &changed);
    session.send_line("y").unwrap();
    assert!(session.exp_eof().unwrap().contains("changed since it was read"));
    assert_eq!(sandbox.text(STATE), changed);
}

#[test]
fn it_refuses_without_a_terminal() {
    Sandbox::of("broken/deposed-same-id-v4")
        .pipe(&["fix", "--interactive"], b"1\ny\n")
        .exits(2)
        .says("needs a terminal");
}

#[test]
fn a_terminal_gets_colour() {
    let sandbox = Sandbox::of("broken/failed-apply");
    let mut command = sandbox.command(BINARY);
    command.arg("check").env("TERM", "xterm").env_remove("NO_COLOR");
    assert!(spawn_command(command, Some(30_000)).unwrap().exp_eof().unwrap().contains("\u{1b}[31m"));
}

#[test]
fn the_safe_step_is_number_one_and_answers_can_be_taken_back() {
    let tainted = |name| resource("", name, json!([{"id": name, "status": "tainted"}]));
    let sandbox = Sandbox::with_state(&v4([tainted("t.a"), tainted("t.b")]));
    let before = sandbox.read(STATE);
    for (last, is_written) in [("q", false), ("", true)] {
        let mut session = start(&sandbox);
        let first = session.exp_string(CHOOSE).unwrap();
        assert!(first.contains("Finding 1 of 2") && first.contains("[1] Do this: Save a plan"), "{first}");
        for (answer, next) in [("3", "Finding 2 of 2"), ("b", "Finding 1 of 2"), ("2", "Finding 2 of 2")] {
            session.send_line(answer).unwrap();
            assert!(session.exp_string(CHOOSE).unwrap().contains(next));
        }
        session.send_line(last).unwrap();
        if is_written {
            session.exp_string(CONFIRM).unwrap();
            session.send_line("y").unwrap();
        }
        session.exp_eof().unwrap();
        assert_eq!(sandbox.read(STATE) != before, is_written);
    }
    assert_eq!(sandbox.objects(), ["t.a t.a", "t.b t.b tainted"]);
}

#[test]
fn a_finding_without_an_edit_is_shown_too() {
    let sandbox = Sandbox::of("broken/count-element-replaces-all-v3");
    let mut session = start(&sandbox);
    assert!(session.exp_string(CHOOSE).unwrap().contains("element-splat"));
}
