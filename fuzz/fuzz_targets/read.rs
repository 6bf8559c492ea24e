//! Any bytes give findings or a refusal, and a state is whole exactly if it is valid JSON. Reading
//! it in ranges changes nothing.

#![no_main]

use tfdoctor::evidence::Dossier;
use tfdoctor::report::comparison::Comparison;
use tfdoctor::report::picture::{Picture, Syntax};
use tfdoctor::rules::{self, Subject};
use tfdoctor::state::{Damage, Document, State};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let document = Document::decode(bytes);
    let Ok(state) = State::read(&document) else { return };
    if state.damage != Some(Damage::Empty) {
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(state.text).is_ok();
        assert_eq!(is_json, state.damage.is_none() && state.wrapper.is_none());
    }
    let findings = rules::run(&Subject::new(&state, Dossier::NONE, false));
    let ranged = State::read_in_ranges(&document, 5).expect("it was a state in one range");
    assert_eq!((&ranged.damage, ranged.root), (&state.damage, state.root));
    assert!(ranged.object_ids().map(|id| ranged.label(id)).eq(state.object_ids().map(|id| state.label(id))));
    assert_eq!(
        format!("{:?}", rules::run(&Subject::new(&ranged, Dossier::NONE, false))),
        format!("{findings:?}")
    );
    Picture::of(&state, &findings).render(Syntax::Mermaid);
    assert!(!Comparison::of(("old", &state), ("new", &state), false).differs());
});
