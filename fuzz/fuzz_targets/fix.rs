//! No repair panics, each result is JSON and settled, and plain `fix` stops tracking nothing.

#![no_main]

use tfdoctor::edit::Request;
use tfdoctor::evidence::{Dossier, Revision};
use tfdoctor::repair::{Case, Proposal, propose};
use tfdoctor::rules::{self, Subject};
use tfdoctor::state::{Document, State};

fn fix<'r>(case: &Case<'_, 'r>, request: &Request) -> Option<Proposal<'r>> {
    let proposal = propose(case, request).ok()?;
    if let Some(bytes) = proposal.bytes() {
        serde_json::from_str::<serde::de::IgnoredAny>(&Document::decode(bytes).text).unwrap();
        assert!(proposal.after.findings.iter().all(|finding| finding.automatic_repair().is_none()));
    }
    Some(proposal)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let document = Document::decode(bytes);
    let Ok(state) = State::read(&document) else { return };
    let subject = Subject::new(&state, Dossier::NONE, false);
    let findings = rules::run(&subject);
    let case = Case {
        revision: &Revision::of(bytes.to_vec()),
        subject: &subject,
        findings: &findings,
        is_reported: &|_| true,
        snapshot: &|_| Err(std::io::Error::other("there are no other files").into()),
        unused_lineage: "unused",
    };
    assert!(fix(&case, &Request::default()).is_none_or(|proposal| proposal.log.untracked.is_empty()));
    let remedies = findings.iter().flat_map(|finding| finding.repairs());
    let offers: Vec<_> = remedies.filter_map(|remedy| remedy.action.request()).take(6).collect();
    for request in &offers {
        fix(&case, request);
    }
    if let Some(all) = Request::merged(offers.iter().map(|request| &**request)) {
        fix(&case, &all);
    }
});
