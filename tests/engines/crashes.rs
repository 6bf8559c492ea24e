//! Kills `fix`, or fills its disk, at each system call of its write.

use crate::engine::{Project, SUPPORTED, tool};
use crate::support::{STATE, Sandbox};

const EDIT: &str = "tfdoctor fix --forget-deposed 'local_file.group'";

#[test]
#[ignore = "needs the engines"]
fn the_state_is_always_the_old_one_the_new_one_or_refused_and_restored() {
    let fixture = || Sandbox::of("broken/deposed-same-id-v3");
    let (old, finished) = (fixture().read(STATE), fixture());
    finished.shell(EDIT).says("Repaired.");
    let new = finished.read(STATE);

    let (mut outcomes, mut spoiled) = ([0; 3], Vec::new());
    for call in ["write", "fsync", "fdatasync", "ftruncate", "renameat2", "unlink"] {
        // With `+`, every later call fails too, so that the old bytes cannot be put back.
        for (fault, repeat) in [("signal=KILL", ""), ("error=ENOSPC", ""), ("error=ENOSPC", "+")] {
            for number in 1.. {
                let sandbox = fixture();
                sandbox.shell(&format!(
                    "{} -f -o trace -e trace={call} -e inject={call}:{fault}:when={number}{repeat} {EDIT}",
                    tool("bin/strace")
                ));
                if !["INJECTED", "SIGKILL"].iter().any(|sign| sandbox.text("trace").contains(sign)) {
                    break;
                }
                let state = sandbox.read(STATE);
                let outcome = [&old, &new].iter().position(|known| **known == state).unwrap_or_else(|| {
                    sandbox.run(&["check"]).exits(1).says("terraform.tfstate.tfdoctor-1.backup");
                    sandbox.run(&["fix"]).says("Repaired.");
                    assert_eq!(sandbox.read(STATE), old, "{call} {fault} {number}");
                    spoiled.push(state);
                    2
                });
                outcomes[outcome] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|times| *times > 0), "{outcomes:?}");

    spoiled.sort();
    spoiled.dedup();
    for (engine, state) in
        SUPPORTED.iter().flat_map(|engine| spoiled.iter().map(move |state| (engine, state)))
    {
        let project = Project::with_configuration(*engine, "resource \"null_resource\" \"a\" {}");
        project.write(STATE, state);
        project.tf("apply -auto-approve").exits(1);
        assert_eq!(&project.read(STATE), state, "{engine:?}");
    }
}
