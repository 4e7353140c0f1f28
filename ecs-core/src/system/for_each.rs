//! Systems whose loop the runtime owns, so that it can split, tune and fuse it.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use smallvec::SmallVec;

use super::misuse::CheckedList;
use super::row_failure::{UnwindNote, catch_rows, on_entity};
use super::{Abort, Body, Context, ParamList, Params, RowParam, System, SystemOutput};
use crate::jobs::Pieces;
use crate::query::{
    Description, Lookahead, Piece, QueryFilter, QueryState, RowMasks, Run, RunCursor, RunList, StampRows, are_scattered,
};
use crate::simd::{Loop, LoopShape, RowPlace, Rows, ShapeKind, Stage, Tuner};
use crate::storage::{Grant, RowsEpoch};
use crate::util::inlined;

/// The only part that is compiled for each system: its body, inlined into the loop.
trait Kernel: Send + Sync {
    /// # Safety
    /// The context is this system's. The runs are from its own query, and no other piece has their rows, or their chunks
    /// if a column is split.
    unsafe fn run(&self, context: &Context<'_>, batch: &KernelRows<'_>, shape: LoopShape) -> Result<(), Abort>;
}

/// The rows of one call of a kernel.
struct KernelRows<'a> {
    runs: &'a [Run],
    rows: usize,
    /// The number of the piece, which rises with the rows.
    number: usize,
    /// Whether the runs are whole tables that nobody has stamped yet. Doing it on the way saves a pass over them.
    stamps: bool,
    /// If there are any, the runs are parts of their spans.
    masks: Option<&'a RowMasks>,
    /// Set only for the shapes that share the code of `Copy`.
    variant: LoopShape,
}

struct Inlined<P: RowParam, Filter, R, F> {
    state: P::State,
    body: F,
    output: PhantomData<fn() -> (Filter, R)>,
}

impl<P: RowParam, Filter: QueryFilter, R: SystemOutput, F: for<'w> Fn(P::Item<'w>) -> R + Send + Sync> Kernel
    for Inlined<P, Filter, R, F>
{
    unsafe fn run(&self, context: &Context<'_>, batch: &KernelRows<'_>, shape: LoopShape) -> Result<(), Abort> {
        // SAFETY: as the caller promises.
        unsafe {
            if const { P::TESTS_ROWS || Filter::TESTS_ROWS } && batch.masks.is_some() {
                return run_masked((self, context, batch));
            }
            let is_variant = shape.is_wide() || (const { P::LOOKS_UP } && shape.looks_ahead());
            let variant = is_variant.then_some(KernelRows { variant: shape, ..*batch });
            shape.run((self, context, variant.as_ref().unwrap_or(batch)))
        }
    }
}

/// In place of a shape, for the loop over the rows of masks. Those do not vectorise, so one version serves all processors.
const MASKED: u8 = u8::MAX;

/// # Safety
/// `work` may be run.
#[inline(never)]
unsafe fn run_masked<L: Loop>(work: L) -> L::Output {
    // SAFETY: as the caller promises, and this version needs nothing of the processor.
    unsafe { work.run::<MASKED>() }
}

/// The loop may be run under the conditions of `Kernel::run`.
impl<P: RowParam, Filter, R: SystemOutput, F: for<'w> Fn(P::Item<'w>) -> R> Loop
    for (&Inlined<P, Filter, R, F>, &Context<'_>, &KernelRows<'_>)
{
    type Output = Result<(), Abort>;
    const HAS_TUNER: bool = true;
    const IS_SPLIT: bool = P::Rows::<'static>::IS_SPLIT;
    const STREAMS: bool = P::Rows::<'static>::STREAMED_BYTES > 0;

    #[inline(always)]
    unsafe fn run<const SHAPE: u8>(self) -> Result<(), Abort> {
        let (Inlined { state, body, .. }, context, batch) = self;
        let (query, grant) = (own_query(context.params), context.grant());
        let stamp = if batch.stamps { StampRows::Whole } else { StampRows::Nothing };
        // SAFETY: the state is from this system's `Params`.
        let mut piece = unsafe { P::begin_piece(state, context) }?;
        let (mut outcome, is_wide) = (Ok(()), batch.variant.is_wide());
        let lookahead = match const { P::LOOKS_UP } && batch.variant.looks_ahead() {
            true => Lookahead::new(query, &context.params.queries[1], grant.storage),
            false => None,
        };
        for (run, mut columns) in
            // SAFETY: the runs are from the system's own query, and ours alone. No item is alive between two of them.
            unsafe { Piece::new(query, grant, P::TERMS, Lookahead::in_strides(lookahead, batch.runs), stamp) }
        {
            // SAFETY: the run is in a table that the query matches, and is ours alone. The body works for every
            // lifetime, so it cannot keep an item.
            unsafe {
                let mut rows = P::rows(&mut piece, &mut columns, run);
                let (outcome, table, mut row) = (&mut outcome, columns.table(), run.start());
                // A macro, for a debug build copies the item at each call, inlined or not.
                macro_rules! visit {
                    ($item:expr, $row:expr) => {{
                        let note = UnwindNote { table, row: $row };
                        if !R::FALLIBLE {
                            body($item);
                        } else if outcome.is_ok() {
                            *outcome = body($item).into_result().map_err(|error| on_entity(error, table.label($row)));
                        }
                        std::mem::forget(note);
                    }};
                }
                if const { SHAPE == MASKED } {
                    let masks = batch.masks.expect("this version is for masks");
                    masks.for_each_row(
                        run,
                        inlined!(|index| if const { P::Rows::<'static>::IS_SPLIT } {
                            let (at, mut stage) = (RowPlace::new(run.start(), index), Stage::empty());
                            visit!(
                                rows.staged_row::<{ ShapeKind::Baseline as u8 }>(at, &mut stage, false),
                                run.start() + index
                            );
                        } else {
                            visit!(rows.row(index), run.start() + index);
                        }),
                    );
                    continue;
                }
                // A closure can have an attribute only as an argument.
                let visit = inlined!(move |item| {
                    visit!(item, row);
                    row += 1;
                });
                if const { cfg!(target_arch = "x86_64") && SHAPE == ShapeKind::Copy as u8 } && is_wide {
                    rows.sweep::<{ ShapeKind::Wide as u8 }>(run.rows(), visit);
                } else {
                    rows.sweep::<SHAPE>(run.rows(), visit);
                }
            }
        }
        P::end_piece(piece, state, context, batch.number);
        outcome.map_err(Abort::Fail)
    }
}

/// What `#[system(for_each)]` expands to.
pub fn for_each_system<List, Filter, R, F>(_: impl CheckedList<Types = List>, body: F) -> System
where
    ParamList<List>: RowParam + 'static,
    Filter: QueryFilter + 'static,
    R: SystemOutput,
    F: for<'w> Fn(<ParamList<List> as RowParam>::Item<'w>) -> R + Send + Sync + 'static,
{
    from_row_param::<ParamList<List>, Filter, R, F>(body)
}

fn from_row_param<P: RowParam + 'static, Filter: QueryFilter + 'static, R: SystemOutput, F>(body: F) -> System
where
    F: for<'w> Fn(P::Item<'w>) -> R + Send + Sync + 'static,
{
    let mut params = Params::default();
    params.add_query(Description::typed("its own row", P::declare_terms, Filter::condition), false);
    let kernel = Inlined::<P, Filter, R, F> { state: P::declare_state(&mut params), body, output: PhantomData };
    let mut for_each = ForEach::new(Box::new(kernel), R::FALLIBLE, Tuner::new::<P::Rows<'static>>());
    for_each.tuner.looks_up = P::LOOKS_UP && Lookahead::term_with_ids(own_query(&params)).is_some();
    for_each.may_mask = (P::TESTS_ROWS || Filter::TESTS_ROWS) && owns_whole_chunks(&params);
    System::of_closure::<F>(params, Body::ForEach(for_each))
}

/// Whether the loop may borrow the rows between those that match. Only a sparse component can let another of its queries
/// have them.
fn owns_whole_chunks(params: &Params) -> bool {
    let own = own_query(params).description();
    !own.names_sparse() || (params.queries.len() == 1 && own.targets.is_empty())
}

#[inline(always)]
pub(super) fn own_query(params: &Params) -> &QueryState {
    &params.queries[0]
}

#[repr(C)] // What a routine run reads comes first, to span few cache lines.
pub(crate) struct ForEach {
    kernel: Box<dyn Kernel>,
    /// The structure for which `runs` holds, if nothing else can change them.
    runs_epoch: RowsEpoch,
    /// Set while its rows are scattered. Then `runs` has their spans.
    masks: Option<Box<RowMasks>>,
    pub(super) runs: RunList,
    pub(super) tuner: Tuner,
    pub(super) fallible: bool,
    may_mask: bool,
}

impl ForEach {
    fn new(kernel: Box<dyn Kernel>, fallible: bool, tuner: Tuner) -> Self {
        Self {
            kernel,
            fallible,
            runs: RunList::default(),
            runs_epoch: RowsEpoch::NONE,
            tuner,
            may_mask: false,
            masks: None,
        }
    }

    /// The context is this system's.
    #[inline(always)]
    pub(super) fn run(&mut self, context: &Context<'_>) -> Result<(), Abort> {
        self.check_skip(context)?;
        let grant = context.grant();
        if self.runs_epoch == grant.storage.rows_epoch()
            && let Some(shape) = self.tuner.routine(grant.workers)
        {
            let batch = self.only_batch(context);
            // SAFETY: one piece has all rows.
            return catch_rows(|| unsafe { self.kernel.run(context, &batch, shape) });
        }
        self.run_measured(context)
    }

    /// Finds the rows, and decides whether to split and time the run.
    fn run_measured(&mut self, context: &Context<'_>) -> Result<(), Abort> {
        let grant = context.grant();
        self.find_runs(own_query(context.params), grant);
        let rows = self.runs.rows();
        self.tuner.begin(grant.workers, rows, false);
        let pieces = if context.params.main_thread { 1 } else { grant.workers.pieces_for(rows, self.tuner.cost()) };
        let outcome = match pieces {
            // SAFETY: one piece has all rows.
            1 => unsafe { self.run_batch(context, &self.only_batch(context)) },
            pieces => self.run_split(context, pieces),
        };
        self.tuner.end(rows, pieces == 1);
        outcome
    }

    /// Some of its runs, which are stamped already.
    #[inline(always)]
    fn batch<'a>(&'a self, runs: &'a [Run], rows: usize, number: usize) -> KernelRows<'a> {
        KernelRows { runs, rows, number, stamps: false, masks: self.masks.as_deref(), variant: LoopShape::BASELINE }
    }

    /// All rows as one batch. They are stamped here, unless the kernel can do that on its way.
    #[inline(always)]
    fn only_batch(&self, context: &Context<'_>) -> KernelRows<'_> {
        let query = own_query(context.params);
        let is_stamped = query.stamp_records(context.grant().now);
        if !is_stamped && !query.is_dense() {
            self.stamp_runs(context);
        }
        let stamps = !is_stamped && query.is_dense();
        KernelRows { stamps, ..self.batch(self.runs.as_slice(), self.runs.rows(), 0) }
    }

    /// Out of line, or the usual path would copy the scope for it.
    #[inline(never)]
    fn stamp_runs(&self, context: &Context<'_>) {
        self.runs.stamp(own_query(context.params), context.grant());
    }

    /// Marks what it writes as changed, before its rows are cut up.
    pub(super) fn stamp(&self, query: &QueryState, grant: Grant<'_>) {
        if !query.stamp_records(grant.now) {
            self.runs.stamp(query, grant);
        }
    }

    #[inline]
    pub(super) fn find_runs(&mut self, query: &QueryState, grant: Grant<'_>) {
        if self.runs_epoch != grant.storage.rows_epoch() {
            if self.may_mask {
                self.choose_masks(query);
            }
            match &mut self.masks {
                Some(masks) => masks.refill(&mut self.runs, query, grant),
                None => self.runs.refill(RunCursor::new(query, query.active(), grant)),
            }
            self.runs_epoch = if query.is_dense() { grant.storage.rows_epoch() } else { RowsEpoch::NONE };
        }
    }

    /// It goes by the latest run, for both ways give the same result.
    fn choose_masks(&mut self, query: &QueryState) {
        let runs = self.masks.as_ref().map_or(self.runs.as_slice().len(), |masks| masks.runs);
        let wants_masks = !query.is_dense() && are_scattered(self.matching_rows(), runs);
        self.masks = wants_masks.then(|| self.masks.take().unwrap_or_default());
    }

    pub(super) fn matching_rows(&self) -> usize {
        self.masks.as_ref().map_or(self.runs.rows(), |masks| masks.rows)
    }

    /// Gives `Abort::Skip` if a parameter skips this run, which must then stamp nothing. The context is this system's.
    #[inline]
    pub(super) fn check_skip(&self, context: &Context<'_>) -> Result<(), Abort> {
        let no_rows =
            || KernelRows { runs: &[], rows: 0, number: 0, stamps: false, masks: None, variant: LoopShape::BASELINE };
        // SAFETY: it only fetches the parameters.
        let fetch = || unsafe { self.kernel.run(context, &no_rows(), LoopShape::BASELINE) };
        match context.params.may_skip.then(fetch) {
            Some(skip @ Err(Abort::Skip(_))) => skip,
            _ => Ok(()),
        }
    }

    fn run_split(&self, context: &Context<'_>, mut pieces: usize) -> Result<(), Abort> {
        let (workers, rows) = (context.grant().workers, self.runs.rows());
        self.stamp(own_query(context.params), context.grant());
        let mut aborts = Pieces::default();
        let run_part = |rows: Range<usize>, number: usize| {
            let rows = if self.tuner.is_split() { self.runs.by_whole_chunks(rows) } else { rows };
            let mut runs = SmallVec::<[Run; 2]>::new();
            self.runs.part(rows.clone()).for_each(|run| runs.push(run));
            let batch = self.batch(&runs, rows.len(), number);
            // SAFETY: the probe and the pieces' shares of the rest do not overlap.
            if let Err(abort) = unsafe { self.run_batch(context, &batch) } {
                aborts.push(number, abort);
            }
        };
        let probed = workers.rows_to_probe(rows, self.tuner.cost());
        let probed = if self.tuner.is_split() { self.runs.by_whole_chunks(0..probed).end } else { probed };
        if probed > 0 {
            run_part(0..probed, 0);
            pieces = workers.pieces_for(rows - probed, self.tuner.cost_so_far(probed));
        }
        let (left, pieces) = (rows - probed, pieces.min(rows - probed));
        workers.split(left, pieces, &|share| {
            // The tuner lets neighbouring pieces try different shapes.
            let piece = (share.start as u64 * pieces as u64).div_ceil(left.max(1) as u64) as usize;
            run_part(probed + share.start..probed + share.end, piece + 1);
        });
        aborts.drain().next().map_or(Ok(()), Err)
    }

    /// # Safety
    /// The context is this system's. The runs are parts of its current ones, and no other piece has their rows.
    #[inline(always)]
    unsafe fn run_batch(&self, context: &Context<'_>, batch: &KernelRows<'_>) -> Result<(), Abort> {
        // SAFETY: as the caller promises.
        self.tuner
            .batch(batch.rows, batch.number, |shape| catch_rows(|| unsafe { self.kernel.run(context, batch, shape) }))
    }
}

/// Runs one member of a fused job on one tile. It gets the tile's number, the member's position, and the call to make.
type TileVisitor<'a> = &'a (dyn Fn(usize, usize, &mut dyn FnMut() -> Result<(), Abort>) + Sync);

/// Cuts `all_rows` into tiles, and visits each loop in each tile. No loop reads other entities' data that another
/// writes.
pub(super) fn run_tiles(
    loops: &[(&ForEach, Context<'_>)],
    (all_rows, tile_rows): (&RunList, usize),
    pieces: usize,
    visit: TileVisitor<'_>,
) {
    loops[0].1.grant().workers.split(all_rows.rows().div_ceil(tile_rows).max(1), pieces, &|tiles| {
        let (mut bounds, mut runs): (Vec<Run>, Vec<Run>) = Default::default();
        for tile in tiles {
            bounds.clear();
            bounds.extend(all_rows.part(all_rows.by_whole_chunks(tile * tile_rows..(tile + 1) * tile_rows)));
            for (position, (for_each, context)) in loops.iter().enumerate() {
                runs.clear();
                bounds.iter().for_each(|&bounds| runs.extend(for_each.runs.within(bounds)));
                let rows = runs.iter().map(|run| run.len()).sum();
                let batch = for_each.batch(&runs, rows, tile);
                // SAFETY: the runs are the loop's own, no other tile has their chunks, and no loop looks at a row of
                // another tile that a loop writes.
                visit(tile, position, &mut || unsafe { for_each.run_batch(context, &batch) });
            }
        }
    });
}
