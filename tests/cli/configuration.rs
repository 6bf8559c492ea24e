//! What the configuration and the plan add.

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, lines, list, pretty, resource, single, strings, v4};

fn dangling(module: &str, target: &str) -> Sandbox {
    Sandbox::with_state(&v4([resource(module, "t.user", json!([{"id": "u", "dependencies": [target]}]))]))
}

#[test]
fn a_dangling_edge_is_a_warning_only_if_its_target_must_exist() {
    for (file, target, level) in [
        ("main.tf", "resource \"t\" \"x\" {}", "warning"),
        ("main.tf", "resource \"t\" \"x\" { count = 2 }", "warning"),
        ("main.tf.json", r#"{"resource": {"t": {"x": {}}}}"#, "warning"),
        ("main.tofu", "resource \"t\" \"x\" {}", "warning"),
        ("main.tf", "\u{feff}resource \"t\" \"x\" {\r\n}\r\n", "warning"),
        ("main.tf", "resource \"t\" \"x\" { count = var.n }", ""),
        ("main.tf", "resource \"t\" \"x\" { for_each = {} }", ""),
        ("main.tofu", "resource \"t\" \"x\" {\n lifecycle { enabled = false }\n}", ""),
        ("main.tf", "resource \"t\" \"other\" {}", "note"),
    ] {
        let sandbox = dangling("", "t.x");
        sandbox.write(file, target);
        let expected = (!level.is_empty()).then(|| format!("{level} dangling-dependency t.user"));
        assert_eq!(lines(&sandbox.findings()), Vec::from_iter(expected), "{target}");
        sandbox.run(&["check", "--no-root-module"]).exits(0);
    }
}

#[test]
fn an_override_file_and_a_moved_block_are_respected() {
    let sandbox = dangling("", "t.x");
    sandbox.write("main.tf", "resource \"t\" \"x\" {}");
    for (file, text) in [
        ("a_override.tf", "resource \"t\" \"x\" { count = 0 }"),
        ("moved.tf", "moved {\n from = t.user\n to = t.x\n}"),
    ] {
        let sandbox = sandbox.copy();
        sandbox.write(file, text);
        sandbox.run(&["check"]).exits(0);
    }
}

#[test]
fn child_modules_are_found_through_the_manifest() {
    let sandbox = dangling("module.m[\"k\"]", "module.m.t.x");
    sandbox.write("main.tf", "module \"m\" {\n source = \"example/m/t\"\n for_each = var.keys\n}");
    sandbox.write(".terraform/modules/m/main.tf", "resource \"t\" \"x\" {}\nresource \"t\" \"user\" {}");
    sandbox.run(&["check"]).exits(0);
    sandbox.write(
        ".terraform/modules/modules.json",
        r#"{"Modules": [{"Key": "m", "Source": "example/m/t", "Dir": ".terraform/modules/m"}]}"#,
    );
    sandbox.run(&["check"]).exits(1).says("which the configuration declares");
}

#[test]
fn a_stray_file_is_not_judged_by_an_unrelated_configuration() {
    let sandbox = Sandbox::of("broken/provider-block-left-with-module");
    sandbox.write("main.tf", "resource \"t\" \"unrelated\" {}");
    sandbox.write("pulled.tfstate", sandbox.read(STATE));
    sandbox.run(&["check", "pulled.tfstate"]).exits(0);
    sandbox.run(&["check", "pulled.tfstate", "--root-module", "."]).exits(1).says("missing-provider");
}

fn offers(finding: &Value) -> Vec<String> {
    list(&finding["repairs"]).iter().map(|repair| strings(&repair["args"]).join(" ")).collect()
}

#[test]
fn the_configuration_narrows_the_choice() {
    assert_eq!(
        offers(&Sandbox::of("broken/one-object-two-names").findings()[0]),
        ["--forget local_file.almanac"]
    );
    assert_eq!(
        offers(&Sandbox::of("broken/loop-with-stale-edge").findings()[0]),
        ["--drop-dependency null_resource.a null_resource.b"]
    );

    let sandbox = Sandbox::of("broken/legacy-provider-unqualified");
    sandbox.write(
        ".terraform.lock.hcl",
        "provider \"registry.terraform.io/example/null\" {\n version = \"1.0.0\"\n}\n",
    );
    assert!(offers(&sandbox.findings()[0])[0].contains("example/null"));

    let sandbox = Sandbox::of("broken/one-object-two-names");
    sandbox.write("removed.tf", "removed {\n from = local_file.almanac\n lifecycle { destroy = false }\n}");
    assert_eq!(lines(&sandbox.findings()), ["note shared-object local_file.almanac"]);
}

#[test]
fn a_plan_of_another_state_or_a_stale_one_is_refused() {
    let sandbox = Sandbox::of("broken/count-shift-v4");
    sandbox.write("other.json", Sandbox::of("healthy/count-shift-growing").read("plan.json"));
    sandbox.run(&["check", "--plan", "other.json"]).exits(2).says("belongs to another state");
    sandbox.apply(&sandbox.findings()[0]["repairs"][0]);
    sandbox.run(&["check", "--plan", "plan.json"]).exits(2).says("the plan is stale");
}

#[test]
fn valid_expressions_that_the_parser_refuses_silence_nothing() {
    let chain = vec!["var.a == 1"; 200].join(" || ");
    for expression in [
        "{ for k in var.x : k => k == \"}\" # a comment\n ? \"${f(\"a\")}\" : <<-T\n  ) \"\n  T\n}",
        "[for k in var.x : k\n ? 1 : 2]",
        &chain,
    ] {
        for newline in ["\n", "\r\n"] {
            let sandbox = Sandbox::with_state(&v4([single("t.a")]));
            let text =
                format!("locals {{\n a = {expression}\n}}\nresource \"t\" \"a\" {{ for_each = local.a }}\n");
            sandbox.write("main.tf", text.replace('\n', newline));
            assert_eq!(lines(&sandbox.findings()), ["warning key-mismatch t.a"], "{expression}");
            sandbox.run(&["check"]).says(&format!("main.tf:{}", text.lines().count()));
        }
    }
}

#[test]
fn only_opentofu_forgets_by_default_and_moves_a_call_that_gains_count() {
    for (engine, shared, counted) in [
        ("terraform", "warning shared-object t.old", &["warning key-mismatch module.m"][..]),
        ("tofu", "note shared-object t.old", &[]),
    ] {
        let owner = |name| resource("", name, json!([{"id": "x"}]));
        let sandbox = Sandbox::with_state(&v4([owner("t.old"), owner("t.new")]));
        sandbox.write(
            ".terraform.lock.hcl",
            format!("# This file is maintained automatically by \"{engine} init\".\n"),
        );
        sandbox.write("main.tf", "resource \"t\" \"new\" {}\nremoved { from = t.old }\n");
        assert_eq!(lines(&sandbox.findings()), [shared]);

        sandbox.write(STATE, pretty(&v4([resource("module.m", "t.a", json!([{"id": "x"}]))])));
        sandbox.write("main.tf", "module \"m\" {\n source = \"./m\"\n count = 1\n}\n");
        sandbox.write("m/main.tf", "resource \"t\" \"a\" {}\n");
        assert_eq!(lines(&sandbox.findings()), counted);
    }
}
