//! The four ways in which an explicit job calls its closure.
//!
//! A `JobContext` exists only while its job has what the handles claimed. Each function here is the body of the job
//! that was scheduled with the handles that it is given.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::chunk::Chunks;
use super::handles::{JobCall, JobContext};
use super::{Chunk, Handles, JobOutput, ParallelHandles, TablelessHandles};
use crate::error::Result;
use crate::jobs::Pieces;
use crate::util::inlined;
use crate::util::lock::lock;

const NO_CHUNK: JobCall<'static> = JobCall { chunk: None, key: None };

pub(super) fn once<H: TablelessHandles, R: JobOutput>(
    job: &JobContext<'_>,
    handles: &H,
    body: impl for<'a> FnOnce(H::Item<'a>) -> R,
) -> Result {
    let mut piece = handles.open(job);
    // SAFETY: this is the job's only call.
    let outcome = body(unsafe { H::item(&mut piece, NO_CHUNK) }).into_result();
    handles.close(piece, job, 0);
    outcome
}

pub(super) fn chunks_in_order<H: Handles, R: JobOutput>(
    job: &JobContext<'_>,
    mut handles: H,
    mut body: impl for<'a> FnMut(Chunk<'a>, H::Item<'a>) -> R,
) -> Result {
    let chunks = begin_chunks(job, &mut handles);
    // SAFETY: there is one piece.
    unsafe { run_chunks(job, &handles, &chunks, None, &mut body) }
}

pub(super) fn chunks_in_parallel<H: ParallelHandles, R: JobOutput>(
    job: &JobContext<'_>,
    mut handles: H,
    body: impl for<'a> Fn(Chunk<'a>, H::Item<'a>) -> R + Sync,
) -> Result {
    let chunks = begin_chunks(job, &mut handles);
    share(job, chunks.rows, chunks.parts.len(), &|parts| {
        // SAFETY: the handles are parallel, and the pieces' parts do not overlap.
        unsafe { run_chunks(job, &handles, &chunks, Some(parts), &mut &body) }
    })
}

pub(super) fn elements_in_parallel<E: Send, H: ParallelHandles + TablelessHandles, R: JobOutput>(
    job: &JobContext<'_>,
    elements: &mut [E],
    handles: &H,
    body: impl for<'a> Fn(usize, &'a mut E, H::Item<'a>) -> R + Sync,
) -> Result {
    let (count, first) = (elements.len(), AtomicPtr::new(elements.as_mut_ptr()));
    share(job, count, count, &|indices| {
        let (number, mut piece, first) = (indices.start, handles.open(job), first.load(Relaxed));
        let outcome = job.grant.workers.options.widened(inlined!(|| {
            for index in indices.clone() {
                // SAFETY: the handles are parallel, and each index of the borrowed slice is in one piece.
                let (element, item) = unsafe {
                    (&mut *first.add(index), H::item(&mut piece, JobCall { chunk: None, key: Some(index as u32) }))
                };
                body(index, element, item).into_result()?;
            }
            Ok(())
        }));
        handles.close(piece, job, number);
        outcome
    })
}

fn begin_chunks<'a>(job: &JobContext<'a>, handles: &mut impl Handles) -> Chunks<'a> {
    let chunks = Chunks::claim(job.query.expect("a chunk job has a query"), job.grant, job.columns);
    // SAFETY: the job has what the handles claimed.
    unsafe { handles.begin(chunks.rows) };
    chunks
}

/// Calls `body` for the parts of one piece, or with `None` for all of them.
///
/// # Safety
/// No other piece has these parts, and there is no other piece unless the handles are parallel.
#[inline(always)]
unsafe fn run_chunks<H: Handles, R: JobOutput>(
    job: &JobContext<'_>,
    handles: &H,
    chunks: &Chunks<'_>,
    share: Option<Range<usize>>,
    body: &mut impl for<'a> FnMut(Chunk<'a>, H::Item<'a>) -> R,
) -> Result {
    let is_parallel = share.is_some();
    let Range { start: number, end } = share.unwrap_or(0..chunks.parts.len());
    let mut piece = handles.open(job);
    let outcome = job.grant.workers.options.widened(inlined!(|| {
        for chunk in chunks.parts[number..end].iter().map(|part| chunks.chunk(part)) {
            let call = JobCall { chunk: Some(chunk), key: is_parallel.then_some(chunk.first_index() as u32) };
            // SAFETY: as the caller promises.
            (*body)(chunk, unsafe { H::item(&mut piece, call) }).into_result()?;
        }
        Ok(())
    }));
    handles.close(piece, job, number);
    outcome
}

/// Shares `0..units`, which hold `rows` rows, between threads. Gives the error of the earliest piece.
fn share(job: &JobContext<'_>, rows: usize, units: usize, piece: &(dyn Fn(Range<usize>) -> Result + Sync)) -> Result {
    job.grant.workers.executor.tracer.amend(&|part| part.rows = Some(rows));
    let (mut cost, mut errors) = (lock(job.costs).row, Pieces::default());
    job.grant.workers.split_measured(&mut cost, rows, units, &|units| {
        piece(units.clone()).unwrap_or_else(|error| errors.push(units.start, error));
    });
    lock(job.costs).row = cost;
    errors.drain().next().map_or(Ok(()), Err)
}
