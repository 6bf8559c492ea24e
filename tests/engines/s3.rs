//! States in S3, against moto.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::aws::{Aws, OBJECT, forbidden};
use crate::engine::{Engine, SUPPORTED, tool};
use crate::remote::{REPAIR, repair_and_plan};
use crate::servers::Message;
use crate::support::lines;
use crate::support::report::steps;

fn is_read(request: &Message) -> bool {
    request.line.starts_with("GET") || request.headers.iter().any(|(_, value)| value.ends_with(".GetItem"))
}

#[test]
#[ignore = "needs the engines"]
fn a_deposed_object_leaves_s3_directly_or_through_the_engine() {
    for (engine, flags) in
        SUPPORTED.into_iter().flat_map(|engine| [(engine, &[][..]), (engine, &["--through-engine"])])
    {
        let aws = Aws::start();
        let project = aws.project(engine, "encrypt = true\nkms_key_id = \"arn:aws:kms:us-east-1:123456789012:key/11111111-1111-4111-8111-111111111111\"");
        let old = aws.object();
        let report = repair_and_plan(&project, flags);
        if flags.is_empty() {
            assert_eq!(
                (project.text(report["backup"].as_str().unwrap()), report["new_serial"].as_u64()),
                (old, report["serial"].as_u64().map(|serial| serial + 1))
            );
        }
        assert!(
            aws.call("s3", &format!("GET {OBJECT}"), None, "")
                .headers
                .iter()
                .any(|(name, value)| name.ends_with("kms-key-id") && value.ends_with("111"))
        );
    }
}

#[test]
#[ignore = "needs the engines"]
fn an_unloadable_state_a_truncated_one_and_a_wrong_digest_are_repaired() {
    for engine in SUPPORTED {
        let aws = Aws::start();
        let project = aws.project(engine, "");
        project.report(&REPAIR);
        let repair_first_error = |expected: &str| {
            let findings = project.findings();
            assert_eq!(lines(&findings)[0], expected, "{engine:?}");
            project.shell(findings[0]["repairs"][0]["command"].as_str().unwrap()).exits(0);
            project.tf("plan -detailed-exitcode").exits(0);
        };

        let mut state: Value = serde_json::from_str(&aws.object()).unwrap();
        let records =
            state[if engine == Engine::V0_11 { "modules" } else { "resources" }].as_array_mut().unwrap();
        records.push(records[0].clone());
        aws.overwrite(&state.to_string());
        aws.clear_digest();
        project.tf("plan").exits(1);
        repair_first_error("error duplicate-address null_resource.a");

        aws.overwrite(&aws.object()[..200]);
        project.run(&["check"]).says("--adopt s3-version:");
        repair_first_error("error broken-json -");

        aws.overwrite(&(aws.object() + "\n"));
        let stored = aws.object();
        project.tf("plan").exits(1).says("does not have the expected content");
        project.run(&["fix"]).exits(1);
        project.run(&["fix", "--forget", "null_resource.a"]).exits(2).says("--update-digest");
        project.run(&["fix", "--update-digest"]).exits(0);
        project.tf("plan -detailed-exitcode").exits(0);
        assert_eq!(aws.object(), stored);
    }
}

#[test]
#[ignore = "needs the engines"]
fn an_apply_is_locked_out_and_its_lock_is_reported_and_respected() {
    for engine in SUPPORTED {
        let aws = Aws::start();
        let project = Arc::new(aws.project(engine, ""));
        let (inner, seen) = (project.clone(), Arc::new(Mutex::new(Vec::new())));
        let runs = seen.clone();
        aws.intercept(move |request, pass| {
            if request.line.starts_with(&format!("PUT {OBJECT}?"))
                && request.headers.iter().any(|(name, _)| name == "if-match")
            {
                *runs.lock().unwrap() =
                    vec![inner.tf("apply -auto-approve"), inner.run(&["check"]), inner.run(&REPAIR)];
            }
            pass()
        });
        project.run(&REPAIR).exits(0);
        let mut runs = seen.lock().unwrap().drain(..).collect::<Vec<_>>().into_iter();
        runs.next().unwrap().exits(1).says("tfdoctor fix");
        runs.next().unwrap().exits(1).says("state-locked").says("lock ID");
        runs.next().unwrap().exits(2).says("is locked by");
        aws.stop_intercepting();
        project.tf("plan -detailed-exitcode").exits(0);
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_failure_at_any_step_leaves_a_state_that_loads_and_a_lock_that_can_be_released() {
    for engine in SUPPORTED {
        let aws = Aws::start();
        let mut project = aws.project(engine, "");
        project.sandbox = project.sandbox.with("AWS_MAX_ATTEMPTS", "1");
        // One request is refused; or it is carried out, and then the connection is lost for good.
        for is_outage in [false, true] {
            for step in 0.. {
                let requests = Arc::new(AtomicUsize::new(0));
                let counter = requests.clone();
                aws.intercept(move |_, pass| match counter.fetch_add(1, Ordering::SeqCst) {
                    number if number < step || (number > step && !is_outage) => pass(),
                    _ if !is_outage => forbidden(),
                    number => {
                        // The first request of the outage takes effect, and only its answer is lost.
                        if number == step {
                            pass();
                        }
                        Message::reply(503, "")
                    }
                });
                let run = project
                    .run(&["fix", "--set-field", ".", "mark", &format!("[{step}, {is_outage}]")])
                    .hides("PLANTED");
                aws.stop_intercepting();
                if requests.load(Ordering::SeqCst) <= step {
                    assert!(step >= 8, "{run:?}");
                    break;
                }
                let check = project.run(&["check", "--format", "json"]).exits(1).hides("digest-mismatch");
                if let Some((_, rest)) = check.out.split_once("lock ID ") {
                    assert!(
                        format!("{run:?}").contains(&format!("force-unlock {}", &rest[..36]))
                            || run.out.contains(&rest[..36]),
                        "{run:?}"
                    );
                    project.tf(&format!("force-unlock -force {}", &rest[..36]));
                }
                let plan = project.tf("plan -refresh=false");
                assert_eq!(plan.code, 0, "{engine:?}, step {step}, outage {is_outage}: {run:?} {plan:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn ctrl_c_releases_the_locks_and_a_write_behind_them_is_not_overwritten() {
    let aws = Arc::new(Aws::start());
    let project = Arc::new(aws.project(Engine::Terraform, ""));
    let (inner, stored) = (project.clone(), aws.object());
    aws.intercept(move |request, pass| {
        if request.line.starts_with(&format!("PUT {OBJECT}.tflock")) {
            inner.shell("kill -INT $(cat pid)");
        }
        pass()
    });
    project.shell(&format!("echo $$ >pid; exec tfdoctor {}", REPAIR.join(" "))).exits(2).says("interrupted");
    assert_eq!(aws.object(), stored);

    let (inner, changed) = (aws.clone(), stored.clone() + "\n");
    aws.intercept(move |request, pass| {
        if request.line.starts_with(&format!("PUT {OBJECT}?")) {
            inner.overwrite(&changed);
        }
        pass()
    });
    project.run(&REPAIR).exits(2).says("has changed since it was read");
    aws.stop_intercepting();
    assert_eq!(aws.object(), stored + "\n");
    project.tf("plan").exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn check_only_reads_covers_workspaces_and_creates_none() {
    let aws = Aws::start();
    let project = aws.project(Engine::Terraform, "workspace_key_prefix = \"spaces\"\nassume_role = { role_arn = \"arn:aws:iam::123456789012:role/ci\" }");
    project.tf("workspace new staging").exits(0);
    project.tf("apply -auto-approve").exits(0);
    for flags in [&[][..], &["--through-engine"]] {
        project.run(&[&["check", "--workspace", "typo"], flags].concat()).exits(2).says("does not exist");
        let report =
            project.run(&[&["check", "--recursive", "--format", "json"], flags].concat()).exits(1).json();
        let found = crate::support::list(&report["states"])
            .iter()
            .map(|state| format!("{} {}", state["workspace"], state["objects"]));
        assert_eq!(found.collect::<Vec<_>>(), ["\"default\" 2", "\"staging\" 1"]);
    }
    project.tf("workspace list").hides("typo");

    let is_assume_role = |request: &Message| request.body.starts_with(b"Action=AssumeRole");
    aws.intercept(
        move |request, pass| if is_read(request) || is_assume_role(request) { pass() } else { forbidden() },
    );
    project.run(&["check", "--workspace", "default"]).exits(1).says("--workspace default");
    aws.intercept(move |request, pass| if is_assume_role(request) { pass() } else { forbidden() });
    project.run(&["check"]).exits(2).says("AccessDenied").hides("PLANTED");
    aws.stop_intercepting();

    project.write("main.tf", project.text("main.tf").replace("app.tfstate", "other.tfstate"));
    project.run(&["check"]).exits(2).says("Backend initialization required");
}

#[test]
#[ignore = "needs the engines"]
fn an_unsupported_setting_goes_through_the_engine_and_says_so() {
    let aws = Aws::start();
    let project = aws.project(Engine::Tofu, "state_tags = { team = \"a\" }");
    project.run(&["check"]).exits(1).says("because direct access does not support `state_tags.team`");
}

#[test]
#[ignore = "needs the engines"]
fn the_backends_profile_and_acl_are_used() {
    let aws = Aws::start();
    let mut project = aws.project(Engine::Terraform, "acl = \"bucket-owner-full-control\"");
    project.write(
        "credentials",
        "[deploy]\naws_access_key_id = FROM-PROFILE\naws_secret_access_key = PLANTED\n",
    );
    project.write("main.tf", project.text("main.tf").replace("acl =", "profile = \"deploy\"\nacl ="));
    let credentials = project.path("credentials");
    project.sandbox = project.sandbox.with("AWS_SHARED_CREDENTIALS_FILE", credentials.to_str().unwrap());
    project.tf(&format!("init -reconfigure -plugin-dir={}", crate::engine::tool("plugins"))).exits(0);
    aws.intercept(|request, pass| {
        let has = |name: &str, part: &str| {
            request.headers.iter().any(|header| header.0 == name && header.1.contains(part))
        };
        let has_acl = !request.line.starts_with("PUT") || has("x-amz-acl", "bucket-owner-full-control");
        if has("authorization", "FROM-PROFILE") && has_acl { pass() } else { forbidden() }
    });
    repair_and_plan(&project, &[]);
}

#[test]
#[ignore = "needs the engines"]
fn a_key_that_engines_tidy_goes_through_the_engine() {
    let aws = Aws::start();
    let project = aws.project(Engine::Terraform, "");
    project.write("main.tf", project.text("main.tf").replace("\"app.tfstate\"", "\"./x/app.tfstate\""));
    project.tf(&format!("init -force-copy -plugin-dir={}", tool("plugins"))).exits(0);
    project.run(&["check"]).exits(1).says("deposed-object").says("state pull").hides("digest-mismatch");
}

#[test]
#[ignore = "needs the engines"]
fn the_printed_command_releases_a_dead_runs_lock() {
    let aws = Aws::start();
    let project = aws.project(Engine::Terraform, "");
    aws.intercept(|request, pass| {
        let releases = request.line.starts_with("DELETE")
            || request.headers.iter().any(|(_, value)| value.ends_with("DeleteItem"));
        if releases { forbidden() } else { pass() }
    });
    project.tf("plan");
    aws.stop_intercepting();
    let report = project.run(&["check"]).exits(1).hides("OperationType").hides("tfdoctor fix");
    let commands: Vec<_> = steps(&report.out).into_iter().flat_map(|step| step.commands).collect();
    assert_eq!(commands.len(), 1, "{}", report.out);
    project.shell(&format!("echo yes | TF_INPUT=1 {}", commands[0])).exits(0);
    repair_and_plan(&project, &[]);
}

#[test]
#[ignore = "needs the engines"]
fn a_plan_over_a_deleted_state_fails_the_gate_unless_that_was_destroyed_first() {
    for (was_destroyed, code) in [(false, 1), (true, 0)] {
        let aws = Aws::start();
        let project = aws.project(Engine::Terraform, "");
        was_destroyed.then(|| project.tf("destroy -auto-approve").exits(0));
        aws.call("s3", &format!("DELETE {OBJECT}"), None, "");
        aws.clear_digest();
        project.plan("").says("0 to destroy");
        project
            .run(&["check", "--plan", "saved.plan", "--fail-on", "error"])
            .exits(code)
            .says("There is no state");
    }
}
