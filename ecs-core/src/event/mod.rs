//! Events: messages that any number of readers each get once, in the order of the in-order run.

mod cursor;
mod queue;
mod reader;
mod verdicts;

use std::any::TypeId;
use std::sync::atomic::Ordering::Relaxed;

use crate::component::StateHasher;
use crate::entity::Entity;
use crate::util::impls::impl_debug;
use crate::world::{Outlet, World, Written};

pub use cursor::EventCursor;
#[cfg(feature = "serde")]
pub(crate) use queue::QueueHeader;
pub(crate) use queue::{EventQueue, Retention};
pub use reader::{EventIter, EventReader};
pub use verdicts::{Cancelled, Confirmed};

/// A message from some systems to others. Derive it; the hidden items are not for use by hand.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Event)] struct Scored(u32);
/// #[derive(Resource)] struct Score(u32);
///
/// #[system]
/// fn shoot(mut goals: EventWriter<Scored>) {
///     goals.send(Scored(3));
/// }
///
/// #[system]
/// fn tally(mut goals: EventReader<Scored>, mut score: ResMut<Score>) {
///     score.0 += goals.read().map(|goal| goal.0).sum::<u32>();
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Score(0));
/// Schedule::new().add((shoot, tally)).run(&mut world)?;
/// assert_eq!(world.resource::<Score>().unwrap().0, 3);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "not an event",
    note = "add `#[derive(Event)]` to a type of your own; wrap any other in a struct that has it"
)]
pub trait Event: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    const IS_VERDICT: bool = false;

    #[doc(hidden)]
    fn outlet() -> Outlet {
        verdicts::predicted::<Self>()
    }

    #[doc(hidden)]
    fn map_entity_fields(&mut self, _map: &mut dyn FnMut(Entity) -> Entity) {}

    #[doc(hidden)]
    fn hash_fields(&self, _hasher: &mut StateHasher) {}

    #[doc(hidden)]
    fn debug_text(&self) -> Option<String> {
        None
    }

    #[doc(hidden)]
    fn cloner() -> Option<fn(&Self) -> Self> {
        None
    }
}

/// Sends events. Readers see them once the system has ended, and never if it fails.
///
/// The rows of a `for_each` system send in row order, on whatever threads they run. See [`Event`] for an example.
pub struct EventWriter<'w, E> {
    pub(crate) sent: &'w mut Vec<E>,
}

impl<'w, E> EventWriter<'w, E> {
    /// A writer that appends to `sent`, to call a system's body in a test. No world gets its events.
    pub fn new(sent: &'w mut Vec<E>) -> Self {
        Self { sent }
    }

    /// Sends one event.
    #[inline]
    pub fn send(&mut self, event: E) {
        self.sent.push(event);
    }

    /// Sends each event, in order.
    #[inline]
    pub fn send_batch(&mut self, events: impl IntoIterator<Item = E>) {
        self.sent.extend(events);
    }

    /// The same writer for a shorter time, to pass by value and go on using afterwards.
    #[inline]
    pub fn reborrow(&mut self) -> EventWriter<'_, E> {
        EventWriter { sent: self.sent }
    }
}

// What the buffer holds depends on how a loop was split, so it is not shown.
impl_debug!([E] EventWriter<'_, E>);

impl World {
    /// Sends an event, once the jobs that use its type have finished.
    #[inline]
    #[track_caller]
    pub fn send_event<E: Event>(&mut self, event: E) {
        self.send_event_batch([event]);
    }

    /// Sends each event, in order.
    #[inline]
    #[track_caller]
    pub fn send_event_batch<E: Event>(&mut self, events: impl IntoIterator<Item = E>) {
        self.note_direct_write(Written::Events(EventQueue::<E>::TYPE, TypeId::of::<E>()));
        self.append_events::<E, false>(events);
    }

    #[inline]
    fn append_events<E: Event, const FOR_VIEW: bool>(&mut self, events: impl IntoIterator<Item = E>) {
        self.open_event_queue::<E, FOR_VIEW>();
        let (queue, time, readers) =
            self.resource_for_sending::<EventQueue<E, FOR_VIEW>>().expect("the queue was just opened");
        // An empty batch must leave no mark, for a checksum would see that.
        let mut events = events.into_iter().peekable();
        if events.peek().is_some() {
            queue.append(time, readers, events);
        }
    }

    /// Sets how long events of one type are kept although no reader waits for them: for at least `frames` frames after
    /// the one in which they were sent, and after that for as long as they are among the `latest`. The defaults are 16
    /// and 1,024.
    #[track_caller]
    pub fn keep_events<E: Event>(&mut self, frames: u32, latest: u32) {
        self.open_event_queue::<E, false>();
        self.note_direct_write(Written::Resource(EventQueue::<E>::TYPE.resource));
        let (queue, ..) = self.resource_for_sending::<EventQueue<E>>().expect("the queue was just opened");
        queue.header.retention = Retention { frames, latest };
    }

    /// While this is on, events wait for a new [`EventCursor`], as they would for a reader that has read none. It
    /// lets a test look at whichever events it likes, after any number of frames.
    pub fn log_events(&mut self, on: bool) {
        self.job_tracker.wait_for_all();
        self.readers().expects_cursors.store(on, Relaxed);
    }

    /// The first call for a type waits for every job.
    #[inline]
    pub(crate) fn open_event_queue<E: Event, const FOR_VIEW: bool>(&mut self) {
        const { assert!(FOR_VIEW || !E::IS_VERDICT, "only the world sends `Confirmed` and `Cancelled`") };
        if self.storage().resources.get::<EventQueue<E, FOR_VIEW>>().is_none() {
            self.insert_unlogged(EventQueue::<E, FOR_VIEW>::default());
        }
    }
}
