//! Computes the rows of a walk, stage by stage, behind the system parameter that declares their access.
//!
//! A pivot is an entity with inputs whose output is missing or hidden. It is computed when a descendant needs it, and its
//! value lasts for one walk.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use smallvec::SmallVec;

use super::outdated::{Queries, UnlinkedRows, WalkCache, WalkTable, find_tables, queue_dependents};
use super::plan::{BLOCK_NODES, BlockIndex, Node, NodeIndex, Plan};
use crate::component::{Component, ComponentInfo, StorageKind, ToOne};
use crate::entity::{Locator, Row};
use crate::jobs::RowCost;
use crate::query::{Description, FilterWriteGroup, Present, QueryInfo, QueryState, ReadOnlyQueryData};
use crate::relationship::{HiddenToo, Sources};
use crate::simd::{Rows, prefetch};
use crate::storage::{CHUNK_ROWS, Column, Grant, RowMask, Version, offsets};
use crate::system::{QueryIndex, WalkCall, WalkMemory, system_param};
use crate::util::index::index_type;
use crate::util::inlined;
use crate::util::lock::lock;

/// In rows.
const PREFETCH_DISTANCE: usize = 16;
/// The rows that are due in this many blocks are listed, and then computed.
const BATCH_BLOCKS: usize = 4;

/// The system parameter behind `Propagate`.
pub struct Walker<'w, D, W, R> {
    queries: Queries<'w>,
    grant: Grant<'w>,
    cache: &'w Mutex<WalkCache>,
    memory: &'w WalkMemory,
    /// In this run, or else in the one before.
    pub(super) latest: WalkCall,
    /// Invariant, for a supertype of `W` is another component, which the system has not declared.
    types: PhantomData<fn(D, W, R) -> (D, W, R)>,
}

index_type! {
    /// A walk's place among those of one system.
    WalkIndex
}

/// The cache is no `Local`, for a snapshot need not hold it.
pub struct WalkerState([QueryIndex; 4], Mutex<WalkCache>, WalkIndex);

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
    params.walks.push(WalkMemory::default());
    WalkerState(queries, Mutex::default(), WalkIndex::new(params.walks.len() - 1))
},
|state, context| {
    let all @ [inputs, _, owned, links] = state.0.map(|index| &context.params.queries[index.get()]);
    context.grant().check(|| all.into_iter().flat_map(QueryState::access_set));
    let (queries, memory) = (Queries { inputs, owned, links }, &context.params.walks[state.2.get()]);
    let latest = memory.replace(WalkCall::NONE);
    Ok(Walker { queries, grant: context.grant(), cache: &state.1, memory, latest, types: PhantomData })
});

impl<'w, D: ReadOnlyQueryData, W: Component, R: ToOne> Walker<'w, D, W, R> {
    pub(super) fn run(
        &mut self,
        call: WalkCall,
        may_skip: bool,
        compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync,
    ) {
        // No chunk of an entity shows that its target has changed.
        let may_skip = may_skip && self.queries.inputs.description().targets.is_empty();
        let since = if may_skip { self.grant.since } else { Version::NEVER };
        // The cache is taken out, so that no lock is held across `compute`. A panic costs only the cache.
        let mut cache = std::mem::take(&mut *lock(self.cache));
        self.walk(self.grant.changed_since(since), &mut cache, &compute);
        *lock(self.cache) = cache;
        self.memory.replace(call);
        self.latest = call;
    }

    fn walk(&self, grant: Grant<'w>, cache: &mut WalkCache, compute: &(impl Fn(Option<&W>, D::Item<'w>) -> W + Sync)) {
        let types = [ComponentInfo::of::<W>(), ComponentInfo::of::<R>(), ComponentInfo::of::<Sources<R>>()];
        let tables = find_tables(self.queries, grant, types, &mut cache.slots);
        if !cache.find_changes(&tables, grant.since) {
            return;
        }
        let visits_all = cache.prepare::<R>(&tables, grant);
        let WalkCache { plan, costs: [unlinked_cost, cost], slots, changed, writable, unlinked, due, number, .. } =
            cache;
        let chunks = (changed.as_slice(), writable.as_slice());
        // SAFETY: the inputs are those of this walker's query for `D`.
        let pointers = Vec::from_iter(tables.iter().map(|table| unsafe { Pointers::new(table, chunks, grant.now) }));
        let by_id = Vec::from_iter(slots.iter().map(|slot| pointers.get(slot.get())));
        let kernel = Kernel::<'_, 'w, D, W, _> {
            tables: &pointers,
            finder: Finder { by_id: &by_id, locator: grant.storage.locator() },
            pivots: Pivots::new(),
            compute,
            number: *number,
            all_changed: !changed.contains(&false),
            grant,
            items: PhantomData,
        };
        // SAFETY: the tables are from this walker's queries, whose access the system has. A chunk is listed once, and a
        // block once in its own stage. The nodes know their rows if all are visited.
        unsafe {
            kernel.run_unlinked(unlinked, unlinked_cost);
            for stage in 0..plan.stages.len() {
                match visits_all {
                    true => kernel.run_blocks::<true>(plan, &plan.stages[stage], cost),
                    false => kernel.run_blocks::<false>(plan, &due[stage], cost),
                }
                queue_dependents(plan, due, stage, *number);
            }
        }
    }
}

/// One table, ready for the loop.
struct Pointers<'a, D: ReadOnlyQueryData, W> {
    outputs: Option<NonNull<W>>,
    /// The outputs, if the children of every row follow those.
    followed: Option<NonNull<W>>,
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
    /// Whether the row is to be computed.
    #[inline(always)]
    fn has(&self, row: usize) -> bool {
        self.masks.get(row / CHUNK_ROWS).is_none_or(|mask| mask >> (row % CHUNK_ROWS) & 1 == 1)
    }

    /// # Safety
    /// It `has` the row, which exists, and nobody writes the inputs for `'w`.
    #[inline(always)]
    unsafe fn item<'w>(&self, row: usize) -> D::Item<'w> {
        // SAFETY: as the caller promises.
        unsafe { D::rows(self.pointers, row, 1).row(0) }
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
    /// The table's inputs are those of a query for `D`.
    unsafe fn new(table: &WalkTable<'a>, (changed, writable): (&'a [bool], &'a [RowMask]), now: Version) -> Self {
        let inputs = || {
            table.written.map(|[inputs, owned]| Inputs {
                // SAFETY: as the caller promises.
                pointers: unsafe { D::locate(&mut inputs.columns(now)) },
                masks: if inputs.is_whole() && owned.is_whole() { &[] } else { &writable[table.chunks()] },
            })
        };
        let first = table.written.and_then(|[inputs, _]| inputs.read_components().find_map(|info| table.column(info)));
        Self {
            outputs: table.output.map(|column| column.data().cast()),
            followed: table.output.map(|column| column.data().cast()).filter(|_| !table.has_pivots),
            written: inputs().zip(table.output).filter(|_| !table.has_pivots),
            pivots: inputs().filter(|_| table.has_pivots),
            changed: &changed[table.chunks()],
            first_input: first.map_or((std::ptr::null(), 0), |column| (column.value(0), column.info().layout.size())),
        }
    }

    /// Says whether the walk writes the row, and if so marks it as changed.
    #[inline(always)]
    fn claim(&self, row: usize, now: Version) -> bool {
        let written = self.written.as_ref().filter(|(inputs, _)| inputs.has(row));
        written.map(|(_, column)| column.stamp_row_once(row, now)).is_some()
    }

    /// The order of a tree need not be that of its rows, so the processor cannot guess which come next.
    #[inline(always)]
    fn prefetch(&self, row: usize) {
        let (inputs, size) = self.first_input;
        prefetch(inputs.wrapping_add(row * size));
        prefetch_value(self.outputs.map_or(std::ptr::null_mut(), NonNull::as_ptr).wrapping_add(row));
    }
}

#[inline(always)]
fn prefetch_value<W>(value: *mut W) {
    prefetch(value.cast());
    prefetch(value.wrapping_add(1).cast::<u8>().wrapping_sub(1));
}

/// A row that is to be computed.
struct DueRow<'a, D: ReadOnlyQueryData, W> {
    table: &'a Pointers<'a, D, W>,
    row: Row,
    parent: NodeIndex,
}

/// Finds the rows of nodes. A loop has a copy, which its stores cannot reach.
struct Finder<'a, D: ReadOnlyQueryData, W> {
    by_id: &'a [Option<&'a Pointers<'a, D, W>>],
    locator: Locator<'a>,
}

impl<'a, D: ReadOnlyQueryData, W> Finder<'a, D, W> {
    /// The table and the row of a node's entity, unless there is no such entity.
    #[inline(always)]
    fn locate<const PLACED: bool>(&self, node: &Node) -> Option<(&'a Pointers<'a, D, W>, usize)> {
        let at = if PLACED { node.at } else { self.locator.locate(node.entity)? };
        Some(((*self.by_id.get(at.table.get())?)?, at.row.get()))
    }
}

/// The tables are those of the grant's storage, each once. Their inputs are those of a query for `D`, and their outputs
/// hold `W`. For `'w` it may read the former and write the latter, which are not among them.
struct Kernel<'a, 'w, D: ReadOnlyQueryData, W, F> {
    tables: &'a [Pointers<'a, D, W>],
    finder: Finder<'a, D, W>,
    pivots: Pivots<W>,
    compute: &'a F,
    number: u32,
    /// Whether every chunk has changed, so that no node needs a test or a mark.
    all_changed: bool,
    grant: Grant<'a>,
    items: PhantomData<&'w ()>,
}

// SAFETY: the pointers lead to components, which are `Send + Sync`, and only unsafe methods follow them.
unsafe impl<D: ReadOnlyQueryData, W: Component, F: Sync> Sync for Kernel<'_, '_, D, W, F> {}

impl<'a, 'w, D: ReadOnlyQueryData, W: Component, F: Fn(Option<&W>, D::Item<'w>) -> W + Sync> Kernel<'a, 'w, D, W, F> {
    /// # Safety
    /// The rows exist, and no chunk is listed twice.
    unsafe fn run_unlinked(&self, unlinked: &[UnlinkedRows], cost: &mut RowCost) {
        let rows = unlinked.iter().map(|chunk| chunk.rows.count_ones() as usize).sum();
        self.grant.workers.split_measured(cost, rows, unlinked.len(), &|some| {
            for UnlinkedRows { slot, chunk, rows } in &unlinked[some] {
                let (table, first) = (&self.tables[slot.get()], chunk.first_row());
                let compute = |offset| {
                    if table.claim(first + offset, self.grant.now) {
                        // SAFETY: the rows are this thread's alone.
                        unsafe { self.write(table, first + offset, None) };
                    }
                };
                if *rows == RowMask::MAX { (0..CHUNK_ROWS).for_each(compute) } else { offsets(*rows).for_each(compute) }
            }
        });
    }

    /// # Safety
    /// The blocks are of one stage, each once. With `PLACED`, each node is at its entity's row, or nowhere.
    unsafe fn run_blocks<const PLACED: bool>(&self, plan: &Plan, blocks: &[BlockIndex], cost: &mut RowCost) {
        // SAFETY: no two blocks share an entity, and their ancestors in other blocks are of earlier stages.
        let run = |some: Range<usize>| unsafe { self.run_share::<PLACED>(plan, &blocks[some]) };
        match blocks.len() {
            count @ ..2 => run(0..count),
            count => self.grant.workers.split_measured(cost, count * BLOCK_NODES, count, &run),
        }
    }

    /// # Safety
    /// The blocks' entities are this thread's alone, and nobody is writing their ancestors in other blocks.
    unsafe fn run_share<const PLACED: bool>(&self, plan: &Plan, blocks: &[BlockIndex]) {
        let mut rows = [const { MaybeUninit::uninit() }; BATCH_BLOCKS * BLOCK_NODES];
        for blocks in blocks.chunks(BATCH_BLOCKS) {
            let mut count = 0;
            for &block in blocks {
                count += self.list::<PLACED>(&plan.nodes, plan.nodes_of(block), &mut rows[count..]);
            }
            // SAFETY: as the caller promises. `list` has filled so many, in the order of the plan.
            unsafe { self.compute_listed::<PLACED>(plan, rows[..count].assume_init_ref()) };
        }
    }

    /// Puts the nodes that are out of date into `due`, and says how many. Where still and moving entities share chunks, no
    /// processor could predict which, so it takes no branch on that.
    #[inline(never)]
    fn list<const PLACED: bool>(
        &self,
        all: &[Node],
        nodes: Range<usize>,
        due: &mut [MaybeUninit<DueRow<'a, D, W>>],
    ) -> usize {
        let (finder, number, mut count) = (Finder { ..self.finder }, self.number, 0);
        let all_changed = PLACED && self.all_changed;
        for node in &all[nodes] {
            let Some((table, row)) = finder.locate::<PLACED>(node) else { continue };
            let is_due = all_changed || {
                let follows = all.get(node.parent.get()).unwrap_or(node).outdated_in.load(Relaxed) == number;
                let is_due = table.changed[row / CHUNK_ROWS] | follows;
                // A walk of only some blocks finds few.
                if !PLACED && !is_due {
                    continue;
                }
                node.outdated_in.store(u32::from(is_due) * number, Relaxed);
                is_due
            };
            due[count].write(DueRow { table, row: Row::new(row), parent: node.parent });
            count += usize::from(is_due);
        }
        count
    }

    /// # Safety
    /// The rows are this thread's alone, and the walk is done with their ancestors, but for those that come before them here.
    #[inline(never)]
    unsafe fn compute_listed<const PLACED: bool>(&self, plan: &Plan, rows: &[DueRow<'a, D, W>]) {
        self.grant.workers.options.widened(inlined!(|| {
            let (all, finder, now) = (plan.nodes.as_slice(), Finder { ..self.finder }, self.grant.now);
            rows.iter().take(PREFETCH_DISTANCE).for_each(|ahead| ahead.table.prefetch(ahead.row.get()));
            for (index, &DueRow { table, row, parent }) in rows.iter().enumerate() {
                if let Some(ahead) = rows.get(index + PREFETCH_DISTANCE) {
                    ahead.table.prefetch(ahead.row.get());
                }
                if !table.claim(row.get(), now) {
                    continue;
                }
                // SAFETY: as the caller promises. A parent is another entity.
                unsafe {
                    let followed = match all.get(parent.get()).and_then(|parent| finder.locate::<PLACED>(parent)) {
                        Some((Pointers { followed: Some(outputs), .. }, row)) => Some(outputs.add(row).as_ref()),
                        Some(_) => self.pivot_value(plan, parent),
                        None => None,
                    };
                    self.write(table, row.get(), followed);
                }
            }
        }));
    }

    /// # Safety
    /// The row exists and was claimed, and nothing else refers to its output.
    #[inline(always)]
    unsafe fn write(&self, table: &Pointers<'_, D, W>, row: usize, parent: Option<&W>) {
        // SAFETY: as the caller promises, and nobody writes the inputs.
        unsafe {
            let item = table.written.as_ref().unwrap_unchecked().0.item(row);
            *table.outputs.unwrap_unchecked().add(row).as_ptr() = (self.compute)(parent, item);
        }
    }

    /// What the children of a node follow, where that may not be its own output.
    ///
    /// # Safety
    /// The walk is done with the node and its ancestors.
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
            while let Some((table, row)) = plan.nodes.get(node.get()).and_then(|node| self.finder.locate::<false>(node))
            {
                let item = table.pivots.as_ref().filter(|inputs| inputs.has(row)).map(|inputs| inputs.item(row));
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
