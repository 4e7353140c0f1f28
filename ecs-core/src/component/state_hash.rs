//! Feeds values to a checksum field by field, so that padding and addresses never reach it.

use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::debug_hash::{hash_debug, mix};
use super::probe::Probe;
use crate::entity::Entity;
use crate::util::index::scramble;
use crate::util::tuples::for_each_tuple;

/// A value that can go into [`World::checksum`](crate::World::checksum).
///
/// Components and resources do not need it. Each of their fields goes in through this trait if it has it, otherwise
/// through `Hash`, otherwise through `Debug`. Implement it for a type that has neither, for speed where a type has
/// only `Debug`, or on a component or resource itself to choose what counts.
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::snapshot::{StateHash, StateHasher};
///
/// #[derive(Component)]
/// struct Path { points: Vec<[f32; 2]>, on_arrival: fn() }
///
/// impl StateHash for Path {
///     fn state_hash(&self, hasher: &mut StateHasher) {
///         self.points.state_hash(hasher);
///     }
/// }
/// ```
pub trait StateHash {
    /// Feeds the value to `hasher`, in the same way in every process.
    fn state_hash(&self, hasher: &mut StateHasher);
}

/// Sums up values. Unlike the standard library's hashers it has no random key, and gives `usize` one width.
#[derive(Debug)]
pub struct StateHasher {
    state: u64,
    /// The type of the first field that could not be read.
    opaque: Option<&'static str>,
    /// The latest `usize`, which may be the length of a slice, and the state after it.
    length: Option<(usize, u64)>,
    /// Whether a `Hash` impl has given the address of a function or a static.
    has_address: bool,
}

impl StateHasher {
    pub(crate) const fn new() -> Self {
        Self { state: 0, opaque: None, length: None, has_address: false }
    }

    pub(crate) fn opaque(&self) -> Option<&'static str> {
        self.opaque
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __word(&mut self, word: u64) {
        self.state = mix(self.state, word);
    }

    /// Feeds items whose order means nothing.
    fn unordered(&mut self, items: impl Iterator<Item: StateHash>) {
        let outer = self.state;
        let sum = items.fold(0_u64, |sum, item| {
            self.state = 0;
            item.state_hash(self);
            sum.wrapping_add(self.finish())
        });
        self.state = mix(outer, sum);
    }

    /// Makes the checksum fail, for a value of this type.
    pub(crate) fn refuse(&mut self, name: &'static str) {
        self.opaque = self.opaque.or(Some(name));
    }

    fn debug(&mut self, value: &dyn Debug, name: &'static str) {
        match hash_debug(value) {
            Some(hash) => self.__word(hash),
            None => self.refuse(name),
        }
    }

    #[inline(always)]
    fn hash<T: Hash>(&mut self, value: &T) {
        self.has_address = false;
        value.hash(self);
        if self.has_address {
            self.refuse(type_name::<T>());
        }
    }
}

/// Whether a number points into the program, where that is loaded so high that no count comes near.
#[inline(always)]
fn is_address(number: usize) -> bool {
    let code = (is_address as fn(usize) -> bool) as usize;
    code as u64 >> 36 != 0 && code.abs_diff(number) < 1 << 30
}

macro_rules! write_as_word {
    ($($method:ident: $integer:ty),*) => {$(
        #[inline(always)]
        fn $method(&mut self, number: $integer) {
            self.__word(number as u64);
        }
    )*};
}

impl Hasher for StateHasher {
    #[inline]
    fn finish(&self) -> u64 {
        scramble(self.state)
    }

    fn write(&mut self, bytes: &[u8]) {
        // std gives a slice of integers as its bytes, and so one of `usize` in either of two widths.
        if self.length == Some((bytes.len() / 4, self.state)) && bytes.len().is_multiple_of(4) {
            bytes.as_chunks().0.iter().for_each(|&number| self.__word(i32::from_le_bytes(number) as u64));
            return self.__word(1);
        }
        let (words, rest) = bytes.as_chunks::<8>();
        words.iter().for_each(|word| self.__word(u64::from_le_bytes(*word)));
        self.__word(rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte)));
    }

    #[inline(always)]
    fn write_usize(&mut self, number: usize) {
        self.__word(if number == usize::MAX { u64::MAX } else { number as u64 });
        self.length = Some((number, self.state));
        self.has_address |= is_address(number);
    }

    write_as_word!(write_u8: u8, write_u16: u16, write_u32: u32, write_u64: u64, write_isize: isize);
}

macro_rules! state_hash {
    ($([$($generics:tt)*] $($type:ty),+ => |$value:ident, $hasher:ident| $feed:expr;)*) => {$(
        state_hash!(@each [$($generics)*] $($type),+ => |$value, $hasher| $feed);
    )*};
    (@each $generics:tt $($type:ty),+ => |$value:ident, $hasher:ident| $feed:expr) => {$(
        state_hash!(@one $generics $type => |$value, $hasher| $feed);
    )+};
    (@one [$($generics:tt)*] $type:ty => |$value:ident, $hasher:ident| $feed:expr) => {
        impl<$($generics)*> StateHash for $type {
            #[inline]
            fn state_hash(&self, $hasher: &mut StateHasher) {
                let $value = self;
                $feed
            }
        }
    };
}

state_hash! {
    [] u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize => |value, hasher| value.hash(hasher);
    [] (), bool, char, str, String, std::time::Duration => |value, hasher| value.hash(hasher);
    // The rest of a placeholder tells which update took it, and schedules outside the game count among those. So does
    // the index of one from a row of a loop, which has its top bit set.
    [] Entity => |id, hasher| hasher.__word(match *id {
        Entity::DANGLING => id.index().into(),
        _ if id.is_placeholder() => id.index().min(1 << 31).into(),
        _ => id.to_bits(),
    });
    // The bits of a NaN may differ from one loop shape to another, so all count as one.
    [] f32, f64 => |value, hasher| (if value.is_nan() { !0 } else { value.to_bits() }).hash(hasher);
    [T: StateHash + ?Sized] &T, Box<T>, Arc<T> => |value, hasher| (**value).state_hash(hasher);
    [T: StateHash, const N: usize] [T; N] => |items, hasher| items.iter().for_each(|item| item.state_hash(hasher));
    [T: StateHash] [T], Vec<T>, VecDeque<T>, BTreeSet<T>, Option<T> => |items, hasher| in_order(items.iter(), hasher);
    [K: StateHash, V: StateHash] BTreeMap<K, V> => |items, hasher| in_order(items.iter(), hasher);
    [T: StateHash, S] HashSet<T, S> => |items, hasher| hasher.unordered(items.iter());
    [K: StateHash, V: StateHash, S] HashMap<K, V, S> => |items, hasher| hasher.unordered(items.iter());
}

#[cfg(feature = "transform")]
state_hash! {
    [] glam::Vec2, glam::Vec3, glam::Vec3A, glam::Vec4, glam::Quat => |value, hasher| value.to_array().state_hash(hasher);
    [] glam::Mat3, glam::Mat3A, glam::Mat4, glam::Affine3A => |value, hasher| value.to_cols_array().state_hash(hasher);
}

#[inline]
fn in_order(items: impl ExactSizeIterator<Item: StateHash>, hasher: &mut StateHasher) {
    hasher.write_usize(items.len());
    items.for_each(|item| item.state_hash(hasher));
}

macro_rules! state_hash_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T: StateHash),*> StateHash for ($($T,)*) {
            #[inline]
            fn state_hash(&self, hasher: &mut StateHasher) {
                $(self.$i.state_hash(hasher);)*
            }
        }
    };
}
for_each_tuple!(state_hash_tuple);

/// Called on `&&&&Probe`, so that the impl with the most references comes first.
#[doc(hidden)]
pub trait ProbeHash<T> {
    fn __hash_field(&self, field: &T, hasher: &mut StateHasher);
}

macro_rules! probe_hash {
    ($([$($bound:tt)*] $probe:ty => |$field:pat_param, $hasher:ident| $feed:expr;)*) => {$(
        impl<T: $($bound)*> ProbeHash<T> for $probe {
            #[inline(always)]
            fn __hash_field(&self, $field: &T, $hasher: &mut StateHasher) {
                $feed
            }
        }
    )*};
}

probe_hash! {
    [StateHash] &&&Probe<T> => |field, hasher| field.state_hash(hasher);
    [Hash] &&Probe<T> => |field, hasher| hasher.hash(field);
    [Debug] &Probe<T> => |field, hasher| hasher.debug(field, type_name::<T>());
    [] Probe<T> => |_, hasher| hasher.refuse(type_name::<T>());
}

/// Finds a `StateHash` that the user wrote for the whole type.
#[doc(hidden)]
pub trait ProbeOwnHash<T> {
    #[inline(always)]
    fn __hash_whole(&self, _value: &T, _hasher: &mut StateHasher) -> bool {
        false
    }
}

impl<T: StateHash> ProbeOwnHash<T> for Probe<T> {
    #[inline(always)]
    fn __hash_whole(&self, value: &T, hasher: &mut StateHasher) -> bool {
        value.state_hash(hasher);
        true
    }
}

impl<T> ProbeOwnHash<T> for &Probe<T> {}
