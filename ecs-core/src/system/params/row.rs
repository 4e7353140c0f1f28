//! The parameters of a `for_each` system.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::context::{Abort, Context};
use super::events::SenderIndex;
use super::fetch::{ReadOnlySystemParam, SystemParam};
use super::rng::RngIndex;
use super::{Params, RecorderIndex, Res, Single};
use crate::commands::{CommandBuffer, Commands, PlaybackPoint, Tag};
use crate::component::Resource;
use crate::entity::Entity;
use crate::event::{Event, EventWriter};
use crate::query::{Query, QueryBuilder, QueryData, QueryFilter, ReadOnlyQueryData, Run, TableColumns};
use crate::random::Rng;
use crate::simd::{Repeat, Rows};
use crate::util::tuples::for_each_tuple;
use crate::world::Time;

/// What a `#[system(for_each)]` function can take.
///
/// A run of the system is cut into pieces, which may be on different threads, and a piece into runs of rows.
///
/// # Safety
/// It may touch only what it declares: as [`QueryData`] for its own row, and otherwise in ways that all pieces can do
/// at once. It must not use a `Local` or a recorder's main buffer.
#[doc(hidden)]
pub unsafe trait RowParam {
    type Item<'w>;
    type State: Send + Sync + 'static;
    /// What it keeps for the length of one piece.
    type Piece<'w>;
    type Rows<'w>: Rows<Item = Self::Item<'w>>;
    /// How many terms it adds to the system's own query.
    const TERMS: usize = 0;

    fn declare_terms(_: &mut QueryBuilder) {}

    fn declare_state(params: &mut Params) -> Self::State;

    /// # Safety
    /// `state` is what `declare_state` gave for the context's `Params`.
    unsafe fn begin_piece<'w>(state: &'w Self::State, context: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort>;

    /// # Safety
    /// The next columns are those of its terms, in the run's table. The run is this piece's alone. Each item is dead
    /// before the next is taken, and all of them before `piece` is used again.
    unsafe fn rows<'w>(piece: &mut Self::Piece<'w>, columns: &mut TableColumns<'w>, run: Run) -> Self::Rows<'w>;

    /// `number` rises with the piece's rows.
    #[inline(always)]
    fn end_piece(_piece: Self::Piece<'_>, _state: &Self::State, _context: &Context<'_>, _number: usize) {}
}

// SAFETY: only the pieces of a `for_each` system share a context. Its parameters are `RowParam`s, which use neither
// the `UnsafeCell`s in `Params` nor an exclusive reach.
unsafe impl Sync for Context<'_> {}

// SAFETY: query data touches only its own row.
unsafe impl<D: QueryData> RowParam for D {
    type Item<'w> = D::Item<'w>;
    type State = ();
    type Piece<'w> = ();
    type Rows<'w> = D::Slices<'w>;
    const TERMS: usize = D::WIDTH;

    fn declare_terms(builder: &mut QueryBuilder) {
        D::describe(builder);
    }

    fn declare_state(_: &mut Params) {}

    #[inline(always)]
    unsafe fn begin_piece<'w>((): &'w (), _: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort> {
        Ok(())
    }

    #[inline(always)]
    unsafe fn rows<'w>((): &mut Self::Piece<'w>, columns: &mut TableColumns<'w>, run: Run) -> Self::Rows<'w> {
        // SAFETY: as the caller promises.
        unsafe { D::slices(D::locate(columns), run.start(), run.len()) }
    }
}

/// Gives each row its own copy of a parameter that only reads.
macro_rules! repeated_param {
    ($([$($generics:tt)*] $param:ty),*) => {$(
        repeated_param!(@one [$($generics)*] $param => Repeat<<Self as SystemParam>::Item<'w>>, 'w, |piece| Repeat(Clone::clone(piece)));
    )*};
    (@one [$($generics:tt)*] $param:ty => $rows:ty, $w:lifetime, |$piece:ident| $repeat:expr) => {
        #[allow(unsafe_code)]
// SAFETY: it is read-only and no `Local`, so any number of pieces can fetch it at once.
        unsafe impl<$($generics)*> RowParam for $param {
            type Item<'w> = <Self as SystemParam>::Item<'w>;
            type State = <Self as SystemParam>::State;
            type Piece<'w> = <Self as SystemParam>::Item<'w>;
            type Rows<$w> = $rows;

            fn declare_state(params: &mut Params) -> <Self as RowParam>::State {
                fn declare_read_only<P: ReadOnlySystemParam>(params: &mut Params) -> P::State {
                    P::declare(params)
                }
                declare_read_only::<Self>(params)
            }

            #[inline(always)]
            unsafe fn begin_piece<'w>(state: &'w <Self as RowParam>::State, context: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort> {
                // SAFETY: the state is ours, and copies of this parameter do not conflict.
                unsafe { Self::fetch(state, context) }
            }

            #[inline(always)]
            unsafe fn rows<'w>($piece: &mut Self::Piece<'w>, _: &mut TableColumns<'w>, _: Run) -> Self::Rows<'w> {
                $repeat
            }
        }
    };
}
pub(crate) use repeated_param;
/// Gives each row a `Res`. That is not `Clone` itself, so that `res.clone()` clones the resource.
pub struct ResRows<'w, R>(&'w R);

impl<'w, R> Rows for ResRows<'w, R> {
    type Item = Res<'w, R>;

    #[inline(always)]
    unsafe fn row(&mut self, _: usize) -> Res<'w, R> {
        Res(self.0)
    }
}

repeated_param!(@one [R: Resource] Res<'_, R> => ResRows<'w, R>, 'w, |piece| ResRows(piece.0));
repeated_param!(@one [R: Resource] Option<Res<'_, R>> => Option<ResRows<'w, R>>, 'w, |piece| piece.as_ref().map(|resource| ResRows(resource.0)));
repeated_param!(
    [] Time,
    [D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static] Query<'_, D, F>,
    [D: for<'a> ReadOnlyQueryData<Item<'a>: Clone> + 'static, F: QueryFilter + 'static] Single<'_, D, F>,
    [D: for<'a> ReadOnlyQueryData<Item<'a>: Clone> + 'static, F: QueryFilter + 'static] Option<Single<'_, D, F>>
);

/// A piece's command buffer, and the tag that its rows' tags derive from.
pub struct CommandPiece(CommandBuffer, Tag);

pub struct CommandRows<'w, P> {
    buffer: *mut CommandBuffer,
    tag: Tag,
    entities: &'w [Entity],
    point: PhantomData<P>,
}

impl<'w, P> Rows for CommandRows<'w, P> {
    type Item = Commands<'w, P>;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Self::Item {
        // SAFETY: the row exists, and `RowParam::rows` was promised that one item is alive at a time.
        unsafe { Commands::new(&mut *self.buffer, self.tag.for_row(*self.entities.row(index))) }
    }
}

// SAFETY: each piece records into a buffer of its own, and hands that in under a lock.
unsafe impl<P: PlaybackPoint> RowParam for Commands<'_, P> {
    type Item<'w> = Commands<'w, P>;
    type State = RecorderIndex;
    type Piece<'w> = CommandPiece;
    type Rows<'w> = CommandRows<'w, P>;

    fn declare_state(params: &mut Params) -> RecorderIndex {
        params.add_recorder::<P>()
    }

    #[inline]
    unsafe fn begin_piece<'w>(index: &'w RecorderIndex, context: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort> {
        Ok(CommandPiece(CommandBuffer::default(), context.tag(*index)))
    }

    #[inline(always)]
    unsafe fn rows<'w>(piece: &mut Self::Piece<'w>, columns: &mut TableColumns<'w>, run: Run) -> Self::Rows<'w> {
        CommandRows {
            buffer: &raw mut piece.0,
            tag: piece.1,
            entities: &columns.entities()[run.rows()],
            point: PhantomData,
        }
    }

    #[inline]
    fn end_piece(
        CommandPiece(buffer, _): Self::Piece<'_>,
        index: &RecorderIndex,
        context: &Context<'_>,
        number: usize,
    ) {
        if !buffer.is_empty() {
            context.params.recorders[index.get()].pieces.push(number, buffer);
        }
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

pub struct RngRows<'w> {
    key: u64,
    entities: &'w [Entity],
}

impl Rows for RngRows<'_> {
    type Item = Rng;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Rng {
        // SAFETY: the row exists.
        Rng::keyed(self.key, unsafe { self.entities.row(index) }.to_bits())
    }
}

// SAFETY: it reads only the id of its own row.
unsafe impl RowParam for Rng {
    type Item<'w> = Self;
    type State = RngIndex;
    type Piece<'w> = u64;
    type Rows<'w> = RngRows<'w>;

    fn declare_state(params: &mut Params) -> RngIndex {
        Self::declare(params)
    }

    #[inline(always)]
    unsafe fn begin_piece<'w>(index: &'w RngIndex, context: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort> {
        Ok(context.params.random.of(*index))
    }

    #[inline(always)]
    unsafe fn rows<'w>(key: &mut Self::Piece<'w>, columns: &mut TableColumns<'w>, run: Run) -> Self::Rows<'w> {
        RngRows { key: *key, entities: &columns.entities()[run.rows()] }
    }
}

/// All parameters of a `for_each` system, as one. A bare tuple would be query data.
pub struct ParamList<T>(PhantomData<T>);

macro_rules! row_param_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        // SAFETY: each member keeps the rules, and takes its columns in the order in which it declared them.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        unsafe impl<$($T: RowParam),*> RowParam for ParamList<($($T,)*)> {
            type Item<'w> = ($($T::Item<'w>,)*);
            type State = ($($T::State,)*);
            type Piece<'w> = ($($T::Piece<'w>,)*);
            type Rows<'w> = ($($T::Rows<'w>,)*);
            const TERMS: usize = 0 $(+ $T::TERMS)*;

            fn declare_terms(builder: &mut QueryBuilder) {
                $($T::declare_terms(builder);)*
            }

            fn declare_state(params: &mut Params) -> Self::State {
                ($($T::declare_state(params),)*)
            }

            #[inline(always)]
            unsafe fn begin_piece<'w>(state: &'w Self::State, context: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort> {
                // SAFETY: each member gets its own state.
                Ok(unsafe { ($($T::begin_piece(&state.$i, context)?,)*) })
            }

            #[inline(always)]
            unsafe fn rows<'w>(piece: &mut Self::Piece<'w>, columns: &mut TableColumns<'w>, run: Run) -> Self::Rows<'w> {
                // SAFETY: as the caller promises.
                unsafe { ($($T::rows(&mut piece.$i, columns, run),)*) }
            }

            #[inline(always)]
            fn end_piece(piece: Self::Piece<'_>, state: &Self::State, context: &Context<'_>, number: usize) {
                $($T::end_piece(piece.$i, &state.$i, context, number);)*
            }
        }
    };
}
row_param_tuple!();
for_each_tuple!(row_param_tuple);
