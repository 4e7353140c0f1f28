//! Computes the rows of a walk.
//!
//! A pivot is an entity with inputs whose output is missing or hidden. It is computed when a descendant needs it, and its
//! value lasts for one walk.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::plan::{BLOCK_NODES, BlockIndex, NodeIndex, Plan};
use super::walk::{TableSlot, WalkTable};
use crate::component::Component;
use crate::entity::Locator;
use crate::jobs::RowCost;
use crate::query::ReadOnlyQueryData;
use crate::simd::{Rows, prefetch};
use crate::storage::{CHUNK_ROWS, ChunkIndex, Column, Grant, RowMask, Version, offsets};

/// In nodes.
const PREFETCH_DISTANCE: usize = 8;

/// Rows of one chunk that have no links.
pub(super) struct LoneRows {
    pub(super) table: TableSlot,
    pub(super) chunk: ChunkIndex,
    pub(super) rows: RowMask,
}

/// One table, ready for the loop.
struct Pointers<'a, D: ReadOnlyQueryData, W> {
    outputs: Option<NonNull<W>>,
    /// The rows that the walk writes, and their column.
    written: Option<(Inputs<'a, D>, &'a Column)>,
    pivots: Option<Inputs<'a, D>>,
    /// Whether each chunk has changed.
    changed: &'a [bool],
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
        Some(unsafe { D::rows(self.pointers, row, 1).row(0) })
    }
}

/// What the children of an entity follow, where that is not its own output.
enum Pivot<W> {
    Computed(W),
    /// It is passed over, so they follow what an ancestor has, if any.
    Inherited(*const W),
}

/// Made when it is first needed, as is each block's part.
type Pivots<W> = OnceLock<Box<[OnceLock<Box<[OnceLock<Pivot<W>>]>>]>>;

fn unset<T>(len: usize) -> Box<[OnceLock<T>]> {
    (0..len).map(|_| OnceLock::new()).collect()
}

impl<'a, D: ReadOnlyQueryData, W> Pointers<'a, D, W> {
    /// # Safety
    /// The place's inputs are those of a query for `D`.
    unsafe fn new(place: &WalkTable<'a>, (changed, writable): (&'a [bool], &'a [RowMask]), now: Version) -> Self {
        let inputs = || {
            place.written.map(|[inputs, owned]| Inputs {
                // SAFETY: as the caller promises.
                pointers: unsafe { D::locate(&mut inputs.columns(now)) },
                masks: if inputs.is_whole() && owned.is_whole() { &[] } else { &writable[place.chunks()] },
            })
        };
        let first = place.written.and_then(|[inputs, _]| inputs.read_components().find_map(|info| place.column(info)));
        Self {
            outputs: place.output.map(|column| column.data().cast()),
            written: inputs().zip(place.output).filter(|_| !place.has_pivots),
            pivots: inputs().filter(|_| place.has_pivots),
            changed: &changed[place.chunks()],
            first_input: first.map_or((std::ptr::null(), 0), |column| (column.value(0), column.info().layout.size())),
        }
    }

    /// The order of a tree need not be that of its rows, so the processor cannot guess which come next.
    #[inline(always)]
    fn prefetch(&self, row: usize) {
        let (inputs, size) = self.first_input;
        let output = self.outputs.map_or(std::ptr::null(), |first| first.as_ptr().cast_const()).wrapping_add(row);
        prefetch(inputs.wrapping_add(row * size));
        prefetch(output.cast());
        prefetch(output.wrapping_add(1).cast::<u8>().wrapping_sub(1));
    }
}

/// What a walk has found out before it computes anything.
#[derive(Clone, Copy)]
pub(super) struct Findings<'a> {
    pub(super) places: &'a [WalkTable<'a>],
    /// For each table id, its place among those.
    pub(super) slots: &'a [TableSlot],
    /// For each of their chunks.
    pub(super) changed: &'a [bool],
    pub(super) writable: &'a [RowMask],
    /// The number of the walk.
    pub(super) number: u32,
}

pub(super) struct Kernel<'a, 'w, D: ReadOnlyQueryData, W, F> {
    tables: Vec<Pointers<'a, D, W>>,
    slots: &'a [TableSlot],
    locator: Locator<'a>,
    pivots: Pivots<W>,
    compute: &'a F,
    number: u32,
    grant: Grant<'a>,
    items: PhantomData<&'w ()>,
}

// SAFETY: the pointers lead to components, which are `Send + Sync`, and only unsafe methods follow them.
unsafe impl<D: ReadOnlyQueryData, W: Component, F: Sync> Sync for Kernel<'_, '_, D, W, F> {}

impl<'a, 'w, D: ReadOnlyQueryData, W: Component, F: Fn(Option<&W>, D::Item<'w>) -> W + Sync> Kernel<'a, 'w, D, W, F> {
    /// # Safety
    /// The places are tables of the grant's storage, each once. Their inputs are those of a query for `D`, and their
    /// outputs hold `W`. For `'w` the caller may read the former and write the latter, which are not among them.
    pub(super) unsafe fn new(findings: Findings<'a>, grant: Grant<'a>, compute: &'a F) -> Self {
        let Findings { places, slots, changed, writable, number } = findings;
        // SAFETY: as the caller promises.
        let tables =
            places.iter().map(|place| unsafe { Pointers::new(place, (changed, writable), grant.now) }).collect();
        let (locator, pivots) = (grant.storage.locator(), Pivots::new());
        Self { tables, slots, locator, pivots, compute, number, grant, items: PhantomData }
    }

    /// # Safety
    /// The rows exist, and no chunk is listed twice.
    pub(super) unsafe fn run_lone(&self, lone: &[LoneRows], cost: &mut RowCost) {
        let rows = lone.iter().map(|lone| lone.rows.count_ones() as usize).sum();
        self.grant.workers.split_measured(cost, rows, lone.len(), &|some| {
            for LoneRows { table, chunk, rows } in &lone[some] {
                let (table, first) = (&self.tables[table.get()], chunk.first_row());
                // SAFETY: the rows are this thread's alone.
                let compute = |offset| unsafe { self.write(table, first + offset, || None) };
                if *rows == RowMask::MAX { (0..CHUNK_ROWS).for_each(compute) } else { offsets(*rows).for_each(compute) }
            }
        });
    }

    /// # Safety
    /// The blocks are of one stage, each once.
    pub(super) unsafe fn run_blocks(&self, plan: &Plan, blocks: &[BlockIndex], cost: &mut RowCost) {
        // SAFETY: no two blocks share an entity, and their ancestors in other blocks are of earlier stages.
        let run =
            |some: std::ops::Range<usize>| blocks[some].iter().for_each(|&block| unsafe { self.block(plan, block) });
        match blocks.len() {
            count @ ..2 => run(0..count),
            count => self.grant.workers.split_measured(cost, count * BLOCK_NODES, count, &run),
        }
    }

    /// The table and the row of a node's entity, unless there is no such node or entity.
    #[inline(always)]
    fn locate(&self, plan: &Plan, node: NodeIndex) -> Option<(&Pointers<'a, D, W>, usize)> {
        let at = self.locator.locate(plan.nodes.get(node.get())?.entity)?;
        Some((self.tables.get(self.slots[at.table.get()].get())?, at.row.get()))
    }

    /// It first finds the rows that are out of date, so that it can load them ahead.
    ///
    /// # Safety
    /// The block's entities are this thread's alone, and nobody is writing their ancestors in other blocks.
    #[inline(never)]
    unsafe fn block(&self, plan: &Plan, block: BlockIndex) {
        let (mut due, mut count) = ([MaybeUninit::uninit(); BLOCK_NODES], 0);
        for index in plan.nodes_of(block) {
            let node = &plan.nodes[index];
            let is_below_a_change = || {
                plan.nodes.get(node.parent.get()).is_some_and(|parent| parent.outdated_in.load(Relaxed) == self.number)
            };
            if let Some((table, row)) = self.locate(plan, NodeIndex::new(index))
                && (table.changed[row / CHUNK_ROWS] || is_below_a_change())
            {
                node.outdated_in.store(self.number, Relaxed);
                due[count].write((table, row as u32, node.parent));
                count += 1;
            }
        }
        // SAFETY: that many were written.
        let due = unsafe { due[..count].assume_init_ref() };
        due.iter().take(PREFETCH_DISTANCE).for_each(|&(table, row, _)| table.prefetch(row as usize));
        // Siblings mostly follow one another, and nothing writes their parent in between.
        let mut latest = (NodeIndex::NONE, None);
        for (index, &(table, row, parent)) in due.iter().enumerate() {
            if let Some(&(ahead, row, _)) = due.get(index + PREFETCH_DISTANCE) {
                ahead.prefetch(row as usize);
            }
            // SAFETY: as the caller promises. A parent comes before its children, and is another entity.
            unsafe {
                self.write(
                    table,
                    row as usize,
                    #[inline(always)]
                    || {
                        if latest.0 != parent {
                            latest = (parent, self.value(plan, parent));
                        }
                        latest.1
                    },
                );
            }
        }
    }

    /// # Safety
    /// The row exists, and nothing else refers to its output.
    #[inline(always)]
    unsafe fn write<'s>(&'s self, table: &Pointers<'_, D, W>, row: usize, parent: impl FnOnce() -> Option<&'s W>) {
        // SAFETY: as the caller promises, and nobody writes the inputs.
        unsafe {
            if let Some((inputs, column)) = &table.written
                && let Some(item) = inputs.of(row)
            {
                column.stamp_row_once(row, self.grant.now);
                *table.outputs.unwrap_unchecked().add(row).as_ptr() = (self.compute)(parent(), item);
            }
        }
    }

    /// What the children of a node follow.
    ///
    /// # Safety
    /// The walk is done with the node and its ancestors.
    #[inline(always)]
    unsafe fn value(&self, plan: &Plan, node: NodeIndex) -> Option<&W> {
        let (table, row) = self.locate(plan, node)?;
        // SAFETY: as the caller promises.
        unsafe {
            match table.outputs.filter(|_| table.pivots.is_none()) {
                Some(outputs) => Some(outputs.add(row).as_ref()),
                None => self.pivot_value(plan, node),
            }
        }
    }

    /// # Safety
    /// As for `value`.
    #[inline(never)]
    unsafe fn pivot_value(&self, plan: &Plan, mut node: NodeIndex) -> Option<&W> {
        let pivot = |node: NodeIndex| {
            let block = &self.pivots.get_or_init(|| unset(plan.blocks.len()))[node.block().get()];
            &block.get_or_init(|| unset(BLOCK_NODES))[node.get() % BLOCK_NODES]
        };
        // SAFETY: as the caller promises. A pivot points only to values that the walk is done with too.
        unsafe {
            let value_of = |pivot: *const Pivot<W>| match &*pivot {
                Pivot::Computed(value) => Some(value),
                Pivot::Inherited(value) => value.as_ref(),
            };
            let (mut unknown, mut value) = (SmallVec::<[_; 4]>::new(), None);
            while let Some((table, row)) = self.locate(plan, node) {
                let item = table.pivots.as_ref().and_then(|inputs| inputs.of(row));
                if let Some(outputs) = table.outputs.filter(|_| item.is_none()) {
                    value = Some(outputs.add(row).as_ref());
                    break;
                } else if let Some(known) = pivot(node).get() {
                    value = value_of(known);
                    break;
                }
                unknown.push((node, item));
                node = plan.nodes[node.get()].parent;
            }
            for (node, item) in unknown.into_iter().rev() {
                value = value_of(pivot(node).get_or_init(|| match item {
                    Some(item) => Pivot::Computed((self.compute)(value, item)),
                    None => Pivot::Inherited(value.map_or(std::ptr::null(), std::ptr::from_ref)),
                }));
            }
            value
        }
    }
}
