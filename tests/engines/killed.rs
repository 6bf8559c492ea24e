//! A real apply of many AWS types is killed, and the report is followed to its end.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::aws::Aws;
use crate::engine::{Engine, Project};
use crate::servers::Message;
use crate::support::report::{LOG_IS_OWN, Step, assume_own_log, steps};
use crate::support::{Run, Sandbox, list, repository};

/// All but the group, whose create gets no answer.
const CREATED: usize = 31;

/// The answers that a person would find, in the order in which they come up.
const FACTS: [&str; 4] = ["If it is dead:", "If it exists:", "If it still exists:", "If it is deleted:"];

fn kill_an_apply(aws: &Aws, engine: Engine) -> Project {
    // Hardly any run stores its state at just the right moment, and this one never does.
    let sandbox =
        Sandbox::new().with("AWS_ENDPOINT_URL", &aws.proxy.url).with("TF_STATE_PERSIST_INTERVAL", "3600");
    let project = Project::new(engine, sandbox);
    project.write("main.tf", std::fs::read(repository("fixtures/stacks/many-types.tf")).unwrap());
    project.write("backend.tf", format!("terraform {{\n{}\n}}\n", aws.backend(engine, "")));
    project.init_with_aws();

    let (is_killed, has_group) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let (killed, group) = (is_killed.clone(), has_group.clone());
    aws.intercept(move |request, pass| {
        // Terraform 1.5 has no such setting, so what it stores, and the digest of that, are dropped.
        let is_digest = String::from_utf8_lossy(&request.body).contains(r#""Digest""#);
        if engine == Engine::V1_5 && (is_digest || request.line.starts_with("PUT /states/app.tfstate")) {
            return Message::reply(200, "");
        }
        let reply = pass();
        if request.body.starts_with(b"Action=CreateGroup&") {
            group.store(true, Ordering::SeqCst);
            while !killed.load(Ordering::SeqCst) {
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
        }
        reply
    });
    project.kill_apply("", |log| {
        log.matches("Creation complete").count() >= CREATED && has_group.load(Ordering::SeqCst)
    });
    is_killed.store(true, Ordering::SeqCst);
    aws.stop_intercepting();
    project
}

fn ask(aws: &Aws, service: &str, action: &str) -> String {
    let version = if service == "iam" { "2010-05-08" } else { "2016-11-15" };
    String::from_utf8(aws.call(service, "POST /", None, &format!("Version={version}&Action={action}")).body)
        .unwrap()
}

/// How many objects the mock has of each type whose create makes a second one without complaint.
fn census(aws: &Aws) -> [usize; 8] {
    let ec2 = |action: &str, tag: &str| ask(aws, "ec2", action).matches(tag).count();
    let get = |service, line, target: Option<&str>, body| {
        String::from_utf8(aws.call(service, line, target.map(str::to_owned), body).body).unwrap()
    };
    [
        ec2("DescribeVpcs", "<vpcId>"),
        ec2("DescribeSubnets", "<subnetId>"),
        ec2("DescribeInternetGateways", "<internetGatewayId>"),
        ec2("DescribeRouteTables", "<routeSet>"),
        ec2("DescribeAddresses", "<allocationId>"),
        ask(aws, "iam", "ListAccessKeys&UserName=ci").matches("<AccessKeyId>").count(),
        get("apigateway", "GET /restapis", None, "").matches("\"api\"").count(),
        get(
            "cognito-idp",
            "POST /",
            Some("AWSCognitoIdentityProviderService.ListUserPools"),
            "{\"MaxResults\": 9}",
        )
        .matches("\"people\"")
        .count(),
    ]
}

fn is_apply(command: &str) -> bool {
    command.trim_start_matches("TF_WORKSPACE=default ").split(' ').nth(1) == Some("apply")
}

/// The step to take: blocks or a command that is recommended, or else a fact's, but an apply last.
fn choose(report: &Run, done: &[String]) -> Step {
    let all = steps(&report.out);
    let fitting = all.iter().filter(|step| {
        let text = assume_own_log(step);
        let is_fact = FACTS.iter().any(|fact| text.starts_with(fact))
            && !done.contains(&format!("{} {}", step.heading, step.text));
        text.starts_with("Do this:") || is_fact
    });
    let applies = |step: &&Step| step.commands.iter().any(|command| is_apply(command));
    fitting
        .min_by_key(|step| (applies(step), step.blocks.is_empty()))
        .unwrap_or_else(|| panic!("no step fits:\n{}", report.out))
        .clone()
}

/// Returns the addresses of the findings in which a person had to answer or to act.
fn follow(aws: &Aws, project: &Project, evidence: &str) -> BTreeSet<String> {
    let check = format!("tfdoctor check --log run.log {evidence}");
    let (mut report, mut done, mut persons) = (project.shell(&check), Vec::new(), BTreeSet::new());
    loop {
        assert!(done.len() < 12, "it does not end: {done:#?}\n{}", report.out);
        let step = choose(&report, &done);
        done.push(format!("{} {}", step.heading, step.text));
        if assume_own_log(&step).starts_with("If ") {
            persons.insert(
                step.heading
                    .split([' ', '[', ']'])
                    .rfind(|word| !word.is_empty() && !word.starts_with('('))
                    .unwrap()
                    .to_owned(),
            );
        }
        if step.text.contains("Delete it by hand") {
            let key = report
                .out
                .split("(id \"")
                .map(|rest| rest.split('"').next().unwrap())
                .find(|id| id.starts_with("AKIA"))
                .unwrap();
            ask(aws, "iam", &format!("DeleteAccessKey&UserName=ci&AccessKeyId={key}"));
            continue;
        }
        project.write(
            "imports.tf",
            [project.read_if_there("imports.tf").unwrap_or_default(), step.blocks.into_bytes()].concat(),
        );
        report = match step.commands.first() {
            Some(apply) if is_apply(apply) => {
                project.shell(apply).exits(0).says(" 0 destroyed");
                return persons;
            }
            Some(plan) if plan.contains("tfdoctor check") => project.shell(plan),
            Some(unlock) => project.shell(&format!("TF_CLI_ARGS_force_unlock=-force {unlock} && {check}")),
            None => project.shell(&check),
        };
    }
}

#[test]
#[ignore = "needs the engines"]
fn rehearsed_imports_bring_back_what_a_killed_terraform_lost() {
    recover_live(Engine::Terraform);
}

#[test]
#[ignore = "needs the engines"]
fn rehearsed_imports_bring_back_what_a_killed_terraform_1_5_lost() {
    recover_live(Engine::V1_5);
}

#[test]
#[ignore = "needs the engines"]
fn rehearsed_imports_bring_back_what_a_killed_opentofu_lost() {
    recover_live(Engine::Tofu);
}

/// One run gives all the blocks, while the dead run's lock is still held.
fn recover_live(engine: Engine) {
    let aws = Aws::start();
    let project = kill_an_apply(&aws, engine);
    let made = census(&aws);
    let live = ["check", "--live", "--log", "run.log", "--report", "hcl=imports.tf"];
    let report = project.report(&live);
    let findings = list(&report["findings"]);
    let left = findings
        .iter()
        .filter(|finding| finding["exists"] != true)
        .filter_map(|finding| finding["address"].as_str());
    assert_eq!(
        Vec::from_iter(left),
        ["aws_iam_access_key.ci", "null_resource.hook", "random_password.database"],
        "{report:#}"
    );
    assert!(!project.text("imports.tf").replace(&format!("# Only if {LOG_IS_OWN}."), "").contains('#'));

    let advice = findings.iter().find(|finding| finding["rule"] == "state-locked").unwrap()["advice"]
        .as_str()
        .unwrap();
    project
        .shell(&format!("TF_CLI_ARGS_force_unlock=-force {}", advice.rsplit_once("Run: ").unwrap().1))
        .exits(0);
    let key = findings
        .iter()
        .find_map(|finding| finding["message"].as_str()?.split('"').find(|id| id.starts_with("AKIA")));
    ask(&aws, "iam", &format!("DeleteAccessKey&UserName=ci&AccessKeyId={}", key.unwrap()));
    project.tf("apply -auto-approve").exits(0).says("29 imported, 3 added").says(" 0 destroyed");
    project.tf("plan -detailed-exitcode").exits(0);
    assert_eq!(census(&aws), made);
}

fn recover(engine: Engine, evidence: impl Fn(&Project) -> &'static str) {
    let aws = Aws::start();
    let project = kill_an_apply(&aws, engine);
    let made = census(&aws);
    assert!(made.iter().all(|number| *number > 0), "{made:?}");
    project.run(&["check"]).exits(1).says("state-locked").says("check again with its output, as --log FILE");
    let findings = project.report(&["fix", "--dry-run", "--log", "run.log"])["findings"].clone();
    let named = list(&findings).iter().filter_map(|finding| finding["address"].as_str()?.split('.').next());
    assert_eq!(named.collect::<BTreeSet<_>>().len(), 30);

    let persons = follow(&aws, &project, evidence(&project));
    assert_eq!(Vec::from_iter(persons), ["aws_iam_access_key.ci", "aws_iam_group.slow", "state-locked"]);
    project.tf("plan -detailed-exitcode").exits(0);
    assert_eq!(census(&aws), made);
    assert!(!project.pulled().to_string().contains(r#""result":"none""#));
    project.run(&["check"]).exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn what_a_killed_terraform_lost_is_brought_back_by_id_and_by_identity() {
    recover(Engine::Terraform, |project| {
        project.write("schemas.json", project.tf("providers schema -json").exits(0).out);
        "--schemas schemas.json"
    });
}

#[test]
#[ignore = "needs the engines"]
fn what_a_killed_opentofu_lost_is_brought_back_by_id_alone() {
    recover(Engine::Tofu, |_| "");
}
