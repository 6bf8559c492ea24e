//! What people read: each fixture's text report, and the preview of each repair that it offers.
//! After a change of wording, run with `INSTA_UPDATE=always` and review the difference.

use rayon::prelude::*;

use crate::support::{Sandbox, fixtures, list, strings};

fn transcript(fixture: &str) -> String {
    let sandbox = Sandbox::of(fixture);
    let check = [&["check"], &sandbox.evidence()[..]].concat();
    let mut text = format!("$ tfdoctor {}\n{}", check.join(" "), sandbox.run(&check).out);
    let findings = sandbox.findings();
    let mut repairs: Vec<_> =
        findings.iter().flat_map(|finding| list(&finding["repairs"])).map(|repair| &repair["args"]).collect();
    repairs.dedup();
    for args in repairs {
        let preview = [vec!["fix", "--dry-run"], strings(args)].concat();
        let diff = &sandbox.report(&preview)["diff"];
        text += &format!("\n$ tfdoctor {}\n{}", preview.join(" "), diff.as_str().unwrap());
    }
    regex::Regex::new(r"expires = [0-9-]{10}").unwrap().replace_all(&text, "expires = DATE").into_owned()
}

#[test]
fn each_fixture_reads_as_reviewed() {
    let fixtures = [fixtures("broken"), fixtures("healthy")].concat();
    let transcripts: Vec<_> = fixtures.par_iter().map(|fixture| transcript(fixture)).collect();
    for (fixture, transcript) in fixtures.iter().zip(transcripts) {
        insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(fixture.replace('/', "-"), transcript);
        });
    }
}
