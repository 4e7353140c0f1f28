//! One way to keep the entities and to run a body over them, and how that is timed.

use bench_harness::{Case, Digest};

use crate::bodies::{Body, Words};

pub const ROWS: usize = 8192;
/// The passes of one timed run. Each run begins with the same values, so that all cases take the same branches.
pub const PASSES: u32 = 30;

pub type Rows<B> = Vec<(<B as Body>::Written, <B as Body>::Read)>;

pub trait Store<B: Body>: 'static {
    /// Runs the body on each row.
    fn pass(&mut self);

    /// Lends each row's written value, in the order in which they were given.
    fn visit(&mut self, visit: &mut dyn FnMut(&mut B::Written));
}

/// The same rows on each call. Each word is a float from 0 to 2.
pub fn rows<B: Body>() -> Rows<B> {
    let mut state = 1_u32;
    let mut word = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / 8e6
    };
    (0..ROWS).map(|_| (from_words(&mut word), from_words(&mut word))).collect()
}

fn from_words<T: Words>(word: impl FnMut() -> f32) -> T {
    let words: Vec<f32> = std::iter::repeat_with(word).take(size_of::<T>() / 4).collect();
    // SAFETY: any words are a `T`.
    unsafe { words.as_ptr().cast::<T>().read() }
}

pub fn words<T: Words>(value: &T) -> &[f32] {
    // SAFETY: it is nothing but words.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>() / 4) }
}

pub fn case<B: Body>(name: &'static str, store: impl Store<B>) -> Case {
    let first = rows::<B>();
    let case = Case::prepared(
        store,
        move |store| {
            let mut first = first.iter();
            store.visit(&mut |value| *value = first.next().expect("each store has the rows").0);
        },
        |store| (0..PASSES).for_each(|_| store.pass()),
        |store| {
            let mut digest = Digest::default();
            store.visit(&mut |value| digest.push(words(value)));
            digest
        },
    );
    case.named(name)
}
