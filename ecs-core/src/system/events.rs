//! Event writers and readers as system parameters.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::UnsafeCell;

use super::readers::ReaderState;
use super::{Abort, Context, Params, ReadOnlySystemParam, RowParam, SystemParam, Update};
use crate::access::{Mode, ResourceType};
use crate::error::{Result, catch};
use crate::event::{Event, EventQueue, EventReader, EventWriter};
use crate::jobs::{Pieces, Rows};
use crate::query::{Run, TableColumns};
use crate::util::index::index_type;
use crate::world::World;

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
pub(crate) struct EventPorts {
    senders: Vec<Box<dyn Sender>>,
    pub(super) readers: Vec<ReaderState>,
}

/// What is behind one `EventWriter` parameter.
trait Sender: Any + Send {
    fn queue(&self) -> ResourceType;

    fn open_queue(&self, world: &mut World);

    /// # Safety
    /// The caller has the queue to itself.
    unsafe fn deliver(&mut self, update: Update<'_>);

    fn discard(&mut self);
}

struct Outgoing<E> {
    whole: UnsafeCell<Vec<E>>,
    /// What the pieces of a `for_each` system have sent.
    pieces: Pieces<Vec<E>>,
}

impl<E: Event> Sender for Outgoing<E> {
    fn queue(&self) -> ResourceType {
        ResourceType::of::<EventQueue<E>>()
    }

    fn open_queue(&self, world: &mut World) {
        world.open_event_queue::<E>();
    }

    unsafe fn deliver(&mut self, update: Update<'_>) {
        // Old events are dropped by how many are new, so all pieces arrive as one.
        let sent = self.whole.get_mut();
        self.pieces.drain().for_each(|piece| sent.extend(piece));
        if !sent.is_empty() {
            let queue = update.scope.storage.resources.get_stamped::<EventQueue<E>>(update.scope.now);
            let mut queue = queue.expect("`prepare` opens the queue");
            // SAFETY: as the caller promises.
            unsafe { queue.as_mut() }.append(update.time, update.readers, sent.drain(..));
        }
    }

    fn discard(&mut self) {
        drop((self.pieces.drain(), self.whole.get_mut().drain(..)));
    }
}

impl EventPorts {
    #[inline(always)]
    pub(crate) fn has_writers(&self) -> bool {
        !self.senders.is_empty()
    }

    /// They are written only after the body, so a system may read them too.
    pub(super) fn written_queues(&self) -> impl Iterator<Item = ResourceType> {
        self.senders.iter().map(|sender| sender.queue())
    }

    pub(super) fn has_open_queues(&self, world: &World) -> bool {
        self.written_queues().all(|queue| world.storage().resources.contains(queue.id()))
    }

    #[inline]
    pub(super) fn open_queues(&self, world: &mut World) {
        self.senders.iter().for_each(|sender| sender.open_queue(world));
    }

    /// Moves what was sent into the queues, or drops it if the system failed.
    ///
    /// # Safety
    /// The body has ended, and the system still has the access of its footprint.
    pub(super) unsafe fn submit_output(&mut self, update: Update<'_>, mut outcome: Result) -> Result {
        let succeeded = outcome.is_ok();
        for sender in &mut self.senders {
            outcome = outcome.and(catch("the `Drop` of an event", || {
                if succeeded {
                    // SAFETY: the footprint writes the queue.
                    unsafe { sender.deliver(update) }
                } else {
                    sender.discard()
                }
                Ok(())
            }));
        }
        outcome
    }

    fn add_writer<E: Event>(&mut self) -> SenderIndex {
        self.senders.push(Box::new(Outgoing::<E> { whole: UnsafeCell::default(), pieces: Pieces::default() }));
        SenderIndex::new(self.senders.len() - 1)
    }

    #[inline]
    fn outgoing<E: Event>(&self, index: SenderIndex) -> &Outgoing<E> {
        (&*self.senders[index.get()] as &dyn Any).downcast_ref().expect("a sender keeps its type")
    }
}

// SAFETY: it declares that it reads the queue, and its position is its own.
unsafe impl<E: Event> SystemParam for EventReader<'_, E> {
    type Item<'w> = EventReader<'w, E>;
    type State = ReaderIndex;

    fn declare(params: &mut Params) -> ReaderIndex {
        params.add_resource::<EventQueue<E>>(Mode::Read);
        params.events.readers.push(ReaderState::new(EventQueue::<E>::TYPE));
        ReaderIndex::new(params.events.readers.len() - 1)
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w ReaderIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        let position = context.params.events.readers[index.get()].position.as_ref().expect("the runner is attached");
        // SAFETY: the system has the access that it declared.
        Ok(EventReader::new(unsafe { EventQueue::of(context.scope().storage) }, position))
    }
}

// SAFETY: it declares a read.
unsafe impl<E: Event> ReadOnlySystemParam for EventReader<'_, E> {}

// SAFETY: it touches only its own buffer.
unsafe impl<E: Event> SystemParam for EventWriter<'_, E> {
    type Item<'w> = EventWriter<'w, E>;
    type State = SenderIndex;

    fn declare(params: &mut Params) -> SenderIndex {
        params.events.add_writer::<E>()
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w SenderIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: the buffer is this parameter's alone, and is fetched once.
        Ok(EventWriter { sent: unsafe { &mut *context.params.events.outgoing(*index).whole.get() } })
    }
}

pub struct WriterRows<'w, E>(&'w mut Vec<E>);

impl<'w, E> Rows for WriterRows<'w, E> {
    type Item = EventWriter<'w, E>;

    #[inline(always)]
    unsafe fn row(&mut self, _: usize) -> Self::Item {
        // SAFETY: `RowParam::rows` was promised that one item is alive at a time.
        EventWriter { sent: unsafe { &mut *std::ptr::from_mut(self.0) } }
    }
}

// SAFETY: each piece sends into a buffer of its own, and hands that in under a lock.
unsafe impl<E: Event> RowParam for EventWriter<'_, E> {
    type Item<'w> = EventWriter<'w, E>;
    type State = SenderIndex;
    type Piece<'w> = Vec<E>;
    type Rows<'w> = WriterRows<'w, E>;

    fn declare_state(params: &mut Params) -> SenderIndex {
        params.events.add_writer::<E>()
    }

    #[inline(always)]
    unsafe fn begin_piece<'w>(_: &'w SenderIndex, _: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort> {
        Ok(Vec::new())
    }

    #[inline(always)]
    unsafe fn rows<'w>(piece: &mut Self::Piece<'w>, _: &mut TableColumns<'w>, _: Run) -> Self::Rows<'w> {
        // SAFETY: the rows are dead before the piece is used again.
        WriterRows(unsafe { &mut *std::ptr::from_mut(piece) })
    }

    #[inline]
    fn end_piece(sent: Self::Piece<'_>, index: &SenderIndex, context: &Context<'_>, number: usize) {
        if !sent.is_empty() {
            context.params.events.outgoing(*index).pieces.push(number, sent);
        }
    }
}
