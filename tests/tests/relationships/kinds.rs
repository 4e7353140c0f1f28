//! One kind of link for each mix of policy, cycles and storage, behind one interface.

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_core::relationship::{Link, Links, Relationship};
use ecs_core::save::SaveTypes;
use serde::{Deserialize, Serialize};

/// A target, and the data of the link to it.
pub type End = (Entity, u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Policy {
    Unlink,
    Cascade,
    Part,
}

/// What the naive model knows of a kind. It is stated here again, and not read from the derive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rules {
    pub name: &'static str,
    pub policy: Policy,
    pub is_acyclic: bool,
    pub is_to_one: bool,
}

pub trait Kind: Relationship + Sized {
    const RULES: Rules;
    const HAS_DATA: bool = true;
    type Held: Component + Clone;

    fn held(ends: &[End]) -> Self::Held;
    fn ends(held: &Self::Held) -> Vec<End>;

    fn link(world: &mut World, source: Entity, end: End) -> Result {
        world.insert(source, Self::held(&[end]))
    }

    fn unlink(world: &mut World, source: Entity, _target: Entity) -> Result {
        world.remove::<Self::Held>(source).map(drop)
    }

    fn record_link(commands: &mut Commands, source: Entity, end: End) {
        commands.insert(source, Self::held(&[end]));
    }

    fn record_unlink(commands: &mut Commands, source: Entity, _target: Entity) {
        commands.remove::<Self::Held>(source);
    }
}

impl Kind for Parent {
    const RULES: Rules = Rules { name: "Parent", policy: Policy::Part, is_acyclic: true, is_to_one: true };
    const HAS_DATA: bool = false;
    type Held = Self;

    fn held(ends: &[End]) -> Self {
        Self(ends[0].0)
    }

    fn ends(held: &Self) -> Vec<End> {
        vec![(held.0, 0)]
    }

    fn link(world: &mut World, source: Entity, end: End) -> Result {
        world.set_parent(source, end.0)
    }

    fn record_link(commands: &mut Commands, source: Entity, end: End) {
        commands.set_parent(source, end.0);
    }
}

macro_rules! to_one {
    ($($(#[$option:meta])* $name:ident: $policy:ident, $is_acyclic:literal;)*) => {$(
        #[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        $(#[$option])*
        pub struct $name(#[target] pub Entity, pub u8);

        impl Kind for $name {
            const RULES: Rules =
                Rules { name: stringify!($name), policy: Policy::$policy, is_acyclic: $is_acyclic, is_to_one: true };
            type Held = Self;

            fn held(ends: &[End]) -> Self {
                Self(ends[0].0, ends[0].1)
            }

            fn ends(held: &Self) -> Vec<End> {
                vec![(held.0, held.1)]
            }
        }
    )*};
}

macro_rules! to_many {
    ($($(#[$option:meta])* $name:ident: $policy:ident, $is_acyclic:literal;)*) => {$(
        #[derive(Link, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        $(#[$option])*
        pub struct $name(pub u8);

        impl Kind for $name {
            const RULES: Rules =
                Rules { name: stringify!($name), policy: Policy::$policy, is_acyclic: $is_acyclic, is_to_one: false };
            type Held = Links<Self>;

            fn held(ends: &[End]) -> Links<Self> {
                ends.iter().map(|&(target, data)| (target, Self(data))).collect()
            }

            fn ends(held: &Links<Self>) -> Vec<End> {
                held.iter().map(|(target, data)| (target, data.0)).collect()
            }

            fn link(world: &mut World, source: Entity, (target, data): End) -> Result {
                world.link(source, target, Self(data))
            }

            fn unlink(world: &mut World, source: Entity, target: Entity) -> Result {
                world.unlink::<Self>(source, target).map(|data| assert!(data.is_some()))
            }

            fn record_link(commands: &mut Commands, source: Entity, (target, data): End) {
                commands.link(source, target, Self(data));
            }

            fn record_unlink(commands: &mut Commands, source: Entity, target: Entity) {
                commands.unlink::<Self>(source, target);
            }
        }
    )*};
}

to_one! {
    #[relationship] Chases: Unlink, false;
    #[relationship(acyclic)] Rides: Unlink, true;
    #[relationship(acyclic)] #[component(sparse)] Follows: Unlink, true;
    #[relationship(cascade)] TiedTo: Cascade, false;
    #[relationship(part)] #[component(sparse)] DockedAt: Part, false;
}

to_many! {
    Likes: Unlink, false;
    #[relationship(acyclic)] After: Unlink, true;
    #[relationship(cascade)] BoundTo: Cascade, false;
    #[relationship(acyclic, cascade)] Needs: Cascade, true;
}

/// An array of the generic function for each kind.
macro_rules! for_each_kind {
    ($function:ident) => {{
        use $crate::kinds::*;
        [
            $function::<Parent>,
            $function::<Chases>,
            $function::<Rides>,
            $function::<Follows>,
            $function::<TiedTo>,
            $function::<DockedAt>,
            $function::<Likes>,
            $function::<After>,
            $function::<BoundTo>,
            $function::<Needs>,
        ]
    }};
}
pub(crate) use for_each_kind;

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Red;

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(cleanup)]
pub struct Grave;

pub fn types() -> SaveTypes {
    SaveTypes::new()
        .component::<Chases>("chases")
        .component::<Rides>("rides")
        .component::<Follows>("follows")
        .component::<TiedTo>("tied to")
        .component::<DockedAt>("docked at")
        .component::<Links<Likes>>("likes")
        .component::<Links<After>>("after")
        .component::<Links<BoundTo>>("bound to")
        .component::<Links<Needs>>("needs")
        .component::<Red>("red")
        .component::<Grave>("grave")
}
