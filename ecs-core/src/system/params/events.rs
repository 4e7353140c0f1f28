//! What is behind a system's event writers and readers.

use std::any::Any;
use std::cell::UnsafeCell;
use std::sync::Arc;

use crate::commands::SMALL_BYTES;
use crate::error::{Result, catch};
use crate::event::{Event, EventQueue};
use crate::jobs::{PieceBuffer, Pieces};
use crate::util::index::index_type;
use crate::world::{EventNumber, JobWorld, Position, QueueType, World};

index_type! {
    /// An event writer's place among those of one system.
    pub SenderIndex
}

index_type! {
    /// An event reader's place among those of one system.
    pub ReaderIndex
}

/// The event writers and readers of one system.
#[derive(Default)]
pub(crate) struct EventParams {
    senders: Vec<Box<dyn Sender>>,
    pub(crate) readers: Vec<ReaderState>,
}

/// What is behind one `EventReader` parameter.
pub(crate) struct ReaderState {
    /// The game's queue for its type.
    pub(crate) declared: &'static QueueType,
    /// The one that it follows, which in a view may be another.
    pub(crate) queue: &'static QueueType,
    /// `None` until the system comes to a world.
    pub(crate) position: Option<Arc<Position>>,
    /// Where a condition's reader was before the latest test.
    pub(crate) before_test: EventNumber,
}

/// What is behind one `EventWriter` parameter.
pub(crate) trait Sender: Any + Send {
    fn queue(&self) -> &'static QueueType;

    fn open_queue(&self, world: &mut World);

    /// Follows the body of the system.
    fn deliver(&mut self, world: JobWorld<'_>);

    fn discard(&mut self);
}

pub(crate) struct Outgoing<E> {
    pub(super) whole: UnsafeCell<Vec<E>>,
    /// What the pieces of a `for_each` system or of a job have sent.
    pub(crate) pieces: Pieces<Vec<E>>,
    /// Whether the latest run sent many.
    pub(super) was_large: bool,
}

impl<E> Default for Outgoing<E> {
    fn default() -> Self {
        Self { whole: UnsafeCell::default(), pieces: Pieces::default(), was_large: false }
    }
}

impl<E> PieceBuffer for Vec<E> {
    fn is_unused(&self) -> bool {
        self.is_empty()
    }

    fn is_worth_keeping(&self) -> bool {
        (1..=SMALL_BYTES).contains(&(self.capacity() * size_of::<E>()))
    }

    fn append(&mut self, later: &mut Self) {
        Self::append(self, later);
    }
}

impl EventParams {
    #[inline(always)]
    pub(crate) fn has_writers(&self) -> bool {
        !self.senders.is_empty()
    }

    /// The queues are written only after the body, so a system may read them too.
    pub(crate) fn written_queues(&self) -> impl Iterator<Item = &'static QueueType> {
        self.senders.iter().map(|sender| sender.queue())
    }

    pub(crate) fn has_open_queues(&self, world: &World) -> bool {
        self.written_queues().all(|queue| world.storage().resources.contains(queue.resource.id()))
    }

    #[inline]
    pub(crate) fn open_queues(&self, world: &mut World) {
        self.senders.iter().for_each(|sender| sender.open_queue(world));
    }

    /// Moves what was sent into the queues, or drops it if the system failed.
    pub(crate) fn submit_output(&mut self, world: JobWorld<'_>, mut outcome: Result) -> Result {
        let succeeded = outcome.is_ok();
        for sender in &mut self.senders {
            outcome = outcome.and(catch("the `Drop` of an event", || {
                if succeeded {
                    sender.deliver(world)
                } else {
                    sender.discard()
                }
                Ok(())
            }));
        }
        outcome
    }

    pub(crate) fn add_reader<E: Event>(&mut self) -> ReaderIndex {
        let queue = EventQueue::<E>::TYPE;
        self.readers.push(ReaderState { declared: queue, queue, position: None, before_test: EventNumber(0) });
        ReaderIndex::new(self.readers.len() - 1)
    }

    #[inline]
    pub(crate) fn position(&self, index: ReaderIndex) -> &Arc<Position> {
        self.readers[index.get()].position.as_ref().expect("the runner is attached")
    }

    pub(super) fn add_writer<E: Event>(&mut self) -> SenderIndex {
        self.senders.push(Box::<Outgoing<E>>::default());
        SenderIndex::new(self.senders.len() - 1)
    }

    #[inline]
    pub(super) fn outgoing<E: Event>(&self, index: SenderIndex) -> &Outgoing<E> {
        (&*self.senders[index.get()] as &dyn Any).downcast_ref().expect("a sender keeps its type")
    }
}
