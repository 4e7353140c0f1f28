//! The mistakes with a member that the types alone show.

use hashbrown::HashSet;

use super::{SystemQuery, listed};
use crate::component::{ComponentInfo, PrecedenceRules};
use crate::query::Branch;
use crate::schedule::Warning;
use crate::storage::Table;
use crate::world::World;

type Member = &'static ComponentInfo;

/// For each member that a query names or a table holds. The second list has those that another writer would cure.
pub(super) fn of_members(queries: &[SystemQuery], world: &World) -> [Vec<Warning>; 2] {
    let (tables, mut seen) = (world.storage().tables(), HashSet::new());
    let named = queries.iter().flat_map(|query| query.branch().named());
    let members = named.chain(tables.as_slice().iter().flat_map(Table::members));
    let members: Vec<Member> = members.filter(|&info| info.is_member() && seen.insert(info)).collect();
    let (mut warnings, mut lacking) = (Vec::new(), Vec::new());
    for &member in &members {
        let writers: Vec<_> = queries.iter().filter(|query| query.branch().writes_target_of(member)).collect();
        warnings.extend(without_effect(member, &writers));
        warnings.extend(tolerated(member, &writers));
        lacking.extend(with_nothing_to_override(member, &writers));
        lacking.extend(lifted_block(member, &members, &writers, tables.precedence()));
        warnings.extend(stopped_writes(member, &writers));
        warnings.extend(ignored_precedence(member, &members, &writers, tables.precedence()));
    }
    warnings.retain({
        let mut seen = HashSet::new();
        move |warning: &String| seen.insert(warning.clone())
    });
    [warnings, lacking].map(|texts| texts.into_iter().map(Warning).collect())
}

/// `writers` are the queries that write any of the member's targets.
fn without_effect(member: Member, writers: &[&SystemQuery]) -> Vec<String> {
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
    warnings
}

fn with_nothing_to_override(member: Member, writers: &[&SystemQuery]) -> Option<String> {
    (!writers.is_empty() && writers.iter().all(|writer| writer.branch().requires(member))).then(|| {
        format!(
            "`{member}` turns no system away, for only its own systems write {}; add the system that it is to override, or drop its `write_group`",
            listed(member.write_group_targets())
        )
    })
}

/// A filter that lets the member pass is meant, unless the member's own writer writes the same target.
fn tolerated(member: Member, writers: &[&SystemQuery]) -> Vec<String> {
    let lets_pass =
        |branch: &Branch| branch.has_write_group_filter() && !branch.names(member) && !branch.is_overridden_by(member);
    let mut warnings = Vec::new();
    for target in member.write_group_targets() {
        let writers = || writers.iter().filter(|writer| writer.branch().writes(target));
        let systems = listed(writers().filter(|writer| lets_pass(writer.branch())).map(|writer| &writer.system));
        if !systems.is_empty() && writers().any(|own| own.branch().requires(member)) {
            warnings.push(format!(
                "`{member}` does not turn {systems} away from `{target}`, for the filter lets a member pass whose other target is only read; add `Without<{member}>` there, or split the member in two"
            ));
        }
    }
    warnings
}

/// A rule for all is made without knowing the others, so it may not be meant for a member that has no writer.
fn lifted_block(block: Member, members: &[Member], writers: &[&SystemQuery], rules: &PrecedenceRules) -> Vec<String> {
    let has_writer = |member: Member| writers.iter().any(|writer| writer.branch().names(member));
    let lifts = |other: &&Member| {
        !has_writer(block) && rules.admits(other, block) && !rules.mentions(block, other) && has_writer(other)
    };
    let text = |other: &Member| {
        format!(
            "`{block}` has no writer and so stops the others, but a rule for all lets the writers of `{other}` go on; say which is meant, as in `world.precedence::<{block}>().wins_over::<{other}>()`"
        )
    };
    members.iter().filter(lifts).map(text).collect()
}

fn stopped_writes(member: Member, writers: &[&SystemQuery]) -> Vec<String> {
    let is_taken_over = |component: &ComponentInfo| {
        member.overrides(component)
            || writers.iter().any(|own| own.branch().requires(member) && own.branch().writes(component))
    };
    let mut warnings = Vec::new();
    for (system, branch) in writers.iter().map(|writer| (&writer.system, writer.branch())) {
        // What becomes of another member's writer is a matter of precedence.
        let is_rival = |other: &Member| {
            other.write_group_targets().any(|target| member.overrides(target) && branch.writes(target))
        };
        let is_for_another = || branch.named().iter().any(|other| is_rival(other) && branch.requires(other));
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
        // Beside a writer that does yield, one without the filter is meant to go on, as a clamp is.
        let yields = |branch: &Branch| branch.requires(loser) && branch.has_write_group_filter();
        if !systems.is_empty() && !writers.iter().any(|writer| yields(writer.branch())) {
            warnings.push(format!(
                "`{winner}` wins over `{loser}`, but {systems} will still write where they meet; add the filter `FilterWriteGroup` there, or say `writes_with`"
            ));
        }
    }
    warnings
}
