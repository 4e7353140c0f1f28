//! Type paths that are the same on every platform.

use std::borrow::Cow;

/// glam keeps each SIMD type in a module named for the instruction set.
const GLAM_BACKENDS: [&str; 5] = ["scalar", "neon", "wasm", "wasm32", "coresimd"];

/// A text with type paths in it, as x86-64 spells them.
pub(crate) fn portable_name(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    if text.contains("glam::") {
        for (module, backend) in ["f32", "bool"].into_iter().flat_map(|module| GLAM_BACKENDS.map(|name| (module, name)))
        {
            text = text.replace(&format!("glam::{module}::{backend}::"), &format!("glam::{module}::sse2::")).into();
        }
    }
    text
}

#[test]
fn glam_types_have_one_name() {
    let name = portable_name("game::scalar::tween<glam::f32::neon::quat::Quat, glam::f32::vec3::Vec3>");
    assert_eq!(name, "game::scalar::tween<glam::f32::sse2::quat::Quat, glam::f32::vec3::Vec3>");
}
