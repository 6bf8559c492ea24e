//! `tfdoctor.toml`, and which findings a run reports.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use globset::{Glob, GlobSet};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::address::{Address, Key, Selector, Sieve, Target};
use crate::files;
use crate::finding::{Finding, Severity};
use crate::knowledge::providers::Patterns;
use crate::rules;
use crate::wording::suggestion;

const FILE_NAME: &str = "tfdoctor.toml";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Wire {
    fail_on: Option<Severity>,
    select: Vec<String>,
    holds_data: Patterns,
    ignore: Vec<WireIgnore>,
}

#[derive(Deserialize)]
struct WireIgnore {
    rule: String,
    address: Option<String>,
    source: Option<String>,
    workspace: Option<String>,
    reason: String,
    expires: Option<toml::Value>,
}

#[derive(Default)]
pub struct Settings {
    pub fail_on: Option<Severity>,
    /// Empty for every rule.
    pub select: Vec<&'static str>,
    /// The rules that the command line ignores.
    pub ignored_rules: Vec<&'static str>,
    /// The types that hold data, besides those that tfdoctor knows.
    pub holds_data: Patterns,
    ignores: Vec<Ignore>,
    /// Of the ignores' addresses.
    sieve: Sieve,
    /// The directory that `source` patterns start from.
    base: PathBuf,
    /// None if there is no settings file.
    pub file: Option<PathBuf>,
}

/// Where an `[[ignore]]` entry for one state goes, and what restricts it to that state.
#[derive(Clone, Default)]
pub struct IgnoreScope {
    pub expires: Option<Date>,
    /// The settings file of this run, or else the one to create in the current directory.
    pub file: String,
    /// `None` for standard input.
    pub source: Option<String>,
    /// `None` if `source` names one state by itself.
    pub workspace: Option<String>,
}

struct Ignore {
    rule: &'static str,
    address: Option<Selector>,
    source: Option<GlobSet>,
    workspace: Option<String>,
    /// Its last day, if that has passed.
    expired: Option<Date>,
    /// Whether a state that it applies to was checked, and whether it then matched.
    tried: AtomicBool,
    used: AtomicBool,
}

fn ensure_known(table: &toml::Table, known: &[&str]) -> Result<()> {
    match table.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => bail!(
            "there is no key `{key}`{} (the keys are {})",
            suggestion(key, known.iter().copied()),
            known.join(", ")
        ),
        None => Ok(()),
    }
}

/// Brackets and braces may be meant as a pattern or as part of a name, so both readings match.
fn source_pattern(pattern: &str) -> Result<GlobSet> {
    let literal = pattern.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
    Ok(GlobSet::new([pattern, &literal].into_iter().filter_map(|reading| Glob::new(reading).ok()))?)
}

/// A printed entry expires, so that one which is left in the file does not let a later plan destroy data.
const ACKNOWLEDGEMENT_DAYS: i64 = 30;

fn get_today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

/// A TOML date, or the same in quotes.
fn date(value: &toml::Value) -> Result<Date> {
    let text = value.as_str().map(str::to_owned).or_else(|| Some(value.as_datetime()?.to_string()));
    text.and_then(|text| text.parse().ok()).context("`expires` takes a date, as in 2030-12-31")
}

/// The settings file at or above a source, or else at or above the current directory.
pub fn nearest(source: &Path) -> Option<PathBuf> {
    let mut starts = [source, Path::new(".")].into_iter().filter_map(|start| start.canonicalize().ok());
    starts.find_map(|start| {
        start.ancestors().map(|directory| directory.join(FILE_NAME)).find(|path| path.is_file())
    })
}

impl Settings {
    /// From the file that was named, or else the nearest one.
    pub fn load(named: Option<&Path>, source: &Path) -> Result<Self> {
        let Some(path) = named.map(Path::to_owned).or_else(|| nearest(source)) else {
            return Ok(Self::default());
        };
        let settings =
            Self::parse(&files::text(&files::read(&path)?)).with_context(|| path.display().to_string())?;
        Ok(Self { base: files::parent(&path).canonicalize()?, file: Some(path), ..settings })
    }

    pub fn parse(text: &str) -> Result<Self> {
        let located = |error: toml::de::Error| {
            let line = error
                .span()
                .and_then(|span| text.get(..span.start))
                .map(|before| before.matches('\n').count() + 1);
            anyhow!(
                "{}{}",
                line.map(|line| format!("line {line}: ")).unwrap_or_default(),
                error.message().trim()
            )
        };
        let table: toml::Table = toml::from_str(text).map_err(located)?;
        ensure_known(&table, &["fail-on", "select", "holds-data", "ignore"])?;
        for ignore in table.get("ignore").and_then(toml::Value::as_array).into_iter().flatten() {
            ensure_known(
                ignore.as_table().context("each ignore is a table: [[ignore]] with a rule and a reason")?,
                &["rule", "address", "source", "workspace", "reason", "expires"],
            )?;
        }
        let wire: Wire = toml::from_str(text).map_err(located)?;
        let rule = |name: &String| rules::named(name).map(|rule| rule.name).map_err(anyhow::Error::msg);
        let today = get_today();
        let ignores = wire.ignore.iter().map(|ignore| {
            ensure!(!ignore.reason.trim().is_empty(), "the ignore of {} needs a reason", ignore.rule);
            let address = ignore
                .address
                .as_ref()
                .map(|text| text.parse::<Selector>().with_context(|| text.clone()))
                .transpose()?;
            let (tried, used) = Default::default();
            Ok(Ignore {
                rule: rule(&ignore.rule)?,
                address,
                source: ignore.source.as_deref().map(source_pattern).transpose()?,
                workspace: ignore.workspace.clone(),
                expired: ignore.expires.as_ref().map(date).transpose()?.filter(|last| *last < today),
                tried,
                used,
            })
        });
        let ignores: Vec<_> = ignores.collect::<Result<_>>()?;
        let select = wire.select.iter().map(rule).collect::<Result<_>>()?;
        Ok(Self {
            fail_on: wire.fail_on,
            holds_data: wire.holds_data.clone(),
            select,
            sieve: Sieve::new(ignores.iter().map(|ignore| ignore.address.as_ref())),
            ignores,
            ..Self::default()
        })
    }

    pub fn threshold(&self) -> Severity {
        self.fail_on.unwrap_or(Severity::Warning)
    }

    pub fn runs(&self, rule: &str) -> bool {
        (self.select.is_empty() || self.select.contains(&rule)) && !self.ignored_rules.contains(&rule)
    }

    /// The text that the `source` pattern of an ignore is matched against.
    fn get_relative_source(&self, source: &str) -> String {
        let base = if self.file.is_some() { Ok(self.base.clone()) } else { Path::new(".").canonicalize() };
        if let (Ok(path), Ok(base)) = (Path::new(source).canonicalize(), base)
            && let Ok(relative) = path.strip_prefix(base)
        {
            return files::argument(relative).replace('\\', "/");
        }
        source.to_owned()
    }

    pub fn get_ignore_scope(&self, source: &str, workspace: Option<&str>) -> IgnoreScope {
        IgnoreScope {
            file: self.file.as_deref().map_or_else(|| FILE_NAME.to_owned(), files::shown),
            source: (source != "-").then(|| self.get_relative_source(source)),
            workspace: workspace.map(str::to_owned),
            expires: get_today().checked_add(jiff::Span::new().days(ACKNOWLEDGEMENT_DAYS)).ok(),
        }
    }

    /// Decides which findings about one source are reported.
    pub fn filter(&self, source: &str, workspace: Option<&str>) -> impl Fn(&Finding) -> bool + use<'_> {
        let workspace = workspace.map(str::to_owned);
        let has_source_pattern = self.ignores.iter().any(|ignore| ignore.source.is_some());
        let shown = if has_source_pattern { self.get_relative_source(source) } else { source.to_owned() };
        let applies = move |ignore: &&Ignore| {
            ignore.source.as_ref().is_none_or(|glob| glob.is_match(&shown))
                && (ignore.workspace.is_none() || ignore.workspace == workspace)
        };
        self.ignores.iter().filter(&applies).for_each(|ignore| ignore.tried.store(true, Ordering::Relaxed));
        move |finding| {
            let address = || finding.address.as_ref().map(Address::to_string).unwrap_or_default();
            let candidates = self.sieve.candidates(address).map(|position| &self.ignores[position]);
            let matching = candidates.filter(|ignore| ignore.matches(finding)).filter(&applies);
            matching.map(|ignore| ignore.used.store(true, Ordering::Relaxed)).count() == 0
                && self.runs(finding.rule)
        }
    }

    /// A sentence for each ignore that has expired or matched nothing. After a walk, that includes one whose
    /// source was not found.
    pub fn unused_ignores(&self, walked: bool) -> Vec<String> {
        let was_tried =
            |ignore: &&Ignore| self.runs(ignore.rule) && (walked || ignore.tried.load(Ordering::Relaxed));
        let unused =
            self.ignores.iter().filter(was_tried).filter(|ignore| !ignore.used.load(Ordering::Relaxed));
        let place = |ignore: &Ignore| {
            ignore.address.as_ref().map(|address| format!(" at {address}")).unwrap_or_default()
        };
        unused
            .map(|ignore| {
                let fate = ignore
                    .expired
                    .map_or_else(|| "matches nothing".to_owned(), |last| format!("expired after {last}"));
                format!("{FILE_NAME}: the ignore of {}{} {fate}", ignore.rule, place(ignore))
            })
            .collect()
    }
}

impl Ignore {
    fn matches(&self, finding: &Finding) -> bool {
        let covers = |selector: &Selector| {
            let covers_address = match (&finding.address, &selector.target) {
                (Some(Address::Instance(instance)), _) => selector.covers(instance),
                (Some(Address::Resource(resource)), _) => selector.covers(&resource.instance(Key::None)),
                (Some(Address::Module(module)), Target::Address(Address::Module(outer))) => {
                    outer.contains(module)
                }
                (Some(address), Target::Wildcard(glob)) => glob.matches(&address.to_string()),
                _ => false,
            };
            covers_address && (selector.deposed.is_none() || selector.deposed == finding.deposed_key)
        };
        self.expired.is_none() && self.rule == finding.rule && self.address.as_ref().is_none_or(covers)
    }
}
