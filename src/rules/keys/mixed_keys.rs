use crate::address::Key;
use crate::edit::{Edit, Move};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};
use crate::state::{ObjectId, StoredKey};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "mixed-keys",
    severity: Severity::Warning,
    summary: "A resource has keys that no one block can have",
    explanation: "\
A block has `count`, `for_each` or neither, so its instances have indexes from 0, names or no
key. Engines load any mixture, and destroy whatever the block lacks: of an instance without a
key and `[0]`, one always goes.

Move the strays to the keys that the configuration gives them, or let the apply destroy them if
they are left over.",
    needs: &[],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let findings = state.resources().filter_map(|(_, objects)| {
        let live = || {
            objects.iter().copied().filter(|object| {
                state[*object].is_current() && state[*object].well_formed && state.is_managed(*object)
            })
        };
        let mut counts = [0; KINDS.len()];
        live().for_each(|object| counts[kind(state[object].key)] += 1);
        let present: Vec<_> = (0..KINDS.len()).filter(|kind| counts[*kind] > 0).collect();
        if present.len() < 2 && counts[NEGATIVE] == 0 {
            return None;
        }
        let usual = [NAME, INDEX].into_iter().max_by_key(|kind| counts[*kind])?;
        let strays: Vec<_> = live().filter(|object| kind(state[*object].key) != usual).collect();
        let message = format!("It has instances with {}.", list(present.iter().map(|kind| KINDS[*kind])));
        let finding = Finding::new(
            Severity::Warning,
            message,
            "The next apply destroys those whose kind of key the block does not have.",
        )
        .offer_if(Condition::fixed("those are left over", TEST), "Apply, which destroys them.", Action::Apply)
        .related(strays.iter().map(|stray| state.address(*stray)));
        Some(subject.on_resource(objects, finding).offer_if(Condition::fixed("they are in use", TEST), "Move them. First change the new keys in this command to those that the configuration gives them.", Action::edits(moves(subject, &strays, usual))))
    });
    findings.collect()
}

const TEST: &str = "Run `plan`, and look up the objects that it would destroy.";
const KINDS: [&str; 4] = ["no key", "indexes", "names", "negative indexes"];
const INDEX: usize = 1;
const NAME: usize = 2;
const NEGATIVE: usize = 3;

fn kind(key: StoredKey) -> usize {
    match key {
        StoredKey::None => 0,
        StoredKey::Index(0..) => INDEX,
        StoredKey::Name(_) => NAME,
        StoredKey::Index(_) => NEGATIVE,
    }
}

fn moves(subject: &Subject<'_>, strays: &[ObjectId], usual: usize) -> Vec<Edit> {
    let state = subject.state;
    let resource = state.resource_address(strays[0]);
    let keys =
        (0..).map(|number| if usual == NAME { Key::Name(number.to_string()) } else { Key::Index(number) });
    let free = keys.map(|key| resource.instance(key)).filter(|address| state.find(address).is_empty());
    strays
        .iter()
        .zip(free)
        .map(|(stray, address)| Edit::from(Move { from: subject.selector(*stray), to: address.into() }))
        .collect()
}
