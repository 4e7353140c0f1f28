//! A hook finds the hierarchy in step with `Parent`.

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_tests::Log;

use crate::assert_links_are_whole;

#[derive(Component, Clone)]
#[component(on_add = look_around, on_remove = look_around)]
struct Collider;

/// Logs whether the entity has a parent, and how many children.
fn look_around(hook: Hook) {
    let (world, entity) = (hook.world(), hook.entity());
    let parent = world.hierarchy().parent(entity);
    assert_eq!(parent, world.get::<Parent>(entity).map(|parent| parent.0));
    let children = world.query::<&Parent>().iter().filter(|parent| parent.0 == entity).count();
    assert_eq!(world.hierarchy().children(entity).count(), children);
    world.resource::<Log>().unwrap().push(format!("{}{children}", if parent.is_some() { "c" } else { "r" }));
}

#[test]
fn add_hook_finds_the_parent_that_came_with_it() -> Result {
    let mut world = World::new();
    let (log, body, other) = (Log::of(&mut world), world.spawn(()), world.spawn(()));
    let first = world.spawn((Collider, Parent(body)));
    world.insert(other, (Collider, Parent(body)))?;
    world.instantiate(first)?;
    world.instantiate_with(first, Parent(other))?;
    assert_eq!(log.take(), "c0 c0 c0 c0");
    assert_links_are_whole(&world);
    world.complete_all()
}

#[test]
fn add_hook_finds_no_parent_that_was_refused() {
    let mut world = World::new();
    let log = Log::of(&mut world);
    world.spawn((Collider, Parent(Entity::DANGLING)));
    assert_eq!((log.take().as_str(), world.complete_all().unwrap_err().others().len()), ("r0", 0));
}

#[test]
fn remove_hooks_of_a_subtree_find_their_parents_and_children() -> Result {
    let mut world = World::new();
    let (log, root) = (Log::of(&mut world), world.spawn(Collider));
    let arms = world.spawn_batch([(Collider, Parent(root)), (Collider, Parent(root))]);
    world.spawn((Collider, Parent(arms[0])));
    log.take();
    world.despawn(root)?;
    assert_eq!((log.take().as_str(), world.len()), ("r2 c1 c0 c0", 0));
    Ok(())
}
