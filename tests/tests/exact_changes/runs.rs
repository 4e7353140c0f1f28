//! What "since this system's last run" means: own writes, conditions, failures, pauses and other schedules.

use std::time::Duration;

use ecs_core::Result;
use ecs_core::change::{Changes, ResChange};
use ecs_core::prelude::*;
use ecs_tests::Log;

use crate::rig::{Health, Level, Red, Rig, Shield, describe, follow, idle, list};

fn any_changed(changed: Query<(), Changed<Health>>) -> bool {
    !changed.is_empty()
}

#[test]
fn system_is_not_woken_by_its_own_writes_but_wakes_others() {
    #[system(for_each, filter = Changed<Health>)]
    fn double(health: &mut Health) {
        health.0 *= 2;
    }

    let mut rig = Rig::new((list::<Changed<Health>>(), double));
    let entity = rig.world.spawn(Health(1));
    assert_eq!([rig.frame(), rig.frame(), rig.frame()], ["1", "2", ""]);
    // The value that it was last given differs from the one that it left.
    rig.set(entity, 1);
    assert_eq!([rig.frame(), rig.frame(), rig.frame()], ["1", "2", ""]);
}

#[test]
fn writes_through_another_query_of_the_system_do_not_wake_it() {
    #[system]
    fn heal(changed: Query<Entity, Changed<Health>>, mut all: Query<&mut Health>, log: Res<Log>) {
        log.push(changed.count());
        all.for_each(|health| health.0 += 1);
    }

    let mut rig = Rig::new(heal);
    let [entity, _] = rig.start([1, 2]);
    assert_eq!(rig.frame(), "0");
    rig.set(entity, 100);
    assert_eq!([rig.frame(), rig.frame()], ["1", "0"]);
}

#[test]
fn condition_holds_after_a_change_that_its_system_did_not_make() {
    #[system(run_if = any_changed)]
    fn heal(mut all: Query<&mut Health>, log: Res<Log>) {
        all.for_each(|health| health.0 += 1);
        log.push("ran");
    }

    let mut rig = Rig::new(heal);
    let entity = rig.world.spawn(Health(1));
    assert_eq!([rig.frame(), rig.frame()], ["ran", ""]);
    rig.set(entity, 1);
    assert_eq!([rig.frame(), rig.frame()], ["ran", ""]);
}

#[test]
fn condition_of_a_system_that_takes_the_world_ignores_that_systems_writes() {
    #[system(run_if = any_changed)]
    fn heal(world: &mut World) {
        world.query_mut::<&mut Health>().for_each(|health| health.0 += 1);
        world.resource::<Log>().unwrap().push("ran");
    }

    let mut rig = Rig::new(heal);
    let entity = rig.world.spawn(Health(1));
    assert_eq!([rig.frame(), rig.frame()], ["ran", ""]);
    rig.set(entity, 1);
    assert_eq!([rig.frame(), rig.frame()], ["ran", ""]);
}

#[test]
fn condition_of_a_system_that_takes_the_world_holds_again_after_a_failure() {
    #[system(run_if = any_changed)]
    fn fussy(world: &mut World) -> Result<(), &'static str> {
        world.resource::<Level>().ok_or("no level")?;
        world.resource::<Log>().unwrap().push("ran");
        Ok(())
    }

    let mut rig = Rig::new(fussy);
    rig.world.spawn(Health(1));
    assert!(rig.schedule.run(&mut rig.world).is_err());
    rig.world.insert_resource(Level(1));
    assert_eq!([rig.frame(), rig.frame()], ["ran", ""]);
}

#[test]
fn change_waits_while_another_condition_is_false() {
    #[system(run_if = any_changed, run_if = |level: Res<Level>| level.0 > 0)]
    fn gated(changed: Query<&Health, Changed<Health>>, log: Res<Log>) {
        changed.iter().for_each(|health| log.push(health.0));
    }

    let mut rig = Rig::new(gated);
    rig.world.insert_resource(Level(1));
    let [entity, _] = rig.start([1, 2]);
    rig.world.insert_resource(Level(0));
    rig.set(entity, 3);
    assert_eq!([rig.frame(), rig.frame()], ["", ""]);
    rig.world.insert_resource(Level(1));
    assert_eq!([rig.frame(), rig.frame()], ["3", ""]);
}

#[test]
fn condition_of_a_group_sees_the_writes_of_its_members() {
    #[derive(SystemGroup)]
    struct Settling;
    #[system(for_each, group = Settling)]
    fn halve(health: &mut Health, log: Res<Log>) {
        health.0 /= 2;
        log.push(health.0);
    }

    let mut rig = Rig::new(halve);
    rig.schedule.run_group_if::<Settling, _>(any_changed);
    rig.world.spawn(Health(2));
    assert_eq!([(); 4].map(|()| rig.frame()), ["1", "0", "0", ""]);
}

#[test]
fn each_fixed_step_is_a_run_and_a_frame_without_one_loses_nothing() {
    #[system(group = FixedStep)]
    fn step(changed: Query<(), Changed<Health>>, changes: Changes<Health>, log: Res<Log>) {
        log.push(format!("{}/{}", changed.count(), changes.len()));
    }

    let mut rig = Rig::new(step);
    rig.world.time_mut().set_fixed_delta(Duration::from_millis(10));
    let entity = rig.world.spawn(Health(0));
    for (health, millis, expected) in [(1, 30, "1/1 0/0 0/0"), (2, 4, ""), (2, 6, "1/1")] {
        rig.set(entity, health);
        rig.world.time_mut().set_delta(Duration::from_millis(millis));
        assert_eq!(rig.frame(), expected);
    }
}

#[test]
fn run_that_failed_or_was_skipped_is_told_again() -> Result {
    #[system]
    fn fussy(changed: Query<(), Changed<Health>>, changes: Changes<Health>, red: Single<&Shield>, log: Res<Log>) {
        assert!(red.0 > 0, "planted");
        log.push(changed.count());
        changes.read().for_each(|change| log.push(describe(change, |health| health.0)));
    }

    let mut rig = Rig::new(fussy);
    let switch = rig.world.spawn(Shield(1));
    let [first, second, _] = rig.start([1, 2, 3]);
    rig.set(first, 10);
    rig.world.insert(switch, Shield(0))?;
    assert!(rig.schedule.run(&mut rig.world).unwrap_err().to_string().contains("planted"));
    rig.world.remove::<Shield>(switch)?;
    rig.world.despawn(second)?;
    assert_eq!(rig.frame(), "");
    rig.set(first, 11);
    rig.world.insert(switch, Shield(1))?;
    assert_eq!([rig.frame(), rig.frame()], ["1 -2 1>11", "0"]);
    Ok(())
}

#[test]
fn pause_of_ten_thousand_frames_loses_nothing() -> Result {
    #[system]
    fn awake(_changed: Query<(), Changed<Health>>) {}

    let mut rig = Rig::new((list::<Changed<Health>>(), follow, awake));
    let [early, gone, busy, _] = rig.start([1, 2, 3, 4]);
    rig.schedule.set_enabled(list::<Changed<Health>>(), false)?;
    rig.schedule.set_enabled(follow, false)?;
    rig.set(early, 10);
    rig.world.despawn(gone)?;
    for frame in 1..=10_000 {
        rig.set(busy, frame);
        assert_eq!(rig.frame(), "");
    }
    rig.schedule.set_enabled(list::<Changed<Health>>(), true)?;
    assert_eq!(rig.frame(), "10 10000");
    rig.schedule.set_enabled(follow, true)?;
    assert_eq!(rig.frame(), "-2 1>10 3>10000");
    Ok(())
}

#[test]
fn system_that_is_added_later_sees_everything_and_disturbs_no_other() -> Result {
    let mut rig = Rig::new(list::<Changed<Health>>());
    let [entity, _] = rig.start([1, 2]);
    rig.schedule.add(list::<Added<Health>>());
    assert_eq!([rig.frame(), rig.frame()], ["1 2", ""]);
    rig.set(entity, 3);
    rig.schedule.remove(list::<Added<Health>>())?;
    assert_eq!([rig.frame(), rig.frame()], ["3", ""]);
    Ok(())
}

#[test]
fn another_schedule_does_not_change_the_answer_about_a_value_that_changed_back() -> Result {
    let answer = |has_view: bool| {
        let (mut rig, mut view) = (Rig::new(list::<Changed<Health>>()), Schedule::new());
        view.add((list::<Changed<Health>>(), follow));
        let [entity] = rig.start([1]);
        for health in [2, 1] {
            rig.set(entity, health);
            if has_view {
                view.run(&mut rig.world)?;
                rig.world.run_system(list::<Changed<Health>>())?;
                rig.world.snapshot(&mut rig.schedule)?;
                rig.log.take();
            }
        }
        Result::Ok(rig.frame())
    };
    assert_eq!(answer(true)?, answer(false)?);
    Ok(())
}

#[test]
fn on_another_world_a_filter_starts_anew_and_changes_gives_the_difference() {
    let (mut rig, mut other) = (Rig::new((list::<Changed<Health>>(), follow)), Rig::new(idle));
    rig.start([1, 2, 3]);
    other.start([1, 20]);
    rig.schedule.run(&mut other.world).unwrap();
    let told = other.log.take();
    assert_eq!(told.split(' ').filter(|entry| entry.parse::<u8>().is_ok()).collect::<Vec<_>>(), ["1", "20"]);
    assert!(told.contains("-3 2>20"), "{told}");
}

#[test]
fn derived_parameter_can_hold_each_kind_of_watch() {
    #[derive(SystemParam)]
    struct News<'w> {
        added: Query<'w, Entity, Added<Health>>,
        changes: Changes<'w, Health>,
        level: ResChange<'w, Level>,
    }
    #[system]
    fn tell(news: News, log: Res<Log>) {
        log.push(format!("{} {} {}", news.added.count(), news.changes.len(), news.level.is_changed()));
    }

    let mut rig = Rig::new(tell);
    let [entity] = rig.start([1]);
    rig.set(entity, 2);
    rig.world.spawn(Health(3));
    rig.world.insert_resource(Level(1));
    assert_eq!([rig.frame(), rig.frame()], ["1 2 true", "0 0 false"]);
}

#[test]
fn watchers_see_what_an_explicit_job_wrote_earlier_in_the_frame() {
    #[system]
    fn poison(state: &mut SystemState) -> Result {
        let (health, query) = (state.write_handle::<Health>(), state.query(QueryDesc::new().write::<Health>())?);
        let job = state.schedule_parallel(&query, health, state.dependency(), |_, healths| {
            healths.iter_mut().filter(|health| health.0 > 5).for_each(|health| health.0 -= 1);
        })?;
        state.set_dependency(job);
        Ok(())
    }

    for (system, expected) in [(list::<Changed<Health>>(), ["6", "5", ""]), (follow(), ["7>6", "6>5", ""])] {
        let mut rig = Rig::on_threads(4, (poison, system));
        rig.start([1, 8]);
        assert_eq!([(); 3].map(|()| rig.frame()), expected);
    }
}

#[test]
fn condition_ignores_what_the_jobs_of_its_own_system_write() {
    #[system(run_if = any_changed)]
    fn heal(state: &mut SystemState) -> Result {
        let (health, query) = (state.write_handle::<Health>(), state.query(QueryDesc::new().write::<Health>())?);
        let job = state.schedule_parallel(&query, health, state.dependency(), |_, healths| {
            healths.iter_mut().for_each(|health| health.0 = health.0.checked_add(1).expect("planted"));
        })?;
        state.set_dependency(job);
        Ok(())
    }

    for threads in [1, 4] {
        let mut rig = Rig::on_threads(threads, (heal, list::<()>()));
        let [entity] = rig.start([1]);
        assert_eq!(rig.frame(), "2");
        rig.set(entity, u32::MAX);
        assert!(rig.schedule.run(&mut rig.world).unwrap_err().to_string().contains("planted"));
        rig.set(entity, 1);
        assert_eq!([rig.frame(), rig.frame()], ["2", "2"]);
    }
}

#[test]
fn watcher_waits_for_writers_in_any_table_and_the_graph_says_so() -> Result {
    #[system(for_each, filter = With<Red>)]
    fn hurt(health: &mut Health) {
        health.0 -= 1;
    }
    #[system(for_each, filter = (Changed<Health>, Without<Red>))]
    fn charge(shield: &mut Shield) {
        shield.0 += 1;
    }

    let mut rig = Rig::new((hurt, charge, follow));
    rig.world.spawn((Health(9), Red));
    rig.world.spawn((Health(9), Shield(0)));
    let graph = rig.schedule.graph(&mut rig.world)?;
    assert!(graph.waits_for(charge, hurt) && graph.waits_for(follow, hurt) && !graph.waits_for(follow, charge));
    let obstacle = graph.fusion_obstacle(hurt, charge).unwrap();
    assert!(obstacle.contains("compares values"), "{obstacle}");

    // The query and its filter both read the component, which is one reason.
    let mut both = Rig::new((hurt, list::<Changed<Health>>()));
    assert_eq!(both.schedule.graph(&mut rig.world)?.to_string().matches("waits for").count(), 1);
    Ok(())
}

#[test]
fn panic_in_a_clone_fails_the_frame_and_loses_nothing() -> Result {
    #[derive(Component, PartialEq)]
    struct Brittle(u32);
    impl Clone for Brittle {
        fn clone(&self) -> Self {
            assert!(self.0 != 13, "planted");
            Self(self.0)
        }
    }
    #[system]
    fn by_filter(changed: Query<&Brittle, Changed<Brittle>>, log: Res<Log>) {
        changed.iter().for_each(|brittle| log.push(brittle.0));
    }
    #[system]
    fn by_changes(changes: Changes<Brittle>, log: Res<Log>) {
        changes.read().for_each(|change| log.push(describe(change, |brittle| brittle.0)));
    }

    for (system, expected) in [(by_filter(), "10 20 40 50"), (by_changes(), "1>10 2>20 +40 +50")] {
        let mut rig = Rig::new(system);
        let [first, second, _] = [1, 2, 3].map(|number| rig.world.spawn(Brittle(number)));
        rig.frame();
        rig.world.insert_batch([(first, Brittle(10)), (second, Brittle(13))])?;
        let [_, last] = [40, 13].map(|number| rig.world.spawn(Brittle(number)));
        for (entity, mended) in [(second, 20), (last, 50)] {
            assert!(rig.schedule.run(&mut rig.world).unwrap_err().to_string().contains("planted"));
            rig.world.insert(entity, Brittle(mended))?;
        }
        assert_eq!([rig.frame(), rig.frame()], [expected, ""]);
    }
    Ok(())
}

#[test]
fn condition_of_a_system_with_hooks_outlasts_a_failure_and_ignores_its_writes() {
    #[system(run_if = ecs_core::change::resource_changed::<Level>)]
    fn promote(mut level: ResMut<Level>, time: Time, log: Res<Log>) {
        assert!(time.tick() > 1, "planted");
        level.0 += 1;
        log.push(level.0);
    }
    #[system]
    fn restart(mut level: ResMut<Level>, time: Time) {
        if time.tick() == 4 {
            level.0 = 10;
        }
    }
    for threads in [1, 4] {
        let mut rig = Rig::on_threads(threads, (promote.on_start(idle), restart));
        rig.world.insert_resource(Level(1));
        assert!(rig.schedule.run(&mut rig.world).is_err());
        assert_eq!([(); 5].map(|()| rig.frame()), ["2", "", "", "11", ""]);
    }
}

#[test]
fn startup_system_that_has_run_leaves_nothing_to_save() {
    let mut rig = Rig::new((list::<Added<Health>>().in_group::<Startup>(), follow.in_group::<Startup>()));
    rig.start([1, 2]);
    rig.world.clear();
    rig.frame();
    let save: serde_json::Value = serde_json::from_slice(&rig.save(ecs_core::save::Format::Json)).unwrap();
    assert_eq!(save["game"]["shadows"].as_array().map_or(0, Vec::len), 0);
}

#[test]
fn placeholder_that_is_replaced_in_a_resource_is_a_change() {
    #[derive(Resource, Clone, PartialEq)]
    struct Boss(Option<Entity>);
    #[system]
    fn summon(mut boss: ResMut<Boss>, mut commands: Commands) {
        boss.0 = Some(commands.spawn(Red).placeholder());
    }
    #[system]
    fn announce(boss: ResChange<Boss>, reds: Query<&Red>, log: Res<Log>) {
        log.push(boss.is_changed() && reds.contains(boss.current().unwrap().0.unwrap()));
    }
    let mut rig = Rig::new((summon.run_if(|time: Time| time.tick() == 1), announce));
    rig.world.insert_resource(Boss(None));
    assert_eq!([(); 3].map(|()| rig.frame()), ["false", "true", "false"]);
}

#[test]
fn a_reader_of_changes_cannot_take_turns_between_worlds() {
    let (mut worlds, mut schedule) = ([World::new(), World::new()], Schedule::new());
    schedule.add(idle.run_if(any_changed));
    worlds.iter_mut().try_for_each(|world| schedule.run(world)).unwrap();
    worlds[0].snapshot(&mut schedule).unwrap();
    let words = ["idle", "a schedule for each world"];
    ecs_tests::assert_error(schedule.run(&mut worlds[0]), ecs_core::ErrorKind::Order, &words);
}
