// Ids that could be neither translated nor found.
use std::collections::{BTreeMap, HashMap};

use ecs_core::prelude::*;

struct Mount(Option<Entity>);
#[derive(Clone, PartialEq, Eq, Hash)] enum Hand { Left }
struct Stats(f32);
#[derive(Debug)] struct Printed(Entity);
#[derive(MapEntities)] struct Mapped(Entity);

#[derive(Component)] struct Plain(Mount); //~ [Mount] `#[derive(MapEntities)]`
#[derive(Resource)] struct Listed(Vec<Mount>); //~ [Vec] `#[derive(MapEntities)]`
#[derive(Event)] struct Keyed(BTreeMap<u32, Mount>); //~ [BTreeMap] `#[derive(MapEntities)]`
#[derive(MapEntities)] struct Triple((Entity, u8, Stats)); //~ [(Entity] `#[derive(MapEntities)]`

#[derive(Component)]
struct Fine(Stats, Printed, Vec<Mapped>, HashMap<Entity, Stats>, Vec<(Stats, Entity)>, HashMap<Hand, Entity>, Box<dyn Fn() + Send + Sync>);
#[derive(Component)] struct Generic<T: Send + Sync + 'static>(Vec<T>);
