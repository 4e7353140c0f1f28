//! The mistakes with a member that the types alone show.

use hashbrown::HashSet;

use super::{SystemQuery, listed};
use crate::component::{ComponentInfo, PrecedenceRules};
use crate::query::Branch;
use crate::schedule::Warning;
use crate::storage::Table;
use crate::world::World;

type Member = &'static ComponentInfo;

/// For each member that a query names or a table holds. Unless `knows_all_jobs`, more writers may still turn up.
pub(super) fn of_members(queries: &[SystemQuery], world: &World, knows_all_jobs: bool) -> Vec<Warning> {
    let (tables, mut seen) = (world.storage().tables(), HashSet::new());
    let named = queries.iter().flat_map(|query| query.branch().named());
    let members = named.chain(tables.as_slice().iter().flat_map(Table::members));
    let members: Vec<Member> = members.filter(|&info| info.is_member() && seen.insert(info)).collect();
    let mut warnings = Vec::new();
    for &member in &members {
        let writers: Vec<_> = queries.iter().filter(|query| query.branch().writes_target_of(member)).collect();
        warnings.extend(without_effect(member, &writers, knows_all_jobs));
        warnings.extend(stopped_writes(member, &writers));
        warnings.extend(ignored_precedence(member, &members, &writers, tables.precedence()));
    }
    warnings.retain({
        let mut seen = HashSet::new();
        move |warning: &String| seen.insert(warning.clone())
    });
    warnings.into_iter().map(Warning).collect()
}

/// `writers` are the queries that write any of the member's targets.
fn without_effect(member: Member, writers: &[&SystemQuery], knows_all_jobs: bool) -> Vec<String> {
    // One that names the member and does not require it has made up its own mind.
    let heeds = |branch: &Branch| match branch.names(member) {
        true => !branch.requires(member),
        false => branch.has_write_group_filter(),
    };
    let mut warnings = Vec::new();
    for target in member.write_group_targets() {
        let writers = || writers.iter().filter(|writer| writer.branch().writes(target));
        let unfiltered = listed(writers().filter(|writer| !writer.branch().names(member)).map(|writer| &writer.system));
        if !unfiltered.is_empty() && !writers().any(|writer| heeds(writer.branch())) {
            warnings.push(format!(
                "`{member}` turns no system away from `{target}`, so {unfiltered} will write that on its entities too; add the filter `FilterWriteGroup` there, or take `{target}` out of the member's `write_group`"
            ));
        }
    }
    let is_alone = !writers.is_empty() && writers.iter().all(|writer| writer.branch().requires(member));
    if is_alone && knows_all_jobs {
        warnings.push(format!(
            "`{member}` turns no system away, for only its own systems write {}; add the system that it is to override, or drop its `write_group`",
            listed(member.write_group_targets())
        ));
    }
    warnings
}

fn stopped_writes(member: Member, writers: &[&SystemQuery]) -> Vec<String> {
    let is_taken_over = |component: &ComponentInfo| {
        member.overrides(component)
            || writers.iter().any(|own| own.branch().requires(member) && own.branch().writes(component))
    };
    let mut warnings = Vec::new();
    for (system, branch) in writers.iter().map(|writer| (&writer.system, writer.branch())) {
        // What becomes of another member's writer is a matter of precedence.
        let is_for_another =
            || branch.named().iter().any(|other| branch.writes_target_of(other) && branch.requires(other));
        let lost = listed(branch.written().filter(|component| !is_taken_over(component)));
        if !lost.is_empty() && branch.has_write_group_filter() && branch.is_overridden_by(member) && !is_for_another() {
            warnings.push(format!(
                "`{member}` turns `{system}` away, which also stops its writes to {lost}; if that is meant, add {lost} to the member's `write_group`, and if not, split the system in two"
            ));
        }
    }
    warnings
}

fn ignored_precedence(
    winner: Member,
    members: &[Member],
    writers: &[&SystemQuery],
    rules: &PrecedenceRules,
) -> Vec<String> {
    let mut warnings = Vec::new();
    for &loser in members.iter().filter(|other| rules.admits(winner, other) && !rules.admits(other, winner)) {
        let goes_on =
            |branch: &Branch| branch.requires(loser) && !branch.has_write_group_filter() && !branch.names(winner);
        let systems = listed(writers.iter().filter(|writer| goes_on(writer.branch())).map(|writer| &writer.system));
        if !systems.is_empty() {
            warnings.push(format!(
                "`{winner}` wins over `{loser}`, but {systems} will still write where they meet; add the filter `FilterWriteGroup` there, or say `writes_with`"
            ));
        }
    }
    warnings
}
