// Types whose changes cannot be found by value.
use ecs_core::change::{Changes, Index, ResChange, resource_changed};
use ecs_core::prelude::*;

#[derive(Component, Resource)] struct Neither;
#[derive(Component, Clone)] struct OnlyClone;
#[derive(Component, PartialEq)] struct OnlyEq;

#[system] fn changed(_: Query<Entity, Changed<Neither>>) {} //~ [Query] is not `Clone + PartialEq` | `ChunkChanged<Neither>`
#[system] fn added(_: Query<Entity, Added<OnlyClone>>) {} //~ [Query] is not `Clone + PartialEq` | `ChunkChanged<OnlyClone>`
#[system] fn nested(_: Query<Entity, (With<Neither>, Or<(Changed<OnlyEq>,)>)>) {} //~ [Query] `ChunkChanged<OnlyEq>`
#[system] fn used(query: Query<Entity, Changed<Neither>>) { for _ in &query {} query.count(); } //~ [Query] `ChunkChanged<Neither>`
#[system(for_each, filter = Changed<Neither>)] fn row(_: Entity) {} //~ [Changed] `ChunkChanged<Neither>`
#[system] fn changes(changes: Changes<Neither>) { for _ in changes.read() {} } //~ [Changes] is not `Clone + PartialEq` | `ChunkChanged<Neither>`
#[system(for_each)] fn row_changes(_: Entity, _: Changes<OnlyClone>) {} //~ [Changes] `ChunkChanged<OnlyClone>`
#[system] fn resource(change: ResChange<Neither>) { change.is_changed(); } //~ [ResChange] is not `Clone + PartialEq`
#[system(run_if = resource_changed::<Neither>)] fn condition() {} //~ [resource_changed] must be `Clone + PartialEq`
#[system] fn index(_: Index<Neither>) {} //~ [Index] is not the key of an index
#[system] fn explicit(_: &mut SystemState, _: Changes<Both>) {} //~ [Changes] cannot also take

// The cures.
#[derive(Component, Clone, PartialEq)] struct Both;
#[system] fn by_value(_: Query<Entity, Or<(Changed<Both>, Added<Both>)>>, _: Changes<Both>) {}
#[system] fn by_chunk(_: Query<Entity, ChunkChanged<Neither>>) {}
