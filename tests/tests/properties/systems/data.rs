//! The types of a random game, and their names for saves.

use std::sync::LazyLock;
use std::time::Duration;

use ecs_core::Timer;
use ecs_core::prelude::*;
use ecs_core::relationship::Links;
use ecs_core::save::SaveTypes;
use ecs_core::state::{Scoped, State};
use ecs_core::task::Task;
use serde::{Deserialize, Serialize};

#[derive(Component, Debug, PartialEq, Clone, Copy, Serialize, Deserialize)]
#[component(clone)]
pub struct Value<const N: u8>(pub u64);

/// No loop writes it, so most of its chunks are skipped by snapshots, checksums and readers of changes.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Calm(pub u64);

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
#[write_group(Value<0>)]
pub struct Tag;

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
#[component(enableable)]
#[write_group(Value<1>)]
pub struct Switch;

/// Clashes with `Tag` and with `Switch`, but for the game's rules of precedence.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
#[write_group(Value<0>, Value<1>)]
pub struct Rail;

/// A bare id, which may dangle.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub struct Link(pub Entity);

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[component(sparse)]
pub struct Spark(pub u64);

#[derive(Component, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[component(split)]
pub struct Ball(pub u32, pub f32);

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Fuse(pub Timer);

#[derive(Component, Clone, Serialize, Deserialize)]
#[require(Ball, Fuse = Fuse(Timer::every(millis(70))))]
pub struct Motor;

/// Sparse, and yet it moves a row that lacks its part.
#[derive(Component, Clone, Serialize, Deserialize)]
#[component(sparse)]
#[require(Fuse = Fuse(Timer::after(millis(40))))]
pub struct Flare;

#[derive(Component, Clone, PartialEq, Serialize, Deserialize)]
#[component(shared)]
pub struct Team(pub u64);

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(cleanup)]
pub struct Grave(pub u64);

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[relationship]
pub struct Chases(pub Entity);

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[component(sparse)]
#[relationship(cascade)]
pub struct Tether(pub Entity);

#[derive(ecs_core::relationship::Link, Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Likes(pub u64);

/// What the walk of the hierarchy writes.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Inherited(pub u64);

/// Only a delayed command gives it.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Late(pub u64);

/// The input of a task.
#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Errand(pub u64, pub Entity);

#[derive(Resource, Clone, PartialEq, Serialize, Deserialize)]
#[resource(clone)]
pub struct Total<const N: u8>(pub u64);

/// What the host gives to a frame. It has the frame's number, for entries and exits run before the clock moves.
#[derive(Resource, Clone, Serialize, Deserialize)]
pub struct Input {
    pub frame: usize,
    pub keys: u64,
}

/// Sent by the host.
#[derive(Event, Clone, Serialize, Deserialize)]
pub struct Order(pub u64);

/// Sent by systems and observers.
#[derive(Event, Clone, Serialize, Deserialize)]
pub struct Ping(pub Entity);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Day,
    Night,
}

pub fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Lets one generic system read any of these types.
pub trait Number: Component {
    fn number(&self) -> u64;
}

macro_rules! numbers {
    ($($type:ty => |$this:ident| $number:expr,)*) => {$(
        impl Number for $type {
            fn number(&self) -> u64 {
                let $this = self;
                $number
            }
        }
    )*};
}

numbers! {
    Value<1> => |value| value.0,
    Calm => |calm| calm.0,
    Spark => |spark| spark.0,
    Ball => |ball| u64::from(ball.0) ^ u64::from(ball.1.to_bits()) << 32,
    Team => |team| team.0,
    Chases => |chases| chases.0.to_bits(),
    Tether => |tether| tether.0.to_bits(),
    Inherited => |inherited| inherited.0,
}

pub static TYPES: LazyLock<SaveTypes> = LazyLock::new(|| {
    SaveTypes::new()
        .component::<Value<0>>("value 0")
        .component::<Value<1>>("value 1")
        .component::<Value<2>>("value 2")
        .component::<Calm>("calm")
        .component::<Tag>("tag")
        .component::<Switch>("switch")
        .component::<Rail>("rail")
        .component::<Link>("link")
        .component::<Spark>("spark")
        .component::<Ball>("ball")
        .component::<Fuse>("fuse")
        .component::<Motor>("motor")
        .component::<Flare>("flare")
        .component::<Team>("team")
        .component::<Grave>("grave")
        .component::<Chases>("chases")
        .component::<Tether>("tether")
        .component::<Links<Likes>>("likes")
        .component::<Inherited>("inherited")
        .component::<Late>("late")
        .component::<Task<Errand>>("errand")
        .component::<Scoped<Mode>>("scoped")
        .resource::<Total<0>>("total 0")
        .resource::<Total<1>>("total 1")
        .resource::<Input>("input")
        .resource::<State<Mode>>("mode")
        .event::<Order>("order")
        .event::<Ping>("ping")
});
