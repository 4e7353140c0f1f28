//! Finds what a walk has to compute: the chunks that have changed, and the blocks of the plan that lie below them.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::plan::{BlockIndex, Plan};
use super::row_cache::RowCache;
use crate::component::{ComponentInfo, ToOne, Traits};
use crate::entity::TableId;
use crate::jobs::RowCost;
use crate::query::{QueryState, TableMatch};
use crate::storage::{CHUNK_ROWS, ChunkIndex, Column, Grant, Presence, RowMask, Table, Version, offsets};
use crate::util::index::index_type;

/// Once more than one linked row in this many is in a changed chunk, finding their blocks costs more than visiting all.
const FEW_CHANGES: usize = 8;

index_type! {
    /// A table's index among those of one walk.
    pub(super) TableSlot
}

#[derive(Clone, Copy)]
pub(super) struct Queries<'w> {
    /// The data to compute from.
    pub(super) inputs: &'w QueryState,
    /// The outputs that no write group has taken over.
    pub(super) owned: &'w QueryState,
    /// Reads the links, and matches every table.
    pub(super) links: &'w QueryState,
}

/// Rows of one chunk that have no links.
pub(super) struct UnlinkedRows {
    pub(super) slot: TableSlot,
    pub(super) chunk: ChunkIndex,
    pub(super) rows: RowMask,
}

/// What one walk leaves for the next.
#[derive(Default)]
pub(super) struct WalkCache {
    pub(super) plan: Plan,
    rows: RowCache,
    /// Of rows without links, and of nodes.
    pub(super) costs: [RowCost; 2],
    /// Indexed by table id.
    pub(super) slots: Vec<TableSlot>,
    /// For each chunk, counted through all tables: whether its rows must be computed, and which may be written.
    pub(super) changed: Vec<bool>,
    pub(super) writable: Vec<RowMask>,
    pub(super) unlinked: Vec<UnlinkedRows>,
    /// The blocks to visit in each stage.
    pub(super) due: Vec<Vec<BlockIndex>>,
    /// Counts the walks from 1.
    pub(super) number: u32,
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

pub(super) fn find_tables<'w>(
    queries: Queries<'w>,
    grant: Grant<'w>,
    [output, holder, index]: [&ComponentInfo; 3],
    slots: &mut Vec<TableSlot>,
) -> Vec<WalkTable<'w>> {
    let (storage, mut tables, mut chunks) = (grant.storage, Vec::new(), 0);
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
                slots[id.get()] = TableSlot::new(tables.len());
                tables.push(WalkTable {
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
    tables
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
    pub(super) fn find_changes(&mut self, tables: &[WalkTable<'_>], since: Version) -> bool {
        self.changed.clear();
        self.changed.resize(tables.last().map_or(0, |table| table.chunks().end), false);
        tables.iter().for_each(|table| table.find_changes(&mut self.changed[table.chunks()], since));
        self.changed.contains(&true)
    }

    /// Brings the plan up to date, and lists the work that the changes make. Says whether to visit all blocks, whose
    /// nodes then know their rows.
    pub(super) fn prepare<R: ToOne>(&mut self, tables: &[WalkTable<'_>], grant: Grant<'_>) -> bool {
        // The plan's marks are numbers of walks, so it is made anew before a number comes again.
        self.number = self.number.checked_add(1).unwrap_or_else(|| {
            self.plan = Plan::default();
            1
        });
        self.find_writable(tables);
        self.plan.update::<R>(grant);
        let visits_all = self.find_work(tables);
        if visits_all {
            let has_links = |id: TableId| tables.get(self.slots[id.get()].get()).is_some_and(|table| table.has_links);
            self.rows.update(&mut self.plan, grant.storage, has_links);
        }
        visits_all
    }

    /// Fills in the masks of the tables in which some rows are written and others not.
    fn find_writable(&mut self, tables: &[WalkTable<'_>]) {
        self.writable.resize(self.changed.len(), 0);
        for table in tables {
            if let Some([inputs, owned]) = table.written.filter(|matches| !matches.iter().all(TableMatch::is_whole)) {
                for (chunk, mask) in self.writable[table.chunks()].iter_mut().enumerate() {
                    *mask = inputs.rows(ChunkIndex::new(chunk)) & owned.rows(ChunkIndex::new(chunk));
                }
            }
        }
    }

    /// Lists the changed rows that have no links, and the blocks of the others. Says whether to visit all blocks instead.
    fn find_work(&mut self, tables: &[WalkTable<'_>]) -> bool {
        let Self { plan, changed, unlinked, due, number, .. } = self;
        let changed_chunks = || {
            (0..).map(TableSlot::new).zip(tables).flat_map(|(slot, table)| {
                let chunks = (0..).map(ChunkIndex::new).zip(&changed[table.chunks()]).filter(|(_, changed)| **changed);
                chunks.map(move |(chunk, _)| (slot, table, chunk, table.rows(chunk)))
            })
        };
        unlinked.clear();
        let mut linked_rows = 0;
        for (slot, table, chunk, (all, linked)) in changed_chunks() {
            linked_rows += linked.count_ones() as usize;
            if all != linked && table.written.is_some() && !table.has_pivots {
                unlinked.push(UnlinkedRows { slot, chunk, rows: all & !linked });
            }
        }
        due.resize_with(plan.stages.len(), Vec::new);
        let visits_all = linked_rows > plan.len() / FEW_CHANGES;
        for (_, table, chunk, (_, linked)) in changed_chunks().take_while(|_| !visits_all) {
            for offset in offsets(linked) {
                if let Some(node) = plan.find(table.table.entities()[chunk.first_row() + offset]) {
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
pub(super) fn queue_dependents(plan: &mut Plan, due: &mut [Vec<BlockIndex>], stage: usize, number: u32) {
    while let Some(block) = due[stage].pop() {
        for index in 0..plan.blocks[block.get()].dependents.len() {
            let (node, dependent) = plan.blocks[block.get()].dependents[index];
            if plan.nodes[node.get()].outdated_in.load(Relaxed) == number {
                queue(plan, due, dependent, number);
            }
        }
    }
}
