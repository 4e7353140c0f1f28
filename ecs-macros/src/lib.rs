//! The macros of `ecs-core`, which re-exports them. Each goes through the steps parse, validate and expand.
//!
//! A user can make any path lead anywhere: `crate = path`, `::ecs_core` and `::core` alike. So a generated
//! `unsafe impl` calls only the items of traits that it implements, and whatever it relies on is a bound of one of
//! those items. It also defines an item that no other unsafe trait has. All other paths serve safe code or messages.

mod borrowing;
mod bundle;
mod component;
mod field_types;
mod fields;
mod hygiene;
mod impls;
mod lifetimes;
mod options;
mod placement;
mod print;
mod probes;
mod query_data;
mod relationship;
mod require;
mod simple;
mod spelling;
mod system;
mod system_param;

use proc_macro::TokenStream;
use quote::quote;
use syn::{DeriveInput, parse_macro_input};

use options::Mistakes;

/// The longest tuple for which `ecs-core` implements its traits.
const MAX_TUPLE: usize = 16;

/// Expands a derive in a scope of its own, after the mistakes that it finds.
fn derive(
    tokens: TokenStream,
    expand: impl FnOnce(&DeriveInput, &mut Mistakes) -> proc_macro2::TokenStream,
) -> TokenStream {
    let given = tokens.clone().into();
    let mut input = parse_macro_input!(tokens as DeriveInput);
    hygiene::mark_declared_names(&mut input);
    let mut mistakes = Mistakes::default();
    let expansion = expand(&input, &mut mistakes);
    let allowed = hygiene::allowed_lints(input.attrs.iter().chain(options::inner_attributes(&input)));
    let reserved = hygiene::reserve_variables(&expansion, given);
    quote!(#allowed const _: () = { #reserved #mistakes #expansion };).into()
}

/// Makes a type a component.
///
/// | Attribute | Meaning |
/// | --- | --- |
/// | `#[write_group(A, B)]` | Joins the write groups of `A` and `B`. It may repeat |
/// | `#[require(B, C = value)]` | Brings `B` and `C` along where they are missing. Without a value it takes `Default` |
/// | `#[relationship]` | Links to the entity in its only field, or in the one marked `#[target]` |
/// | `#[relationship(acyclic, cascade, part)]` | Refuses cycles; dies with its target; is also copied and saved with that |
/// | `#[component(sparse)]` | Is kept outside the tables, so it comes and goes without moving the entity |
/// | `#[component(split)]` | Is stored word by word, so that loops over it vectorise |
/// | `#[component(view)]` | Is for views alone, and no part of the game |
/// | `#[component(enableable)]` | Can be switched on and off without moving the entity |
/// | `#[component(shared)]` | Its value, compared by `PartialEq`, sorts entities into tables |
/// | `#[component(cleanup)]` | Outlasts the despawning of its entity |
/// | `#[component(immutable)]` | Changes only by insertion, so its hooks see every change |
/// | `#[component(on_add = f, on_replace = f, on_remove = f)]` | Calls `f(Hook)` |
/// | `#[component(clone)]` | Is `Clone`. Only a generic type needs to say so |
/// | `#[component(crate = path)]` | Where `ecs_core` is, if it is renamed or re-exported |
/// | `#[entities]` on a field | Insists that the field implements `MapEntities` |
#[proc_macro_derive(Component, attributes(component, write_group, require, relationship, target, entities))]
pub fn derive_component(input: TokenStream) -> TokenStream {
    derive(input, component::derive)
}

/// Makes a type the data of a to-many link. `#[relationship(..)]` takes `acyclic` and `cascade`, and `clone` and
/// `crate = path` as for a component. Fields take `#[entities]`.
#[proc_macro_derive(Link, attributes(relationship, entities))]
pub fn derive_link(input: TokenStream) -> TokenStream {
    derive(input, relationship::derive_link)
}

/// Makes a type a resource. `#[resource(..)]` takes `clone` and `crate = path`, and fields take `#[entities]`, as
/// for a component.
#[proc_macro_derive(Resource, attributes(resource, entities))]
pub fn derive_resource(input: TokenStream) -> TokenStream {
    derive(input, |input, mistakes| simple::resource_or_event("Resource", input, mistakes))
}

/// Makes a type an event. `#[event(..)]` takes `clone` and `crate = path`, and fields take `#[entities]`, as for a
/// component.
#[proc_macro_derive(Event, attributes(event, entities))]
pub fn derive_event(input: TokenStream) -> TokenStream {
    derive(input, |input, mistakes| simple::resource_or_event("Event", input, mistakes))
}

/// Lets the entity ids in a struct or an enum be translated. Fields take `#[entities]`, as in a component, and
/// `#[map_entities(crate = path)]` says where `ecs_core` is.
#[proc_macro_derive(MapEntities, attributes(map_entities, entities))]
pub fn derive_map_entities(input: TokenStream) -> TokenStream {
    derive(input, simple::map_entities)
}

/// Makes a struct of components and bundles a bundle. `#[bundle(crate = path)]` says where `ecs_core` is.
#[proc_macro_derive(Bundle, attributes(bundle))]
pub fn derive_bundle(input: TokenStream) -> TokenStream {
    derive(input, bundle::derive)
}

/// Makes a type the name of a group of systems. `#[system_group(..)]` takes `group = G`, `before = G`, `after = G`,
/// `first`, `last`, `in_state = S` and `crate = path`.
#[proc_macro_derive(SystemGroup, attributes(system_group))]
pub fn derive_system_group(input: TokenStream) -> TokenStream {
    derive(input, simple::system_group)
}

/// Makes a type the name of a playback point. `#[playback_point(crate = path)]` says where `ecs_core` is.
#[proc_macro_derive(PlaybackPoint, attributes(playback_point))]
pub fn derive_playback_point(input: TokenStream) -> TokenStream {
    derive(input, simple::playback_point)
}

/// Makes a struct of system parameters a system parameter, with all their access.
///
/// The struct has at most one lifetime. If every field only reads, a run condition may take it too.
/// `#[system_param(crate = path)]` says where `ecs_core` is.
#[proc_macro_derive(SystemParam, attributes(system_param))]
pub fn derive_system_param(input: TokenStream) -> TokenStream {
    derive(input, system_param::derive)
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
    derive(input, query_data::derive)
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
/// | `in_state = S` | Runs only in that state. It may repeat |
/// | `main_thread` | Runs on the thread that runs the schedule |
/// | `body = name` | Also makes the body a plain function of that name, for tests. In an impl, write `Self::name` |
/// | `crate = path` | Where `ecs_core` is, if it is renamed or re-exported |
///
/// A parameter marked `#[arg]` is given when the system is made: `fn spawn(#[arg] count: u32, ..)` becomes
/// `fn spawn(count: u32) -> System`. Each call of the body gets a clone, or with `#[arg] ref name: T` a reference.
#[proc_macro_attribute]
pub fn system(options: TokenStream, function: TokenStream) -> TokenStream {
    system::attribute(options.into(), function.into()).into()
}
