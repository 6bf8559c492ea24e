//! Reaching S3 as the engines do, with their credentials, and in stores that are not quite S3.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::aws::{Aws, OBJECT, forbidden};
use crate::engine::{Engine, Project, SUPPORTED, tool};
use crate::remote::{REPAIR, after_failed_apply, repair_and_plan};
use crate::servers::{Message, Moto};

const PULLED: &str = "state pull`";

/// Adds settings to the backend, with a file of credentials and one of profiles.
fn with_profiles(mut project: Project, settings: &str, profiles: &str) -> Project {
    project.write(
        "credentials",
        "[deploy]\naws_access_key_id = FROM-PROFILE\naws_secret_access_key = PLANTED\n",
    );
    project.write("profiles", profiles);
    project.write("main.tf", project.text("main.tf").replace("bucket =", &format!("{settings}\nbucket =")));
    for (variable, file) in [("AWS_SHARED_CREDENTIALS_FILE", "credentials"), ("AWS_CONFIG_FILE", "profiles")]
    {
        let path = project.path(file);
        project.sandbox = project.sandbox.with(variable, path.to_str().unwrap());
    }
    project.tf(&format!("init -reconfigure -plugin-dir={}", tool("plugins"))).exits(0);
    project
}

/// The access key with which the state is read while this runs.
fn reader(aws: &Aws, run: impl FnOnce()) -> String {
    let read = aws
        .record(run)
        .into_iter()
        .rfind(|request| request.line.starts_with(&format!("GET {OBJECT}")))
        .unwrap();
    let credential = read.header("authorization").unwrap().split_once("Credential=").unwrap().1;
    credential.split('/').next().unwrap().to_owned()
}

#[test]
#[ignore = "needs the engines"]
fn keys_in_the_environment_rank_against_a_profile_as_each_engine_ranks_them() {
    for (engine, expected) in
        [(Engine::V1_5, "testing"), (Engine::Terraform, "FROM-PROFILE"), (Engine::Tofu, "FROM-PROFILE")]
    {
        let aws = Aws::start();
        let project = with_profiles(aws.project(engine, ""), "profile = \"deploy\"", "");
        assert_eq!(reader(&aws, || drop(project.pulled())), expected, "{engine:?}");
        assert_eq!(
            reader(&aws, || drop(project.run(&["check"]).exits(1).hides(PULLED))),
            expected,
            "{engine:?}"
        );
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_profile_may_assume_a_role() {
    let aws = Aws::start();
    let mut project = aws.project(Engine::Terraform, "");
    project.sandbox = project.sandbox.with("AWS_ENDPOINT_URL", &aws.proxy.url);
    let role = "[profile ci]\nrole_arn = arn:aws:iam::123456789012:role/ci\nsource_profile = deploy\n";
    let project = with_profiles(project, "profile = \"ci\"", role);
    let key = reader(&aws, || drop(project.run(&["check"]).exits(1).says("deposed-object").hides(PULLED)));
    assert!(key.starts_with("ASIA"), "{key}");
    // Only the engine can assume it at an endpoint that the backend alone names.
    project.shell("unset AWS_ENDPOINT_URL; tfdoctor check").exits(1).says("deposed-object").says(PULLED);
}

#[test]
#[ignore = "needs the engines"]
fn retries_and_the_duration_of_a_role_are_the_backends() {
    let aws = Aws::start();
    let role = "assume_role = { role_arn = \"arn:aws:iam::123456789012:role/ci\", duration = \"1h30m\" }";
    let project =
        aws.project(Engine::Terraform, &format!("max_retries = 1\nretry_mode = \"standard\"\n{role}"));
    let attempts = Arc::new(AtomicUsize::new(0));
    let counter = attempts.clone();
    aws.intercept(move |request, pass| match String::from_utf8_lossy(&request.body) {
        body if body.contains("AssumeRole") && body.contains("DurationSeconds=5400") => pass(),
        body if body.contains("AssumeRole") => forbidden(),
        _ => {
            counter.fetch_add(1, Ordering::SeqCst);
            Message::reply(503, "")
        }
    });
    project.run(&["check"]).exits(2).says("503");
    assert_eq!(attempts.load(Ordering::SeqCst), 2);
}

#[test]
#[ignore = "needs the engines"]
fn a_private_authority_is_trusted_and_the_engine_is_tried_where_it_is_not() {
    let keys = crate::support::Sandbox::new();
    let subject =
        "-subj /CN=moto -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    keys.shell(&format!(
        "'{}' req -x509 -newkey rsa:2048 -nodes -keyout key -out cert {subject}",
        tool("bin/openssl")
    ))
    .exits(0);
    let [cert, key] = ["cert", "key"].map(|name| keys.path(name).to_str().unwrap().to_owned());
    let moto = Moto::with(&["--ssl-cert", &cert, "--ssl-key", &key]);
    let url = moto.url.replace("http:", "https:");
    keys.shell(&format!("'{}' -sf --cacert cert -X PUT {url}/states", tool("bin/curl"))).exits(0);
    let skips =
        "skip_credentials_validation = true\nskip_requesting_account_id = true\nuse_path_style = true";
    let place = format!(
        "bucket = \"states\"\nkey = \"app\"\nregion = \"us-east-1\"\nendpoints = {{ s3 = \"{url}\" }}"
    );
    let project = after_failed_apply(
        Engine::Terraform,
        &format!("backend \"s3\" {{\n{place}\n{skips}\ncustom_ca_bundle = \"{cert}\"\n}}"),
    );
    project.run(&["check"]).exits(1).says("deposed-object").hides(PULLED);

    project.write("main.tf", project.text("main.tf").replace("custom_ca_bundle", "# custom_ca_bundle"));
    let trusting = |command: &str| project.shell(&format!("AWS_CA_BUNDLE='{cert}' {command}"));
    trusting(&format!("terraform init -reconfigure -plugin-dir={}", tool("plugins"))).exits(0);
    trusting("tfdoctor check").exits(1).says("deposed-object").hides(PULLED);
    project.write_program("trusting", &format!("AWS_CA_BUNDLE='{cert}' exec terraform \"$@\""));
    project
        .run(&["check", "--engine", "./trusting"])
        .exits(1)
        .says("deposed-object")
        .says("direct access failed");
    project.shell("AWS_CA_BUNDLE=main.tf tfdoctor check").exits(2).says("no bundle of PEM certificates");
}

#[test]
#[ignore = "needs the engines"]
fn credentials_that_only_the_engine_has_are_used_through_it() {
    let aws = Aws::start();
    let mut project = aws.project(Engine::Terraform, "");
    project.write_program("with-keys", "AWS_ACCESS_KEY_ID=testing exec terraform \"$@\"");
    project.sandbox = project.sandbox.with("AWS_ACCESS_KEY_ID", "");
    project.run(&[&REPAIR[..], &["--engine", "./with-keys"]].concat()).exits(0).says("direct access failed");
    project.shell("./with-keys plan -detailed-exitcode").exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn a_role_that_may_only_read_objects_is_told_what_it_could_not_see() {
    let aws = Aws::start();
    let project = aws.project(Engine::Terraform, "");
    aws.intercept(|request, pass| match request.line.split(['?', ' ']).collect::<Vec<_>>()[..2] {
        ["GET" | "HEAD", OBJECT] if !request.line.contains("versionId") => pass(),
        _ => forbidden(),
    });
    project.pulled();
    for flags in [&[][..], &["--recursive"]] {
        let run = project.run(&[&["check"], flags].concat()).exits(1).says("deposed-object").hides(PULLED);
        let run = run
            .says("the digest in DynamoDB could not be read")
            .says("the lock file could not be read")
            .says("the list of versions could not be read");
        flags.iter().for_each(|_| assert!(run.out.contains("denied workspace listing"), "{run:?}"));
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_store_with_other_conditional_writes_or_none_is_repaired() {
    type Refusal = fn(&str) -> Option<Message>;
    let ceph: Refusal = |etag| {
        etag.contains('"').then(|| Message::reply(412, "<Error><Code>PreconditionFailed</Code></Error>"))
    };
    let backblaze: Refusal = |_| Some(Message::reply(501, "<Error><Code>NotImplemented</Code></Error>"));
    for (refusal, is_guarded) in [(ceph, true), (backblaze, false)] {
        let aws = Aws::start();
        let project = aws.project(Engine::Terraform, "");
        aws.intercept(move |request, pass| request.header("if-match").and_then(refusal).unwrap_or_else(pass));
        let report = repair_and_plan(&project, &[]);
        assert_eq!(report["remarks"].to_string().contains("no conditional write"), !is_guarded, "{report}");
        aws.overwrite(&(aws.object() + "\n"));
        project.run(&["check"]).says("digest-mismatch");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_setting_that_left_the_block_is_told_from_one_that_init_was_given() {
    for engine in SUPPORTED.into_iter().chain([Engine::V1_5]) {
        let aws = Aws::start();
        let project = aws.project(engine, "acl = \"private\"\nmax_retries = 4");
        project.write("main.tf", project.text("main.tf").replace("acl = \"private\"", ""));
        project.tf("plan").exits(1).says("nitialization required");
        project.run(&["check"]).exits(2).says("nitialization required");

        let plugins = tool(if engine == Engine::V0_11 { "plugins-0.11" } else { "plugins" });
        project.tf(&format!("init -reconfigure -backend-config=acl=private -plugin-dir={plugins}")).exits(0);
        project.run(&["check"]).exits(1).says("deposed-object").hides(PULLED);
    }
}
