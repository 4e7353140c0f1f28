//! Finds the chunks that have changed, and has their rows and all that lies below them computed, stage by stage.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use super::kernel::{Findings, Kernel, LoneRows};
use super::plan::{BlockIndex, Plan};
use super::row_cache::RowCache;
use crate::component::{Component, ComponentInfo, StorageKind, ToOne, Traits};
use crate::entity::TableId;
use crate::jobs::RowCost;
use crate::query::{Description, FilterWriteGroup, Present, QueryInfo, QueryState, ReadOnlyQueryData, TableMatch};
use crate::relationship::{HiddenToo, Sources};
use crate::storage::{CHUNK_ROWS, ChunkIndex, Column, Grant, Presence, RowMask, Table, Version, offsets};
use crate::system::{QueryIndex, system_param};
use crate::util::index::index_type;
use crate::util::lock::lock;

/// Once more than one linked row in this many is in a changed chunk, finding their blocks costs more than visiting all.
const FEW_CHANGES: usize = 8;

index_type! {
    /// A table's place among those of one walk.
    pub(super) TableSlot
}

#[derive(Clone, Copy)]
struct Queries<'w> {
    /// The data to compute from.
    inputs: &'w QueryState,
    /// The outputs that no write group has taken over.
    owned: &'w QueryState,
    /// Reads the links, and matches every table.
    links: &'w QueryState,
}

/// The system parameter behind `Propagate`.
pub struct Walker<'w, D, W, R> {
    queries: Queries<'w>,
    pub(super) grant: Grant<'w>,
    cache: &'w Mutex<WalkCache>,
    /// Invariant, for a supertype of `W` is another component, which the system has not declared.
    types: PhantomData<fn(D, W, R) -> (D, W, R)>,
}

/// The cache is no `Local`, for a snapshot need not hold it.
pub struct WalkerState([QueryIndex; 4], Mutex<WalkCache>);

// A walk touches only what its four queries declare. The second writes the output wherever there is one.
system_param!([D: ReadOnlyQueryData + 'static, W: Component, R: ToOne] Walker<'_, D, W, R> => Walker<'w, D, W, R>, WalkerState,
|params| {
    const { assert!(!<W::Storage as StorageKind>::IS_SPARSE, "a walk writes whole columns, so its output cannot be sparse") };
    const { assert!(!<W::Storage as StorageKind>::IS_SPLIT, "a walk lends each parent's output, so that cannot be split") };
    const { assert!(R::IS_ACYCLIC, "a walk needs `#[relationship(acyclic)]`") };
    let inputs = Description::of::<D, HiddenToo>();
    let owned = Description::not_overridden(ComponentInfo::of::<W>(), &inputs);
    let outputs = Description::of::<&mut W, (Present<W>, HiddenToo)>();
    let links = Description::of::<(Option<&R>, Option<&Sources<R>>), HiddenToo>();
    let (first, queries) = (params.queries.len(), [inputs, outputs, owned, links].map(|query| params.add_query(query, true)));
    params.summaries.push((first..params.queries.len(), QueryInfo::of::<(D, &mut W), FilterWriteGroup>()));
    WalkerState(queries, Mutex::default())
},
|state, context| {
    let all @ [inputs, _, owned, links] = state.0.map(|index| &context.params.queries[index.get()]);
    context.grant().check(|| all.into_iter().flat_map(QueryState::access_set));
    Ok(Walker { queries: Queries { inputs, owned, links }, grant: context.grant(), cache: &state.1, types: PhantomData })
});

impl<'w, D: ReadOnlyQueryData, W: Component, R: ToOne> Walker<'w, D, W, R> {
    pub(super) fn run(&mut self, since: Version, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync) {
        // No chunk of an entity shows that its target has changed.
        let since = if self.queries.inputs.description().targets.is_empty() { since } else { Version::NEVER };
        // The cache is taken out, so that no lock is held across `compute`. A panic costs only the cache.
        let mut cache = std::mem::take(&mut *lock(self.cache));
        self.walk(self.grant.changed_since(since), &mut cache, &compute);
        *lock(self.cache) = cache;
    }

    fn walk(&self, grant: Grant<'w>, cache: &mut WalkCache, compute: &(impl Fn(Option<&W>, D::Item<'w>) -> W + Sync)) {
        let types = [ComponentInfo::of::<W>(), ComponentInfo::of::<R>(), ComponentInfo::of::<Sources<R>>()];
        let places = find_places(self.queries, grant, types, &mut cache.slots);
        if !cache.find_changes(&places, grant.since) {
            return;
        }
        cache.begin_walk();
        cache.find_writable(&places);
        cache.plan.update::<R>(grant);
        let visits_all = cache.find_work(&places);
        let WalkCache { plan, rows, costs: [lone_cost, cost], slots, changed, writable, lone, due, number } = cache;
        if visits_all {
            let place = |id: TableId| places.get(slots[id.get()].get());
            rows.update(plan, grant.storage, |id| place(id).is_some_and(|place| place.has_links));
        }
        let findings = Findings { places: &places, slots, changed, writable, number: *number };
        // SAFETY: the places are from this walker's queries, whose access the system has. A chunk is listed once, and a
        // block once in its own stage. The nodes know their rows if all are visited.
        unsafe {
            Kernel::<D, W, _>::with(findings, grant, compute, |kernel| {
                kernel.run_lone(lone, lone_cost);
                for stage in 0..plan.stages.len() {
                    match visits_all {
                        true => kernel.run_blocks::<true>(plan, &plan.stages[stage], cost),
                        false => kernel.run_blocks::<false>(plan, &due[stage], cost),
                    }
                    queue_dependents(plan, due, stage, *number);
                }
            });
        }
    }
}

/// What one walk leaves for the next.
#[derive(Default)]
struct WalkCache {
    plan: Plan,
    rows: RowCache,
    /// Of rows without links, and of nodes.
    costs: [RowCost; 2],
    /// Indexed by table id.
    slots: Vec<TableSlot>,
    /// For each chunk, counted through all places: whether its rows must be computed, and which may be written.
    changed: Vec<bool>,
    writable: Vec<RowMask>,
    lone: Vec<LoneRows>,
    /// The blocks to visit in each stage.
    due: Vec<Vec<BlockIndex>>,
    /// Counts the walks from 1.
    number: u32,
}

/// One table of a walk, which has linked rows or rows to write.
pub(super) struct WalkTable<'w> {
    table: &'w Table,
    first_chunk: usize,
    pub(super) output: Option<&'w Column>,
    /// The relationship, in a column or sparse, and its index.
    holders: Option<&'w Column>,
    sparse_holders: Option<&'w Presence>,
    indexes: Option<&'w Presence>,
    has_links: bool,
    /// How the inputs match, and how the write group does, if the walk may compute any row.
    pub(super) written: Option<[TableMatch<'w>; 2]>,
    /// Whether what it computes is only for the children.
    pub(super) has_pivots: bool,
}

fn find_places<'w>(
    queries: Queries<'w>,
    grant: Grant<'w>,
    [output, holder, index]: [&ComponentInfo; 3],
    slots: &mut Vec<TableSlot>,
) -> Vec<WalkTable<'w>> {
    let (storage, mut places, mut chunks) = (grant.storage, Vec::new(), 0);
    slots.clear();
    slots.resize(storage.tables().as_slice().len(), TableSlot::NONE);
    for id in queries.links.active().iter().map(|active| active.table) {
        let table = &storage.tables()[id];
        let [output, holders] = [output, holder].map(|info| table.find(info).map(|index| table.column(index)));
        let [sparse_holders, indexes] = [holder, index].map(|info| table.presence(info));
        let has_links = holders.is_some() || sparse_holders.into_iter().chain(indexes).any(|rows| !rows.is_empty());
        let is_unwritten = output.is_none() || table.has(Traits::HIDES);
        if has_links || !is_unwritten {
            let written = queries.inputs.in_table(id, storage).zip(queries.owned.in_table(id, storage)).map(Into::into);
            if has_links || written.is_some() {
                let has_pivots = is_unwritten && written.is_some();
                slots[id.get()] = TableSlot::new(places.len());
                places.push(WalkTable {
                    table,
                    first_chunk: chunks,
                    output,
                    holders,
                    sparse_holders,
                    indexes,
                    has_links,
                    written,
                    has_pivots,
                });
                chunks += table.len().div_ceil(CHUNK_ROWS);
            }
        }
    }
    places
}

impl<'w> WalkTable<'w> {
    pub(super) fn chunks(&self) -> Range<usize> {
        self.first_chunk..self.first_chunk + self.table.len().div_ceil(CHUNK_ROWS)
    }

    pub(super) fn column(&self, component: &ComponentInfo) -> Option<&'w Column> {
        self.table.find(component).map(|index| self.table.column(index))
    }

    /// The rows of a chunk that exist, and those of them that have a parent or a child.
    fn rows(&self, chunk: ChunkIndex) -> (RowMask, RowMask) {
        let all = chunk.mask(self.table.len());
        let sparse = self.sparse_holders.into_iter().chain(self.indexes).fold(0, |rows, some| rows | some.mask(chunk));
        (all, if self.holders.is_some() { all } else { sparse })
    }

    /// Sets the flag of each chunk whose rows, or those below them, are out of date. Arriving in a table changes all of a
    /// row's components.
    fn find_changes(&self, changed: &mut [bool], since: Version) {
        let count = changed.len();
        let mut mark = |first: usize, version: &dyn Fn(ChunkIndex) -> Version| {
            for (chunk, changed) in changed.iter_mut().enumerate().skip(first) {
                *changed = *changed || version(ChunkIndex::new(chunk)) > since;
            }
        };
        let inputs = || self.written.iter().flat_map(|[inputs, _]| inputs.read_components());
        for column in self.output.into_iter().chain(self.holders).chain(inputs().filter_map(|info| self.column(info))) {
            if let Some(first) = column.first_changed(0..count, since) {
                mark(first.get(), &|chunk| column.version(chunk));
            }
        }
        for presence in inputs().filter_map(|info| self.table.presence(info)).chain(self.sparse_holders) {
            mark(0, &|chunk| presence.version(chunk).max(presence.toggled(chunk)));
        }
        // A root that is passed over may have no other component to show that it has just lost its output.
        if let Some(indexes) = self.indexes.filter(|_| self.output.or(self.holders).is_none()) {
            mark(0, &|chunk| indexes.toggled(chunk));
        }
        // Switching an override off gives a row back to the walk. Its value is no concern of ours.
        for matched in self.written.iter().flatten() {
            matched.for_each_switch(&mut |info| match (self.column(info), self.table.presence(info)) {
                (Some(column), _) => {
                    let first = column.first_changed(0..count, since);
                    first.into_iter().for_each(|first| mark(first.get(), &|chunk| column.toggled(chunk)));
                }
                (None, presence) => presence.into_iter().for_each(|presence| mark(0, &|chunk| presence.toggled(chunk))),
            });
        }
    }
}

impl WalkCache {
    /// Says whether there are any.
    fn find_changes(&mut self, places: &[WalkTable<'_>], since: Version) -> bool {
        self.changed.clear();
        self.changed.resize(places.last().map_or(0, |place| place.chunks().end), false);
        places.iter().for_each(|place| place.find_changes(&mut self.changed[place.chunks()], since));
        self.changed.contains(&true)
    }

    /// The plan's marks are numbers of walks, so it is made anew before a number comes again.
    fn begin_walk(&mut self) {
        self.number = self.number.checked_add(1).unwrap_or_else(|| {
            self.plan = Plan::default();
            1
        });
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

    /// Lists the changed rows that have no links, and the blocks of the others. Says whether to visit all blocks instead.
    fn find_work(&mut self, places: &[WalkTable<'_>]) -> bool {
        let Self { plan, changed, lone, due, number, .. } = self;
        let changed_chunks = || {
            (0..).map(TableSlot::new).zip(places).flat_map(|(slot, place)| {
                let chunks = (0..).map(ChunkIndex::new).zip(&changed[place.chunks()]).filter(|(_, changed)| **changed);
                chunks.map(move |(chunk, _)| (slot, place, chunk, place.rows(chunk)))
            })
        };
        lone.clear();
        let mut linked_rows = 0;
        for (table, place, chunk, (all, linked)) in changed_chunks() {
            linked_rows += linked.count_ones() as usize;
            if all != linked && place.written.is_some() && !place.has_pivots {
                lone.push(LoneRows { table, chunk, rows: all & !linked });
            }
        }
        due.resize_with(plan.stages.len(), Vec::new);
        let visits_all = linked_rows > plan.len() / FEW_CHANGES;
        for (_, place, chunk, (_, linked)) in changed_chunks().take_while(|_| !visits_all) {
            for offset in offsets(linked) {
                if let Some(node) = plan.find(place.table.entities()[chunk.first_row() + offset]) {
                    queue(plan, due, node.block(), *number);
                }
            }
        }
        visits_all
    }
}

#[inline]
fn queue(plan: &mut Plan, due: &mut [Vec<BlockIndex>], index: BlockIndex, number: u32) {
    let block = &mut plan.blocks[index.get()];
    if std::mem::replace(&mut block.due_in, number) != number {
        due[block.stage].push(index);
    }
}

/// Empties the list of a stage that is done, and queues the blocks below the nodes that were out of date in it.
fn queue_dependents(plan: &mut Plan, due: &mut [Vec<BlockIndex>], stage: usize, number: u32) {
    while let Some(block) = due[stage].pop() {
        for index in 0..plan.blocks[block.get()].dependents.len() {
            let (node, dependent) = plan.blocks[block.get()].dependents[index];
            if plan.nodes[node.get()].outdated_in.load(Relaxed) == number {
                queue(plan, due, dependent, number);
            }
        }
    }
}
