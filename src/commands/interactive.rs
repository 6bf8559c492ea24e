//! `tfdoctor fix --interactive`. No lock is held while a person decides, so Ctrl-C leaves nothing
//! behind; the write then refuses a state that has changed meanwhile.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};

use super::job::Job;
use super::live::Repairer;
use super::touched::Touched;
use crate::edit::{Guard, Request};
use crate::finding::{Finding, Severity};
use crate::repair::{Proposal, propose};
use crate::report::{Incident, Page, StateReport, Survey, repair_section, text};
use crate::terminal::{self, Stream};

const HELP: &str = "\
  A number  takes that step. One that is no edit of the state is yours to do afterwards.
  Enter     leaves this finding as it is.
  b         goes back, and takes back the last answer.
  q         quits, and writes nothing.
Nothing is written until you have seen the diff and confirmed it.
";

enum Answer<T> {
    /// With the request that it adds, or the proposal that it confirms.
    Next(Option<T>),
    Back,
    Quit,
}

struct Dialogue<'d, 'r> {
    job: &'d Job<'d>,
    repairer: &'d Repairer<'d, 'r>,
    survey: &'d Survey,
    /// The state as it was read.
    report: &'d StateReport,
    /// Each answer so far, with the number of its question.
    answers: Vec<(usize, Option<Request>)>,
    /// What the edits so far are about. Only a finding that meets those costs a trial of them all.
    touched: Touched,
}

pub fn ensure_terminal(job: &Job<'_>) -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stderr().is_terminal() && job.source.name != "-",
        "--interactive needs a terminal; `tfdoctor check` prints a command for each choice",
    );
    Ok(())
}

/// What the person confirmed, which may be nothing.
pub fn decide<'r>(job: &Job<'_>, repairer: &Repairer<'_, 'r>, survey: &Survey) -> Result<Proposal<'r>> {
    let case = repairer.case;
    let report =
        job.report(survey.clone(), case.findings.to_vec(), job.commands(survey, case.findings), None);
    let mut questions = report.triage.incidents();
    questions.retain(|incident| {
        incident.lead.automatic_repair().is_none()
            && (incident.severity() > Severity::Note || job.args.reporting.verbose)
    });
    let (mut dialogue, mut number) = (
        Dialogue { job, repairer, survey, report: &report, answers: Vec::new(), touched: Touched::default() },
        0,
    );
    loop {
        let answer = match questions.get(number) {
            Some(incident) if dialogue.may_interfere(incident) && dialogue.is_settled(incident.lead) => {
                number += 1;
                continue;
            }
            Some(incident) => {
                dialogue.ask(incident, &format!("Finding {} of {}", number + 1, questions.len()))?
            }
            None => match dialogue.confirm()? {
                Answer::Next(proposal) => return Ok(proposal.unwrap_or_else(|| Proposal::nothing(case))),
                Answer::Back => Answer::Back,
                Answer::Quit => Answer::Quit,
            },
        };
        match answer {
            Answer::Next(request) => {
                if request.is_some() {
                    dialogue.touched.add(&questions[number]);
                }
                dialogue.answers.push((number, request));
                number += 1;
            }
            Answer::Back => number = dialogue.answers.pop().map_or(number, |(asked, _)| asked),
            Answer::Quit => return Ok(Proposal::nothing(case)),
        }
    }
}

impl<'r> Dialogue<'_, 'r> {
    fn chosen(&self) -> impl Iterator<Item = &Request> {
        self.answers.iter().filter_map(|(_, request)| request.as_ref())
    }

    fn request(&self, more: Option<&Request>) -> Result<Request> {
        Request::merged([&self.job.args.asked.0].into_iter().chain(self.chosen()).chain(more))
            .context("going back to a snapshot cannot be combined with other edits")
    }

    fn may_interfere(&self, incident: &Incident<'_>) -> bool {
        !self.job.args.asked.0.is_plain() || self.touched.meets(incident)
    }

    /// Whether the answers so far have done away with a finding.
    fn is_settled(&self, finding: &Finding) -> bool {
        let is_it = |other: &Finding| other.rule == finding.rule && other.label() == finding.label();
        let request = self.request(None).ok().filter(|request| !request.is_plain());
        let proposal = request.and_then(|request| propose(self.repairer.case, &request).ok());
        proposal.is_some_and(|proposal| !proposal.after.findings.iter().any(is_it))
    }

    fn ask(&self, incident: &Incident<'_>, progress: &str) -> Result<Answer<Request>> {
        show(|page| {
            page.prose(progress);
            text::choices(page, self.report, incident.clone());
        })?;
        loop {
            let remedy = match &*prompt("A number, Enter to leave it, b to go back, q to quit, ? for help: ")?
            {
                "" => return Ok(Answer::Next(None)),
                "b" | "back" => return Ok(Answer::Back),
                "q" | "quit" => return Ok(Answer::Quit),
                number => number
                    .parse::<usize>()
                    .ok()
                    .and_then(|number| incident.lead.remedies.get(number.checked_sub(1)?)),
            };
            let Some(remedy) = remedy else {
                Stream::Error.write(HELP.as_bytes())?;
                continue;
            };
            let Some(request) = remedy.action.request() else { return Ok(Answer::Next(None)) };
            let is_first = self.chosen().next().is_none();
            let trial = || self.request(Some(&request)).and_then(|all| propose(self.repairer.case, &all));
            match (is_first || self.may_interfere(incident)).then(trial).transpose() {
                Ok(_) => return Ok(Answer::Next(Some(request.into_owned()))),
                Err(error) => terminal::error(&format!("{error:#}")),
            }
        }
    }

    /// Shows the diff, and what a rehearsal makes of it.
    fn confirm(&self) -> Result<Answer<Proposal<'r>>> {
        let proposed = self.request(None).and_then(|request| Ok((self.repairer.propose(&request)?, request)));
        let (proposal, request) = match proposed {
            Err(error) if self.chosen().next().is_some() => {
                terminal::error(&format!("{error:#}"));
                return if prompt("b to go back, Enter to quit: ")?.starts_with('b') {
                    Ok(Answer::Back)
                } else {
                    Err(error)
                };
            }
            proposed => proposed?,
        };
        let preview = self.job.preview_of(self.survey.clone(), &proposal);
        if !preview.fix.as_ref().is_some_and(|fix| fix.changes_anything()) {
            return Ok(Answer::Next(None));
        }
        let guard = Request::default().guarded([Guard::IfSerial(self.report.serial().unwrap_or(0))]);
        let (command, holds_secret) = (
            self.request(Some(&guard))?,
            request.edits().iter().any(|edit| edit.effect().secret().is_some()),
        );
        show(|page| {
            repair_section(page, &preview);
            if !holds_secret {
                page.prose("The same as one command:");
                page.command(&self.report.commands.fix(&command));
            }
        })?;
        if self.job.args.dry_run {
            return Ok(Answer::Next(Some(proposal)));
        }
        Ok(match &*prompt("Write this? [y/N, b to go back] ")? {
            "y" | "yes" => Answer::Next(Some(proposal)),
            "b" | "back" => Answer::Back,
            _ => Answer::Quit,
        })
    }
}

fn show(write: impl FnOnce(&mut Page)) -> io::Result<()> {
    let mut page = Page::new(Stream::Error.has_colour());
    write(&mut page);
    Stream::Error.write(format!("\n{}", page.out).as_bytes())
}

fn prompt(prompt: &str) -> Result<String> {
    Stream::Error.write(prompt.as_bytes())?;
    let mut answer = String::new();
    ensure!(io::stdin().read_line(&mut answer)? > 0, "no answer was given");
    Ok(answer.trim().to_lowercase())
}
