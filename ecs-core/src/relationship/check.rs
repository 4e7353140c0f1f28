//! Whether a link may be made.

use std::any::type_name;

use super::Sources;
use crate::component::Relationship;
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::world::World;

/// Whether the entity is alive, and more than the remains of a despawned one.
#[inline]
pub(crate) fn is_living(world: &World, entity: Entity) -> bool {
    world.storage().locate(entity).is_some_and(|at| !world.holds_despawned(at.table))
}

/// Whether `target` was despawned so lately that whoever links to it cannot have known.
pub(crate) fn has_just_died(world: &mut World, target: Entity) -> bool {
    !is_living(world, target) && world.died_lately(target)
}

/// Fails if the target is dead, or the link would close a cycle that its kind rules out.
#[inline]
pub(crate) fn check_link<R: Relationship>(world: &World, source: Entity, target: Entity) -> Result {
    let closes_cycle = || R::IS_ACYCLIC && (source == target || leads_to::<R>(world, target, source));
    if is_living(world, target) && !closes_cycle() {
        Ok(())
    } else {
        Err(refusal(world, type_name::<R>(), source, target))
    }
}

/// Each of the two walks would find the other's start, so the shorter settles it.
#[inline]
fn leads_to<R: Relationship>(world: &World, from: Entity, to: Entity) -> bool {
    world.has::<Sources<R>>(to) && world.has::<R::Holder>(from) && {
        let relations = world.relations::<R>();
        let mut steps = relations.ancestors(from).zip(relations.depth_first(to));
        steps.any(|(above, below)| above == to || below == from)
    }
}

#[cold]
fn refusal(world: &World, kind: &str, source: Entity, target: Entity) -> Error {
    let [from, to] = [source, target].map(|entity| world.storage().label(entity));
    if !is_living(world, target) {
        return target.dead(format_args!("link entity {from} by `{kind}` to"));
    }
    let fault = match source == target {
        true => "itself; choose another target".to_owned(),
        false => format!("entity {to}, which is its descendant, for that kind is acyclic; unlink {to} from it first"),
    };
    Error::new(ErrorKind::ParentCycle, format!("cannot link entity {from} by `{kind}` to {fault}"))
}
