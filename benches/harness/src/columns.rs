//! Loops over columns, for plain vectors and for the libraries that hand out slices.
//!
//! The slices are separate arguments, so the compiler knows that they do not alias.

use rayon::prelude::*;

use crate::THREADS;

/// Runs `body` on each row of one column.
#[inline]
pub fn each1<A>(a: &mut [A], body: impl Fn(&mut A)) {
    a.iter_mut().for_each(body);
}

/// Runs `body` on each row of two columns.
#[inline]
pub fn each2<A, B>(a: &mut [A], b: &[B], body: impl Fn(&mut A, &B)) {
    a.iter_mut().zip(b).for_each(|(a, b)| body(a, b));
}

/// Runs `body` on each row of three columns.
#[inline]
pub fn each3<A, B, C>(a: &mut [A], b: &[B], c: &[C], body: impl Fn(&mut A, &B, &C)) {
    let rows = a.iter_mut().zip(b).zip(c);
    rows.for_each(|((a, b), c)| body(a, b, c));
}

/// How many of `rows` make one piece of parallel work.
pub fn piece(rows: usize) -> usize {
    rows.div_ceil(4 * THREADS).max(1)
}

/// [`each1`] on rayon's global pool.
pub fn par1<A: Send>(a: &mut [A], body: impl Fn(&mut A) + Sync) {
    let rows = piece(a.len());
    a.par_chunks_mut(rows).for_each(|a| each1(a, &body));
}

/// [`each2`] on rayon's global pool.
pub fn par2<A: Send, B: Sync>(a: &mut [A], b: &[B], body: impl Fn(&mut A, &B) + Sync) {
    let rows = piece(a.len());
    (a.par_chunks_mut(rows), b.par_chunks(rows)).into_par_iter().for_each(|(a, b)| each2(a, b, &body));
}

/// [`each3`] on rayon's global pool.
pub fn par3<A: Send, B: Sync, C: Sync>(a: &mut [A], b: &[B], c: &[C], body: impl Fn(&mut A, &B, &C) + Sync) {
    let rows = piece(a.len());
    (a.par_chunks_mut(rows), b.par_chunks(rows), c.par_chunks(rows))
        .into_par_iter()
        .for_each(|(a, b, c)| each3(a, b, c, &body));
}

/// Runs `passes` inside rayon's global pool, so that together they cost one hand-over.
pub fn in_pool(passes: impl FnOnce() + Send) {
    rayon::scope(|_| passes());
}
