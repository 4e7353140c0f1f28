//! Decides, from types and filters alone, whether two queries of one system can get in each other's way.

use super::description::{Branch, Term, Use};
use super::{Description, FilterExpr, PresentComponent};
use crate::component::{ComponentInfo, PrecedenceRules};

/// A component that one of the queries changes and the other looks at, on an entity that both could match.
pub(crate) fn find_conflict(
    first: &Description,
    second: &Description,
    rules: &PrecedenceRules,
) -> Option<&'static ComponentInfo> {
    let either = |writer, reader| disturbed(writer, reader, Some(rules)).or_else(|| disturbed_target(writer, reader));
    either(first, second).or_else(|| either(second, first))
}

/// A component that `writer` changes, and that `reader` may look at on the target of a link.
#[inline]
pub(super) fn disturbed_target(writer: &Description, reader: &Description) -> Option<&'static ComponentInfo> {
    let mut targets = reader.targets.iter();
    targets.find_map(|target| disturbed(writer, target, None).or_else(|| disturbed_target(writer, target)))
}

/// Without `rules`, write groups prove nothing.
fn disturbed(
    writer: &Description,
    reader: &Description,
    rules: Option<&PrecedenceRules>,
) -> Option<&'static ComponentInfo> {
    let uses = reader.uses();
    let is_noticed = |write: &Term| {
        // The filter tests the bit of a member that it excludes, and that of a winner over such a member.
        let tests_bit = |branch: &Branch| {
            branch.has_write_group_filter()
                && (branch.is_overridden_by(write.component)
                    || (branch.writes_for(write.component)
                        && rules.is_none_or(|rules| rules.may_admit(write.component))))
        };
        uses.iter().any(|other| other.component == write.component && write.usage.disturbs(other.usage))
            || (write.usage == Use::WriteBit && reader.branches.iter().any(tests_bit))
    };
    let mut contested = writer.terms.iter().filter(|term| is_noticed(term)).map(|term| term.component);
    contested.find(|&component| {
        // Rows with and without a sparse component share the versions of their chunk, and a loop borrows a split chunk whole.
        // A filter of targets may read a row's links before a sparse component has ruled that row out.
        let follows = |leaf: &FilterExpr| matches!(leaf, FilterExpr::Target(filter) if filter.holder == component);
        let by_chunk = component.is_split()
            || reader.branches.iter().any(|branch| branch.condition.has_leaf(&follows))
            || uses.iter().any(|other| other.component == component && other.usage == Use::ReadVersion);
        writer.branches.iter().any(|ours| {
            reader.branches.iter().any(|theirs| can_share_table([ours, theirs], (component, by_chunk), rules))
        })
    })
}

/// The components of a smallest entity that has `members` on, and that all `branches` may match but for write groups.
pub(crate) fn common_entity(branches: &[&Branch], members: &[&'static ComponentInfo]) -> Option<Vec<PresentComponent>> {
    let needs: Vec<_> = branches.iter().map(|branch| need(&branch.condition, &|| Formula::TRUE)).collect();
    let facts = satisfy(needs.iter().collect(), members.iter().map(|&member| (member, true)).collect())?;
    let is_wanted_off = |info: &ComponentInfo| {
        let is_off = |leaf: &FilterExpr| matches!(leaf, FilterExpr::Off(off) if *off == info);
        branches.iter().any(|branch| branch.condition.has_leaf(&is_off))
    };
    let present = facts.into_iter().filter(|(_, has)| *has);
    Some(present.map(|(info, _)| (info, members.contains(&info) || !is_wanted_off(info))).collect())
}

/// A formula over which components a table has.
enum Formula {
    Has(&'static ComponentInfo, bool),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    const TRUE: Self = Self::All(Vec::new());

    fn forget_sparse(&mut self) {
        match self {
            Self::Has(info, _) if info.is_sparse() => *self = Self::TRUE,
            Self::Has(..) => {}
            Self::All(parts) | Self::Any(parts) => parts.iter_mut().for_each(Self::forget_sparse),
        }
    }
}

/// That a table has a component, or lacks it.
type Fact = (&'static ComponentInfo, bool);

fn can_share_table(
    branches: [&Branch; 2],
    (component, by_chunk): (&'static ComponentInfo, bool),
    rules: Option<&PrecedenceRules>,
) -> bool {
    // A type that neither names can be left out of the table, which satisfies every exclusion.
    let mut named = branches[0].named();
    named.extend_from_slice(&branches[1].named());
    let mut needs = Vec::new();
    for branch in branches {
        let no_override = || {
            let exclusions = named.iter().filter_map(|member| branch.exclusion(member, rules?));
            Formula::All(exclusions.map(|exclusion| need(&exclusion, &|| Formula::TRUE)).collect())
        };
        needs.push(need(&branch.condition, &no_override));
        needs.extend(named.iter().filter(|info| branch.is_hidden_by(info)).map(|info| Formula::Has(info, false)));
    }
    needs.iter_mut().filter(|_| by_chunk).for_each(Formula::forget_sparse);
    satisfy(needs.iter().collect(), vec![(component, true)]).is_some()
}

/// What a table needs for some of its rows to satisfy `condition`. Enabled bits differ by row, so they prove nothing.
fn need(condition: &FilterExpr, no_override: &dyn Fn() -> Formula) -> Formula {
    let each = |parts: &[FilterExpr]| parts.iter().map(|part| need(part, no_override)).collect();
    match condition {
        FilterExpr::On(info) | FilterExpr::Off(info) | FilterExpr::Present(info) | FilterExpr::Changed(info) => {
            Formula::Has(info, true)
        }
        FilterExpr::NotOn(info) if info.is_enableable() => Formula::TRUE,
        FilterExpr::NotOn(info) | FilterExpr::Absent(info) => Formula::Has(info, false),
        FilterExpr::Exact(_) | FilterExpr::Target(_) => Formula::TRUE,
        FilterExpr::NoOverride => no_override(),
        FilterExpr::All(parts) => Formula::All(each(parts)),
        FilterExpr::Any(parts) => Formula::Any(each(parts)),
    }
}

/// Adds to `facts` until all that is pending holds, if it can.
fn satisfy<'a>(mut pending: Vec<&'a Formula>, mut facts: Vec<Fact>) -> Option<Vec<Fact>> {
    let mut choices: Vec<&'a Formula> = Vec::new();
    while let Some(next) = pending.pop() {
        match next {
            Formula::Has(info, has) if facts.contains(&(info, !has)) => return None,
            Formula::Has(info, has) if facts.contains(&(info, *has)) => {}
            Formula::Has(info, has) => facts.push((info, *has)),
            Formula::All(parts) => pending.extend(parts),
            Formula::Any(parts) if parts.len() == 1 => pending.extend(parts),
            Formula::Any(_) => choices.push(next),
        }
    }
    // A choice that is met already is not tried again in each of its ways.
    let is_met = |option: &Formula| match option {
        Formula::Has(info, has) => facts.contains(&(info, *has)),
        Formula::All(parts) => parts.is_empty(),
        Formula::Any(_) => false,
    };
    choices.retain(|choice| !matches!(choice, Formula::Any(options) if options.iter().any(is_met)));
    match choices.split_last() {
        Some((Formula::Any(options), rest)) => {
            options.iter().find_map(|option| satisfy(rest.iter().copied().chain([option]).collect(), facts.clone()))
        }
        _ => Some(facts),
    }
}
