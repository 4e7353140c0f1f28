//! Stores commands of any type, packed, in runs of one kind that are played as batches.
#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::Arc;

use super::Playback;
use super::placeholders::{Placeholders, Resolver};
use crate::entity::Entity;
use crate::error::FirstPanic;
use crate::jobs::Rank;
use crate::world::{Deferred, Outbox, Point, Recorded, World};

pub(crate) trait Command: Sized + Send + 'static {
    fn play(self, playback: &mut Playback<'_>);

    /// Must end as playing them one by one would.
    #[inline]
    fn play_batch(commands: impl ExactSizeIterator<Item = Self>, playback: &mut Playback<'_>) {
        commands.for_each(|command| command.play(playback));
    }
}

/// What a buffer knows about one type of command.
struct Kind {
    /// Takes commands off the front of a batch. A panic leaves the rest in it.
    play: unsafe fn(&mut Batch, &mut Playback<'_>),
    drop: unsafe fn(&mut Batch, &mut FirstPanic),
}

impl Kind {
    const fn of<C: Command>() -> &'static Self {
        &const {
            Self {
                play: |batch, playback| C::play_batch(Drain(batch, PhantomData), playback),
                drop: |batch, panic| Drain::<C>(batch, PhantomData).for_each(|command| panic.run(|| drop(command))),
            }
        }
    }
}

/// Commands that lie one after another, unaligned, and that nobody has taken yet.
struct Batch {
    next: *const MaybeUninit<u8>,
    left: usize,
}

/// Made only for a batch of `C`s.
struct Drain<'a, C>(&'a mut Batch, PhantomData<C>);

impl<C> Iterator for Drain<'_, C> {
    type Item = C;

    #[inline(always)]
    fn next(&mut self) -> Option<C> {
        self.0.left = self.0.left.checked_sub(1)?;
        // SAFETY: the batch had another `C`, and no longer counts it.
        unsafe {
            let command = self.0.next.cast::<C>().read_unaligned();
            self.0.next = self.0.next.add(size_of::<C>());
            Some(command)
        }
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.left, Some(self.0.left))
    }
}

impl<C> ExactSizeIterator for Drain<'_, C> {}

struct Stretch {
    kind: &'static Kind,
    count: usize,
}

/// Recorded commands. All of them are `Send`, and a shared buffer gives no access to them.
#[derive(Default)]
pub struct CommandBuffer {
    bytes: Vec<MaybeUninit<u8>>,
    stretches: Vec<Stretch>,
    pub(super) placeholders: Placeholders,
    /// Used during playback, and kept for its allocation.
    spawned: Vec<Entity>,
}

impl CommandBuffer {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.count).sum()
    }

    #[inline(always)]
    pub(super) fn push<C: Command>(&mut self, command: C) {
        self.bytes.reserve(size_of::<C>());
        self.count(Kind::of::<C>(), 1);
        let end = self.bytes.len();
        // SAFETY: the room was just reserved.
        unsafe {
            self.bytes.as_mut_ptr().add(end).cast::<C>().write_unaligned(command);
            self.bytes.set_len(end + size_of::<C>());
        }
    }

    /// Two types can share a `Kind` only if the compiler made the same code for both, so then they may share a batch.
    #[inline(always)]
    fn count(&mut self, kind: &'static Kind, count: usize) {
        match self.stretches.last_mut() {
            Some(last) if ptr::eq(last.kind, kind) => last.count += count,
            _ => self.stretches.push(Stretch { kind, count }),
        }
    }

    /// Adds the commands of a later piece of the same loop.
    pub(crate) fn append(&mut self, mut later: Self) {
        self.bytes.append(&mut later.bytes);
        later.stretches.drain(..).for_each(|stretch| self.count(stretch.kind, stretch.count));
        self.placeholders.given.append(&mut later.placeholders.given);
    }

    /// Leaves the commands with the world until their point comes, and takes an empty buffer in exchange.
    pub(crate) fn send(&mut self, outbox: &Outbox, point: Point, rank: Rank, system: &Arc<str>) {
        let spare = outbox.take_spare().and_then(|spare| (spare as Box<dyn Any>).downcast::<Self>().ok());
        let mut buffer = spare.unwrap_or_default();
        mem::swap(self, &mut buffer);
        outbox.push(Recorded { point, rank, system: system.clone(), buffer });
    }

    /// Drops the commands unplayed.
    pub(crate) fn clear(&mut self) {
        self.consume(None);
    }

    /// Plays the commands until one panics, if there is a world, and drops the rest. Then resumes the first panic.
    fn consume(&mut self, destination: Option<(&mut World, &mut u64)>) {
        let ids = Resolver { given: &self.placeholders.given, spawned: &mut self.spawned };
        let mut playback = destination.map(|(world, skipped)| Playback { world, ids, skipped });
        let mut batch = Batch { next: self.bytes.as_ptr(), left: 0 };
        let mut panic = FirstPanic::default();
        for Stretch { kind, count } in self.stretches.drain(..) {
            batch.left = count;
            if let Some(playback) = playback.as_mut().filter(|_| !panic.happened()) {
                // SAFETY: the next `count` commands are of this kind.
                panic.run(|| unsafe { (kind.play)(&mut batch, playback) });
            }
            // SAFETY: so are those that are left of them.
            unsafe { (kind.drop)(&mut batch, &mut panic) };
        }
        self.bytes.clear();
        self.placeholders.given.clear();
        self.spawned.clear();
        panic.resume();
    }
}

impl Deferred for CommandBuffer {
    fn play(&mut self, world: &mut World, skipped: &mut u64) {
        self.consume(Some((world, skipped)));
    }
}

impl Drop for CommandBuffer {
    #[inline]
    fn drop(&mut self) {
        if !self.is_empty() {
            self.clear();
        }
    }
}
