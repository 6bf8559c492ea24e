//! The output for people: lines of progress, and errors and dumps that span many lines.

use super::diagnostic::{COMMAND_FAILED, LONGEST_TEXT};
use super::echo::{Echo, Outputs};
use super::event::{Event, Happening};
use super::progress::{self, Line};
use super::unparsed::{UnparsedCause, find_unparsed_event, has_event_after_carriage_return};
use super::{Diagnostic, Dump, Named, Step};
use crate::address::InstanceAddress;
use crate::pattern::pattern;
use crate::state::Version;

/// The parts of a box, each also as PowerShell and Jenkins garble it.
const TOP: [&str; 3] = ["╷", "Γò╖", "â•·"];
const SIDE: [&str; 3] = ["│", "Γöé", "â”‚"];
const BOTTOM: [&str; 3] = ["╵", "Γò╡", "â•µ"];

/// An error without a box is taken to end after so many lines.
const MOST_LINES: usize = 100;

/// Reads the lines of one channel.
#[derive(Default)]
pub struct Human {
    pub events: Vec<Event>,
    /// Whether what may be the engine's was left unread, since it may as well be a provisioner's.
    pub has_doubted: bool,
    /// Why the last line, which holds an event, could not be read.
    pub unparsed: Option<UnparsedCause>,
    open: Option<Draft>,
    echo: Option<Echo>,
    outputs: Outputs,
    dump: Option<String>,
    is_in_box: bool,
    /// Outputs follow a success, and their long strings stand at the margin.
    has_succeeded: bool,
    is_in_heredoc: bool,
    /// Whether the last event is part of a plan, whose values may quote anything.
    is_in_plan: bool,
    /// How far the whole text is indented, as a pasted one may be. None before its first event.
    indent: Option<usize>,
    /// An item of 0.11's list of errors may hold any words, and follow any text.
    is_in_list: bool,
    /// 0.11 nests its errors, and only the outermost has the module.
    outer: Option<InstanceAddress>,
}

/// An error or a warning whose end is not yet known.
#[derive(Default)]
struct Draft {
    summary: String,
    detail: String,
    code: String,
    address: Option<InstanceAddress>,
    /// The line that names the file and the block.
    place: Option<String>,
    step: Step,
    is_warning: bool,
    is_engines: bool,
    has_side: bool,
    lines: usize,
    /// None if it has had no blank line, as behind Terragrunt, which drops them.
    blanks_before: Option<usize>,
}

fn after_any<'l>(line: &'l str, starts: &[&str]) -> Option<&'l str> {
    starts.iter().find_map(|start| line.strip_prefix(start))
}

fn unindented(line: &str, most: usize) -> &str {
    &line[line.bytes().take(most).take_while(|byte| *byte == b' ').count()..]
}

impl Human {
    /// Whether the next line matters, whatever it holds.
    pub fn is_busy(&self) -> bool {
        self.open.is_some() || self.dump.is_some() || self.is_in_box || self.is_in_list || self.is_in_heredoc
    }

    /// Whether it has read anything that a later line may need.
    pub fn has_memory(&self) -> bool {
        self.indent.is_some()
    }

    /// Whether the next line is anyone's text, and so has no prefix of its own.
    pub fn is_quoting(&self) -> bool {
        self.echo.is_some() || self.is_in_heredoc
    }

    pub fn read(&mut self, whole: &str) {
        let line = unindented(whole, self.indent.unwrap_or(usize::MAX));
        if self.is_in_heredoc {
            self.is_in_heredoc = line.trim() != "EOT";
        } else if !self.read_dump(unindented(whole, self.indent.unwrap_or(0))) {
            self.read_text(line);
        }
        if !line.is_empty() && (self.is_busy() || !self.events.is_empty() || !self.outputs.is_empty()) {
            self.indent = Some(if self.dump.is_some() { 0 } else { whole.len() - line.len() });
        }
    }

    fn read_text(&mut self, line: &str) {
        let inside = after_any(line, &SIDE).map(|inside| inside.strip_prefix(' ').unwrap_or(inside));
        let has_side = self.open.as_ref().is_some_and(|draft| draft.has_side);
        let ends_box = after_any(line, &BOTTOM).is_some();
        if self.echo.is_some() && !(has_side && ends_box) {
            self.read_echo(inside.filter(|_| has_side).unwrap_or(line));
        } else if ends_box || after_any(line, &TOP).is_some() {
            self.close();
            self.is_in_box = !ends_box;
        } else if let Some(inside) = inside {
            self.read_message(inside, true);
        } else if let Some(progress) = progress::parse(line) {
            if matches!(progress, Line::Event(_)) && has_event_after_carriage_return(line) {
                self.unparsed = Some(UnparsedCause::CarriageReturns);
            }
            self.read_progress(line, progress);
        } else if !self.is_in_box {
            // Terragrunt repeats each error, indented.
            if after_any(line.trim_start(), &SIDE).is_none() {
                self.unparsed = find_unparsed_event(line, self.is_in_plan);
            }
            self.is_in_heredoc =
                self.has_succeeded && self.open.is_none() && pattern!(r"^[\w-]+ = <<EOT$").is_match(line);
            self.read_message(line, false);
        }
    }

    fn read_progress(&mut self, line: &str, progress: Line<'_>) {
        let event = match progress {
            Line::Output(address, output) => return self.outputs.add(address, output),
            Line::Event(event) => event,
        };
        if let Event::Object(address, Happening::Provisioning | Happening::Finished(..)) = &event {
            self.outputs.forget(address);
        }
        // Errors go to another stream, so the last lines of their run may arrive among them.
        let may_be_late = matches!(
            event,
            Event::Object(_, Happening::Finished(..) | Happening::Continuing(_) | Happening::Wanted)
        );
        if !may_be_late {
            self.is_in_list = false;
            self.close();
        }
        self.has_succeeded = matches!(event, Event::Succeeded);
        self.is_in_plan = matches!(event, Event::Planned | Event::Object(_, Happening::Wanted));
        self.events.push(event);
        if progress::is_first_generation(line) {
            self.events.push(Event::Engine { opentofu: false, version: Some(Version::V0_11) });
        } else if line.starts_with("OpenTofu will") {
            self.events.push(Event::Engine { opentofu: true, version: None });
        }
    }

    fn read_echo(&mut self, line: &str) {
        if self.echo.as_mut().is_some_and(|echo| echo.ends_with(line)) {
            self.echo = None;
            self.close();
        } else if let Some(draft) = &mut self.open {
            let is_heading =
                heading(line).is_some_and(|(_, summary)| !super::diagnostic::is_exit_report(summary));
            draft.lines +=
                usize::from(is_heading || bullet(line).is_some() || progress::parse(line).is_some());
        }
    }

    /// A line of an error or a warning, or of nothing.
    fn read_message(&mut self, line: &str, has_side: bool) {
        let may_start =
            self.open.as_ref().is_none_or(|draft| !self.is_in_box && draft.blanks_before != Some(0));
        let is_listed = match &self.open {
            Some(draft) => !self.is_in_box && draft.place.is_none(),
            None => !line.starts_with(' '),
        };
        self.is_in_list |= introduces_list(line);
        let mut text = line;
        if let Some((is_warning, summary)) = heading(line).filter(|_| may_start) {
            self.close();
            let is_engines = self.is_in_box || has_side;
            self.open = Some(Draft {
                summary: summary.to_owned(),
                is_warning,
                is_engines,
                has_side,
                ..Draft::default()
            });
            text = summary;
        } else if let Some(item) = bullet(line).filter(|_| is_listed) {
            text = self.start_item(item);
        } else if self.open.as_mut().is_some_and(|draft| !draft.add(line)) && !self.is_in_box {
            self.close();
        }
        if let Some(draft) =
            self.open.as_mut().filter(|_| !self.is_in_box && text.starts_with(COMMAND_FAILED))
        {
            draft.lines = 0;
            self.echo = Some(self.outputs.echo(draft.address.as_ref()));
            self.read_echo(text);
        }
    }

    /// Starts one of the errors that 0.11 lists, and gives its summary.
    fn start_item<'l>(&mut self, [name, remark, message]: [&'l str; 3]) -> &'l str {
        self.open.take_if(|draft| introduces_list(&draft.summary));
        self.close();
        self.is_in_list = true;
        let is_resource = !name.split('.').any(|step| ["output", "provider", "var", "local"].contains(&step));
        let mut address = name.parse::<InstanceAddress>().ok().filter(|_| is_resource);
        if let Some((own, outer)) = address.as_mut().zip(self.outer.as_ref())
            && own.resource == outer.resource.local()
        {
            own.resource = outer.resource.clone();
        }
        if introduces_list(message) {
            self.outer.clone_from(&address);
        }
        let message = message.strip_prefix(&format!("{name}: ")).unwrap_or(message);
        let step = match remark {
            "" => Step::Plan,
            _ => Step::Delete(Named { is_deposed: remark.contains("deposed"), ..Named::default() }),
        };
        let summary = if address.is_some() || introduces_list(message) {
            message.to_owned()
        } else {
            format!("{name}: {message}")
        };
        self.events.push(Event::Engine { opentofu: false, version: Some(Version::V0_11) });
        self.open = Some(Draft { summary, address, step, is_engines: true, ..Draft::default() });
        message
    }

    /// Whether the line is part of a state. Terraform indents one, and OpenTofu prints it as one line.
    fn read_dump(&mut self, line: &str) -> bool {
        match &mut self.dump {
            Some(dump) if line == "}" || line == "***" => {
                self.events.push(Event::Dump(Dump(format!("{dump}{line}\n"))));
                self.dump = None;
            }
            Some(dump) if pattern!(r#"^ +(?:["{}\[\]*0-9-]|true|false|null)"#).is_match(line) => {
                dump.extend([line, "\n"])
            }
            _ if self.echo.is_some() || self.is_in_box => return false,
            _ if pattern!(r#"^ {1,4}"version": [34],$"#).is_match(line) => {
                self.dump = Some(format!("{{\n{line}\n"))
            }
            _ if pattern!(r#"^(?:\{|\*\*\*)"version":4,"#).is_match(line) => {
                self.events.push(Event::Dump(Dump(format!("{line}\n"))))
            }
            _ => return false,
        }
        true
    }

    /// Another program has spoken.
    pub fn interrupt(&mut self) {
        if !self.is_in_box {
            self.close();
        }
    }

    /// Ends the error that is being read.
    pub fn close(&mut self) {
        self.is_in_box = false;
        let is_echo_open = self.echo.take().is_some();
        let Some(draft) = self.open.take() else { return };
        self.has_doubted |= is_echo_open && draft.lines > 0 && !draft.has_side;
        if !draft.is_warning {
            self.events.push(Event::Error(draft.finish().into()));
        }
    }
}

/// Whether it is a warning, and its summary.
fn heading(line: &str) -> Option<(bool, &str)> {
    // Up to 0.12, some errors have no label.
    let unlabelled = pattern!(
        r"^(?:Error (?:applying plan|refreshing state|running plan|loading state|locking state|releasing the state lock)|Failed to (?:save|load|persist) state)[:!. ]"
    );
    let labelled = line.strip_prefix("Error: ").map(|summary| (false, summary));
    labelled
        .or_else(|| Some((true, line.strip_prefix("Warning: ")?)))
        .or_else(|| unlabelled.is_match(line).then_some((false, line)))
}

/// The name, the remark and the message of `* NAME (REMARK): MESSAGE`.
fn bullet(line: &str) -> Option<[&str; 3]> {
    let item = pattern!(
        r"^\s*\* ((?:module\.[\w-]+\.)*(?:data\.)?(?:[a-z0-9]+_\w+|output|provider|var|local)(?:\.[\w-]+)+(?:\[[0-9]+\])?)((?: \((?:destroy|deposed #[0-9]+)\))?): (.*)"
    );
    item.captures(line).map(|found| found.extract().1)
}

fn introduces_list(summary: &str) -> bool {
    pattern!(r"(?:Error applying plan|[0-9]+ error(?:s|\(s\))? occurred):\s*$").is_match(summary)
}

impl Draft {
    /// False if the line shows that the error has ended.
    fn add(&mut self, line: &str) -> bool {
        self.lines += 1;
        let text = line.trim();
        let blanks = self.blanks_before.map(|blanks| if text.is_empty() { blanks + 1 } else { 0 });
        let was_over = self.blanks_before > Some(1);
        self.blanks_before = blanks.or(text.is_empty().then_some(1));
        let address = text.strip_prefix("with ").and_then(|rest| rest.strip_suffix(','));
        match address {
            _ if text.is_empty() => {}
            Some(address) if self.address.is_none() && self.place.is_none() => {
                self.address = address.parse().ok()
            }
            _ if self.place.is_none() && pattern!(r"^on .+ line [0-9]+(?:, in .+)?:$").is_match(text) => {
                self.place = Some(text.to_owned())
            }
            _ if was_over
                || pattern!(r"^(?:##\[|::|\$ |\+ |ERROR: Job failed|Cleaning up )").is_match(line) =>
            {
                return false;
            }
            _ if self.code.len() + self.detail.len() > LONGEST_TEXT => {}
            _ if self.place.is_some() && pattern!(r"^ *(?:[0-9]+: |[├│|])").is_match(line) => {
                self.code.extend([text, "\n"])
            }
            _ => self.detail.extend([text, "\n"]),
        }
        self.lines < MOST_LINES
    }

    fn finish(self) -> Diagnostic {
        let mut error = Diagnostic::new(&self.summary, &self.detail, &self.code);
        error.is_engines |= self.is_engines || self.place.is_some() || self.address.is_some();
        error.set_block(&self.place.unwrap_or_default());
        Diagnostic { address: self.address.or(error.address), step: self.step, ..error }
    }
}
