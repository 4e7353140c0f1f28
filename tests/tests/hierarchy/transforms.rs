//! The order of the factors, and changes of parent that keep the world pose.

use std::f32::consts::FRAC_PI_2;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::transform::glam::{Affine3A, Quat, Vec3};
use ecs_core::transform::{
    KeepWorldPose, LocalToWorld, LocalTransform, PostTransformMatrix, TransformGroup, propagate_transforms,
};

use crate::{assert_names, play};

fn spawn(world: &mut World, seed: f32) -> Entity {
    let rotation = Quat::from_scaled_axis(Vec3::new(seed, 1.0, -0.5));
    let local = LocalTransform::from_position(Vec3::new(1.0, seed, 3.0)).with_rotation(rotation).with_scale(seed);
    world.spawn((local, LocalToWorld::IDENTITY))
}

fn matrix(world: &mut World, entity: Entity) -> Affine3A {
    world.run_system(propagate_transforms).unwrap();
    world.get::<LocalToWorld>(entity).unwrap().0
}

#[track_caller]
fn assert_close(left: Affine3A, right: Affine3A) {
    assert!(left.abs_diff_eq(right, 1e-3), "{left} is not {right}");
}

#[derive(Component)]
#[write_group(LocalToWorld)]
struct Held(Vec3);

#[test]
fn point_is_stretched_scaled_rotated_and_moved_and_children_inherit_all_of_it() {
    let mut world = World::new();
    let local = LocalTransform::from_position(Vec3::Z).with_rotation(Quat::from_rotation_z(FRAC_PI_2)).with_scale(2.0);
    let stretch = PostTransformMatrix(Affine3A::from_scale(Vec3::new(3.0, 1.0, 1.0)));
    let parent = world.spawn((local, stretch, LocalToWorld::IDENTITY));
    let child = world.spawn((LocalTransform::from_position(Vec3::X), LocalToWorld::IDENTITY, Parent(parent)));
    assert!(Vec3::from(matrix(&mut world, child).translation).abs_diff_eq(Vec3::new(0.0, 6.0, 1.0), 1e-5));
}

#[test]
fn children_follow_an_overriding_system_in_the_same_frame() {
    #[system(for_each)]
    fn hold(matrix: &mut LocalToWorld, held: &Held, time: Time) {
        matrix.0 = Affine3A::from_translation(held.0 * time.tick() as f32);
    }

    let (mut world, mut schedule) = (crate::forced(4), Schedule::new());
    let parent = spawn(&mut world, 2.0);
    world.insert(parent, Held(Vec3::Y)).unwrap();
    let child = world.spawn((LocalTransform::from_position(Vec3::X), LocalToWorld::IDENTITY, Parent(parent)));
    schedule.add((propagate_transforms, hold.before_group::<TransformGroup>()));
    for _ in 0..3 {
        schedule.run(&mut world).unwrap();
        assert_eq!(
            world.get::<LocalToWorld>(child).unwrap().position(),
            Vec3::X + Vec3::Y * world.time().tick() as f32
        );
    }
}

#[test]
fn world_pose_is_kept_with_matrices_that_were_never_computed() {
    let build = |world: &mut World| {
        let [top, from, to, child] = [2.0, 0.5, 1.5, 3.0].map(|seed| spawn(world, seed));
        world.insert_batch([(from, Parent(top)), (to, Parent(top)), (child, Parent(from))]).unwrap();
        (child, to)
    };
    let (mut untouched, mut world) = (World::new(), World::new());
    let ((child, to), _) = (build(&mut untouched), build(&mut world));
    let before = matrix(&mut untouched, child);

    world.set_parent_in_place(child, to).unwrap();
    assert_close(matrix(&mut world, child), before);
    assert_eq!(world.get(child), Some(&Parent(to)));

    play(&mut world, move |commands| commands.remove_parent_in_place(child)).unwrap();
    assert_close(matrix(&mut world, child), before);
    assert!(!world.has::<Parent>(child) && !world.has::<PostTransformMatrix>(child));
}

#[test]
fn world_pose_is_kept_under_stretched_mirrored_and_overridden_parents() {
    let mut world = World::new();
    let [child, stretched, mirrored, held] = [1.5, 2.0, -1.0, 3.0].map(|seed| spawn(&mut world, seed));
    world.insert(stretched, PostTransformMatrix(Affine3A::from_scale(Vec3::new(3.0, 1.0, 0.5)))).unwrap();
    world.insert(held, (Held(Vec3::ZERO), LocalToWorld(Affine3A::from_rotation_x(1.0)))).unwrap();
    let before = matrix(&mut world, child);
    for parent in [stretched, mirrored, held] {
        play(&mut world, move |commands| commands.set_parent_in_place(child, parent)).unwrap();
        assert_close(matrix(&mut world, child), before);
    }
}

#[test]
fn refused_parent_leaves_the_pose_alone() {
    let mut world = World::new();
    let [child, flat, below] = [1.5, 0.0, 2.0].map(|seed| spawn(&mut world, seed));
    world.set_parent(below, child).unwrap();
    let before = *world.get::<LocalTransform>(child).unwrap();
    assert_names(&world.set_parent_in_place(child, flat).unwrap_err(), &[child, flat]);
    assert_eq!(world.set_parent_in_place(child, below).unwrap_err().kind(), ErrorKind::ParentCycle);
    assert_eq!((world.get(child), world.has::<Parent>(child)), (Some(&before), false));
}

#[test]
fn parent_under_a_flattened_and_rotated_ancestor_is_refused() {
    for number in 0..1000 {
        let mut world = World::with_threads(1);
        let seed = 0.5 + number as f32 / 300.0;
        let [top, parent, child] = [seed, 4.0 - seed, 1.5].map(|seed| spawn(&mut world, seed));
        let flat = Affine3A::from_scale(Vec3::new(1.0, 0.0, 1.0));
        // Along a slanted axis, rounding leaves the matrix itself a little volume.
        let slanted = Affine3A::from_rotation_x(seed) * flat * Affine3A::from_rotation_z(seed);
        world.insert(top, PostTransformMatrix([flat, slanted][number % 2])).unwrap();
        world.set_parent(parent, top).unwrap();
        assert_names(&world.set_parent_in_place(child, parent).unwrap_err(), &[child, parent]);
    }
}

#[test]
fn world_pose_is_kept_under_tiny_and_thin_parents() {
    for scale in [Vec3::splat(1e-15), Vec3::new(10.0, 0.01, 10.0)] {
        let mut world = World::with_threads(1);
        let [parent, child] = [2.0, 1.5].map(|seed| spawn(&mut world, seed));
        world.insert(parent, PostTransformMatrix(Affine3A::from_scale(scale))).unwrap();
        let before = matrix(&mut world, child);
        world.set_parent_in_place(child, parent).unwrap();
        assert_close(matrix(&mut world, child), before);
    }
}

#[test]
fn child_that_leaves_a_parent_of_scale_zero_stays_a_point() {
    let mut world = World::with_threads(1);
    let [parent, child] = [0.0, 1.5].map(|seed| spawn(&mut world, seed));
    world.set_parent(child, parent).unwrap();
    let before = matrix(&mut world, child);
    world.remove_parent_in_place(child).unwrap();
    assert_eq!(matrix(&mut world, child), before);
}

#[test]
fn glam_comes_with_integer_and_double_vectors() {
    use ecs_core::transform::glam::{DVec3, IVec2, UVec2};
    assert_eq!(IVec2::new(1, 2).as_uvec2(), UVec2::new(1, 2));
    assert_eq!(Vec3::X.as_dvec3(), DVec3::X);
}

#[test]
fn folder_without_a_transform_keeps_its_children_in_place() {
    let mut world = World::with_threads(1);
    let [from, to] = [Vec3::X, Vec3::Y].map(|at| world.spawn(LocalTransform::from_position(at)));
    let folder = world.spawn(Parent(from));
    let item = world.spawn((LocalTransform::from_position(Vec3::Z), Parent(folder)));
    world.set_parent_in_place(folder, to).unwrap();
    world.run_system(propagate_transforms).unwrap();
    assert_eq!(world.get::<LocalToWorld>(item).unwrap().position(), Vec3::X + Vec3::Z);
    assert!(!world.has::<LocalTransform>(folder));
}

#[test]
fn left_out_matrices_follow_a_rollback() -> ecs_core::Result {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.leave_out_component(LocalToWorld::default);
    schedule.add(propagate_transforms);
    let [pushed, shot] = [Vec3::X, Vec3::Y].map(|at| world.spawn(LocalTransform::from_position(at)));
    schedule.run(&mut world)?;
    let before = world.snapshot(&mut schedule)?;

    // A wrong guess moves one and destroys the other.
    world.get_mut::<LocalTransform>(pushed).unwrap().position = Vec3::Z;
    world.despawn(shot)?;
    schedule.run(&mut world)?;

    world.restore(&mut schedule, &before)?;
    (0..3).try_for_each(|_| schedule.run(&mut world))?;
    assert_eq!([pushed, shot].map(|one| world.get::<LocalToWorld>(one).unwrap().position()), [Vec3::X, Vec3::Y]);
    Ok(())
}
