//! The `cloud` and `remote` backends, against a mock of the few calls that they make for a state.

use std::sync::{Arc, Mutex};

use base64::Engine as _;
use serde_json::{Value, json};

use crate::engine::{CURRENT, Engine, Project};
use crate::remote::{REPAIR, RESOURCES, after_failed_apply};
use crate::servers::{Message, Server};
use crate::support::Sandbox;

const HOST: &str = "hcp.localhost";

struct Hcp {
    server: Server,
    state: Arc<Mutex<Vec<u8>>>,
}

fn record(kind: &str, id: &str, attributes: Value) -> Value {
    json!({"type": kind, "id": id, "attributes": attributes})
}

impl Hcp {
    /// With one workspace, `app`, which is set to this release and has one run with this plan.
    fn start(release: &'static str, state: Vec<u8>, plan: Vec<u8>) -> Self {
        let state = Arc::new(Mutex::new(state));
        let stored = state.clone();
        let server = Server::start(move |request| {
            let workspace = record(
                "workspaces",
                "ws-1",
                json!({"name": "app", "terraform-version": release, "execution-mode": "remote", "operations": true}),
            );

            let download = format!("http://{}/api/v2/download", request.header("host").unwrap());
            let version = record("state-versions", "sv-1", json!({"hosted-state-download-url": download}));
            let document = match request.line.split('?').next().unwrap().rsplit('/').next().unwrap() {
                "ping" => {
                    return Message {
                        headers: vec![("TFP-API-Version".to_owned(), "2.6".to_owned())],
                        ..Message::reply(204, "")
                    };
                }
                "download" => return Message::reply(200, stored.lock().unwrap().clone()),
                "json-output" => return Message::reply(200, plan.clone()),
                "entitlement-set" => {
                    json!({"data": record("entitlement-sets", "org-1", json!({"operations": true}))})
                }
                "app" | "lock" | "unlock" => json!({"data": workspace}),
                "workspaces" => {
                    json!({"data": [workspace], "meta": {"pagination": {"current-page": 1, "total-pages": 1}}})
                }
                "current-state-version" => json!({"data": version}),
                "state-versions" => {
                    let sent: Value = serde_json::from_slice(&request.body).unwrap();
                    let Some(encoded) = sent["data"]["attributes"]["state"].as_str() else {
                        // Engines then send the state in the request itself.
                        let error =
                            json!({"errors": [{"title": "param is missing or the value is empty: state"}]});
                        return Message::reply(422, error.to_string());
                    };
                    *stored.lock().unwrap() =
                        base64::engine::general_purpose::STANDARD.decode(encoded).unwrap();
                    json!({"data": version})
                }
                "run-1" => {
                    let mut run = record(
                        "runs",
                        "run-1",
                        json!({"status": "planned_and_saved", "actions": {"is-confirmable": true}}),
                    );
                    run["relationships"] = json!({"plan": {"data": {"type": "plans", "id": "plan-1"}}, "workspace": {"data": {"type": "workspaces", "id": "ws-1"}}});
                    json!({"data": run, "included": [record("plans", "plan-1", json!({"status": "finished", "has-changes": true})), workspace]})
                }
                _ => return Message::reply(404, ""),
            };
            Message::reply(200, document.to_string())
        });
        Self { server, state }
    }

    fn after_failed_apply(engine: Engine, release: &'static str) -> Self {
        let local = after_failed_apply(engine, "");
        local.plan("");
        Self::start(release, local.read("terraform.tfstate"), local.read("plan.json"))
    }

    /// `block` is how the block starts.
    fn project(&self, engine: Engine, sandbox: Sandbox, block: &str, workspaces: &str) -> Project {
        let mut project = Project::new(engine, sandbox);
        project.write("tfrc", format!("host \"{HOST}\" {{\n services = {{ \"tfe.v2\" = \"{0}/api/v2/\", \"tfe.v2.1\" = \"{0}/api/v2/\" }}\n}}", self.server.url));
        let settings = project.path("tfrc");
        project.sandbox = project.sandbox.with("TF_CLI_CONFIG_FILE", settings.to_str().unwrap());
        let backend = format!(
            "{block} {{\n hostname = \"{HOST}\"\n organization = \"org\"\n token = \"PLANTED\"\n {workspaces}\n}}"
        );
        project.write("main.tf", format!("terraform {{\n{backend}\n}}\n{RESOURCES}"));
        project.init().exits(0);
        project
    }

    fn has_deposed(&self) -> bool {
        String::from_utf8_lossy(&self.state.lock().unwrap()).contains("deposed")
    }
}

#[test]
#[ignore = "needs the engines"]
fn each_way_of_naming_the_workspace_is_checked_and_repaired() {
    let named = "workspaces {\n name = \"app\"\n}";
    for engine in CURRENT.into_iter().chain([Engine::V1_5]) {
        for (block, workspaces) in [("backend \"remote\"", named), ("cloud", named), ("cloud", "")] {
            let hcp = Hcp::after_failed_apply(engine, "latest");
            let sandbox = if workspaces.is_empty() {
                Sandbox::new().with("TF_WORKSPACE", "app")
            } else {
                Sandbox::new()
            };
            let project = hcp.project(engine, sandbox, block, workspaces);
            project.run(&["check", "--recursive"]).exits(1).says("deposed-object").hides("PLANTED");
            project.run(&REPAIR).exits(0);
            assert!(!hcp.has_deposed(), "{engine:?} {block}");
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_remote_plan_is_read_and_another_release_is_pushed_only_on_request() {
    let hcp = Hcp::after_failed_apply(Engine::Terraform, "0.13.7");
    let project = hcp.project(
        Engine::Terraform,
        Sandbox::new().with("TF_CLI_ARGS_init", "-ignore-remote-version"),
        "cloud",
        "workspaces {\n name = \"app\"\n}",
    );
    project.write(
        "saved.plan",
        json!({"remote_plan_format": 1, "run_id": "run-1", "hostname": HOST}).to_string(),
    );
    project.run(&["check", "--plan", "saved.plan"]).exits(1).says("1 to replace");

    let advice = "TF_CLI_ARGS_state_push=-ignore-remote-version";
    project.run(&REPAIR).exits(2).says(advice).says("was not written");
    assert!(hcp.has_deposed());
    project.shell(&format!("{advice} tfdoctor {}", REPAIR.join(" "))).exits(0);
    assert!(!hcp.has_deposed());
}
