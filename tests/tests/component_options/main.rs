//! Required, sparse and split components, and observers.

mod drops;
mod model;
#[path = "../exact_changes/naive.rs"]
mod naive;
mod observed_trees;
mod observers;
mod queued_order;
mod required;
mod saves;
mod sparse;
mod sparse_queries;
mod split;
mod split_twins;

use ecs_core::prelude::*;
use ecs_core::save::Format;

const FORMATS: [Format; 2] = [Format::Binary, Format::Json];

/// Every entity in the order of iteration, hidden ones too.
fn order(world: &World) -> Vec<Entity> {
    world.query_filtered::<Entity, (Allow<Disabled>, Allow<Prefab>)>().iter().collect()
}

/// Declares components that hold one number.
macro_rules! numbers {
    ($($(#[$option:meta])* $name:ident),* $(,)?) => {$(
        #[derive(Component, Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$option])*
        struct $name(u32);
    )*};
}
use numbers;
