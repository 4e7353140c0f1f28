//! The components of the random game, with one of each kind of storage.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use serde::{Deserialize, Serialize};

use crate::naive::Watched;

/// How many numbers have been made and not dropped.
pub static ALIVE: AtomicI64 = AtomicI64::new(0);

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "u32")]
pub struct Number(pub u32);

impl From<u32> for Number {
    fn from(number: u32) -> Self {
        ALIVE.fetch_add(1, Relaxed);
        Self(number)
    }
}

impl Clone for Number {
    fn clone(&self) -> Self {
        self.0.into()
    }
}

impl Drop for Number {
    fn drop(&mut self) {
        ALIVE.fetch_sub(1, Relaxed);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Plain,
    Mark,
    Note,
    Trace,
    Switched,
    Team,
    Kept,
    Body,
    Ship,
    Aura,
    Boss,
    Echo,
    Disabled,
    Prefab,
}

impl Kind {
    pub fn is_cleanup(self) -> bool {
        matches!(self, Self::Trace | Self::Kept | Self::Echo)
    }

    /// Whether neither it nor anything that it requires is in a table.
    pub fn is_only_sparse(self) -> bool {
        matches!(self, Self::Mark | Self::Note | Self::Trace)
    }
}

/// A bundle whose parts all get one number.
pub trait Parts: Bundle + Clone {
    fn kinds() -> Vec<Kind>;

    fn of(number: u32) -> Self;
}

pub trait Part: Parts + Component {
    fn read(world: &World, entity: Entity) -> Option<u32>;
}

impl<A: Part, B: Part> Parts for (A, B) {
    fn kinds() -> Vec<Kind> {
        [A::kinds(), B::kinds()].concat()
    }

    fn of(number: u32) -> Self {
        (A::of(number), B::of(number))
    }
}

macro_rules! part {
    ($name:ident, $of:expr, $read:expr) => {
        impl Parts for $name {
            fn kinds() -> Vec<Kind> {
                vec![Kind::$name]
            }

            fn of(number: u32) -> Self {
                $of(number)
            }
        }

        impl Part for $name {
            fn read(world: &World, entity: Entity) -> Option<u32> {
                world.get::<Self>(entity).map($read)
            }
        }
    };
}

part!(Disabled, |_| Disabled, |_| 0);
part!(Prefab, |_| Prefab, |_| 0);

macro_rules! kinds {
    ($($(#[$option:meta])* $name:ident $([$($required:ident = $value:literal),*])?),* $(,)?) => {
        $(
            #[derive(Component, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
            $(#[$option])*
            $(#[require($($required = $required::of($value)),*)])?
            pub struct $name(pub Number);

            part!($name, $name::new, |part| part.0.0);

            impl Watched for $name {
                const KIND: usize = Kind::$name as usize;

                fn new(number: u32) -> Self {
                    Self(number.into())
                }

                fn number(&self) -> u32 {
                    self.0.0
                }
            }
        )*

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$name,)* Self::Disabled, Self::Prefab];

            pub fn requires(self) -> &'static [(Self, u32)] {
                match self {
                    $(Self::$name => &[$($((Self::$required, $value)),*)?],)*
                    _ => &[],
                }
            }

            pub fn read(self, world: &World, entity: Entity) -> Option<u32> {
                match self {
                    $(Self::$name => $name::read(world, entity),)*
                    Self::Disabled => Disabled::read(world, entity),
                    Self::Prefab => Prefab::read(world, entity),
                }
            }
        }

        pub fn component_types() -> SaveTypes {
            SaveTypes::new()$(.component::<$name>(stringify!($name)))*
        }
    };
}

kinds!(
    Plain,
    #[component(sparse)]
    Mark,
    #[component(sparse)]
    Note,
    #[component(sparse, cleanup)]
    Trace,
    #[component(enableable)]
    Switched,
    #[component(shared)]
    Team,
    #[component(cleanup)]
    Kept,
    Body[Plain = 11, Switched = 12],
    Ship[Body = 13, Team = 2, Plain = 14, Mark = 15],
    #[component(sparse)]
    Aura[Note = 16, Switched = 17, Kept = 18],
    Boss[Ship = 19, Aura = 20, Trace = 21],
    #[component(cleanup)]
    Echo[Plain = 22, Note = 23],
);
