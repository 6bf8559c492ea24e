//! Turns a draft into bytes.

use anyhow::Result;

use super::verify::Expected;
use super::{follow, v3, v4};
use crate::buffer::Buffer;
use crate::edit::Draft;
use crate::json::{Patch, Span};
use crate::state::{Format, State, header_fields};

pub fn finish(draft: &mut Draft<'_>, serial: u64) -> Result<(Buffer, Expected)> {
    let state = draft.state;
    draft.placement.ensure_room()?;
    let expected = Expected::of(draft, serial);
    follow::moves(state, &draft.placement, &mut draft.edges);
    follow::write(state, &draft.edges, &mut draft.splices);
    let (field, records) = match state.format {
        Format::V3 => ("modules", v3::lay_out(state, &draft.placement, &mut draft.splices)?),
        Format::V4 => ("resources", v4::lay_out(state, &draft.placement, &mut draft.splices)?),
    };
    let (patch, root) = (&mut draft.splices.patch, state.root.start);
    match state.list {
        Some(list) => records.iter().for_each(|record| patch.append(list, None, record)),
        None if records.is_empty() => {}
        None => patch.set_field(root, field, Some(&format!("[{}]", records.join(","))), &header_fields()),
    }
    patch.set_field(root, "serial", Some(&serial.to_string()), &header_fields());
    Ok((render(state, &draft.splices.patch)?, expected.allowing(draft)))
}

/// The patched state as bare UTF-8, without any text that surrounded it.
pub fn render(state: &State<'_>, patch: &Patch<'_>) -> Result<Buffer> {
    let (span, ending): (_, &[u8]) = match state.wrapper {
        Some(_) => (state.root, b"\n"),
        None => (Span { start: 0, end: state.text.len() as u32 }, b""),
    };
    let write = |out: &mut dyn FnMut(&[u8])| {
        state.document.write(patch, span, out);
        out(ending);
    };
    let mut length = 0;
    write(&mut |piece| length += piece.len());
    let fill = |start: usize, part: &mut [u8]| {
        let mut at = 0;
        write(&mut |piece| {
            let (from, to) = (at.max(start), (at + piece.len()).min(start + part.len()));
            if from < to {
                part[from - start..to - start].copy_from_slice(&piece[from - at..to - at]);
            }
            at += piece.len();
        });
        Ok(())
    };
    Ok(Buffer::filled(length, fill)?)
}
