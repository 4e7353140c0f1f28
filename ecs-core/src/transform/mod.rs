//! Positions, rotations and scales that follow the hierarchy. Needs the feature `transform`.
//!
//! Give an entity a [`LocalTransform`], and add [`propagate_transforms`] to the schedule to get its [`LocalToWorld`]. A
//! component with `#[write_group(LocalToWorld)]` takes its entity over, and the children follow whatever it writes.
//!
//! ```
//! use ecs_core::prelude::*;
//! use ecs_core::transform::glam::Vec3;
//! use ecs_core::transform::{LocalToWorld, LocalTransform, propagate_transforms};
//!
//! let mut world = World::new();
//! let hull = world.spawn(LocalTransform::from_position(Vec3::X));
//! let turret = world.spawn((LocalTransform::from_position(Vec3::Y), Parent(hull)));
//!
//! Schedule::new().add(propagate_transforms).run(&mut world)?;
//! assert_eq!(world.get::<LocalToWorld>(turret).unwrap().position(), Vec3::new(1.0, 1.0, 0.0));
//! # Ok::<(), ecs_core::Error>(())
//! ```

// This module uses the public API alone, so a transform of your own can do all that it does.

mod components;
mod keep_pose;

use ecs_core::hierarchy::Propagate;
use ecs_core::prelude::*;
use glam::Affine3A;

pub use components::{LocalToWorld, LocalTransform, PostTransformMatrix};
pub use glam;
pub use keep_pose::KeepWorldPose;

/// The group that computes [`LocalToWorld`], an ordinary member of [`Simulation`].
///
/// Systems after it see the matrices as of that turn. What they move or spawn is computed at the start of
/// [`Presentation`].
#[derive(SystemGroup, Clone, Copy, Debug)]
pub struct TransformGroup;

/// Sets each [`LocalToWorld`] to the parent's, times the [`LocalTransform`], times the [`PostTransformMatrix`] if any.
pub fn propagate_transforms() -> System {
    // The name is part of saves.
    walk_transforms.named("ecs_core::transform::propagate_transforms").repeat_before_presentation()
}

#[system(group = TransformGroup)]
fn walk_transforms(mut walk: Propagate<(&LocalTransform, Option<&PostTransformMatrix>), LocalToWorld>) {
    walk.run_changed(
        #[inline(always)]
        |parent, (local, post)| {
            let own = own_matrix(local, post);
            LocalToWorld(match parent {
                Some(parent) => parent.0 * own,
                None => own,
            })
        },
    );
}

#[inline(always)]
fn own_matrix(local: &LocalTransform, post: Option<&PostTransformMatrix>) -> Affine3A {
    match post {
        Some(post) => local.to_affine() * post.0,
        None => local.to_affine(),
    }
}
