//! A condition uses up changes and events only when its system runs.

use super::*;

#[derive(Component)]
struct Health;
#[derive(Event)]
struct Knock;
#[derive(SystemGroup)]
struct Door;

#[system]
fn idle() {}

fn changed(units: Query<(), ChunkChanged<Health>>) -> bool {
    !units.is_empty()
}

fn peeks(knocks: EventReader<Knock>) -> bool {
    !knocks.is_empty()
}

fn reads(mut knocks: EventReader<Knock>) -> bool {
    knocks.read().count() > 0
}

/// Makes a change and sends an event while `Open` is false. The schedule must react once, as soon as it is true.
fn reacts_once(add: impl Fn(&mut Schedule) -> &mut Schedule) {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        assert_eq!(frames(add(&mut schedule), &mut world, [true]), [""]);
        world.spawn(Health);
        world.send_event(Knock);
        assert_eq!(frames(&mut schedule, &mut world, [false, false, true, true]), ["", "", "x", ""]);
    });
}

#[test]
fn what_happens_during_a_pause_starts_the_system_afterwards() {
    reacts_once(|schedule| schedule.add(say("x").run_if(changed).run_if(is_open)));
    reacts_once(|schedule| schedule.add(say("x").run_if(is_open).run_if(peeks)));
    reacts_once(|schedule| schedule.add(say("x").run_if(peeks).run_if(is_open)));
    reacts_once(|schedule| schedule.add(say("x").run_if(reads).run_if(is_open)));
    reacts_once(|schedule| {
        schedule
            .add(say("x").run_if(|units: Query<(), ChunkChanged<Health>>, open: Res<Open>| changed(units) && open.0))
    });
}

#[test]
fn the_same_holds_for_a_group_a_system_with_hooks_and_one_that_takes_the_world() {
    #[system]
    fn whole(world: &mut World) {
        world.resource_mut::<Log>().unwrap().0 += "x";
    }
    reacts_once(|schedule| {
        schedule.add(say("x").in_group::<Door>()).run_group_if::<Door, _>(changed).run_group_if::<Door, _>(is_open)
    });
    reacts_once(|schedule| schedule.add(say("x").run_if(peeks).run_if(is_open).on_start(idle).on_stop(idle)));
    reacts_once(|schedule| schedule.add(whole.run_if(peeks).run_if(changed).run_if(is_open)));
}

#[test]
fn an_event_still_starts_a_system_that_had_to_wait_for_its_single() {
    #[system(run_if = peeks)]
    fn answer(_host: Single<&Health>, mut log: ResMut<Log>) {
        log.0 += "x";
    }
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        world.send_event(Knock);
        assert_eq!(frame(schedule.add(answer), &mut world), "");
        world.spawn(Health);
        assert_eq!(frames(&mut schedule, &mut world, [true; 2]), ["x", ""]);
    });
}

#[test]
fn a_condition_that_counts_gets_each_event_once() {
    let has_two = |mut knocks: EventReader<Knock>, mut count: Local<usize>| {
        *count += knocks.read().count();
        *count == 2
    };
    on_each_world(|mut world| {
        world.send_event_batch([Knock, Knock]);
        let logs = frames(Schedule::new().add(say("x").run_if(has_two).run_if(is_open)), &mut world, [false, true]);
        assert_eq!(logs, ["", "x"]);
    });
}

#[test]
fn a_condition_that_joins_a_group_after_a_frame_sees_the_world() {
    #[system(group = Door)]
    fn open(mut commands: Commands) {
        commands.despawn_matching::<With<Health>>();
    }

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.spawn(Health);
    let is_second_frame = |time: Time| time.frame() == 2;
    schedule.add(open).run_group_if::<Door, _>(is_second_frame).run(&mut world).unwrap();
    schedule.run_group_if::<Door, _>(changed).run(&mut world).unwrap();
    assert!(world.is_empty());
}
