//! A to-one relationship.

use bench_harness::input::{self, SOURCES_EACH};
use bench_harness::{Case, Digest, Linking, Threads, rules};
use ecs_core::prelude::*;
use ecs_core::relationship::Target;

use crate::components::{Position, body, mover};
use crate::filled;

#[derive(Component)]
#[relationship]
struct OwnedBy(Entity);

struct Scene {
    world: World,
    owners: Vec<Entity>,
    /// Each source, with the owner that it gets first.
    links: Vec<(Entity, Entity)>,
    tally: u32,
}

impl Scene {
    fn new(count: u32, linking: Linking) -> Self {
        let (mut world, owners) = filled(Threads::One, count / SOURCES_EACH, mover);
        let sources = world.spawn_batch((0..count).map(body));
        let links = sources.into_iter().zip(input::targets(count)).map(|(source, at)| (source, owners[at])).collect();
        let mut scene = Self { world, owners, links, tally: 0 };
        if linking != Linking::Link {
            scene.run(Linking::Link);
        }
        scene
    }

    fn run(&mut self, linking: Linking) {
        let Self { world, owners, links, tally } = self;
        match linking {
            Linking::Link => links.iter().for_each(|&(source, owner)| world.insert(source, OwnedBy(owner)).unwrap()),
            Linking::Unlink => links.iter().step_by(2).for_each(|link| _ = world.remove::<OwnedBy>(link.0).unwrap()),
            Linking::Relink => {
                for (&(source, _), &(_, owner)) in links.iter().zip(links.iter().rev()) {
                    world.insert(source, OwnedBy(owner)).unwrap();
                }
            }
            Linking::Follow => {
                let query = world.query::<Target<OwnedBy, &Position>>();
                *tally = query.iter().map(|owner| owner.get().unwrap().0).fold(0, rules::tally);
            }
            Linking::Gather => {
                let (owned, positions) = (world.relations::<OwnedBy>(), world.query::<&Position>());
                let sources = owners.iter().flat_map(|&owner| owned.sources(owner));
                *tally = sources.map(|source| positions.get(source).unwrap().0).fold(0, rules::tally);
            }
        }
    }

    fn digest(&mut self) -> Digest {
        let (owned, x) = (self.world.relations::<OwnedBy>(), |entity| self.world.get::<Position>(entity).unwrap().0.x);
        let links = self.owners.iter().flat_map(|&owner| owned.sources(owner).map(move |source| [source, owner]));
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
