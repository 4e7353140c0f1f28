//! The parameters of a `for_each` system.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::params::RecorderIndex;
use super::resource::ResRows;
use super::{Abort, Context, Params, ReadOnlySystemParam, Res, Single, SystemParam};
use crate::commands::{CommandBuffer, Commands, PlaybackPoint, Tag};
use crate::component::Resource;
use crate::entity::Entity;
use crate::jobs::{Repeat, Rows};
use crate::query::{Query, QueryBuilder, QueryData, QueryFilter, ReadOnlyQueryData, Run, TableColumns};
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
repeated_param!(@one [R: Resource] Res<'_, R> => ResRows<'w, R>, 'w, |piece| ResRows::new(piece));
repeated_param!(@one [R: Resource] Option<Res<'_, R>> => Option<ResRows<'w, R>>, 'w, |piece| piece.as_ref().map(ResRows::new));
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
