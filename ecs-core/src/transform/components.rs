//! The three components.

use ecs_core::prelude::*;
use glam::{Affine3A, Mat3A, Mat4, Quat, Vec3};

/// An entity's pose, relative to its parent if it has one. A point is scaled, then rotated, then moved. It brings a
/// [`LocalToWorld`] along.
///
/// ```
/// use ecs_core::transform::LocalTransform;
/// use ecs_core::transform::glam::Vec3;
///
/// let pose = LocalTransform::from_position(Vec3::X).with_scale(2.0);
/// assert_eq!(pose.to_affine().transform_point3(Vec3::Y), Vec3::new(1.0, 2.0, 0.0));
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[require(LocalToWorld)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LocalTransform {
    /// Where its origin is.
    pub position: Vec3,
    /// Must be of length 1.
    pub rotation: Quat,
    /// The same along all axes. For any other scale, add a [`PostTransformMatrix`].
    pub scale: f32,
}

impl LocalTransform {
    /// The pose of the parent itself.
    pub const IDENTITY: Self = Self::from_position(Vec3::ZERO);

    /// At `position`, neither rotated nor scaled.
    #[inline]
    pub const fn from_position(position: Vec3) -> Self {
        Self { position, rotation: Quat::IDENTITY, scale: 1.0 }
    }

    /// The same, with another rotation.
    #[inline]
    #[must_use]
    pub const fn with_rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// The same, with another scale.
    #[inline]
    #[must_use]
    pub const fn with_scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// The matrix that takes the entity's points to its parent's space.
    #[inline]
    pub fn to_affine(&self) -> Affine3A {
        Affine3A { matrix3: Mat3A::from_quat(self.rotation) * self.scale, translation: self.position.into() }
    }
}

impl Default for LocalTransform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// Uneven scale or shear, applied to points before the [`LocalTransform`]. Children inherit it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PostTransformMatrix(pub Affine3A);

/// The matrix that takes an entity's points to the world, as of the last [`TransformGroup`](super::TransformGroup).
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LocalToWorld(pub Affine3A);

impl LocalToWorld {
    /// The matrix that changes nothing, which an entity has until its own is computed.
    pub const IDENTITY: Self = Self(Affine3A::IDENTITY);

    /// Where the entity's origin is in the world.
    #[inline]
    pub fn position(&self) -> Vec3 {
        self.0.translation.into()
    }

    /// The same matrix with all four rows, as a renderer wants it.
    #[inline]
    pub fn to_mat4(&self) -> Mat4 {
        self.0.into()
    }
}
