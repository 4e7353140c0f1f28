//! Decides, from types and filters alone, whether two queries of one system can get in each other's way.

use super::description::{Branch, Term, Use};
use super::{Description, FilterExpr};
use crate::component::ComponentInfo;

/// A component that one of the queries changes and the other looks at, on an entity that both could match.
pub(crate) fn find_conflict(first: &Description, second: &Description) -> Option<&'static ComponentInfo> {
    disturbed(first, second).or_else(|| disturbed(second, first))
}

fn disturbed(writer: &Description, reader: &Description) -> Option<&'static ComponentInfo> {
    let uses = reader.uses();
    let is_noticed = |write: &Term| {
        let tests_as_override = |branch: &Branch| {
            branch.condition.has_leaf(&|leaf| matches!(leaf, FilterExpr::NoOverride))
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
enum Formula {
    Has(&'static ComponentInfo, bool),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

fn can_share_table(branches: [&Branch; 2], component: &'static ComponentInfo) -> bool {
    // A type that neither names can be left out of the table, which satisfies every exclusion.
    let mut named = branches[0].named();
    named.extend_from_slice(&branches[1].named());
    let mut needs = Vec::new();
    for branch in branches {
        needs.push(need(&branch.condition, branch, &named));
        needs.extend(named.iter().filter(|info| branch.is_hidden_by(info)).map(|info| Formula::Has(info, false)));
    }
    is_satisfiable(needs.iter().collect(), vec![(component, true)])
}

/// What a table needs for some of its rows to satisfy `condition`. Enabled bits differ by row, so they prove nothing.
fn need(condition: &FilterExpr, branch: &Branch, named: &[&'static ComponentInfo]) -> Formula {
    let each = |parts: &[FilterExpr]| parts.iter().map(|part| need(part, branch, named)).collect();
    match condition {
        FilterExpr::On(info) | FilterExpr::Off(info) | FilterExpr::Present(info) | FilterExpr::Changed(info) => {
            Formula::Has(info, true)
        }
        FilterExpr::NotOn(info) if info.is_enableable() => Formula::All(Vec::new()),
        FilterExpr::NotOn(info) | FilterExpr::Absent(info) => Formula::Has(info, false),
        FilterExpr::NoOverride => {
            let excluded = named.iter().filter(|info| !info.is_enableable() && branch.is_overridden_by(info));
            Formula::All(excluded.map(|info| Formula::Has(info, false)).collect())
        }
        FilterExpr::All(parts) => Formula::All(each(parts)),
        FilterExpr::Any(parts) => Formula::Any(each(parts)),
    }
}

fn is_satisfiable<'a>(mut pending: Vec<&'a Formula>, mut facts: Vec<(&'static ComponentInfo, bool)>) -> bool {
    let mut choices: Vec<&'a Formula> = Vec::new();
    while let Some(next) = pending.pop() {
        match next {
            Formula::Has(info, has) if facts.contains(&(info, !has)) => return false,
            Formula::Has(info, has) => facts.push((info, *has)),
            Formula::All(parts) => pending.extend(parts),
            Formula::Any(_) => choices.push(next),
        }
    }
    match choices.split_last() {
        Some((Formula::Any(options), rest)) => {
            options.iter().any(|option| is_satisfiable(rest.iter().copied().chain([option]).collect(), facts.clone()))
        }
        _ => true,
    }
}
