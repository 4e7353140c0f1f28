// What cannot be split, and references that would point into a split column.
use ecs_core::prelude::*;

#[derive(Component, Clone, Copy)] #[component(split)] struct Position(f32, f32);

#[derive(Component)] #[component(split)] struct Owned(u32); //~ [Component] is not `Copy` | drop `split`
#[derive(Component, Clone, Copy)] #[component(split)] struct Wide(f64); //~ [Component] alignment of at most 4
#[derive(Component, Clone, Copy)] #[component(split)] struct Odd([u8; 6]); //~ [Component] multiple of 4
#[derive(Component, Clone, Copy)] #[component(split, sparse)] struct Rare(u32); //~ [split] no column to split
#[derive(Component, Clone, Copy, PartialEq)] #[component(split, shared)] struct Side(u32); //~ [split] have one value
#[derive(Component, Clone, Copy)] #[component(split)] #[relationship] struct Chases(Entity); //~ [split] one by one

#[system] fn read(_: Query<&Position>) {} //~ [Position] `Copied<Position>` | for_each
#[system] fn write(_: Single<Option<&mut Position>>) {} //~ [Position] `CopiedMut<Position>`
#[system(for_each)] fn look_up(_: Query<&Position>) {} //~ [Position] `Copied<Position>`
#[derive(SystemParam)] struct Bundled<'w>(Query<'w, &'w Position>); //~ [Position] `Copied<Position>`
