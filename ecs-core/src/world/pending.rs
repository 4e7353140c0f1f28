//! Holds recorded commands until their playback point comes.

use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::delayed::{DelayQueue, NewDelays};
use super::{CommandKind, CommandRecord, Moment, World};
use crate::component::ComponentInfo;
use crate::entity::{Entity, NewIds, missed};
use crate::error::{FirstPanic, Result, both, catch};
use crate::jobs::Rank;
use crate::storage::{RawSlice, RawVec, Version};
use crate::trace::{JobKind, WaitCause};
use crate::util::lock::lock;
use crate::util::sort::sort_by_key;

/// Played buffers that are kept for their allocations.
const MAX_SPARES: usize = 16;

/// Where commands are played.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PlaybackKey {
    /// At the end of this group.
    Group(TypeId),
    /// At this playback point.
    Named(TypeId),
    /// At the start of the first frame or fixed step that reaches this moment.
    Due(Moment),
}

/// A command buffer, as far as the world needs to know.
pub(crate) trait PendingBuffer: Any + Send {
    /// Plays the commands and leaves the buffer empty, also by a panic.
    fn play(&mut self, world: &mut World, report: &mut PlayReport);

    fn allocated_bytes(&self) -> usize;

    /// Tells the buffer the ids that other buffers have handed out, for its commands may hold those placeholders.
    fn learn(&mut self, ids: &[Arc<NewIds>]);

    /// Whether the buffer's values may hold placeholders.
    fn may_hold_placeholders(&self) -> bool;

    /// Whether it comes from a system, and one of its commands names view data.
    fn names_view_data(&self) -> bool;

    /// Shows each command in turn.
    fn outline(&mut self, visit: &mut dyn FnMut(CommandView<'_>));

    /// A buffer that plays as this one does.
    fn duplicate(&mut self, copy: &CopyValue<'_>) -> Result<Box<dyn PendingBuffer>>;
}

/// What the playback of one buffer has to tell.
#[derive(Default)]
pub(crate) struct PlayReport {
    /// How many commands found their entity dead.
    pub(crate) skipped: u64,
    /// The ids that it handed out, if somebody may have kept their placeholders.
    pub(crate) new_ids: Option<Arc<NewIds>>,
    /// The ids from earlier buffers, if a closure of this one may have stored their placeholders.
    pub(crate) earlier_ids: Vec<Arc<NewIds>>,
    /// Whether its commands can have put no placeholder in the world.
    pub(crate) has_resolved_all: bool,
    pub(crate) delayed: NewDelays,
}

/// Gives a copy of one value that a command holds.
pub(crate) type CopyValue<'a> = dyn Fn(RawSlice<'_>) -> Result<RawVec> + 'a;

/// One recorded command.
#[cfg_attr(not(feature = "serde"), allow(dead_code, reason = "only saves need its placeholder"))]
pub(crate) struct CommandView<'a> {
    pub(crate) kind: CommandKind,
    pub(crate) target: Option<Entity>,
    /// What stands for the entity that it spawns.
    pub(crate) placeholder: Option<Entity>,
    pub(crate) components: &'a [&'static ComponentInfo],
    /// Whether it does no more than add, edit or remove those components.
    pub(crate) is_confined: bool,
    /// Shows the value of one of the components, if the command holds values.
    pub(crate) lend: &'a dyn Fn(usize, &mut dyn FnMut(RawSlice<'_>)),
}

pub(crate) struct RecordedBuffer {
    pub(crate) point: PlaybackKey,
    pub(crate) rank: Rank,
    /// The number of the frame in which it was recorded, or after which.
    pub(crate) frame: u64,
    pub(crate) system: Arc<str>,
    pub(crate) buffer: Box<dyn PendingBuffer>,
    /// Set for a job of a system that scheduled several, any of which may still fail.
    pub(crate) failed: Option<FailureFlag>,
}

/// Says whether any part of one update of a system has failed. Read it once all its jobs have finished.
#[derive(Clone, Default)]
pub(crate) struct FailureFlag(Arc<AtomicBool>);

impl FailureFlag {
    pub(crate) fn set(&self) {
        self.0.store(true, Relaxed);
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl RecordedBuffer {
    #[cold]
    pub(super) fn records(&mut self) -> Vec<CommandRecord> {
        let (mut records, system) = (Vec::new(), &self.system);
        self.buffer.outline(&mut |CommandView { kind, target, components, .. }| {
            records.push(CommandRecord {
                system: system.clone(),
                kind,
                entity: target,
                components: components.to_vec(),
            });
        });
        records
    }

    /// Has its commands dropped when their turn comes.
    pub(super) fn void(&mut self) {
        self.failed.insert(FailureFlag::default()).set();
    }

    fn is_void(&self) -> bool {
        self.failed.as_ref().is_some_and(FailureFlag::is_set)
    }
}

/// The buffers of each point, by rank, so that a point that is long in coming costs the others nothing.
#[derive(Default)]
pub(super) struct Waiting(Vec<(PlaybackKey, Vec<RecordedBuffer>)>);

impl Waiting {
    fn push(&mut self, recorded: RecordedBuffer) {
        let place = self.0.iter().position(|(point, _)| *point == recorded.point).unwrap_or_else(|| {
            self.0.push((recorded.point, Vec::new()));
            self.0.len() - 1
        });
        let buffers = &mut self.0[place].1;
        buffers.insert(buffers.partition_point(|earlier| earlier.rank <= recorded.rank), recorded);
    }

    /// In the order of the in-order run.
    fn take(&mut self, plays: &dyn Fn(PlaybackKey) -> bool) -> Vec<RecordedBuffer> {
        let mut lists = self.0.extract_if(.., |(point, _)| plays(*point)).map(|(_, buffers)| buffers);
        let mut due = lists.next().unwrap_or_default();
        let sorted = due.len();
        due.extend(lists.flatten());
        if due.len() > sorted {
            sort_by_key(&mut due, |recorded| recorded.rank);
        }
        due
    }

    fn recorded_from(&mut self, update: u64) -> impl Iterator<Item = &mut RecordedBuffer> {
        let newest_first = self.0.iter_mut().map(|(_, buffers)| buffers.iter_mut().rev());
        newest_first.flat_map(move |buffers| buffers.take_while(move |recorded| recorded.rank.update >= update))
    }
}

#[derive(Default)]
pub(crate) struct PendingCommands {
    pending: Mutex<Waiting>,
    pub(super) delayed: DelayQueue,
    /// Read after waiting for the recorders, which is what orders it.
    has_pending: AtomicBool,
    /// Held while `pending` is lent out.
    visitor: Mutex<()>,
    spares: Mutex<Vec<Box<dyn PendingBuffer>>>,
    /// Changed only while no job is in flight.
    pub(super) is_logging: AtomicBool,
    pub(super) log: Mutex<Vec<(Rank, CommandRecord)>>,
}

impl PendingCommands {
    pub(crate) fn push(&self, mut recorded: RecordedBuffer) {
        if self.is_logging.load(Relaxed) {
            let rank = recorded.rank;
            lock(&self.log).extend(recorded.records().into_iter().map(|record| (rank, record)));
        }
        let mut pending = lock(&self.pending);
        pending.push(recorded);
        self.has_pending.store(true, Relaxed);
    }

    pub(super) fn replace_pending(&self, new: Vec<RecordedBuffer>) -> Vec<RecordedBuffer> {
        let mut pending = lock(&self.pending);
        let mut old = pending.take(&|_| true);
        old.extend(self.delayed.take_all());
        for recorded in new {
            match recorded.point {
                PlaybackKey::Due(due) => self.delayed.push(due, recorded.frame, recorded.system, recorded.buffer),
                _ => pending.push(recorded),
            }
        }
        self.has_pending.store(!pending.0.is_empty(), Relaxed);
        old
    }

    /// Exchanges the commands that wait for a playback point. The delayed ones stay.
    pub(super) fn swap_waiting(&self, new: Waiting) -> Waiting {
        self.has_pending.store(!new.0.is_empty(), Relaxed);
        std::mem::replace(&mut lock(&self.pending), new)
    }

    /// Lends what is pending, in the order of the in-order run, and then what is delayed. No job may be in flight, and `visit` may not panic.
    pub(crate) fn with_pending<R>(&self, visit: impl FnOnce(&mut [RecordedBuffer]) -> R) -> R {
        // Several threads may ask a shared world for its checksum.
        let _turn = lock(&self.visitor);
        let mut pending = self.replace_pending(Vec::new());
        pending.extract_if(.., |recorded| recorded.is_void()).for_each(discard);
        let result = visit(&mut pending);
        self.replace_pending(pending);
        result
    }

    pub(crate) fn take_spare(&self, most_bytes: usize) -> Option<Box<dyn PendingBuffer>> {
        let mut spares = lock(&self.spares);
        spares.iter().rposition(|spare| spare.allocated_bytes() <= most_bytes).map(|place| spares.remove(place))
    }

    pub(super) fn drop_spares(&self) {
        *lock(&self.spares) = Vec::new();
    }

    /// What is due, in the order of the in-order run.
    fn take(&self, plays: &dyn Fn(PlaybackKey) -> bool) -> Vec<RecordedBuffer> {
        let mut pending = lock(&self.pending);
        let due = pending.take(plays);
        self.has_pending.store(!pending.0.is_empty(), Relaxed);
        due
    }
}

/// Drops the commands of a system that failed. Its own error is the one to report, so a panic here is not.
fn discard(recorded: RecordedBuffer) {
    FirstPanic::default().run(|| drop(recorded));
}

impl World {
    /// Whether any playback point could have something to do.
    #[inline(always)]
    pub(crate) fn may_have_commands(&self) -> bool {
        self.job_tracker.has_recorders() || self.pending().has_pending.load(Relaxed)
    }

    /// The version of the earliest update whose commands may still be played.
    pub(super) fn oldest_waiting_commands(&self) -> Option<Version> {
        let pending = lock(&self.pending().pending).0.iter().map(|(_, buffers)| buffers[0].rank.update).min();
        pending.into_iter().chain(self.job_tracker.oldest_recorder()).min().map(Version)
    }

    /// The earliest frame whose commands, delayed ones too, may still be played. No job is in flight.
    pub(crate) fn oldest_frame_with_commands(&self) -> Option<u64> {
        let waiting = lock(&self.pending().pending).0.iter().map(|(_, buffers)| buffers[0].frame).min();
        waiting.into_iter().chain(self.pending().delayed.oldest_frame()).chain(self.playing_commands_of).min()
    }

    /// Lets what this frame has recorded so far count for the frame before, and so as older than a change of state that
    /// follows. No job is in flight.
    pub(crate) fn backdate_commands(&mut self) {
        let last = self.time.frame().saturating_sub(1);
        self.pending().delayed.backdate(last);
        for (_, buffers) in &mut lock(&self.pending().pending).0 {
            buffers.iter_mut().rev().take_while(|one| one.frame > last).for_each(|one| one.frame = last);
        }
    }

    /// Waits for the recorders of the points that `plays` picks and, if they recorded anything, for every job. Then
    /// plays their commands. Errors are left for the frame to collect.
    pub(crate) fn play_back(&mut self, plays: &dyn Fn(PlaybackKey) -> bool) {
        self.job_tracker.wait_for_recorders(plays);
        self.play_buffers(self.pending().take(plays));
    }

    pub(super) fn play_buffers(&mut self, mut due: Vec<RecordedBuffer>) {
        self.refuse_commands(&mut due);
        let mut due = due.into_iter();
        // Moving rows marks most chunks as written. So while all commands resolve their own placeholders, the search for
        // others keeps to the components that systems wrote before.
        let (mut written, mut is_first, follow_ups) = (None, true, self.hooks.follow_ups);
        let mut handed_out = Vec::new();
        while let Some(mut recorded) = due.next() {
            let _stop = self.job_tracker.tracer().stop(WaitCause::Playback, Some(&recorded.system));
            self.job_tracker.wait_for_all();
            if std::mem::take(&mut is_first) {
                let mut all = [&recorded].into_iter().chain(due.as_slice());
                let first_taken = all.find(|one| one.buffer.may_hold_placeholders());
                written = first_taken.map(|one| self.storage().written_since(Version(one.rank.update)));
            }
            if recorded.is_void() {
                discard(recorded);
                continue;
            }
            let learnt = match handed_out.is_empty() {
                true => Ok(()),
                false => catch("a `MapEntities`", || {
                    recorded.buffer.learn(&handed_out);
                    Ok(())
                }),
            };
            let begun = self.begin_commands(&mut recorded);
            let RecordedBuffer { system, mut buffer, rank, frame, .. } = recorded;
            let _span = self.job_tracker.tracer().job(&system, JobKind::Playback, false);
            // A command may replace the world, or collect its errors.
            let earlier = self.job_tracker.take_failures();
            let (mut report, recorded_at) = (PlayReport::default(), Version(rank.update));
            let (outer, played_at) = (self.deaths.playing.replace(recorded_at), self.version);
            let outer_frame = self.playing_commands_of.replace(frame);
            self.note_unplanned_change();
            let outer_links = std::mem::take(&mut self.dropped_links);
            let mut played = catch("one of its commands", || {
                let ((), checked) = missed::watch(buffer.may_hold_placeholders(), || {
                    buffer.play(self, &mut report);
                    // Dropping what was cancelled runs the user's code.
                    report.delayed.buffers(self);
                    if !report.earlier_ids.is_empty() {
                        self.spread_new_ids(&report.earlier_ids, played_at, None);
                    }
                });
                checked
            });
            self.deaths.playing = outer;
            written.take_if(|_| !report.has_resolved_all || self.hooks.follow_ups != follow_ups);
            if let Some(new_ids) = report.new_ids.take() {
                let ids = std::slice::from_ref(&new_ids);
                let translated = catch("a `MapEntities`", || {
                    let ((), checked) =
                        missed::watch(true, || self.spread_new_ids(ids, recorded_at, written.as_deref()));
                    let mut pending = lock(&self.pending().pending);
                    pending.recorded_from(rank.update).for_each(|later| later.buffer.learn(ids));
                    checked
                });
                played = both(played, translated);
                NewIds::extend(&mut handed_out, ids);
            }
            self.playing_commands_of = outer_frame;
            if let Err(error) = both(self.job_tracker.take_failures(), both(learnt, played)) {
                self.keep_failure(error.in_system(&system));
            }
            self.return_failures(earlier);
            let dropped_links = std::mem::replace(&mut self.dropped_links, outer_links);
            for (due, commands) in report.delayed.buffers(self).drain(..) {
                self.pending().delayed.push(due, frame, system.clone(), commands);
            }
            self.count_skipped(system, report.skipped + dropped_links);
            self.end_update(begun);
            if buffer.allocated_bytes() > 0 {
                let mut spares = lock(&self.pending().spares);
                if spares.len() == MAX_SPARES {
                    spares.remove(0);
                }
                spares.push(buffer);
            }
        }
    }

    fn count_skipped(&mut self, system: Arc<str>, skipped: u64) {
        // The counts are saved, so a view has none.
        if skipped > 0 && !self.view.is_running {
            let (counts, places) = (&mut self.skipped_commands, &mut self.skipped_places);
            if places.is_empty() {
                places.extend(counts.iter().map(|(name, _)| name.clone()).zip(0..));
            }
            let place = *places.entry(system).or_insert_with_key(|system| {
                counts.push((system.clone(), 0));
                counts.len() - 1
            });
            counts[place].1 += skipped;
        }
    }
}
