//! Repairs that replace the file as a whole, and the states that stand in for one that is not whole.

use anyhow::{Context, Result, bail, ensure};

use super::layout::render;
use super::{Case, Log, Step, Summary, Untracked, diff, lingering};
use crate::analysis::compare;
use crate::buffer::Buffer;
use crate::edit::{Base, Draft, Edit, Guard, Material, Request};
use crate::json::{Layout, Raw, Span, quote};
use crate::rules::{self, Subject};
use crate::shell::shell_word;
use crate::state::{Damage, Document, Format, State, header_fields, path_json};
use crate::wording::count;

pub const SERIAL_IS_STUCK: &str =
    "the serial is unreadable or at its maximum, so it cannot rise; add --set-serial N";

pub struct Replacement {
    pub bytes: Buffer,
    pub after: Summary,
}

pub fn ensure_convertible(state: &State<'_>) -> Result<()> {
    let document = state.document;
    ensure!(
        !(document.lossy && document.marked_as.is_some()),
        "the file is not valid in the encoding that it announces, so converting it would change values"
    );
    Ok(())
}

/// One above this state and every snapshot of its lineage, unless the user sets it. None if it cannot rise.
pub fn next_serial<'o>(
    state: &State<'_>,
    others: impl Iterator<Item = &'o State<'o>>,
    request: &Request,
) -> Result<Option<u64>> {
    let related =
        others.filter(|other| state.header.lineage.is_none() || other.header.lineage == state.header.lineage);
    let Some(own) = state.usable_serial() else { return Ok(request.serial) };
    ensure!(request.serial.is_none(), "--set-serial: the serial is in order, and rises by itself");
    Ok(Some(related.filter_map(State::usable_serial).fold(own, u64::max) + 1))
}

pub fn read_snapshot<'o>(
    state: &State<'_>,
    document: &'o Document<'o>,
    request: &Request,
) -> Result<State<'o>> {
    let other = State::read(document)?;
    ensure!(other.damage.is_none(), "this snapshot is damaged too; `tfdoctor check` says how");
    ensure_convertible(&other)?;
    let theirs = other.header.lineage.as_deref().unwrap_or_default();
    match &state.header.lineage {
        Some(ours)
            if ours != theirs && !request.guards.contains(&Guard::AcceptLineage(theirs.to_owned())) =>
        {
            bail!(
                "this snapshot has another lineage than the state's {ours}, so it may describe other infrastructure; if it \
             is the right one, add --accept-lineage {}",
                shell_word(theirs),
            )
        }
        _ => Ok(other),
    }
}

/// None if the state is that snapshot already.
pub fn adopt(
    case: &Case<'_, '_>,
    request: &Request,
    name: &str,
    log: &mut Log,
) -> Result<Option<Replacement>> {
    let (state, file) = (case.subject.state, (case.snapshot)(name)?);
    if *file.bytes == *state.document.bytes {
        return Ok(None);
    }
    let document = Document::decode(&file.bytes);
    let is_undone_repair = |other: State<'_>| match other.damage {
        Some(Damage::Interrupted) => false,
        damage => damage.is_some() || other.wrapper.is_some_and(|wrapper| wrapper.holds_records),
    };
    if file.own_backup && State::read(&document).is_ok_and(is_undone_repair) {
        log.steps.push(Step::asked(["--adopt", name], "Puts back the damaged file, byte for byte."));
        return install(case, request, file.bytes.to_vec().into(), log).map(Some);
    }

    let other = read_snapshot(state, &document, request).with_context(|| name.to_owned())?;
    let with_serial = |serial: u64| {
        let mut patch = other.patch();
        patch.set_field(other.root.start, "serial", Some(&serial.to_string()), &header_fields());
        render(&other, &patch)
    };
    if let Some(own) =
        state.usable_serial().filter(|own| state.damage.is_none() && Some(*own) > other.usable_serial())
    {
        let is_rendering_of_it = case.revision.storage.is_rendering
            && other.header.lineage == state.header.lineage
            && compare::is_same(&other, state, |_| true);
        if is_rendering_of_it || *with_serial(own)? == *state.document.bytes {
            return Ok(None);
        }
    }
    // Whichever lineage the state ends up with, its older copies must look older.
    let serial = next_serial(state, [].into_iter(), request)?.context(SERIAL_IS_STUCK)?;
    let serial = other
        .usable_serial()
        .filter(|_| request.serial.is_none())
        .map_or(serial, |theirs| serial.max(theirs + 1));
    log.leaves_lineage = state.header.lineage.is_some()
        && other.header.lineage.is_some()
        && state.header.lineage != other.header.lineage;
    let lineage = if log.leaves_lineage { ", and takes its lineage" } else { "" };
    log.steps.push(Step::asked(
        ["--adopt", name],
        format!("Installs its {}{lineage}.", count(other.objects.len(), "object")),
    ));
    let replacement = install(case, request, with_serial(serial)?, log)?;
    let after = &replacement.after;
    ensure!(
        (after.objects, after.serial, &after.lineage)
            == (other.objects.len(), Some(serial), &other.header.lineage),
        "the adopted snapshot did not read back"
    );
    Ok(Some(replacement))
}

pub fn install(case: &Case<'_, '_>, request: &Request, bytes: Buffer, log: &mut Log) -> Result<Replacement> {
    Ok(Replacement { after: compare_with(case, request, &bytes, log)?, bytes })
}

fn compare_with(case: &Case<'_, '_>, request: &Request, bytes: &[u8], log: &mut Log) -> Result<Summary> {
    let document = Document::decode(bytes);
    let (old, new) = (case.subject.state, &Case::read_back(&document)?);
    let next = case.subject_for(new, &case.subject.secrets);
    let secrets = next.secrets.for_state(old);
    let pairing = compare::pair(old, new);
    let replaced = pairing.pairs.iter().filter(|(earlier, object)| old.id(*earlier) != new.id(*object));
    let lost = pairing
        .removed
        .iter()
        .chain(replaced.map(|(earlier, _)| earlier))
        .filter(|object| old.is_managed(**object));
    log.untracked.extend(lost.map(|object| Untracked { label: old.label(*object), id: secrets.id(*object) }));
    log.hunks.extend(diff::of_pairing(&pairing, (old, &secrets), (new, &next.secrets)));
    lingering::conclude(case, request, new, rules::run(&next), log)
}

/// Cuts a truncated file after its last whole record, closes what is open there, and supplies the
/// header fields that came after the cut.
pub fn salvage(subject: &Subject<'_>, log: &mut Log) -> Result<Buffer> {
    let state = subject.state;
    let last = state.last_whole_object().context("--salvage: the file holds no whole record")?;
    let entry = &state[state[last].entry];
    let closers = match state.format {
        Format::V3 => "}}]}",
        Format::V4 if entry.span.end == state[last].span.end => "]}]}",
        Format::V4 => "]}",
    };
    let mut bytes = Vec::new();
    let kept = Span { start: state.root.start, end: entry.span.end };
    state.document.write(&state.patch(), kept, &mut |piece| bytes.extend_from_slice(piece));
    let layout = Layout::of(&state.text[state.root.start as usize..]);
    for (closer, depth) in closers.chars().zip((0..closers.len()).rev()) {
        bytes.extend(format!("{}{}{closer}", layout.newline, layout.indent.repeat(depth)).bytes());
    }
    bytes.push(b'\n');
    let mut reason = format!(
        "Keeps {}. Whatever came after {} is lost.",
        count(last.position(), "whole object"),
        state.label(last)
    );

    let document = Document::decode(&bytes);
    let closed = Case::read_back(&document)?;
    let (mut patch, root) = (closed.patch(), closed.root.start);
    let mut supply = |name, json: String| {
        if closed.field(root, name).is_none() {
            patch.set_field(root, name, Some(&json), &header_fields());
        }
    };
    let related = subject
        .evidence
        .snapshots()
        .iter()
        .filter(|snapshot| state.header.lineage.is_none() || snapshot.lineage == state.header.lineage);
    let highest = state.header.serial.or_else(|| related.map(|snapshot| snapshot.serial).max());
    supply("version", state.format.number().to_string());
    supply("serial", highest.unwrap_or(0).to_string());
    if highest.is_none() {
        reason += " So is the serial, and no backup tells it: any snapshot of this state will look newer.";
    }
    log.steps.push(Step::asked(Base::Salvaged.flag(), reason));
    render(&closed, &patch)
}

/// A state without objects, into which a snapshot's can be restored. It continues that snapshot's
/// lineage only if it is that state again, and not a part that is split off.
pub fn skeleton(subject: &Subject<'_>, edits: &[Edit], material: Material<'_>) -> Result<Buffer> {
    let like = &material.sources.first().context("there is no snapshot to start from")?.state;
    let field = |name| like.field(like.root.start, name).map(|slot| like.value(slot).0.to_owned());
    let with_header = |serial: Option<String>, lineage: Option<String>| -> Buffer {
        let fields =
            [("terraform_version", field("terraform_version")), ("serial", serial), ("lineage", lineage)];
        let header: String =
            fields.into_iter().filter_map(|(name, json)| Some(format!("\"{name}\":{},", json?))).collect();
        let records = match like.format {
            Format::V3 => format!(
                r#""modules":[{{"path":{},"outputs":{{}},"resources":{{}},"depends_on":[]}}]"#,
                path_json(&Default::default())
            ),
            Format::V4 => r#""outputs":{},"resources":[]"#.to_owned(),
        };
        let json = format!("{{\"version\":{},{header}{records}}}", like.format.number());
        (Layout::of(&like.text[like.root.start as usize..]).format(Raw(&json), "") + "\n").into_bytes().into()
    };

    let blank = with_header(Some("0".to_owned()), None);
    let document = Document::decode(&blank);
    let state = Case::read_back(&document)?;
    let mut trial = Draft::new(&state, material);
    // An edit that fails here fails again, and is reported, in its round.
    edits.iter().for_each(|edit| drop(edit.effect().apply(&mut trial)));
    let copied = trial.placement.arrivals().iter().filter(|(from, object)| from.is_managed(*object)).count();
    let is_own_past =
        subject.evidence.snapshots().iter().any(|snapshot| snapshot.lineage == like.header.lineage);
    Ok(if trial.lineage().is_some() {
        with_header(Some("0".to_owned()), None)
    } else if is_own_past || copied == like.managed().count() {
        with_header(field("serial"), field("lineage"))
    } else {
        with_header(Some("0".to_owned()), Some(quote(material.unused_lineage)))
    })
}
