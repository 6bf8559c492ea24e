//! The flags that make up a request of `fix`.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches};

use crate::address::Address;
use crate::edit::{Base, Edit, FLAGS, Guard, Request, SNAPSHOTS, Work};
use crate::wording::printable;

const DAMAGE: &str = "Damaged files";
const GUARDS: &str = "Guards and permissions";

pub struct Asked(pub Request);

// The flags that are no edits. A doc comment here would become the summary of `fix --help`.
#[derive(Args)]
#[group(skip)]
struct Others {
    /// Install a whole snapshot under the next serial, with no other edit; this is the undo
    #[arg(long, value_name = "FILE", help_heading = SNAPSHOTS)]
    adopt: Vec<String>,
    /// Let a snapshot of this other lineage be read; --adopt then takes that lineage
    #[arg(long, value_name = "LINEAGE", help_heading = SNAPSHOTS)]
    accept_lineage: Vec<String>,
    /// Keep the whole records of a truncated file, and give up the rest
    #[arg(long, help_heading = DAMAGE, conflicts_with = "unwrap")]
    salvage: bool,
    /// Strip the text around the state, even if it looks like records
    #[arg(long, help_heading = DAMAGE)]
    unwrap: bool,
    /// Replace a serial that is unreadable or cannot rise
    #[arg(long, value_name = "N", help_heading = DAMAGE)]
    set_serial: Option<u64>,
    /// Refuse a state whose serial is not N
    #[arg(long, value_name = "N", help_heading = GUARDS)]
    if_serial: Vec<u64>,
    /// Refuse a state in which this resource's members have changed since the digest was printed
    #[arg(long, num_args = 2, value_names = ["RESOURCE", "DIGEST"], help_heading = GUARDS)]
    if_same: Vec<String>,
    /// Push although `state pull` lacks resources that the configuration declares
    #[arg(long, help_heading = GUARDS)]
    accept_missing: bool,
    /// Accept the state in S3, and make the digest in DynamoDB agree with it
    #[arg(long, help_heading = GUARDS)]
    update_digest: bool,
}

impl Args for Asked {
    fn augment_args(command: clap::Command) -> clap::Command {
        let edits = FLAGS.iter().map(|flag| {
            Arg::new(flag.name)
                .long(flag.name)
                .help(flag.help)
                .help_heading(flag.group)
                .action(ArgAction::Append)
                .num_args(flag.values.len())
                .value_names(flag.values)
                .allow_negative_numbers(true)
        });
        Others::augment_args(command.args(edits))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Asked {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let others = Others::from_arg_matches(matches)?;
        let request = edits(matches).and_then(|edits| others.request(edits));
        request.map(Self).map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, printable(&error)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|asked| *self = asked)
    }
}

fn edits(matches: &ArgMatches) -> Result<Vec<Edit>, String> {
    let edits = FLAGS.iter().flat_map(|flag| {
        matches.get_occurrences::<String>(flag.name).into_iter().flatten().map(|values| {
            let values: Vec<_> = values.map(String::as_str).collect();
            Edit::from_flag(flag.name, &values).map_err(|error| format!("--{} {error}", flag.name))
        })
    });
    edits.collect()
}

impl Others {
    fn request(self, edits: Vec<Edit>) -> Result<Request, String> {
        let base = match (self.salvage, self.unwrap) {
            (true, _) => Base::Salvaged,
            (_, true) => Base::Unwrapped,
            _ => Base::Stored,
        };
        let work = match &*self.adopt {
            [] => Work::Edit { base, edits },
            [file] if edits.is_empty() && base == Base::Stored => Work::Adopt(file.clone()),
            _ => {
                return Err(
                    "--adopt replaces the whole state, so it cannot be combined with other edits".to_owned()
                );
            }
        };
        let same = self.if_same.chunks(2).map(|pair| match pair[0].parse() {
            Ok(Address::Resource(resource)) => Ok(Guard::IfSame(resource, pair[1].clone())),
            _ => Err("--if-same RESOURCE: a resource is written TYPE.NAME"),
        });
        let mut guards: Vec<_> = same.collect::<Result<_, _>>()?;
        guards.extend(self.if_serial.into_iter().map(Guard::IfSerial));
        guards.extend(self.accept_lineage.into_iter().map(Guard::AcceptLineage));
        guards.extend(self.accept_missing.then_some(Guard::AcceptMissing));
        guards.extend(self.update_digest.then_some(Guard::AcceptStored));
        Ok(Request { work, serial: self.set_serial, guards })
    }
}
