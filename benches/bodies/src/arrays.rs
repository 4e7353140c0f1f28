//! The bodies on plain arrays, in each shape that the processor can run: the limits that ecs-core is held against.

use std::mem::MaybeUninit;

use bench_harness::Case;

use crate::bodies::{Body, Words};
use crate::store::{ROWS, Store, case, rows, words};
use crate::{BASELINE, BY_FIELD, BY_ROWS};

const LANES: usize = 128;

/// One word of each of `LANES` rows. Arrays of these begin on a cache line, as a column does.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

type Pass = unsafe fn(&mut [Lanes], &[Lanes]);

struct Arrays {
    written: Vec<Lanes>,
    read: Vec<Lanes>,
    is_by_field: bool,
    pass: Pass,
}

/// Which of the `Lanes`, and which place in it, holds one word of a row.
fn place<T>(is_by_field: bool, row: usize, word: usize) -> (usize, usize) {
    let count = size_of::<T>() / 4;
    if is_by_field {
        (row / LANES * count + word, row % LANES)
    } else {
        ((row * count + word) / LANES, (row * count + word) % LANES)
    }
}

fn store<T: Words>(column: &mut [Lanes], is_by_field: bool, row: usize, value: &T) {
    for (word, &bits) in words(value).iter().enumerate() {
        let (lanes, lane) = place::<T>(is_by_field, row, word);
        column[lanes].0[lane] = bits;
    }
}

#[inline(always)]
fn load<T: Words>(word: impl Fn(usize) -> f32) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: each of its words is written, and any words are a `T`.
    unsafe {
        for index in 0..size_of::<T>() / 4 {
            value.as_mut_ptr().cast::<f32>().add(index).write(word(index));
        }
        value.assume_init()
    }
}

impl<B: Body> Store<B> for Arrays {
    fn pass(&mut self) {
        // SAFETY: `cases` has asked the processor.
        unsafe { (self.pass)(&mut self.written, &self.read) }
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut B::Written)) {
        for row in 0..ROWS {
            let mut value = load(|word| {
                let (lanes, lane) = place::<B::Written>(self.is_by_field, row, word);
                self.written[lanes].0[lane]
            });
            visit(&mut value);
            store(&mut self.written, self.is_by_field, row, &value);
        }
    }
}

#[inline(always)]
fn as_rows<'a, B: Body>(written: &'a mut [Lanes], read: &'a [Lanes]) -> (&'a mut [B::Written], &'a [B::Read]) {
    // SAFETY: the arrays hold `ROWS` values, and any words are one.
    unsafe {
        (
            std::slice::from_raw_parts_mut(written.as_mut_ptr().cast(), ROWS),
            std::slice::from_raw_parts(read.as_ptr().cast(), ROWS),
        )
    }
}

#[inline(always)]
fn plain<B: Body>(written: &mut [Lanes], read: &[Lanes]) {
    let (written, read) = as_rows::<B>(written, read);
    for (written, read) in written.iter_mut().zip(read) {
        B::run(written, read);
    }
}

/// The empty assembly leaves each block to be vectorised as straight-line code.
#[inline(always)]
fn blocks<B: Body, const LEN: usize>(written: &mut [Lanes], read: &[Lanes]) {
    let (written, read) = as_rows::<B>(written, read);
    for (written, read) in written.as_chunks_mut::<LEN>().0.iter_mut().zip(read.as_chunks::<LEN>().0) {
        for row in 0..LEN {
            B::run(&mut written[row], &read[row]);
        }
        // SAFETY: there is no instruction.
        unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
    }
}

#[inline(always)]
fn copied<B: Body>(written: &mut [Lanes], read: &[Lanes]) {
    let (written, read) = as_rows::<B>(written, read);
    for (written, read) in written.iter_mut().zip(read) {
        let (mut copy, read) = (*written, *read);
        B::run(&mut copy, &read);
        *written = copy;
    }
}

/// Rows are taken apart into a tile on the stack, run by field, and put together again.
#[inline(always)]
fn transposed<B: Body>(written: &mut [Lanes], read: &[Lanes]) {
    const TILE: usize = 64;
    type Tile = [[MaybeUninit<f32>; TILE]; 16];

    #[inline(always)]
    fn put<T: Words>(tile: &mut Tile, lane: usize, value: &T) {
        for (word, &bits) in words(value).iter().enumerate() {
            tile[word][lane].write(bits);
        }
    }

    let (written, read) = as_rows::<B>(written, read);
    for (written, read) in written.as_chunks_mut::<TILE>().0.iter_mut().zip(read.as_chunks::<TILE>().0) {
        let [mut ours, mut theirs]: [Tile; 2] = [[[MaybeUninit::uninit(); TILE]; 16]; 2];
        (0..TILE).for_each(|lane| put(&mut ours, lane, &written[lane]));
        (0..TILE).for_each(|lane| put(&mut theirs, lane, &read[lane]));
        // SAFETY: each word of each lane has been written.
        unsafe {
            for lane in 0..TILE {
                let mut value = load(|word| ours[word][lane].assume_init());
                B::run(&mut value, &load(|word| theirs[word][lane].assume_init()));
                put(&mut ours, lane, &value);
            }
            for (lane, value) in written.iter_mut().enumerate() {
                *value = load(|word| ours[word][lane].assume_init());
            }
        }
    }
}

#[inline(always)]
fn by_field<B: Body>(written: &mut [Lanes], read: &[Lanes]) {
    let chunks = written.chunks_exact_mut(size_of::<B::Written>() / 4).zip(read.chunks_exact(size_of::<B::Read>() / 4));
    for (written, read) in chunks {
        for lane in 0..LANES {
            let mut value: B::Written = load(|word| written[word].0[lane]);
            B::run(&mut value, &load(|word| read[word].0[lane]));
            for (word, &bits) in words(&value).iter().enumerate() {
                written[word].0[lane] = bits;
            }
        }
    }
}

/// Every shape, compiled with the attribute. `$block` is the rows of a block.
macro_rules! shapes {
    (#[$attribute:meta] $block:literal) => {
        [
            shapes!(@one $attribute, BY_ROWS, plain::<B>),
            shapes!(@one $attribute, BY_ROWS, blocks::<B, $block>),
            shapes!(@one $attribute, BY_ROWS, copied::<B>),
            shapes!(@one $attribute, BY_ROWS, transposed::<B>),
            shapes!(@one $attribute, BY_FIELD, by_field::<B>),
        ]
    };
    (@one $attribute:meta, $name:expr, $shape:expr) => {{
        #[$attribute]
        unsafe fn pass<B: Body>(written: &mut [Lanes], read: &[Lanes]) {
            $shape(written, read);
        }
        ($name, pass::<B> as Pass)
    }};
}

pub fn cases<B: Body>() -> Vec<Case> {
    let mut passes = vec![shapes!(@one inline(never), BASELINE, plain::<B>)];
    #[cfg(not(target_arch = "x86_64"))]
    passes.extend(shapes!(
        #[inline(never)]
        8
    ));
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        assert!(has!("avx2" "fma" "bmi1" "bmi2"), "this benchmark needs AVX2");
        passes.extend(shapes!(
            #[target_feature(enable = "avx2,fma,bmi1,bmi2")]
            8
        ));
        if has!("avx512f" "avx512vl" "avx512dq" "avx512bw") {
            passes.extend(shapes!(
                #[target_feature(enable = "avx512f,avx512vl,avx512dq,avx512bw,bmi1,bmi2")]
                16
            ));
        }
    }
    let arrays = |(name, pass): (&'static str, Pass)| {
        let column = |bytes: usize| vec![Lanes([0.0; LANES]); ROWS * bytes / size_of::<Lanes>()];
        let (written, read) = (column(size_of::<B::Written>()), column(size_of::<B::Read>()));
        let mut arrays = Arrays { written, read, is_by_field: name == BY_FIELD, pass };
        for (row, (_, read)) in rows::<B>().iter().enumerate() {
            store(&mut arrays.read, arrays.is_by_field, row, read);
        }
        case::<B>(name, arrays)
    };
    passes.into_iter().map(arrays).collect()
}
