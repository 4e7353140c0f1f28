//! Random games, compared after each frame with a naive model that recurses.

use ecs_core::prelude::*;
use ecs_core::transform::glam::{Affine3A, Quat, Vec3};
use ecs_core::transform::{LocalToWorld, LocalTransform, PostTransformMatrix, propagate_transforms};
use proptest::prelude::*;

use crate::{assert_links_are_whole, children, forced};

#[derive(Component, Clone)]
#[write_group(LocalToWorld)]
struct Fixed;

#[derive(Component, Clone)]
#[component(enableable)]
#[write_group(LocalToWorld)]
struct Switched;

#[derive(Clone, Copy, Debug)]
enum Action {
    SpawnRoot,
    SpawnChild,
    /// Enough to span chunks, and to be split.
    SpawnTree,
    Copy,
    Move,
    Stretch,
    Reparent,
    Uproot,
    Override,
    Switch,
    WriteMatrix,
    Disable,
    DropMatrix,
    Despawn,
    Orphan,
    Frame,
}

const ACTIONS: &[Action] = {
    use Action::*;
    &[
        SpawnRoot,
        SpawnChild,
        SpawnTree,
        Copy,
        Move,
        Stretch,
        Reparent,
        Uproot,
        Override,
        Switch,
        WriteMatrix,
        Disable,
        DropMatrix,
        Despawn,
        Orphan,
        Frame,
        Frame,
        Frame,
        Frame,
        Frame,
        Frame,
    ]
};

/// All that the model knows about one entity. It never asks the world.
#[derive(Clone)]
struct Node {
    entity: Entity,
    children: Vec<Node>,
    local: LocalTransform,
    post: Option<Affine3A>,
    matrix: Affine3A,
    fixed: bool,
    switched: bool,
    disabled: bool,
}

impl Node {
    fn compute(&mut self, parent: Option<Affine3A>) {
        let own = self.post.map_or(self.local.to_affine(), |post| self.local.to_affine() * post);
        let taken_over = (self.fixed || self.switched).then_some(self.matrix);
        let followed = taken_over.unwrap_or(parent.map_or(own, |parent| parent * own));
        if !self.disabled {
            self.matrix = followed;
        }
        self.children.iter_mut().for_each(|child| child.compute(Some(followed)));
    }

    fn visit(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        self.children.iter_mut().for_each(|child| child.visit(visit));
    }
}

/// The list that holds an entity, and its place there.
fn locate(nodes: &mut Vec<Node>, entity: Entity) -> Option<(&mut Vec<Node>, usize)> {
    match nodes.iter().position(|node| node.entity == entity) {
        Some(place) => Some((nodes, place)),
        None => nodes.iter_mut().find_map(|node| locate(&mut node.children, entity)),
    }
}

fn random_pose(rng: &mut ecs_core::Rng) -> LocalTransform {
    let mut vector = || Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0;
    let pose = LocalTransform::from_position(vector()).with_rotation(Quat::from_scaled_axis(vector()));
    pose.with_scale(0.9 + 0.2 * rng.f32())
}

struct Game {
    world: World,
    schedule: Schedule,
    roots: Vec<Node>,
}

impl Game {
    fn node(&mut self, entity: Entity) -> &mut Node {
        let (list, place) = locate(&mut self.roots, entity).unwrap();
        &mut list[place]
    }

    fn take(&mut self, entity: Entity) -> Node {
        let (list, place) = locate(&mut self.roots, entity).unwrap();
        list.remove(place)
    }

    fn spawn(&mut self, parent: Option<Entity>, local: LocalTransform) -> Entity {
        let entity = match parent {
            Some(parent) => self.world.spawn((local, Parent(parent))),
            None => self.world.spawn((local, LocalToWorld::IDENTITY)),
        };
        let (children, matrix) = (Vec::new(), Affine3A::IDENTITY);
        let node = Node { entity, children, local, post: None, matrix, fixed: false, switched: false, disabled: false };
        match parent {
            Some(parent) => self.node(parent).children.push(node),
            None => self.roots.push(node),
        }
        entity
    }

    fn set<T: Component>(&mut self, entity: Entity, component: Option<T>) {
        match component {
            Some(component) => self.world.insert(entity, component).unwrap(),
            None => self.world.remove_batch::<T>([entity]).unwrap(),
        }
    }

    fn act(&mut self, action: Action, mut rng: ecs_core::Rng) {
        let mut everyone = Vec::new();
        self.roots.iter_mut().for_each(|root| root.visit(&mut |node| everyone.push(node.entity)));
        let (pose, on) = (random_pose(&mut rng), rng.chance(0.6));
        // Favouring the first few makes one entity meet several actions.
        let few = &everyone[..everyone.len().min(if rng.chance(0.5) { 4 } else { usize::MAX })];
        let (Some(&entity), Some(&other)) = (rng.pick(few), rng.pick(&everyone)) else {
            self.spawn(None, pose);
            return;
        };
        match action {
            Action::SpawnRoot => _ = self.spawn(None, pose),
            Action::SpawnChild => _ = self.spawn(Some(entity), pose),
            Action::SpawnTree => {
                let mut tree = vec![self.spawn(on.then_some(entity), pose)];
                for _ in 0..rng.range(0..200) {
                    tree.push(self.spawn(rng.pick(&tree).copied(), random_pose(&mut rng)));
                }
            }
            Action::Copy if everyone.len() < 500 => self.copy(entity),
            Action::Copy => {}
            Action::Move => (self.node(entity).local, *self.world.get_mut(entity).unwrap()) = (pose, pose),
            Action::Stretch => {
                let post = on.then(|| Affine3A::from_scale(pose.position * 0.2 + 1.0));
                self.node(entity).post = post;
                self.set(entity, post.map(PostTransformMatrix));
            }
            Action::Reparent => self.reparent(entity, other),
            Action::Uproot => {
                let node = self.take(entity);
                self.roots.push(node);
                self.world.remove_parent(entity).unwrap();
            }
            Action::Override => {
                self.node(entity).fixed = on;
                self.set(entity, on.then_some(Fixed));
            }
            Action::Switch => {
                self.node(entity).switched = on;
                if !self.world.has::<Switched>(entity) {
                    self.set(entity, Some(Switched));
                }
                self.world.set_enabled::<Switched>(entity, on).unwrap();
            }
            Action::WriteMatrix => {
                self.node(entity).matrix = pose.to_affine();
                self.set(entity, Some(LocalToWorld(pose.to_affine())));
            }
            Action::DropMatrix => {
                assert_eq!(
                    self.world.remove::<LocalToWorld>(entity).unwrap_err().kind(),
                    ecs_core::ErrorKind::Required
                );
            }
            Action::Disable => {
                self.node(entity).disabled = !on;
                self.set(entity, (!on).then_some(Disabled));
            }
            Action::Despawn => {
                self.take(other);
                self.world.despawn(other).unwrap();
            }
            Action::Orphan => {
                let orphans = self.take(entity).children;
                self.roots.extend(orphans);
                self.world.despawn_keeping_children(entity).unwrap();
            }
            Action::Frame => self.frame(),
        }
    }

    fn copy(&mut self, original: Entity) {
        let root = self.world.instantiate(original).unwrap();
        let (siblings, place) = locate(&mut self.roots, original).unwrap();
        let (mut copy, mut ids) = (siblings[place].clone(), self.world.hierarchy().depth_first(root));
        copy.visit(&mut |node| node.entity = ids.next().unwrap());
        siblings.push(copy);
    }

    fn reparent(&mut self, child: Entity, parent: Entity) {
        let is_cycle = child == parent || locate(&mut self.node(child).children, parent).is_some();
        assert_eq!(self.world.insert(child, Parent(parent)).is_err(), is_cycle);
        if !is_cycle && self.node(parent).children.iter().all(|known| known.entity != child) {
            let node = self.take(child);
            self.node(parent).children.push(node);
        }
    }

    fn frame(&mut self) {
        self.schedule.run(&mut self.world).unwrap();
        let mut count = 0;
        for root in &mut self.roots {
            root.compute(None);
            root.visit(&mut |node| {
                count += 1;
                assert_eq!(self.world.get::<LocalToWorld>(node.entity).unwrap().0, node.matrix);
                assert!(node.children.iter().map(|child| child.entity).eq(children(&self.world, node.entity)));
            });
        }
        assert_eq!(self.world.len(), count);
    }
}

/// Plays a game, and gives the entities whose matrices count as changed after each action.
fn play(threads: usize, actions: &[(Action, u64)]) -> Vec<Vec<Entity>> {
    let mut game = Game { world: forced(threads), schedule: Schedule::new(), roots: Vec::new() };
    game.schedule.add(propagate_transforms);
    let mut changes = Vec::new();
    for &(action, seed) in actions {
        let before = game.world.mark_version();
        game.act(action, ecs_core::Rng::new(seed));
        let changed = game.world.query_filtered::<Entity, ChunkChanged<LocalToWorld>>().changed_since(before);
        changes.push(changed.into_iter().collect());
    }
    game.frame();
    assert_links_are_whole(&game.world);
    changes
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    #[cfg_attr(miri, ignore = "too slow")]
    fn every_matrix_equals_the_naive_one_at_one_and_four_threads(
        actions in prop::collection::vec((prop::sample::select(ACTIONS), any::<u64>()), 0..120),
    ) {
        prop_assert!(play(1, &actions) == play(4, &actions), "what counts as changed depends on the threads");
    }
}
