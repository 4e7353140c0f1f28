//! Parents and children, prefabs and transforms.

mod dead_parents;
mod in_hooks;
mod links;
mod model;
mod nested_ids;
mod prefabs;
mod presentation;
mod saves;
mod templates;
mod transforms;
mod walk;

use ecs_core::prelude::*;

/// Deep enough to overflow the stack of anything that recurses.
const DEEP: usize = if cfg!(miri) { 100 } else { 100_000 };

fn children(world: &World, parent: Entity) -> Vec<Entity> {
    world.hierarchy().children(parent).collect()
}

/// A parent and its children.
fn family<const N: usize>(world: &mut World) -> (Entity, [Entity; N]) {
    let parent = world.spawn(());
    (parent, [Parent(parent); N].map(|parent| world.spawn(parent)))
}

/// Entities of which each is the child of the one before.
fn chain(world: &mut World, length: usize, bundle: impl Bundle + Clone) -> Vec<Entity> {
    let chain = world.spawn_batch(vec![bundle; length]);
    chain.windows(2).for_each(|pair| world.set_parent(pair[1], pair[0]).unwrap());
    chain
}

/// A world that splits every loop, if it has the threads.
fn forced(threads: usize) -> World {
    let mut world = World::with_threads(threads);
    world.options_mut().force_parallel = true;
    world
}

/// Checks that `Parent` and the lists of children, read from both ends, tell the same story.
#[track_caller]
fn assert_links_are_whole(world: &World) {
    let hierarchy = world.hierarchy();
    let everyone = world.query_filtered::<(Entity, Option<&Parent>), (Allow<Prefab>, Allow<Disabled>)>();
    let mut listed = 0;
    for (entity, parent) in &everyone {
        assert_eq!(hierarchy.parent(entity), parent.map(|parent| parent.0));
        let children = children(world, entity);
        assert_eq!(children.len(), hierarchy.children(entity).len());
        assert!(hierarchy.children(entity).rev().eq(children.iter().rev().copied()));
        assert!(children.iter().all(|&child| world.get(child) == Some(&Parent(entity))));
        listed += children.len();
    }
    assert_eq!(listed, everyone.iter().filter(|(_, parent)| parent.is_some()).count());
}

#[track_caller]
fn assert_names(error: &ecs_core::Error, entities: &[Entity]) {
    assert!(entities.iter().all(|entity| error.to_string().contains(&entity.to_string())), "{error}");
}

/// Plays the commands that `record` gives, as a system's would be.
fn play(world: &mut World, record: impl Fn(&mut Commands) + Send + Sync + 'static) -> ecs_core::Result {
    #[derive(Resource)]
    struct Script(Box<dyn Fn(&mut Commands) + Send + Sync>);

    #[system]
    fn run_script(script: Res<Script>, mut commands: Commands) {
        script.0(&mut commands);
    }

    world.insert_resource(Script(Box::new(record)));
    world.run_system(run_script)
}
