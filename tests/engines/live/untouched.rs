//! A rehearsal changes nothing, however it ends.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Stdio;

use crate::engine::{Engine, Project, RECENT, wait_until};
use crate::remote::{REPAIR, after_failed_apply};
use crate::servers::{HttpBackend, Message, Server};
use crate::support::{BINARY, Run, Sandbox};

/// Every entry beneath the working directory, with its content and the time of its last change.
fn picture(project: &Project) -> BTreeMap<PathBuf, (Vec<u8>, i64, i64)> {
    let entries = walkdir::WalkDir::new(project.path("")).into_iter().map(Result::unwrap);
    let pictured = entries.map(|entry| {
        let (metadata, path) = (entry.path().symlink_metadata().unwrap(), entry.into_path());
        let content = if metadata.is_file() { std::fs::read(&path).unwrap() } else { Vec::new() };
        (path, (content, metadata.ctime(), metadata.ctime_nsec()))
    });
    pictured.collect()
}

/// The user's temporary directory, and a pipe on which a plan waits for as long as it exists.
struct Outside(Sandbox);

impl Outside {
    fn scratches(&self) -> Vec<String> {
        self.0.files().into_iter().filter(|name| name.starts_with("tfdoctor")).collect()
    }

    fn command(&self, project: &Project, args: &[&str]) -> std::process::Command {
        // Permissions do not bind root otherwise.
        let is_root = project.path("").metadata().unwrap().uid() == 0;
        let mut command = project.command(if is_root { "setpriv" } else { "env" });
        command
            .args(is_root.then_some("--bounding-set=-dac_override"))
            .arg(BINARY)
            .args(args)
            .env("TMPDIR", self.0.path(""));
        command
    }

    fn signal_during_plan(&self, project: &Project, signal: &str) -> Option<i32> {
        self.0.shell("rm gate; mkfifo gate").exits(0);
        let mut command = self.command(project, &[&REPAIR[..], &["--live", "--dry-run"]].concat());
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // This returns once the provider has opened the other end.
        let gate = std::fs::File::options().write(true).open(self.0.path("gate")).unwrap();
        project.shell(&format!("kill -{signal} {}", run.id())).exits(0);
        let code = run.wait().unwrap().code();
        self.0.shell("rm gate; touch gate").exits(0);
        drop(gate);
        code
    }
}

/// `stored` gives all that the backend holds.
fn nothing_changes(project: &Project, stored: impl Fn() -> Vec<u8>) {
    let outside = Outside(Sandbox::new());
    outside.0.write("gate", "");
    project.write(
        "gate.tf",
        format!("data \"local_file\" \"gate\" {{ filename = {:?} }}", outside.0.path("gate")),
    );
    project.init().exits(0);
    project.write("hold.tf", "resource \"null_resource\" \"hold\" {\nprovisioner \"local-exec\" { command = \"echo HOLDING; sleep 600\" }\n}");
    project.while_applying(
        "-no-color -target=null_resource.hold",
        |log| log.contains("): HOLDING"),
        || {
            project.tf("plan").exits(1).says("state lock");
            project.shell("chmod -R a-w .").exits(0);
            // The apply reports its progress there.
            let all = || {
                (
                    picture(project)
                        .into_iter()
                        .filter(|(path, _)| !path.ends_with("run.log"))
                        .collect::<Vec<_>>(),
                    stored(),
                )
            };
            let before = all();
            let run = |args: &[&str]| Run::of(&mut outside.command(project, args), b"").hides("PLANTED");
            run(&["check", "--live"]).exits(1).says("1 to create, 0 to update, 1 to replace, 1 to destroy");
            run(&[&REPAIR[..], &["--live", "--dry-run", "--accept-missing", "--ignore", "state-locked"]]
                .concat())
            .says("before: 1 to create, 1 to replace, 1 to destroy; after: 1 to create.");
            assert_eq!((outside.signal_during_plan(project, "INT"), outside.scratches()), (Some(2), vec![]));
            assert_eq!(outside.signal_during_plan(project, "KILL"), None);
            assert!(!outside.scratches().is_empty());
            run(&["check", "--live"]).exits(1);
            assert_eq!(outside.scratches(), [""; 0]);
            assert!(all() == before, "{:?}", project.engine);
            project.shell("chmod -R u+w .").exits(0);
        },
    );
}

#[test]
#[ignore = "needs the engines"]
fn a_local_state_is_untouched() {
    for engine in RECENT {
        nothing_changes(&after_failed_apply(engine, ""), Vec::new);
    }
    nothing_changes(
        &after_failed_apply(Engine::Terraform, "backend \"local\" { path = \"states/app\" }"),
        Vec::new,
    );
}

#[test]
#[ignore = "needs the engines"]
fn an_http_backend_is_untouched() {
    for engine in RECENT {
        let backend = HttpBackend::start();
        let writes = || backend.writes.load(std::sync::atomic::Ordering::SeqCst).to_string();
        nothing_changes(&after_failed_apply(engine, &backend.block()), || {
            (writes() + &backend.text()).into_bytes()
        });
    }
}

#[cfg(feature = "s3")]
#[test]
#[ignore = "needs the engines"]
fn an_s3_backend_is_untouched() {
    for engine in RECENT {
        let aws = crate::aws::Aws::start();
        let stored = || {
            let table = aws.call(
                "dynamodb",
                "POST /",
                Some("DynamoDB_20120810.Scan".to_owned()),
                r#"{"TableName": "locks"}"#,
            );
            [aws.call("s3", "GET /states?versions", None, "").body, table.body].concat()
        };
        nothing_changes(&after_failed_apply(engine, &aws.backend(engine, "")), stored);
    }
}

#[test]
#[ignore = "needs the engines"]
fn an_engine_that_ignores_the_scratch_pointer_is_caught() {
    for engine in RECENT.into_iter().chain([Engine::V0_11, Engine::V0_12]) {
        let backend = HttpBackend::start();
        let project = after_failed_apply(engine, &backend.block());
        project.write_program("wrapper", &format!("unset TF_DATA_DIR\nexec '{}' \"$@\"", engine.program()));
        let before = backend.text();
        let refuses = |args: &[&str]| {
            project
                .run(&[args, &["--live", "--engine", "./wrapper"]].concat())
                .exits(2)
                .says("did not read the state");
        };
        refuses(&["check"]);
        refuses(&REPAIR);
        // So it is where the plan fails before it shows anything.
        project.write("required.tf", "variable \"required\" {}");
        refuses(&["check"]);
        assert_eq!(backend.text(), before);
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_wrapper_that_runs_init_cannot_copy_the_candidate_over_the_real_state() {
    for engine in RECENT {
        let backend = HttpBackend::start();
        let project = after_failed_apply(engine, &backend.block());
        let init = "init -force-copy -backend-config=retry_max=1 >/dev/null 2>&1";
        project.write_program(
            "wrapper",
            &format!("[ $1 = plan ] && '{0}' {init}\nexec '{0}' \"$@\"", engine.program()),
        );
        let before = backend.text();
        project.run(&["check", "--live", "--engine", "./wrapper"]).exits(1);
        assert_eq!(backend.text(), before);
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_slow_plan_is_no_timeout_and_a_state_that_moves_meanwhile_is_refused() {
    let project = after_failed_apply(Engine::Terraform, "");
    let pause =
        "[ $1 = plan ] && [ ! -e started ] && touch started && while [ ! -e moved ]; do sleep 0.1; done";
    project.write_program("wrapper", &format!("{pause}\nexec terraform \"$@\""));
    std::thread::scope(|scope| {
        let fix = scope.spawn(|| {
            project.run(&[&REPAIR[..], &["--live", "--engine", "./wrapper", "--timeout", "1"]].concat())
        });
        wait_until("the plan starts", || project.path("started").exists());
        project.tf("untaint null_resource.a").exits(0);
        std::thread::sleep(std::time::Duration::from_secs(11));
        project.write("moved", "");
        fix.join().unwrap().exits(2).says("still at it after 10 s").says("has changed since it was read");
    });
    assert_eq!(project.objects().len(), 2);
}

#[test]
#[ignore = "needs the engines"]
fn the_backend_is_asked_only_for_the_state() {
    let backend = HttpBackend::start();
    let project = after_failed_apply(Engine::Terraform, &backend.block());
    let (state, requests) = (backend.text(), std::sync::Arc::new(std::sync::Mutex::new(Vec::new())));
    let seen = requests.clone();
    let counting = Server::start(move |request| {
        seen.lock().unwrap().push(request.line);
        Message::reply(200, state.clone())
    });
    let pointer = ".terraform/terraform.tfstate";
    project.write(pointer, project.text(pointer).replace(&backend.server.url, &counting.url));
    let requests_of = |args: &[&str]| {
        project.run(args).exits(1);
        std::mem::take(&mut *requests.lock().unwrap())
    };
    assert_eq!(requests_of(&["check", "--live"]), requests_of(&["check"]));
}
