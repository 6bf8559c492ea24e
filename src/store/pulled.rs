//! A state that is reached through the engine's `state pull` and `state push`.
//!
//! No lock is held between the two, and a push is no compare-and-swap. So the state is pushed with
//! a serial that the engine refuses if anything has been stored since the last pull.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::{Archive, Backend, DEFAULT_WORKSPACE, Directory, Locked, WriteError, encryption};
use crate::buffer::Buffer;
use crate::engine::{Engine, EngineError, Output};
use crate::evidence::log::holder_in;
use crate::evidence::{HEADER_SIZE, Revision, Storage};
use crate::files;
use crate::pattern::pattern;
use crate::state::{Document, Format, ObjectId, State, Version, header_fields};

/// The first release of Terraform that refuses a malformed provider address.
const REFUSES_MALFORMED: Version = Version(1, 17);

/// What engines say when they cannot load the stored state.
const LOAD_ERRORS: [&str; 7] =
    ["state file", "load state", "state data", "in state", "Decoding state", "parse remote", "refresh state"];

/// What they say when they turn a push down before writing.
const REFUSALS: [&str; 5] = [
    "cannot import state",
    "cannot overwrite existing state",
    "higher serial number",
    "lineages do not match",
    "acquiring the state lock",
];

const FIND_LOCK_ID: &str = "If the lock is held, the next `plan` prints the id for `force-unlock`";

/// HCP Terraform takes a push from another release than the workspace's only with this.
const ANY_VERSION: &str = "-ignore-remote-version";

pub struct Pulled {
    pub engine: Engine,
    pub directory: Arc<Directory>,
    pub backend: String,
    pub workspace: String,
    /// Whether the engine would pick another workspace by itself.
    pub names_workspace: bool,
    /// The file, if the state is local and encrypted.
    pub sealed_file: Option<PathBuf>,
    /// The object, if the state is in S3 and encrypted.
    pub sealed_object: Option<Box<dyn Backend>>,
    /// Why the state is not read directly.
    pub reason: String,
    pub plaintext_backup: bool,
}

/// With an unknown workspace selected, even listing them may create it. The `cloud` backend never does that,
/// and may have no other name for its workspace.
pub fn workspaces(engine: &Engine, backend: &str) -> Result<Vec<String>, EngineError> {
    let listed = match backend {
        "http" => return Ok(vec![DEFAULT_WORKSPACE.to_owned()]),
        "cloud" => engine.workspaces(),
        _ => engine.clone().with_variable("TF_WORKSPACE", None).workspaces(),
    };
    match listed {
        // As a `remote` backend answers that has a `name` and no `prefix`.
        Err(error) if error.mentions(&["workspaces not supported", "named states not supported"]) => {
            Ok(vec![DEFAULT_WORKSPACE.to_owned()])
        }
        listed => listed,
    }
}

impl Pulled {
    fn run(&self, args: &[&str], input: &[u8]) -> Result<Output, EngineError> {
        if self.names_workspace {
            self.engine
                .clone()
                .with_variable("TF_WORKSPACE", Some(&self.workspace))
                .run_unchecked(args, input)
        } else {
            self.engine.run_unchecked(args, input)
        }
    }

    fn pull(&self) -> Result<Revision> {
        let bytes = self
            .run(&["state", "pull"], &[])
            .and_then(|output| self.engine.checked(output))
            .map_err(|error| self.explain(error))?;
        let start = &bytes[..bytes.len().min(HEADER_SIZE as usize)];
        let document = Document::decode(start);
        let head = State::read(&document).context("the engine printed no state")?;
        let version = head.header.terraform_version;
        ensure!(
            head.format == Format::V4 || version.is_none_or(|version| version < Version::V0_12),
            "a later engine wrote this state, and 0.11 sees none of its resources; name that engine with --engine"
        );
        // With nothing stored, engines print nothing or a skeleton without a lineage.
        let absent =
            start.len() < HEADER_SIZE as usize && head.header.lineage.is_none() && head.entries.is_empty();
        // What a pull omits depends on the program that runs, and not on the one that wrote the state.
        let is_opentofu = self.engine.name().contains("tofu");
        let may_omit_resources = !absent
            && !is_opentofu
            && head.format == Format::V4
            && version.is_none_or(|version| version < REFUSES_MALFORMED);
        let remark = format!(
            "Read through `{} state pull`, because {}. Only the engine's rendering of the state was checked.",
            self.engine.name(),
            self.reason
        );
        Ok(Revision {
            storage: Storage { absent, is_rendering: true, may_omit_resources, ..Storage::default() },
            bytes: if absent { Buffer::default() } else { bytes },
            remarks: vec![remark],
        })
    }

    fn explain(&self, error: EngineError) -> anyhow::Error {
        if !error.mentions(&LOAD_ERRORS) {
            return error.into();
        }
        let direct = if self.backend == "s3" && !cfg!(feature = "s3") {
            " A tfdoctor built with `--features s3`, as it is by default, repairs it in place."
        } else {
            ""
        };
        anyhow!(
            "{error} If the engine cannot load the state, download the raw file from the backend's storage, run \
             tfdoctor on that, and upload the result.{direct}"
        )
    }
}

impl Backend for Pulled {
    fn read(&self) -> Result<Revision> {
        // Pulling an unknown workspace would create it.
        let exists = self.workspace == DEFAULT_WORKSPACE
            || workspaces(&self.engine, &self.backend)?.contains(&self.workspace);
        ensure!(exists, "the workspace `{}` does not exist", self.workspace);
        self.pull()
    }

    fn lock(&self) -> Result<Box<dyn Locked + '_>, WriteError> {
        Ok(Box::new(self))
    }

    fn archive(&self) -> Option<&dyn Archive> {
        self.sealed_object.as_ref()?.archive()
    }

    fn may_be_encrypted(&self) -> bool {
        self.sealed_file.is_some() || encryption::is_possible(&self.directory)
    }

    fn unseal(&self, bytes: Buffer) -> Result<Buffer> {
        if encryption::is_envelope(&bytes) {
            encryption::unseal(&self.engine, &self.directory, &bytes)
        } else {
            Ok(bytes)
        }
    }

    fn seal(&self, plain: &[u8]) -> Result<Option<Buffer>> {
        let sealed = match &self.sealed_file {
            _ if self.plaintext_backup => return Ok(None),
            Some(path) => files::read_found(path),
            None if encryption::is_possible(&self.directory) => {
                encryption::seal(&self.engine, &self.directory, plain)
            }
            None => return Ok(None),
        };
        sealed.map(Some).context("the state may be encrypted, and no encrypted backup can be made (--plaintext-backup allows one in the clear)")
    }
}

impl Locked for &Pulled {
    fn read(&mut self) -> Result<Revision> {
        self.pull()
    }

    fn put(&mut self, old: &Revision, new: &[u8]) -> Result<Vec<String>, WriteError> {
        let documents = [Document::decode(&old.bytes), Document::decode(new)];
        let [before, after] = documents
            .each_ref()
            .map(|document| State::read(document).map_err(|kind| WriteError::Refused(kind.into())));
        let (before, after) = (before?, after?);
        let pushed = for_push(&before, &after, old.storage.absent).map_err(WriteError::Refused)?;
        // Later engines check nothing where the stored state is empty.
        let is_checked =
            before.format == Format::V3 || !before.entries.is_empty() || !before.outputs.is_empty();
        if is_checked && before.header.lineage.is_some() && before.header.lineage != after.header.lineage {
            return Err(WriteError::NeedsForce);
        }
        let any_version = Some(ANY_VERSION).filter(|flag| self.engine.was_told_to_push_with(flag));
        let args: Vec<_> = ["state", "push"].into_iter().chain(any_version).chain(["-"]).collect();
        let mut remarks = Vec::new();
        let result = self.run(&args, &pushed).and_then(|output| {
            // A push that cannot release its lock still exits 0.
            if files::text(&output.stderr).contains("releasing the state lock") {
                remarks.push(format!("The push could not release its lock. {FIND_LOCK_ID}."));
            }
            self.engine.checked(output)
        });
        if old.storage.absent {
            remarks
                .push("The backend had no state, so the engine may have given it a new lineage.".to_owned());
        }
        match result {
            Ok(_) => Ok(remarks),
            Err(error @ EngineError::NotStarted { .. }) => Err(WriteError::Refused(error.into())),
            Err(error) if error.mentions(&[ANY_VERSION]) => Err(WriteError::Refused(anyhow!(
                "{error} To pass that on, set TF_CLI_ARGS_state_push={ANY_VERSION}"
            ))),
            Err(error) if error.mentions(&REFUSALS) => {
                let message = error.unredacted_message().unwrap_or_default();
                Err(match holder_in(message, |who| self.engine.conceal(who)) {
                    Some(holder) => WriteError::Locked(holder),
                    None if message.contains("acquiring the state lock") => WriteError::Refused(anyhow!(
                        "{error} The lock request may have been applied. {FIND_LOCK_ID}"
                    )),
                    None => WriteError::Refused(error.into()),
                })
            }
            Err(error) if error.unredacted_message().is_some_and(is_definite_refusal) => {
                Err(WriteError::Failed(error.into()))
            }
            Err(error) if error.was_killed() => Err(WriteError::Unanswered(anyhow!(
                "{error}. It had to be killed, so it may have left its lock; the next plan then prints the id for `force-unlock`"
            ))),
            Err(error) => Err(WriteError::Unanswered(error.into())),
        }
    }
}

/// Whether an engine's error shows that the backend answered the request and rejected it. After any other error,
/// such as a timeout or a 5xx status, the request may still be applied. Backends retry silently, so a conflict may
/// be the answer to a retry whose first attempt is still being processed.
fn is_definite_refusal(message: &str) -> bool {
    let refusal = pattern!(
        r"(?i)(?:status ?code|status|http|error|code)[ :=]*4(?:0[0135]|1[35]|22)\b|denied|forbidden|unauthorized|(?:requires|invalid) auth|read-only"
    );
    let lost_response = pattern!(
        r"(?i)giving up after|exceeded maximum number of attempts|\bEOF\b|timeout|timed out|deadline|connection reset|broken pipe"
    );
    refusal.is_match(message) && !lost_response.is_match(message)
}

fn for_push(before: &State<'_>, after: &State<'_>, absent: bool) -> Result<Vec<u8>> {
    ensure!(after.damage.is_none(), "engines push only states that they can load");
    ensure!(
        after.header.lineage.is_some(),
        "a push without a lineage is not checked against the stored state; add --set-lineage random"
    );
    ensure!(
        absent || before.format == after.format,
        "a push would convert between formats v3 and v4, which loses data; use the \
         engine that wrote the snapshot"
    );
    let is_converted = |object: ObjectId| {
        let is_legacy = before.names[before[object].provider]
            .address
            .as_ref()
            .is_some_and(|provider| provider.source.is_legacy());
        is_legacy && !before.record(object).field("attributes_flat").is_null()
    };
    ensure!(
        before.objects.is_empty() || !before.object_ids().all(is_converted),
        "the stored state seems to have format v3, which this engine would convert \
         to v4; name Terraform 0.11 with --engine",
    );
    let serial = i128::from(before.header.serial.unwrap_or(0));
    // 0.11 accepts an equal serial, and adds one when it reads any layout but its own; the extra
    // newline makes sure of that. Later engines accept any higher serial.
    let (serial, ending) = if after.format == Format::V3 { (serial - 1, "\n\n") } else { (serial + 1, "") };
    let mut patch = after.patch();
    patch.set_field(after.root.start, "serial", Some(&serial.to_string()), &header_fields());
    Ok((patch.render(after.root) + ending).into_bytes())
}
