//! The values of one component in one table, with their change versions and enabled bits.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::slab::{CACHE_LINE, LARGEST_BLOCK, Slab};
use super::{CHUNK_ROWS, ChunkIndex, ComponentRecord, RowMask, Version, pages};
use crate::component::ComponentInfo;
use crate::util::lock::lock;

/// Columns of these sizes begin on a cache line, so that no vector load straddles two. Smaller ones are aligned by
/// their slab. Larger ones wait for memory anyway, and gain more from growing in place, which alignment would forbid.
/// The exception is a value that fills whole lines, which a streaming loop can then write one line at a time.
const LINE_ALIGNED_BYTES: Range<usize> = LARGEST_BLOCK + 1..pages::LARGE_BYTES;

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

/// Where a column's values began when it was asked. Whoever follows it must have the right to that column.
#[derive(Clone, Copy)]
pub(crate) struct Address(pub(crate) NonNull<u8>);

// SAFETY: it gives no access by itself.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

/// An allocation for values of one type. Its table knows how many of them exist, and drops them.
///
/// The atomics let threads that share a chunk stamp and toggle it. They order nothing: the executor does that.
pub struct Column {
    data: NonNull<u8>,
    /// The version at which all rows were last stamped at once.
    whole: AtomicU64,
    info: &'static ComponentInfo,
    capacity: usize,
    /// `None` outside a table.
    record: Option<Arc<ComponentRecord>>,
    /// Empty while one chunk is enough, for which `whole` stands in.
    chunks: Box<[AtomicU64]>,
    /// Empty unless the component is enableable.
    switches: Box<[DisabledBits]>,
    prefers_huge_pages: bool,
}

// SAFETY: the values are components, which are `Send + Sync`, and a shared `Column` only hands out raw pointers.
unsafe impl Send for Column {}
// SAFETY: as above.
unsafe impl Sync for Column {}

impl Column {
    pub(super) fn new(info: &'static ComponentInfo) -> Self {
        Self {
            data: dangling(info),
            whole: AtomicU64::new(0),
            info,
            capacity: 0,
            record: None,
            chunks: Box::default(),
            switches: Box::default(),
            prefers_huge_pages: false,
        }
    }

    /// Moves it into a family, and out of the one that it was in. It keeps its values and versions.
    pub(super) fn join(&mut self, record: Arc<ComponentRecord>) {
        self.stamp_whole(Version(self.whole_version()));
        self.record.iter().for_each(|left| _ = left.columns.fetch_sub(1, Relaxed));
        record.columns.fetch_add(1, Relaxed);
        self.reallocate(self.capacity, Some(record));
    }

    pub(crate) fn record(&self) -> Option<&Arc<ComponentRecord>> {
        self.record.as_ref()
    }

    #[inline(always)]
    pub(crate) fn info(&self) -> &'static ComponentInfo {
        self.info
    }

    #[inline(always)]
    pub(crate) fn data(&self) -> NonNull<u8> {
        self.data
    }

    /// It holds until the tables' turnover advances.
    pub(crate) fn address(&self) -> Address {
        Address(self.data)
    }

    /// Where the value of `row` lies. It may be read only if the row exists.
    #[inline(always)]
    pub(crate) fn value(&self, row: usize) -> *mut u8 {
        self.data.as_ptr().wrapping_add(row * self.info.layout.size())
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// Grows or shrinks the allocation. Values in the rows below `capacity` survive.
    pub(super) fn set_capacity(&mut self, capacity: usize) {
        self.reallocate(capacity, self.record.clone());

        let chunk_count = capacity.div_ceil(CHUNK_ROWS);
        if chunk_count <= 1 {
            self.stamp_whole(self.version(ChunkIndex::new(0)));
        }
        resize(&mut self.chunks, if chunk_count > 1 { chunk_count } else { 0 });
        if self.info.is_enableable() {
            resize(&mut self.switches, chunk_count);
        }
    }

    /// Moves the values to memory for `capacity` of them, which comes from `record` if it is small.
    fn reallocate(&mut self, capacity: usize, record: Option<Arc<ComponentRecord>>) {
        let (old, new) = (self.layout_for(self.capacity), self.layout_for(capacity));
        let old_slab = self.record.as_ref().filter(|_| Slab::takes(old)).map(|record| &record.slab);
        let new_slab = record.as_ref().filter(|_| Slab::takes(new)).map(|record| &record.slab);
        if std::mem::take(&mut self.prefers_huge_pages) {
            pages::withdraw(self.data, old.size());
        }
        let mut checked = |data: *mut u8| {
            let data = NonNull::new(data).unwrap_or_else(|| alloc::handle_alloc_error(new));
            self.prefers_huge_pages = pages::prefer_huge(data, new.size());
            data
        };
        // SAFETY: `data` came from `old_slab` if there is one, else from the heap unless `old` is empty. Nothing empty
        // is allocated, and the copy fits both allocations.
        self.data = unsafe {
            if old_slab.is_none() && new_slab.is_none() && old.size().min(new.size()) > 0 && old.align() == new.align()
            {
                checked(alloc::realloc(self.data.as_ptr(), old, new.size()))
            } else {
                let data = match new_slab {
                    Some(slab) => lock(slab).allocate(new),
                    None if new.size() > 0 => checked(alloc::alloc(new)),
                    None => dangling(self.info),
                };
                data.copy_from_nonoverlapping(self.data, old.size().min(new.size()));
                match old_slab {
                    Some(slab) => lock(slab).free(self.data, old),
                    None if old.size() > 0 => alloc::dealloc(self.data.as_ptr(), old),
                    None => {}
                }
                data
            }
        };
        // Queries keep the address.
        record.iter().for_each(|record| record.turnover.advance());
        (self.capacity, self.record) = (capacity, record);
    }

    fn layout_for(&self, capacity: usize) -> Layout {
        let size = self.info.layout.size().checked_mul(capacity);
        let fills_lines = self.info.layout.size().is_multiple_of(CACHE_LINE);
        let is_line_aligned = |size| LINE_ALIGNED_BYTES.contains(&size) || fills_lines && size > LARGEST_BLOCK;
        let align = |size| self.info.layout.align().max(if is_line_aligned(size) { CACHE_LINE } else { 1 });
        size.and_then(|size| Layout::from_size_align(size, align(size)).ok())
            .unwrap_or_else(|| panic!("{capacity} values of `{}` do not fit in memory", self.info))
    }

    #[inline]
    pub(crate) fn version(&self, chunk: ChunkIndex) -> Version {
        let own = self.chunks.get(chunk.get()).map_or(0, |version| version.load(Relaxed));
        Version(own.max(self.whole_version()))
    }

    #[inline]
    fn whole_version(&self) -> u64 {
        self.whole.load(Relaxed).max(self.record.as_ref().map_or(0, |record| record.version()))
    }

    /// The first of `chunks` that was stamped after `since`.
    pub(crate) fn first_changed(&self, chunks: Range<usize>, since: Version) -> Option<ChunkIndex> {
        if self.whole_version() > since.0 {
            return chunks.into_iter().next().map(ChunkIndex::new);
        }
        let versions = self.chunks.get(chunks.clone())?;
        // Eight at a time, with one branch: the top bit of a difference says that it was negative.
        let unchanged = |eight: &&[AtomicU64; 8]| {
            eight.iter().fold(0, |bits, version| bits | since.0.wrapping_sub(version.load(Relaxed))) >> 63 == 0
        };
        let skipped = versions.as_chunks::<8>().0.iter().take_while(unchanged).count() * 8;
        let offset = versions[skipped..].iter().position(|version| version.load(Relaxed) > since.0)?;
        Some(ChunkIndex::new(chunks.start + skipped + offset))
    }

    #[inline(always)]
    pub(crate) fn stamp_whole(&self, now: Version) {
        self.whole.store(now.0, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn stamp_row(&self, row: usize, now: Version) {
        self.chunks.get(row / CHUNK_ROWS).unwrap_or(&self.whole).store(now.0, Relaxed);
    }

    /// Like `stamp_row`, but leaves a stamped chunk's cache line alone, for threads that share it.
    #[inline(always)]
    pub(crate) fn stamp_row_once(&self, row: usize, now: Version) {
        let version = self.chunks.get(row / CHUNK_ROWS).unwrap_or(&self.whole);
        if version.load(Relaxed) != now.0 {
            version.store(now.0, Relaxed);
        }
    }

    pub(crate) fn stamp_rows(&self, rows: Range<usize>, now: Version) {
        if !rows.is_empty() {
            (rows.start / CHUNK_ROWS..rows.end.div_ceil(CHUNK_ROWS))
                .for_each(|chunk| self.stamp_row(chunk * CHUNK_ROWS, now));
        }
    }

    /// A component without an enabled bit is always on.
    #[inline]
    pub(crate) fn is_on(&self, row: usize) -> bool {
        self.switch(row).is_none_or(|(word, bit)| word.load(Relaxed) & bit == 0)
    }

    #[inline]
    pub(crate) fn off_rows(&self, chunk: ChunkIndex) -> RowMask {
        let word = |half: usize| self.switches.get(chunk.get()).map_or(0, |switches| switches.off[half].load(Relaxed));
        RowMask::from(word(0)) | RowMask::from(word(1)) << 64
    }

    #[inline]
    pub(crate) fn toggled(&self, chunk: ChunkIndex) -> Version {
        Version(self.switches.get(chunk.get()).map_or(0, |switches| switches.toggled.load(Relaxed)))
    }

    /// Sets the enabled bit, and stamps the chunk if that changed it.
    #[inline]
    pub(crate) fn toggle(&self, row: usize, on: bool, now: Version) {
        if let Some((word, bit)) = self.switch(row)
            && self.is_on(row) != on
        {
            word.fetch_xor(bit, Relaxed);
            self.switches[row / CHUNK_ROWS].toggled.store(now.0, Relaxed);
            self.stamp_row(row, now);
        }
    }

    /// Sets the enabled bit of a row that is moving, which is no change to it.
    #[inline]
    pub(super) fn carry_bit(&mut self, row: usize, on: bool) {
        if let Some((word, bit)) = self.switch(row) {
            let others = word.load(Relaxed) & !bit;
            word.store(if on { others } else { others | bit }, Relaxed);
        }
    }

    /// The marks of the chunks that the first `rows` lie in.
    pub(crate) fn marks(&self, rows: usize) -> impl Iterator<Item = ChunkMeta> {
        (0..rows.div_ceil(CHUNK_ROWS)).map(ChunkIndex::new).map(|chunk| ChunkMeta {
            changed: self.version(chunk),
            toggled: self.toggled(chunk),
            off: self.off_rows(chunk),
        })
    }

    /// Replaces the marks of the first chunks, and wipes those of the others.
    pub(super) fn set_marks(&mut self, marks: &[ChunkMeta]) {
        // The family's stamp is in the marks of each column, all of which are replaced together.
        self.record.iter().for_each(|record| record.stamp(Version::NEVER));
        let wiped = ChunkMeta { changed: Version::NEVER, toggled: Version::NEVER, off: 0 };
        let marks = || marks.iter().chain(std::iter::repeat(&wiped));
        *self.whole.get_mut() = marks().next().filter(|_| self.chunks.is_empty()).map_or(0, |first| first.changed.0);
        self.chunks.iter_mut().zip(marks()).for_each(|(version, marks)| *version.get_mut() = marks.changed.0);
        for (switches, marks) in self.switches.iter_mut().zip(marks()) {
            let off = [marks.off as u64, (marks.off >> 64) as u64].map(AtomicU64::new);
            *switches = DisabledBits { off, toggled: AtomicU64::new(marks.toggled.0) };
        }
    }

    pub(super) fn switch_all_on(&mut self) {
        self.switches.iter_mut().for_each(|switches| switches.off = Default::default());
    }

    #[inline(always)]
    fn switch(&self, row: usize) -> Option<(&AtomicU64, u64)> {
        Some((&self.switches.get(row / CHUNK_ROWS)?.off[row / 64 % 2], 1 << (row % 64)))
    }

    /// Moves the last value into `hole`. With `keep`, the hole's value goes where the last one was; without, it is
    /// overwritten.
    ///
    /// # Safety
    /// `hole <= last < capacity`.
    #[inline(always)]
    pub(super) unsafe fn fill_hole(&mut self, hole: usize, last: usize, keep: bool) {
        let (from, to, size) = (self.value(last), self.value(hole), self.info.layout.size());
        if hole != last {
            // SAFETY: two different rows of the allocation.
            unsafe {
                if keep {
                    ptr::swap_nonoverlapping(from, to, size)
                } else {
                    with_size(
                        size,
                        #[inline(always)]
                        |size, width| move_bytes(from, to, size, width),
                    )
                }
            };
        }
    }

    /// Moves the value of `hole` to `row` of another column, and the last value into the hole.
    ///
    /// # Safety
    /// `hole <= last < capacity`. The other column is for the same type, and has room for `row`.
    #[inline(always)]
    pub(super) unsafe fn move_out(&mut self, hole: usize, last: usize, to: &mut Self, row: usize) {
        let (data, other) = (self.data.as_ptr(), to.data.as_ptr());
        with_size(
            self.info.layout.size(),
            #[inline(always)]
            // SAFETY: different rows of the two allocations.
            |size, width| unsafe {
                move_bytes(data.add(hole * size), other.add(row * size), size, width);
                if hole != last {
                    move_bytes(data.add(last * size), data.add(hole * size), size, width);
                }
            },
        );
    }

    /// Keeps a change from being lost when a row moves between two chunks of this column.
    #[inline(always)]
    pub(super) fn carry_version(&mut self, from: ChunkIndex, to: ChunkIndex) {
        if let Some(carried) = self.chunks.get_mut(from.get()).map(|version| *version.get_mut())
            && let Some(version) = self.chunks.get_mut(to.get()).map(AtomicU64::get_mut)
            && *version < carried
        {
            *version = carried;
        }
    }

    /// Moves the last row's enabled bit into `hole`.
    pub(super) fn fill_switch_hole(&mut self, hole: usize, last: usize) {
        self.carry_bit(hole, self.is_on(last));
        self.carry_bit(last, true);
        let moved = self.toggled(ChunkIndex::of(last));
        let toggled = self.switches[hole / CHUNK_ROWS].toggled.get_mut();
        *toggled = moved.0.max(*toggled);
    }
}

impl Drop for Column {
    fn drop(&mut self) {
        self.set_capacity(0);
        self.record.iter().for_each(|record| _ = record.columns.fetch_sub(1, Relaxed));
    }
}

fn dangling(info: &ComponentInfo) -> NonNull<u8> {
    NonNull::new(ptr::without_provenance_mut(info.layout.align())).expect("an alignment is not zero")
}

fn resize<T: Default>(items: &mut Box<[T]>, len: usize) {
    let mut resized = std::mem::take(items).into_vec();
    resized.reserve_exact(len.saturating_sub(resized.len()));
    resized.resize_with(len, T::default);
    *items = resized.into_boxed_slice();
}

/// Calls `work` with the size and, if two overlapping moves of some width cover it, that width as a constant. Most
/// components are small, and two such moves beat a call to `memcpy`.
#[inline(always)]
fn with_size(size: usize, work: impl Fn(usize, Option<usize>)) {
    match size {
        8..=16 => work(size, Some(8)),
        4..8 => work(size, Some(4)),
        0 => {}
        17..=32 => work(size, Some(16)),
        33..=64 => work(size, Some(32)),
        _ => work(size, None),
    }
}

/// # Safety
/// As for `ptr::copy_nonoverlapping` of `size` bytes. `width` is from `with_size`.
#[inline(always)]
unsafe fn move_bytes(from: *const u8, to: *mut u8, size: usize, width: Option<usize>) {
    // SAFETY: `width <= size`, so both moves lie within the value.
    unsafe {
        let Some(width) = width else { return ptr::copy_nonoverlapping(from, to, size) };
        ptr::copy_nonoverlapping(from, to, width);
        ptr::copy_nonoverlapping(from.add(size - width), to.add(size - width), width);
    }
}
