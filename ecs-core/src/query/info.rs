//! A query as a value to ask questions of.

use std::fmt;
use std::sync::Arc;

use super::description::Branch;
use super::target::TargetFilter;
use super::{Description, FilterExpr, QueryData, QueryDesc, QueryFilter};
use crate::access::Mode;
use crate::component::{ComponentInfo, PrecedenceRules};
use crate::error::Result;

/// A component of an entity, and whether it is on.
pub(crate) type PresentComponent = (&'static ComponentInfo, bool);

/// What a query asks for, apart from any world.
#[derive(Clone, Debug)]
pub struct QueryInfo(pub(crate) Arc<Description>);

/// One reason why a query turns an entity away.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// The entity lacks a component that the query requires.
    Missing(&'static ComponentInfo),
    /// The query requires a component to be on, and it is off.
    SwitchedOff(&'static ComponentInfo),
    /// The query rules out a component, or its being on.
    Excluded(&'static ComponentInfo),
    /// A tag like `Disabled` hides the entity.
    Hidden(&'static ComponentInfo),
    /// `FilterWriteGroup` leaves the entity to those who name `member`.
    #[non_exhaustive]
    Overridden {
        /// The entity's component, which is in the write group of `target`.
        member: &'static ComponentInfo,
        /// What the query writes.
        target: &'static ComponentInfo,
    },
    /// No target of this component's links passes the filter of a `TargetMatches`.
    NoTarget(&'static ComponentInfo),
    /// Each alternative of an `Or`, an `any_*` list or a union fails, for the reasons in its list.
    NoAlternative(Vec<Vec<Mismatch>>),
}

impl QueryInfo {
    /// That of `Query<D, F>`.
    pub fn of<D: QueryData, F: QueryFilter>() -> Self {
        Self(Arc::new(Description::of::<D, F>()))
    }

    /// That of a description.
    ///
    /// # Errors
    /// If the description contradicts itself.
    pub fn from_desc(desc: &QueryDesc) -> Result<Self> {
        Ok(Self(Arc::new(desc.describe()?)))
    }

    /// The components whose values or enabled bits it writes.
    pub fn components_written(&self) -> impl Iterator<Item = &'static ComponentInfo> {
        self.0.terms.iter().filter(|term| term.usage.mode() == Some(Mode::Write)).map(|term| term.component)
    }

    /// Why it turns away an entity with these components, each on or off. Empty if it matches.
    /// `any_target` says whether a link in that component leads to an entity that the other query matches.
    pub(crate) fn mismatches(
        &self,
        held: &[PresentComponent],
        rules: &PrecedenceRules,
        any_target: &dyn Fn(&ComponentInfo, &Self) -> bool,
    ) -> Vec<Mismatch> {
        let passes =
            |filter: &TargetFilter| any_target(filter.holder, &Self(self.0.targets[filter.query.get()].clone()));
        any(self.0.branches.iter().map(|branch| branch.mismatches(Subject { held, rules, passes: &passes })))
    }
}

/// What is known of the entity in question.
#[derive(Clone, Copy)]
struct Subject<'a> {
    held: &'a [PresentComponent],
    rules: &'a PrecedenceRules,
    passes: &'a dyn Fn(&TargetFilter) -> bool,
}

impl Branch {
    fn mismatches(&self, subject: Subject<'_>) -> Vec<Mismatch> {
        let hiding = subject.held.iter().filter(|(info, _)| self.is_hidden_by(info));
        let mut reasons: Vec<_> = hiding.map(|(info, _)| Mismatch::Hidden(info)).collect();
        for reason in test(&self.condition, self, subject) {
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        reasons
    }

    /// The members that turn an entity away, which are none if it matches. `None` if it fails for another reason too.
    pub(crate) fn overriders(
        &self,
        held: &[PresentComponent],
        rules: &PrecedenceRules,
    ) -> Option<Vec<&'static ComponentInfo>> {
        overriders(&self.mismatches(Subject { held, rules, passes: &|_| true }))
    }
}

fn overriders(reasons: &[Mismatch]) -> Option<Vec<&'static ComponentInfo>> {
    let mut members = Vec::new();
    for reason in reasons {
        match reason {
            Mismatch::Overridden { member, .. } => members.push(*member),
            Mismatch::NoAlternative(lists) => members.extend(lists.iter().find_map(|reasons| overriders(reasons))?),
            _ => return None,
        }
    }
    members.dedup();
    Some(members)
}

fn test(condition: &FilterExpr, branch: &Branch, subject: Subject<'_>) -> Vec<Mismatch> {
    let Subject { held, rules, passes } = subject;
    let is_on = held.iter().find(|(info, _)| Some(*info) == condition.component()).map(|(_, on)| *on);
    match (condition, is_on) {
        (FilterExpr::All(parts), _) => parts.iter().flat_map(|part| test(part, branch, subject)).collect(),
        (FilterExpr::Any(parts), _) => any(parts.iter().map(|part| test(part, branch, subject))),
        (FilterExpr::NoOverride, _) => {
            let fails = |exclusion: FilterExpr| !test(&exclusion, branch, subject).is_empty();
            let members = held.iter().filter(|(member, _)| branch.exclusion(member, rules).is_some_and(fails));
            let overrides = members.flat_map(|&(member, _)| {
                let targets = member.write_group_targets().filter(|target| branch.writes(target));
                targets.map(move |target| Mismatch::Overridden { member, target })
            });
            overrides.collect()
        }
        (
            FilterExpr::On(info) | FilterExpr::Off(info) | FilterExpr::Present(info) | FilterExpr::Changed(info),
            None,
        ) => {
            vec![Mismatch::Missing(info)]
        }
        (FilterExpr::Target(filter), _) if !passes(filter) => vec![Mismatch::NoTarget(filter.holder)],
        (FilterExpr::On(info), Some(false)) => vec![Mismatch::SwitchedOff(info)],
        (FilterExpr::NotOn(info) | FilterExpr::Off(info), Some(true)) | (FilterExpr::Absent(info), Some(_)) => {
            vec![Mismatch::Excluded(info)]
        }
        _ => Vec::new(),
    }
}

fn any(alternatives: impl Iterator<Item = Vec<Mismatch>>) -> Vec<Mismatch> {
    let mut alternatives: Vec<_> = alternatives.collect();
    match alternatives.len() {
        1 => alternatives.remove(0),
        _ if alternatives.iter().any(Vec::is_empty) => Vec::new(),
        _ => vec![Mismatch::NoAlternative(alternatives)],
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(info) => write!(f, "it has no `{info}`"),
            Self::SwitchedOff(info) => write!(f, "its `{info}` is switched off"),
            Self::Excluded(info) => write!(f, "a filter rules out its `{info}`"),
            Self::NoTarget(info) => write!(f, "no target of its `{info}` passes the filter for targets"),
            Self::Hidden(info) => write!(f, "`{info}` hides it from queries without `Allow<{info}>`"),
            Self::Overridden { member, target } => {
                write!(
                    f,
                    "its `{member}` overrides `{target}`, and the query has `FilterWriteGroup` and does not name that member"
                )
            }
            Self::NoAlternative(lists) => {
                let joined =
                    |reasons: &Vec<Self>| reasons.iter().map(Self::to_string).collect::<Vec<_>>().join(" and ");
                let lists: Vec<_> = lists.iter().map(joined).collect();
                write!(f, "no alternative fits ({})", lists.join("; "))
            }
        }
    }
}
