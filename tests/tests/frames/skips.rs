//! Why a system did not run.

use std::time::Duration;

use ecs_core::inspect::{Report, SkipReason, to_chrome_trace};
use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result, SystemName};
use ecs_tests::{assert_error, each_world, forced_world};

#[derive(Component, Clone)]
struct Player(u32);
#[derive(Component, Clone)]
struct Heat(u32);
#[derive(Component, Clone)]
struct Glow(u32);
#[derive(Resource)]
struct Paused(bool);

#[derive(SystemGroup)]
struct Play;
#[derive(SystemGroup)]
#[system_group(group = Play)]
struct Combat;

fn playing(paused: Res<Paused>) -> bool {
    !paused.0
}

#[system]
fn idle() {}

#[system(for_each)]
fn warm(heat: &mut Heat) {
    assert!(heat.0 != 13, "unlucky");
    heat.0 += 1;
}

#[system(for_each)]
fn shine(glow: &mut Glow, heat: &Heat) {
    glow.0 = heat.0;
}

fn why<Marker>(schedule: &mut Schedule, system: impl SystemName<Marker>) -> String {
    let reason = schedule.why_skipped(system).unwrap();
    reason.map_or("ran".to_owned(), |reason| reason.to_string().replace("frames::skips::", ""))
}

#[test]
fn the_false_condition_is_named_until_the_system_runs_again() -> Result {
    for mut world in each_world() {
        let mut schedule = Schedule::new();
        let line = line!() + 1;
        schedule.add(idle.run_if(playing).run_if(|time: Time| time.tick() > 2));
        assert_eq!(why(&mut schedule, idle), "no frame has come to it yet");
        let mut frame = |paused| {
            world.insert_resource(Paused(paused));
            schedule.run(&mut world).unwrap();
            why(&mut schedule, idle)
        };
        assert_eq!(frame(true), "the condition `playing` was false");
        assert!(frame(false).starts_with(&format!("the condition at {}:{line}:", file!())));
        assert_eq!([false, true].map(frame), ["ran", "the condition `playing` was false"]);
    }
    Ok(())
}

#[test]
fn a_closure_in_the_attribute_is_found_in_the_users_file() -> Result {
    #[system(run_if = || false)]
    fn never() {}
    let mut schedule = Schedule::new();
    schedule.add(never).run(&mut World::new())?;
    assert!(why(&mut schedule, never).contains(file!()));
    Ok(())
}

#[test]
fn the_outermost_closed_group_is_named() -> Result {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(idle.in_group::<Combat>().on_start(warm).run_if(|time: Time| time.tick() > 3));
    schedule.run_group_if::<Play, _>(playing).run_group_if::<Combat, _>(|time: Time| time.tick() > 2);
    let expected = ["of its group `Combat`", "`playing` of its group `Play` was false", "skips.rs", "ran"];
    for (paused, expected) in [false, true, false, false].into_iter().zip(expected) {
        world.insert_resource(Paused(paused));
        schedule.run(&mut world)?;
        assert!(why(&mut schedule, idle).contains(expected), "{}", why(&mut schedule, idle));
    }
    Ok(())
}

#[test]
fn the_single_with_no_match_is_named() -> Result {
    #[system]
    fn follow(_: Single<&Heat>, _: Single<&Player>) {}
    #[system(for_each)]
    fn chase(glow: &mut Glow, player: Single<&Player>) {
        glow.0 = player.0;
    }
    for mut world in each_world().chain([World::with_threads(1)]) {
        let mut schedule = Schedule::new();
        schedule.add((follow, chase));
        world.spawn((Heat(0), Glow(0)));
        for _ in 0..3 {
            (0..3).try_for_each(|_| schedule.run(&mut world))?;
            assert_eq!(
                [why(&mut schedule, follow), why(&mut schedule, chase)],
                ["no entity matched its `Single<&Player>`"; 2]
            );
            let player = world.spawn(Player(0));
            schedule.run(&mut world)?;
            assert!(schedule.skipped().is_empty());
            world.despawn(player)?;
        }
    }
    Ok(())
}

#[test]
fn disabled_startup_fixed_and_unknown_systems_each_have_their_answer() -> Result {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add((idle, warm.in_group::<Startup>(), shine.in_group::<FixedStep>())).run(&mut world)?;
    assert!(schedule.skipped().is_empty() && why(&mut schedule, warm) == "ran");
    schedule.set_enabled(idle, false)?;
    world.time_mut().set_delta(Duration::from_millis(1));
    schedule.run(&mut world)?;
    schedule.set_enabled(idle, true)?;
    assert!(matches!(schedule.why_skipped(idle)?, Some(SkipReason::Disabled)));
    assert!(matches!(schedule.why_skipped(warm)?, Some(SkipReason::StartupIsOver)));
    assert!(matches!(schedule.why_skipped(shine)?, Some(SkipReason::NoFixedStep)));
    assert_error(schedule.why_skipped(idle.named("other")), ErrorKind::MissingSystem, &["other"]);
    assert_eq!(why(schedule.add(idle.named("other")), idle.named("other")), "no frame has come to it yet");
    Ok(())
}

#[test]
fn the_failure_that_a_system_is_behind_is_named_through_any_chain() {
    #[system]
    fn unrelated() -> Result<(), &'static str> {
        Err("earlier")
    }
    #[system(for_each)]
    fn show(_: &Glow) {}
    #[system]
    fn in_jobs(state: &mut SystemState) -> Result {
        state.schedule(state.read_lookup::<Glow>(), state.dependency(), |_| ()).map(drop)
    }
    #[system(after = warm)]
    fn only_ordered(state: &mut SystemState) {
        _ = state;
    }
    for mut world in each_world().chain([World::with_threads(1)]) {
        let stove = world.spawn((Heat(13), Glow(0)));
        let mut schedule = Schedule::new();
        schedule.add((unrelated, warm, shine, show, in_jobs, only_ordered, idle)).run(&mut world).unwrap_err();
        assert_eq!(
            why(&mut schedule, warm),
            format!("it failed: system `warm`: on entity {stove}: it panicked: unlucky")
        );
        let behind = [why(&mut schedule, shine), why(&mut schedule, show), why(&mut schedule, in_jobs)];
        assert_eq!(behind, ["it depends on `warm`, which failed"; 3]);
        assert_eq!([why(&mut schedule, only_ordered), why(&mut schedule, idle)], ["ran"; 2]);
        world.get_mut::<Heat>(stove).unwrap().0 = 0;
        schedule.run(&mut world).unwrap_err();
        assert_eq!(schedule.skipped().len(), 1);
    }
}

#[test]
fn all_after_a_skipped_whole_world_system_are_behind_the_first_failure() {
    #[system]
    fn take_stock(_: &mut World) {}
    for mut world in each_world() {
        world.spawn(Heat(13));
        let mut schedule = Schedule::new();
        schedule.add((warm, take_stock, idle, shine.in_group::<Play>())).run_group_if::<Play, _>(|| true);
        schedule.run(&mut world).unwrap_err();
        let behind = [why(&mut schedule, take_stock), why(&mut schedule, idle), why(&mut schedule, shine)];
        assert_eq!(behind, ["it depends on `warm`, which failed"; 3]);
    }
}

#[test]
fn each_member_of_a_fused_job_has_its_own_answer() -> Result {
    #[system(for_each)]
    fn age(player: &mut Player) {
        player.0 += 1;
    }
    for threads in [1, 2] {
        let (mut world, mut schedule) = (World::with_threads(threads), Schedule::new());
        let units = world.spawn_batch(vec![(Heat(100), Glow(0), Player(0)); 10_000]);
        schedule.add((age, warm, shine));
        (0..30).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!(schedule.graph(&mut world)?.fusion_obstacle(warm, shine), None);
        world.get_mut::<Heat>(units[7777]).unwrap().0 = 13;
        assert_error(schedule.run(&mut world), ErrorKind::Panic, &[&format!("on entity {}:", units[7777])]);
        assert_eq!([why(&mut schedule, age), why(&mut schedule, shine)], ["ran", "it depends on `warm`, which failed"]);
        assert!(why(&mut schedule, warm).contains("unlucky"));
    }
    Ok(())
}

#[test]
fn a_missing_resource_is_the_reason_for_a_system_and_for_its_group() {
    let mut schedule = Schedule::new();
    schedule.add((idle.run_if(playing), warm.in_group::<Play>())).run_group_if::<Play, _>(playing);
    schedule.run(&mut World::new()).unwrap_err();
    assert!(
        why(&mut schedule, idle).contains("no resource `Paused`")
            && why(&mut schedule, warm).contains("no resource `Paused`")
    );
}

#[test]
fn the_trace_and_the_report_show_the_skips_of_the_frames_that_are_kept() -> Result {
    for detached in [false, true] {
        let (mut world, mut schedule) = (forced_world(2), Schedule::new());
        schedule.add((idle.run_if(|time: Time| time.tick().is_multiple_of(2)), warm.in_group::<Startup>()));
        world.start_trace(20);
        for _ in 0..9 {
            if detached { schedule.dispatch(&mut world)? } else { schedule.run(&mut world)? }
        }
        let report = Report::new(&mut schedule, &mut world)?;
        assert!(
            report.to_string().contains("idle` did not run: the condition at")
                && report.to_string().contains("(frames: 5)")
        );
        assert!(report.to_html().contains("the condition at"));
        assert!(world.trace().skips().iter().map(|skip| skip.frame()).eq([1, 3, 5, 7, 9]));
        assert_eq!(to_chrome_trace(&world.trace()).matches("did not run").count(), 5);
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.start_trace(3);
    schedule.add(idle.run_if(|| false));
    (0..50).try_for_each(|_| schedule.run(&mut world))?;
    assert!(world.stop_trace().skips().iter().map(|skip| skip.frame()).eq(48..=50));
    assert!(Report::new(&mut schedule, &mut world)?.to_string().contains("did not run"));
    Ok(())
}

#[test]
fn a_system_that_failed_in_an_earlier_fixed_step_shows_its_own_error() {
    #[system(group = FixedStep)]
    fn step(_: ResMut<Paused>) {}
    for mut world in each_world() {
        let mut schedule = Schedule::new();
        world.time_mut().set_delta(Duration::from_millis(60));
        assert!(schedule.add(step).run(&mut world).is_err());
        assert!(matches!(schedule.why_skipped(step), Ok(Some(SkipReason::Failed(_)))), "{}", why(&mut schedule, step));
    }
}
