//! Transforms of 100,000 nodes against a plain loop, and what changes to a hierarchy cost.

use bench_harness::{Case, Digest, Threads, interleave, report};
use bench_ours::new_world;
use ecs_core::prelude::*;
use ecs_core::transform::glam::{Affine3A, Quat, Vec3};
use ecs_core::transform::{LocalToWorld, LocalTransform, propagate_transforms};

use crate::{Result, checked};

const NODES: usize = 100_000;
const SMALL_TREE: usize = 100;
const FAN_OUT: usize = 4;

const MOST_OVER_PLAIN: f64 = 2.0;
const LEAST_SPEED_UP: f64 = 1.5;
const MOST_WHEN_STILL: f64 = 0.02;

/// Gives each node's parent, which is an earlier node.
type Shape = fn(usize) -> Option<usize>;

const SHAPES: [(&str, Shape); 3] = [
    ("1,000 trees of 100", |node| Some(node / SMALL_TREE * SMALL_TREE + (node % SMALL_TREE).checked_sub(1)? / FAN_OUT)),
    ("One tree, 4 children a node", |node| Some(node.checked_sub(1)? / FAN_OUT)),
    ("One tree, random parents", |node| (node > 0).then(|| Rng::new(node as u64).range(0..node))),
];

pub fn transforms(rounds: usize) -> Result<String> {
    let mut table = report::header(&[
        "Shape",
        "Plain loop",
        "One thread (at most 2× the plain loop)",
        "2 threads (at least 1.5× as fast)",
        "Nothing moves (under 2%)",
        "One leaf moves",
        "One leaf changes parent",
        "1,000 leaves do",
    ]);
    for (title, shape) in SHAPES {
        let mut plain = plain_loop(shape);
        let expected = plain.result();
        let moving = |threads| checked(frames(shape, threads, Scene::move_all), expected);
        let mut cases = vec![plain, moving(Threads::One)?, moving(Threads::Many)?];
        cases.push(Case::repeated(Scene::new(shape, Threads::One), Scene::propagate, Scene::digest));
        cases.extend(
            [Scene::move_leaf, Scene::reparent_leaves::<1>, Scene::reparent_leaves::<1_000>]
                .map(|change| frames(shape, Threads::One, change)),
        );
        let [plain, one, two, still, leaf, reparented, many] = interleave(&mut cases, rounds)[..] else {
            unreachable!()
        };
        let judged = |time, ratio: String, met| format!("{} ({ratio}, {})", report::time(time), report::verdict(met));
        table += &report::line(&[
            title.to_owned(),
            report::time(plain),
            judged(one, report::ratio(one / plain), one / plain <= MOST_OVER_PLAIN),
            judged(two, report::ratio(one / two), one / two >= LEAST_SPEED_UP),
            judged(still, format!("{:.2}%", 100.0 * still / one), still / one < MOST_WHEN_STILL),
            report::time(leaf),
            report::time(reparented),
            report::time(many),
        ]);
    }
    Ok(table)
}

fn pose(node: usize) -> LocalTransform {
    LocalTransform::from_position(Vec3::new(1.0, (node % 7) as f32, 0.5))
        .with_rotation(Quat::from_rotation_y(node as f32))
}

fn step(local: &mut LocalTransform) {
    local.position.x += 0.25;
}

#[system(for_each)]
fn step_all(local: &mut LocalTransform) {
    step(local);
}

/// Moving the nodes is not timed, here or in `frames`.
fn plain_loop(shape: Shape) -> Case {
    let parents: Vec<u32> = (0..NODES).map(|node| shape(node).map_or(u32::MAX, |parent| parent as u32)).collect();
    Case::prepared(
        ((0..NODES).map(pose).collect::<Vec<_>>(), vec![Affine3A::IDENTITY; NODES]),
        |(locals, _)| locals.iter_mut().for_each(step),
        move |(locals, matrices)| {
            for (node, (local, &parent)) in locals.iter().zip(&parents).enumerate() {
                let own = local.to_affine();
                matrices[node] = matrices.get(parent as usize).map_or(own, |parent| *parent * own);
            }
        },
        |(_, matrices)| matrices.iter().map(Affine3A::to_cols_array).collect(),
    )
}

fn frames(shape: Shape, threads: Threads, change: fn(&mut Scene)) -> Case {
    Case::prepared(Scene::new(shape, threads), change, Scene::propagate, Scene::digest)
}

struct Scene {
    world: World,
    nodes: Vec<Entity>,
    moving: Schedule,
    propagating: Schedule,
}

impl Scene {
    fn new(shape: Shape, threads: Threads) -> Self {
        let (mut world, mut nodes) = (new_world(threads), Vec::new());
        for node in 0..NODES {
            nodes.push(match shape(node) {
                Some(parent) => world.spawn((pose(node), LocalToWorld::IDENTITY, Parent(nodes[parent]))),
                None => world.spawn((pose(node), LocalToWorld::IDENTITY)),
            });
        }
        let mut scene = Self { world, nodes, moving: Schedule::new(), propagating: Schedule::new() };
        scene.moving.add(step_all);
        scene.propagating.add(propagate_transforms);
        scene.propagate();
        scene
    }

    fn move_all(&mut self) {
        self.moving.run(&mut self.world).unwrap();
    }

    fn move_leaf(&mut self) {
        step(self.world.get_mut(self.nodes[NODES - 1]).unwrap());
    }

    fn reparent_leaves<const COUNT: usize>(&mut self) {
        let hierarchy = self.world.hierarchy();
        let leaves = self.nodes.iter().rev().filter(|&&node| hierarchy.children(node).len() == 0).take(COUNT);
        let other_parent = |leaf| self.nodes[usize::from(hierarchy.parent(leaf) == Some(self.nodes[0]))];
        let links = Vec::from_iter(leaves.map(|&leaf| (leaf, Parent(other_parent(leaf)))));
        self.world.insert_batch(links).unwrap();
    }

    fn propagate(&mut self) {
        self.propagating.run(&mut self.world).unwrap();
    }

    fn digest(&mut self) -> Digest {
        self.world.query::<&LocalToWorld>().iter().map(|matrix| matrix.0.to_cols_array()).collect()
    }
}

pub fn changes(rounds: usize) -> Result<String> {
    const COUNT: usize = 1_000;
    let (titles, mut cases): (Vec<_>, Vec<_>) = [
        ("Despawn one of 10,000 children", despawn_children(10_000, COUNT)?),
        ("Despawn one of 1,000,000 children", despawn_children(1_000_000, COUNT)?),
        ("Instantiate a prefab of one entity", instantiate(1, COUNT)?),
        ("Instantiate a prefab of three", instantiate(3, COUNT)?),
    ]
    .into_iter()
    .unzip();
    let mut table = report::header(&["Change", "Each"]);
    for (title, time) in titles.into_iter().zip(interleave(&mut cases, rounds)) {
        table += &report::line(&[title.to_owned(), report::time(time / COUNT as f64)]);
    }
    Ok(table)
}

fn despawn_children(children: usize, count: usize) -> Result<Case> {
    let (mut world, mut rng) = (new_world(Threads::One), Rng::new(1));
    let parent = world.spawn(());
    let case = Case::prepared(
        (world, Vec::new()),
        move |(world, living)| {
            living.extend(world.spawn_batch(vec![Parent(parent); children - living.len()]));
            (children - count..children).for_each(|victim| living.swap(victim, rng.range(0..children)));
        },
        move |(world, living)| living.drain(children - count..).for_each(|child| world.despawn(child).unwrap()),
        move |(world, _)| Digest::of(world.hierarchy().children(parent).count() as u32),
    );
    checked(case, Digest::of((children - count) as u32))
}

fn instantiate(entities: usize, count: usize) -> Result<Case> {
    let mut world = new_world(Threads::One);
    let prefab = world.spawn((pose(0), LocalToWorld::IDENTITY, Prefab));
    (1..entities)
        .fold(prefab, |parent, node| world.spawn((pose(node), LocalToWorld::IDENTITY, Prefab, Parent(parent))));
    let case = Case::prepared(
        world,
        |world| _ = world.despawn_matching::<()>(),
        move |world| _ = world.instantiate_batch(prefab, (0..count).map(|_| LocalTransform::IDENTITY)).unwrap(),
        |world| Digest::of(world.query::<&LocalTransform>().count() as u32),
    );
    checked(case, Digest::of((entities * count) as u32))
}
