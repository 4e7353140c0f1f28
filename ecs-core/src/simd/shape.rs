//! The shapes of a loop, and the instruction set that they need.
#![allow(unsafe_code)]

use crate::jobs::RunOptions;

/// Debug builds get the baseline alone, which keeps them quick to compile.
const TUNED: bool =
    cfg!(all(feature = "tuned-loop", not(debug_assertions), any(target_arch = "x86_64", target_arch = "aarch64")));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShapeKind {
    /// Row after row, for the target's oldest processor.
    Baseline,
    /// Row after row, with AVX2 on x86-64. It is for loops without a tuner, whose items may outlive their rows' turns.
    Plain,
    /// As `Plain`, and the body gets a copy of each small value that it may write.
    Copy,
    /// As `Copy`, with AVX-512.
    Wide,
    /// As `Copy`, for split columns, whose words the compiler may load only where the body needs them. That spares some
    /// bodies a masked store, which is slow on some processors, and keeps others from vectorising.
    LateLoads,
    /// In blocks of eight rows, with AVX2 on x86-64. Rows of three floats vectorise as 24 flat ones.
    Blocks,
    /// Row after row with AVX2, and one column is written past the cache. Only a loop that `STREAMS` has it.
    Streaming,
    /// The code of `Copy`. Whoever runs it loads the targets of its look-ups ahead.
    Lookahead,
}

impl ShapeKind {
    pub(super) const fn copies(shape: u8) -> bool {
        shape == Self::Copy as u8 || shape == Self::Wide as u8 || shape == Self::LateLoads as u8
    }

    /// Whether the processor can run it.
    #[inline]
    pub(super) fn is_supported(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            has!("avx2" "fma" "bmi1" "bmi2")
                && (self != Self::Wide || has!("avx512f" "avx512vl" "avx512dq" "avx512bw" "f16c"))
        }
        #[cfg(not(target_arch = "x86_64"))]
        !matches!(self, Self::Wide | Self::Streaming)
    }
}

/// A shape that this processor can run. Only feature detection makes one other than the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopShape(ShapeKind);

/// A loop that can be compiled in each shape. Its `run` must be `#[inline(always)]`.
pub(crate) trait Loop {
    type Output;

    /// Whether a tuner picks its shape. Its body then keeps no item. Any other loop has only `Baseline` and `Plain`.
    const HAS_TUNER: bool = false;
    /// It then has `LateLoads` in place of `Blocks`.
    const IS_SPLIT: bool = false;
    const STREAMS: bool = false;

    /// # Safety
    /// The processor can run the shape that `SHAPE` numbers. Each implementation says what else it needs.
    unsafe fn run<const SHAPE: u8>(self) -> Self::Output;
}

impl LoopShape {
    pub(crate) const BASELINE: Self = Self(ShapeKind::Baseline);

    /// `kind` if the processor can run it, and else the baseline.
    #[inline]
    pub(super) fn detect(kind: ShapeKind) -> Self {
        if TUNED && kind.is_supported() { Self(kind) } else { Self::BASELINE }
    }

    pub(super) fn kind(self) -> ShapeKind {
        self.0
    }

    #[inline(always)]
    pub(crate) fn looks_ahead(self) -> bool {
        self.0 == ShapeKind::Lookahead
    }

    #[inline(always)]
    pub(crate) fn is_wide(self) -> bool {
        cfg!(target_arch = "x86_64") && self.0 == ShapeKind::Wide
    }

    /// `Lookahead` and `Wide` run as `Copy`, and the loop tells them apart. A version of their own would take long to compile.
    ///
    /// # Safety
    /// `work` may be run.
    #[inline(always)]
    pub(crate) unsafe fn run<L: Loop>(self, work: L) -> L::Output {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1,bmi2"))]
        unsafe fn tuned<const SHAPE: u8, L: Loop>(work: L) -> L::Output {
            // SAFETY: as the caller promises.
            unsafe { work.run::<SHAPE>() }
        }

        #[inline(never)]
        unsafe fn baseline<L: Loop>(work: L) -> L::Output {
            // SAFETY: as the caller promises.
            unsafe { work.run::<{ ShapeKind::Baseline as u8 }>() }
        }

        // SAFETY: the processor can run this shape, and the caller vouches for the work.
        unsafe {
            // A `match` would become a jump table, which costs a tiny system more than these tests.
            if const { TUNED } && self.0 != ShapeKind::Baseline {
                if const { !L::HAS_TUNER } {
                    tuned::<{ ShapeKind::Plain as u8 }, L>(work)
                } else if const { L::STREAMS } && self.0 == ShapeKind::Streaming {
                    tuned::<{ ShapeKind::Streaming as u8 }, L>(work)
                } else if const { L::IS_SPLIT } && self.0 == ShapeKind::LateLoads {
                    tuned::<{ ShapeKind::LateLoads as u8 }, L>(work)
                } else if const { !L::IS_SPLIT } && self.0 == ShapeKind::Blocks {
                    tuned::<{ ShapeKind::Blocks as u8 }, L>(work)
                } else {
                    tuned::<{ ShapeKind::Copy as u8 }, L>(work)
                }
            } else {
                baseline(work)
            }
        }
    }
}

impl RunOptions {
    /// The shape to use when there is no measurement to go by.
    #[inline]
    pub(crate) fn default_shape(&self) -> LoopShape {
        if self.tuned_loop { LoopShape::detect(ShapeKind::Plain) } else { LoopShape::BASELINE }
    }

    /// Runs `work`, which must be `#[inline(always)]`, compiled for AVX2 where the tuned loop would use that.
    /// An `FnOnce` could be called through a shim, which is not inlined and so gets no AVX2.
    #[inline(always)]
    pub(crate) fn widened<T>(&self, mut work: impl FnMut() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if TUNED && self.default_shape() != LoopShape::BASELINE {
            #[target_feature(enable = "avx2,fma,bmi1,bmi2")]
            fn wide<T>(mut work: impl FnMut() -> T) -> T {
                work()
            }
            // SAFETY: the processor has these features, or the shape would be the baseline.
            return unsafe { wide(work) };
        }
        work()
    }
}
