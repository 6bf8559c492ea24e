//! `--var` and `--var-file`. Of two values for one variable the later wins, so their order is kept.

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, FromArgMatches};

use crate::engine::Variable;

pub struct Variables(pub Vec<Variable>);

#[derive(Args)]
#[group(skip)]
struct Flags {
    /// A file of input variables, for every engine command that takes one; may be repeated
    #[arg(long, value_name = "FILE")]
    var_file: Vec<PathBuf>,
    /// An input variable, likewise
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
}

impl Args for Variables {
    fn augment_args(command: clap::Command) -> clap::Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Variables {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = Flags::from_arg_matches(matches)?;
        let positions = |id| matches.indices_of(id).into_iter().flatten();
        let files =
            positions("var_file").zip(flags.var_file.into_iter().map(|path| Some(Variable::File(path))));
        let values = positions("var").zip(flags.var.iter().map(|text| Variable::assigned(text)));
        let mut all: Vec<_> = files.chain(values).collect();
        all.sort_by_key(|(position, _)| *position);
        let all = all.into_iter().map(|(_, variable)| variable).collect::<Option<_>>();
        // Clap's own error would quote the value.
        all.map(Self)
            .ok_or_else(|| clap::Error::raw(ErrorKind::InvalidValue, "--var: write it as NAME=VALUE"))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|variables| *self = variables)
    }
}
