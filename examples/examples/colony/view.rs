//! What is shown: sprites in a renderer that cannot leave its thread, and a label that follows each unit's health.

use std::{collections::BTreeMap, marker::PhantomData};

use ecs_core::change::{Change, Changes};
use ecs_core::{Name, Result, app::App, prelude::*};
use serde::{Deserialize, Serialize};

use crate::combat::{self, Health};

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sprite(pub char);

#[derive(Debug, PartialEq)]
pub struct Renderer(pub BTreeMap<Entity, char>, PhantomData<*mut ()>);

impl Renderer {
    pub fn of(world: &World) -> Self {
        let sprites = world.query::<(Entity, &Sprite)>();
        Self(sprites.iter().map(|(entity, sprite)| (entity, sprite.0)).collect(), PhantomData)
    }
}

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub struct Hud {
    pub labels: BTreeMap<Entity, String>,
    pub rewrites: u32,
}

#[system(group = Presentation)]
fn mirror(sprites: Changes<Sprite>, mut renderer: Host<Renderer>) {
    for change in sprites.read() {
        match change {
            Change::Added { entity, new } | Change::Changed { entity, new, .. } => renderer.0.insert(entity, new.0),
            Change::Removed { entity, .. } => renderer.0.remove(&entity),
        };
    }
}

#[system(group = Presentation)]
fn label(healths: Changes<Health>, names: Query<&Name>, mut hud: ResMut<Hud>) {
    for change in healths.read() {
        match change {
            Change::Added { entity, new } | Change::Changed { entity, new, .. } => {
                let name = names.get(entity).map_or("?", Name::as_str);
                hud.labels.insert(entity, format!("{name} {}/{}", new.now, new.most));
                hud.rewrites += 1;
            }
            Change::Removed { entity, .. } => drop(hud.labels.remove(&entity)),
        }
    }
}

pub fn plugin(app: &mut App) -> Result {
    app.needs(combat::plugin)?;
    app.insert_host(Renderer::of(&app.world));
    app.world.insert_resource(Hud::default());
    app.name_types(|types| types.component::<Sprite>("sprite").resource::<Hud>("hud"));
    app.schedule.add((mirror, label));
    Ok(())
}
