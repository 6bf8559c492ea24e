//! Memory for a whole state, which is filled and compared on several cores.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::MmapMut;

use crate::parallel::map_waiting;

/// From this size on, faulting in ordinary pages costs more than reading the file.
const HUGE_PAGE: usize = 2 << 20;

const MOST_PARTS: usize = 4;

pub enum Buffer {
    Heap(Vec<u8>),
    Pages(MmapMut),
}

impl Buffer {
    fn zeroed(length: usize) -> io::Result<Self> {
        if length < HUGE_PAGE {
            return Ok(Self::Heap(vec![0; length]));
        }
        let pages = MmapMut::map_anon(length)?;
        // Only advice: a kernel without huge pages works all the same.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self::Pages(pages))
    }

    /// Has `fill` write each part, given its offset.
    pub fn filled(
        length: usize,
        fill: impl Fn(usize, &mut [u8]) -> io::Result<()> + Sync,
    ) -> io::Result<Self> {
        let (mut buffer, size) = (Self::zeroed(length)?, part_size(length));
        let parts = (0..).step_by(size).zip(buffer.as_mut().chunks_mut(size)).collect();
        map_waiting(parts, MOST_PARTS, |(offset, part)| fill(offset, part))
            .into_iter()
            .collect::<io::Result<()>>()?;
        Ok(buffer)
    }

    /// Reads a regular file of a known length.
    pub fn read_file(file: &File, length: usize) -> io::Result<Self> {
        Self::filled(length, |offset, part| read_part(file, part, offset as u64))
    }
}

/// Whether a file has these bytes and no more.
pub fn is_in(file: &File, bytes: &[u8]) -> io::Result<bool> {
    /// Small enough to stay in a core's cache.
    const BLOCK: usize = 256 << 10;
    if file.metadata()?.len() != bytes.len() as u64 {
        return Ok(false);
    }
    let is_there = |(start, part): (usize, &[u8])| {
        let mut stored = vec![0; part.len().min(BLOCK)];
        for (offset, block) in (start..).step_by(BLOCK).zip(part.chunks(BLOCK)) {
            read_part(file, &mut stored[..block.len()], offset as u64)?;
            if stored[..block.len()] != *block {
                return Ok(false);
            }
        }
        io::Result::Ok(true)
    };
    let size = part_size(bytes.len());
    let parts = (0..).step_by(size).zip(bytes.chunks(size)).collect();
    map_waiting(parts, MOST_PARTS, is_there).into_iter().try_fold(true, |all, part| Ok(part? && all))
}

/// A large buffer has a part for each core.
fn part_size(length: usize) -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_PARTS));
    let parts = if length < 4 * HUGE_PAGE { 1 } else { cores() };
    length.div_ceil(parts).next_multiple_of(HUGE_PAGE).max(HUGE_PAGE)
}

fn read_part(file: &File, mut part: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !part.is_empty() {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(file, part, offset)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(file, part, offset)?;
        if count == 0 {
            return Err(io::Error::other("it shrank while it was read; is an apply running?"));
        }
        (part, offset) = (&mut part[count..], offset + count as u64);
    }
    Ok(())
}

impl Default for Buffer {
    fn default() -> Self {
        Self::Heap(Vec::new())
    }
}

impl From<Vec<u8>> for Buffer {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Heap(bytes)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Pages(pages) => pages,
        }
    }
}

impl AsMut<[u8]> for Buffer {
    fn as_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Pages(pages) => pages,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_large_file_is_read_whole_and_a_change_in_any_part_is_seen() -> io::Result<()> {
        let mut bytes: Vec<_> = (0..5 * HUGE_PAGE + 7).map(|offset| (offset % 251) as u8).collect();
        let mut file = tempfile::tempfile()?;
        file.write_all(&bytes)?;
        assert!(*Buffer::read_file(&file, bytes.len())? == *bytes);
        assert!(is_in(&file, &bytes)? && !is_in(&file, &bytes[..bytes.len() - 1])?);
        for offset in [0, 3 * HUGE_PAGE, bytes.len() - 1] {
            bytes[offset] ^= 1;
            assert!(!is_in(&file, &bytes)?);
            bytes[offset] ^= 1;
        }
        Ok(())
    }
}
