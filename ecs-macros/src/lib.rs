//! The macros of `ecs-core`, which re-exports them. Each goes through the steps parse, validate and expand.

mod borrowing;
mod bundle;
mod component;
mod fields;
mod group;
mod lifetimes;
mod options;
mod playback_point;
mod probes;
mod query_data;
mod resource;
mod spelling;
mod system;
mod system_param;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// The longest tuple for which `ecs-core` implements its traits.
const MAX_TUPLE: usize = 16;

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
    resource::derive_as("Resource", &parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a type an event. `#[event(..)]` takes `clone` and `crate = path`, and fields take `#[entities]`, as for a
/// component.
#[proc_macro_derive(Event, attributes(event, entities))]
pub fn derive_event(input: TokenStream) -> TokenStream {
    resource::derive_as("Event", &parse_macro_input!(input as DeriveInput)).into()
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

/// Makes a struct of system parameters a system parameter, with all their access.
///
/// The struct has at most one lifetime. If every field only reads, a run condition may take it too.
/// `#[system_param(crate = path)]` says where `ecs_core` is.
#[proc_macro_derive(SystemParam, attributes(system_param))]
pub fn derive_system_param(input: TokenStream) -> TokenStream {
    system_param::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a struct of query data itself query data, for a `Query` or as a parameter of a `for_each` system.
///
/// The struct has at most one lifetime. `Has<T>` cannot be a field; use `Option<&T>`.
///
/// | Attribute | Meaning |
/// | --- | --- |
/// | `#[query_data(mutable)]` | Fields may write. `iter` and `get` then yield a view with the same fields, read-only |
/// | `#[query_data(crate = path)]` | Where `ecs_core` is, if it is renamed or re-exported |
#[proc_macro_derive(QueryData, attributes(query_data))]
pub fn derive_query_data(input: TokenStream) -> TokenStream {
    query_data::derive(&parse_macro_input!(input as DeriveInput)).into()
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
///
/// A parameter marked `#[arg]` is given when the system is made: `fn spawn(#[arg] count: u32, ..)` becomes
/// `fn spawn(count: u32) -> System`. Each call of the body gets a clone, or with `#[arg] ref name: T` a reference.
#[proc_macro_attribute]
pub fn system(options: TokenStream, function: TokenStream) -> TokenStream {
    system::attribute(options.into(), function.into()).into()
}
