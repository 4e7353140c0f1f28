//! The engine, the game and a mod together, as a studio would test them.

use ecs_core::inspect::SkipReason;
use ecs_core::save::Format;
use ecs_core::testing::{Harness, assert_deterministic};
use ecs_core::{CommandKind, ErrorKind, Result};
use test_engine::{Focus, Window, follow, walk};
use test_frost_mod::{Chilled, Frostbite, Severity, Storm, trudge};

use super::*;

const BAT: (Position, Speed, Flying) = (Position(0), Speed(10), Flying { boost: 3 });

fn modded(install_mod: fn(&mut World, &mut Schedule)) -> Harness {
    let mut test = Harness::for_game(|world, schedule| {
        install(world, schedule);
        install_mod(world, schedule);
    });
    test.app_mut().insert_host(Window::default());
    test
}

/// A bat that has flown one step, and that a storm has then chilled.
fn chilled_bat(test: &mut Harness) -> Result<Entity> {
    let bat = test.world_mut().spawn(BAT);
    test.world_mut().send_event(Storm);
    test.run_steps(1)?;
    Ok(bat)
}

fn position(test: &Harness, entity: Entity) -> i32 {
    test.world().get::<Position>(entity).unwrap().0
}

#[test]
fn the_graph_foresees_the_clash_and_the_frame_reports_it() -> Result {
    let mut test = modded(test_frost_mod::install);
    let ecs_core::app::App { world, schedule, .. } = test.app_mut();
    let graph = schedule.graph(world)?;
    let [clash] = graph.clashes() else { panic!("{graph}") };
    assert!(clash.systems().eq(["test_game::fly", "test_frost_mod::trudge"]) && graph.warnings().is_empty());

    let bat = chilled_bat(&mut test)?;
    let error = test.run_steps(1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Clash);
    assert_eq!(error.to_string(), format!("on entity {bat}, {clash}"));
    Ok(())
}

#[test]
fn the_mod_alone_cures_it_and_the_bat_flies_again_when_it_thaws() -> Result {
    let mut test = modded(test_frost_mod::install_over_all);
    let bat = chilled_bat(&mut test)?;
    test.run_steps(2)?;
    test.world_mut().set_enabled::<Chilled>(bat, false)?;
    test.run_steps(1)?;
    assert_eq!(position(&test, bat), 30 + 2 * 5 + 30);
    Ok(())
}

#[test]
fn a_crate_that_knows_both_has_the_last_word() -> Result {
    let mut test = modded(test_frost_mod::install_over_all);
    let bat = chilled_bat(&mut test)?;
    test.world_mut().precedence::<Flying>().wins_over::<Chilled>();
    test.run_steps(1)?;
    assert_eq!(position(&test, bat), 30 + 30);
    test.world_mut().precedence::<Flying>().writes_with::<Chilled>();
    test.run_steps(1)?;
    assert_eq!(position(&test, bat), 60 + 30 + 5);
    let ecs_core::app::App { world, schedule, .. } = test.app_mut();
    let graph = schedule.graph(world)?;
    assert!(graph.clashes().is_empty() && graph.waits_for(trudge, fly) && !graph.waits_for(fly, walk));
    Ok(())
}

#[test]
fn the_test_fails_if_the_engine_forgets_its_filter() -> Result {
    #[system(for_each)]
    fn walk_all(position: &mut Position, speed: &Speed) {
        position.0 += speed.0;
    }
    let mut test = Harness::for_game(install);
    test.app_mut().schedule.replace(walk, walk_all)?;
    let error = test.run_steps(1).unwrap_err().to_string();
    assert!(error.contains("`test_game::Flying` turns no system away"), "{error}");
    Ok(())
}

#[test]
fn the_mods_job_reads_and_sends_events_and_has_its_name_in_an_error() -> Result {
    let mut test = modded(test_frost_mod::install_over_all);
    let bat = chilled_bat(&mut test)?;
    assert_eq!(test.take_events::<Frostbite>(), [Frostbite(bat)]);
    assert!(test.take_commands().iter().map(|command| command.kind()).eq([CommandKind::Insert]));

    test.world_mut().insert_resource(Severity(2.0));
    assert_eq!(chilled_bat(&mut test).unwrap_err().job(), Some("pick victims"));
    Ok(())
}

#[test]
fn a_storm_picks_the_same_victims_on_any_threads() -> Result {
    let stormy = |world: &mut World, schedule: &mut Schedule| {
        install(world, schedule);
        test_frost_mod::install_over_all(world, schedule);
        world.spawn_batch(vec![BAT; 1000]);
        world.insert_resource(Severity(0.5));
        world.send_event(Storm);
    };
    assert_deterministic(stormy, 3);
    let mut test = Harness::for_game(stormy);
    test.run_steps(3)?;
    assert!((400..600).contains(&test.take_events::<Frostbite>().len()));
    Ok(())
}

#[test]
fn a_saved_game_goes_on_and_draws_to_its_window() -> Result {
    let (mut test, mut later) = (modded(|_, _| ()), modded(|_, _| ()));
    test.world_mut().spawn((BAT, Focus));
    test.run(1, std::time::Duration::from_secs(1))?;
    later.load(&save_types(), &test.save(&save_types(), Format::Json)?)?;
    later.run_steps(1)?;
    assert_eq!(later.host::<Window>().unwrap().centre, 61 * 30);
    let difference = test.world().diff(later.world())?.unwrap().to_string();
    assert!(difference.ends_with("Position(1800) in the first world, and Position(1830) in the second"), "{difference}");
    Ok(())
}

#[test]
fn a_body_is_a_plain_function() {
    let mut position = Position(1);
    fly_one(&mut position, &Speed(2), &Flying { boost: 3 });
    assert_eq!(position, Position(7));
}

#[test]
fn one_call_says_why_a_system_did_not_run() -> Result {
    let mut test = modded(test_frost_mod::install_over_all);
    test.world_mut().insert_resource(Paused(true));
    test.run_steps(1)?;
    let why = test.app_mut().schedule.why_skipped(fly)?.unwrap();
    assert_eq!(why.to_string(), "the condition `test_game::playing` was false");
    assert!(matches!(test.app_mut().schedule.why_skipped(follow)?, Some(SkipReason::NoSingle(_))));
    assert!(test.app_mut().schedule.why_skipped(trudge)?.is_none());
    Ok(())
}

#[test]
fn a_panic_names_its_entity_which_prints_with_its_values() -> Result {
    let mut test = modded(|_, _| ());
    let bats = test.world_mut().spawn_batch(vec![BAT; 300]);
    test.world_mut().get_mut::<Flying>(bats[200]).unwrap().boost = -1;
    let error = test.run_steps(1).unwrap_err().to_string();
    assert!(error.contains(&format!("on entity {}: it panicked: wings", bats[200])), "{error}");
    assert!(test.world().entity_info(bats[200])?.to_string().contains("Flying { boost: -1 }"));
    Ok(())
}
