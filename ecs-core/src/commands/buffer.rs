//! Stores commands of any type, packed, in runs of one kind that are played as batches.
#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::Arc;

use super::layout::{Action, Command, CommandLayout};
use super::placeholders::{Placeholders, Resolver};
use super::{Playback, TakenFlag};
use crate::component::ComponentInfo;
use crate::entity::{Entity, NewIds};
use crate::error::{Error, ErrorKind, FirstPanic, Result};
use crate::jobs::{PieceBuffer, Rank};
use crate::simd::prefetch;
use crate::storage::{RawSlice, RawVec};
use crate::world::{
    CommandKind, CommandView, CopyValue, PendingBuffer, PendingCommands, PlayReport, PlaybackKey, RecordedBuffer, World,
};

/// What a buffer knows about one type of command.
struct CommandVtable {
    /// Takes commands off the front of a batch. A panic leaves the rest in it.
    play: unsafe fn(&mut RawCommands, &mut Playback<'_>),
    drop: unsafe fn(&mut RawCommands, &mut FirstPanic),
    size: usize,
    layout: CommandLayout,
}

impl CommandVtable {
    const fn of<A: Action>() -> &'static Self {
        &const {
            Self {
                play: |batch, playback| {
                    if const { size_of::<Command<A>>() > LARGEST_BATCHED } {
                        (0..batch.left).for_each(|_| play_first::<A>(batch, playback));
                    } else {
                        A::play_batch(Drain(batch, PhantomData), playback);
                    }
                },
                drop: |batch, panic| {
                    if batch.left > 0 {
                        drop_rest::<Command<A>>(batch, panic);
                    }
                },
                size: size_of::<Command<A>>(),
                layout: CommandLayout::of::<A>(),
            }
        }
    }
}

/// Any system may keep a buffer of this size between its runs.
pub(crate) const SMALL_BYTES: usize = 1 << 16;

/// In a world of more entities than this, the slots of a batch's first targets are loaded ahead, all at once.
const CACHED_ENTITIES: usize = 8192;
const MOST_PREFETCHED: usize = 2048;

/// Playing a batch keeps several copies of a command on the stack, so one that is larger than this is played alone.
const LARGEST_BATCHED: usize = 4096;

/// Made only for a batch of such commands, like `Drain`.
#[inline(never)]
fn play_first<A: Action>(batch: &mut RawCommands, playback: &mut Playback<'_>) {
    let place = batch.next.cast::<Command<A>>();
    (batch.left, batch.next) = (batch.left - 1, batch.next.wrapping_add(size_of::<Command<A>>()));
    // SAFETY: the batch had another, and no longer counts it.
    A::play(unsafe { place.read_unaligned() }, playback);
}

#[inline(never)]
fn drop_rest<C>(batch: &mut RawCommands, panic: &mut FirstPanic) {
    Drain::<C>(batch, PhantomData).for_each(|command| panic.run(|| drop(command)));
}

/// Commands that lie one after another, unaligned, and that nobody has taken yet.
struct RawCommands {
    next: *const MaybeUninit<u8>,
    left: usize,
}

/// Made only for a batch of `C`s.
struct Drain<'a, C>(&'a mut RawCommands, PhantomData<C>);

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

struct Segment {
    kind: &'static CommandVtable,
    count: usize,
}

/// Recorded commands. All of them are `Send`, and a shared buffer gives no access to them.
#[derive(Default)]
pub struct CommandBuffer {
    bytes: Vec<MaybeUninit<u8>>,
    segments: Vec<Segment>,
    pub(super) placeholders: Placeholders,
    /// Used during playback, and kept for its allocation.
    spawned: Vec<Entity>,
    pub(crate) source: RecordingInfo,
    pub(crate) names_view_data: bool,
}

/// What playback has to know about the recording of a buffer.
#[derive(Clone, Copy, Default)]
pub(crate) struct RecordingInfo {
    pub(crate) taken: TakenFlag,
    /// Whether the recorder has a query for what is left of despawned entities, so that its closures may be meant for
    /// them.
    pub(crate) cleans_up: bool,
}

impl CommandBuffer {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    #[inline(always)]
    pub(super) fn push<A: Action>(&mut self, command: Command<A>) {
        if const { CommandLayout::of::<A>().names_view_data } {
            self.names_view_data = true;
        }
        self.bytes.reserve(size_of::<Command<A>>());
        let (start, end) = (self.bytes.as_mut_ptr(), self.bytes.len());
        self.count(CommandVtable::of::<A>(), 1);
        // SAFETY: the room was just reserved.
        unsafe {
            start.add(end).cast::<Command<A>>().write_unaligned(command);
            self.bytes.set_len(end + size_of::<Command<A>>());
        }
    }

    /// Two types can share a `CommandVtable` only if the compiler made the same code for both, so then they may share a
    /// batch.
    #[inline(always)]
    fn count(&mut self, kind: &'static CommandVtable, count: usize) {
        match self.segments.last_mut() {
            Some(last) if ptr::eq(last.kind, kind) => last.count += count,
            _ => self.segments.push(Segment { kind, count }),
        }
    }

    /// Takes the commands out, to leave them with the world until their point comes. An empty buffer remains.
    pub(crate) fn take(
        &mut self,
        pending: &PendingCommands,
        point: PlaybackKey,
        (rank, frame): (Rank, u64),
        (system, will_run_again): (&Arc<str>, bool),
    ) -> RecordedBuffer {
        let largest = if will_run_again { SMALL_BYTES.max(8 * self.bytes.len()) } else { SMALL_BYTES };
        let spare = pending.take_spare(largest).and_then(|spare| (spare as Box<dyn Any>).downcast::<Self>().ok());
        let mut buffer = spare.unwrap_or_default();
        mem::swap(self, &mut buffer);
        RecordedBuffer { point, rank, frame, system: system.clone(), buffer, failed: None }
    }

    /// For a buffer that a run has left empty, so that a system does not keep the memory of a burst.
    #[inline]
    pub(crate) fn shrink(&mut self) {
        if self.bytes.capacity() > SMALL_BYTES {
            *self = Self::default();
        }
    }

    /// Drops the commands unplayed.
    pub(crate) fn clear(&mut self) {
        self.consume(None);
    }

    /// Plays the commands until one panics, if there is a world, and drops the rest. Then resumes the first panic.
    fn consume(&mut self, destination: Option<(&mut World, &mut PlayReport)>) {
        let (world, mut report) = destination.unzip();
        let has_closure = || self.segments.iter().any(|segment| !segment.kind.layout.is_copy);
        if let Some(report) = report.as_mut().filter(|_| !self.placeholders.learnt.is_empty() && has_closure()) {
            report.earlier_ids.clone_from(&self.placeholders.learnt);
        }
        let ids = Resolver::new(&self.placeholders.given, &self.placeholders.learnt, &mut self.spawned);
        let (cleans_up, destination) = (self.source.cleans_up, world.zip(report.as_deref_mut()));
        let mut playback = destination.map(|(world, report)| Playback { world, ids, report, cleans_up });
        let mut batch = RawCommands { next: self.bytes.as_ptr(), left: 0 };
        let (mut panic, mut runs_any_code, mut is_stepped) = (FirstPanic::default(), false, false);
        if playback.as_ref().is_some_and(|playback| playback.world.steps_commands()) {
            let singles =
                self.segments.iter().flat_map(|one| (0..one.count).map(|_| Segment { kind: one.kind, count: 1 }));
            (self.segments, is_stepped) = (singles.collect(), true);
        }
        for Segment { kind, count } in self.segments.drain(..) {
            batch.left = count;
            runs_any_code |= matches!(kind.layout.kind, CommandKind::Other | CommandKind::Edit);
            if let Some(playback) = playback.as_mut().filter(|_| !panic.happened()) {
                if let Some(offset) = kind.layout.target.filter(|_| count > 1 && playback.world.len() > CACHED_ENTITIES)
                {
                    let locator = playback.world.storage().locator();
                    for index in 0..count.min(MOST_PREFETCHED) {
                        // SAFETY: the next `count` commands are of this kind, whose layout says where the target is.
                        let target =
                            unsafe { batch.next.add(index * kind.size + offset).cast::<Entity>().read_unaligned() };
                        prefetch(locator.address(target));
                    }
                }
                // SAFETY: the next `count` commands are of this kind.
                playback.step(is_stepped, |playback| panic.run(|| unsafe { (kind.play)(&mut batch, playback) }));
            }
            // SAFETY: so are those that are left of them.
            unsafe { (kind.drop)(&mut batch, &mut panic) };
        }
        let may_have_left_ids = playback.is_some_and(|playback| runs_any_code || playback.ids.has_left_any.get());
        report.iter_mut().for_each(|report| report.has_resolved_all = !may_have_left_ids && !panic.happened());
        if let Some(report) = report.filter(|_| !self.spawned.is_empty() && self.source.taken.is_set()) {
            let ids = NewIds::new(mem::take(&mut self.placeholders.given), mem::take(&mut self.spawned));
            report.new_ids = Some(Arc::new(ids));
        }
        self.bytes.clear();
        self.placeholders.clear();
        self.spawned.clear();
        self.names_view_data = false;
        panic.resume();
    }
}

impl PieceBuffer for CommandBuffer {
    fn is_unused(&self) -> bool {
        self.is_empty()
    }

    fn is_worth_keeping(&self) -> bool {
        (1..=SMALL_BYTES).contains(&self.bytes.capacity())
    }

    fn reset(&mut self) {
        self.placeholders.clear();
    }

    fn append(&mut self, later: &mut Self) {
        if self.bytes.is_empty() {
            mem::swap(&mut self.bytes, &mut later.bytes);
        }
        self.bytes.append(&mut later.bytes);
        self.names_view_data |= mem::take(&mut later.names_view_data);
        later.segments.drain(..).for_each(|segment| self.count(segment.kind, segment.count));
        self.placeholders.given.append(&mut later.placeholders.given);
        later.reset();
    }
}

impl PendingBuffer for CommandBuffer {
    fn play(&mut self, world: &mut World, report: &mut PlayReport) {
        self.consume(Some((world, report)));
    }

    fn allocated_bytes(&self) -> usize {
        self.bytes.capacity()
    }

    fn learn(&mut self, ids: &[Arc<NewIds>]) {
        NewIds::extend(&mut self.placeholders.learnt, ids);
    }

    fn may_hold_placeholders(&self) -> bool {
        self.source.taken.is_set() || !self.placeholders.learnt.is_empty()
    }

    fn names_view_data(&self) -> bool {
        self.names_view_data
    }

    fn outline(&mut self, visit: &mut dyn FnMut(CommandView<'_>)) {
        let (mut given, learnt) = (self.placeholders.given.clone().into_iter(), self.placeholders.learnt.clone());
        for (CommandVtable { layout, .. }, parts, commands) in self.by_segment() {
            let components: Vec<_> = parts.iter().map(|(info, _)| *info).collect();
            for command in commands {
                // SAFETY: the command's layout says that it has these fields there.
                let (target, on) = unsafe {
                    let target = layout.target.map(|offset| command.add(offset).cast::<Entity>().read_unaligned());
                    (target, layout.switch.map(|offset| command.add(offset).cast::<bool>().read()))
                };
                let kind = if on == Some(false) { CommandKind::Disable } else { layout.kind };
                let placeholder =
                    if matches!(kind, CommandKind::Spawn | CommandKind::Instantiate) { given.next() } else { None };
                let lend = |index: usize, read: &mut dyn FnMut(RawSlice<'_>)| {
                    if let (Some(bundle), (info, offset)) = (layout.bundle, parts[index]) {
                        let translate_and_read = |value: &mut RawVec| {
                            value.map_entities(&mut |entity| NewIds::translate(&learnt, entity));
                            read(value.view());
                        };
                        // SAFETY: the command has that value there, and we have the buffer to ourselves.
                        unsafe { RawVec::lend_unaligned(info, command.add(bundle + offset), translate_and_read) }
                    }
                };
                let target = target.map(|target| NewIds::translate(&learnt, target));
                visit(CommandView {
                    kind,
                    target,
                    placeholder,
                    components: &components,
                    is_confined: layout.is_confined,
                    lend: &lend,
                });
            }
        }
    }

    fn duplicate(&mut self, copy: &CopyValue<'_>) -> Result<Box<dyn PendingBuffer>> {
        let mut twin = Self::default();
        (twin.placeholders, twin.source, twin.names_view_data) =
            (self.placeholders.clone(), self.source, self.names_view_data);
        twin.bytes.reserve(self.bytes.len());
        for (kind, parts, commands) in self.by_segment() {
            if !kind.layout.is_copy {
                let message = "a closure that it has recorded is still to be played, and cannot be copied; record it with `Commands` that play within the frame";
                return Err(Error::new(ErrorKind::NotCopyable, message));
            }
            let values: Vec<_> =
                parts.iter().filter_map(|&(info, offset)| Some((info, kind.layout.bundle? + offset))).collect();
            for command in commands {
                let copies: Result<Vec<_>> = (values.iter())
                    // SAFETY: the command has that value there, and we have the buffer to ourselves.
                    .map(|&(info, offset)| unsafe {
                        RawVec::lend_unaligned(info, command.add(offset), |value| copy(value.view()))
                    })
                    .collect();
                let (copies, end) = (copies?, twin.bytes.len());
                // SAFETY: the twin has room for all commands. Each value is replaced by its copy, and the rest is `Copy`.
                unsafe {
                    let place = twin.bytes.as_mut_ptr().add(end).cast::<u8>();
                    ptr::copy_nonoverlapping(command, place, kind.size);
                    for (mut copy, &(info, offset)) in copies.into_iter().zip(&values) {
                        assert!(copy.info() == info && copy.len() == 1);
                        copy.move_to(place.add(offset));
                    }
                    twin.bytes.set_len(end + kind.size);
                }
                twin.count(kind, 1);
            }
        }
        Ok(Box::new(twin))
    }
}

type Parts = Vec<(&'static ComponentInfo, usize)>;

impl CommandBuffer {
    /// Each segment's kind, the components that this names with their offsets, and where its commands lie.
    fn by_segment(&mut self) -> impl Iterator<Item = (&'static CommandVtable, Parts, impl Iterator<Item = *mut u8>)> {
        let mut next = self.bytes.as_mut_ptr().cast::<u8>();
        self.segments.iter().map(move |&Segment { kind, count }| {
            let (first, mut parts) = (next, Vec::new());
            next = next.wrapping_add(count * kind.size);
            (kind.layout.parts)(&mut |info, offset| parts.push((info, offset)));
            (kind, parts, (0..count).map(move |index| first.wrapping_add(index * kind.size)))
        })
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
