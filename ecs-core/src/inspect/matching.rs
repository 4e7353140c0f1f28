//! Why a query matches an entity or not, and who writes a component on it.

use std::fmt;

use super::{Mismatch, QueryInfo};
use ecs_core::{Component, ComponentInfo, Entity, Graph, Result, World};

/// Whether a query matches an entity, and why.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// Its label.
    entity: String,
    mismatches: Vec<Mismatch>,
    /// The entity's members of the write groups that the query writes.
    members: Vec<(&'static ComponentInfo, bool)>,
}

impl Verdict {
    /// Whether it matches. `ChunkChanged` and `TargetMatches` count as passed.
    pub fn matches(&self) -> bool {
        self.mismatches.is_empty()
    }

    /// Every reason why it does not.
    pub fn mismatches(&self) -> &[Mismatch] {
        &self.mismatches
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.matches() {
            let reasons: Vec<_> = self.mismatches.iter().map(Mismatch::to_string).collect();
            return write!(f, "skips entity {}: {}", self.entity, reasons.join("; "));
        }
        write!(f, "matches entity {}: it has what the query requires, and nothing that it rules out", self.entity)?;
        self.members.iter().try_for_each(|(member, on)| match on {
            true => write!(
                f,
                "; the query tolerates the override `{member}`, has precedence over it, or has no `FilterWriteGroup`"
            ),
            false => write!(f, "; the override `{member}` is switched off"),
        })
    }
}

/// Says why `query` matches `entity`, or why it does not.
///
/// ```
/// use ecs_core::{inspect, inspect::QueryInfo, prelude::*};
///
/// #[derive(Component)] struct Position(f32);
/// #[derive(Component)] #[write_group(Position)] struct OnRails;
///
/// let mut world = World::new();
/// let train = world.spawn((Position(0.0), OnRails));
/// let verdict = inspect::explain_match(&QueryInfo::of::<&mut Position, FilterWriteGroup>(), &world, train)?;
/// assert!(!verdict.matches() && verdict.to_string().contains("OnRails"));
/// # Ok::<(), ecs_core::Error>(())
/// ```
///
/// # Errors
/// If the entity is dead.
pub fn explain_match(query: &QueryInfo, world: &World, entity: Entity) -> Result<Verdict> {
    let info = world.entity_info(entity)?;
    let is_written = |target: &ComponentInfo| query.components_written().any(|written| written == target);
    let members = info.components().iter().filter(|(member, _)| member.write_group_targets().any(is_written));
    Ok(Verdict {
        entity: info.label().to_owned(),
        mismatches: world.mismatches(query, &info),
        members: members.copied().collect(),
    })
}

/// A system with a query that writes some component, and whether that query reaches one entity.
#[derive(Clone, Debug)]
pub struct Writer {
    system: String,
    verdict: Verdict,
}

impl Writer {
    /// The system's path.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// Whether it writes the component on that entity, and why.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }
}

impl fmt::Display for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", self.system, self.verdict)
    }
}

/// Each query of a schedule that writes `T`, in update order, with its verdict on `entity`.
///
/// What a system does through `&mut World` or by commands cannot be known, and is left out.
///
/// # Errors
/// If the entity is dead.
pub fn writers<T: Component>(graph: &Graph, world: &World, entity: Entity) -> Result<Vec<Writer>> {
    let component = ComponentInfo::of::<T>();
    let has_component = world.entity_info(entity)?.components().iter().any(|(info, _)| *info == component);
    let mut writers = Vec::new();
    for node in graph.nodes() {
        for query in node.queries().iter().filter(|query| query.components_written().any(|info| info == component)) {
            let mut verdict = explain_match(query, world, entity)?;
            // A query for `Option<&mut T>` matches without it.
            if verdict.matches() && !has_component {
                verdict.mismatches.push(Mismatch::Missing(component));
            }
            writers.push(Writer { system: node.name().to_owned(), verdict });
        }
    }
    Ok(writers)
}
