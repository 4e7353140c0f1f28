//! The answers about queries and write groups.

use ecs_core::inspect::{self, Mismatch, QueryInfo};
use ecs_core::{ErrorKind, QueryFilter};

use super::*;

#[derive(Component)]
#[write_group(Heat)]
struct Frozen;

#[derive(Component)]
#[write_group(Heat)]
#[component(enableable)]
struct Burning;

#[system(for_each, filter = FilterWriteGroup)]
fn cool(_: &mut Heat) {}

#[system(for_each, filter = FilterWriteGroup)]
fn freeze(_: &mut Heat, _: &Frozen) {}

#[system(for_each, filter = FilterWriteGroup)]
fn burn(_: &mut Heat, _: &Burning) {}

/// With an entity for each single override, which all have their writer.
fn weather() -> (Schedule, World) {
    let (mut schedule, mut world) = (Schedule::new(), World::with_threads(1));
    world.spawn(Heat(0.0));
    world.spawn((Heat(0.0), Frozen));
    world.spawn((Heat(0.0), Burning));
    schedule.add((cool, freeze, burn));
    (schedule, world)
}

fn warnings(schedule: &mut Schedule, world: &mut World) -> Vec<String> {
    schedule
        .graph(world)
        .unwrap()
        .warnings()
        .iter()
        .map(|warning| warning.to_string().replace("inspect::write_groups::", ""))
        .collect()
}

#[test]
fn an_entity_with_two_overrides_gets_a_warning() {
    let (mut schedule, mut world) = weather();
    assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
    let first = world.spawn((Heat(0.0), Frozen, Burning));
    world.spawn((Heat(0.0), Frozen, Burning, Glow(0.0)));
    let expected = format!(
        "no system writes `inspect::Heat` on entities with `Burning` and `Frozen` (entity {first} and 1 more): \
         `FilterWriteGroup` turns them away from `cool`, `freeze` and `burn`; say which member writes with \
         `World::precedence`, or add a system that names them all"
    );
    assert_eq!(warnings(&mut schedule, &mut world), [expected]);
}

#[test]
fn the_warning_goes_when_one_override_is_switched_off() {
    let (mut schedule, mut world) = weather();
    let both = world.spawn((Heat(0.0), Frozen, Burning));
    world.set_enabled::<Burning>(both, false).unwrap();
    assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
}

#[test]
fn the_warning_goes_with_an_explicit_job_for_the_combination() {
    #[system]
    fn steam(state: &mut SystemState) -> ecs_core::Result {
        let query = state.query(QueryDesc::new().write::<Heat>().with::<Frozen>().with::<Burning>())?;
        state.schedule_chunks(&query, state.write_handle::<Heat>(), state.dependency(), |_, _| ()).map(drop)
    }
    let (mut schedule, mut world) = weather();
    world.spawn((Heat(0.0), Frozen, Burning));
    schedule.add(steam);
    for _ in 0..2 {
        assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
        run(&mut schedule, &mut world, 1);
    }
}

#[test]
fn a_startup_system_does_not_count_as_a_writer() {
    let (mut schedule, mut world) = weather();
    world.spawn((Heat(0.0), Frozen, Burning));
    assert_eq!(warnings(schedule.add(warm.in_group::<Startup>()), &mut world).len(), 1);
}

#[test]
fn a_member_that_is_ruled_out_by_name_gets_no_warning() {
    #[system(for_each, filter = (FilterWriteGroup, Without<Frozen>, Without<Burning>))]
    fn thaw(_: &mut Heat) {}
    let (_, mut world) = weather();
    assert_eq!(warnings(Schedule::new().add(thaw), &mut world), [""; 0]);
}

#[test]
fn an_entity_that_lacks_what_its_members_writer_requires_gets_a_warning() {
    #[system(for_each, filter = (FilterWriteGroup, With<Frozen>))]
    fn glitter(_: &mut Heat, _: &Glow) {}
    let (_, mut world) = weather();
    let found = warnings(Schedule::new().add((cool, glitter)), &mut world);
    assert!(
        found.len() == 1 && found[0].ends_with("the writer for `Frozen` requires, or take that member off"),
        "{found:?}"
    );
}

#[test]
fn the_writers_of_a_component_say_whether_they_reach_an_entity() {
    let (mut schedule, mut world) = weather();
    let ice = world.spawn((Heat(0.0), Frozen));
    let graph = schedule.add(shine).graph(&mut world).unwrap();
    let writers = inspect::writers::<Heat>(&graph, &world, ice).unwrap();
    assert_eq!(writers.iter().map(|writer| writer.verdict().matches()).collect::<Vec<_>>(), [false, true, false]);
    assert!(writers[1].system().ends_with("freeze") && writers[1].to_string().contains("tolerates the override"));
    let [Mismatch::Overridden { member, target, .. }] = writers[0].verdict().mismatches() else { panic!() };
    assert_eq!((*member, *target), (ComponentInfo::of::<Frozen>(), ComponentInfo::of::<Heat>()));
}

#[test]
fn every_reason_for_a_mismatch_is_given() {
    let mut world = World::new();
    let entity = world.spawn((Burning, Frozen, Disabled));
    world.set_enabled::<Burning>(entity, false).unwrap();
    let query = QueryInfo::of::<(&Heat, &Burning), Without<Frozen>>();
    let expected = [
        Mismatch::Hidden(ComponentInfo::of::<Disabled>()),
        Mismatch::Missing(ComponentInfo::of::<Heat>()),
        Mismatch::SwitchedOff(ComponentInfo::of::<Burning>()),
        Mismatch::Excluded(ComponentInfo::of::<Frozen>()),
    ];
    assert_eq!(inspect::explain_match(&query, &world, entity).unwrap().mismatches(), expected);
}

#[test]
fn the_verdict_agrees_with_the_query_on_every_combination() {
    let (mut world, mut entities) = (World::new(), Vec::new());
    for bits in 0..64 {
        let entity = world.spawn((Heat(0.0), Glow(0.0), Frozen, Burning, Disabled));
        world.set_enabled::<Burning>(entity, bits & 1 == 0).unwrap();
        (bits & 2 == 0).then(|| world.remove::<Heat>(entity));
        (bits & 4 == 0).then(|| world.remove::<Glow>(entity));
        (bits & 8 == 0).then(|| world.remove::<Frozen>(entity));
        (bits & 16 == 0).then(|| world.remove::<Burning>(entity));
        (bits & 32 == 0).then(|| world.remove::<Disabled>(entity));
        entities.push(entity);
    }
    let agree = |world: &World, query: QueryInfo, matched: Vec<Entity>| {
        assert!(!matched.is_empty());
        for &entity in &entities {
            let verdict = inspect::explain_match(&query, world, entity).unwrap();
            assert_eq!(verdict.matches(), matched.contains(&entity), "{query:?} {verdict}");
        }
    };
    fn typed<F: QueryFilter + 'static>(world: &mut World) -> (QueryInfo, Vec<Entity>) {
        let matched = world.query_filtered_mut::<(Entity, &mut Heat), F>().into_iter().map(|row| row.0).collect();
        (QueryInfo::of::<&mut Heat, F>(), matched)
    }
    for case in [
        typed::<FilterWriteGroup>,
        typed::<(FilterWriteGroup, With<Frozen>)>,
        typed::<(Off<Burning>, Allow<Disabled>)>,
        typed::<(Present<Burning>, With<Disabled>)>,
        typed::<Or<(Absent<Burning>, (With<Glow>, Without<Frozen>))>>,
    ] {
        let (query, matched) = case(&mut world);
        agree(&world, query, matched);
    }
    let any = QueryDesc::new().any_write::<Heat>().any_read::<Glow>().filter_write_group();
    let union = any.or(QueryDesc::new().without::<Burning>().with::<Disabled>());
    agree(&world, QueryInfo::from_desc(&union).unwrap(), world.matching(&union).unwrap());
}

#[test]
fn an_entity_displays_its_components_and_their_bits() {
    let mut world = World::new();
    let entity = world.spawn((Heat(0.0), Burning));
    world.set_enabled::<Burning>(entity, false).unwrap();
    let lines = "inspect::Heat\n  inspect::write_groups::Burning (off), in the write group of inspect::Heat";
    assert_eq!(world.entity_info(entity).unwrap().to_string(), format!("entity {entity}\n  {lines}"));
}

#[test]
fn asking_about_a_dead_entity_is_an_error() {
    let (mut schedule, mut world) = weather();
    let dead = world.spawn(());
    world.despawn(dead).unwrap();
    let graph = schedule.graph(&mut world).unwrap();
    assert_eq!(inspect::writers::<Glow>(&graph, &world, dead).unwrap_err().kind(), ErrorKind::DeadEntity);
}
