//! Finds entities that write groups leave with no writer.

use super::kinds::{EntityKind, entities, kinds_in, sparse_named_by};
use super::{SystemQuery, listed};
use crate::component::{ComponentInfo, PrecedenceRules};
use crate::query::PresentComponent;
use crate::schedule::Warning;
use crate::world::World;

pub(super) fn warnings(queries: &[SystemQuery], world: &World) -> Vec<Warning> {
    let tables = world.storage().tables();
    let mut found: Vec<(String, String, EntityKind)> = Vec::new();
    let sparse = sparse_named_by(queries);
    for id in tables.ids().filter(|&id| tables[id].members().next().is_some()) {
        let switches: Vec<_> =
            tables[id].components().filter(|info| info.is_enableable()).chain(sparse.iter().copied()).collect();
        for kind in kinds_in(world, id, &switches, (1, &tables[id].members().collect::<Vec<_>>())) {
            for &(target, _) in &kind.held {
                let Some((problem, cure)) = describe(target, &kind.held, queries, tables.precedence()) else {
                    continue;
                };
                match found.iter_mut().find(|known| known.0 == problem) {
                    Some(known) => known.2.count += kind.count,
                    None => found.push((
                        problem,
                        cure,
                        EntityKind { held: Vec::new(), example: kind.example.clone(), ..kind },
                    )),
                }
            }
        }
    }
    let text = |(problem, cure, kind): (String, String, EntityKind)| {
        Warning(format!("{problem} ({}): {cure}", entities(&kind.example, kind.count)))
    };
    found.into_iter().map(text).collect()
}

fn describe(
    target: &ComponentInfo,
    held: &[PresentComponent],
    queries: &[SystemQuery],
    rules: &PrecedenceRules,
) -> Option<(String, String)> {
    let members: Vec<_> =
        held.iter().filter(|(info, on)| *on && info.overrides(target)).map(|(info, _)| *info).collect();
    let writers = || queries.iter().filter(|query| query.branch().writes(target));
    // A member for which nothing writes the target is there to stop its writers.
    let is_block = |member: &&ComponentInfo| !writers().any(|writer| writer.branch().requires(member));
    if members.is_empty() || members.iter().any(is_block) {
        return None;
    }
    let (mut yielding, mut outsiders) = (Vec::new(), Vec::new());
    for writer in writers() {
        match writer.branch().overriders(held, rules) {
            Some(overriders) if overriders.is_empty() => return None,
            Some(overriders) => {
                yielding.push(&writer.system);
                if members.iter().any(|member| writer.branch().requires(member)) {
                    outsiders.extend(overriders.into_iter().filter(|other| !members.contains(other)));
                }
            }
            None => {}
        }
    }
    let cure = match members[..] {
        _ if !outsiders.is_empty() => format!(
            "{} overrides something else that the member's writer writes, so split that system in two",
            listed(outsiders)
        ),
        [member] => format!("give them what the writer for `{member}` requires, or take that member off"),
        _ => "say which member writes with `World::precedence`, or add a system that names them all".to_owned(),
    };
    let problem = format!("no system writes `{target}` on entities with {}", listed(&members));
    (!yielding.is_empty())
        .then(|| (problem, format!("`FilterWriteGroup` turns them away from {}; {cure}", listed(yielding))))
}
