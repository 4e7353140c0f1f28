//! Changes of parent that leave an entity where it is in the world.

use ecs_core::prelude::*;
use ecs_core::{Error, Result};
use glam::{Affine3A, Mat3A, Quat};

use super::{LocalToWorld, LocalTransform, PostTransformMatrix, own_matrix};

/// A matrix this close to the identity is rounding, and needs no [`PostTransformMatrix`].
const ROUNDING: f32 = 1e-4;

/// Changes of parent that keep the world pose, for [`World`] and [`Commands`]. The plain ones keep the local pose.
///
/// They go by the current [`LocalTransform`]s, so [`LocalToWorld`] need not be up to date. Uneven scale that a
/// `LocalTransform` cannot hold goes into the [`PostTransformMatrix`].
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::transform::glam::Vec3;
/// use ecs_core::transform::{KeepWorldPose, LocalToWorld, LocalTransform};
///
/// let mut world = World::new();
/// let hand = world.spawn((LocalTransform::from_position(Vec3::X), LocalToWorld::IDENTITY));
/// let sword = world.spawn((LocalTransform::IDENTITY, LocalToWorld::IDENTITY));
///
/// world.set_parent_in_place(sword, hand)?;
/// assert_eq!(world.get::<LocalTransform>(sword).unwrap().position, -Vec3::X);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub trait KeepWorldPose: sealed::Sealed {
    /// A `Result` for the world. Commands give nothing, and leave their errors to the frame.
    type Outcome;

    /// Like [`World::set_parent`]. It also fails, and changes nothing, if the parent has a scale of zero.
    fn set_parent_in_place(&mut self, child: impl Into<Entity>, parent: impl Into<Entity>) -> Self::Outcome;

    /// Like [`World::remove_parent`].
    fn remove_parent_in_place(&mut self, child: impl Into<Entity>) -> Self::Outcome;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for ecs_core::World {}
    impl<P> Sealed for ecs_core::Commands<'_, P> {}
}

impl KeepWorldPose for World {
    type Outcome = Result;

    fn set_parent_in_place(&mut self, child: impl Into<Entity>, parent: impl Into<Entity>) -> Result {
        move_in_place(self, child.into(), Some(parent.into()))
    }

    fn remove_parent_in_place(&mut self, child: impl Into<Entity>) -> Result {
        move_in_place(self, child.into(), None)
    }
}

impl<P> KeepWorldPose for Commands<'_, P> {
    type Outcome = ();

    fn set_parent_in_place(&mut self, child: impl Into<Entity>, parent: impl Into<Entity>) {
        self.queue_on(child, Some(parent.into()), move_in_place);
    }

    fn remove_parent_in_place(&mut self, child: impl Into<Entity>) {
        self.queue_on(child, None, move_in_place);
    }
}

fn move_in_place(world: &mut World, child: Entity, parent: Option<Entity>) -> Result {
    let old_parent = world.hierarchy().parent(child);
    let pose = match world.get::<LocalTransform>(child).copied().filter(|_| parent != old_parent) {
        Some(local) => {
            let into_parent = space_of(world, parent).inverse();
            if let Some(parent) = parent.filter(|_| !into_parent.is_finite()) {
                return Err(Error::other(format!(
                    "cannot keep the world pose of entity {child} under entity {parent}, whose matrix has no inverse; give it a scale other than zero, or use `set_parent`"
                )));
            }
            Some(split(into_parent * space_of(world, old_parent), local))
        }
        None => None,
    };
    match parent {
        Some(parent) => world.set_parent(child, parent)?,
        None => world.remove_parent(child)?,
    }
    match pose {
        Some((local, rest)) if !rest.abs_diff_eq(Affine3A::IDENTITY, ROUNDING) => {
            let post = world.get::<PostTransformMatrix>(child).map_or(rest, |post| rest * post.0);
            world.insert(child, (local, PostTransformMatrix(post)))
        }
        Some((local, _)) => world.insert(child, local),
        None => Ok(()),
    }
}

/// The matrix that the children of `parent` would follow, were the transforms computed now.
fn space_of(world: &mut World, parent: Option<Entity>) -> Affine3A {
    let hierarchy = world.hierarchy();
    let path: Vec<_> = std::iter::successors(parent, |&entity| hierarchy.parent(entity)).collect();
    let mut space = Affine3A::IDENTITY;
    for entity in path {
        let is_owned = world
            .query_filtered_mut::<&mut LocalToWorld, (FilterWriteGroup, Allow<Disabled>, Allow<Prefab>)>()
            .contains(entity);
        let matrix = world.get::<LocalToWorld>(entity);
        match (matrix, world.get::<LocalTransform>(entity).filter(|_| is_owned || matrix.is_none())) {
            (_, Some(local)) => space = own_matrix(local, world.get(entity)) * space,
            (Some(taken_over), None) => return taken_over.0 * space,
            (None, None) => {}
        }
    }
    space
}

/// A pose and a remainder whose product is `change` times `local`.
fn split(change: Affine3A, local: LocalTransform) -> (LocalTransform, Affine3A) {
    let (scales, turn, _) = change.to_scale_rotation_translation();
    let turn = if turn.is_finite() && turn.length_squared() > 0.0 { turn.normalize() } else { Quat::IDENTITY };
    let scale = Some(scales.element_product().abs().cbrt()).filter(|scale| scale.is_normal()).unwrap_or(1.0);
    let rotation = (turn * local.rotation).normalize();
    // The local scale is even, so it cancels out, and may be zero.
    let rest = Mat3A::from_quat(rotation.inverse()) * change.matrix3 * Mat3A::from_quat(local.rotation) / scale;
    let pose =
        LocalTransform { position: change.transform_point3(local.position), rotation, scale: scale * local.scale };
    (pose, Affine3A { matrix3: rest, ..Affine3A::IDENTITY })
}
