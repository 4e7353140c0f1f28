//! The parameters of a system whose body is one job.
#![allow(unsafe_code)]

use std::any::type_name;

use super::context::{Abort, Context};
use super::events::{Outgoing, ReaderIndex, ReaderState, Sender, SenderIndex};
use super::host::{Host, LENT, not_lent};
use super::query_set::{Queries, QuerySet};
use super::rng::RngIndex;
use super::{Exclusive, Local, LocalIndex, Params, QueryIndex, RecorderIndex, Res, ResMut, Single};
use crate::access::{Mode, ResourceType};
use crate::commands::{Commands, PlaybackPoint};
use crate::component::Resource;
use crate::component::probe::Probe;
use crate::event::{Event, EventQueue, EventReader, EventWriter};
use crate::parallel::Threads;
use crate::query::{Description, Query, QueryData, QueryFilter, ReadOnlyQueryData};
use crate::random::Rng;
use crate::storage::missing_resource;
use crate::system::explicit::SystemState;
use crate::util::tuples::for_each_tuple;
use crate::world::{JobWorld, Time, World};

/// What a `#[system]` function can take. Its type alone says what the system reads and writes.
///
/// # Safety
/// Not for implementing by hand. `fetch` may touch only what `declare` has declared.
#[diagnostic::on_unimplemented(
    message = "a system cannot take `{Self}`",
    label = "not a system parameter",
    note = "take components through `Query<&T>`, or as `&T` under `#[system(for_each)]`; take a type with `#[derive(Resource)]` as `Res<R>` or `ResMut<R>`",
    note = "take the whole world as `&mut World`; mark a value that is given when the system is made with `#[arg]`"
)]
pub unsafe trait SystemParam {
    /// The same type, for the length of one run.
    #[doc(hidden)]
    type Item<'w>;

    /// What it needs to find its share of the `Params` again.
    #[doc(hidden)]
    type State: Send + Sync + 'static;

    /// How many `Local`s it declares.
    #[doc(hidden)]
    const __LOCALS: usize = 0;

    #[doc(hidden)]
    fn declare(params: &mut Params) -> Self::State;

    /// # Safety
    /// `state` is what `declare` gave for the context's `Params`, and is fetched once in this run.
    #[doc(hidden)]
    unsafe fn fetch<'w>(state: &'w Self::State, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort>;
}

/// A parameter that changes nothing in the world, so that a run condition may take it.
///
/// # Safety
/// Not for implementing by hand. It may declare only reads and `Local`s.
#[diagnostic::on_unimplemented(
    message = "a run condition cannot take `{Self}`",
    note = "a condition only reads: use `Res`, a read-only `Query`, `Time` or `Local`"
)]
pub unsafe trait ReadOnlySystemParam: SystemParam {
    /// The derive defines this, so that its `unsafe impl` fits no other trait that is given this name, such as `Sync`.
    #[doc(hidden)]
    const IS_READ_ONLY_PARAM: () = ();
}

/// A body together with the fetching of its parameters. It must be given a context for the `Params` made with it.
pub struct SystemFn(pub(crate) Box<dyn FnMut(&Context<'_>) -> Result<(), Abort> + Send>);

pub(crate) fn bind<P: SystemParam>(
    mut body: impl for<'w> FnMut(P::Item<'w>) -> Result<(), Abort> + Send + 'static,
) -> (Params, SystemFn) {
    let mut params = Params::default();
    let state = P::declare(&mut params);
    // SAFETY: a runner keeps the two together, and calls this once for each context.
    (params, SystemFn(Box::new(move |context| body(unsafe { P::fetch(&state, context) }?))))
}

/// Lets a macro count the `Local`s in a parameter, with no second error if the type is none.
#[doc(hidden)]
pub trait ProbeLocalCount {
    #[inline(always)]
    fn __local_count(&self) -> usize {
        0
    }
}

impl<P: SystemParam> ProbeLocalCount for Probe<P> {
    #[inline(always)]
    fn __local_count(&self) -> usize {
        P::__LOCALS
    }
}

impl<T> ProbeLocalCount for &Probe<T> {}

/// Declares a parameter that safe code makes from another one. The block after `declaring` adds to the declaration.
macro_rules! derived_param {
    (read_only [] $param:ty => $item:ty, |$value:ident: $inner:ty| $make:expr) => {
        derived_param!([] $param => $item, |$value: $inner| $make);

        #[allow(unsafe_code)]
        // SAFETY: the bound proves that the inner parameter only reads.
        unsafe impl ReadOnlySystemParam for $param where $inner: ReadOnlySystemParam {}
    };
    ([$($generics:tt)*] $param:ty => $item:ty, |$value:ident: $inner:ty| $make:expr $(, declaring |$params:ident| $more:expr)?) => {
        #[allow(unsafe_code)]
        // SAFETY: the parameter touches only what the inner one lends it.
        unsafe impl<$($generics)*> $crate::system::SystemParam for $param {
            type Item<'w> = $item;
            type State = <$inner as $crate::system::SystemParam>::State;

            fn declare(params: &mut $crate::system::Params) -> Self::State {
                $(let $params = &mut *params; $more;)?
                <$inner as $crate::system::SystemParam>::declare(params)
            }

            #[inline]
            unsafe fn fetch<'w>(
                state: &'w Self::State,
                context: &'w $crate::system::Context<'w>,
            ) -> Result<Self::Item<'w>, $crate::system::Abort> {
                // SAFETY: as the caller promises.
                let $value = unsafe { <$inner as $crate::system::SystemParam>::fetch(state, context) }?;
                $make
            }
        }
    };
}
pub(crate) use derived_param;

// SAFETY: it declares the query that it makes.
unsafe impl<D: QueryData + 'static, F: QueryFilter + 'static> SystemParam for Query<'_, D, F> {
    type Item<'w> = Query<'w, D, F>;
    type State = QueryIndex;

    fn declare(params: &mut Params) -> QueryIndex {
        params.add_query(Description::of::<D, F>(), true)
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w QueryIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: the runner has checked and refreshed this state, and has its access for the run.
        Ok(unsafe { Query::new(&context.params.queries[index.get()], context.grant()) })
    }
}
// SAFETY: it touches only its own slot.
unsafe impl<T: Default + Send + 'static> SystemParam for Local<'_, T> {
    type Item<'w> = Local<'w, T>;
    type State = LocalIndex;
    const __LOCALS: usize = 1;

    fn declare(params: &mut Params) -> LocalIndex {
        params.add_local::<T>()
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w LocalIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: the slot is this parameter's alone, and is fetched once.
        let slot = unsafe { &mut *context.params.locals[index.get()].get() };
        Ok(Local(slot.downcast_mut::<Option<T>>().expect("a slot keeps its type").get_or_insert_default()))
    }
}
// SAFETY: it is a copy.
unsafe impl SystemParam for Time {
    type Item<'w> = Self;
    type State = ();

    fn declare(params: &mut Params) {
        params.takes_time = true;
    }

    #[inline]
    unsafe fn fetch<'w>((): &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        Ok(*context.time)
    }
}
// SAFETY: it touches no data.
unsafe impl SystemParam for Threads<'_> {
    type Item<'w> = Threads<'w>;
    type State = ();

    fn declare(params: &mut Params) {
        params.takes_threads = true;
    }

    #[inline]
    unsafe fn fetch<'w>((): &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        Ok(Threads(context.grant().workers))
    }
}
// SAFETY: it touches only its own buffer.
unsafe impl<P: PlaybackPoint> SystemParam for Commands<'_, P> {
    type Item<'w> = Commands<'w, P>;
    type State = RecorderIndex;

    fn declare(params: &mut Params) -> RecorderIndex {
        params.add_recorder::<P>()
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w RecorderIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: the buffer is this parameter's alone, and is fetched once.
        let buffer = unsafe { &mut *context.params.recorders[index.get()].buffer.get() };
        Ok(Commands::new(buffer, context.tag(*index)))
    }
}

derived_param!([D: QueryData + 'static, F: QueryFilter + 'static] Option<Single<'_, D, F>> => Option<Single<'w, D, F>>,
    |query: Query<'static, D, F>| Ok(Single::of(query)?));
derived_param!([D: QueryData + 'static, F: QueryFilter + 'static] Single<'_, D, F> => Single<'w, D, F>,
    |query: Query<'static, D, F>| Single::of(query)?.ok_or(Abort::Skip), declaring |params| params.may_skip = true);

// SAFETY: its queries touch nothing until `get` lends one, which borrows them all.
unsafe impl<Q: Queries> SystemParam for QuerySet<Q> {
    type Item<'w> = QuerySet<Q::Item<'w>>;
    type State = Q::State;

    fn declare(params: &mut Params) -> Q::State {
        let first = params.queries.len();
        let state = Q::declare(params);
        params.query_sets.push(first..params.queries.len());
        state
    }

    #[inline]
    unsafe fn fetch<'w>(state: &'w Q::State, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: as the caller promises.
        unsafe { Q::fetch(state, context) }.map(QuerySet)
    }
}

macro_rules! resource_param {
    ($name:ident, $mode:expr, $borrow:ident) => {
        // SAFETY: it declares the resource, in the mode in which it borrows it.
        unsafe impl<R: Resource> SystemParam for Option<$name<'_, R>> {
            type Item<'w> = Option<$name<'w, R>>;
            type State = ();

            fn declare(params: &mut Params) {
                params.add_resource::<R>($mode);
            }

            #[inline]
            #[allow(unused_mut, reason = "only `ResMut` needs it")]
            unsafe fn fetch<'w>((): &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
                // SAFETY: the system has the access that it declared, and no other parameter of it conflicts.
                Ok(context.grant().resource_pointer::<R>($mode).map(|mut resource| $name(unsafe { resource.$borrow() })))
            }
        }

        derived_param!([R: Resource] $name<'_, R> => $name<'w, R>,
            |found: Option<$name<'static, R>>| found.ok_or_else(|| missing_resource(type_name::<R>()).into()));
    };
}
resource_param!(Res, Mode::Read, as_ref);
resource_param!(ResMut, Mode::Write, as_mut);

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
        Ok(EventReader::new(context.grant().resource(), position))
    }
}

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

impl<E: Event> Sender for Outgoing<E> {
    fn queue(&self) -> ResourceType {
        ResourceType::of::<EventQueue<E>>()
    }

    fn open_queue(&self, world: &mut World) {
        world.open_event_queue::<E>();
    }

    fn deliver(&mut self, world: JobWorld<'_>) {
        // Old events are dropped by how many are new, so all pieces arrive as one.
        let sent = self.whole.get_mut();
        self.pieces.drain().for_each(|piece| sent.extend(piece));
        if !sent.is_empty() {
            let mut queue =
                world.grant.resource_pointer::<EventQueue<E>>(Mode::Write).expect("`prepare` opens the queue");
            // SAFETY: the grant covers the queue, and the body, which may have read it, has ended.
            unsafe { queue.as_mut() }.append(world.time, world.readers, sent.drain(..));
        }
    }

    fn discard(&mut self) {
        drop((self.pieces.drain(), self.whole.get_mut().drain(..)));
    }
}

// SAFETY: it is a copy.
unsafe impl SystemParam for Rng {
    type Item<'w> = Self;
    type State = RngIndex;

    fn declare(params: &mut Params) -> RngIndex {
        params.random.parameters += 1;
        RngIndex::new(params.random.parameters - 1)
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w RngIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        Ok(Self::new(context.params.random.of(*index)))
    }
}

// SAFETY: the value is not in the world, and is borrowed through a `RefCell` of the thread that lent it.
unsafe impl<T: 'static> SystemParam for Option<Host<'_, T>> {
    type Item<'w> = Option<Host<'w, T>>;
    type State = ();

    fn declare(params: &mut Params) {
        params.pin_to_main_thread();
        // The users of a value then take their turns in update order.
        params.add_resource::<Host<'static, T>>(Mode::Write);
    }

    unsafe fn fetch<'w>((): &'w (), _: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: `lend` is further up this thread's stack, so it keeps the values until the system has returned. A
        // system cannot keep its parameters, and never sees the reference whose lifetime was erased.
        Ok(Host::find(LENT.get().map_or(&[][..], |lent| unsafe { lent.as_ref() }))?)
    }
}

derived_param!([T: 'static] Host<'_, T> => Host<'w, T>,
    |found: Option<Host<'static, T>>| found.ok_or_else(|| not_lent(type_name::<T>()).into()));

macro_rules! exclusive_param {
    ($param:ty => $item:ty, $kind:expr) => {
        // SAFETY: it declares that it takes everything.
        unsafe impl SystemParam for $param {
            type Item<'w> = $item;
            type State = ();

            fn declare(params: &mut Params) {
                params.exclusives.push($kind);
            }

            unsafe fn fetch<'w>((): &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
                // SAFETY: the runner lends a value of this kind to the one parameter that declared it. The body works for
                // every `'w`, so it cannot put a shorter-lived value in its place.
                Ok(unsafe { context.exclusive($kind).as_mut() })
            }
        }
    };
}
exclusive_param!(&mut World => &'w mut World, Exclusive::World);
exclusive_param!(&mut SystemState<'_> => &'w mut SystemState<'w>, Exclusive::SystemState);

macro_rules! read_only_params {
    ($([$($generics:tt)*] $param:ty;)*) => {$(
        // SAFETY: each parameter in the list below declares only reads and `Local`s.
        unsafe impl<$($generics)*> ReadOnlySystemParam for $param {}
    )*};
}
read_only_params! {
    [D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static] Query<'_, D, F>;
    [D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static] Single<'_, D, F>;
    [D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static] Option<Single<'_, D, F>>;
    [R: Resource] Res<'_, R>;
    [R: Resource] Option<Res<'_, R>>;
    [E: Event] EventReader<'_, E>;
    [T: Default + Send + 'static] Local<'_, T>;
    [] Time;
    [] Threads<'_>;
}

macro_rules! param_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        // SAFETY: each member declares what it fetches.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        unsafe impl<$($T: SystemParam),*> SystemParam for ($($T,)*) {
            type Item<'w> = ($($T::Item<'w>,)*);
            type State = ($($T::State,)*);
            const __LOCALS: usize = 0 $(+ $T::__LOCALS)*;

            fn declare(params: &mut Params) -> Self::State {
                ($($T::declare(params),)*)
            }

            #[inline]
            unsafe fn fetch<'w>(state: &'w Self::State, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
                // SAFETY: each member gets its own state, once.
                Ok(unsafe { ($($T::fetch(&state.$i, context)?,)*) })
            }
        }
        // SAFETY: every member only reads.
        unsafe impl<$($T: ReadOnlySystemParam),*> ReadOnlySystemParam for ($($T,)*) {}
    };
}
param_tuple!();
for_each_tuple!(param_tuple);
