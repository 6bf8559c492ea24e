use crate::edit::Mend;
use crate::finding::{Action, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "text-encoding",
    severity: Severity::Error,
    summary: "The file has a byte order mark, is UTF-16 or holds invalid bytes",
    explanation: "\
Windows PowerShell's `>` writes UTF-16, and some editors add a byte order mark. Engines refuse
both. Plain `fix` writes the same text as UTF-8.

Bytes that are not UTF-8 are a warning: engines load them as U+FFFD, which changes the value or
key that holds them. `fix` leaves such bytes as they are.",
    needs: &[],
    scope: Scope::File,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let document = subject.state.document;
    let marked = document.marked_as.map(|encoding| {
        let message = format!("The file is {encoding} with a byte order mark.");
        let finding = Finding::new(Severity::Error, message, "Every engine refuses to load the state.").at(0);
        if document.lossy {
            finding.first().recommend(
                "Get the file again. Some of it is not valid in that encoding, so converting it \
 would change values.",
                Action::ByHand,
            )
        } else if subject.state.damage.is_none() {
            finding.automatic("Write it as plain UTF-8.", [Mend::Rewrite])
        } else {
            finding
        }
    });
    let invalid = document
        .invalid_within(subject.state.root)
        .first()
        .filter(|_| subject.state.damage.is_none())
        .map(|(offset, _)| {
            let finding = Finding::new(
                Severity::Warning,
                "The file holds bytes that are not UTF-8, as when an editor saves it in a legacy code page.",
                "Engines read each as U+FFFD, which changes that value or key and may replace the resource.",
            );
            subject.on_place(
                *offset,
                finding.recommend(
                    "Convert the file from that code page to UTF-8, for example with iconv.",
                    Action::ByHand,
                ),
            )
        });
    marked.into_iter().chain(invalid).collect()
}
