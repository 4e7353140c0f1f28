//! Taking a snapshot, and going back to it.

use std::sync::Mutex;

use super::Schedules;
use super::rules::{Role, checked_clone, not_clone};
use super::systems::{self, RunnerCopy};
use crate::component::{ComponentInfo, Rule};
use crate::error::{Error, ErrorKind, FirstPanic, Result, catch};
use crate::jobs::Workers;
use crate::schedule::Schedule;
use crate::storage::{BoxedResource, Image, RawSlice, RawVec, ReadView, ResourceRef};
use crate::util::impls::impl_debug;
use crate::util::index::UniqueId;
use crate::util::lock::{lock, unshared};
use crate::world::{Counters, ObserverEdits, RecordedBuffer, World, collecting_cursors};

/// A copy of a game between two frames, from which it goes on bit for bit.
///
/// It shares the chunks that were not written with the snapshot that its world took or restored before it. See the [module](super) for an example.
#[derive(Default)]
pub struct Snapshot {
    image: Image,
    /// `None` unless the image is whole. The mutex makes a snapshot `Sync`, although `Local`s need not be.
    rest: Mutex<Option<Rest>>,
}

/// All but the entities.
struct Rest {
    counters: Counters,
    resources: Vec<BoxedResource>,
    pending: Vec<RecordedBuffer>,
    schedules: Vec<Vec<RunnerCopy>>,
    /// A restore leaves the world's rules, but must know which of them the snapshot's rows have not met.
    precedence: Vec<Rule>,
    /// With the world that has them.
    observers: (UniqueId, ObserverEdits),
}

impl Snapshot {
    /// A snapshot of nothing, for [`World::snapshot_into`] to fill.
    pub fn new() -> Self {
        Self::default()
    }

    /// The world's [`frame`](crate::Time::frame) when it was taken, or `None` if it holds nothing.
    pub fn frame(&self) -> Option<u64> {
        lock(&self.rest).as_ref().map(|rest| rest.counters.time.frame())
    }
}

impl_debug!([] Snapshot, |this| frame = this.frame(), entities = this.image.len());

impl World {
    /// Copies the world, and what the systems of `schedules` remember, once every job has finished.
    ///
    /// # Errors
    /// If a failure has not been returned yet, a type is neither `Clone` nor left out, or a closure waits among the
    /// commands for a later frame.
    #[track_caller]
    pub fn snapshot<'a>(&mut self, schedules: impl Schedules<'a>) -> Result<Snapshot> {
        let mut snapshot = Snapshot::new();
        self.snapshot_into(schedules, &mut snapshot).map(|()| snapshot)
    }

    /// Like [`snapshot`](Self::snapshot), in the memory of an earlier one.
    ///
    /// # Errors
    /// As for `snapshot`. The earlier one is still good, unless the cloning of a component failed halfway.
    #[track_caller]
    pub fn snapshot_into<'a>(&mut self, schedules: impl Schedules<'a>, snapshot: &mut Snapshot) -> Result {
        self.check_fit_to_copy("`World::snapshot`")?;
        let schedules = self.game_schedules(schedules, "`World::snapshot`")?;
        // The cursors in a snapshot read nothing, so no events wait for them.
        collecting_cursors(|| self.capture(schedules, snapshot)).0
    }

    /// Puts the world and the systems of `schedules` back as they were at the snapshot. No hook runs.
    ///
    /// A system that was added since starts anew. Those of other schedules see the net difference by `Changed` and
    /// `Changes`, and everything by `ChunkChanged`. The snapshot may be from another world that plays the same game.
    ///
    /// # Errors
    /// If the snapshot holds nothing, was taken with another number or order of schedules, or is from before a frame that
    /// added or removed an observer; then nothing changes. If the `Clone` or `Drop` of a component panics, the world is left without entities.
    #[track_caller]
    pub fn restore<'a>(&mut self, schedules: impl Schedules<'a>, snapshot: &Snapshot) -> Result {
        self.read_view("`World::restore`")?;
        let schedules = self.game_schedules(schedules, "`World::restore`")?;
        self.adopting_cursors(|world| world.go_back(schedules, snapshot))
    }

    #[track_caller]
    fn capture(&mut self, schedules: Vec<&mut Schedule>, snapshot: &mut Snapshot) -> Result {
        let read_view = self.read_view("`World::snapshot`")?;
        let resources = read_view.resources().into_iter().filter(|resource| !self.leaves_out_resource(resource.id()));
        let resources: Vec<_> = resources.collect();
        self.check_cloners(read_view, &resources)?;
        let rest = Rest {
            counters: self.counters(),
            resources: clone_resources(resources.into_iter())?,
            pending: self.pending().with_pending(|pending| self.clone_commands(pending))?,
            schedules: schedules.into_iter().map(|schedule| systems::capture(schedule, self)).collect::<Result<_>>()?,
            precedence: self.storage().tables().precedence().as_slice().to_vec(),
            observers: (self.id(), self.observer_edits.clone()),
        };
        catch("the `Drop` of a value in the earlier snapshot", || {
            drop(unshared(&mut snapshot.rest).take());
            let fill_for =
                |info: &ComponentInfo| self.copy_rules.left_out_components.get(&info.id).map(|(_, fill)| fill.clone());
            let clone =
                |info: &ComponentInfo, clone: &mut dyn FnMut()| checked_clone(Role::Component(info.name()), clone);
            snapshot.image.capture((read_view, self.workers()), &fill_for, &clone)
        })?;
        *unshared(&mut snapshot.rest) = Some(rest);
        self.expect_rollbacks();
        Ok(())
    }

    #[track_caller]
    fn go_back(&mut self, mut schedules: Vec<&mut Schedule>, snapshot: &Snapshot) -> Result {
        let mut guard = lock(&snapshot.rest);
        let invalid = |message| Error::new(ErrorKind::InvalidSnapshot, message);
        let rest = guard
            .as_mut()
            .ok_or_else(|| invalid("the snapshot holds nothing; fill it with `World::snapshot_into` first".into()))?;
        if rest.schedules.len() != schedules.len() {
            let (taken, given) = (rest.schedules.len(), schedules.len());
            return Err(invalid(format!(
                "the snapshot was taken with {taken} schedules, but {given} were given; pass the same ones"
            )));
        }
        if systems::is_misplaced(&rest.schedules, &mut schedules, self) {
            return Err(invalid("the snapshot was taken with these schedules in another order; keep to one".into()));
        }
        if rest.observers.0 == self.id() {
            self.observer_edits.check_same(&rest.observers.1, "a restore")?;
        }
        let resources = rest.resources.iter().map(BoxedResource::view);
        let resources = clone_resources(resources.filter(|resource| !self.leaves_out_resource(resource.id())))?;
        let pending = self.clone_commands(&mut rest.pending)?;
        let memories =
            rest.schedules.iter().zip(&mut schedules).map(|(copies, schedule)| systems::recall(copies, schedule, self));
        let (memories, counters) = (memories.collect::<Result<Vec<_>>>()?, rest.counters.clone());
        let mut new_rules = self.storage().tables().precedence().as_slice().to_vec();
        new_rules.retain(|rule| !rest.precedence.contains(rule));
        drop(guard);

        catch("a `Clone` or `Drop` during the restore", || {
            let (mut panic, left_out) = (FirstPanic::default(), self.copy_rules.left_out_resources.clone());
            let readers = self.readers_before_jump();
            let (executor, options) = (self.job_tracker.executor().clone(), self.options());
            let workers = Workers { executor: &executor, options: &options };
            self.change_storage(|storage, _| {
                panic.run(|| storage.restore(&snapshot.image, workers, counters.version));
                panic.run(|| drop(storage.resources.replace(resources, |id| left_out.contains(&id))));
            });
            panic.run(|| self.jump_to(counters, pending, readers));
            self.expect_rollbacks();
            new_rules.into_iter().for_each(|rule| self.storage().tables().stamp_rows_under(rule, self.version));
            panic.run(|| systems::install_memories(memories, schedules, self));
            panic.resume();
            Ok(())
        })
    }

    /// Names all components and resources at once, to spare the user a run for each.
    fn check_cloners(&self, read_view: ReadView<'_>, resources: &[ResourceRef<'_>]) -> Result {
        let mut missing = Vec::new();
        for table in read_view.storage().tables().as_slice().iter().filter(|table| table.len() > 0) {
            let sparse =
                table.presences().iter().filter(|presence| !presence.is_empty()).map(|presence| presence.info());
            for info in table
                .components()
                .chain(sparse)
                .filter(|info| !(info.vtable.can_clone)() && !self.leaves_out_component(info))
            {
                if !missing.contains(&Role::Component(info.name())) {
                    missing.push(Role::Component(info.name()));
                }
            }
        }
        missing.extend(resources.iter().filter(|resource| !resource.can_clone()).map(|&resource| Role::of(resource)));
        if missing.is_empty() { Ok(()) } else { Err(not_clone(&missing)) }
    }

    fn clone_commands(&self, pending: &mut [RecordedBuffer]) -> Result<Vec<RecordedBuffer>> {
        let copy = |value: RawSlice<'_>| {
            let (info, mut copy) = (value.info(), RawVec::new(value.info()));
            let role = Role::Component(info.name());
            match self.copy_rules.left_out_components.get(&info.id) {
                _ if (info.vtable.can_clone)() => checked_clone(role, || copy.push_clones(value))?,
                Some((_, fill)) => checked_clone(role, || fill(&mut copy))?,
                None => return Err(not_clone(&[role])),
            }
            Ok(copy)
        };
        let duplicate = |recorded: &mut RecordedBuffer| {
            let buffer = recorded.buffer.duplicate(&copy).map_err(|error| error.in_system(&recorded.system))?;
            Ok(RecordedBuffer { system: recorded.system.clone(), buffer, failed: None, ..*recorded })
        };
        pending.iter_mut().map(duplicate).collect()
    }
}

fn clone_resources<'a>(resources: impl Iterator<Item = ResourceRef<'a>>) -> Result<Vec<BoxedResource>> {
    let clone = |resource: ResourceRef<'_>| {
        let role = Role::of(resource);
        checked_clone(role, || resource.try_clone())?.ok_or_else(|| not_clone(&[role]))
    };
    resources.map(clone).collect()
}
