//! Recorders that all rows of a parallel loop can use.

use crate::commands::{CommandBuffer, Commands, Tag};
use crate::event::{Event, EventWriter};
use crate::util::tuples::for_each_tuple;

/// What [`ParLoop::with`](super::ParLoop::with) takes: `&mut Commands`, `&mut EventWriter`, or a tuple of such.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot lend `{Self}` to its rows",
    note = "pass `&mut commands`, `&mut event_writer` or a tuple of such; capture what rows only read, and gather results with `fold`",
    note = "a tuple holds up to 16; nest a longer one, as in `((a, b), c)`"
)]
pub trait Lend: Sync + sealed::Sealed {
    /// What one row gets.
    type Item<'row>;

    /// What tells this loop from the recorder's others.
    #[doc(hidden)]
    type Key: Copy + Sync;

    #[doc(hidden)]
    type Buffer: Send + 'static;

    #[doc(hidden)]
    fn begin_loop(&mut self) -> Self::Key;

    #[doc(hidden)]
    fn new_buffer() -> Self::Buffer;

    #[doc(hidden)]
    fn for_row(buffer: &mut Self::Buffer, key: Self::Key, index: usize) -> Self::Item<'_>;

    #[doc(hidden)]
    fn append(&mut self, buffer: Self::Buffer);
}

mod sealed {
    pub trait Sealed {}
}

impl<P> sealed::Sealed for &mut Commands<'_, P> {}
impl<P> Lend for &mut Commands<'_, P> {
    type Item<'row> = Commands<'row, P>;
    type Key = Tag;
    type Buffer = CommandBuffer;

    fn begin_loop(&mut self) -> Tag {
        self.loop_tag()
    }

    fn new_buffer() -> CommandBuffer {
        CommandBuffer::default()
    }

    #[inline(always)]
    fn for_row(buffer: &mut CommandBuffer, tag: Tag, index: usize) -> Self::Item<'_> {
        Commands::new(buffer, tag.for_key(index as u32))
    }

    fn append(&mut self, buffer: CommandBuffer) {
        self.append_piece(buffer);
    }
}

impl<E> sealed::Sealed for &mut EventWriter<'_, E> {}
impl<E: Event> Lend for &mut EventWriter<'_, E> {
    type Item<'row> = EventWriter<'row, E>;
    type Key = ();
    type Buffer = Vec<E>;

    fn begin_loop(&mut self) {}

    fn new_buffer() -> Vec<E> {
        Vec::new()
    }

    #[inline(always)]
    fn for_row(sent: &mut Vec<E>, (): (), _: usize) -> Self::Item<'_> {
        EventWriter { sent }
    }

    fn append(&mut self, sent: Vec<E>) {
        self.send_batch(sent);
    }
}

macro_rules! lend_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T: Lend),*> sealed::Sealed for ($($T,)*) {}
        impl<$($T: Lend),*> Lend for ($($T,)*) {
            type Item<'row> = ($($T::Item<'row>,)*);
            type Key = ($($T::Key,)*);
            type Buffer = ($($T::Buffer,)*);

            fn begin_loop(&mut self) -> Self::Key {
                ($(self.$i.begin_loop(),)*)
            }

            fn new_buffer() -> Self::Buffer {
                ($($T::new_buffer(),)*)
            }

            #[inline(always)]
            fn for_row(buffer: &mut Self::Buffer, key: Self::Key, index: usize) -> Self::Item<'_> {
                ($($T::for_row(&mut buffer.$i, key.$i, index),)*)
            }

            fn append(&mut self, buffer: Self::Buffer) {
                $(self.$i.append(buffer.$i);)*
            }
        }
    };
}
for_each_tuple!(lend_tuple);
