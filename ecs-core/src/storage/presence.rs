//! Which rows of one table have a sparse component, and when that last changed.

use std::any::TypeId;
use std::ops::Range;

use super::sparse::SparseId;
use super::stamp::ChangeStamp;
use super::{CHUNK_ROWS, ChunkIndex, ChunkMeta, RowMask, Version, offsets};
use crate::component::{ComponentInfo, Traits};

#[derive(Default)]
struct PresenceChunk {
    /// A row mask, in halves, for one bit of a `u64` is far cheaper to reach.
    rows: [u64; 2],
    changed: ChangeStamp,
    /// When a row last gained or lost the component, or arrived with it.
    toggled: Version,
    /// The count of `edits` when a row with the component last came, went or was replaced by another.
    edited: u64,
}

/// It stands in for the component's column in all but the values, which are in a [`SparseSet`](super::SparseSet).
pub(crate) struct Presence {
    pub(super) id: TypeId,
    info: &'static ComponentInfo,
    /// The component's, and `HOOKED` if it is observed.
    pub(super) traits: Traits,
    pub(super) set: SparseId,
    count: u32,
    /// No game state: it only tells a cache where to look.
    edits: u64,
    /// None lies wholly past the table's end.
    chunks: Vec<PresenceChunk>,
}

impl PresenceChunk {
    #[inline(always)]
    fn mask(&self) -> RowMask {
        RowMask::from(self.rows[0]) | RowMask::from(self.rows[1]) << 64
    }

    #[inline(always)]
    fn has(&self, row: usize) -> bool {
        self.rows[row / 64 % 2] >> (row % 64) & 1 == 1
    }

    #[inline(always)]
    fn flip(&mut self, row: usize, edits: &mut u64) {
        self.rows[row / 64 % 2] ^= 1 << (row % 64);
        *edits += 1;
        self.edited = *edits;
    }
}

impl Presence {
    pub(super) fn new(info: &'static ComponentInfo, traits: Traits, set: SparseId) -> Self {
        Self { id: info.id, info, traits, set, count: 0, edits: 0, chunks: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn info(&self) -> &'static ComponentInfo {
        self.info
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub(crate) fn has(&self, row: usize) -> bool {
        self.chunks.get(row / CHUNK_ROWS).is_some_and(|chunk| chunk.has(row))
    }

    #[inline(always)]
    pub(crate) fn mask(&self, chunk: ChunkIndex) -> RowMask {
        self.chunks.get(chunk.get()).map_or(0, PresenceChunk::mask)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = usize> {
        let chunks = (0..).map(ChunkIndex::new).zip(&self.chunks);
        chunks.flat_map(|(index, chunk)| offsets(chunk.mask()).map(move |offset| index.first_row() + offset))
    }

    /// The first of `chunks` that has a row.
    pub(crate) fn first_filled(&self, chunks: Range<usize>) -> Option<ChunkIndex> {
        let known = self.chunks.get(chunks.start..chunks.end.min(self.chunks.len())).filter(|_| !self.is_empty())?;
        Some(ChunkIndex::new(chunks.start + known.iter().position(|chunk| chunk.mask() != 0)?))
    }

    #[inline]
    pub(crate) fn version(&self, chunk: ChunkIndex) -> Version {
        self.chunks.get(chunk.get()).map_or(Version::NEVER, |chunk| chunk.changed.get())
    }

    /// Says whether the chunk was stamped since the last call.
    #[inline]
    pub(super) fn log_chunk(&self, chunk: ChunkIndex) -> bool {
        self.chunks[chunk.get()].changed.log()
    }

    #[inline]
    pub(crate) fn toggled(&self, chunk: ChunkIndex) -> Version {
        self.chunks.get(chunk.get()).map_or(Version::NEVER, |chunk| chunk.toggled)
    }

    pub(crate) fn edits(&self) -> u64 {
        self.edits
    }

    /// Whether the chunk may have other entities with the component than when `edits` gave that number.
    #[inline]
    pub(crate) fn is_edited_since(&self, chunk: ChunkIndex, edits: u64) -> bool {
        self.chunks.get(chunk.get()).is_none_or(|chunk| chunk.edited > edits)
    }

    /// How many chunks can have a row.
    pub(crate) fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// Marks the values in these rows as changed.
    #[inline]
    pub(crate) fn stamp_rows(&self, rows: Range<usize>, now: Version) {
        let chunks = self.chunks.iter().take(rows.end.div_ceil(CHUNK_ROWS)).skip(rows.start / CHUNK_ROWS);
        chunks.filter(|chunk| chunk.mask() != 0).for_each(|chunk| chunk.changed.set(now));
    }

    #[inline(always)]
    pub(super) fn stamp_row(&self, row: usize, now: Version) {
        self.chunks[row / CHUNK_ROWS].changed.set(now);
    }

    /// Notes that the row has a new value.
    #[inline(always)]
    pub(super) fn insert(&mut self, row: usize, now: Version) {
        self.reach(row);
        let chunk = &mut self.chunks[row / CHUNK_ROWS];
        chunk.changed.set(now);
        if !chunk.has(row) {
            chunk.flip(row, &mut self.edits);
            (chunk.toggled, self.count) = (now, self.count + 1);
        }
    }

    /// Says whether the row had the component.
    #[inline(always)]
    pub(super) fn remove(&mut self, row: usize, now: Version) -> bool {
        let Some(chunk) = self.chunks.get_mut(row / CHUNK_ROWS).filter(|chunk| chunk.has(row)) else {
            return false;
        };
        chunk.flip(row, &mut self.edits);
        (chunk.toggled, self.count) = (now, self.count - 1);
        true
    }

    #[inline(always)]
    fn flip(&mut self, row: usize) -> &mut PresenceChunk {
        self.reach(row);
        let chunk = &mut self.chunks[row / CHUNK_ROWS];
        chunk.flip(row, &mut self.edits);
        self.count = if chunk.has(row) { self.count + 1 } else { self.count - 1 };
        chunk
    }

    #[inline(always)]
    fn reach(&mut self, row: usize) {
        if row / CHUNK_ROWS >= self.chunks.len() {
            self.grow(row / CHUNK_ROWS + 1);
        }
    }

    /// A chunk that was dropped and is made again counts as edited.
    #[cold]
    fn grow(&mut self, chunks: usize) {
        self.edits += 1;
        self.chunks.resize_with(chunks, || PresenceChunk { edited: self.edits, ..PresenceChunk::default() });
    }

    /// For a row that is about to leave the table, which is no change to the others.
    pub(super) fn forget(&mut self, row: usize) {
        if self.has(row) {
            self.flip(row);
        }
    }

    /// Forgets the row `hole`, and moves the table's last row there with its versions.
    pub(super) fn fill_hole(&mut self, hole: usize, last: usize) {
        self.forget(hole);
        if let Some(from) = self.chunks.get_mut(last / CHUNK_ROWS) {
            let (changed, toggled) = (from.changed.get(), from.toggled);
            let to = &mut self.chunks[hole / CHUNK_ROWS];
            to.toggled = to.toggled.max(toggled);
            if self.has(last) {
                self.flip(last);
                let stamp = &self.flip(hole).changed;
                stamp.set(changed.max(stamp.get()));
            }
            self.truncate(last);
        }
    }

    /// For a table that is left with `len` rows. None past those has the component.
    #[inline]
    pub(super) fn truncate(&mut self, len: usize) {
        self.chunks.truncate(len.div_ceil(CHUNK_ROWS));
    }

    pub(super) fn clear(&mut self) {
        self.count = 0;
        self.chunks.clear();
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.chunks.shrink_to_fit();
    }

    /// Here `off` has the rows that lack the component.
    pub(crate) fn chunk_meta(&self) -> impl Iterator<Item = ChunkMeta> {
        self.chunks.iter().map(|chunk| ChunkMeta {
            changed: chunk.changed.get(),
            toggled: chunk.toggled,
            off: !chunk.mask(),
        })
    }

    /// Takes what `chunk_meta` gave.
    pub(super) fn set_chunk_meta(&mut self, chunk_meta: &[ChunkMeta]) {
        self.clear();
        self.grow(chunk_meta.len());
        for (chunk, meta) in self.chunks.iter_mut().zip(chunk_meta) {
            chunk.rows = [!meta.off as u64, (!meta.off >> 64) as u64];
            chunk.changed.set(meta.changed);
            chunk.toggled = meta.toggled;
            self.count += chunk.mask().count_ones();
        }
    }
}
