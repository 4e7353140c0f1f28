//! All that is copied with a prefab is part of the template, and not in the game.

use ecs_core::Result;
use ecs_core::prelude::*;

use crate::{DEEP, chain};

fn in_game(world: &World) -> usize {
    world.query::<Entity>().count()
}

#[test]
fn children_of_a_prefab_are_hidden_and_those_of_its_copies_are_not() -> Result {
    let mut world = World::new();
    let hull = world.spawn(Prefab);
    let turret = world.spawn(Parent(hull));
    world.spawn(Parent(turret));
    assert_eq!(in_game(&world), 0);
    world.instantiate(hull)?;
    assert_eq!(in_game(&world), 3);
    world.instantiate_with(hull, Prefab)?;
    assert_eq!((in_game(&world), world.len()), (3, 9));
    Ok(())
}

#[test]
fn tag_on_the_root_comes_and_goes_for_all_parts() -> Result {
    let mut world = World::new();
    let (root, bar) = (chain(&mut world, DEEP, ())[0], world.spawn(()));
    world.insert(root, Prefab)?;
    assert_eq!(in_game(&world), 1);
    world.insert(root, LinkedGroup(vec![bar]))?;
    assert_eq!(in_game(&world), 0);
    world.remove::<Prefab>(root)?;
    assert_eq!(in_game(&world), DEEP + 1);
    Ok(())
}

#[test]
fn subtree_joins_and_leaves_a_template_with_its_parent() -> Result {
    let mut world = World::new();
    let (template, folder, top) = (world.spawn(Prefab), world.spawn(()), chain(&mut world, 2, ())[0]);
    world.set_parent(template, folder)?;
    world.set_parent(top, template)?;
    assert_eq!(in_game(&world), 1);
    world.set_parent(top, folder)?;
    assert_eq!(in_game(&world), 3);
    Ok(())
}

#[test]
fn prefab_that_leaves_its_library_stays_a_prefab() {
    let mut world = World::new();
    let library = world.spawn(Prefab);
    let orc = world.spawn((Prefab, Parent(library)));
    world.remove_parent(orc).unwrap();
    assert!(world.has::<Prefab>(orc));
}
