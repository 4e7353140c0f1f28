//! Runs a plan: finds the chunks that have changed, and computes their rows and all that lies below them.
//!
//! Trunk nodes are computed first, on the calling thread. What remains are whole subtrees and entities outside any
//! hierarchy, so a thread reads only values that it wrote itself, or that nobody is writing any more.
//!
//! A pivot is an entity with inputs whose output is missing or hidden. Its value lasts for one walk, so each walk computes
//! all pivots of the trunk and of the subtrees that it enters.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Mutex;

use super::plan::{Cell, Plan, PlanNode, Shape, Subtree, TableSlot};
use super::view::HiddenToo;
use super::{Links, Parent};
use crate::component::{Component, ComponentInfo, Traits};
use crate::entity::TableId;
use crate::jobs::RowCost;
use crate::query::{Description, FilterWriteGroup, Present, QueryInfo, QueryState, ReadOnlyQueryData, TableMatch};
use crate::simd::{Rows, prefetch};
use crate::storage::{CHUNK_ROWS, ChunkIndex, Column, Grant, HistoryEpoch, RowMask, Table, Version};
use crate::system::{QueryIndex, system_param};
use crate::util::lock::lock;

/// In nodes.
const PREFETCH_DISTANCE: usize = 8;

#[derive(Clone, Copy)]
struct Queries<'w> {
    /// The data to compute from.
    inputs: &'w QueryState,
    /// Writes the output wherever there is one.
    outputs: &'w QueryState,
    /// The outputs that no write group has taken over.
    owned: &'w QueryState,
    /// Reads `Links` and `Parent` wherever there are links.
    links: &'w QueryState,
}

/// The system parameter behind `Propagate`.
pub struct Walker<'w, D, W> {
    queries: Queries<'w>,
    pub(super) grant: Grant<'w>,
    cache: &'w Mutex<WalkCache>,
    /// Invariant, for a supertype of `W` is another component, which the system has not declared.
    types: PhantomData<fn(D, W) -> (D, W)>,
}

/// The cache is no `Local`, for a snapshot need not hold it.
pub struct WalkerState([QueryIndex; 4], Mutex<WalkCache>);

// A walk touches only what its four queries declare.
system_param!([D: ReadOnlyQueryData + 'static, W: Component] Walker<'_, D, W> => Walker<'w, D, W>, WalkerState,
|params| {
    let inputs = Description::of::<D, HiddenToo>();
    let owned = Description::not_overridden(ComponentInfo::of::<W>(), &inputs);
    let outputs = Description::of::<&mut W, (Present<W>, HiddenToo)>();
    let links = Description::of::<(&Links, Option<&Parent>), HiddenToo>();
    let (first, queries) = (params.queries.len(), [inputs, outputs, owned, links].map(|query| params.add_query(query, true)));
    params.summaries.push((first..params.queries.len(), QueryInfo::of::<(D, &mut W), FilterWriteGroup>()));
    WalkerState(queries, Mutex::default())
},
|state, context| {
    let all @ [inputs, outputs, owned, links] = state.0.map(|index| &context.params.queries[index.get()]);
    context.grant().check(|| all.into_iter().flat_map(QueryState::access_set));
    let queries = Queries { inputs, outputs, owned, links };
    Ok(Walker { queries, grant: context.grant(), cache: &state.1, types: PhantomData })
});

impl<'w, D: ReadOnlyQueryData, W: Component> Walker<'w, D, W> {
    pub(super) fn run(&mut self, since: Version, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync) {
        // The cache is taken out, so that no lock is held across `compute`. A panic costs only the cache.
        let mut cache = std::mem::take(&mut *lock(self.cache));
        self.walk(self.grant.changed_since(since), &mut cache, &compute);
        *lock(self.cache) = cache;
    }

    fn walk(&self, grant: Grant<'w>, cache: &mut WalkCache, compute: &(impl Fn(Option<&W>, D::Item<'w>) -> W + Sync)) {
        let (places, links) = (find_places(self.queries, grant, ComponentInfo::of::<W>()), self.queries.links);
        if !cache.find_changes(&places, grant.since) {
            return;
        }
        cache.find_writable(&places);
        // SAFETY: the system may read the links.
        unsafe { cache.update_plan(&places[..links.active().len()], links, grant) };

        let WalkCache { plan, cost, changed, writable, tasks, .. } = cache;
        let tables = places.iter().map(|place| Pointers::new(place, writable, grant.now)).collect();
        let has_pivots = places.iter().any(|place| place.has_pivots);
        let kernel = Kernel::<D, W, _> { tables, has_pivots, compute, now: grant.now, items: PhantomData };
        // SAFETY: the plan fits the tables, and trunk nodes come after their ancestors, with no other thread at work.
        find_tasks(plan, &places, changed, tasks, &mut |node| unsafe { kernel.nodes(&[node]) });
        // SAFETY: each task is run once, and no two share a row. Above their subtrees lies only the finished trunk.
        let run = |some: Range<usize>| tasks[some].iter().for_each(|task| unsafe { kernel.task(task, plan, changed) });
        grant.workers.split_measured(cost, tasks.iter().map(Task::len).sum(), tasks.len(), &run);
    }
}

/// What one walk leaves for the next.
#[derive(Default)]
struct WalkCache {
    plan: Plan,
    planned_for: Option<PlanKey>,
    cost: RowCost,
    /// By `ChunkNumber`: whether its rows must be computed, and which of them may be written.
    changed: Vec<bool>,
    writable: Vec<RowMask>,
    tasks: Vec<Task>,
}

/// What a plan was made from. While it holds, and no links are newer, every row is where the plan says.
struct PlanKey {
    history_epoch: HistoryEpoch,
    tables: Vec<(TableId, usize)>,
    version: Version,
}

/// One table of a walk. Those with links come first.
struct WalkTable<'w> {
    id: TableId,
    table: &'w Table,
    first_chunk: usize,
    output: Option<&'w Column>,
    links: Option<&'w Column>,
    /// How the inputs match, and how the write group does, if the walk may compute any row.
    written: Option<[TableMatch<'w>; 2]>,
    /// Whether what it computes is only for the children.
    has_pivots: bool,
}

/// Work that is independent of all other tasks.
enum Task {
    /// Whole subtrees. Unless `all` must be computed, only those below a changed chunk are.
    Subtrees { nodes: Range<usize>, all: bool },
    /// Entities without links.
    Lone { table: TableSlot, rows: Range<usize> },
}

impl Task {
    fn len(&self) -> usize {
        let (Self::Subtrees { nodes: range, .. } | Self::Lone { rows: range, .. }) = self;
        range.len()
    }
}

fn find_places<'w>(queries: Queries<'w>, grant: Grant<'w>, output: &ComponentInfo) -> Vec<WalkTable<'w>> {
    let tables = grant.storage.tables();
    let lone = queries.outputs.active().iter().filter(|active| queries.links.in_table(active.table, tables).is_none());
    let mut chunks = 0;
    let place = |id: TableId| {
        let (table, first_chunk) = (&tables[id], chunks);
        chunks += table.len().div_ceil(CHUNK_ROWS);
        let column = |info| table.find(info).map(|index| table.column(index));
        let (output, links) = (column(output), column(ComponentInfo::of::<Links>()));
        let is_unwritten = output.is_none() || table.has(Traits::HIDES);
        let matches = queries.inputs.in_table(id, tables).zip(queries.owned.in_table(id, tables));
        let written = matches.filter(|_| links.is_some() || !is_unwritten).map(Into::into);
        WalkTable { id, table, first_chunk, output, links, written, has_pivots: is_unwritten && written.is_some() }
    };
    queries.links.active().iter().chain(lone).map(|active| active.table).map(place).collect()
}

impl WalkTable<'_> {
    fn chunks(&self) -> Range<usize> {
        self.first_chunk..self.first_chunk + self.table.len().div_ceil(CHUNK_ROWS)
    }

    /// The columns whose change makes a row, or those below it, out of date. Arriving in a table changes them all.
    fn watched(&self) -> impl Iterator<Item = &Column> {
        let parent = self.links.and(self.table.find(ComponentInfo::of::<Parent>())).map(|at| self.table.column(at));
        let inputs = self.written.iter().flat_map(|[inputs, _]| inputs.read_columns());
        let matters = self.links.is_some() || self.written.is_some();
        self.output.or(self.links).into_iter().chain(parent).chain(inputs).filter(move |_| matters)
    }
}

impl WalkCache {
    /// Says whether there are any.
    fn find_changes(&mut self, places: &[WalkTable<'_>], since: Version) -> bool {
        self.changed.clear();
        self.changed.resize(places.last().map_or(0, |place| place.chunks().end), false);
        let mut any = false;
        for place in places {
            let changed = &mut self.changed[place.chunks()];
            let mut mark = |first: usize, is_newer: &dyn Fn(ChunkIndex) -> bool| {
                for (chunk, changed) in changed.iter_mut().enumerate().skip(first) {
                    *changed = *changed || is_newer(ChunkIndex::new(chunk));
                    any |= *changed;
                }
            };
            for column in place.watched() {
                if let Some(first) = column.first_changed(0..place.chunks().len(), since) {
                    mark(first.get(), &|chunk| column.version(chunk) > since);
                }
            }
            // Switching an override off gives a row back to the walk. Its value is no concern of ours.
            for column in place.written.iter().flatten().flat_map(TableMatch::tested_columns) {
                if let Some(first) = column.first_changed(0..place.chunks().len(), since) {
                    mark(first.get(), &|chunk| column.toggled(chunk) > since);
                }
            }
        }
        any
    }

    /// Fills in the masks of the tables in which some rows are written and others not.
    fn find_writable(&mut self, places: &[WalkTable<'_>]) {
        self.writable.resize(self.changed.len(), 0);
        for place in places {
            if let Some([inputs, owned]) = place.written.filter(|matches| !matches.iter().all(TableMatch::is_whole)) {
                for (chunk, mask) in self.writable[place.chunks()].iter_mut().enumerate() {
                    *mask = inputs.rows(ChunkIndex::new(chunk)) & owned.rows(ChunkIndex::new(chunk));
                }
            }
        }
    }

    /// # Safety
    /// `linked` are the active tables of `links`, and nobody is writing their `Links`.
    unsafe fn update_plan(&mut self, linked: &[WalkTable<'_>], links: &QueryState, grant: Grant<'_>) {
        let tables = || linked.iter().map(|place| (place.id, place.table.len()));
        let columns: Vec<&Column> = linked.iter().map(|place| place.links.expect("the table has links")).collect();
        let history_epoch = grant.storage.history_epoch();
        let holds = |key: &PlanKey| {
            let is_older = |(place, links): (&WalkTable<'_>, &&Column)| {
                links.first_changed(0..place.chunks().len(), key.version).is_none()
            };
            key.history_epoch == history_epoch
                && tables().eq(key.tables.iter().copied())
                && linked.iter().zip(&columns).all(is_older)
        };
        if self.planned_for.as_ref().is_some_and(holds) {
            return;
        }
        let shape = |place: &WalkTable<'_>| Shape {
            rows: place.table.len(),
            first_chunk: place.first_chunk,
            is_source: place.output.is_some() || place.has_pivots,
        };
        let mut slots = vec![None; links.active().last().map_or(0, |last| last.table.get() + 1)];
        linked.iter().enumerate().for_each(|(slot, place)| slots[place.id.get()] = Some(TableSlot::new(slot)));
        self.plan.rebuild(&linked.iter().map(shape).collect::<Vec<_>>(), |Cell { table, row }| {
            // SAFETY: the plan asks only for rows of the shapes that it was given, and the caller lets us read them.
            let links = unsafe { columns[table.get()].data().cast::<Links>().add(row.get()).as_ref() };
            let parent = grant.storage.locate(links.parent?)?;
            Some(Cell { table: (*slots.get(parent.table.get())?)?, row: parent.row })
        });
        self.planned_for = Some(PlanKey { history_epoch, tables: tables().collect(), version: grant.now });
    }
}

/// Lists the tasks that may have work, and calls `trunk` for each trunk node that is out of date or a pivot, in order.
fn find_tasks(
    plan: &Plan,
    places: &[WalkTable<'_>],
    changed: &[bool],
    tasks: &mut Vec<Task>,
    trunk: &mut dyn FnMut(PlanNode),
) {
    tasks.clear();
    let mut outdated_until = 0;
    for part in &plan.parts {
        match part {
            Subtree::Trunk(index) => {
                let extent = plan.extents[index.get()];
                if index.get() < outdated_until || changed[extent.chunk.get()] {
                    outdated_until = outdated_until.max(extent.end.get());
                    trunk(plan.nodes[index.get()]);
                } else if places[plan.nodes[index.get()].own.table.get()].has_pivots {
                    trunk(plan.nodes[index.get()]);
                }
            }
            Subtree::Branches { nodes, chunks } => {
                let all = nodes.start < outdated_until;
                if all || plan.chunks[chunks.clone()].iter().any(|chunk| changed[chunk.get()]) {
                    tasks.push(Task::Subtrees { nodes: nodes.clone(), all });
                }
            }
        }
    }
    for (slot, place) in places.iter().enumerate().filter(|(_, place)| place.links.is_none()) {
        for (chunk, _) in changed[place.chunks()].iter().enumerate().filter(|(_, changed)| **changed) {
            let rows = chunk * CHUNK_ROWS..place.table.len().min((chunk + 1) * CHUNK_ROWS);
            tasks.push(Task::Lone { table: TableSlot::new(slot), rows });
        }
    }
}

/// One table, ready for the loop.
struct Pointers<'a, D: ReadOnlyQueryData, W> {
    /// Dangling if the table has no output.
    outputs: NonNull<W>,
    written: Option<Written<'a, D>>,
    pivots: Option<Pivots<'a, D, W>>,
    /// The start of the first input and the size of its values, only ever to prefetch.
    first_input: (*const u8, usize),
}

struct Inputs<'a, D: ReadOnlyQueryData> {
    pointers: D::Pointers,
    /// The rows to compute in each chunk. Empty if that is all of them.
    masks: &'a [RowMask],
}

impl<D: ReadOnlyQueryData> Inputs<'_, D> {
    /// The data of a row, if that is to be computed.
    ///
    /// # Safety
    /// The row exists, and nobody writes the inputs for `'w`.
    #[inline(always)]
    unsafe fn of<'w>(&self, row: usize) -> Option<D::Item<'w>> {
        if self.masks.get(row / CHUNK_ROWS).is_some_and(|mask| mask >> (row % CHUNK_ROWS) & 1 == 0) {
            return None;
        }
        // SAFETY: as the caller promises, and the row matches.
        Some(unsafe { D::slices(self.pointers, row, 1).row(0) })
    }
}

struct Written<'a, D: ReadOnlyQueryData> {
    inputs: Inputs<'a, D>,
    column: &'a Column,
}

struct Pivots<'a, D: ReadOnlyQueryData, W> {
    inputs: Inputs<'a, D>,
    has_output: bool,
    rows: Vec<UnsafeCell<Pivot<W>>>,
}

/// What the children of a row in a table of pivots follow.
enum Pivot<W> {
    Computed(W),
    /// The row is not computed, so they follow its own output or that of an ancestor, if there is any.
    Other(*const W),
}

impl<'a, D: ReadOnlyQueryData, W> Pointers<'a, D, W> {
    fn new(place: &WalkTable<'a>, writable: &'a [RowMask], now: Version) -> Self {
        let inputs = || {
            place.written.map(|[inputs, owned]| Inputs {
                // SAFETY: a walker's inputs describe `D`.
                pointers: unsafe { D::locate(&mut inputs.columns(now)) },
                masks: if inputs.is_whole() && owned.is_whole() { &[] } else { &writable[place.chunks()] },
            })
        };
        let written =
            inputs().zip(place.output).filter(|_| !place.has_pivots).map(|(inputs, column)| Written { inputs, column });
        let pivots = inputs().filter(|_| place.has_pivots).map(|inputs| Pivots {
            inputs,
            has_output: place.output.is_some(),
            rows: (0..place.table.len()).map(|_| UnsafeCell::new(Pivot::Other(std::ptr::null()))).collect(),
        });
        let outputs = place.output.map_or(NonNull::dangling(), |column| column.data().cast());
        let first = place.written.and_then(|[inputs, _]| inputs.read_columns().next());
        let first_input = first.map_or((std::ptr::null(), 0), |column| (column.value(0), column.info().layout.size()));
        Self { outputs, written, pivots, first_input }
    }

    /// What the children of a row follow.
    ///
    /// # Safety
    /// The row exists, its table is a source, and the walk is done with it.
    #[inline(always)]
    unsafe fn value(&self, row: usize) -> Option<&W> {
        // SAFETY: as the caller promises. A pivot points only to values that the walk is done with too.
        unsafe {
            match self.pivots.as_ref().map(|pivots| &*pivots.rows[row].get()) {
                None => Some(self.outputs.add(row).as_ref()),
                Some(Pivot::Computed(value)) => Some(value),
                Some(Pivot::Other(value)) => value.as_ref(),
            }
        }
    }

    /// The order of a tree need not be that of its rows, so the processor cannot guess which come next.
    #[inline(always)]
    fn prefetch(&self, row: usize) {
        let (inputs, size) = self.first_input;
        let output = self.outputs.as_ptr().wrapping_add(row).cast_const();
        prefetch(inputs.wrapping_add(row * size));
        prefetch(output.cast());
        prefetch(output.wrapping_add(1).cast::<u8>().wrapping_sub(1));
    }
}

struct Kernel<'a, 'w, D: ReadOnlyQueryData, W, F> {
    tables: Vec<Pointers<'a, D, W>>,
    has_pivots: bool,
    compute: &'a F,
    now: Version,
    items: PhantomData<&'w ()>,
}

// SAFETY: the pointers lead to components, which are `Send + Sync`, and only unsafe methods follow them.
unsafe impl<D: ReadOnlyQueryData, W: Component, F: Sync> Sync for Kernel<'_, '_, D, W, F> {}

impl<'w, D: ReadOnlyQueryData, W: Component, F: Fn(Option<&W>, D::Item<'w>) -> W> Kernel<'_, 'w, D, W, F> {
    /// # Safety
    /// The task's rows exist and are this thread's alone. Nobody is writing their ancestors.
    unsafe fn task(&self, task: &Task, plan: &Plan, changed: &[bool]) {
        // SAFETY: as the caller promises. A subtree is a range of nodes, in which ancestors come first.
        unsafe {
            match *task {
                Task::Lone { table, ref rows } => {
                    let table = &self.tables[table.get()];
                    rows.clone().for_each(|row| self.row(table, row, None));
                }
                Task::Subtrees { ref nodes, all: true } => self.nodes(&plan.nodes[nodes.clone()]),
                Task::Subtrees { ref nodes, all: false } => {
                    let (extents, mut start) = (&plan.extents[..nodes.end], nodes.start);
                    while start < nodes.end {
                        let mut end = start;
                        while let Some(extent) = extents.get(end).filter(|extent| changed[extent.chunk.get()]) {
                            end = extent.end.get();
                        }
                        if end > start {
                            self.nodes(&plan.nodes[start..end]);
                        }
                        let is_pivot =
                            |node: &&PlanNode| self.has_pivots && self.tables[node.own.table.get()].pivots.is_some();
                        if let Some(pivot) = plan.nodes[..nodes.end].get(end).filter(is_pivot) {
                            self.nodes(&[*pivot]);
                        }
                        start = end + 1;
                    }
                }
            }
        }
    }

    /// # Safety
    /// The nodes are from a plan that fits the tables, and are this thread's alone. Nobody else writes their sources.
    #[inline(never)]
    unsafe fn nodes(&self, nodes: &[PlanNode]) {
        let tables = self.tables.as_slice();
        for (index, &PlanNode { own, source }) in nodes.iter().enumerate() {
            if let Some(PlanNode { own: ahead, .. }) = nodes.get(index + PREFETCH_DISTANCE) {
                tables[ahead.table.get()].prefetch(ahead.row.get());
            }
            // SAFETY: as the caller promises. A source comes before its node, and is another row.
            unsafe {
                let parent = tables.get(source.table.get()).and_then(|table| table.value(source.row.get()));
                self.row(tables.get_unchecked(own.table.get()), own.row.get(), parent);
            }
        }
    }

    /// # Safety
    /// The row exists, and nothing else refers to its output.
    #[inline(always)]
    unsafe fn row(&self, table: &Pointers<'_, D, W>, row: usize, parent: Option<&W>) {
        // SAFETY: as the caller promises, and nobody writes the inputs.
        unsafe {
            if let Some(Written { inputs, column }) = &table.written {
                if let Some(item) = inputs.of(row) {
                    column.stamp_row_once(row, self.now);
                    *table.outputs.add(row).as_ptr() = (self.compute)(parent, item);
                }
            } else if let Some(pivots) = &table.pivots {
                self.pivot(table, pivots, row, parent);
            }
        }
    }

    /// # Safety
    /// As for `row`.
    #[inline(never)]
    unsafe fn pivot(&self, table: &Pointers<'_, D, W>, pivots: &Pivots<'_, D, W>, row: usize, parent: Option<&W>) {
        // SAFETY: as the caller promises, and nobody writes the inputs.
        unsafe {
            *pivots.rows[row].get() = match pivots.inputs.of(row) {
                Some(item) => Pivot::Computed((self.compute)(parent, item)),
                None if pivots.has_output => Pivot::Other(table.outputs.add(row).as_ptr()),
                None => Pivot::Other(parent.map_or(std::ptr::null(), std::ptr::from_ref)),
            };
        }
    }
}
