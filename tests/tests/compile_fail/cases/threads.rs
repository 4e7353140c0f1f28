// Safe code cannot give a value to a thread that must not have it, nor write where it may only read.
use std::cell::Cell;
use std::sync::MutexGuard;

use ecs_core::hierarchy::Propagate;
use ecs_core::prelude::*;

#[derive(Component)] struct A(u8);
#[derive(Component)] #[component(enableable)] struct Bit;
#[derive(Resource)] struct R(u8);
#[derive(QueryData)] #[query_data(mutable)] struct Writes<'w>(&'w mut A);
#[derive(SystemParam)] struct Writer<'w>(ResMut<'w, R>);

/// `Sync`, but not `Send`.
#[derive(Default)] struct Pinned(Option<MutexGuard<'static, u8>>);

fn touch<T>(_: T) {}
fn send(_: impl Send) {}

#[derive(Component)] struct SentComponent(Pinned); //~ thread
#[derive(Component)] struct SharedComponent(Cell<u8>); //~ thread
#[derive(Resource)] struct SentResource(Pinned); //~ thread
#[derive(Event)] struct SharedEvent(Cell<u8>); //~ thread
#[derive(Component)] struct Generic<T>(T);

fn generic(w: &mut World) { w.spawn(Generic(Pinned(None))); } //~ thread
#[system(main_thread)] fn local(_: Local<Pinned>) {} //~ thread
#[system(for_each)] fn argument(_: &A, #[arg] ref _count: Cell<u8>) {} //~ thread
fn condition(s: System, p: Pinned) -> System { s.run_if(move || { touch(&p); true }) } //~ thread
fn command(mut c: Commands, p: Pinned) { c.queue(move |_| touch(p)) } //~ thread
fn edit(mut c: Commands, e: Entity, p: Pinned) { c.edit::<A>(e, move |_| touch(p)) } //~ thread
fn parallel(mut q: Query<&A>, n: Cell<u8>) { q.par_for_each(|a| n.set(a.0)) } //~ thread
fn walk(mut w: Propagate<&Bit, A>, n: Cell<u8>) { w.run(|_, _| A(n.get())) } //~ thread
fn hook(hook: Hook) { send(hook) } //~ thread
fn host(h: Host<u8>) { send(h) } //~ thread
fn shared_items(t: Threads, v: &[Cell<u8>]) { _ = t.par(v) } //~ thread
fn sent_items(t: Threads, v: &mut [Pinned]) { _ = t.par_mut(v) } //~ thread
fn loop_body(t: Threads, n: Cell<u8>) { t.par(&[1]).for_each(|&i| n.set(i)) } //~ thread
fn scratch(t: Threads, n: Cell<u8>) { _ = t.par(&[1]).scratch(|| n.get()) } //~ thread
fn folded(mut q: Query<&A>) { q.par_fold(Pinned::default, |p, _| p, |p, _| p); } //~ thread
fn stand_in(w: &mut World, n: Cell<u8>) { w.leave_out_component(move || A(n.get())) } //~ thread
fn job_data() { JobData::new(Cell::new(0)); } //~ thread
fn job(s: &mut SystemState, p: Pinned) { _ = s.schedule((), s.dependency(), move |()| touch(p)) } //~ thread
fn chunks(s: &mut SystemState, q: &JobQuery, n: Cell<u8>) { _ = s.schedule_parallel(q, (), s.dependency(), move |_, ()| n.set(1)) } //~ thread

fn resource(s: &mut SystemState, q: &JobQuery, h: ecs_core::handles::WriteResource<R>) {
    _ = s.schedule_parallel(q, h, s.dependency(), |_, _| ()); //~ [h,] a parallel job cannot take
}
fn data(s: &mut SystemState, q: &JobQuery, d: JobData<u8>) {
    _ = s.schedule_parallel(q, (d.read(), d.write()), s.dependency(), |_, _| ()); //~ [d.write()] a parallel job cannot take
}
fn lookup(s: &mut SystemState, q: &JobQuery) {
    _ = s.schedule_parallel(q, s.write_lookup::<A>(), s.dependency(), |_, _| ()); //~ [s.write_lookup] a parallel job cannot take
}
fn beside_elements(s: &mut SystemState, d: JobData<Vec<u8>>, e: JobData<u8>) {
    _ = s.schedule_parallel_for(d.write(), e.write(), s.dependency(), |_, _: &mut u8, _| ()); //~ [e.write()] a parallel job cannot take
}
fn column_without_rows(s: &mut SystemState) {
    _ = s.schedule(s.write_handle::<A>(), s.dependency(), |_| ()); //~ [s.write_handle] a job without a query cannot take
}

fn shared_world(w: &World) { w.query::<&mut A>(); } //~ [&mut A] only a read-only query
fn shared_world_bit(w: &World) { w.query::<EnabledMut<Bit>>(); } //~ [EnabledMut] only a read-only query
fn shared_world_derived(w: &World) { w.query::<Writes>(); } //~ [Writes] only a read-only query
fn shared_slices(q: Query<&mut A>) { _ = q.iter_slices() } //~ [iter_slices] only a read-only query
fn cloned_query(q: Query<Option<&mut A>>) { Clone::clone(&q); } //~ [&q] E0277
fn cloned_single(s: Single<&mut A>) { Clone::clone(&s); } //~ [&s] E0277
fn cloned_res_mut(r: ResMut<R>) { Clone::clone(&r); } //~ [&r] E0277
fn derived_condition(s: System) -> System { s.run_if(|_: Writer| true) } //~ [|_: Writer|] run condition
#[system(for_each)] fn row_query(_: Entity, _: Query<Writes>) {} //~ [Query] drop `for_each`
#[system(for_each)] fn row_single(_: Entity, _: Single<&mut A>) {} //~ [Single] drop `for_each`
#[system(for_each)] fn row_host(_: Entity, _: Host<u8>) {} //~ [Host] drop `for_each`
#[system(for_each)] fn row_walk(_: Entity, _: Propagate<&Bit, A>) {} //~ [Propagate] drop `for_each`
#[derive(QueryData)] struct Hidden<'w, T: Component>(Alias<'w, T>); //~ [Alias] add `#[query_data(mutable)]`
type Alias<'w, T> = &'w mut T;
