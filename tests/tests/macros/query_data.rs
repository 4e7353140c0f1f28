//! `#[derive(QueryData)]`

use ecs_core::ErrorKind;
use ecs_core::prelude::*;

use crate::{Position, Velocity, positions, two_movers};

#[derive(Component)]
#[component(enableable)]
struct Awake;

// Public, although the types of its fields are not.
#[derive(QueryData, Clone, Copy, Debug, PartialEq)]
pub struct Seen<'w> {
    entity: Entity,
    position: &'w Position,
    velocity: Option<&'w Velocity>,
}

#[derive(QueryData)]
#[query_data(mutable)]
pub struct Mover<'a> {
    position: &'a mut Position,
    velocity: &'a Velocity,
}

impl Mover<'_> {
    fn step(&mut self) {
        self.position.0 += self.velocity.0;
    }
}

#[test]
fn read_only_data_is_yielded_as_itself_and_outlives_the_query() {
    let mut world = World::new();
    let entity = world.spawn(Position(4));
    let seen: Seen<'_> = world.query::<Seen>().single().unwrap();
    assert_eq!(seen, Seen { entity, position: &Position(4), velocity: None });
}

#[test]
fn mutable_data_writes_in_every_kind_of_loop() {
    let mut world = two_movers();
    let mut movers = world.query_mut::<Mover>();
    movers.iter_mut().for_each(|mut mover| mover.step());
    movers.for_each(|mut mover| mover.step());
    movers.par_for_each(|mut mover| mover.step());
    assert_eq!(positions(&world), [31, 62]);
}

#[test]
fn mutable_data_is_read_through_a_view_with_the_same_fields() {
    let mut world = two_movers();
    let movers = world.query_mut::<Mover>();
    let sums: Vec<_> = movers.iter().map(|mover| mover.position.0 + mover.velocity.0).collect();
    assert_eq!(sums, [11, 22]);
}

#[test]
fn its_slices_have_the_same_fields() {
    let mut world = two_movers();
    for movers in world.query_mut::<Mover>().iter_slices_mut() {
        assert_eq!(movers.velocity, [Velocity(10), Velocity(20)]);
        movers.position.reverse();
    }
    assert_eq!(positions(&world), [2, 1]);
}

#[test]
fn a_for_each_system_takes_it_with_its_access() {
    #[system(for_each)]
    fn advance(mut mover: Mover, _: Time) {
        mover.step();
    }
    let system = advance();
    assert!(system.access().writes::<Position>());
    assert!(system.access().reads::<Velocity>() && !system.access().writes::<Velocity>());
    let mut world = two_movers();
    world.run_system(system).unwrap();
    assert_eq!(positions(&world), [11, 22]);
}

#[test]
fn it_nests_and_may_be_generic_or_a_tuple_struct() {
    #[derive(QueryData)]
    struct Id(Entity);

    #[derive(QueryData)]
    #[query_data(mutable)]
    struct Sleeper<'w, T = Awake>(Id, Mover<'w>, EnabledMut<'w, T>)
    where
        T: ecs_core::EnableableComponent;

    #[system(for_each)]
    fn doze(Sleeper(_, mut mover, mut awake): Sleeper) {
        mover.step();
        awake.set(false);
    }
    let mut world = two_movers();
    let entity = world.spawn((Position(3), Velocity(30), Awake));
    world.run_system(doze).unwrap();
    assert_eq!(positions(&world), [1, 2, 33]);
    let sleepers = world.query_mut::<Sleeper>();
    let view = sleepers.single().unwrap();
    assert_eq!((view.0.0, view.1.position.0, view.2.get()), (entity, 33, false));
}

#[test]
fn it_may_have_more_fields_than_a_tuple() {
    type P<'w> = &'w Position;

    #[derive(QueryData)]
    #[rustfmt::skip]
    struct Wide<'w>(
        P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>, P<'w>,
        &'w Velocity,
    );
    let mut sum = 0;
    two_movers().query::<Wide>().for_each(|Wide(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, velocity)| {
        sum += [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p].iter().map(|at| at.0).sum::<i32>() + velocity.0;
    });
    assert_eq!(sum, 16 * 3 + 30);
}

#[test]
fn a_conflict_hidden_in_it_is_refused() {
    #[system(for_each)]
    fn aliased(_: Mover, _: Seen) {}

    let error = two_movers().run_system(aliased).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Conflict);
    assert!(error.to_string().contains("Position"), "{error}");
}
