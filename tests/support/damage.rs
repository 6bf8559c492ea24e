//! Ways to damage a healthy state, each with the rule that must notice it on a current engine.
//!
//! The healthy states have `null_resource.a`, `null_resource.b` with two members that depend on it,
//! `null_resource.c` in a module, and an output `o`.

use serde_json::{Value, json};

use super::{NULL_PROVIDER, V3Entry, pretty, resource, utf16};

pub struct Damage {
    pub name: String,
    /// None if current engines mind so little that there is nothing to report.
    pub rule: Option<&'static str>,
    pub bytes: Vec<u8>,
}

struct Catalogue<'c> {
    healthy: &'c Value,
    all: Vec<Damage>,
}

impl Catalogue<'_> {
    fn bytes(&mut self, rule: &'static str, name: &str, bytes: impl Into<Vec<u8>>) {
        self.all.push(Damage {
            name: name.to_owned(),
            rule: Some(rule).filter(|rule| !rule.is_empty()),
            bytes: bytes.into(),
        });
    }

    fn edit(&mut self, rule: &'static str, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut state = self.healthy.clone();
        edit(&mut state);
        self.bytes(rule, name, pretty(&state));
    }

    /// Sets each `(pointer, value)` in turn, one damage each.
    fn set(&mut self, rule: &'static str, changes: &[(&str, Value)]) {
        for (pointer, value) in changes {
            self.edit(rule, &format!("{pointer} = {value}"), |state| *slot(state, pointer) = value.clone());
        }
    }

    fn unset(&mut self, rule: &'static str, pointer: &str) {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.edit(rule, &format!("no {pointer}"), |state| {
            drop(slot(state, parent).as_object_mut().unwrap().remove(key))
        });
    }

    fn push(&mut self, rule: &'static str, name: &str, pointer: &str, item: Value) {
        self.edit(rule, name, |state| slot(state, pointer).as_array_mut().unwrap().push(item));
    }

    fn replace(&mut self, rule: &'static str, from: &str, to: &str) {
        let text = pretty(self.healthy);
        assert!(text.contains(from), "{from}");
        self.bytes(rule, &format!("{from} -> {to}"), text.replacen(from, to, 1));
    }

    fn of_any_format(&mut self) {
        let text = pretty(self.healthy);
        self.bytes("text-encoding", "byte order mark", format!("\u{feff}{text}"));
        self.bytes("text-encoding", "UTF-16", utf16(&text, u16::to_le_bytes));
        self.bytes("wrapped-json", "leading log line", format!("starting\n{text}"));
        self.bytes("broken-json", "truncated", &text[..text.len() - 4]);
        self.bytes("", "CRLF", text.replace('\n', "\r\n"));
        self.replace("", "\"serial\"", "\"SERIAL\"");
        self.replace("duplicate-key", "\"serial\":", "\"serial\": 0, \"serial\":");
        self.set(
            "invalid-header",
            &[
                ("/serial", json!(-1)),
                ("/serial", json!("5")),
                ("/serial", json!(5.0)),
                ("/lineage", json!("")),
            ],
        );
        self.set("invalid-field", &[("/terraform_version", json!("banana")), ("/lineage", json!(5))]);
        self.set("", &[("/unknown", json!({"kept": true}))]);
        self.unset("invalid-field", "/version");
    }
}

/// The value at a JSON pointer, which is created if an object lacks it.
fn slot<'v>(value: &'v mut Value, pointer: &str) -> &'v mut Value {
    pointer.split('/').skip(1).fold(value, |value, step| match step.parse::<usize>() {
        Ok(index) => &mut value[index],
        Err(_) => &mut value[step],
    })
}

fn changed(value: &Value, pointer: &str, new: Value) -> Value {
    let mut value = value.clone();
    *slot(&mut value, pointer) = new;
    value
}

pub fn healthy_v4(version: &str, provider: &str) -> Value {
    let member = |index: u32| json!({"index_key": index, "id": format!("2{index}"), "dependencies": ["null_resource.a"]});
    let mut resources = [
        resource("", "null_resource.a", json!([{"id": "1"}])),
        resource("", "null_resource.b", json!([member(0), member(1)])),
        resource("module.m[\"k.1\"]", "null_resource.c", json!([{"id": "3"}])),
    ];
    resources.iter_mut().for_each(|resource| resource["provider"] = json!(provider));
    resources[1]["each"] = json!("list");
    let state = changed(&super::v4(resources), "/outputs/o", json!({"value": "x", "type": "string"}));
    changed(&state, "/terraform_version", json!(version))
}

pub fn healthy_v3() -> Value {
    let root: &[V3Entry<'_>] = &[
        ("null_resource.a", "1", &[]),
        ("null_resource.b.0", "20", &["null_resource.a"]),
        ("null_resource.b.1", "21", &["null_resource.a"]),
    ];
    let state = super::v3(&[("", root), ("m", &[("null_resource.c", "3", &[])])]);
    changed(&state, "/modules/0/outputs/o", json!({"sensitive": false, "type": "string", "value": "x"}))
}

pub fn of_v4(healthy: &Value) -> Vec<Damage> {
    const C: &str = "/resources/2/instances/0";
    let mut all = Catalogue { healthy, all: Vec::new() };
    let (entry, object) = (&healthy["resources"][2], healthy.pointer(C).unwrap());
    let on_object = |all: &mut Catalogue<'_>, rule, field: &str, values: &[Value]| {
        values.iter().for_each(|value| all.set(rule, &[(&format!("{C}/{field}"), value.clone())]));
    };
    all.of_any_format();
    all.bytes("wrapped-json", "trailing bytes", pretty(healthy) + "done\n");

    let deposed = changed(&changed(object, "/deposed", json!("aaaaaaaa")), "/attributes/id", json!("4"));
    all.push("duplicate-address", "identical instance", "/resources/2/instances", object.clone());
    all.push(
        "duplicate-address",
        "different instance",
        "/resources/2/instances",
        changed(object, "/attributes/id", json!("4")),
    );
    all.push("duplicate-address", "identical entry", "/resources", entry.clone());
    all.push(
        "duplicate-address",
        "entry in a respelled module",
        "/resources",
        changed(entry, "/module", json!("module.m[ \"\\u006b.1\" ]")),
    );
    all.set(
        "duplicate-address",
        &[(
            "/resources/2/instances",
            json!([object, deposed, changed(&deposed, "/attributes/id", json!("5"))]),
        )],
    );
    all.set("duplicate-address", &[("/resources/1/instances/0/index_key", json!(1.7))]);
    all.push(
        "split-resource",
        "split entry",
        "/resources",
        changed(&healthy["resources"][1], "/instances", json!([changed(object, "/index_key", json!(2))])),
    );
    all.replace(
        "duplicate-key",
        "\"serial\":",
        &format!("\"resources\": [{}], \"serial\":", changed(entry, "/name", json!("d"))),
    );

    all.push("null-record", "null resource", "/resources", Value::Null);
    all.push("null-record", "null beside an instance without a key", "/resources/2/instances", Value::Null);
    all.push("null-record", "null beside members", "/resources/1/instances", Value::Null);
    all.set("null-record", &[("/outputs/p", Value::Null)]);
    all.push(
        "empty-resource",
        "no instances",
        "/resources",
        changed(&changed(entry, "/name", json!("d")), "/instances", json!([])),
    );

    let modules = ["m", "module.m[1.5]", "module.1m", "module.m.extra"]
        .map(|module| ("/resources/2/module", json!(module)));
    all.set("invalid-address", &modules);
    all.set(
        "invalid-address",
        &[
            ("/resources/1/mode", json!("ephemeral")),
            ("/resources/2/name", json!("1 c")),
            ("/resources/2/name", json!(5)),
        ],
    );
    all.set("invalid-address", &[("/resources/1/instances/1/index_key", json!(1.7))]);
    all.unset("invalid-address", "/resources/2/mode");
    on_object(&mut all, "invalid-address", "index_key", &[json!(true), json!([0]), json!({"a": 1})]);
    all.set(
        "mixed-keys",
        &[
            ("/resources/1/instances/1/index_key", json!(-1)),
            ("/resources/1/instances/1/index_key", json!("x")),
        ],
    );
    all.unset("mixed-keys", "/resources/1/instances/1/index_key");

    let provider = entry["provider"].as_str().unwrap();
    let providers = [
        "null",
        "",
        "provider[null]",
        "provider[\"a/b/c/d\"]",
        &format!("module.m[0].{provider}"),
        &format!("{provider}.a.b"),
    ];
    all.set("invalid-provider", &providers.map(|provider| ("/resources/2/provider", json!(provider))));
    all.unset("invalid-provider", "/resources/2/provider");
    all.edit("invalid-provider", "provider on the instance only", |state| {
        *slot(state, &format!("{C}/provider")) =
            state["resources"][2].as_object_mut().unwrap().remove("provider").unwrap();
    });
    all.set("legacy-provider", &[("/resources/2/provider", json!("provider.null"))]);
    all.set("", &[("/resources/2/provider", json!(NULL_PROVIDER)), ("/resources/1/each", json!("set"))]);

    let refused = [
        "foo",
        "null_resource.b[0]",
        "null_resource.b.*",
        "null_resource.b.0",
        "null_resource.1x",
        "module.gone",
        "var.x",
        "local.x",
        "null_resource.a\0",
    ];
    on_object(&mut all, "invalid-dependency", "dependencies", &refused.map(|edge| json!([edge])));
    on_object(&mut all, "invalid-dependency", "dependencies", &[json!([null]), json!([5])]);
    all.set("invalid-dependency", &[("/resources/0/instances/0/dependencies", json!(["module.m"]))]);
    on_object(&mut all, "dangling-dependency", "dependencies", &[json!(["module.x[0].t.n"])]);
    on_object(&mut all, "", "dependencies", &[json!(["ephemeral.t.n"])]);
    on_object(&mut all, "", "depends_on", &[json!(["!"])]);

    on_object(&mut all, "invalid-field", "status", &[json!("ready"), json!(true)]);
    all.push(
        "invalid-field",
        "short deposed key",
        "/resources/2/instances",
        changed(&deposed, "/deposed", json!("abc")),
    );
    all.push(
        "deposed-object",
        "deposed key that is not hex",
        "/resources/2/instances",
        changed(&deposed, "/deposed", json!("zzzzzzzz")),
    );
    on_object(&mut all, "invalid-field", "private", &[json!("!!"), json!(5)]);
    on_object(&mut all, "invalid-field", "schema_version", &[json!("0"), json!(-1)]);
    on_object(&mut all, "invalid-field", "attributes_flat", &[json!({"id": "3", "n": 5})]);
    on_object(&mut all, "invalid-field", "dependencies", &[json!("null_resource.a")]);
    on_object(&mut all, "invalid-field", "create_before_destroy", &[json!("yes")]);
    on_object(
        &mut all,
        "invalid-field",
        "sensitive_attributes",
        &[json!([[{"type": "odd", "value": "id"}]]), json!(["id"]), json!({"a": 1})],
    );
    all.set(
        "invalid-field",
        &[
            ("/outputs/o/value", json!(["x"])),
            ("/outputs/o/type", json!("text")),
            ("/version", json!("4")),
            ("/version", json!(3)),
        ],
    );
    all.unset("invalid-field", "/outputs/o/type");
    let check = |kind| json!([{"object_kind": kind, "config_addr": "null_resource.b[0]", "status": "pass", "objects": null}]);
    all.set("invalid-field", &[("/check_results", check("resource"))]);
    all.set("", &[("/check_results", check("future")), ("/outputs/o/value", json!(5))]);

    on_object(&mut all, "phantom-object", "attributes", &[json!({"id": ""}), Value::Null]);
    on_object(&mut all, "null-identity", "identity", &[json!({"id": null})]);
    all.replace("", "\"id\": \"3\"", "\"id\": \"3\", \"\\ud800\": \"\\ud800\"");
    all.all
}

pub fn of_v3(healthy: &Value) -> Vec<Damage> {
    const C: &str = "/modules/1/resources/null_resource.c";
    let mut all = Catalogue { healthy, all: Vec::new() };
    let entry = healthy.pointer(C).unwrap();
    let on_entry = |all: &mut Catalogue<'_>, rule, field: &str, value: Value| {
        all.set(rule, &[(&format!("{C}{field}"), value)])
    };
    all.of_any_format();
    all.set(
        "null-record",
        &[("/modules/1/resources/null_resource.d", Value::Null), ("/modules/0/outputs/p", Value::Null)],
    );
    all.push("null-record", "null module", "/modules", Value::Null);
    on_entry(&mut all, "null-record", "/deposed", json!([null]));
    on_entry(&mut all, "null-record", "/primary", Value::Null);
    on_entry(&mut all, "phantom-object", "/primary/id", json!(""));

    let other = changed(&changed(entry, "/primary/id", json!("4")), "/primary/attributes/id", json!("4"));
    all.push(
        "split-resource",
        "repeated module",
        "/modules",
        changed(&healthy["modules"][1], "/resources", json!({"null_resource.d": other})),
    );
    all.push("split-resource", "identical module", "/modules", healthy["modules"][1].clone());
    all.set(
        "invalid-address",
        &[
            ("/modules/1/path", json!([])),
            ("/modules/1/path", json!(["m"])),
            ("/modules/1/path", json!(["root", "1m"])),
        ],
    );
    for key in ["c", "null_resource.c.x", "null_resource.1c", "null_resource.c.010", "local_file.c"] {
        all.replace("invalid-address", "\"null_resource.c\"", &format!("\"{key}\""));
    }
    all.replace(
        "duplicate-address",
        "\"null_resource.c\":",
        &format!("\"null_resource.c\": {other}, \"null_resource.c\":"),
    );
    all.replace(
        "duplicate-address",
        "\"null_resource.b.0\":",
        &format!("\"null_resource.b.01\": {other}, \"null_resource.b.0\":"),
    );
    all.replace(
        "mixed-keys",
        "\"null_resource.c\":",
        &format!("\"null_resource.c.0\": {other}, \"null_resource.c\":"),
    );
    on_entry(&mut all, "invalid-provider", "/provider", json!("provider.null.${var.x}"));
    on_entry(&mut all, "", "/provider", json!(""));
    on_entry(&mut all, "invalid-field", "/primary/attributes/n", json!(5));
    on_entry(&mut all, "invalid-field", "/primary/attributes/n", json!({"a": "b"}));
    on_entry(&mut all, "invalid-field", "/primary/id", json!(3));
    on_entry(&mut all, "invalid-field", "/primary/tainted", json!("true"));
    on_entry(&mut all, "invalid-dependency", "/depends_on", json!([5]));
    all.all
}
