//! What is taken for one object across a plan, on plans of providers that the engine suite lacks.

use serde_json::{Value, json};

use crate::support::{Sandbox, lines, list, resource, v4};

/// A state and its plan, built address by address.
#[derive(Default)]
struct Case {
    resources: Vec<Value>,
    changes: Vec<Value>,
    configuration: Value,
}

impl Case {
    fn stored(mut self, address: &str, values: &Value) -> Self {
        let parsed: tfdoctor::address::InstanceAddress = address.parse().unwrap();
        let key: Value =
            serde_json::from_str(parsed.key.to_string().trim_matches(['[', ']'])).unwrap_or_default();
        let instance = json!([{"id": values["id"], "index_key": key, "attributes": values}]);
        let mut entry =
            resource(&parsed.resource.module.to_string(), &parsed.resource.local().to_string(), instance);
        let is_same =
            |other: &&mut Value| ["module", "type", "name"].iter().all(|field| other[field] == entry[field]);
        match self.resources.iter_mut().find(is_same) {
            Some(known) => known["instances"].as_array_mut().unwrap().push(entry["instances"][0].take()),
            None => self.resources.push(entry),
        }
        self
    }

    fn change(mut self, address: &str, actions: &[&str], before: Value, after: Value) -> Self {
        let differs = |name: &&String| !before.is_null() && before[name] != after[name];
        let paths: Vec<_> = after
            .as_object()
            .into_iter()
            .flat_map(|after| after.keys())
            .filter(differs)
            .map(|name| [name])
            .collect();
        let change = json!({"actions": actions, "before": before, "after": after, "after_unknown": {"id": true}, "replace_paths": paths});
        self.changes.push(json!({"address": address, "change": change}));
        if before.is_null() { self } else { self.stored(address, &before) }
    }

    fn delete(self, address: &str, values: Value) -> Self {
        self.change(address, &["delete"], with_id(address, values), Value::Null)
    }

    fn create(self, address: &str, values: Value) -> Self {
        self.change(address, &["create"], Value::Null, values)
    }

    fn replace(self, address: &str, before: Value, after: Value) -> Self {
        self.change(address, &["delete", "create"], with_id(address, before), after)
    }

    /// Sets a field of the last change.
    fn with(mut self, path: &[&str], value: Value) -> Self {
        *path.iter().fold(self.changes.last_mut().unwrap(), |within, step| &mut within[step]) = value;
        self
    }

    /// Gives the last resource's objects a dependency.
    fn needing(mut self, block: &str) -> Self {
        let instances = self.resources.last_mut().unwrap()["instances"].as_array_mut().unwrap();
        instances.iter_mut().for_each(|instance| instance["dependencies"] = json!([block]));
        self
    }

    fn declaring(self, configuration: Value) -> Self {
        Self { configuration, ..self }
    }

    fn sandbox(self) -> Sandbox {
        let stored = self.changes.iter().filter(|change| !change["change"]["before"].is_null());
        let prior: Vec<_> = stored
            .map(|change| json!({"address": change["address"], "values": change["change"]["before"]}))
            .collect();
        let plan = json!({
            "format_version": "1.2", "terraform_version": "1.15.5", "applyable": true, "resource_changes": self.changes,
            "prior_state": {"values": {"root_module": {"resources": prior}}}, "configuration": self.configuration,
        });
        let sandbox = Sandbox::with_state(&v4(self.resources));
        sandbox.write("plan.json", plan.to_string());
        sandbox
    }

    fn lines(self) -> Vec<String> {
        lines(&self.sandbox().findings())
    }

    /// The blocks, on one line.
    fn blocks(self) -> String {
        let blocks = self.sandbox().run(&["check", "--plan", "plan.json", "--format", "hcl"]).exits(1).out;
        blocks.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn with_id(address: &str, mut values: Value) -> Value {
    values
        .as_object_mut()
        .unwrap()
        .entry("id")
        .or_insert(json!(format!("id of {}", address.replace('"', ""))));
    values
}

fn case() -> Case {
    Case::default()
}

fn named(name: &str) -> Value {
    json!({"name": name})
}

const NONE: [&str; 0] = [];

#[test]
fn a_rename_is_found_although_other_values_change_and_not_if_the_name_or_place_does() {
    let renamed = |after: Value| {
        case().delete("t.a", json!({"name": "x", "size": 1, "zone": "z"})).create("t.b", after).lines()
    };
    assert_eq!(renamed(json!({"name": "x", "size": 2, "zone": "z"})), ["error missing-move t.a"]);
    assert_eq!(renamed(json!({"name": "y", "size": 1, "zone": "z"})), NONE);
    assert_eq!(renamed(json!({"name": "x", "size": 1, "zone": "other"})), ["note create-then-delete t.b"]);
}

#[test]
fn a_name_that_the_provider_made_up_or_a_policy_in_another_layout_hides_no_rename() {
    let generated = |expressions: Value| {
        let renamed = case().delete("t.a", named("terraform-2030")).create("t.b", json!({}));
        let declared =
            json!({"root_module": {"resources": [{"address": "t.b", "expressions": expressions}]}});
        renamed.with(&["change", "after_unknown", "name"], json!(true)).declaring(declared).lines()
    };
    assert_eq!(generated(json!({})), ["error missing-move t.a"]);
    assert_eq!(generated(json!({"name": {"references": ["random_pet.new.id"]}})), NONE);
    let key = |policy: &str| {
        case()
            .delete("t.a", json!({"policy": r#"{"a":1,"b":2}"#, "period": 300}))
            .create("t.b", json!({"policy": policy, "period": 0}))
            .lines()
    };
    assert_eq!(key("{\n  \"b\": 2,\n  \"a\": 1\n}\n"), ["error missing-move t.a"]);
    assert_eq!(key(r#"{"a":1,"b":3}"#), NONE);
}

#[test]
fn names_with_a_random_suffix_follow_the_keys_in_them_into_a_module() {
    let case = [("red", "a1b2"), ("blue", "c3d4")].into_iter().enumerate().fold(
        case(),
        |case, (index, (team, hex))| {
            let name = format!("{team}-{hex}");
            case.delete(&format!("random_id.s[{index}]"), json!({"id": hex, "byte_length": 2}))
                .delete(&format!("t.b[{index}]"), json!({"arn": format!("arn:{name}"), "name": name}))
                .needing("random_id.s")
                .create(&format!("module.m[\"{team}\"].random_id.suffix"), json!({"byte_length": 2}))
                .create(&format!("module.m[\"{team}\"].t.this"), json!({}))
                .with(&["change", "after_unknown", "name"], json!(true))
        },
    );
    let this = json!({"address": "t.this", "expressions": {"name": {"references": ["random_id.suffix"]}}});
    let module = json!({"resources": [this, {"address": "random_id.suffix"}]});
    let blocks = case.declaring(json!({"root_module": {"module_calls": {"m": {"module": module}}}})).blocks();
    assert_eq!(blocks.matches("moved").count(), 4, "{blocks}");
    assert!(blocks.contains(r#"from = random_id.s[1] to = module.m["blue"].random_id.suffix"#), "{blocks}");
}

#[test]
fn an_object_is_not_moved_to_another_provider_configuration() {
    let configuration = json!({
        "provider_config": {"null.west": {"alias": "west"}},
        "root_module": {"resources": [{"address": "t.b", "provider_config_key": "null.west"}]},
    });
    assert_eq!(
        case().delete("t.a", named("x")).create("t.b", named("x")).declaring(configuration).lines(),
        NONE
    );
}

#[test]
fn a_version_that_goes_from_one_stage_to_the_next_is_no_shift() {
    let release = |version: &str| json!({"release": version});
    let promoted = |prod: &str, staging: &str| {
        case().replace(prod, release("1"), release("2")).replace(staging, release("2"), release("3")).lines()
    };
    assert_eq!(promoted("t.a[\"prod\"]", "t.a[\"staging\"]"), NONE);
    assert_eq!(promoted("t.prod", "t.staging"), NONE);
    assert_eq!(promoted("t.a[\"0\"]", "t.a[\"1\"]"), ["error count-shift t.a"]);
}

#[test]
fn a_block_never_moves_what_is_still_declared() {
    let toggled = || case().delete("t.plain[0]", named("x")).create("t.scaled[0]", named("x"));
    assert_eq!(toggled().blocks(), "moved { from = t.plain to = t.scaled }");
    let declared = json!({"root_module": {"resources": [{"address": "t.plain"}]}});
    assert_eq!(toggled().declaring(declared).blocks(), "moved { from = t.plain[0] to = t.scaled[0] }");
}

#[test]
fn a_renamed_call_with_a_renamed_resource_takes_two_blocks() {
    let upgrade = ["a", "b"].into_iter().fold(case(), |case, name| {
        case.delete(&format!("module.old.t.{name}"), named(name))
            .create(&format!("module.new.t.{name}"), named(name))
    });
    assert_eq!(
        upgrade.delete("module.old.t.c", named("c")).create("module.new.t.d", named("c")).blocks(),
        "moved { from = module.old to = module.new } moved { from = module.new.t.c to = module.new.t.d }"
    );
}

#[test]
fn a_type_that_cannot_be_moved_is_removed_and_imported() {
    let namespace = |id: &str| {
        let metadata = json!([{"name": "shop"}]);
        case()
            .delete("kubernetes_namespace.a", json!({"id": id, "metadata": metadata}))
            .create("kubernetes_namespace_v1.a", json!({"metadata": metadata}))
    };
    assert_eq!(namespace("shop").lines(), ["error missing-move kubernetes_namespace.a"]);
    assert_eq!(
        namespace("${x}\"").blocks(),
        r#"removed { from = kubernetes_namespace.a lifecycle { destroy = false } } import { to = kubernetes_namespace_v1.a id = "$${x}\"" }"#
    );
    // The block would let go of the second one too, which is meant to be destroyed.
    let other = json!({"metadata": [{"name": "other"}]});
    assert_eq!(namespace("shop").delete("kubernetes_namespace.a[1]", other).blocks(), "");
}

#[test]
fn a_refactor_takes_in_what_it_explains_unless_it_is_ignored() {
    let bucket = || json!({"bucket": "logs"});
    let sandbox = case().delete("aws_s3_bucket.a", bucket()).create("aws_s3_bucket.b", bucket()).sandbox();
    assert_eq!(lines(&sandbox.findings()), ["error missing-move aws_s3_bucket.a"]);
    let ignoring = sandbox.report(&["check", "--plan", "plan.json", "--ignore", "missing-move"]);
    assert_eq!(
        lines(list(&ignoring["findings"])),
        ["error create-then-delete aws_s3_bucket.b", "error data-loss aws_s3_bucket.a"]
    );
}

#[test]
fn data_is_lost_by_force_on_request_or_by_removal() {
    let replaced = |name: &str| case().replace(name, json!({"encrypted": false}), json!({"encrypted": true}));
    for name in [
        "aws_db_instance.a",
        "azurerm_storage_account.a",
        "google_sql_database_instance.a",
        "kubernetes_persistent_volume_claim_v1.a",
    ] {
        replaced(name)
            .sandbox()
            .run(&["check", "--plan", "plan.json", "--fail-on", "error"])
            .exits(1)
            .says("because of `encrypted`");
        assert_eq!(
            replaced(name).with(&["action_reason"], json!("replace_by_request")).lines(),
            [format!("warning data-loss {name}")]
        );
        assert_eq!(case().delete(name, json!({})).lines(), [format!("error data-loss {name}")]);
    }
    assert_eq!(case().delete("aws_cloudwatch_log_group.a", json!({"skip_destroy": true})).lines(), NONE);
    let sandbox = replaced("acme_ledger.a").sandbox();
    assert_eq!(lines(&sandbox.findings()), NONE);
    sandbox.write("tfdoctor.toml", "holds-data = [\"acme_*\"]");
    assert_eq!(lines(&sandbox.findings()), ["error data-loss acme_ledger.a"]);
}

#[test]
fn a_natural_key_comes_from_the_identity_in_the_plan_or_the_schemas() {
    let collision = || {
        let values = |size: u32| json!({"table": "t", "index": "i", "size": size});
        case().change("t.a", &["create", "delete"], with_id("t.a", values(1)), values(2))
    };
    assert_eq!(collision().lines(), NONE);
    let identity = |parts: Value| collision().with(&["change", "before_identity"], parts).lines();
    assert_eq!(
        identity(json!({"account_id": "1", "table": "t", "index": "i"})),
        ["error create-then-delete t.a"]
    );
    assert_eq!(identity(json!({"table": "t", "size": 1})), NONE);
    assert_eq!(identity(json!({"table": "t", "id": "x"})), NONE);

    let (sandbox, text) = (collision().sandbox(), json!({"type": "string"}));
    let attributes = json!({"id": text, "table": text, "index": text, "size": {"type": "number"}});
    let provider = json!({
        "resource_schemas": {"t": {"version": 0, "block": {"attributes": attributes}}},
        "resource_identity_schemas": {"t": {"version": 0, "attributes": {"table": text, "index": text}}},
    });
    sandbox.write(
        "schemas.json",
        json!({"format_version": "1.0", "provider_schemas": {"hashicorp/null": provider}}).to_string(),
    );
    assert_eq!(lines(&sandbox.findings()), ["error create-then-delete t.a"]);
}

#[test]
fn deleting_one_of_two_probable_owners_passes_the_gate() {
    let owner = |size: u32| json!({"id": "x", "size": size});
    let deleted =
        |size| case().delete("t.a", owner(1)).change("t.b", &["no-op"], owner(size), owner(size)).lines();
    assert_eq!(deleted(2), ["warning shared-object t.a"]);
    assert_eq!(deleted(1), ["error shared-object t.a"]);
}

#[test]
fn a_provider_that_finds_none_of_its_objects_has_the_wrong_account() {
    for (lost, expected) in [(3, "error lost-by-refresh t.a[0]"), (2, "warning deleted-outside t.a[0]")] {
        let (address, values) =
            (|index| format!("t.a[{index}]"), |index| json!({"id": format!("i-{index}")}));
        let sandbox = (0..3)
            .fold(case(), |case, index| match index < lost {
                true => case.stored(&address(index), &values(index)).create(&address(index), json!({})),
                false => case.change(&address(index), &["no-op"], values(index), values(index)),
            })
            .sandbox();
        let mut plan: Value = serde_json::from_slice(&sandbox.read("plan.json")).unwrap();
        plan["resource_drift"] = (0..lost).map(|index| json!({"address": address(index), "change": {"actions": ["delete"], "before": values(index)}})).collect();
        sandbox.write("plan.json", plan.to_string());
        assert_eq!(lines(&sandbox.findings())[0], expected);
    }
}

#[test]
fn a_plan_that_recreates_what_the_backup_of_a_missing_state_holds_is_an_error() {
    let sandbox = case().create("t.a", named("x")).sandbox();
    sandbox.write("main.tf", "resource \"t\" \"a\" {}");
    std::fs::remove_file(sandbox.path("terraform.tfstate")).unwrap();
    assert_eq!(lines(&sandbox.findings()), ["note empty-state -"]);
    sandbox.write("terraform.tfstate.backup", v4([crate::support::single("t.a")]).to_string());
    assert_eq!(lines(&sandbox.findings()), ["error empty-state -"]);
}
