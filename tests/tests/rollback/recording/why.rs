//! Each planted bug is traced to its system by one call.

use ecs_core::inspect::Report;
use ecs_core::{CommandKind, ErrorKind, Name};

use super::*;
use crate::assert_error;

#[test]
fn wrong_writer_is_named_with_both_values() {
    #[system(for_each)]
    fn heal(health: &mut Health, time: Time) {
        health.0 += if time.frame() == 90 { -500 } else { 0 };
    }

    let mut replay = replay_of(200, |app| _ = app.schedule.add(heal));
    let why = replay.why::<Health>(hero(), 200).unwrap().to_string();
    let end = "Health` of entity 3v1 went from Health(80) to Health(-420) in frame 90, by the system `rollback::recording::why::wrong_writer_is_named_with_both_values::heal`";
    assert!(why.ends_with(end) || why.ends_with(&end.replace("wrong_writer_is_named_with_both_values::", "")), "{why}");

    let earlier = replay.why::<Health>(hero(), 89).unwrap();
    assert!(earlier.update().is_some_and(|update| update.frame() == 77 && update.is_of("hurt")));
    let first = replay.why::<Health>(hero(), 6).unwrap();
    assert_eq!((first.update(), first.new_value()), (None, Some("Health(100)")));
    assert_eq!(replay.why::<Spark>(hero(), 200).unwrap().new_value(), None);
}

#[system(for_each)]
fn sweep(entity: Entity, _: &Ship, time: Time, mut commands: Commands) {
    match time.frame() {
        50 => commands.insert(entity, Spark(1000)),
        60 => commands.remove::<Spark>(entity),
        100 => commands.insert(entity, Health(1)),
        101 if entity == hero() => commands.despawn(entity),
        _ => {}
    }
}

#[test]
fn stray_despawn_is_named_with_its_command_and_recorder() {
    let mut replay = replay_of(200, |app| _ = app.schedule.add(sweep));
    let why = replay.why_gone(hero(), 200).unwrap();
    let update = why.update().unwrap();
    assert!(update.frame() == 101 && update.is_of("sweep"), "{why}");
    assert_eq!(update.command().unwrap().kind(), CommandKind::Despawn);

    let all: Vec<_> = replay.why_all(hero(), 200).unwrap().iter().map(ToString::to_string).collect();
    assert_eq!(all.len(), 3, "{all:?}");
    assert!(all[0].contains("to Health(1) in frame 100, by the `Insert` command"), "{all:?}");
    assert_eq!(all[2], why.to_string());

    assert_error(replay.why_gone(hero(), 100), ErrorKind::Other, &["not gone after frame 100"]);
    let stranger = "9999v1".parse().unwrap();
    assert_error(replay.why::<Health>(stranger, 200), ErrorKind::DeadEntity, &["9999v1", "has not lived"]);
}

#[test]
fn nan_is_found_even_if_a_later_system_hides_it() {
    #[system(for_each)]
    fn normalize(ship: &mut Ship, time: Time) {
        let length = (time.frame() as f32 - 130.0).abs();
        ship.at[1] = length / length.sqrt();
    }
    #[system(for_each)]
    fn clamp(ship: &mut Ship) {
        ship.at[1] = ship.at[1].max(0.0);
    }

    let mut replay = replay_of(150, |app| _ = app.schedule.add((normalize, clamp)));
    let has_nan = |world: &World| world.query::<&Ship>().iter().any(|ship| ship.at[1].is_nan());
    let update = replay.first_where(has_nan).unwrap().unwrap();
    assert!(update.frame() == 130 && update.is_of("normalize"), "{update}");
    assert!(replay.seek_update(&update, has_nan).unwrap());
    assert_eq!(replay.first_where(World::is_empty).unwrap(), None);
    assert_error(replay.first_where(|_| true), ErrorKind::Other, &["when the recording begins"]);
}

#[test]
fn write_from_a_hook_is_named_with_the_hook_and_the_system_that_set_it_off() {
    #[derive(Component, Clone, Serialize, Deserialize)]
    #[component(on_add = sting)]
    struct Mine;

    fn sting(mut hook: Hook<'_>) {
        hook.queue(|world| world.get_mut::<Health>(hero()).unwrap().0 = -1);
    }
    #[system]
    fn lay(time: Time, mut commands: Commands) {
        if time.frame() == 90 {
            commands.spawn(Mine);
        }
    }

    let mut replay = replay_of(120, |app| {
        app.name_types(|types| types.component::<Mine>("mine"));
        app.schedule.add(lay);
    });
    let why = replay.why::<Health>(hero(), 120).unwrap();
    let update = why.update().unwrap();
    assert!(update.frame() == 90 && update.is_of("lay"), "{why}");
    assert_eq!((update.hook(), why.new_value()), (Some(ComponentInfo::of::<Mine>()), Some("Health(-1)")));
}

#[test]
fn history_lists_each_change_and_the_report_keeps_it_as_text() {
    let mut replay = replay_of(120, |app| _ = app.schedule.add(sweep));
    let history = replay.history(hero(), 0..=u64::MAX).unwrap();
    let of_health = history.changes().iter().filter(|change| change.component() == Some(ComponentInfo::of::<Health>()));
    let seen: Vec<_> = of_health.map(|change| (change.update().map(|one| one.frame()), change.new_value())).collect();
    let values = [Some("Health(100)"), Some("Health(90)"), Some("Health(80)"), Some("Health(1)"), None];
    assert_eq!(seen, Vec::from_iter([None, Some(7), Some(77), Some(100), Some(101)].into_iter().zip(values)));

    #[system]
    fn rename(time: Time, mut commands: Commands) {
        commands.insert(hero(), Name::new(format!("</script><img src=x>{}", time.frame())));
    }
    let mut replay = replay_of(3, |app| _ = app.schedule.add(rename));
    let (history, mut app) = (replay.history(hero(), 1..=3).unwrap(), replay.into_app());
    let page = Report::new(&mut app.schedule, &mut app.world).unwrap().with_history(&history).to_html();
    assert!(page.contains("img src=x") && !page.contains("<img src=x>"));
}
