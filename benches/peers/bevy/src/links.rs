//! A to-one relationship, with its sources in a `Vec`, as `Children` has them.

use bench_harness::input::{self, SOURCES_EACH};
use bench_harness::{Case, Digest, Linking, rules};
use bevy_ecs::prelude::*;

use crate::{Position, body, filled, mover};

#[derive(Component)]
#[relationship(relationship_target = Owns)]
struct OwnedBy(Entity);

#[derive(Component)]
#[relationship_target(relationship = OwnedBy)]
struct Owns(Vec<Entity>);

struct Scene {
    world: World,
    /// Each source, with the owner that it gets first.
    links: Vec<(Entity, Entity)>,
    owned: QueryState<&'static OwnedBy>,
    owners: QueryState<&'static Owns>,
    positions: QueryState<&'static Position>,
    tally: u32,
}

impl Scene {
    fn new(count: u32, linking: Linking) -> Self {
        let (mut world, owners) = filled(count / SOURCES_EACH, mover);
        let sources = world.spawn_batch((0..count).map(body));
        let links = sources.zip(input::targets(count)).map(|(source, at)| (source, owners[at])).collect();
        let (owned, owners, positions) = (world.query(), world.query(), world.query());
        let mut scene = Self { world, links, owned, owners, positions, tally: 0 };
        if linking != Linking::Link {
            scene.run(Linking::Link);
        }
        scene
    }

    fn run(&mut self, linking: Linking) {
        let Self { world, links, owned, owners, positions, tally } = self;
        match linking {
            Linking::Link => links.iter().for_each(|link| _ = world.entity_mut(link.0).insert(OwnedBy(link.1))),
            Linking::Unlink => {
                links.iter().step_by(2).for_each(|link| _ = world.entity_mut(link.0).remove::<OwnedBy>())
            }
            Linking::Relink => {
                for (&(source, _), &(_, owner)) in links.iter().zip(links.iter().rev()) {
                    world.entity_mut(source).insert(OwnedBy(owner));
                }
            }
            Linking::Follow => {
                let positions = positions.query(world);
                *tally = owned.iter(world).map(|owner| positions.get(owner.0).unwrap().0).fold(0, rules::tally);
            }
            Linking::Gather => {
                let (positions, sources) = (positions.query(world), owners.iter(world).flat_map(|owns| &owns.0));
                *tally = sources.map(|&source| positions.get(source).unwrap().0).fold(0, rules::tally);
            }
        }
    }

    fn digest(&mut self) -> Digest {
        let mut owners = self.world.query::<(Entity, &Owns)>();
        let links = owners.iter(&self.world).flat_map(|(owner, owns)| owns.0.iter().map(move |&one| [one, owner]));
        let x = |entity| self.world.get::<Position>(entity).unwrap().0.x;
        links.map(|ends| ends.map(x)).collect::<Digest>() + Digest::of(self.tally)
    }
}

pub fn case(count: u32, linking: Linking) -> Case {
    let (make, run) = (move || Scene::new(count, linking), move |scene: &mut Scene| scene.run(linking));
    if linking.only_reads() {
        Case::repeated(make(), run, Scene::digest)
    } else {
        Case::fresh(make, run, Scene::digest)
    }
}
