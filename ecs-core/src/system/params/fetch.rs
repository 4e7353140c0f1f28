//! The parameters of a system whose body is one job.
#![allow(unsafe_code)]

use std::any::type_name;

use super::context::{Abort, Context};
use super::events::{Outgoing, ReaderIndex, Sender, SenderIndex};
use super::host::{Host, LENT, not_lent};
use super::query_set::{Queries, QuerySet};
use super::rng::RngIndex;
use super::{Exclusive, Local, LocalIndex, Params, QueryIndex, RecorderIndex, Res, ResMut, Single};
use crate::access::{Mode, ResourceType};
use crate::commands::{Commands, PlaybackPoint, SMALL_BYTES};
use crate::component::Resource;
use crate::component::probe::Probe;
use crate::event::{Event, EventQueue, EventReader, EventWriter};
use crate::parallel::Threads;
use crate::query::{Description, Query, QueryData, QueryFilter, ReadOnlyQueryData};
use crate::random::Rng;
use crate::storage::missing_resource;
use crate::system::explicit::SystemState;
use crate::util::tuples::for_each_tuple;
use crate::world::{JobWorld, QueueType, Time, World};

/// What a `#[system]` function can take. Its type alone says what the system reads and writes.
///
/// A struct of parameters can derive it:
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Enemy;
///
/// #[derive(SystemParam)]
/// struct Spawner<'w> { enemies: Query<'w, &'static Enemy>, commands: Commands<'w> }
///
/// #[system]
/// fn keep_one_enemy(mut spawner: Spawner) {
///     if spawner.enemies.is_empty() {
///         spawner.commands.spawn(Enemy);
///     }
/// }
///
/// let mut world = World::new();
/// world.run_system(keep_one_enemy)?;
/// assert_eq!(world.len(), 1);
/// # Ok::<(), ecs_core::Error>(())
/// ```
///
/// # Safety
/// Not for implementing by hand. `fetch` may touch only what `declare` has declared.
#[diagnostic::on_unimplemented(
    message = "a system cannot take `{Self}`",
    label = "not a system parameter",
    note = "take components through `Query<&T>`, or as `&T` under `#[system(for_each)]`; take a type with `#[derive(Resource)]` as `Res<R>` or `ResMut<R>`",
    note = "take the whole world as `&mut World`, and `Time` and `Rng` by value; mark a value that is given when the system is made with `#[arg]`",
    note = "a tuple holds up to 16; nest a longer one, as in `((a, b), c)`"
)]
pub unsafe trait SystemParam {
    /// The same type, for the length of one run.
    #[doc(hidden)]
    type Item<'w>;

    /// What the parameter needs to find its share of the `Params` again.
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

/// Implements `SystemParam`: `[generics] type => its item, its state`, then the bodies of `declare` and `fetch`.
/// Whoever calls it vouches that the two agree.
macro_rules! system_param {
    (
        [$($generics:tt)*] $param:ty => $item:ty, $state:ty, $(locals = $locals:expr,)?
        |$params:ident| $declare:expr,
        |$index:pat_param, $context:pat_param| $fetch:expr
    ) => {
        #[allow(unsafe_code)]
        // SAFETY: as the macro's caller says.
        unsafe impl<$($generics)*> $crate::system::SystemParam for $param {
            type Item<'w> = $item;
            type State = $state;
            $(const __LOCALS: usize = $locals;)?

            fn declare($params: &mut $crate::system::Params) -> $state {
                $declare
            }

            #[inline]
            unsafe fn fetch<'w>(
                $index: &'w $state,
                $context: &'w $crate::system::Context<'w>,
            ) -> Result<Self::Item<'w>, $crate::system::Abort> {
                $fetch
            }
        }
    };
}
pub(crate) use system_param;

/// Declares a parameter that safe code makes from another one, so that it touches only what that one lends it.
macro_rules! derived_param {
    (read_only [$($generics:tt)*] $param:ty => $item:ty, |$value:ident: $inner:ty| $make:expr) => {
        derived_param!([$($generics)*] $param => $item, |$value: $inner| $make);

        #[allow(unsafe_code)]
        // SAFETY: the bound proves that the inner parameter only reads.
        unsafe impl<$($generics)*> ReadOnlySystemParam for $param where $inner: ReadOnlySystemParam {}
    };
    ([$($generics:tt)*] $param:ty => $item:ty, $(may_skip = $skips:expr,)? |$value:ident: $inner:ty| $make:expr) => {
        $crate::system::system_param!([$($generics)*] $param => $item, <$inner as $crate::system::SystemParam>::State,
            |params| {
                $(params.may_skip = $skips;)?
                <$inner as $crate::system::SystemParam>::declare(params)
            },
            |state, context| {
                // SAFETY: the state is the inner parameter's, and is fetched once.
                let $value = unsafe { <$inner as $crate::system::SystemParam>::fetch(state, context) }?;
                $make
            });
    };
}
pub(crate) use derived_param;

/// Declares a parameter that only lends what its watch has found, so that conditions and `for_each` systems can take it.
macro_rules! watch_param {
    ([$($generics:tt)*] $param:ty => $item:ty, $watch:ty, |$found:ident| $make:expr) => {
        $crate::system::system_param!([$($generics)*] $param => $item, $crate::system::WatchIndex,
            |params| params.add_watch(<$watch>::default()),
            |index, context| {
                let $found = context.params.watch::<$watch>(*index);
                Ok($make)
            });

        #[allow(unsafe_code)]
        // SAFETY: a watch only reads, and is not changed during a run.
        unsafe impl<$($generics)*> $crate::system::ReadOnlySystemParam for $param {}

        // A `for_each` system refuses it only for what it watches, so the error should be about that.
        impl<$($generics)*> $crate::system::misuse::RowParameter for $param {}

        const _: () = {
            use $crate::query::{Run, TableColumns};
            use $crate::simd::Repeat;
            use $crate::system::{Abort, Context, Params, ReadOnlySystemParam, RowParam, SystemParam, repeated_param};

            repeated_param!([$($generics)*] $param);
        };
    };
}
pub(crate) use watch_param;

system_param!([D: QueryData + 'static, F: QueryFilter + 'static] Query<'_, D, F> => Query<'w, D, F>, QueryIndex,
    |params| params.add_query(Description::of::<D, F>(), true),
    // SAFETY: the runner has checked and refreshed this state, and has its access for the run.
    |index, context| Ok(unsafe { Query::new(&context.params.queries[index.get()], context.grant()) }));

derived_param!([D: QueryData + 'static, F: QueryFilter + 'static] Option<Single<'_, D, F>> => Option<Single<'w, D, F>>,
    |query: Query<'static, D, F>| Ok(Single::of(query)?));

derived_param!([D: QueryData + 'static, F: QueryFilter + 'static] Single<'_, D, F> => Single<'w, D, F>, may_skip = true,
    |query: Query<'static, D, F>| Single::of(query)?.ok_or(Abort::Skip(Some(type_name::<Single<'static, D, F>>))));

system_param!([Q: Queries + SystemParam] QuerySet<Q> => QuerySet<Q::Item<'w>>, Q::State,
    |params| {
        let (first, state) = (params.queries.len(), Q::declare(params));
        params.query_sets.push(first..params.queries.len());
        state
    },
    // SAFETY: the queries may conflict, but touch nothing until `get` lends one, which borrows them all.
    |state, context| unsafe { Q::fetch(state, context) }.map(QuerySet));

system_param!([R: Resource] Option<Res<'_, R>> => Option<Res<'w, R>>, (),
    |params| params.add_resource::<R>(Mode::Read),
    |(), context| Ok(context.grant().resource().map(Res)));

system_param!([R: Resource] Option<ResMut<'_, R>> => Option<ResMut<'w, R>>, (),
    |params| params.add_resource::<R>(Mode::Write),
    // SAFETY: the system has the resource to itself, and no other parameter of it names that.
    |(), context| Ok(context.grant().resource_pointer(Mode::Write).map(|mut found| ResMut(unsafe { found.as_mut() }))));

derived_param!([R: Resource] Res<'_, R> => Res<'w, R>,
    |found: Option<Res<'static, R>>| found.ok_or_else(|| missing_resource(type_name::<R>()).into()));

derived_param!([R: Resource] ResMut<'_, R> => ResMut<'w, R>,
    |found: Option<ResMut<'static, R>>| found.ok_or_else(|| missing_resource(type_name::<R>()).into()));

system_param!([T: Default + Send + 'static] Local<'_, T> => Local<'w, T>, LocalIndex, locals = 1,
|params| params.add_local::<T>(),
|index, context| {
    // SAFETY: the slot is this parameter's alone, and is fetched once.
    let slot = unsafe { &mut *context.params.locals[index.get()].value.get() };
    Ok(Local(slot.downcast_mut::<Option<T>>().expect("a slot keeps its type").get_or_insert_default()))
});

system_param!([] Time => Time, (), |params| params.takes_time = true, |(), context| Ok(*context.time));

system_param!([] Threads<'_> => Threads<'w>, (),
    |params| params.takes_threads = true,
    |(), context| Ok(Threads(context.grant().workers)));

system_param!([] Rng => Rng, RngIndex,
    |params| params.random.add_parameter(),
    |index, context| Ok(Rng::new(context.params.random.of(*index))));

system_param!([P: PlaybackPoint] Commands<'_, P> => Commands<'w, P>, RecorderIndex,
|params| params.add_recorder::<P>(),
|index, context| {
    // SAFETY: the buffer is this parameter's alone, and is fetched once.
    Ok(Commands::new(unsafe { &mut *context.params.recorders[index.get()].buffer.get() }, context.tag(*index)))
});

system_param!([E: Event] EventReader<'_, E> => EventReader<'w, E>, ReaderIndex,
|params| {
    params.add_resource::<EventQueue<E>>(Mode::Read);
    params.events.add_reader::<E>()
},
|index, context| {
    let (grant, position) = (context.grant(), context.params.events.position(*index));
    Ok(match position.queue.is_for_view {
        true => EventReader::new::<true>(grant.resource(), position),
        false => EventReader::new::<false>(grant.resource(), position),
    })
});

system_param!([E: Event] EventWriter<'_, E> => EventWriter<'w, E>, SenderIndex,
    |params| params.events.add_writer::<E>(),
    // SAFETY: the buffer is this parameter's alone, and is fetched once.
    |index, context| Ok(EventWriter { sent: unsafe { &mut *context.params.events.outgoing(*index).whole.get() } }));

impl<E: Event> Sender for Outgoing<E> {
    fn queue(&self) -> &'static QueueType {
        EventQueue::<E>::TYPE
    }

    fn open_queue(&self, world: &mut World) {
        world.open_event_queue::<E, false>();
    }

    fn deliver(&mut self, world: JobWorld<'_>) {
        // Old events are dropped by how many are new, so all pieces arrive as one.
        let sent = self.whole.get_mut();
        self.pieces.append_to(sent);
        let is_large = size_of_val(sent.as_slice()) > SMALL_BYTES;
        if !sent.is_empty() {
            let mut queue =
                world.grant.resource_pointer::<EventQueue<E>>(Mode::Write).expect("`prepare` opens the queue");
            // SAFETY: the grant covers the queue, and the body, which may have read it, has ended.
            unsafe { queue.as_mut() }.append(world.time, world.readers, sent.drain(..));
        }
        // Only a system that sends many in run after run keeps the room for them.
        if !(std::mem::replace(&mut self.was_large, is_large) && is_large) {
            sent.shrink_to(2 * SMALL_BYTES / size_of::<E>().max(1));
        }
    }

    fn discard(&mut self) {
        drop((self.pieces.drain(), self.whole.get_mut().drain(..)));
    }
}

system_param!([T: 'static] Option<Host<'_, T>> => Option<Host<'w, T>>, (),
    |params| {
        params.main_thread = true;
        // The users of a value then take their turns in update order.
        params.add_resource::<Host<'static, T>>(Mode::Write);
        params.hosts.push(ResourceType::of::<Host<'static, T>>());
    },
    // SAFETY: `lend` is further up this thread's stack, so it keeps the values until the system has returned. A system
    // cannot keep its parameters, and never sees the reference whose lifetime was erased.
    |(), _| Ok(Host::find(LENT.get().map_or(&[][..], |lent| unsafe { lent.as_ref() }))?));

derived_param!([T: 'static] Host<'_, T> => Host<'w, T>,
    |found: Option<Host<'static, T>>| found.ok_or_else(|| not_lent(type_name::<T>()).into()));

system_param!([] &mut World => &'w mut World, (),
    |params| params.exclusives.push(Exclusive::World),
    // SAFETY: the runner lends the world to the one parameter that declared it.
    |(), context| Ok(unsafe { context.exclusive(Exclusive::World).as_mut() }));

system_param!([] &mut SystemState<'_> => &'w mut SystemState<'w>, (),
    |params| params.exclusives.push(Exclusive::SystemState),
    // SAFETY: the runner lends the state to the one parameter that declared it. The body works for every `'w`, so it
    // cannot put a shorter-lived state in its place.
    |(), context| Ok(unsafe { context.exclusive(Exclusive::SystemState).as_mut() }));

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
