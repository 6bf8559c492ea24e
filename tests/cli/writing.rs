//! Writing a local state under difficulties. The engine suite kills it at each step.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use serde_json::json;

use crate::support::{BINARY, Run, STATE, Sandbox, resource, v4};

const BACKUP: &str = "terraform.tfstate.tfdoctor-1.backup";
const NOBODY: u32 = 65534;

fn is_root(sandbox: &Sandbox) -> bool {
    sandbox.path("").metadata().unwrap().uid() == 0
}

#[test]
fn the_inode_owner_and_mode_stay_and_the_backup_is_exact_and_private() {
    let sandbox = Sandbox::of("broken/failed-apply");
    sandbox.write("terraform.tfstate.backup", "the engine's");
    sandbox.write(".terraform.tfstate.lock.info", "left over");
    std::fs::set_permissions(sandbox.path(STATE), Permissions::from_mode(0o640)).unwrap();
    if is_root(&sandbox) {
        std::os::unix::fs::chown(sandbox.path(STATE), Some(NOBODY), Some(NOBODY)).unwrap();
    }
    let identity = |name| {
        sandbox.path(name).metadata().map(|file| (file.ino(), file.uid(), file.mode() & 0o777)).unwrap()
    };
    let (before, bytes) = (identity(STATE), sandbox.read(STATE));
    sandbox.run(&["fix"]).exits(0);
    assert_eq!((identity(STATE), identity(BACKUP).2, sandbox.read(BACKUP)), (before, 0o600, bytes));
    assert_eq!(sandbox.files(), ["expected.txt", STATE, "terraform.tfstate.backup", BACKUP]);
    assert_eq!(sandbox.text("terraform.tfstate.backup"), "the engine's");
}

#[test]
fn a_symlink_stays_one() {
    let sandbox = Sandbox::of("broken/failed-apply");
    std::fs::create_dir(sandbox.path("work")).unwrap();
    std::os::unix::fs::symlink("../terraform.tfstate", sandbox.path("work/terraform.tfstate")).unwrap();
    let undo = sandbox.report(&["fix", "work"])["undo"].clone();
    assert!(
        sandbox.path("work/terraform.tfstate").is_symlink()
            && sandbox.state()["serial"] == 13
            && sandbox.path(BACKUP).exists()
    );
    sandbox
        .run(&[vec!["fix", "work"], crate::support::strings(&undo)].concat())
        .exits(1)
        .says("serial 13 -> 14");
}

#[test]
fn a_read_only_file_or_folder_fails_before_anything_changes() {
    for (file, folder) in [(0o444, 0o777), (0o666, 0o555)] {
        let sandbox = Sandbox::of("broken/failed-apply");
        let binaries = Sandbox::new();
        let before = (sandbox.read(STATE), sandbox.files());
        // Root ignores permissions, and another user may be unable to reach the build directory.
        assert_eq!(binaries.shell(&format!("cp '{BINARY}' . && chmod 755 . tfdoctor")).code, 0);
        std::fs::set_permissions(sandbox.path(STATE), Permissions::from_mode(file)).unwrap();
        std::fs::set_permissions(sandbox.path(""), Permissions::from_mode(folder)).unwrap();
        let run = |args: &[&str]| {
            let mut command = sandbox.command(binaries.path("tfdoctor"));
            if is_root(&sandbox) {
                command.uid(NOBODY).gid(NOBODY);
            }
            Run::of(command.args(args), b"")
        };
        run(&["fix"]).exits(2).says("Permission denied");
        run(&["fix", "--dry-run"]).exits(1);
        assert_eq!((sandbox.read(STATE), sandbox.files()), before);
        std::fs::set_permissions(sandbox.path(""), Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn running_out_of_room_leaves_the_old_state() {
    let sandbox = Sandbox::with_state(&v4([resource(
        "",
        "t.a",
        json!([{"id": "a", "attributes": {"pad": "x".repeat(3000)}}]),
    )]));
    let before = sandbox.read(STATE);
    let grow = format!("tfdoctor fix --set-field t.a attributes.more '\"{}\"'", "y".repeat(40_000));
    sandbox.shell(&format!("ulimit -f 2; {grow}")).exits(2).says("cannot write the backup");
    assert_eq!((sandbox.read(STATE), sandbox.files().len()), (before.clone(), 1));
    sandbox.shell(&format!("ulimit -f 16; {grow}")).exits(2).says("the old content was put back");
    assert_eq!(sandbox.read(STATE), before);
}

#[test]
fn a_held_lock_stops_fix_and_explains_an_empty_file() {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, "");
    sandbox.write(".terraform.tfstate.lock.info", r#"{"ID": "abc", "Who": "ci@runner", "Operation": "OperationTypeApply", "Created": "2020-01-01T00:00:00Z"}"#);
    sandbox.run(&["check"]).exits(1);
    let file = File::options().write(true).open(sandbox.path(STATE)).unwrap();
    let whole =
        libc::flock { l_type: libc::F_WRLCK as libc::c_short, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    fcntl(&file, FcntlArg::F_SETLK(&whole)).unwrap();
    for command in ["check", "fix"] {
        sandbox.run(&[command]).exits(2).says("locked by ci@runner for").says("hours");
    }
    assert!(sandbox.text(".terraform.tfstate.lock.info").contains("abc"));
}

#[test]
fn simultaneous_fixes_lose_no_edit() {
    let sandbox =
        Sandbox::with_state(&v4((0..2000)
            .map(|number| resource("", &format!("t.r{number}"), json!([{"id": number.to_string()}])))));
    let runs: Vec<_> = std::thread::scope(|scope| {
        let sandbox = &sandbox;
        let threads: Vec<_> = (0..6)
            .map(|number| scope.spawn(move || sandbox.run(&["fix", "--forget", &format!("t.r{number}")])))
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (done, refused): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.code == 0);
    refused.into_iter().for_each(|run| drop(run.exits(2).says("locked")));
    assert!(!done.is_empty());
    assert_eq!(
        (sandbox.objects().len(), &sandbox.state()["serial"]),
        (2000 - done.len(), &json!(7 + done.len()))
    );
}
