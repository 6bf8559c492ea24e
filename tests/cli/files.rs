//! Files as people save them, and files that are something else.

use serde_json::Value;

use crate::support::{STATE, Sandbox, lines, repository, utf16};

#[test]
fn layout_and_encoding_change_no_other_finding() {
    for fixture in ["broken/ten-defects", "broken/hostile-keys", "broken/deposed-same-id-v3"] {
        let sandbox = Sandbox::of(fixture);
        let (text, clean) = (sandbox.text(STATE), lines(&sandbox.findings()));
        let sorted = serde_json::from_str::<Value>(&text).unwrap().to_string();
        let variants = [
            (text.replace('\n', "\r\n").into_bytes(), None),
            (text.replace("  ", "\t").into_bytes(), None),
            (sorted.into_bytes(), None),
            (format!("\u{feff}{text}").into_bytes(), Some("error text-encoding -")),
            (utf16(&text, u16::to_le_bytes), Some("error text-encoding -")),
            (utf16(&text, u16::to_be_bytes), Some("error text-encoding -")),
            (format!("{{\"level\":\"info\"}}\n\u{1b}[0m{text}").into_bytes(), Some("error wrapped-json -")),
        ];
        for (bytes, extra) in variants {
            sandbox.write(STATE, bytes);
            assert_eq!(
                lines(&sandbox.findings()),
                extra.map(str::to_owned).into_iter().chain(clean.clone()).collect::<Vec<_>>(),
                "{fixture}"
            );
        }
    }
}

#[test]
fn utf_16_is_written_back_as_the_same_text_in_utf_8() {
    let sandbox = Sandbox::of("healthy/text-encoding-unicode");
    let text = sandbox.text(STATE);
    sandbox.write(STATE, utf16(&text, u16::to_le_bytes));
    sandbox.run(&["fix"]).exits(0);
    assert_eq!(sandbox.text(STATE), text.replace("\"serial\": 7", "\"serial\": 8"));
}

#[test]
fn invalid_bytes_are_named_and_kept() {
    let sandbox = Sandbox::of("broken/failed-apply");
    let latin1 = |text: String| {
        text.replace("role/reader", "role/r\u{e9}ader")
            .chars()
            .map(|character| character as u8)
            .collect::<Vec<_>>()
    };
    sandbox.run(&["fix", "--output", "expected.tfstate"]).exits(0);
    sandbox.write(STATE, latin1(sandbox.text(STATE)));
    sandbox.run(&["fix"]).exits(1).says("bytes that are not UTF-8");
    assert_eq!(sandbox.read(STATE), latin1(sandbox.text("expected.tfstate")));
}

#[test]
fn broken_json_is_located() {
    let sandbox = Sandbox::new();
    for (bytes, message) in [
        (
            &b"{\n  \"version\": 4,\n  \"serial\": 1,\n}"[..],
            "At line 4, column 1, the JSON is broken: trailing comma",
        ),
        (b"{\n  \"version\": 4,\n  \"lineage\": \"ab", "At line 3, column 17, the file is truncated"),
        (b"{\n  \"version\": 4,\n  \"lineage\": \"ab\0\0\0\0", "At line 3, column 17, the file is truncated"),
        (
            b"{\n  \"version\": 4,\n  \"lineage\": \"ab,\n  \"serial\": 1\n}",
            "line break or another control character",
        ),
        (
            b"<<<<<<< HEAD\n{\"version\":4,\"serial\":1,\"resources\":[]}\n=======\n",
            "At line 1, column 1, a Git conflict marker",
        ),
        (b"{\0\"\0v\0", "UTF-16 without a byte order mark"),
        (b"Error: no credentials\n", "At line 1, column 1, the JSON is broken"),
        (b" \n", "Pull again"),
    ] {
        sandbox.pipe(&["check", "-"], bytes).exits(1).says(message);
    }
}

#[test]
fn a_control_character_is_damage_also_in_an_attribute_name_with_an_escape() {
    let sandbox = Sandbox::new();
    for before in ["", r#""id":"a","#, r#""skipped":[1],"#, r#""\n":1,"#] {
        let state = |name: &str| {
            let instance = format!(r#"{{"attributes":{{{before}"{name}":"x","id":"a"}}}}"#);
            let entry = crate::support::resource("", "t.a", serde_json::json!([]));
            crate::support::v4([entry]).to_string().replace("[]", &format!("[{instance}]"))
        };
        sandbox.pipe(&["check", "-"], state(r"a\tb\u0001").as_bytes()).exits(0);
        sandbox.pipe(&["check", "-"], state("a\\tb\u{1}").as_bytes()).exits(1).says("control character");
    }
}

#[test]
fn a_file_cut_anywhere_is_a_finding() {
    for fixture in ["broken/failed-apply", "broken/twin-v3"] {
        let bytes = Sandbox::of(fixture).read(STATE);
        for length in 1..bytes.len() - 1 {
            let document = tfdoctor::state::Document::decode(&bytes[..length]);
            let damage = tfdoctor::state::State::read(&document).map(|state| state.damage);
            assert_eq!(damage, Ok(Some(tfdoctor::state::Damage::Truncated)), "{fixture} at {length}");
        }
    }
}

#[test]
fn what_is_no_state_is_named_and_left_alone() {
    let other = |name: &str| std::fs::read(repository("fixtures").join(name)).unwrap();
    let sandbox = Sandbox::new();
    for (bytes, name) in [
        (other("other/backend-pointer.json"), "backend pointer"),
        (other("other/encrypted.json"), "encrypted"),
        (other("broken/count-shift-v4/plan.json"), "--plan"),
        (br#"{"format_version":"1.0","values":{}}"#.to_vec(), "`show -json`"),
        (b"PK\x03\x04rest".to_vec(), "saved plan"),
        (br#"{"version":1,"serial":1,"modules":[]}"#.to_vec(), "format v1"),
        (br#"{"version":5,"serial":1,"resources":[]}"#.to_vec(), "format v5"),
        (br#"{"name":"package"}"#.to_vec(), "JSON but no state"),
    ] {
        sandbox.write(STATE, &bytes);
        let report = sandbox.run(&["check", STATE, "--format", "json"]).exits(2).json();
        assert!(report["states"][0]["error"].as_str().unwrap().contains(name), "{name}: {report}");
        sandbox.run(&["fix", STATE]).exits(2);
        assert_eq!((sandbox.read(STATE), sandbox.files().len()), (bytes, 1));
    }
}
