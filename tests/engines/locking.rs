//! A real apply and `fix` exclude each other.

use crate::engine::{Project, SUPPORTED, tool, wait_until};

const CONFIGURATION: &str = r#"
variable "more" { default = 0 }
resource "null_resource" "first" {}
resource "null_resource" "more" {
  count = "${var.more}"
  provisioner "local-exec" { command = "touch started; while [ -e hold ]; do sleep 0.05; done" }
}
"#;

#[test]
#[ignore = "needs the engines"]
fn a_running_apply_keeps_fix_out() {
    for engine in SUPPORTED {
        let project = Project::with_configuration(engine, CONFIGURATION);
        project.tf("apply -auto-approve").exits(0);
        project.write("hold", "");
        std::thread::scope(|scope| {
            let apply = scope.spawn(|| project.tf("apply -auto-approve -var more=1"));
            wait_until("the apply runs", || project.path("started").exists());
            let fix = project.run(&["fix", "--forget", "null_resource.first"]);
            std::fs::remove_file(project.path("hold")).unwrap();
            fix.exits(2).says("(apply, lock ID");
            apply.join().unwrap().exits(0);
        });
        assert_eq!(project.objects().len(), 2);
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_running_fix_keeps_an_apply_out_and_a_waiting_apply_keeps_its_result() {
    for engine in SUPPORTED {
        let project = Project::with_configuration(engine, CONFIGURATION);
        project.tf("apply -auto-approve").exits(0);
        // The fix stops once it has the lock and the backup, until it is told to go on.
        let pause = format!(
            "{} -f -o trace -e trace=renameat2 -e inject=renameat2:signal=STOP:when=1",
            tool("bin/strace")
        );
        std::thread::scope(|scope| {
            let fix = scope.spawn(|| {
                project.shell(&format!(
                    "{pause} sh -c 'echo $$ >pid; exec tfdoctor fix --forget null_resource.first'"
                ))
            });
            wait_until("fix is stopped", || {
                project.path("trace").exists() && project.text("trace").contains("stopped by")
            });
            let refused = project.tf("apply -auto-approve -var more=1");
            let waiting = scope.spawn(|| project.tf("apply -auto-approve -lock-timeout=120s -var more=1"));
            std::thread::sleep(std::time::Duration::from_secs(4));
            let waited = !waiting.is_finished();
            project.shell("kill -CONT $(cat pid)").exits(0);
            fix.join().unwrap().exits(0);
            refused.exits(1).says("tfdoctor fix");
            waiting.join().unwrap().exits(0).says("2 added");
            assert!(waited);
        });
        assert_eq!(project.objects().len(), 2, "{engine:?}");
    }
}
