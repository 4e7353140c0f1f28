//! A derived bundle of parameters in a `for_each` system.

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_tests::{assert_error, each_world};

use crate::{Number, numbers};

#[derive(Resource)]
struct Offset(u32);

#[derive(Component)]
struct Partner(Entity);

#[derive(Event, Debug, PartialEq)]
struct Drawn(u32);

#[derive(SystemParam)]
pub struct Readers<'w, T: Component> {
    values: Query<'w, &'static T>,
    offset: Res<'w, Offset>,
}

#[derive(SystemParam)]
struct Everything<'w>(Readers<'w, Number>, Commands<'w>, EventWriter<'w, Drawn>, Rng);

#[test]
fn a_bundle_does_what_its_fields_do_on_any_threads() {
    #[system(for_each)]
    fn bundled(partner: &Partner, Everything(readers, mut commands, mut drawn, mut rng): Everything) {
        commands.spawn(Number(readers.values.get(partner.0).unwrap().0 + readers.offset.0));
        drawn.send(Drawn(rng.range(0..1000)));
    }
    #[system(for_each)]
    fn spelled(
        partner: &Partner,
        values: Query<&Number>,
        offset: Res<Offset>,
        mut commands: Commands,
        mut drawn: EventWriter<Drawn>,
        mut rng: Rng,
    ) {
        commands.spawn(Number(values.get(partner.0).unwrap().0 + offset.0));
        drawn.send(Drawn(rng.range(0..1000)));
    }
    let play = |mut world: World, system: System| {
        world.insert_resource(Offset(1000));
        let targets = world.spawn_batch((0..500).map(Number));
        world.spawn_batch(targets.into_iter().rev().map(Partner));
        Schedule::new().add(system.named("same")).run(&mut world).unwrap();
        assert!(numbers(&world)[500..].iter().copied().eq((1000..1500).rev()));
        world.checksum().unwrap()
    };
    let expected = play(World::with_threads(1), spelled());
    each_world().for_each(|world| assert_eq!(play(world, bundled()), expected));
}

#[test]
fn a_bundle_is_checked_against_the_row() {
    #[system(for_each)]
    fn aliasing(_own: &mut Number, _others: Readers<Number>) {}
    assert_error(World::new().run_system(aliasing), ErrorKind::Conflict, &["Number"]);
}

#[test]
fn a_single_in_a_bundle_skips_the_system() {
    #[derive(SystemParam)]
    struct Only<'w>(#[allow(dead_code)] Single<'w, &'static Partner>);
    #[system(for_each)]
    fn bump(number: &mut Number, _only: Only) {
        number.0 += 1;
    }
    let mut world = World::new();
    let first = world.spawn(Number(0));
    world.run_system(bump).unwrap();
    world.spawn(Partner(first));
    world.run_system(bump).unwrap();
    assert_eq!(numbers(&world), [1]);
}
