// Safe code cannot keep a reference for longer than the access behind it, nor hold two that conflict.
use std::mem::swap;
use std::sync::Mutex;

use ecs_core::handles::LookupMut;
use ecs_core::hierarchy::Propagate;
use ecs_core::prelude::*;

#[derive(Component, Default)] struct A(u8);
#[derive(Component)] #[component(enableable)] struct Bit;
#[derive(Component, PartialEq)] #[component(shared)] struct Team(u8);
#[derive(Resource)] struct R(u8);
#[derive(Event)] struct Hit;
#[derive(QueryData)] struct Reads<'w> { a: &'w A }
#[derive(QueryData)] #[query_data(mutable)] struct Writes<'w> { a: &'w mut A }
#[derive(SystemParam)] struct Both<'w> { query: Query<'w, &'w mut A>, r: Res<'w, R> }

fn touch<T>(_: T) {}
fn keep<T: 'static>(_: T) {}

mod world {
    use super::*;

    fn get(w: &mut World, e: Entity) { let kept = w.get::<A>(e); _ = w.despawn(e); touch(kept) } //~ borrow
    fn get_mut(w: &mut World, e: Entity) { let kept = w.get_mut::<A>(e); w.get::<A>(e); touch(kept) } //~ borrow
    fn resource(w: &mut World) { let kept = w.resource::<R>(); w.remove_resource::<R>(); touch(kept) } //~ borrow
    fn resource_mut(w: &mut World) { let kept = w.resource_mut::<R>(); w.resource::<R>(); touch(kept) } //~ borrow
    fn query(w: &mut World) { let kept = w.query::<&A>(); w.spawn(A(0)); touch(kept) } //~ borrow
    fn item(w: &mut World) { let kept = w.query::<&'static A>().single(); w.clear(); touch(kept) } //~ borrow
    fn filtered(w: &mut World) { let kept = w.query_filtered::<&A, ()>().into_iter().next(); w.clear(); touch(kept) } //~ borrow
    fn query_mut(w: &mut World) { let kept = w.query_mut::<&mut A>(); w.query::<&A>(); touch(kept) } //~ borrow
    fn item_mut(w: &mut World) { let kept = w.query_filtered_mut::<&mut A, ()>().into_iter().next(); w.len(); touch(kept) } //~ borrow
    fn shared(w: &mut World) { let kept = w.query::<Entity>().shared_values::<Team>(); w.clear(); touch(kept) } //~ borrow
    fn slices(w: &mut World) { let kept = w.query::<&A>().iter_slices().next(); w.clear(); touch(kept) } //~ borrow
    fn threads(w: World) { let kept = w.threads(); drop(w); touch(kept) } //~ borrow
    fn restored(w: &mut World, s: &mut Schedule, past: &ecs_core::snapshot::Snapshot) { let kept = w.resource::<R>(); _ = w.restore(s, past); touch(kept) } //~ borrow
    fn dropped(w: World) { let kept = w.query::<Reads>().single(); drop(w); touch(kept) } //~ borrow
    fn frame(w: &mut World, e: Entity) { let kept = w.get::<A>(e); _ = Schedule::new().dispatch(w); touch(kept) } //~ borrow
    fn skipped(w: &mut World) { let kept = w.skipped_commands().next(); w.clear(); touch(kept) } //~ borrow
    fn events(w: &mut World, c: &mut EventCursor<Hit>) { let kept = w.events(c).read_all(); w.send_event(Hit); touch(kept) } //~ borrow
    fn children(w: &mut World, e: Entity) { let kept = w.hierarchy().children(e); w.clear(); touch(kept) } //~ borrow
    fn ancestors(w: &mut World, e: Entity) { let kept = w.hierarchy().ancestors(e); w.clear(); touch(kept) } //~ borrow
    fn subtree(w: &mut World, e: Entity) { let kept = w.hierarchy().depth_first(e); w.clear(); touch(kept) } //~ borrow
}

mod query {
    use super::*;

    type Q<'w> = Query<'w, &'static mut A>;

    fn get(mut q: Q, e: Entity) { let kept = q.get(e); q.get_mut(e); touch(kept) } //~ borrow
    fn get_mut(mut q: Q, e: Entity) { let kept = q.get_mut(e); q.get_mut(e); touch(kept) } //~ borrow
    fn single(mut q: Q) { let kept = q.single(); _ = q.single_mut(); touch(kept) } //~ borrow
    fn single_mut(mut q: Q) { let kept = q.single_mut(); _ = q.single(); touch(kept) } //~ borrow
    fn iter(mut q: Q) { let kept = q.iter().next(); _ = q.iter_mut(); touch(kept) } //~ borrow
    fn iter_mut(mut q: Q) { let kept = q.iter_mut().next(); _ = q.iter(); touch(kept) } //~ borrow
    fn by_reference(mut q: Q) { let kept = (&q).into_iter().next(); _ = q.iter_mut(); touch(kept) } //~ borrow
    fn by_mutable_reference(mut q: Q, e: Entity) { for a in &mut q { touch((a, q.get(e))) } } //~ borrow
    fn by_value(q: Q) { let kept = q.iter().next(); _ = q.into_iter(); touch(kept) } //~ borrow
    fn for_each(mut q: Q) { let mut kept = None; q.for_each(|a| kept = Some(a)); _ = q.iter(); touch(kept) } //~ borrow
    fn for_each_and_get(mut q: Q, e: Entity) { q.for_each(|a| touch((a, q.get(e)))) } //~ borrow
    fn parallel(mut q: Q) { let kept = Mutex::new(None); q.par_for_each(|a| *kept.lock().unwrap() = Some(a)); _ = q.iter(); touch(kept) } //~ borrow
    fn disjoint(mut q: Q, e: Entity) { let kept = q.get_disjoint_mut([e]); q.get(e); touch(kept) } //~ borrow
    fn sorted(mut q: Q) { let kept = q.iter_mut().sorted_by_key(|a| a.0); _ = q.iter(); touch(kept) } //~ borrow
    fn slices(mut q: Q) { let kept = q.iter_slices_mut().next(); _ = q.iter(); touch(kept) } //~ borrow
    fn set(mut s: QuerySet<(Query<&A>, Q)>) { let kept = s.get::<0>().single(); s.get::<1>(); touch(kept) } //~ borrow
    fn reborrow(mut q: Q) { let kept = q.reborrow(); _ = q.iter(); touch(kept) } //~ borrow
    fn optional(mut q: Query<Option<&mut A>>, e: Entity) { let kept = q.get(e); q.get_mut(e); touch(kept) } //~ borrow
    fn bit(mut q: Query<EnabledMut<Bit>>, e: Entity) { let kept = q.get_mut(e); q.get_mut(e); touch(kept) } //~ borrow
    fn derived_view(mut q: Query<Writes>, e: Entity) { let kept = q.get(e).unwrap().a; q.get_mut(e); touch(kept) } //~ borrow
    fn derived_item(mut q: Query<Writes>, e: Entity) { let kept = q.get_mut(e); q.get(e); touch(kept) } //~ borrow
    fn through_view(q: Query<Writes>, e: Entity) { touch(&mut *q.get(e).unwrap().a) } //~ borrow
}

mod parameters {
    use super::*;

    type Forever = &'static A;
    type WorldForever = &'static mut World;

    #[system] fn res(_: Res<'static, R>) {} //~ borrow
    #[system] fn res_mut(_: ResMut<'static, R>) {} //~ borrow
    #[system] fn local(_: Local<'static, u8>) {} //~ borrow
    #[system] fn commands(_: Commands<'static>) {} //~ borrow
    #[system] fn query(_: Query<'static, &A>) {} //~ borrow
    #[system] fn single(_: Single<'static, &A>) {} //~ borrow
    #[system] fn reader(_: EventReader<'static, Hit>) {} //~ borrow
    #[system] fn writer(_: EventWriter<'static, Hit>) {} //~ borrow
    #[system] fn hierarchy(_: Hierarchy<'static>) {} //~ borrow
    #[system] fn walk(_: Propagate<'static, &Bit, A>) {} //~ borrow
    #[system] fn host(_: Host<'static, u8>) {} //~ borrow
    #[system] fn threads(_: Threads<'static>) {} //~ borrow
    #[system] fn set(_: QuerySet<(Query<'static, &A>,)>) {} //~ borrow
    #[system] fn derived(_: Both<'static>) {} //~ borrow
    #[system] fn world(_: WorldForever) {} //~ borrow
    #[system] fn state(_: &mut SystemState<'static>) {} //~ borrow
    #[system] fn bounded<'a: 'static>(_: Res<'a, R>) {} //~ borrow
    #[system(for_each)] fn row(_: Forever) {} //~ borrow
    #[system(for_each)] fn derived_row(_: Reads<'static>) {} //~ borrow
    #[system(for_each)] fn row_res(_: Res<'static, R>) {} //~ borrow
    #[system(for_each)] fn row_commands(_: Commands<'static>) {} //~ borrow
    #[system(for_each)] fn row_bit(_: EnabledMut<'static, Bit>) {} //~ borrow

    #[derive(SystemParam)] struct KeptField(Res<'static, R>); //~ borrow
    #[derive(QueryData)] struct KeptData(Forever); //~ borrow

    #[system] fn static_data(q: Query<&'static A>) { keep(q.single()) } //~ borrow
    #[system] fn in_local(q: Query<&A>, mut kept: Local<Option<&A>>) { *kept = q.single().ok() } //~ borrow
    #[system] fn in_named_local<'a>(q: Query<'a, &A>, mut kept: Local<'a, Option<&'a A>>) { *kept = q.single().ok() } //~ borrow
    #[system(for_each)] fn in_argument<'a>(a: &'a A, #[arg] kept: &'a Mutex<Vec<&'a A>>) { kept.lock().unwrap().push(a) } //~ borrow

    fn res_twice(mut r: ResMut<R>) { let kept = &*r; r.0 = 1; touch(kept) } //~ borrow
    fn host_twice(mut h: Host<A>) { let kept = &*h; h.0 = 1; touch(kept) } //~ borrow
    fn local_twice(mut l: Local<A>) { let kept = &*l; l.0 = 1; touch(kept) } //~ borrow
    fn single_twice(mut s: Single<&mut A>) { let kept = &**s; s.0 = 1; touch(kept) } //~ borrow
    fn commands_twice(mut c: Commands) { let kept = c.reborrow(); c.spawn(()); touch(kept) } //~ borrow
    fn writer_twice(mut w: EventWriter<Hit>) { let kept = w.reborrow(); w.send(Hit); touch(kept) } //~ borrow
    fn reader_twice(mut r: EventReader<Hit>) { let kept = r.read(); r.read_all(); touch(kept) } //~ borrow
    fn parent_value(mut walk: Propagate<&Bit, A>) { let kept = Mutex::new(None); walk.run(|a, _| { *kept.lock().unwrap() = a; A(0) }) } //~ borrow
}

mod parallel_loops {
    use super::*;

    fn rows(mut q: Query<&mut A>) { let kept = Mutex::new(None); q.par().for_each(|a| *kept.lock().unwrap() = Some(a)); _ = q.iter(); touch(kept) } //~ borrow
    fn folded(mut q: Query<&mut A>) { let kept = q.par_fold(|| None, |_, a| Some(a), Option::or); _ = q.iter(); touch(kept) } //~ borrow
    fn items(t: Threads, v: &mut [u8]) { let kept = t.par_mut(v).fold(|| None, |_, a| Some(a), Option::or); touch(&*v); touch(kept) } //~ borrow
    fn scratch(t: Threads, v: &[u8]) { t.par(v).scratch(|| 0).fold(|| None, |_, (_, s)| Some(s), Option::or); } //~ borrow
    fn commands(t: Threads, v: &[u8], mut c: Commands) { t.par(v).with(&mut c).fold(|| None, |_, (_, c)| Some(c), Option::or); } //~ borrow
    fn events(t: Threads, v: &[u8], mut w: EventWriter<Hit>) { t.par(v).with(&mut w).fold(|| None, |_, (_, w)| Some(w), Option::or); } //~ borrow
    fn unlent(t: Threads, v: &[u8], mut c: Commands) { t.par(v).for_each(|_| touch(c.spawn(()))) } //~ borrow
}

mod deferred {
    use super::*;

    fn command(mut c: Commands, a: &A) { c.queue(move |_| touch(a)) } //~ borrow
    fn edit(mut c: Commands, e: Entity, a: &A) { c.edit::<A>(e, move |_| touch(a)) } //~ borrow
    fn played(mut c: Commands) { c.queue(|world| keep(world)) } //~ borrow
    fn edited(mut c: Commands, e: Entity) { c.edit::<A>(e, |a| keep(a)) } //~ borrow
    fn hook_world(hook: Hook) { keep(hook.world()) } //~ borrow
    fn hook_queue(mut hook: Hook) { let a = hook.world().get::<A>(hook.entity()); hook.queue(move |_| touch(a)) } //~ borrow
    fn lent(s: &mut Schedule, w: &mut World, a: &A) { _ = s.run_with(w, &mut Some(a)) } //~ borrow
    fn condition(s: System, a: &A) -> System { s.run_if(move || a.0 > 0) } //~ borrow
}

mod jobs {
    use super::*;

    type S<'w> = SystemState<'w>;

    fn world(s: &mut S) { let kept = s.world().resource::<R>(); _ = s.schedule(s.write_resource::<R>(), s.dependency(), |_| ()); touch(kept) } //~ borrow
    fn world_mut(s: &mut S) { let kept = s.world_mut(); _ = s.schedule((), JobHandle::default(), |_| ()); touch(kept) } //~ borrow
    fn captured(s: &mut S, a: &A) { _ = s.schedule((), s.dependency(), move |_| touch(a)) } //~ borrow
    fn resource(s: &mut S) { _ = s.schedule(s.read_resource::<R>(), s.dependency(), |r| keep(r)) } //~ borrow
    fn data(s: &mut S, d: JobData<u8>) { _ = s.schedule(d.write(), s.dependency(), |d| keep(d)) } //~ borrow
    fn lookup(s: &mut S) { _ = s.schedule(s.read_lookup::<A>(), s.dependency(), |l| keep(l)) } //~ borrow
    fn commands(s: &mut S) { _ = s.schedule(s.commands::<EndSimulation>(), s.dependency(), |c| keep(c)) } //~ borrow
    fn chunk(s: &mut S, q: &JobQuery) { _ = s.schedule_chunks(q, (), s.dependency(), |chunk, ()| keep(chunk.entities())) } //~ borrow
    fn slice(s: &mut S, q: &JobQuery) { let mut kept = Vec::new(); _ = s.schedule_chunks(q, s.write_handle::<A>(), s.dependency(), move |_, a| kept.push(a)) } //~ borrow
    fn parallel(s: &mut S, q: &JobQuery) { _ = s.schedule_parallel(q, s.read_handle::<A>(), s.dependency(), |_, a| keep(a)) } //~ borrow
    fn counter(s: &mut S, q: &JobQuery) { let mut n = 0; _ = s.schedule_parallel(q, (), s.dependency(), move |_, ()| touch(&mut n)) } //~ borrow
    fn element(s: &mut S, d: JobData<Vec<u8>>) { _ = s.schedule_parallel_for(d.write(), (), s.dependency(), |_, e: &mut u8, ()| keep(e)) } //~ borrow
    fn lookup_twice(mut l: LookupMut<A>, e: Entity) { let kept = l.get(e); l.get_mut(e); touch(kept) } //~ borrow
    fn guard(d: JobData<u8>) { let guard = d.get().unwrap(); let kept = &*guard; drop(guard); touch(kept) } //~ borrow
    fn guarded(d: JobData<u8>) { let guard = d.get(); drop(d); touch(guard) } //~ borrow

    // Two states that traded places would each outlive the frame of their world.
    #[system] fn inner<'a, 'b>(s: &'a mut S<'b>, #[arg] outer: &'static Mutex<S<'b>>) { swap(s, &mut outer.lock().unwrap()) } //~ borrow
}

// A subtype is another component, with a column of its own that nobody has claimed.
mod subtypes {
    use super::*;
    use ecs_core::{EventCursor, handles::{Lookup, WriteHandle}};

    #[derive(Component)] struct Holds<T>(T);
    #[derive(Event)] struct Ping<T>(T);
    type Claimed = Holds<for<'a> fn(&'a u8)>;
    type Other = Holds<fn(&'static u8)>;

    fn lookup(l: Lookup<Claimed>) -> Lookup<Other> { l } //~ [l] E0308
    fn handle(h: WriteHandle<Claimed>) -> WriteHandle<Other> { h } //~ [h] E0308
    fn events(r: ReadEvents<Ping<for<'a> fn(&'a u8)>>) -> ReadEvents<Ping<fn(&'static u8)>> { r } //~ [r] E0308
    fn cursor(c: EventCursor<Ping<for<'a> fn(&'a u8)>>) -> EventCursor<Ping<fn(&'static u8)>> { c } //~ [c] E0308
    fn walk(p: Propagate<(), Claimed>) -> Propagate<(), Other> { p } //~ [p] E0308
}
