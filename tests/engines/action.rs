//! The scripts of the GitHub Action, against a release on loopback and stand-ins for `gh` and Rust's tools.

use serde_json::{Value, json};

use crate::engine::tool;
use crate::servers::{Message, Server};
use crate::support::{Run, Sandbox, list, repository};
use crate::transcript::{blocks, page};

const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const NAME: &str = concat!("tfdoctor-v", env!("CARGO_PKG_VERSION"), "-x86_64-unknown-linux-musl");
const INSTALLED: &str = "temp/tfdoctor/bin/tfdoctor";

/// Keeps the comments of pull request 7 in `comments.json`, and lists them two to a page.
const GH: &str = r#"
set -eu
case "$*" in
  "api --paginate repos/acme/infra/issues/7/comments --jq "*)
    jq -c 'range(0; length; 2) as $at | .[$at:$at + 2]' comments.json | jq -r "$5"; exit ;;
  "api --silent --method POST repos/acme/infra/issues/7/comments --field body=@"*)
    change='. + [{id: (length + 1), user: {login: "github-actions[bot]"}, body: $body}]' ;;
  "api --silent --method PATCH repos/acme/infra/issues/comments/"*" --field body=@"*)
    change="(.[] | select(.id == ${5##*/}) | .body) = \$body" ;;
  *) echo "unexpected: gh $*" >&2; exit 1 ;;
esac
jq --rawfile body "${7#body=@}" "$change" comments.json >next.json
mv next.json comments.json"#;

/// A job's directory and environment, with the action's inputs at their defaults.
fn runner(sandbox: Sandbox) -> Sandbox {
    let path = |name: &str| sandbox.path(name).to_str().unwrap().to_owned();
    let variables = [
        ("RUNNER_TEMP", path("temp")),
        ("GITHUB_PATH", path("path")),
        ("GITHUB_OUTPUT", path("output")),
        ("GITHUB_STEP_SUMMARY", path("summary")),
        ("GITHUB_WORKSPACE", path("")),
        ("GITHUB_ACTION_PATH", repository("").to_str().unwrap().to_owned()),
    ];
    let constants = [
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
        ("GITHUB_REPOSITORY", "acme/infra"),
        ("ACTION_REPOSITORY", "acme/tfdoctor"),
        ("ACTION_REF", TAG),
        ("SOURCE", "."),
        ("RECURSIVE", "false"),
        ("PULL_REQUEST", "7"),
    ];
    let empty = ["FEATURES", "PLAN", "FAIL_ON", "SARIF"].map(|name| (name, ""));
    let all = variables.iter().map(|(name, value)| (*name, &**value)).chain(constants).chain(empty);
    let runner = all.fold(sandbox, |sandbox, (name, value)| sandbox.with(name, value));
    runner.shell(&format!("mkdir temp bin && ln -s {} {} bin", tool("bin/curl"), tool("bin/jq"))).exits(0);
    runner
}

/// Runs the `run` line of a step of `action.yml`.
fn step(runner: &Sandbox, name: &str, variables: &str) -> Run {
    let action = page("action.yml");
    let (_, step) = action.split_once(&format!("- name: {name}\n")).unwrap();
    let line = step.lines().find_map(|line| line.trim().strip_prefix("run: ")).unwrap();
    runner.shell(&format!(": >output; export GITHUB_ACTIONS=true {variables}; {line}"))
}

fn output(runner: &Sandbox, name: &str) -> Option<String> {
    runner
        .text("output")
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

/// Packs a release as `release.yml` does, and serves it as GitHub does, behind a redirect.
fn with_release() -> (Sandbox, Server) {
    let runner = runner(Sandbox::new());
    runner.write_program(&format!("release/{NAME}/bin/tfdoctor"), "echo released");
    runner
        .shell(&format!("cd release; tar -czf {NAME}.tar.gz {NAME}; sha256sum ./*.tar.gz >SHA256SUMS"))
        .exits(0);
    let release = runner.path("release");
    let server = Server::start(move |request| {
        if let Some(file) = request.line.strip_prefix(&format!("GET /acme/tfdoctor/releases/download/{TAG}/"))
        {
            return Message {
                headers: vec![("location".into(), format!("/{file}"))],
                ..Message::reply(302, "")
            };
        }
        match std::fs::read(release.join(request.line.trim_start_matches("GET /"))) {
            _ if release.join("denied").exists() => Message::reply(403, ""),
            Ok(bytes) => Message::reply(200, bytes),
            Err(_) => Message::reply(404, "Not Found"),
        }
    });
    (runner.with("GITHUB_SERVER_URL", &server.url), server)
}

#[test]
#[ignore = "needs the engines"]
fn a_release_tag_gets_the_released_binary() {
    let (runner, _server) = with_release();
    step(&runner, "Download tfdoctor", "").exits(0);
    assert_eq!(output(&runner, "key"), None);
    runner.shell("$(cat path)/tfdoctor").exits(0).says("released");
}

#[test]
#[ignore = "needs the engines"]
fn a_download_that_cannot_be_verified_fails_and_asks_for_no_build() {
    for (damage, message) in [
        ("echo >>$(ls *.tar.gz)", "but SHA256SUMS says"),
        ("sed -i s/x86_64/aarch64/ SHA256SUMS", "does not list"),
        ("rm *.tar.gz", "HTTP 404"),
        ("touch denied", "HTTP 403"),
    ] {
        let (runner, _server) = with_release();
        runner.shell(&format!("cd release; {damage}")).exits(0);
        step(&runner, "Download tfdoctor", "").exits(2).says(message);
        assert!(output(&runner, "key").is_none() && !runner.path(INSTALLED).exists(), "{damage}");
    }
}

#[test]
#[ignore = "needs the engines"]
fn anything_else_is_built_under_a_key_that_follows_the_sources() {
    let (runner, _server) = with_release();
    let key = |variables: &str| {
        step(&runner, "Download tfdoctor", variables).exits(0).says("a cached build is used");
        assert!(!runner.path(INSTALLED).exists(), "{variables}");
        output(&runner, "key").unwrap()
    };
    let plain = key("ACTION_REF=main");
    assert_eq!(key("ACTION_REF= ACTION_REPOSITORY="), plain);
    assert_eq!(key("ACTION_REPOSITORY=acme/private"), plain);
    assert_ne!(key("FEATURES=s3"), plain);
    assert_ne!(key("RUNNER_ARCH=ARM"), plain);

    runner
        .shell("mkdir copy; cd $GITHUB_ACTION_PATH; cp -R Cargo.* build.rs src scripts $OLDPWD/copy")
        .exits(0);
    assert_eq!(key("ACTION_REF=main GITHUB_ACTION_PATH=$PWD/copy"), plain);
    runner.shell("echo '# more' >>copy/src/knowledge/providers.toml").exits(0);
    assert_ne!(key("ACTION_REF=main GITHUB_ACTION_PATH=$PWD/copy"), plain);

    runner.write_program("bin/rustup", "echo rustup $*");
    runner.write_program("bin/cargo", "echo cargo $*");
    let rust = env!("CARGO_PKG_RUST_VERSION");
    step(&runner, "Build tfdoctor", "FEATURES=s3")
        .exits(0)
        .says(&format!("rustup toolchain install {rust} "))
        .says(&format!("cargo +{rust} install --locked"))
        .says(&format!("--features s3 --root {} ", runner.path("temp/tfdoctor").display()));
}

#[test]
#[ignore = "needs the engines"]
fn the_inputs_reach_the_check() {
    let runner = runner(Sandbox::of("broken/call-renamed"));
    step(&runner, "Check", "PLAN=plan.json SARIF=out.sarif").exits(1).says("::error ");
    assert!(
        runner.text("summary").contains("missing-move") && runner.text("out.sarif").contains("missing-move")
    );
    runner.write("envs/a/terraform.tfstate", page("fixtures/broken/gap/terraform.tfstate"));
    step(&runner, "Check", "SOURCE=envs RECURSIVE=true FAIL_ON=note").exits(1).says("count-gap");
    step(&runner, "Check", "SOURCE=envs RECURSIVE=true FAIL_ON=error").exits(0).says("count-gap");
}

#[test]
#[ignore = "needs the engines"]
fn each_state_keeps_one_comment_whatever_the_check_finds() {
    let runner = runner(Sandbox::of("broken/call-renamed"));
    runner.write_program("bin/gh", GH);
    let by_person = |id: usize, body: &str| json!({"id": id, "user": {"login": "reviewer"}, "body": body});
    let comments = || list(&serde_json::from_str::<Value>(&runner.text("comments.json")).unwrap()).to_vec();
    let job = |variables: &str, code: i32| {
        step(&runner, "Check", variables).exits(code);
        step(&runner, "Comment", &format!("REPORT={}", output(&runner, "report").unwrap())).exits(0);
        comments().iter().map(|comment| comment["body"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    // Somebody has pasted the same report, marker and all.
    let pasted = runner.run(&["check", "--format", "markdown"]).out;
    runner.write("comments.json", json!([by_person(1, "Why?"), by_person(2, &pasted)]).to_string());

    for (variables, code, says) in [
        ("PLAN=plan.json", 1, "missing-move"),
        ("", 0, "The state is sound"),
        ("PLAN=missing.plan", 2, "missing.plan"),
        ("PLAN=plan.json", 1, "missing-move"),
    ] {
        let bodies = job(variables, code);
        assert!(
            bodies.len() == 3 && bodies[1] == pasted && bodies[2].contains(says),
            "{variables}: {bodies:#?}"
        );
    }
    runner.write("other/terraform.tfstate", page("fixtures/broken/failed-apply/terraform.tfstate"));
    let bodies = job("SOURCE=other", 1);
    assert!(bodies.len() == 4 && bodies[2].contains("missing-move") && bodies[3].contains("duplicate-id"));

    let manual = page("docs/ci.md");
    let recipe = blocks(&manual, "sh").into_iter().find(|block| block.contains("github-comment")).unwrap();
    runner
        .shell(&format!("set -e; ln -s $GITHUB_ACTION_PATH/scripts; cp plan.json saved.tfplan; {recipe}"))
        .exits(1);
    assert!(comments().len() == 4 && comments()[2]["body"] == runner.text("report.md"));

    step(&runner, "Comment", "REPORT=main.tf").exits(2).says("no Markdown report");
    runner.write_program("bin/gh", "echo $* >>calls; exit 1");
    step(&runner, "Comment", "REPORT=summary").exits(1);
    assert_eq!(runner.text("calls").lines().count(), 1, "it posted although it could not list");
}

/// As a local action, so that actionlint also holds the recipe's inputs against `action.yml`.
#[test]
#[ignore = "needs the engines"]
fn the_documented_workflow_is_valid() {
    let (sandbox, manual) = (Sandbox::new(), page("docs/ci.md"));
    let workflow = blocks(&manual, "yaml")[0];
    assert!(workflow.contains("OWNER/tfdoctor@vX.Y.Z"));
    sandbox.write(".github/workflows/plan.yml", workflow.replace("OWNER/tfdoctor@vX.Y.Z", "./"));
    sandbox.write("action.yml", page("action.yml"));
    sandbox.shell(&format!("mkdir .git; {}", tool("bin/actionlint"))).exits(0);
}
