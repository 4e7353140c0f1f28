use ecs_core::ErrorKind;
use ecs_core::slices::{EnabledSlice, EntitySlice, HasSlice};

use super::*;

#[derive(Component)]
#[component(enableable)]
struct Lit;

fn numbers(world: &World) -> Vec<u32> {
    world.query::<&Number>().iter().map(|number| number.0).collect()
}

fn changed_since(world: &World, version: ecs_core::Version) -> usize {
    world.query_filtered::<(), ChunkChanged<Number>>().changed_since(version).count()
}

#[test]
fn different_entities_can_be_written_at_once() {
    let mut world = World::new();
    let entities = spawn_numbers(&mut world, 3);
    let before = world.mark_version();
    let mut query = world.query_mut::<&mut Number>();
    let [last, first, middle] = query.get_disjoint_mut([entities[2], entities[0], entities[1]]).unwrap();
    (first.0, middle.0, last.0) = (middle.0, last.0, first.0);
    assert_eq!((numbers(&world), changed_since(&world, before)), (vec![1, 2, 0], 3));
}

#[test]
fn a_repeated_dead_or_unmatched_entity_is_named_and_nothing_counts_as_changed() {
    let mut world = World::new();
    let [good, dead, bare] = [world.spawn(Number(0)), world.spawn(Number(1)), world.spawn(Marked)];
    world.despawn(dead).unwrap();
    let before = world.mark_version();
    for (bad, kind) in [(good, ErrorKind::Conflict), (dead, ErrorKind::DeadEntity), (bare, ErrorKind::MissingComponent)]
    {
        let error = world.query_mut::<&mut Number>().get_disjoint_mut([good, bad]).unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(error.to_string().contains(&bad.to_string()), "{error}");
    }
    assert_eq!(changed_since(&world, before), 0);
}

#[system]
fn level(mut set: QuerySet<(Query<&Number>, Query<&mut Number, With<Marked>>)>) {
    let total = set.get::<0>().iter().map(|number| number.0).sum();
    set.get::<1>().for_each(|number| number.0 = total);
}

#[test]
fn overlapping_queries_take_turns_in_a_set() {
    let mut world = World::new();
    spawn_numbers(&mut world, 3);
    world.run_system(level).unwrap();
    assert_eq!(numbers(&world), [0, 3, 3]);
    assert!(level().access().writes::<Number>());
}

#[test]
fn a_set_still_conflicts_with_what_is_outside_it() {
    type Set<'w> = QuerySet<(Query<'w, &'static Marked>, Query<'w, &'static mut Number>)>;
    #[system]
    fn query_first(_all: Query<&Number>, _set: Set) {}
    #[system]
    fn set_first(_set: Set, _all: Query<&Number>) {}
    #[system]
    fn two_sets(_first: Set, _second: Set) {}

    for system in [query_first(), set_first(), two_sets()] {
        let error = World::new().run_system(system).unwrap_err();
        assert!(error.kind() == ErrorKind::Conflict && error.to_string().contains("QuerySet"), "{error}");
    }
}

#[test]
fn sorting_keeps_the_order_of_equal_items() {
    let mut world = World::new();
    spawn_numbers(&mut world, 90);
    let sorted = world.query::<&Number>().iter().sorted_by_key(|number| number.0 % 2);
    assert!(sorted.map(|number| number.0).eq((0..90).step_by(2).chain((1..90).step_by(2))));
}

#[test]
fn sorted_items_can_be_written() {
    let mut world = World::new();
    world.spawn_batch([Number(50), Number(70), Number(60)]);
    let mut query = world.query_mut::<&mut Number>();
    query.iter_mut().sorted_by(|a, b| b.0.cmp(&a.0)).zip(1..).for_each(|(number, rank)| number.0 = rank);
    assert_eq!(numbers(&world), [3, 1, 2]);
}

#[test]
fn slices_of_every_kind_hold_what_iteration_gives() {
    type Data = (Entity, &'static Number, Option<&'static Marked>, Has<Marked>, Enabled<Lit>);
    type Slices<'w> = (EntitySlice<'w>, &'w [Number], Option<&'w [Marked]>, HasSlice, EnabledSlice<'w, Lit>);
    fn rows((entities, numbers, marks, has, lit): Slices<'_>) -> Vec<(Entity, u32, bool, bool, bool)> {
        let rows = entities.into_iter().zip(numbers).zip(lit.iter());
        rows.map(|((&entity, number), lit)| (entity, number.0, marks.is_some(), has.get(), lit)).collect()
    }
    let mut world = World::new();
    for (index, entity) in spawn_numbers(&mut world, 300).into_iter().enumerate() {
        world.insert(entity, Lit).and(world.set_enabled::<Lit>(entity, index % 7 == 0)).unwrap();
    }
    let query = world.query::<Data>();
    let by_row =
        query.iter().map(|(entity, number, mark, has, lit)| (entity, number.0, mark.is_some(), has, lit.get()));
    assert_eq!(query.iter_slices().count(), 2);
    assert!(query.iter_slices().flat_map(rows).eq(by_row));
}

#[test]
fn slices_hold_only_rows_that_match_and_can_be_written() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..5).map(|number| (Number(number), Lit)));
    world.set_enabled::<Lit>(entities[2], false).unwrap();
    let before = world.mark_version();
    for (numbers, mut lit) in world.query_filtered_mut::<(&mut Number, EnabledMut<Lit>), With<Lit>>().iter_slices_mut()
    {
        numbers.reverse();
        lit.set(1, false);
        assert!(lit.get(0) && !lit.get(1));
    }
    assert_eq!((numbers(&world), changed_since(&world, before)), (vec![1, 0, 2, 4, 3], 5));
    assert!(world.query_filtered::<Entity, With<Lit>>().iter().eq([entities[0], entities[3]]));
}

#[test]
#[should_panic(expected = "the index is 1, but the slice has 1 enabled bits")]
fn a_bit_beyond_its_slice_cannot_be_switched() {
    let mut world = World::new();
    world.spawn(Lit);
    world.query_mut::<EnabledMut<Lit>>().iter_slices_mut().for_each(|mut lit| lit.set(1, false));
}

#[test]
fn derived_data_has_slices_under_its_field_names() {
    #[derive(QueryData)]
    #[query_data(mutable)]
    struct Row<'w> {
        id: Entity,
        number: &'w mut Number,
    }
    let mut world = World::new();
    spawn_numbers(&mut world, 3);
    world.query_mut::<Row>().iter_slices_mut().for_each(|rows| rows.number.fill(Number(rows.id.len() as u32)));
    assert_eq!(numbers(&world), [1, 2, 2]);
}

// Only Miri can see this go wrong.
#[test]
fn items_that_for_each_gave_stay_valid() {
    let mut world = World::with_threads(1);
    spawn_numbers(&mut world, 3);
    let (mut query, mut kept) = (world.query_mut::<&mut Number>(), Vec::new());
    query.for_each(|number| kept.push(number));
    kept.iter_mut().for_each(|number| number.0 += 1);
    assert_eq!(kept, [&mut Number(1), &mut Number(2), &mut Number(3)]);
}
