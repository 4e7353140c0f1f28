//! Decides, from types and filters alone, whether two queries of one system can get in each other's way.

use super::description::{Branch, Term, Use};
use super::{Condition, Description};
use crate::component::ComponentInfo;

/// A component that one of the queries changes and the other looks at, on an entity that both could match.
pub(crate) fn find_conflict(first: &Description, second: &Description) -> Option<&'static ComponentInfo> {
    disturbed(first, second).or_else(|| disturbed(second, first))
}

fn disturbed(writer: &Description, reader: &Description) -> Option<&'static ComponentInfo> {
    let uses = reader.uses();
    let is_noticed = |write: &Term| {
        let tests_as_override = |branch: &Branch| {
            branch.condition.has_leaf(&|leaf| matches!(leaf, Condition::NoOverride))
                && branch.is_overridden_by(write.component)
        };
        uses.iter().any(|other| other.component == write.component && write.usage.disturbs(other.usage))
            || (write.usage == Use::WriteBit && reader.branches.iter().any(tests_as_override))
    };
    let mut contested = writer.terms.iter().filter(|term| is_noticed(term)).map(|term| term.component);
    contested.find(|component| {
        writer
            .branches
            .iter()
            .any(|ours| reader.branches.iter().any(|theirs| can_share_table([ours, theirs], component)))
    })
}

/// A formula over which components a table has.
enum Need {
    Has(&'static ComponentInfo, bool),
    All(Vec<Need>),
    Any(Vec<Need>),
}

fn can_share_table(branches: [&Branch; 2], component: &'static ComponentInfo) -> bool {
    // A type that neither names can be left out of the table, which satisfies every exclusion.
    let mut named = branches[0].named();
    named.extend_from_slice(&branches[1].named());
    let mut needs = Vec::new();
    for branch in branches {
        needs.push(need(&branch.condition, branch, &named));
        needs.extend(named.iter().filter(|info| branch.is_hidden_by(info)).map(|info| Need::Has(info, false)));
    }
    is_satisfiable(needs.iter().collect(), vec![(component, true)])
}

/// What a table needs for some of its rows to satisfy `condition`. Enabled bits differ by row, so they prove nothing.
fn need(condition: &Condition, branch: &Branch, named: &[&'static ComponentInfo]) -> Need {
    let each = |parts: &[Condition]| parts.iter().map(|part| need(part, branch, named)).collect();
    match condition {
        Condition::On(info) | Condition::Off(info) | Condition::Present(info) | Condition::Changed(info) => {
            Need::Has(info, true)
        }
        Condition::NotOn(info) if info.is_enableable() => Need::All(Vec::new()),
        Condition::NotOn(info) | Condition::Absent(info) => Need::Has(info, false),
        Condition::NoOverride => {
            let excluded = named.iter().filter(|info| !info.is_enableable() && branch.is_overridden_by(info));
            Need::All(excluded.map(|info| Need::Has(info, false)).collect())
        }
        Condition::All(parts) => Need::All(each(parts)),
        Condition::Any(parts) => Need::Any(each(parts)),
    }
}

fn is_satisfiable<'a>(mut pending: Vec<&'a Need>, mut facts: Vec<(&'static ComponentInfo, bool)>) -> bool {
    let mut choices: Vec<&'a Need> = Vec::new();
    while let Some(next) = pending.pop() {
        match next {
            Need::Has(info, has) if facts.contains(&(info, !has)) => return false,
            Need::Has(info, has) => facts.push((info, *has)),
            Need::All(parts) => pending.extend(parts),
            Need::Any(_) => choices.push(next),
        }
    }
    match choices.split_last() {
        Some((Need::Any(options), rest)) => {
            options.iter().any(|option| is_satisfiable(rest.iter().copied().chain([option]).collect(), facts.clone()))
        }
        _ => true,
    }
}
