//! Finds entities that write groups leave with no writer.

use hashbrown::HashMap;

use super::Warning;
use super::graph::Node;
use super::slot::Slot;
use crate::component::ComponentInfo;
use crate::entity::Entity;
use crate::query::{Mismatch, PresentComponent, QueryInfo};
use crate::system::SystemKind;
use crate::world::World;

const LISTED_SYSTEMS: usize = 3;

/// Entities with the same components, and the same of them on.
struct EntityKind {
    held: Vec<PresentComponent>,
    example: Entity,
    count: usize,
}

/// `nodes` are those of every frame.
pub(super) fn warnings(nodes: &[Node], slots: &mut [Slot], world: &World) -> Vec<Warning> {
    // What such a system will write is not known yet.
    if slots.iter_mut().map(Slot::runner).any(|runner| runner.kind == SystemKind::SystemState && !runner.has_updated) {
        return Vec::new();
    }
    let queries: Vec<_> =
        nodes.iter().flat_map(|node| node.facts.queries.iter().map(|query| (&*node.name, query))).collect();
    let mut found: Vec<(String, String, Entity, usize)> = Vec::new();
    for kind in kinds_with_members(world) {
        for &(target, _) in &kind.held {
            let Some((problem, cure)) = describe(target, &kind.held, &queries) else { continue };
            match found.iter_mut().find(|known| known.0 == problem) {
                Some(known) => known.3 += kind.count,
                None => found.push((problem, cure, kind.example, kind.count)),
            }
        }
    }
    let text = |(problem, cure, example, count): (String, String, Entity, usize)| match count - 1 {
        0 => format!("{problem} (entity {example}): {cure}"),
        others => format!("{problem} (entity {example} and {others} more): {cure}"),
    };
    found.into_iter().map(text).map(Warning).collect()
}

fn describe(
    target: &ComponentInfo,
    held: &[PresentComponent],
    queries: &[(&str, &QueryInfo)],
) -> Option<(String, String)> {
    let is_member = |&&(info, on): &&PresentComponent| on && info.write_group_targets().any(|joined| joined == target);
    let members: Vec<_> = held.iter().filter(is_member).map(|(info, _)| format!("`{info}`")).collect();
    if members.is_empty() {
        return None;
    }
    let mut yielding = Vec::new();
    for (system, query) in queries.iter().filter(|(_, query)| query.components_written().any(|info| info == target)) {
        let reasons = query.mismatches(held);
        if reasons.is_empty() {
            return None;
        } else if reasons.iter().all(Mismatch::is_override) {
            yielding.push(format!("`{system}`"));
        }
    }
    yielding.dedup();
    if yielding.len() > LISTED_SYSTEMS + 1 {
        let others = yielding.split_off(LISTED_SYSTEMS).len();
        yielding.push(format!("and {others} more"));
    }
    let problem = format!("no system writes `{target}` on entities with {}", members.join(" and "));
    let cure = "add a system that names this combination, or rule it out with `Without` if that is meant";
    (!yielding.is_empty())
        .then(|| (problem, format!("`FilterWriteGroup` turns them away from {}; {cure}", yielding.join(", "))))
}

fn kinds_with_members(world: &World) -> Vec<EntityKind> {
    let (tables, mut kinds) = (world.storage().tables(), Vec::<EntityKind>::new());
    for id in tables.ids() {
        let table = &tables[id];
        if table.len() == 0 || table.components().all(|info| info.write_group_targets().len() == 0) {
            continue;
        }
        if !table.components().any(ComponentInfo::is_enableable) {
            kinds.push(EntityKind { held: world.held_by(id, 0), example: table.entities()[0], count: table.len() });
            continue;
        }
        let mut known: HashMap<Vec<PresentComponent>, usize> = HashMap::new();
        for (row, &example) in table.entities().iter().enumerate() {
            let index = *known.entry(world.held_by(id, row)).or_insert_with_key(|held| {
                kinds.push(EntityKind { held: held.clone(), example, count: 0 });
                kinds.len() - 1
            });
            kinds[index].count += 1;
        }
    }
    kinds
}
