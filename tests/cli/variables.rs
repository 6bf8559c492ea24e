//! `--var` and `--var-file`: where they go, and what a report shows of them.

use serde_json::json;

use crate::stand_in::remote;
use crate::support::report::steps;
use crate::support::{Sandbox, resource, v4};

#[test]
fn variables_reach_the_engine_in_their_order_unless_it_takes_none() {
    let variables = ["check", "--var", "a=1", "--var-file", "x.tfvars", "--var", "a=2"];
    let sandbox = remote("echo \"$*\" >>calls; cat remote.json");
    sandbox.run(&variables).exits(1);
    let file = sandbox.path("x.tfvars").display().to_string();
    assert_eq!(sandbox.text("calls"), format!("state pull -var=a=1 -var-file={file} -var=a=2\n"));

    let refusing =
        "[ $# = 2 ] && exec cat remote.json; echo 'flag provided but not defined: -var' >&2; exit 1";
    remote(refusing).run(&variables).exits(1).says("duplicate-id");
}

#[test]
fn commands_repeat_the_variables_but_no_value() {
    let tainted = json!([{"id": "a", "status": "tainted", "attributes": {"key": "PLANTED-in-state"},
        "sensitive_attributes": [[{"type": "get_attr", "value": "key"}]]}]);
    let sandbox = Sandbox::with_state(&v4([resource("", "t.a", tainted)]));
    let plain = ["size", "api_token", "other"].map(|name| format!("variable \"{name}\" {{}}\n")).concat();
    sandbox.write("main.tf", plain + "variable \"db-pw\" { sensitive = true }\nresource \"t\" \"a\" {}");
    let values = [
        "size=PLANTED0",
        "api_token=PLANTED1",
        "db-pw=PLANTED2",
        "unknown=PLANTED3",
        "other=PLANTED-in-state",
    ];
    let args: Vec<_> = ["check", "--var-file", "x.tfvars"]
        .into_iter()
        .chain(values.iter().flat_map(|value| ["--var", value]))
        .collect();
    sandbox.run(&[&args[..], &["--format", "json"]].concat()).hides("PLANTED");
    let run = sandbox.run(&args).hides("PLANTED").says("terraform plan -var-file=x.tfvars -var");

    let mut commands = steps(&run.out).into_iter().flat_map(|step| step.commands);
    let untaint = commands.find(|command| command.contains("--untaint")).unwrap();
    sandbox.shell(&untaint).says("TF_VAR_size").hides("Repaired");
    let set = "TF_VAR_size=2 TF_VAR_api_token=a TF_VAR_db_pw=b TF_VAR_unknown=c TF_VAR_other=d";
    sandbox.shell(&format!("{set}; {untaint}")).exits(0).says("Repaired");
    sandbox.run(&["check", "--var", "PLANTED"]).exits(2).says("NAME=VALUE").hides("PLANTED");
}
