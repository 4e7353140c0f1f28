//! Random numbers that depend on who draws them, and never on threads or timing.

use std::ops::{Range, RangeInclusive};

use crate::util::index::scramble;

/// The output of SplitMix64, seeded with `seed`, after `skipped` earlier ones.
#[inline(always)]
pub(crate) const fn split_mix(seed: u64, skipped: u64) -> u64 {
    scramble(seed.wrapping_add(skipped.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

/// The 64-bit FNV-1a hash.
pub(crate) fn hash_name(name: &str) -> u64 {
    crate::util::portable_name::portable_name(name)
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// Random numbers that are the same on every run of the program, at any thread count. They are not for secrets.
///
/// As a system parameter it is keyed on the world's seed, the system's name and how often that has run; in a
/// `for_each` system on the entity too. The feature `rand_core` makes it a generator for the `rand` crate.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Heading(f32);
///
/// #[system(for_each)]
/// fn wander(heading: &mut Heading, mut rng: Rng) {
///     heading.0 += rng.range(-0.1..0.1);
/// }
///
/// let mut world = World::new();
/// world.set_seed(7);
/// world.spawn(Heading(0.0));
/// world.run_system(wander)?;
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rng {
    // The two are mixed when a number is drawn, so a row that draws none pays nothing.
    #[cfg_attr(feature = "serde", serde(with = "crate::util::hexadecimal"))]
    key: u64,
    #[cfg_attr(feature = "serde", serde(with = "crate::util::hexadecimal"))]
    stream: u64,
    drawn: u64,
}

impl Rng {
    /// A generator of its own, say to set a level up.
    #[inline]
    pub const fn new(seed: u64) -> Self {
        Self::keyed(seed, 0)
    }

    #[inline(always)]
    pub(crate) const fn keyed(key: u64, stream: u64) -> Self {
        Self { key, stream, drawn: 0 }
    }

    /// An independent generator for each `key`, such as an index or [`Entity::to_bits`](crate::Entity::to_bits). The
    /// same key gives the same one, whatever has been drawn, so the rows of a parallel loop can each fork their own.
    #[inline]
    #[must_use]
    pub const fn fork(&self, key: u64) -> Self {
        Self::keyed(!split_mix(self.key, self.stream), key)
    }

    /// Any 64 bits. Every other method is made of this one.
    #[inline]
    pub const fn u64(&mut self) -> u64 {
        self.drawn = self.drawn.wrapping_add(1);
        split_mix(split_mix(self.key, self.stream), self.drawn.wrapping_sub(1))
    }

    /// Any 32 bits.
    #[inline]
    pub const fn u32(&mut self) -> u32 {
        (self.u64() >> 32) as u32
    }

    /// A number in `0.0..1.0`.
    #[inline]
    pub const fn f32(&mut self) -> f32 {
        (self.u64() >> 40) as u32 as f32 / (1u32 << 24) as f32
    }

    /// A number in `0.0..1.0`.
    #[inline]
    pub const fn f64(&mut self) -> f64 {
        (self.u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// True with this probability: never at 0 or below, always at 1 or above.
    #[inline]
    pub const fn chance(&mut self, probability: f64) -> bool {
        self.f64() < probability
    }

    /// A number in `a..b` or `a..=b` for integers of up to 64 bits, or in `a..b` for floats.
    ///
    /// # Panics
    /// If the range is empty, or its width is not finite.
    #[inline]
    #[track_caller]
    pub fn range<T>(&mut self, range: impl RandomRange<T>) -> T {
        range.draw(self)
    }

    /// One of the items, unless there is none.
    #[inline]
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        (!items.is_empty()).then(|| &items[self.range(0..items.len())])
    }

    /// Puts the items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.range(0..=last)));
    }

    /// A number in `0..=most`, without bias (Lemire's method).
    #[inline]
    fn up_to(&mut self, most: u64) -> u64 {
        let Some(count) = most.checked_add(1) else { return self.u64() };
        loop {
            let product = u128::from(self.u64()) * u128::from(count);
            if product as u64 >= count || product as u64 >= count.wrapping_neg() % count {
                return (product >> 64) as u64;
            }
        }
    }
}

/// A range of `T` that [`Rng::range`] can draw from.
#[diagnostic::on_unimplemented(
    message = "cannot draw a `{T}` from `{Self}`",
    note = "write `a..b` or `a..=b` for integers of up to 64 bits, and `a..b` for floats"
)]
pub trait RandomRange<T>: sealed::Draw<T> {}

mod sealed {
    pub trait Draw<T> {
        fn draw(self, rng: &mut super::Rng) -> T;
    }

    pub trait Number: Copy + PartialOrd + std::fmt::Debug {
        /// `None` if there is nothing to draw.
        fn below(start: Self, end: Self, rng: &mut super::Rng) -> Option<Self>;
    }

    pub trait Integer: Number {
        fn up_to(start: Self, last: Self, rng: &mut super::Rng) -> Option<Self>;
    }
}

impl<T: sealed::Number> RandomRange<T> for Range<T> {}
impl<T: sealed::Number> sealed::Draw<T> for Range<T> {
    #[inline]
    #[track_caller]
    fn draw(self, rng: &mut Rng) -> T {
        let Some(number) = T::below(self.start, self.end, rng) else { cannot_draw(&self) };
        number
    }
}

impl<T: sealed::Integer> RandomRange<T> for RangeInclusive<T> {}
impl<T: sealed::Integer> sealed::Draw<T> for RangeInclusive<T> {
    #[inline]
    #[track_caller]
    fn draw(self, rng: &mut Rng) -> T {
        let Some(number) = T::up_to(*self.start(), *self.end(), rng) else { cannot_draw(&self) };
        number
    }
}

#[cold]
#[track_caller]
fn cannot_draw(range: &dyn std::fmt::Debug) -> ! {
    panic!("cannot draw a number from {range:?}; the range must hold at least one, and have a finite width")
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl sealed::Number for $int {
            #[inline]
            fn below(start: Self, end: Self, rng: &mut Rng) -> Option<Self> {
                sealed::Integer::up_to(start, end.checked_sub(1)?, rng)
            }
        }

        impl sealed::Integer for $int {
            #[inline]
            fn up_to(start: Self, last: Self, rng: &mut Rng) -> Option<Self> {
                (start <= last).then(|| start.wrapping_add(rng.up_to(last.abs_diff(start) as u64) as Self))
            }
        }
    )*};
}
integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

macro_rules! floats {
    ($($float:ident),*) => {$(
        impl sealed::Number for $float {
            #[inline]
            fn below(start: Self, end: Self, rng: &mut Rng) -> Option<Self> {
                let width = end - start;
                (width > 0.0 && width.is_finite()).then(|| {
                    let number = start + width * rng.$float();
                    // Rounding can reach the end.
                    if number < end { number } else { start }
                })
            }
        }
    )*};
}
floats!(f32, f64);

#[cfg(feature = "rand_core")]
impl rand_core::TryRng for Rng {
    type Error = std::convert::Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
        Ok(self.u32())
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
        Ok(self.u64())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Self::Error> {
        bytes.chunks_mut(8).for_each(|part| part.copy_from_slice(&self.u64().to_le_bytes()[..part.len()]));
        Ok(())
    }
}
