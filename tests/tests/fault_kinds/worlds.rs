//! State that is used with another world than the one that it was made for.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, Rendezvous, assert_error, forced_world};

use crate::{A, B, values};

/// Two worlds whose tables have the same numbers and opposite types.
fn mirrored(threads: usize) -> [World; 2] {
    let [mut first, mut second] = [forced_world(threads), forced_world(threads)];
    first.spawn(A(0));
    first.spawn(B(50));
    second.spawn(B(50));
    second.spawn(A(10));
    [first, second]
}

#[system(for_each)]
fn count(a: &mut A) {
    a.0 += 1;
}

#[test]
fn schedule_rebinds_to_another_world_also_at_the_same_address() -> Result {
    for threads in [1, 2] {
        let ([mut first, mut second], mut schedule) = (mirrored(threads), Schedule::new());
        schedule.add(count).dispatch(&mut first)?;
        schedule.dispatch(&mut second)?;
        std::mem::swap(&mut first, &mut second);
        schedule.dispatch(&mut second)?;
        assert_eq!((values(&first), values(&second)), (vec![11], vec![2]));
        assert!([first, second].iter().all(|world| world.query::<&B>().iter().eq([&B(50)])));
    }
    Ok(())
}

#[test]
fn everything_counts_as_changed_in_a_world_that_a_system_has_not_seen() -> Result {
    #[system]
    fn watch(changed: Query<&A, ChunkChanged<A>>, log: Res<Log>) {
        log.push(changed.count());
    }

    let ([mut first, mut second], mut schedule) = (mirrored(1), Schedule::new());
    let log = Log::of(&mut first);
    second.insert_resource(log.clone());
    schedule.add(watch);
    (0..3).try_for_each(|_| schedule.run(&mut first))?;
    schedule.run(&mut second)?;
    assert_eq!(log.take(), "1 0 0 1");
    Ok(())
}

#[test]
fn frame_goes_on_in_the_world_that_a_system_or_command_put_in_place() -> Result {
    fn replace(world: &mut World) {
        [_, *world] = mirrored(2);
    }
    #[system]
    fn by_system(world: &mut World) {
        replace(world);
    }
    #[system]
    fn by_command(mut commands: Commands) {
        commands.queue(replace);
    }
    #[system(for_each)]
    fn double(a: &mut A) {
        a.0 *= 2;
    }

    for replacer in [by_system(), by_command()] {
        let ([mut world, _], mut schedule) = (mirrored(2), Schedule::new());
        schedule.add((count, replacer, flush, double.after(count)));
        (0..2).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!(values(&world), [20]);
    }
    Ok(())
}

#[test]
fn pending_commands_stay_with_their_world() -> Result {
    #[system]
    fn later(mut commands: Commands<BeginSimulation>) {
        commands.spawn(A(7));
    }

    let ([mut first, mut second], mut schedule) = (mirrored(2), Schedule::new());
    schedule.add(later).run(&mut first)?;
    schedule.run(&mut second)?;
    schedule.run(&mut first)?;
    assert_eq!((values(&first), values(&second)), (vec![0, 7], vec![10]));
    Ok(())
}

#[test]
fn kept_query_handle_or_job_is_an_error_in_another_world() -> Result {
    use ecs_core::handles::WriteHandle;

    #[system]
    fn keep(state: &mut SystemState, mut kept: Local<Option<(JobQuery, WriteHandle<A>, JobHandle)>>) -> Result {
        let (query, handle) = (state.query(QueryDesc::new().write::<A>())?, state.write_handle::<A>());
        let job = state.schedule((), JobHandle::default(), |()| {})?;
        if let Some((old_query, old_handle, old_job)) = kept.replace((query.clone(), handle, job.clone())) {
            for (query, handle, after) in
                [(&old_query, handle, &job), (&query, old_handle, &job), (&query, handle, &old_job)]
            {
                let scheduled = state.schedule_chunks(query, handle, after.clone(), |_, a| a[0].0 += 1);
                assert_error(scheduled, ErrorKind::WrongWorld, &["another world"]);
            }
            state.world_mut().spawn(A(99));
        }
        Ok(())
    }

    let ([mut first, mut second], mut schedule) = (mirrored(2), Schedule::new());
    schedule.add(keep).run(&mut first)?;
    std::mem::swap(&mut first, &mut second);
    schedule.run(&mut first)?;
    assert_eq!(values(&first), [10, 99]);
    Ok(())
}

#[test]
fn world_and_schedule_can_move_or_go_while_a_job_is_in_flight() -> Result {
    #[system(for_each)]
    fn held(a: &mut A, rendezvous: Res<Rendezvous>, log: Res<Log>) {
        rendezvous.meet();
        a.0 += 1;
        log.push(a.0);
    }

    let ([mut world, _], rendezvous) = (mirrored(2), Rendezvous::new(2));
    let log = Log::of(&mut world);
    world.insert_resource(rendezvous.clone());
    Schedule::new().add(held).dispatch(&mut world)?;
    let moved = Box::new(world);
    rendezvous.meet();
    std::thread::spawn(|| drop(moved)).join().unwrap();
    assert_eq!(log.take(), "1");
    Ok(())
}

#[test]
fn world_that_a_system_has_swapped_out_forgets_that_systems_last_run() -> Result {
    #[derive(Resource)]
    struct Parked(World);
    #[system]
    fn park(world: &mut World, time: Time) {
        if time.frame() == 2 {
            assert_eq!(world.query_filtered::<(), ChunkChanged<A>>().count(), 0);
            let old = std::mem::take(world);
            world.insert_resource(Parked(old));
        }
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.spawn(A(0));
    schedule.add(park).run(&mut world)?;
    schedule.run(&mut world)?;
    let Parked(old) = world.remove_resource().unwrap();
    assert_eq!(old.query_filtered::<(), ChunkChanged<A>>().count(), 1);
    Ok(())
}
