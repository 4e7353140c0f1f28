//! The built-in components are saved without being listed.

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::transform::glam::{Affine3A, Vec3};
use ecs_core::transform::{LocalToWorld, LocalTransform, PostTransformMatrix, propagate_transforms};

use crate::{assert_links_are_whole, children, family};

const FORMATS: [Format; 2] = [Format::Binary, Format::Json];

/// A prefab whose children are not in the order of their ids, and a copy of it.
fn game() -> (World, Schedule, [Entity; 2]) {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (prefab, [a, b, c]) = family(&mut world);
    let member = world.spawn(());
    world.place_before(c, a).unwrap();
    world.insert(prefab, (LinkedGroup(vec![member]), PostTransformMatrix(Affine3A::from_rotation_x(1.0)))).unwrap();
    world.insert_linked(prefab, (LocalTransform::from_position(Vec3::Y), LocalToWorld::IDENTITY, Prefab)).unwrap();
    world.insert(b, LocalTransform::from_position(Vec3::Z).with_scale(2.0)).unwrap();
    let copy = world.instantiate(prefab).unwrap();
    schedule.add(propagate_transforms).run(&mut world).unwrap();
    (world, schedule, [prefab, copy])
}

fn matrices(world: &World, root: Entity) -> Vec<LocalToWorld> {
    world.linked_entities(root).into_iter().map(|entity| *world.get(entity).unwrap()).collect()
}

#[test]
fn loaded_game_goes_on_as_the_saved_one_does() {
    for format in FORMATS {
        let (mut saved, mut schedule, [prefab, copy]) = game();
        saved.get_mut::<LocalTransform>(copy).unwrap().position.x = 5.0;
        let save = saved.save(&mut schedule, &SaveTypes::new(), format).unwrap();

        // This schedule has a plan already, for other links in tables of the same size.
        let (mut loaded, mut later, _) = game();
        let [first, second, _] = children(&loaded, copy)[..] else { panic!("three children") };
        loaded.set_parent(first, second).unwrap();
        later.run(&mut loaded).unwrap();
        loaded.load(&mut later, &SaveTypes::new(), &save).unwrap();

        for (world, schedule) in [(&mut saved, &mut schedule), (&mut loaded, &mut later)] {
            let doomed = world.instantiate(prefab).unwrap();
            world.instantiate_with(prefab, Parent(copy)).unwrap();
            world.despawn(doomed).unwrap();
            schedule.run(world).unwrap();
        }
        assert_links_are_whole(&loaded);
        assert_eq!((loaded.len(), matrices(&loaded, copy)), (15, matrices(&saved, copy)));
        assert_eq!(loaded.checksum().unwrap(), saved.checksum().unwrap());
    }
}

#[test]
fn saved_prefab_is_instantiated_in_another_world() {
    for format in FORMATS {
        let (mut saved, _, [prefab, copy]) = game();
        let save = saved.save_entities(&saved.linked_entities(prefab), &SaveTypes::new(), format).unwrap();

        let (mut world, mut schedule, _) = game();
        let loaded = world.load_entities(&SaveTypes::new(), &save).unwrap()[&prefab];
        let instance = world.instantiate(loaded).unwrap();
        schedule.run(&mut world).unwrap();
        assert_links_are_whole(&world);
        assert_eq!((world.len(), matrices(&world, instance)), (20, matrices(&saved, copy)));
    }
}

#[test]
fn a_loaded_command_with_a_bad_parent_inserts_nothing() {
    #[derive(Component, serde::Serialize, serde::Deserialize)]
    struct Mark;

    #[system]
    fn adopt_itself(entities: Query<Entity>, mut commands: Commands<BeginSimulation>) {
        entities.iter().for_each(|entity| commands.insert(entity, (Mark, Parent(entity))));
    }

    let (mut world, types) = (World::with_threads(1), SaveTypes::new().component::<Mark>("mark"));
    let entity = world.spawn(());
    Schedule::new().add(adopt_itself).run(&mut world).unwrap();
    let (save, mut loaded) = (world.save((), &types, Format::Binary).unwrap(), World::with_threads(1));
    loaded.load((), &types, &save).unwrap();

    for world in [&mut world, &mut loaded] {
        assert_eq!(Schedule::new().run(world).unwrap_err().kind(), ecs_core::ErrorKind::ParentCycle);
        assert!(!world.has::<Mark>(entity));
    }
}
