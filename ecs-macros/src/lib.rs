//! The macros of `ecs-core`, which re-exports them. Each goes through the steps parse, validate and expand.

mod bundle;
mod component;
mod fields;
mod group;
mod options;
mod playback_point;
mod resource;
mod system;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Makes a type a component.
///
/// | Attribute | Meaning |
/// | --- | --- |
/// | `#[write_group(A, B)]` | Joins the write groups of `A` and `B`. It may repeat |
/// | `#[component(enableable)]` | Can be switched on and off without moving the entity |
/// | `#[component(shared)]` | Its value, compared by `PartialEq`, sorts entities into tables |
/// | `#[component(cleanup)]` | Outlasts the despawning of its entity |
/// | `#[component(immutable)]` | Changes only by insertion, so its hooks see every change |
/// | `#[component(on_add = f, on_replace = f, on_remove = f)]` | Calls `f(Hook)` |
/// | `#[component(clone)]` | Is `Clone`. Only a generic type needs to say so |
/// | `#[component(crate = path)]` | Where `ecs_core` is, if it is renamed or re-exported |
/// | `#[entities]` on a field | Insists that the field implements `MapEntities` |
#[proc_macro_derive(Component, attributes(component, write_group, entities))]
pub fn derive_component(input: TokenStream) -> TokenStream {
    component::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a type a resource. `#[resource(..)]` takes `clone` and `crate = path`, and fields take `#[entities]`, as
/// for a component.
#[proc_macro_derive(Resource, attributes(resource, entities))]
pub fn derive_resource(input: TokenStream) -> TokenStream {
    resource::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a struct of components and bundles a bundle. `#[bundle(crate = path)]` says where `ecs_core` is.
#[proc_macro_derive(Bundle, attributes(bundle))]
pub fn derive_bundle(input: TokenStream) -> TokenStream {
    bundle::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a type the name of a group of systems. `#[system_group(..)]` takes `group = G`, `before = G`, `after = G`,
/// `first`, `last` and `crate = path`.
#[proc_macro_derive(SystemGroup, attributes(system_group))]
pub fn derive_system_group(input: TokenStream) -> TokenStream {
    group::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a type the name of a playback point. `#[playback_point(crate = path)]` says where `ecs_core` is.
#[proc_macro_derive(PlaybackPoint, attributes(playback_point))]
pub fn derive_playback_point(input: TokenStream) -> TokenStream {
    playback_point::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Turns `fn name(parameters)` into `fn name() -> System`.
///
/// | Option | Meaning |
/// | --- | --- |
/// | `for_each` | The function is for one entity, and the runtime owns the loop |
/// | `filter = F` | Narrows the entities of a `for_each` system |
/// | `group = G` | Runs in that group, not directly in `Simulation` |
/// | `before = s`, `after = s` | Orders it, and makes the later one wait. Both may repeat |
/// | `first`, `last` | Runs at the start or end of its group |
/// | `run_if = f` | Runs only when `f`, a function of read-only parameters, is true. It may repeat |
/// | `main_thread` | Runs on the thread that runs the schedule |
/// | `crate = path` | Where `ecs_core` is, if it is renamed or re-exported |
#[proc_macro_attribute]
pub fn system(options: TokenStream, function: TokenStream) -> TokenStream {
    system::attribute(options.into(), function.into()).into()
}
