//! A copy of all entities and tables. It shares the chunks that have not changed with the copy before it.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use super::write_log::{ChunkState, TableLog, WriteEpoch};
use super::{ChunkIndex, ChunkMeta, RawSlice, RawVec, ReadView, RowMask, SparseColumn};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Entity, TableId};
use crate::error::Result;
use crate::jobs::Workers;
use crate::util::lock::lock;

/// Adds one stand-in for a value that was not copied.
pub(crate) type Fill = Arc<dyn Fn(&mut RawVec) + Send + Sync>;

/// Runs the cloning of some values of a component, or refuses to.
type CheckedClone<'a> = &'a (dyn Fn(&'static ComponentInfo, &mut dyn FnMut()) -> Result + Sync);

#[derive(Default)]
pub(crate) struct Image(pub(super) Arc<Contents>);

/// The entity slots follow from the ids in the tables and the vacant ones. Any other slot is retired.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) alive: usize,
    pub(super) slots: usize,
    pub(super) vacant: Chunks<Vec<Entity>>,
    pub(super) tables: Vec<TableImage>,
}

pub(super) struct TableImage {
    pub(super) types: Box<[TypeId]>,
    pub(super) len: usize,
    pub(super) ids: Chunks<Vec<Entity>>,
    pub(super) columns: Vec<ColumnImage>,
    /// A chunk of these has a value for each row that has the component. View data is not among them.
    pub(super) sparse: Vec<ColumnImage>,
}

pub(super) struct ColumnImage {
    pub(super) info: &'static ComponentInfo,
    /// Empty if there is a `fill`.
    pub(super) values: Chunks<RawVec>,
    pub(super) fill: Option<Fill>,
    pub(super) chunk_meta: Vec<ChunkMeta>,
}

/// Each chunk has its epoch, and its data unless it has no rows.
pub(super) struct Chunks<T>(Vec<(WriteEpoch, Option<Arc<T>>)>);

impl<T> Default for Chunks<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Chunks<T> {
    pub(super) fn data(&self, chunk: ChunkIndex) -> Option<&T> {
        self.0.get(chunk.get())?.1.as_deref()
    }

    pub(super) fn epochs(&self) -> impl ExactSizeIterator<Item = WriteEpoch> {
        self.0.iter().map(|&(epoch, _)| epoch)
    }

    /// Whether the chunk holds what the one with that place among `states` does.
    #[inline]
    pub(super) fn matches(&self, states: &[ChunkState], chunk: ChunkIndex) -> bool {
        self.0.get(chunk.get()).zip(states.get(chunk.get())).is_some_and(|((epoch, _), state)| *epoch == state.epoch)
    }

    /// Takes the epochs of `states`, and the data that `latest` has for them. `fill` gets each other chunk with rows.
    fn update<'a>(
        &'a mut self,
        (states, latest): (&[ChunkState], Option<&Self>),
        has_rows: impl Fn(ChunkIndex) -> bool,
        new: impl Fn() -> T,
        mut fill: impl FnMut(ChunkIndex, &'a mut T),
    ) {
        self.0.resize_with(states.len(), || (WriteEpoch::UNKNOWN, None));
        for (chunk, ((epoch, data), state)) in (0..).map(ChunkIndex::new).zip(self.0.iter_mut().zip(states)) {
            if std::mem::replace(epoch, state.epoch) == state.epoch {
                continue;
            }
            if let Some(latest) = latest.filter(|latest| latest.matches(states, chunk)) {
                data.clone_from(&latest.0[chunk.get()].1);
            } else if has_rows(chunk) {
                data.take_if(|data| Arc::get_mut(data).is_none());
                fill(chunk, Arc::get_mut(data.get_or_insert_with(|| Arc::new(new()))).expect("it is not shared"));
            } else {
                *data = None;
            }
        }
    }
}

impl Contents {
    /// The table with that id, if it has these components.
    pub(super) fn table(&self, id: TableId, types: &[TypeId]) -> Option<&TableImage> {
        self.tables.get(id.get()).filter(|table| *table.types == *types)
    }
}

impl TableImage {
    pub(super) fn sparse(&self, component: &ComponentInfo) -> Option<&ColumnImage> {
        self.sparse.iter().find(|column| column.info == component)
    }
}

impl ColumnImage {
    fn new(info: &'static ComponentInfo) -> Self {
        Self { info, values: Chunks::default(), fill: None, chunk_meta: Vec::new() }
    }

    /// Whether it has a chunk of that epoch, with these very bytes and enabled bits.
    pub(super) fn holds(&self, (chunk, epoch): (ChunkIndex, WriteEpoch), values: RawSlice<'_>, off: RowMask) -> bool {
        let Some((kept, Some(data))) = self.values.0.get(chunk.get()) else { return false };
        *kept == epoch && self.chunk_meta[chunk.get()].off == off && values.has_bytes_of(data.view())
    }

    /// Takes all but the values, and says whether it is to have those.
    fn begin(&mut self, chunk_meta: impl Iterator<Item = ChunkMeta>, fill: Option<Fill>) -> bool {
        self.chunk_meta.clear();
        self.chunk_meta.extend(chunk_meta);
        self.fill = fill.inspect(|_| self.values.0.clear());
        self.fill.is_none()
    }
}

/// One chunk that is yet to be copied.
enum Task<'a> {
    Ids(&'a [Entity], &'a mut Vec<Entity>),
    Column(RawSlice<'a>, &'a mut RawVec),
    Sparse(SparseColumn<'a>, ChunkIndex, &'a mut RawVec),
}

impl Task<'_> {
    /// Values that own something may count on the thread that clones them, as an `EventCursor` does.
    fn stays_on_this_thread(&self) -> bool {
        matches!(self, Self::Column(_, to) | Self::Sparse(.., to) if to.info().traits.has(Traits::NEEDS_DROP))
    }

    fn run(&mut self, clone: CheckedClone<'_>) -> Result {
        match self {
            Self::Ids(from, to) => from.clone_into(to),
            Self::Column(from, to) => {
                to.clear();
                clone(to.info(), &mut || to.push_clones(*from))?;
            }
            Self::Sparse(from, chunk, to) => {
                to.clear();
                to.reserve(from.presence.mask(*chunk).count_ones() as usize);
                clone(to.info(), &mut || from.values_in(*chunk).for_each(|value| to.push_clones(value)))?;
            }
        }
        Ok(())
    }
}

/// What the tables of one capture share.
struct Capture<'a> {
    from: ReadView<'a>,
    fill_for: &'a dyn Fn(&'static ComponentInfo) -> Option<Fill>,
    tasks: Vec<Task<'a>>,
}

impl<'a> Capture<'a> {
    fn ids(
        &mut self,
        image: &'a mut Chunks<Vec<Entity>>,
        known: (&[ChunkState], Option<&Chunks<Vec<Entity>>>),
        ids: &'a [Entity],
    ) {
        image.update(
            known,
            |_| true,
            Vec::new,
            |chunk, to| self.tasks.push(Task::Ids(&ids[chunk.rows(ids.len())], to)),
        );
    }

    fn table(&mut self, id: TableId, image: &'a mut TableImage, log: &TableLog, latest: Option<&TableImage>) {
        let table = &self.from.storage().tables[id];
        image.len = table.len();
        self.ids(&mut image.ids, (&log.ids, latest.map(|latest| &latest.ids)), table.entities());
        for (index, (image, (column, values))) in image.columns.iter_mut().zip(self.from.columns(id)).enumerate() {
            if image.begin(column.chunk_meta(table.len()), (self.fill_for)(column.info())) {
                let known = (&*log.columns[index], latest.map(|latest| &latest.columns[index].values));
                let task = |chunk: ChunkIndex, to| Task::Column(values.rows(chunk.rows(table.len())), to);
                let new = || RawVec::new(column.info());
                image.values.update(known, |_| true, new, |chunk, to| self.tasks.push(task(chunk, to)));
            }
        }

        let sparse = || self.from.sparse_columns(id).zip(&log.sparse).filter(|(one, _)| !one.values.info().is_view());
        if !image.sparse.iter().map(|column| column.info).eq(sparse().map(|(column, _)| column.values.info())) {
            image.sparse = sparse().map(|(column, _)| ColumnImage::new(column.values.info())).collect();
        }
        for (image, (column, log)) in image.sparse.iter_mut().zip(sparse()) {
            let info = image.info;
            if image.begin(column.presence.chunk_meta(), (self.fill_for)(info)) {
                let known = (&*log.chunks, latest.and_then(|latest| Some(&latest.sparse(info)?.values)));
                let (has_rows, new) = (|chunk| column.presence.mask(chunk) != 0, || RawVec::new(info));
                image.values.update(known, has_rows, new, |chunk, to| self.tasks.push(Task::Sparse(column, chunk, to)));
            }
        }
    }
}

impl Image {
    pub(crate) fn len(&self) -> usize {
        self.0.alive
    }

    /// Copies the storage, in the memory that the image does not share. After a failure the image is empty.
    ///
    /// A component for which `fill_for` gives something is not copied.
    pub(crate) fn capture(
        &mut self,
        (from, workers): (ReadView<'_>, Workers<'_>),
        fill_for: &dyn Fn(&'static ComponentInfo) -> Option<Fill>,
        clone: CheckedClone<'_>,
    ) -> Result {
        let (storage, log) = (from.storage(), &mut *from.write_log(workers.options));
        let mut contents = Arc::try_unwrap(std::mem::take(&mut self.0)).unwrap_or_default();
        let latest = log.latest.upgrade();
        (contents.alive, contents.slots) = (storage.len(), storage.entities.slot_count());
        contents.tables.truncate(storage.tables_in_common(&contents));
        for table in &storage.tables.as_slice()[contents.tables.len()..] {
            let (types, columns) = (table.types.clone(), table.components().map(ColumnImage::new).collect());
            contents.tables.push(TableImage { types, len: 0, ids: Chunks::default(), columns, sparse: Vec::new() });
        }

        let mut capture = Capture { from, fill_for, tasks: Vec::new() };
        let known = (&*log.vacant_chunks, latest.as_ref().map(|latest| &latest.vacant));
        capture.ids(&mut contents.vacant, known, &log.vacant);
        for (id, (image, log)) in storage.tables.ids().zip(contents.tables.iter_mut().zip(&log.tables)) {
            if image.len > 0 || log.len > 0 {
                let latest = latest.as_ref().and_then(|latest| latest.table(id, &image.types));
                capture.table(id, image, log, latest);
            }
        }
        let mut tasks = capture.tasks;
        tasks.extract_if(.., |task| task.stays_on_this_thread()).try_for_each(|mut task| task.run(clone))?;
        let tasks: Vec<_> = tasks.into_iter().map(Mutex::new).collect();
        workers.try_for_each(&mut log.copy_cost, tasks.len(), &|index| lock(&tasks[index]).run(clone))?;

        self.0 = Arc::new(contents);
        log.latest = Arc::downgrade(&self.0);
        Ok(())
    }
}
