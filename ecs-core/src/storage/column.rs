//! The values of one component in one table, with their change versions and enabled bits.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::allocation::{Address, Allocation};
use super::stamp::ChangeStamp;
use super::{CHUNK_ROWS, ChunkIndex, ComponentRecord, RowMask, Version};
use crate::component::ComponentInfo;

/// The enabled bits of one chunk. A set bit is off, so rows are born on, and bits past the last row are clear.
#[derive(Default)]
struct DisabledBits {
    off: [AtomicU64; 2],
    toggled: AtomicU64,
}

/// What a column knows about one chunk, apart from its values.
#[derive(Clone, Copy)]
pub(crate) struct ChunkMeta {
    pub(crate) changed: Version,
    pub(crate) toggled: Version,
    pub(crate) off: RowMask,
}

/// The column's table knows how many of the values exist, and drops them.
///
/// The atomics let threads that share a chunk stamp and toggle it. They order nothing: the executor does that.
pub struct Column {
    pub(super) memory: Allocation,
    /// The version at which all rows were last stamped at once.
    whole: ChangeStamp,
    /// Empty while one chunk is enough, for which `whole` stands in.
    chunks: Box<[ChangeStamp]>,
    /// Empty unless the component is enableable.
    disabled: Box<[DisabledBits]>,
}

impl Column {
    pub(super) fn new(info: &'static ComponentInfo) -> Self {
        Self {
            memory: Allocation::new(info, info.is_split()),
            whole: ChangeStamp::default(),
            chunks: Box::default(),
            disabled: Box::default(),
        }
    }

    /// Moves the column to another record of its component. It keeps its values and versions.
    pub(super) fn join(&mut self, record: Arc<ComponentRecord>) {
        self.stamp_whole(self.whole_version());
        self.record().inspect(|left| _ = left.columns.fetch_sub(1, Relaxed));
        record.columns.fetch_add(1, Relaxed);
        self.memory.reallocate(self.capacity(), Some(record));
    }

    #[inline(always)]
    pub(crate) fn record(&self) -> Option<&Arc<ComponentRecord>> {
        self.memory.record.as_ref()
    }

    #[inline(always)]
    pub(crate) fn info(&self) -> &'static ComponentInfo {
        self.memory.info
    }

    #[inline(always)]
    pub(crate) fn data(&self) -> NonNull<u8> {
        self.memory.start.0
    }

    /// The address holds until the occupancy epoch advances.
    pub(crate) fn address(&self) -> Address {
        self.memory.start
    }

    /// Where the value of `row` lies, unless the component is split. It may be read only if the row exists.
    #[inline(always)]
    pub(crate) fn value(&self, row: usize) -> *mut u8 {
        self.memory.value(row)
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.memory.capacity()
    }

    /// Grows or shrinks the allocation. Values in the rows below `capacity` survive.
    pub(super) fn set_capacity(&mut self, capacity: usize) {
        self.memory.reallocate(capacity, self.record().cloned());
        let chunk_count = capacity.div_ceil(CHUNK_ROWS);
        if chunk_count <= 1 {
            self.stamp_whole(self.version(ChunkIndex::new(0)));
        }
        resize(&mut self.chunks, if chunk_count > 1 { chunk_count } else { 0 });
        if self.info().is_enableable() {
            resize(&mut self.disabled, chunk_count);
        }
    }

    #[inline]
    pub(crate) fn version(&self, chunk: ChunkIndex) -> Version {
        self.chunks.get(chunk.get()).map_or(Version::NEVER, ChangeStamp::get).max(self.whole_version())
    }

    #[inline]
    fn whole_version(&self) -> Version {
        self.whole.get().max(self.record().map_or(Version::NEVER, |record| record.stamp.get()))
    }

    /// Says whether all rows were stamped at once since the last call. The record's stamp is left to the caller.
    pub(super) fn log_whole(&self) -> bool {
        self.whole.log() || self.record().is_some_and(|record| record.stamp.is_unlogged())
    }

    /// Says whether the chunk alone was stamped since the last call.
    #[inline]
    pub(super) fn log_chunk(&self, chunk: ChunkIndex) -> bool {
        self.chunks.get(chunk.get()).is_some_and(ChangeStamp::log)
    }

    /// Must precede `carry_version` for the chunks of these rows, if the table is logged.
    pub(super) fn unlog(&self, rows: impl IntoIterator<Item = usize>) {
        rows.into_iter().filter_map(|row| self.chunks.get(row / CHUNK_ROWS)).for_each(ChangeStamp::unlog);
    }

    /// The first of `chunks` that was stamped after `since`.
    pub(crate) fn first_changed(&self, chunks: Range<usize>, since: Version) -> Option<ChunkIndex> {
        if self.whole_version() > since {
            return chunks.into_iter().next().map(ChunkIndex::new);
        }
        let versions = self.chunks.get(chunks.clone())?;
        let unchanged = |eight: &&[ChangeStamp; 8]| !ChangeStamp::any_after(eight, since);
        let skipped = versions.as_chunks::<8>().0.iter().take_while(unchanged).count() * 8;
        let offset = versions[skipped..].iter().position(|version| version.get() > since)?;
        Some(ChunkIndex::new(chunks.start + skipped + offset))
    }

    #[inline(always)]
    pub(crate) fn stamp_whole(&self, now: Version) {
        self.whole.set(now);
    }

    #[inline(always)]
    pub(crate) fn stamp_row(&self, row: usize, now: Version) {
        self.chunks.get(row / CHUNK_ROWS).unwrap_or(&self.whole).set(now);
    }

    /// Like `stamp_row`, but leaves a stamped chunk's cache line alone, for threads that share it.
    #[inline(always)]
    pub(crate) fn stamp_row_once(&self, row: usize, now: Version) {
        self.chunks.get(row / CHUNK_ROWS).unwrap_or(&self.whole).set_once(now);
    }

    pub(crate) fn stamp_rows(&self, rows: Range<usize>, now: Version) {
        if !rows.is_empty() {
            (rows.start / CHUNK_ROWS..rows.end.div_ceil(CHUNK_ROWS))
                .for_each(|chunk| self.stamp_row(chunk * CHUNK_ROWS, now));
        }
    }

    /// Like `stamp_rows`, with no loop where the count is known to be 1.
    #[inline(always)]
    pub(super) fn stamp_arrivals(&self, first: usize, count: usize, now: Version) {
        if count == 1 { self.stamp_row(first, now) } else { self.stamp_rows(first..first + count, now) }
    }

    /// A component without an enabled bit is always on.
    #[inline]
    pub(crate) fn is_on(&self, row: usize) -> bool {
        self.switch(row).is_none_or(|(word, bit)| word.load(Relaxed) & bit == 0)
    }

    #[inline]
    pub(crate) fn off_rows(&self, chunk: ChunkIndex) -> RowMask {
        let word = |half: usize| self.disabled.get(chunk.get()).map_or(0, |disabled| disabled.off[half].load(Relaxed));
        RowMask::from(word(0)) | RowMask::from(word(1)) << 64
    }

    #[inline]
    pub(crate) fn toggled(&self, chunk: ChunkIndex) -> Version {
        Version(self.disabled.get(chunk.get()).map_or(0, |disabled| disabled.toggled.load(Relaxed)))
    }

    /// Sets the enabled bit, and stamps the chunk if that changed it.
    #[inline]
    pub(crate) fn toggle(&self, row: usize, on: bool, now: Version) {
        if let Some((word, bit)) = self.switch(row)
            && self.is_on(row) != on
        {
            word.fetch_xor(bit, Relaxed);
            self.disabled[row / CHUNK_ROWS].toggled.store(now.0, Relaxed);
            self.stamp_row(row, now);
        }
    }

    /// Sets the enabled bit of a row that is moving, which is no change to it.
    #[inline]
    pub(super) fn carry_bit(&self, row: usize, on: bool) {
        if let Some((word, bit)) = self.switch(row) {
            let others = word.load(Relaxed) & !bit;
            word.store(if on { others } else { others | bit }, Relaxed);
        }
    }

    /// The versions and bits of the chunks that the first `rows` lie in.
    pub(crate) fn chunk_meta(&self, rows: usize) -> impl Iterator<Item = ChunkMeta> {
        (0..rows.div_ceil(CHUNK_ROWS)).map(ChunkIndex::new).map(|chunk| ChunkMeta {
            changed: self.version(chunk),
            toggled: self.toggled(chunk),
            off: self.off_rows(chunk),
        })
    }

    /// Replaces the versions and bits of the first chunks, and wipes those of the others.
    pub(super) fn set_chunk_meta(&mut self, chunk_meta: &[ChunkMeta]) {
        // The record's stamp is in the versions of each column, all of which are replaced together.
        self.record().inspect(|record| record.stamp(Version::NEVER));
        let wiped = ChunkMeta { changed: Version::NEVER, toggled: Version::NEVER, off: 0 };
        let chunk_meta = || chunk_meta.iter().chain(std::iter::repeat(&wiped));
        self.whole.set(chunk_meta().next().filter(|_| self.chunks.is_empty()).unwrap_or(&wiped).changed);
        self.chunks.iter().zip(chunk_meta()).for_each(|(version, chunk_meta)| version.set(chunk_meta.changed));
        for (disabled, chunk_meta) in self.disabled.iter_mut().zip(chunk_meta()) {
            let off = [chunk_meta.off as u64, (chunk_meta.off >> 64) as u64].map(AtomicU64::new);
            *disabled = DisabledBits { off, toggled: AtomicU64::new(chunk_meta.toggled.0) };
        }
    }

    pub(super) fn enable_all(&mut self) {
        self.disabled.iter_mut().for_each(|disabled| *disabled = DisabledBits::default());
    }

    #[inline(always)]
    fn switch(&self, row: usize) -> Option<(&AtomicU64, u64)> {
        Some((&self.disabled.get(row / CHUNK_ROWS)?.off[row / 64 % 2], 1 << (row % 64)))
    }

    /// Keeps a change from being lost when a row moves between two chunks of this column.
    #[inline(always)]
    pub(super) fn carry_version(&mut self, from_row: usize, to_row: usize) {
        if to_row / CHUNK_ROWS < from_row / CHUNK_ROWS
            && let Some(carried) = self.chunks.get_mut(from_row / CHUNK_ROWS).map(|version| *version.unlogged_mut())
            && let Some(version) = self.chunks.get_mut(to_row / CHUNK_ROWS).map(ChangeStamp::unlogged_mut)
            && *version < carried
        {
            *version = carried;
        }
    }

    /// Moves the last row's enabled bit into `hole`.
    pub(super) fn fill_bit_hole(&mut self, hole: usize, last: usize) {
        self.carry_bit(hole, self.is_on(last));
        self.carry_bit(last, true);
        let moved = self.toggled(ChunkIndex::of(last));
        let toggled = self.disabled[hole / CHUNK_ROWS].toggled.get_mut();
        *toggled = moved.0.max(*toggled);
        // No snapshot holds an empty chunk, so its next rows must not find a version there.
        if last.is_multiple_of(CHUNK_ROWS) {
            self.disabled[last / CHUNK_ROWS] = DisabledBits::default();
        }
    }
}

impl Drop for Column {
    fn drop(&mut self) {
        self.record().inspect(|record| _ = record.columns.fetch_sub(1, Relaxed));
    }
}

fn resize<T: Default>(items: &mut Box<[T]>, len: usize) {
    let mut resized = std::mem::take(items).into_vec();
    resized.reserve_exact(len.saturating_sub(resized.len()));
    resized.resize_with(len, T::default);
    *items = resized.into_boxed_slice();
}
