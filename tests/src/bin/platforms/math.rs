//! The parts of glam that differ between platforms without the feature `portable-math`.

use ecs_core::prelude::*;
use ecs_core::transform::glam::{Mat4, Quat, Vec3, Vec4};

use crate::report::Report;

pub fn calculate(report: &mut Report) {
    let mut line = |name: &str, operation: fn(Quat, Quat) -> Vec4| {
        let mut rng = Rng::new(3);
        let mut turn = || Quat::from_array([(); 4].map(|()| rng.range(-1.0..1.0))).normalize();
        let results = (0..1000).flat_map(|_| operation(turn(), turn()).to_array());
        report.digest(name, results.flat_map(f32::to_le_bytes));
    };
    line("Quat::normalize", |turn, _| turn.into());
    line("Quat * Quat", |first, second| (first * second).into());
    line("Quat * Vec3", |turn, other| (turn * other.xyz()).extend(0.0));
    line("Quat::slerp", |from, to| from.slerp(to, 0.3).into());
    line("Quat::from_axis_angle", |turn, _| Quat::from_axis_angle(Vec3::Y, turn.x * 9.0).into());
    line("Vec4::exp", |turn, _| Vec4::from(turn).exp());
    line("Mat4::inverse", |turn, other| Mat4::from_rotation_translation(turn, other.xyz()).inverse().w_axis);
}
