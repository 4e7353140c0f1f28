//! Tokens that name what a job may reach. They hold no pointers, and turn into references only inside the job.
#![allow(unsafe_code)]

use std::any::type_name;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::claims::{Claims, ColumnClaim};
use super::{Chunk, JobData, Lookup, LookupMut};
use crate::access::{Data, DataAccess, Mode, ResourceType};
use crate::commands::{CommandBuffer, TakenFlag};
use crate::component::{Component, ComponentInfo, Resource, assert_in_table, is_split};
use crate::jobs::{JobCost, Pieces, RowCost};
use crate::query::QueryState;
use crate::random::Rng;
use crate::storage::{Grant, WriteGrant};
use crate::util::index::UniqueId;
use crate::util::tuples::for_each_tuple;
use crate::world::JobWorld;

/// What a running job has to work with. It exists only while the job has the access that its handles claimed.
pub struct JobContext<'a> {
    pub(super) grant: Grant<'a>,
    pub(super) world: JobWorld<'a>,
    /// The job's place among those of its system's update.
    pub(super) step: u32,
    pub(super) query: Option<&'a QueryState>,
    pub(super) columns: &'a [ColumnClaim],
    pub(super) costs: &'a Mutex<Costs>,
    /// The pieces' commands, each with the position of its writer.
    pub(super) recorded: Pieces<(usize, CommandBuffer)>,
    /// The flag of the first writer. The others follow.
    pub(super) first_flag: TakenFlag,
}

#[derive(Default)]
pub(super) struct Costs {
    pub(super) job: JobCost,
    pub(super) row: RowCost,
}

/// One call of a job's closure.
#[derive(Clone, Copy)]
pub struct JobCall<'a> {
    pub(super) chunk: Option<Chunk<'a>>,
    /// In a parallel job, a number that no other call has, and that does not depend on the split.
    pub(super) key: Option<u32>,
}

impl<'a> JobCall<'a> {
    #[inline(always)]
    pub(super) fn chunk(self) -> Chunk<'a> {
        self.chunk.expect("only chunk jobs take handles that need a chunk")
    }
}

/// A handle, or a tuple of handles: all that a job can reach.
///
/// # Safety
/// Not for implementing by hand. An item may touch only what `declare` has claimed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handle, or a tuple of up to 16 handles",
    note = "pass `()`, or what `SystemState` and `JobData` give, such as `state.read_handle::<T>()` and `data.write()`; a closure captures other values itself",
    note = "nest a longer tuple, as in `((a, b), c)`"
)]
pub unsafe trait Handles: Send + Sync + 'static {
    /// What the job's closure gets for it.
    type Item<'a>;

    /// What one thread keeps between calls.
    #[doc(hidden)]
    type Piece<'j>;

    #[doc(hidden)]
    fn declare(&mut self, claims: &mut Claims);

    /// Called once by a chunk job, before its pieces.
    ///
    /// # Safety
    /// The job has what was claimed.
    #[doc(hidden)]
    unsafe fn begin(&mut self, _rows: usize) {}

    #[doc(hidden)]
    fn open<'j>(&'j self, job: &'j JobContext<'j>) -> Self::Piece<'j>;

    /// # Safety
    /// The job has what was claimed, and no other call has these rows. Only `ParallelHandles` have several pieces.
    #[doc(hidden)]
    unsafe fn item<'a>(piece: &'a mut Self::Piece<'_>, call: JobCall<'a>) -> Self::Item<'a>;

    #[doc(hidden)]
    #[inline]
    fn close(&self, _piece: Self::Piece<'_>, _job: &JobContext<'_>, _number: usize) {}
}

/// Handles that several threads can use at once.
///
/// # Safety
/// Not for implementing by hand. Items of different calls must not conflict.
#[diagnostic::on_unimplemented(
    message = "a parallel job cannot take `{Self}`",
    note = "a job takes a handle, or a tuple of up to 16 handles; nest a longer one, as in `((a, b), c)`",
    note = "for a handle that every thread would write, use `schedule_chunks` or `schedule`; or give each row its own output with `JobData::write_rows`"
)]
pub unsafe trait ParallelHandles: Handles {}

/// Handles that need no query.
#[diagnostic::on_unimplemented(
    message = "a job without a query cannot take `{Self}`",
    note = "a job takes a handle, or a tuple of up to 16 handles; nest a longer one, as in `((a, b), c)`",
    note = "for a handle to a column, use `schedule_chunks` or `schedule_parallel`; or reach entities with `read_lookup` or `write_lookup`"
)]
pub trait TablelessHandles: Handles {}

/// A handle that gives `&mut Self::Target`: a resource's or a `JobData`'s.
pub trait WriteTarget: TablelessHandles {
    /// The resource, or what the `JobData` holds.
    type Target: 'static;

    #[doc(hidden)]
    fn target<'a>(item: Self::Item<'a>) -> &'a mut Self::Target;
}

/// Declares a `Copy` token for a type in one world.
macro_rules! token {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(UniqueId, PhantomData<fn(T) -> T>);

        impl<T> $name<T> {
            pub(super) fn new(world: UniqueId) -> Self {
                Self(world, PhantomData)
            }

            fn declare_world(&self, claims: &mut Claims) {
                claims.worlds.push((self.0, type_name::<T>()));
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}<{}>", stringify!($name), type_name::<T>())
            }
        }
    )*};
}

token! {
    /// Gives a chunk job `&[T]`.
    ReadHandle;
    /// Gives a chunk job `&mut [T]`.
    WriteHandle;
    /// Gives a job `&T` of a resource.
    ReadResource;
    /// Gives a job `&mut T` of a resource.
    WriteResource;
    /// Gives a job a [`Lookup`].
    ReadLookup;
    /// Gives a job a [`LookupMut`].
    WriteLookup;
}

/// Gives a job `None` where a table lacks the component, or the world the resource.
#[derive(Clone, Copy, Debug)]
pub struct Optional<H>(H);

macro_rules! component_handle {
    ($name:ident, $mode:expr, $slice:ty, $from_raw_parts:path) => {
        impl<T: Component> $name<T> {
            /// A handle for a component that the query does not require.
            pub fn optional(self) -> Optional<Self> {
                Optional(self)
            }

            fn claim(&self, claims: &mut Claims, optional: bool) {
                assert_in_table::<T>();
                const {
                    assert!(
                        !is_split::<T>(),
                        "a split component is stored word by word, so there is no slice of it: use a `for_each` system, or a look-up's `read` and `write`"
                    );
                }
                self.declare_world(claims);
                claims.columns.push(ColumnClaim { component: ComponentInfo::of::<T>(), mode: $mode, optional });
            }
        }

        // SAFETY: it claims the column, and gives only the call's rows of it.
        unsafe impl<T: Component> Handles for Optional<$name<T>> {
            type Item<'a> = Option<$slice>;
            type Piece<'j> = ();

            fn declare(&mut self, claims: &mut Claims) {
                self.0.claim(claims, true);
            }

            fn open(&self, _: &JobContext<'_>) {}

            #[inline(always)]
            unsafe fn item<'a>((): &'a mut (), call: JobCall<'a>) -> Self::Item<'a> {
                let Chunk { grant, part, .. } = call.chunk();
                let first = grant.column::<T>(part.run.table, $mode)?.data().cast::<T>();
                // SAFETY: the rows exist, the job has the column, and no other call has these rows.
                Some(unsafe { $from_raw_parts(first.as_ptr().add(part.run.start()), part.run.len()) })
            }
        }

        // SAFETY: as for the optional one.
        unsafe impl<T: Component> Handles for $name<T> {
            type Item<'a> = $slice;
            type Piece<'j> = ();

            fn declare(&mut self, claims: &mut Claims) {
                self.claim(claims, false);
            }

            fn open(&self, _: &JobContext<'_>) {}

            #[inline(always)]
            unsafe fn item<'a>(piece: &'a mut (), call: JobCall<'a>) -> Self::Item<'a> {
                // SAFETY: as the caller promises.
                unsafe { Optional::<Self>::item(piece, call) }.expect("the query requires the column")
            }
        }

        // SAFETY: calls have different rows.
        unsafe impl<T: Component> ParallelHandles for $name<T> {}
        // SAFETY: calls have different rows.
        unsafe impl<T: Component> ParallelHandles for Optional<$name<T>> {}
    };
}
component_handle!(ReadHandle, Mode::Read, &'a [T], slice::from_raw_parts);
component_handle!(WriteHandle, Mode::Write, &'a mut [T], slice::from_raw_parts_mut);

macro_rules! resource_handle {
    ($name:ident, $mode:expr, $reference:ty, $borrow:ident) => {
        // SAFETY: it claims the resource, in the mode in which it borrows it.
        unsafe impl<R: Resource> Handles for $name<R> {
            type Item<'a> = $reference;
            type Piece<'j> = NonNull<R>;

            fn declare(&mut self, claims: &mut Claims) {
                self.declare_world(claims);
                claims.others.push(DataAccess::everywhere(Data::Resource(ResourceType::of::<R>()), $mode));
            }

            fn open(&self, job: &JobContext<'_>) -> NonNull<R> {
                job.grant.resource_pointer($mode).expect("scheduling found the resource, and removing it waits for us")
            }

            #[inline(always)]
            unsafe fn item<'a>(resource: &'a mut NonNull<R>, _: JobCall<'a>) -> Self::Item<'a> {
                // SAFETY: the job has the resource, and the item borrows the piece.
                unsafe { resource.$borrow() }
            }
        }

        impl<R: Resource> $name<R> {
            /// A handle for a resource that the world may lack.
            pub fn optional(self) -> Optional<Self> {
                Optional(self)
            }
        }

        // SAFETY: as for the one that is not optional.
        unsafe impl<R: Resource> Handles for Optional<$name<R>> {
            type Item<'a> = Option<$reference>;
            type Piece<'j> = Option<NonNull<R>>;

            fn declare(&mut self, claims: &mut Claims) {
                self.0.declare_world(claims);
                claims.optional.push(DataAccess::everywhere(Data::Resource(ResourceType::of::<R>()), $mode));
            }

            fn open(&self, job: &JobContext<'_>) -> Option<NonNull<R>> {
                job.grant.resource_pointer($mode)
            }

            #[inline(always)]
            unsafe fn item<'a>(resource: &'a mut Option<NonNull<R>>, call: JobCall<'a>) -> Self::Item<'a> {
                // SAFETY: as the caller promises.
                resource.as_mut().map(|resource| unsafe { $name::<R>::item(resource, call) })
            }
        }

        impl<R: Resource> TablelessHandles for $name<R> {}
        impl<R: Resource> TablelessHandles for Optional<$name<R>> {}
    };
}
resource_handle!(ReadResource, Mode::Read, &'a R, as_ref);
resource_handle!(WriteResource, Mode::Write, &'a mut R, as_mut);

// SAFETY: it only reads.
unsafe impl<R: Resource> ParallelHandles for ReadResource<R> {}
// SAFETY: it only reads.
unsafe impl<R: Resource> ParallelHandles for Optional<ReadResource<R>> {}

macro_rules! lookup_handle {
    ($name:ident, $mode:expr, $item:ident, |$grant:ident| $make:expr) => {
        // SAFETY: it claims the component in every table, and an item borrows the piece.
        unsafe impl<T: Component> Handles for $name<T> {
            type Item<'a> = $item<'a, T>;
            type Piece<'j> = &'j JobContext<'j>;

            fn declare(&mut self, claims: &mut Claims) {
                self.declare_world(claims);
                claims.others.push(DataAccess::everywhere(Data::Component(ComponentInfo::of::<T>()), $mode));
            }

            fn open<'j>(&'j self, job: &'j JobContext<'j>) -> Self::Piece<'j> {
                job
            }

            #[inline(always)]
            unsafe fn item<'a>(job: &'a mut Self::Piece<'_>, _: JobCall<'a>) -> Self::Item<'a> {
                let $grant = &job.grant;
                $make
            }
        }

        impl<T: Component> TablelessHandles for $name<T> {}
    };
}
lookup_handle!(ReadLookup, Mode::Read, Lookup, |grant| Lookup::new(grant));
lookup_handle!(WriteLookup, Mode::Write, LookupMut, |grant| {
    // SAFETY: the job has every `T`, and this is its only item for those. What that reads borrows it.
    LookupMut(Lookup::new(grant), unsafe { WriteGrant::new(grant) })
});

// SAFETY: it only reads.
unsafe impl<T: Component> ParallelHandles for ReadLookup<T> {}

/// Gives a chunk job one output element for each row. See [`JobData::write_rows`].
#[derive(Debug)]
pub struct RowOutput<E> {
    data: JobData<Vec<E>>,
    /// The vector's elements, once the job has begun.
    first: AtomicPtr<E>,
}

impl<E> RowOutput<E> {
    pub(super) fn new(data: JobData<Vec<E>>) -> Self {
        Self { data, first: AtomicPtr::default() }
    }
}

// SAFETY: it claims the data for writing, and gives each call the elements of its own rows.
unsafe impl<E: Default + Send + Sync + 'static> Handles for RowOutput<E> {
    type Item<'a> = &'a mut [E];
    type Piece<'j> = *mut E;

    fn declare(&mut self, claims: &mut Claims) {
        self.data.declare(claims, Mode::Write);
    }

    unsafe fn begin(&mut self, rows: usize) {
        let mut value = self.data.lock();
        let elements = super::data::unshared(&mut value);
        elements.clear();
        elements.resize_with(rows, E::default);
        self.first = AtomicPtr::new(elements.as_mut_ptr());
    }

    fn open(&self, _: &JobContext<'_>) -> *mut E {
        self.first.load(Relaxed)
    }

    #[inline(always)]
    unsafe fn item<'a>(first: &'a mut *mut E, call: JobCall<'a>) -> &'a mut [E] {
        let chunk = call.chunk();
        // SAFETY: `begin` made an element for each row of the query, and no other call has these rows.
        unsafe { slice::from_raw_parts_mut(first.add(chunk.first_index()), chunk.entities().len()) }
    }
}
// SAFETY: calls have different rows.
unsafe impl<E: Default + Send + Sync + 'static> ParallelHandles for RowOutput<E> {}

/// Declares a handle that safe code can serve, on any number of threads unless it is `serial`:
/// `[generics] type => its item, its piece`, then the bodies of its methods.
/// Whoever calls it vouches that `open` reads only what `declare` has claimed.
macro_rules! safe_handle {
    ([$($generics:tt)*] $type:ty => $($rest:tt)*) => {
        safe_handle!(serial [$($generics)*] $type => $($rest)*);

        #[allow(unsafe_code)]
        // SAFETY: each piece has only shared references, and what it owns.
        unsafe impl<$($generics)*> $crate::system::explicit::ParallelHandles for $type {}
    };
    (
        serial [$($generics:tt)*] $type:ty => $item:ty, $piece:ty,
        declare |$declared:pat_param, $claims:pat_param| $declare:expr,
        open |$opened:pat_param, $job:pat_param| $open:expr,
        item |$kept:pat_param, $call:pat_param| $make:expr
        $(, close |$closed:pat_param, $ended:pat_param, $ending:pat_param, $number:pat_param| $close:expr)?
    ) => {
        #[allow(unsafe_code)]
        // SAFETY: as the macro's caller says.
        unsafe impl<$($generics)*> $crate::system::explicit::Handles for $type {
            type Item<'a> = $item;
            type Piece<'j> = $piece;

            fn declare(&mut self, $claims: &mut Claims) {
                let $declared = self;
                $declare
            }

            fn open<'j>(&'j self, $job: &'j JobContext<'j>) -> Self::Piece<'j> {
                let $opened = self;
                $open
            }

            #[inline(always)]
            unsafe fn item<'a>($kept: &'a mut Self::Piece<'_>, $call: $crate::system::explicit::handles::JobCall<'a>) -> Self::Item<'a> {
                $make
            }

            $(fn close(&self, $ended: Self::Piece<'_>, $ending: &JobContext<'_>, $number: usize) {
                let $closed = self;
                $close
            })?
        }
    };
}
pub(super) use safe_handle;

// Each call gets a fork of its own, by a key that does not depend on how the job is split.
safe_handle!([] Rng => Rng, Rng,
    declare |_, _| (),
    open |rng, job| rng.fork(job.step.into()),
    item |rng, call| rng.fork(call.chunk.map_or(call.key.unwrap_or(0).into(), |chunk| chunk.entities()[0].to_bits())));

impl TablelessHandles for Rng {}

impl<R: Resource> WriteTarget for WriteResource<R> {
    type Target = R;

    fn target<'a>(item: Self::Item<'a>) -> &'a mut R {
        item
    }
}

macro_rules! handles_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        // SAFETY: each member claims what it touches, and scheduling refuses members that conflict.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        unsafe impl<$($T: Handles),*> Handles for ($($T,)*) {
            type Item<'a> = ($($T::Item<'a>,)*);
            type Piece<'j> = ($($T::Piece<'j>,)*);

            fn declare(&mut self, claims: &mut Claims) {
                $(self.$i.declare(claims);)*
            }

            unsafe fn begin(&mut self, rows: usize) {
                // SAFETY: as the caller promises.
                unsafe { $(self.$i.begin(rows);)* }
            }

            #[inline]
            fn open<'j>(&'j self, job: &'j JobContext<'j>) -> Self::Piece<'j> {
                ($(self.$i.open(job),)*)
            }

            #[inline(always)]
            unsafe fn item<'a>(piece: &'a mut Self::Piece<'_>, call: JobCall<'a>) -> Self::Item<'a> {
                // SAFETY: as the caller promises.
                unsafe { ($($T::item(&mut piece.$i, call),)*) }
            }

            #[inline]
            fn close(&self, piece: Self::Piece<'_>, job: &JobContext<'_>, number: usize) {
                $(self.$i.close(piece.$i, job, number);)*
            }
        }
        // SAFETY: every member is.
        unsafe impl<$($T: ParallelHandles),*> ParallelHandles for ($($T,)*) {}
        impl<$($T: TablelessHandles),*> TablelessHandles for ($($T,)*) {}
    };
}
handles_tuple!();
for_each_tuple!(handles_tuple);
