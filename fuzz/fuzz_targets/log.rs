//! Any bytes give runs or a refusal, any runs give findings, and no log puts anything but imports into their blocks.

#![no_main]

use std::sync::LazyLock;

use tfdoctor::analysis::runs::{Exclusions, Owner, Records};
use tfdoctor::evidence::log::Clue;
use tfdoctor::evidence::{Dossier, Evidence, Log};
use tfdoctor::report::Triage;
use tfdoctor::rules::{self, Subject};
use tfdoctor::state::{Document, State};

const STATE: &[u8] = br#"{"version": 4, "serial": 1, "lineage": "l", "resources": [
  {"mode": "managed", "type": "null_resource", "name": "a", "provider": "provider[\"a/b/null\"]",
   "instances": [{"attributes": {"id": "1"}}]},
  {"mode": "managed", "type": "aws_s3_bucket", "name": "b", "provider": "provider[\"a/b/aws\"]",
   "instances": [{"status": "tainted", "attributes": {"id": "new-tofu", "bucket": "new-tofu"}},
                 {"deposed": "8ea5805f", "attributes": {"id": "old-tofu"}}]},
  {"mode": "managed", "type": "kubernetes_config_map_v1", "name": "tides", "provider": "provider[\"a/b/kubernetes\"]",
   "instances": [{"attributes": {"id": "default/tides"}, "dependencies": ["null_resource.a"]}]},
  {"mode": "managed", "type": "random_pet", "name": "a", "provider": "provider[\"a/b/random\"]",
   "instances": [{"attributes": {"id": "pet", "length": ""}}]}]}"#;

static CLUES: LazyLock<Vec<Clue>> = LazyLock::new(rules::clues);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(log) = Log::read("log", bytes, &CLUES, &str::to_owned) else { return };
    let document = Document::decode(STATE);
    let state = State::read(&document).unwrap();
    let owner = Owner {
        records: Records::new(&state, []),
        configuration: None,
        directory: None,
        is_damaged: false,
        is_among_others: false,
        exclusions: &Exclusions::default(),
    };
    let _ = owner.part_of(&log);
    let evidence = Dossier { log: Evidence::Known(&log), ..Dossier::NONE };
    let findings = rules::run(&Subject::new(&state, evidence, false));
    for blocks in
        findings.iter().flat_map(|finding| &finding.remedies).filter_map(|remedy| remedy.action.blocks())
    {
        let body = hcl_edit::parser::parse_body(blocks).unwrap_or_else(|error| panic!("{blocks}\n{error}"));
        assert!(body.len() == 1 && body.has_blocks("import"), "{blocks}");
    }
    Triage::of(findings).incidents();
});
