//! Changes of parent that leave an entity where it is in the world.
//!
//! The arithmetic is in `f64`, for which glam has no SIMD and fuses nothing. So every platform gives the same bits.

use ecs_core::prelude::*;
use ecs_core::{Error, Result};
use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::{LocalToWorld, LocalTransform, PostTransformMatrix};

/// A matrix this close to the identity is rounding, and needs no [`PostTransformMatrix`].
const ROUNDING: f64 = 1e-4;
/// A matrix whose inverse magnifies errors more than this is flat, but for the rounding of its `f32`s.
const WORST_CONDITION: f64 = 1e5;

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

    /// Like [`World::set_parent`]. It also fails, and changes nothing, if the parent or an ancestor flattens space:
    /// by a scale of zero along any axis, or so nearly that `f32` cannot tell.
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
    let posed = if parent == old_parent { Vec::new() } else { nearest_with_transforms(world, child) };
    let mut change = DAffine3::IDENTITY;
    if !posed.is_empty() {
        let into_parent = match parent {
            Some(parent) => invert(&ancestry(world, Some(parent))).ok_or_else(|| Error::other(format!(
                "cannot keep the world pose of entity {child} under entity {parent}, whose matrix has no inverse; give it and its ancestors a scale other than zero along each axis, or use `set_parent`"
            )))?,
            None => DAffine3::IDENTITY,
        };
        change = into_parent * product(&ancestry(world, old_parent));
    }
    match parent {
        Some(parent) => world.set_parent(child, parent)?,
        None => world.remove_parent(child)?,
    }
    for (entity, local) in posed {
        match split(change, local) {
            // Under a parent that has just died, the child has died too.
            _ if !world.contains(entity) || world.has::<Despawned>(entity) => {}
            (local, rest) if !rest.abs_diff_eq(DAffine3::IDENTITY, ROUNDING) => {
                let post = world.get::<PostTransformMatrix>(entity).map_or(rest, |post| rest * post.0.as_daffine3());
                world.insert(entity, (local, PostTransformMatrix(post.as_affine3a())))?;
            }
            (local, _) => world.insert(entity, local)?,
        }
    }
    Ok(())
}

/// The entity with its transform or, if the walk passes over it, the descendants that take its place.
fn nearest_with_transforms(world: &World, top: Entity) -> Vec<(Entity, LocalTransform)> {
    let (mut found, mut due) = (Vec::new(), vec![top]);
    while let Some(entity) = due.pop() {
        match world.get::<LocalTransform>(entity) {
            Some(&local) => found.push((entity, local)),
            None if world.has::<LocalToWorld>(entity) => {}
            None => due.extend(world.hierarchy().children(entity)),
        }
    }
    found
}

/// The matrices that the children of `parent` would follow, were the transforms computed now. The nearest is first.
fn ancestry(world: &mut World, parent: Option<Entity>) -> Vec<DAffine3> {
    let hierarchy = world.hierarchy();
    let path: Vec<_> = std::iter::successors(parent, |&entity| hierarchy.parent(entity)).collect();
    let mut factors = Vec::new();
    for entity in path {
        let is_owned = world
            .query_filtered_mut::<&mut LocalToWorld, (FilterWriteGroup, Allow<Disabled>, Allow<Prefab>)>()
            .contains(entity);
        let matrix = world.get::<LocalToWorld>(entity);
        match (matrix, world.get::<LocalTransform>(entity).filter(|_| is_owned || matrix.is_none())) {
            (_, Some(local)) => {
                factors.extend(world.get::<PostTransformMatrix>(entity).map(|post| post.0.as_daffine3()));
                let matrix3 = DMat3::from_quat(local.rotation.as_dquat()) * f64::from(local.scale);
                factors.push(DAffine3 { matrix3, translation: local.position.as_dvec3() });
            }
            (Some(taken_over), None) => {
                factors.push(taken_over.0.as_daffine3());
                break;
            }
            (None, None) => {}
        }
    }
    factors
}

fn product(factors: &[DAffine3]) -> DAffine3 {
    factors.iter().fold(DAffine3::IDENTITY, |space, factor| *factor * space)
}

/// The inverse of the product, unless that or one of its factors is flat, or the inverse is too large for `f32`.
fn invert(factors: &[DAffine3]) -> Option<DAffine3> {
    let space = product(factors);
    let is_invertible = factors.iter().chain([&space]).all(|factor| has_volume(factor.matrix3));
    let matrix3 = space.matrix3.try_inverse().filter(|_| is_invertible)?;
    Some(DAffine3 { matrix3, translation: -(matrix3 * space.translation) })
        .filter(|inverse| inverse.as_affine3a().is_finite())
}

/// Rounding leaves most flat matrices a finite inverse, so this goes by its size. A short axis alone does no harm.
fn has_volume(matrix: DMat3) -> bool {
    let inverse = unit_axes(matrix).and_then(|axes| axes.try_inverse());
    inverse.is_some_and(|inverse| inverse.to_cols_array().iter().all(|entry| entry.abs() < WORST_CONDITION))
}

fn unit_axes(matrix: DMat3) -> Option<DMat3> {
    let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(DVec3::try_normalize);
    Some(DMat3::from_cols(x?, y?, z?))
}

/// A pose and a remainder whose product is `change` times `local`.
fn split(change: DAffine3, local: LocalTransform) -> (LocalTransform, DAffine3) {
    let (matrix, old_rotation) = (change.matrix3, local.rotation.as_dquat());
    // No rotation mirrors, so a mirror is left to the remainder.
    let mirror = DMat3::from_diagonal(DVec3::new(matrix.determinant().signum(), 1.0, 1.0));
    let turn = unit_axes(matrix * mirror).map_or(DQuat::IDENTITY, |axes| DQuat::from_mat3(&axes).normalize());
    let volume = matrix.x_axis.length() * matrix.y_axis.length() * matrix.z_axis.length();
    // The standard library's `cbrt` differs between platforms.
    let scale = Some(libm::cbrt(volume)).filter(|&scale| (scale as f32).is_normal()).unwrap_or(1.0);
    let rotation = (turn * old_rotation).normalize();
    // The local scale is even, so it cancels out, and may be zero.
    let rest = DMat3::from_quat(rotation.inverse()) * matrix * DMat3::from_quat(old_rotation) / scale;
    let pose = LocalTransform {
        position: (matrix * local.position.as_dvec3() + change.translation).as_vec3(),
        rotation: rotation.as_quat(),
        scale: (scale * f64::from(local.scale)) as f32,
    };
    (pose, DAffine3::from_mat3(rest))
}
