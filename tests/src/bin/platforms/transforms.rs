//! A tree of transforms, whose leaves change their parents in place.

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_core::transform::glam::{Affine3A, Quat, Vec3};
use ecs_core::transform::{KeepWorldPose, LocalToWorld, LocalTransform, PostTransformMatrix, propagate_transforms};

use crate::report::Report;

/// Normalised here, for glam's own way differs between platforms.
pub fn random_turn(rng: &mut Rng) -> Quat {
    let parts = [(); 4].map(|()| rng.range(-1.0..1.0_f32));
    let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
    Quat::from_array(parts.map(|part| part / length))
}

pub fn reparent(report: &mut Report) -> Result {
    let (mut world, mut rng, mut nodes) = (World::new(), Rng::new(5), Vec::<Entity>::new());
    for number in 0..3000 {
        let pose = LocalTransform::from_position(Vec3::from_array([(); 3].map(|()| rng.range(-1.0..1.0))))
            .with_rotation(random_turn(&mut rng))
            .with_scale(rng.range(0.9..1.1));
        nodes.push(world.spawn((pose, LocalToWorld::IDENTITY)));
        if number > 0 {
            world.set_parent(nodes[number], nodes[number / 3])?;
        }
        if number % 7 == 6 {
            let stretch = Vec3::new(rng.range(0.5..2.0), 1.0, if number % 2 == 0 { 1.0 } else { -1.0 });
            world.insert(nodes[number], PostTransformMatrix(Affine3A::from_scale(stretch)))?;
        }
    }
    world.run_system(propagate_transforms)?;
    report.number("propagate_transforms", world.checksum()?);

    (2000..2900).try_for_each(|number| world.set_parent_in_place(nodes[number], nodes[number - 1500]))?;
    nodes[2900..].iter().try_for_each(|&node| world.remove_parent_in_place(node))?;
    world.run_system(propagate_transforms)?;
    report.number("set_parent_in_place", world.checksum()?);
    Ok(())
}
