//! Stands for a library that knows nothing of the write-group members that its users declare.

use ecs_core::prelude::*;

/// The target of a write group.
#[derive(Component, Debug, PartialEq)]
pub struct Height(pub u32);

/// Raises each [`Height`] that no other system has taken over.
#[system(for_each, filter = FilterWriteGroup)]
pub fn rise(height: &mut Height) {
    height.0 += 1;
}
