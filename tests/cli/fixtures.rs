//! What each fixture and each kind of damage is reported as.

use tfdoctor::rules::RULES;

use crate::support::{STATE, Sandbox, damage, fixtures, lines};

/// These need a backend or several states, and have tests of their own.
const WITHOUT_FIXTURE: [&str; 7] = [
    "copied-state",
    "deleted-state",
    "lineage-changed",
    "rolled-back",
    "digest-mismatch",
    "state-locked",
    "shared-across-states",
];

#[test]
fn each_fixture_gives_its_expected_findings_and_exit_code() {
    for fixture in [fixtures("broken"), fixtures("healthy")].concat() {
        let sandbox = Sandbox::of(&fixture);
        let expected = sandbox.text("expected.txt");
        assert_eq!(lines(&sandbox.findings()), expected.lines().collect::<Vec<_>>(), "{fixture}");
        let fails = expected.lines().any(|line| !line.starts_with("note"));
        sandbox.run(&[&["check"], &sandbox.evidence()[..]].concat()).exits(fails.into());
    }
}

#[test]
fn each_rule_has_a_broken_fixture_and_a_healthy_look_alike() {
    let expected = |fixture: &String| Sandbox::of(fixture).text("expected.txt");
    let broken: String = fixtures("broken").iter().map(expected).collect();
    for rule in RULES.iter().map(|rule| rule.name).filter(|rule| !WITHOUT_FIXTURE.contains(rule)) {
        assert!(broken.contains(&format!(" {rule} ")), "{rule} has no broken fixture");
        let healthy: Vec<_> = fixtures("healthy")
            .into_iter()
            .filter(|name| name.starts_with(&format!("healthy/{rule}-")))
            .collect();
        assert!(!healthy.is_empty(), "{rule} has no healthy look-alike");
        for fixture in healthy {
            assert!(
                !expected(&fixture).lines().any(|line| !line.starts_with("note") && line.contains(rule)),
                "{fixture}"
            );
        }
    }
}

#[test]
fn plain_fix_leaves_every_look_alike_as_it_is() {
    for fixture in fixtures("healthy") {
        let sandbox = Sandbox::of(&fixture);
        let (state, files) = (sandbox.read_if_there(STATE), sandbox.files());
        assert!(sandbox.is_settled(), "{fixture}");
        assert_eq!((sandbox.read_if_there(STATE), sandbox.files()), (state, files), "{fixture}");
    }
}

#[test]
fn plain_fix_takes_no_decision_in_an_incident() {
    for fixture in fixtures("broken") {
        let sandbox = Sandbox::of(&fixture);
        if sandbox.path("outcome.sh").exists()
            || fixture.contains("count-gap")
            || fixture.contains("probable")
        {
            assert!(sandbox.is_settled(), "{fixture}");
        }
    }
}

pub fn damaged_states() -> Vec<damage::Damage> {
    let mut all = damage::of_v4(&damage::healthy_v4("1.15.5", crate::support::NULL_PROVIDER));
    all.extend(damage::of_v3(&damage::healthy_v3()));
    all
}

#[test]
fn each_kind_of_damage_is_found_by_its_rule() {
    let sandbox = Sandbox::new();
    for damage in damaged_states() {
        sandbox.write(STATE, &damage.bytes);
        let findings = sandbox.findings();
        match damage.rule {
            Some(rule) => assert!(
                findings.iter().any(|finding| finding["rule"] == rule),
                "{}: {:?}",
                damage.name,
                lines(&findings)
            ),
            None => assert_eq!(lines(&findings), [""; 0], "{}", damage.name),
        }
    }
}

#[test]
fn ten_defects_are_reported_at_once_each_with_its_line() {
    let findings = Sandbox::of("broken/ten-defects").findings();
    let lines: Vec<_> = findings.iter().map(|finding| finding["line"].as_u64().unwrap()).collect();
    assert_eq!(lines, [22, 134, 108, 118, 32, 71, 55, 97, 141, 151]);
}
