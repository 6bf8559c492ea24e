//! Text for a terminal, within 80 columns.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use tabled::builder::Builder;
use tabled::settings;

use super::Command;
use crate::finding::Severity;
use crate::grouping::map_many;
use crate::shell::Shell;
use crate::wording::printable;

const WIDTH: usize = 80;

/// How many items' texts are held beside the page.
const MOST_HELD: usize = 5000;

pub const BOLD: Style = Style::new().bold();
pub const PLAIN: Style = Style::new();

pub struct Page {
    pub out: String,
    colour: bool,
}

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Blue,
    }
    .on_default()
    .bold()
}

impl Page {
    pub fn new(colour: bool) -> Self {
        Self { out: String::new(), colour }
    }

    /// Wraps at spaces only, so that addresses stay whole.
    pub fn paragraph(&mut self, style: Style, first: &str, rest: &str, text: &str) {
        let options = textwrap::Options::new(WIDTH)
            .initial_indent(first)
            .subsequent_indent(rest)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&printable(text), options) {
            self.write(style, &line);
        }
    }

    /// Writes something for each item, in order. Many items are laid out on every core.
    pub fn each<T: Sync>(&mut self, items: &[T], write: impl Fn(&mut Self, &T) + Sync) {
        let colour = self.colour;
        for batch in items.chunks(MOST_HELD) {
            self.out.extend(map_many(batch, |item| {
                let mut part = Self::new(colour);
                write(&mut part, item);
                Some(part.out)
            }));
        }
    }

    pub fn prose(&mut self, text: &str) {
        self.paragraph(PLAIN, "", "", text);
    }

    pub fn line(&mut self, style: Style, text: &str) {
        self.write(style, &printable(text));
    }

    /// GitHub's runner obeys a line that starts with `::`, however deep it is indented.
    fn write(&mut self, style: Style, line: &str) {
        let line = if line.trim_start().starts_with("::") { &line.replacen(':', "\\u003a", 1) } else { line };
        let style = if self.colour { style } else { PLAIN };
        let _ = writeln!(self.out, "{style}{line}{style:#}");
    }

    /// Nothing is wrapped, so that each row stays one line.
    pub fn table<const N: usize>(
        &mut self,
        headings: [&str; N],
        rows: impl IntoIterator<Item = (Style, [String; N])>,
    ) {
        let (mut table, mut styles) = (Builder::new(), vec![BOLD]);
        table.push_record(headings);
        for (style, cells) in rows {
            table.push_record(cells.map(|cell| printable(&cell).into_owned()));
            styles.push(style);
        }
        let table =
            table.build().with(settings::Style::empty()).with(settings::Padding::new(0, 2, 0, 0)).to_string();
        table.lines().zip(styles).for_each(|(line, style)| self.write(style, line.trim_end()));
        self.gap();
    }

    /// An empty line, unless the page starts or already ends with one.
    pub fn gap(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with("\n\n") {
            self.out.push('\n');
        }
    }

    /// Breaks lines between groups, and within one only if it is too long for a line of its own.
    pub fn command(&mut self, command: &Command) {
        const CONTINUED: &str = "       ";
        let overflows = |line: &str, next: &str| line.len() + " ".len() + next.len() + " \\".len() > WIDTH;
        // Deeper than wrapped prose, so that it stands out without colour too.
        let mut line = "     ".to_owned();
        for group in &command.0 {
            let whole = [group.join(" ")];
            for piece in if overflows(CONTINUED, &whole[0]) { group } else { &whole[..] } {
                if overflows(&line, piece) && !line.trim().is_empty() {
                    self.line(AnsiColor::Green.on_default(), &(line + Shell::current().continuation()));
                    line = CONTINUED.to_owned();
                }
                line = line + " " + piece;
            }
        }
        self.line(AnsiColor::Green.on_default(), &line);
    }
}
