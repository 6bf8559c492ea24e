//! A bucket of states, with no working directory.

use serde_json::json;

use crate::aws::{Aws, OBJECT, forbidden};
use crate::engine::{Engine, tool};
use crate::history::{applied, configuration, follow};
use crate::support::{Sandbox, lines, list, resource, single, stamped};

/// An empty directory, with credentials for the mock.
fn outsider(aws: &Aws) -> Sandbox {
    let settings = [
        ("AWS_ENDPOINT_URL", &*aws.proxy.url),
        ("AWS_ACCESS_KEY_ID", "testing"),
        ("AWS_SECRET_ACCESS_KEY", "PLANTED"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    settings.into_iter().fold(Sandbox::new(), |sandbox, (name, value)| sandbox.with(name, value))
}

/// Each state by its key, with its findings or its error.
fn audit(sandbox: &Sandbox, prefix: &str, code: i32) -> Vec<String> {
    let report = sandbox.run(&["check", "--recursive", prefix, "--format", "json"]).exits(code).json();
    let told = list(&report["states"]).iter().map(|state| {
        let result = if state["error"].is_null() {
            lines(list(&state["findings"])).join(", ")
        } else {
            "failed".to_owned()
        };
        format!("{}: {result}", state["source"].as_str().unwrap().trim_start_matches("s3://states/"))
    });
    told.collect()
}

fn fill(aws: &Aws) {
    let put = |key: &str, body: &str| drop(aws.call("s3", &format!("PUT /states/{key}"), None, body));
    let own = |name: &str| stamped(3, &format!("lineage-of-{name}"), [single(name)]);
    let topic = || {
        resource(
            "",
            "aws_sns_topic.jobs",
            json!([{"id": "arn:aws:sns:us-east-1:123456789012:jobs", "attributes": {"arn": "arn:aws:sns:us-east-1:123456789012:jobs"}}]),
        )
    };
    put("a/no%20ending%20%2B%26", &own("t.a"));
    put("copy/one.tfstate", &own("t.copied"));
    put("copy/two.json", &own("t.copied"));
    put("deleted/state", &own("t.deleted"));
    aws.call("s3", "DELETE /states/deleted/state", None, "");
    put("emptied/state", &own("t.emptied"));
    put("emptied/state", "");
    put(
        "locked/first.tflock",
        r#"{"ID":"1234","Operation":"OperationTypeApply","Who":"ci@runner","Created":"2020-01-01T00:00:00Z"}"#,
    );
    put("moved/from.tfstate", &own("t.moved"));
    put("moved/to.tfstate", &own("t.moved"));
    aws.call("s3", "DELETE /states/moved/from.tfstate", None, "");
    let padded = resource("", "t.sorted", json!([{"id": "x".repeat(2000)}]));
    put(
        "sorted",
        &json!({"lineage": "sorted", "resources": [padded], "serial": 1, "version": 4}).to_string(),
    );
    put("shared/one.tfstate", &stamped(3, "one", [topic()]));
    put("shared/two.tfstate", &stamped(3, "two", [topic()]));
    put("other/README.md", "# States");
    put("other/package.json", r#"{"version": 4, "name": "web"}"#);
}

#[test]
#[ignore = "needs the engines"]
fn a_bucket_is_audited_by_content_with_nothing_written() {
    let aws = Aws::start();
    fill(&aws);
    let sandbox = outsider(&aws);
    let requests = aws.record(|| {
        assert_eq!(
            audit(&sandbox, "s3://states", 1),
            [
                "a/no ending +&: ",
                "copy/one.tfstate: warning copied-state -",
                "copy/two.json: warning copied-state -",
                "deleted/state: warning deleted-state -",
                "emptied/state: error empty-state -",
                "locked/first: warning state-locked -",
                "moved/from.tfstate: note deleted-state -",
                "moved/to.tfstate: ",
                "shared/one.tfstate: warning shared-across-states aws_sns_topic.jobs",
                "shared/two.tfstate: warning shared-across-states aws_sns_topic.jobs",
                "sorted: ",
            ]
        )
    });
    assert!(
        requests.iter().all(|request| request.line.starts_with("GET") || request.line.starts_with("HEAD"))
    );
    assert_eq!(
        requests
            .iter()
            .filter(|request| request.line.contains("versions") && !request.line.contains("tflock"))
            .count(),
        1
    );
    assert_eq!(sandbox.files(), [""; 0]);
    sandbox.run(&["check", "-r", "s3://states/"]).says("2 non-state objects").says("force-unlock 1234");
    assert_eq!(audit(&sandbox, "s3://states/a/", 0), ["a/no ending +&: "]);
    for (source, error) in [
        ("s3://states/typo", "no such object"),
        ("s3://states/a/", "--recursive"),
        ("s3://none/x", "NoSuchBucket"),
        ("s3://", "s3://BUCKET/KEY"),
    ] {
        sandbox.run(&["check", source]).exits(2).says(error);
    }
    sandbox
        .run(&["fix", "s3://states/locked/first", "--lock", "none"])
        .exits(2)
        .says("is locked by ci@runner");
    sandbox.run(&["check", "-r", "s3://states/typo"]).exits(2).says("no state");
}

#[test]
#[ignore = "needs the engines"]
fn a_role_that_may_only_read_is_told_what_it_could_not_see() {
    let aws = Aws::start();
    fill(&aws);
    let sandbox = outsider(&aws);
    aws.intercept(|request, pass| {
        match request.line.contains("version") || request.line.contains("/copy/two") {
            true => forbidden(),
            false => pass(),
        }
    });
    let found = audit(&sandbox, "s3://states", 2);
    for expected in [
        "copy/two.json: failed",
        "locked/first: warning state-locked -",
        "shared/one.tfstate: warning shared-across-states aws_sns_topic.jobs",
    ] {
        assert!(found.iter().any(|line| line == expected), "{found:?}");
    }
    sandbox
        .run(&["check", "-r", "s3://states/a/"])
        .exits(0)
        .says("in what was checked")
        .says("any state that was deleted")
        .says("the list of versions could not be read (AccessDenied)");
    sandbox
        .run(&["history", "s3://states/copy/one.tfstate"])
        .exits(2)
        .says("could not be listed")
        .says("holds 1 object");
    aws.intercept(|request, pass| if request.line.contains("prefix") { forbidden() } else { pass() });
    sandbox.run(&["check", "-r", "s3://states/a/"]).exits(2).says("cannot list s3://states/a/");
}

#[test]
#[ignore = "needs the engines"]
fn long_listings_are_paged() {
    let aws = Aws::start();
    let put = |key: &str, serial: u64| {
        drop(aws.call(
            "s3",
            &format!("PUT /states/{key}"),
            None,
            &stamped(serial, key, [single(&format!("t.{key}"))]),
        ))
    };
    (1..=1050).for_each(|serial| put("busy", serial));
    put("calm", 1);
    let sandbox = outsider(&aws);
    assert_eq!(audit(&sandbox, "s3://states", 0), ["busy: ", "calm: "]);
    let history = sandbox
        .run(&["history", "s3://states/busy", "--address", "t.busy", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(list(&history["versions"]).iter().map(|line| &line["serial"]).collect::<Vec<_>>(), [1]);
}

#[test]
#[ignore = "needs the engines"]
fn a_url_is_written_only_under_its_locks() {
    for engine in [Engine::V1_5, Engine::Terraform] {
        let aws = Aws::start();
        let (project, sandbox) = (applied(&aws, engine, "app.tfstate"), outsider(&aws));
        let url = "s3://states/app.tfstate";
        let fix = |flags: &[&str]| {
            sandbox.run(&[&["fix", url, "--exit-zero", "--set-field", ".", "mark", "1"], flags].concat())
        };
        let stored = aws.object();
        let locks =
            if engine == Engine::V1_5 { "--lock dynamodb:locks" } else { "--lock file,dynamodb:locks" };
        sandbox.run(&["check", url]).exits(0).says("in what was checked").says("--lock");
        let requests = aws.record(|| drop(fix(&[]).exits(2).says("add --lock")));
        assert!(
            requests
                .iter()
                .all(|request| ["GET", "HEAD"].iter().any(|method| request.line.starts_with(method)))
        );
        assert_eq!((aws.object(), sandbox.files()), (stored, Vec::new()));
        fix(&locks.split(' ').collect::<Vec<_>>()).exits(0).says(locks);
        project.tf("plan -detailed-exitcode").exits(0);

        aws.call("s3", &format!("DELETE {OBJECT}"), None, "");
        let mut project = project;
        project.sandbox = project.sandbox.with("AWS_ENDPOINT_URL", &aws.proxy.url);
        follow(&project, &[url, "--lock", "dynamodb:locks"], "warning[deleted-state]");
        project.tf("plan -detailed-exitcode").exits(0);
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_migration_between_keys_leaves_only_a_note() {
    let aws = Aws::start();
    let project = applied(&aws, Engine::Terraform, "app.tfstate");
    std::thread::sleep(std::time::Duration::from_secs(1));
    project.write("main.tf", configuration(&aws, Engine::Terraform, "new.tfstate"));
    project.tf(&format!("init -force-copy -plugin-dir={}", tool("plugins"))).exits(0);
    assert_eq!(
        audit(&outsider(&aws), "s3://states", 0),
        ["app.tfstate: note copied-state -", "new.tfstate: "]
    );
}

#[test]
#[ignore = "needs the engines"]
fn a_migration_onto_another_stacks_key_is_that_keys_fault() {
    let aws = Aws::start();
    let staging = applied(&aws, Engine::Terraform, "staging");
    std::thread::sleep(std::time::Duration::from_secs(1));
    let mut production = applied(&aws, Engine::Terraform, "app.tfstate");
    staging.write("main.tf", configuration(&aws, Engine::Terraform, "app.tfstate"));
    staging.tf(&format!("init -force-copy -plugin-dir={}", tool("plugins"))).exits(0);
    let found =
        ["app.tfstate: error lineage-changed -, warning copied-state -", "staging: note copied-state -"];
    assert_eq!(audit(&outsider(&aws), "s3://states", 1), found);
    production.sandbox = production.sandbox.with("AWS_ENDPOINT_URL", &aws.proxy.url);
    follow(
        &production,
        &["--recursive", "s3://states", "--lock", "file,dynamodb:locks"],
        "error[lineage-changed]",
    );
    assert_eq!(audit(&outsider(&aws), "s3://states", 0), ["app.tfstate: ", "staging: "]);
    production.tf("plan -detailed-exitcode").exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn a_jump_of_the_serial_does_not_hide_a_fall() {
    let aws = Aws::start();
    for (serial, names) in [(1, &["t.a"][..]), (4, &["t.a"]), (5, &["t.a", "t.b"]), (4, &["t.a"])] {
        aws.overwrite(&stamped(serial, "own", names.iter().map(|name| single(name))));
    }
    assert_eq!(audit(&outsider(&aws), "s3://states", 1), ["app.tfstate: error rolled-back -"]);
}
