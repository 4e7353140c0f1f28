//! `#[arg]`

use ecs_core::prelude::*;

use crate::{Position, Score, positions, score, two_movers};

#[system]
fn award(mut score: ResMut<Score>, #[arg] points: i32) {
    score.0 += points;
}

#[system(for_each)]
fn shift(#[arg] by: i32, position: &mut Position, #[arg] (low, high): (i32, i32)) {
    position.0 = (position.0 + by).clamp(low, high);
}

#[test]
fn a_system_keeps_its_argument_from_frame_to_frame() {
    let (mut world, mut schedule) = (two_movers(), Schedule::new());
    schedule.add(award(7));
    schedule.run(&mut world).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(score(&world), 14);
}

#[test]
fn each_row_gets_the_arguments_wherever_they_stand() {
    let mut world = two_movers();
    world.run_system(shift(5, (0, 6))).unwrap();
    assert_eq!(positions(&world), [6, 6]);
}

#[test]
fn a_change_to_an_argument_lasts_for_one_call() {
    #[system(for_each)]
    fn pop(#[arg] mut stack: Vec<i32>, position: &mut Position) {
        position.0 = stack.pop().unwrap();
    }
    let mut world = two_movers();
    world.run_system(pop(vec![8, 9])).unwrap();
    assert_eq!(positions(&world), [9, 9]);
}

#[test]
fn a_ref_argument_is_lent_and_need_not_be_clone() {
    struct Table([i32; 3]);

    #[system(for_each)]
    fn look_up(#[arg] ref table: Table, #[arg] label: &str, position: &mut Position) {
        position.0 = table.0[usize::try_from(position.0).unwrap()] + i32::try_from(label.len()).unwrap();
    }
    let mut world = two_movers();
    world.run_system(look_up(Table([0, 100, 200]), "abc")).unwrap();
    assert_eq!(positions(&world), [103, 203]);
}

#[test]
fn an_argument_may_be_a_closure() {
    #[system(for_each)]
    fn apply<F: Fn(i32) -> i32 + Send + Sync + 'static>(#[arg] ref change: F, position: &mut Position) {
        position.0 = change(position.0);
    }
    let mut world = two_movers();
    world.run_system(apply(|x| -x)).unwrap();
    assert_eq!(positions(&world), [-1, -2]);
}

#[test]
fn a_run_condition_can_use_an_argument() {
    #[system(run_if = move |score: Res<Score>| score.0 < limit)]
    fn approach(#[arg] limit: i32, mut score: ResMut<Score>) {
        score.0 += limit / 2;
    }
    let (mut world, mut schedule) = (two_movers(), Schedule::new());
    schedule.add(approach(4));
    (0..5).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(score(&world), 4);
}

#[test]
fn named_instances_have_their_own_arguments() {
    let mut world = two_movers();
    Schedule::new().add((award(1), award(20).named("bonus"))).run(&mut world).unwrap();
    assert_eq!(score(&world), 21);
}

#[test]
fn a_system_with_arguments_is_named_without_them_in_before_and_after() {
    #[system]
    fn insert<T: Component + Clone>(#[arg] _value: T, #[arg] _label: &str) {}

    #[system(after = award, before = insert::<Position>)]
    fn between() {}

    #[system]
    fn opening() {}

    let mut schedule = Schedule::new();
    schedule.add((insert(Position(0), ""), between, award(1), opening.before(award)));
    let graph = schedule.graph(&mut two_movers()).unwrap();
    let names: Vec<_> = graph.order().iter().map(|name| name.split('<').next().unwrap().rsplit("::").next()).collect();
    assert_eq!(names, ["opening", "award", "between", "insert"].map(Some));
    assert!(graph.waits_for(between, award(1)) && graph.warnings().is_empty());
}

#[test]
fn a_named_instance_is_ordered_against_by_its_name() {
    #[system(after = award(0).named("bonus"))]
    fn double(mut score: ResMut<Score>) {
        score.0 *= 2;
    }
    let mut world = two_movers();
    Schedule::new().add((double, award(20).named("bonus"), award(1))).run(&mut world).unwrap();
    assert_eq!(score(&world), 41);
}

#[test]
fn an_argument_may_stand_beside_the_whole_world() {
    #[system]
    fn populate(world: &mut World, #[arg] at: Position) {
        world.spawn(at);
    }
    let mut world = World::new();
    world.run_system(populate(Position(3))).unwrap();
    assert_eq!(positions(&world), [3]);
}
