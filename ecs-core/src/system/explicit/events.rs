//! The handles with which jobs send and read events.

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::claims::Claims;
use super::handles::{JobContext, safe_handle};
use super::launch::ClosureType;
use super::{SystemState, TablelessHandles};
use crate::access::{Data, DataAccess, Mode};
use crate::error::Result;
use crate::event::{Event, EventQueue, EventWriter};
use crate::jobs::{Job, JobHandle, Jobs};
use crate::storage::Grant;
use crate::system::params::{Outgoing, ReaderIndex, Sender};
use crate::system::system_param;
use crate::util::impls::impl_debug;
use crate::util::index::UniqueId;
use crate::util::lock::lock;
use crate::world::{EventNumber, Position, World};

/// What one job has sent through one handle.
pub(super) struct Outbox {
    sent: Arc<Mutex<dyn Sender>>,
    /// These two need no lock, which must not be held while the world waits for the job.
    queue: Data,
    open_queue: fn(&mut World),
}

/// Gives a job an [`EventWriter`]. See [`SystemState::send_events`].
pub struct SendEvents<E> {
    world: UniqueId,
    /// Made when the handle is given to a job.
    outbox: Option<Arc<Mutex<Outgoing<E>>>>,
}

impl<E> Clone for SendEvents<E> {
    fn clone(&self) -> Self {
        Self { world: self.world, outbox: None }
    }
}

impl_debug!([E] SendEvents<E>);

safe_handle!([E: Event] SendEvents<E> => EventWriter<'a, E>, Vec<E>,
declare |handle, claims| {
    claims.worlds.push((handle.world, type_name::<E>()));
    let queue = Data::Resource(EventQueue::<E>::TYPE.resource);
    let sent = handle.outbox.insert(Arc::default()).clone();
    claims.outboxes.push(Outbox { sent, queue, open_queue: World::open_event_queue::<E, false> });
},
open |_, _| Vec::new(),
item |sent, _| EventWriter { sent },
close |handle, sent, _, number| if let Some(outbox) = handle.outbox.as_ref().filter(|_| !sent.is_empty()) {
    lock(outbox).pieces.push(number, sent);
});

/// The parameter with which a system that takes `&mut SystemState` reads events. It is itself a handle, and gives a job
/// `&[E]`: all that the system has not read yet.
///
/// Each job of one update that gets it, or a clone, sees the same events, and those that the body has sent before
/// scheduling it. They count as read once one has started.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Event)] struct Scored(u32);
/// #[derive(Resource)] struct Score(u32);
///
/// #[system]
/// fn tally(state: &mut SystemState, goals: ReadEvents<Scored>) -> ecs_core::Result {
///     state.schedule((goals, state.write_resource::<Score>()), state.dependency(), |(goals, score)| {
///         score.0 += goals.iter().map(|goal| goal.0).sum::<u32>();
///     })?;
///     Ok(())
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Score(0));
/// world.send_event(Scored(3));
/// world.run_system(tally)?;
/// assert_eq!(world.resource::<Score>().unwrap().0, 3);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct ReadEvents<E> {
    unread: Unread,
    /// Invariant, for a supertype of `E` has another queue, which the job has not claimed.
    event: PhantomData<fn(E) -> E>,
}

/// A reader, and the first event that it had not read when its system's update began.
#[derive(Clone)]
pub(super) struct Unread(pub(super) Arc<Position>, EventNumber);

impl Unread {
    /// Counts the events as read. Fails if some are gone.
    pub(super) fn take(&self, grant: Grant<'_>) -> Result {
        let (Self(position, first), kept) = (self, (self.0.queue.kept)(grant));
        position.move_to(kept.end);
        if (*first).max(position.first_owed) < kept.start { Err(position.queue.loss(None)) } else { Ok(()) }
    }
}

impl<E> Clone for ReadEvents<E> {
    fn clone(&self) -> Self {
        Self { unread: self.unread.clone(), event: PhantomData }
    }
}

impl_debug!([E] ReadEvents<E>);

// It touches nothing but its own position, for which no job of the system is left.
system_param!([E: Event] ReadEvents<E> => ReadEvents<E>, ReaderIndex,
|params| {
    params.has_job_readers = true;
    params.events.add_reader::<E>()
},
|index, context| {
    let position = context.params.events.position(*index);
    Ok(ReadEvents { unread: Unread(position.clone(), position.next()), event: PhantomData })
});

safe_handle!([E: Event] ReadEvents<E> => &'a [E], &'j [E],
    declare |handle, claims| {
        claims.optional.push(DataAccess::everywhere(Data::Resource(EventQueue::<E>::TYPE.resource), Mode::Read));
        claims.readers.push(handle.unread.clone());
    },
    open |handle, job| job.grant.resource::<EventQueue<E>>().map_or(&[], |queue| queue.since(handle.unread.1)),
    item |events, _| events);

impl SystemState<'_> {
    /// A handle that gives a job, also a parallel one, an [`EventWriter`].
    ///
    /// The events arrive once all jobs of this update have succeeded: job by job, and in the order of the rows.
    pub fn send_events<E: Event>(&self) -> SendEvents<E> {
        SendEvents { world: self.world.id(), outbox: None }
    }

    /// Follows the body. If its jobs may send events, one more job waits for them all, and moves those into the queues.
    pub(super) fn deliver_events(&mut self) -> Result {
        if self.outboxes.is_empty() {
            return Ok(());
        }
        let (outboxes, failed, mut claims) =
            (std::mem::take(&mut self.outboxes), self.failed.clone(), Claims::default());
        for &Outbox { queue, open_queue, .. } in &outboxes {
            open_queue(self.world);
            if !claims.delivered.contains(&queue) {
                claims.delivered.push(queue);
            }
        }
        let is_in_world = |job: &&Job| job.executor().id() == self.world.id();
        let after = JobHandle::new(self.jobs.iter().filter(is_in_world).cloned().collect(), Jobs::new());
        let deliver = move |job: &JobContext<'_>| {
            outboxes.iter().filter(|_| !failed.is_set()).for_each(|outbox| lock(&outbox.sent).deliver(job.world));
            Ok(())
        };
        self.name_next_job("deliver events");
        self.submit(None, claims, after, ClosureType::of::<Outbox>(), Box::new(deliver)).map(drop)
    }
}

impl<E: Event> TablelessHandles for SendEvents<E> {}
impl<E: Event> TablelessHandles for ReadEvents<E> {}
