//! The parameters of a `for_each` system.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::context::{Abort, Context};
use super::fetch::{ReadOnlySystemParam, SystemParam};
use super::{Params, Res, Single};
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
    /// What the parameter keeps for the length of one piece.
    type Piece<'w>;
    type Rows<'w>: Rows<Item = Self::Item<'w>>;
    /// How many terms it adds to the system's own query.
    const TERMS: usize = 0;
    /// As for `QueryData`.
    const TESTS_ROWS: bool = false;
    /// Whether it is a query, in which the rows may look their ids up.
    const LOOKS_UP: bool = false;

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
    type Rows<'w> = D::Rows<'w>;
    const TERMS: usize = D::WIDTH;
    const TESTS_ROWS: bool = D::TESTS_ROWS;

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
        unsafe { D::rows(D::locate(columns), run.start(), run.len()) }
    }
}

/// Gives each row its own copy of a parameter that only reads.
macro_rules! repeated_param {
    ($([$($generics:tt)*] $param:ty),*) => {$(
        repeated_param!(@one [$($generics)*] $param => Repeat<<Self as SystemParam>::Item<'w>>, 'w, |piece| Repeat(Clone::clone(piece)));
    )*};
    (@one [$($generics:tt)*] $param:ty => $rows:ty, $w:lifetime, |$piece:ident| $repeat:expr $(, $looks_up:item)?) => {
        #[allow(unsafe_code)]
        // SAFETY: the parameter is read-only and no `Local`, so any number of pieces can fetch it at once.
        unsafe impl<$($generics)*> RowParam for $param {
            type Item<'w> = <Self as SystemParam>::Item<'w>;
            type State = <Self as SystemParam>::State;
            type Piece<'w> = <Self as SystemParam>::Item<'w>;
            type Rows<$w> = $rows;
            $($looks_up)?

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
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, _: usize) -> Res<'w, R> {
        Res(self.0)
    }
}

repeated_param!(@one [R: Resource] Res<'_, R> => ResRows<'w, R>, 'w, |piece| ResRows(piece.0));
repeated_param!(@one [R: Resource] Option<Res<'_, R>> => Option<ResRows<'w, R>>, 'w, |piece| piece.as_ref().map(|resource| ResRows(resource.0)));
repeated_param!(@one [D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static] Query<'_, D, F> => Repeat<Query<'w, D, F>>, 'w,
    |piece| Repeat(piece.clone()), const LOOKS_UP: bool = true;);
repeated_param!(
    [] Time,
    [D: for<'a> ReadOnlyQueryData<Item<'a>: Clone> + 'static, F: QueryFilter + 'static] Single<'_, D, F>,
    [D: for<'a> ReadOnlyQueryData<Item<'a>: Clone> + 'static, F: QueryFilter + 'static] Option<Single<'_, D, F>>
);

/// Gives each row its own view of what its piece keeps, such as a buffer.
pub struct PieceRows<'w, P, T> {
    piece: *mut P,
    entities: &'w [Entity],
    item: PhantomData<T>,
}

/// Declares a parameter for which each piece keeps a `$piece`. Its rows use that in turn, and `end` submits what they
/// have recorded under a lock.
macro_rules! piece_param {
    (
        [$($generics:tt)*] $param:ty => $item:ty, $piece:ty,
        begin |$index:pat_param, $context:pat_param| $begin:expr,
        row |$kept:ident, $entity:pat_param| $row:expr,
        end |$ended:pat_param, $number:pat_param| $end:expr
    ) => {
        impl<'w, $($generics)*> Rows for PieceRows<'w, $piece, $item> {
            type Item = $item;
            type Stage = ();

            #[inline(always)]
            unsafe fn row(&mut self, index: usize) -> $item {
                // SAFETY: the row exists, and `RowParam::rows` was promised that one item is alive at a time.
                let ($kept, $entity) = unsafe { (&mut *self.piece, *self.entities.row(index)) };
                $row
            }
        }

        // SAFETY: each piece uses only what it keeps itself, and the id of each row.
        unsafe impl<$($generics)*> RowParam for $param {
            type Item<'w> = $item;
            type State = <Self as SystemParam>::State;
            type Piece<'w> = $piece;
            type Rows<'w> = PieceRows<'w, $piece, $item>;

            fn declare_state(params: &mut Params) -> <Self as RowParam>::State {
                Self::declare(params)
            }

            #[inline]
            #[allow(unused_variables, reason = "`begin` and `end` share the names")]
            unsafe fn begin_piece<'w>($index: &'w <Self as RowParam>::State, $context: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort> {
                Ok($begin)
            }

            #[inline(always)]
            unsafe fn rows<'w>(piece: &mut Self::Piece<'w>, columns: &mut TableColumns<'w>, run: Run) -> Self::Rows<'w> {
                PieceRows { piece, entities: &columns.entities()[run.rows()], item: PhantomData }
            }

            #[inline]
            #[allow(unused_variables, reason = "`begin` and `end` share the names")]
            fn end_piece($ended: Self::Piece<'_>, $index: &<Self as RowParam>::State, $context: &Context<'_>, $number: usize) {
                $end
            }
        }
    };
}

piece_param!([P: PlaybackPoint] Commands<'_, P> => Commands<'w, P>, (CommandBuffer, Tag),
    begin |index, context| (context.params.recorders[index.get()].pieces.begin(), context.tag(*index)),
    row |piece, entity| Commands::new(&mut piece.0, piece.1.for_row(entity)),
    end |(buffer, _), number| context.params.recorders[index.get()].pieces.end(number, buffer));

piece_param!([E: Event] EventWriter<'_, E> => EventWriter<'w, E>, Vec<E>,
    begin |index, context| context.params.events.outgoing(*index).pieces.begin(),
    row |sent, _| EventWriter { sent },
    end |sent, number| context.params.events.outgoing(*index).pieces.end(number, sent));

piece_param!([] Rng => Rng, u64,
    begin |index, context| context.params.random.of(*index),
    row |key, entity| Rng::keyed(*key, entity.to_bits()),
    end |_, _| ());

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
            const TESTS_ROWS: bool = false $(|| $T::TESTS_ROWS)*;
            const LOOKS_UP: bool = false $(|| $T::LOOKS_UP)*;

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
