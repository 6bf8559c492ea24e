//! Reads a text report as a person does: as steps, each with a label and what to paste.

#[derive(Clone, Debug)]
pub struct Step {
    /// The line that opens its finding, such as `warning[tainted-object] t.a`.
    pub heading: String,
    /// From its label on, such as `Do this: …` or `If it is healthy: …`, on one line.
    pub text: String,
    pub commands: Vec<String>,
    /// Configuration to add.
    pub blocks: String,
}

const LABELS: [&str; 5] = ["Do this:", "If ", "Or:", "You can:", "Not yet:"];
const COMMANDS: [&str; 7] = ["mv ", "tfdoctor ", "terraform ", "tofu ", "terragrunt ", "TF_WORKSPACE=", "("];

pub fn steps(report: &str) -> Vec<Step> {
    let (mut steps, mut heading, mut is_open) = (Vec::<Step>::new(), "", false);
    let mut lines = report.lines();
    while let Some(line) = lines.next() {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        if indent <= 2 {
            heading = if indent == 0 && text.contains('[') { text } else { heading };
            is_open = (indent == 2 && LABELS.iter().any(|label| text.starts_with(label)))
                || text.starts_with("All the recommended");
            let step = Step {
                heading: heading.to_owned(),
                text: text.to_owned(),
                commands: Vec::new(),
                blocks: String::new(),
            };
            steps.extend(is_open.then_some(step));
        } else if let Some(step) = steps.last_mut().filter(|_| is_open) {
            if ["moved {", "import {"].contains(&text)
                || (indent > 4 && text.starts_with("# "))
                || !step.blocks.is_empty()
            {
                step.blocks += &format!("{text}\n");
            } else if indent > 4 && COMMANDS.iter().any(|start| text.starts_with(start)) {
                let mut command = text.to_owned();
                while let Some(start) = command.strip_suffix('\\') {
                    command = format!("{start}{}", lines.next().unwrap().trim_start());
                }
                step.commands.push(command);
            } else {
                step.text += &format!(" {text}");
            }
        }
    }
    steps
}

/// The condition on each step that depends on an unverified log, such as that of a first apply.
pub const LOG_IS_OWN: &str = "the log is of this state and workspace";

/// The step's text for an operator who knows that `LOG_IS_OWN` holds.
pub fn assume_own_log(step: &Step) -> String {
    step.text.replace(&format!(", and {LOG_IS_OWN}"), "").replace(&format!("If {LOG_IS_OWN}:"), "Do this:")
}
