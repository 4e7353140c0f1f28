//! The rules by which `FilterWriteGroup` turns entities away.

use super::FilterExpr;
use super::description::Branch;
use crate::component::{ComponentInfo, PrecedenceRules};

impl Branch {
    pub(crate) fn has_write_group_filter(&self) -> bool {
        self.condition.has_leaf(&|leaf| matches!(leaf, FilterExpr::NoOverride))
    }

    /// Whether it is a writer for some member: it names that one, and writes one of its targets.
    pub(crate) fn writes_for_a_member(&self) -> bool {
        self.has_named(|member| member.is_member() && self.writes_target_of(member))
    }

    /// Whether it names `member`, and writes one of its targets.
    pub(crate) fn writes_for(&self, member: &ComponentInfo) -> bool {
        self.writes_target_of(member) && self.names(member)
    }

    pub(crate) fn writes_target_of(&self, member: &ComponentInfo) -> bool {
        member.write_group_targets().any(|target| self.writes(target))
    }

    /// What `FilterWriteGroup` asks of an entity that has `member`: that this is not on, or that one is which the
    /// branch names and which a rule lets write there. `None` if the filter does not mind `member`.
    pub(super) fn exclusion(&self, member: &'static ComponentInfo, rules: &PrecedenceRules) -> Option<FilterExpr> {
        self.is_overridden_by(member).then(|| {
            let winners = self.winners_over(member, rules).map(FilterExpr::On);
            FilterExpr::Any([FilterExpr::NotOn(member)].into_iter().chain(winners).collect())
        })
    }

    /// The members that it writes for, and that a rule lets write beside `member`.
    pub(crate) fn winners_over(
        &self,
        member: &'static ComponentInfo,
        rules: &PrecedenceRules,
    ) -> impl Iterator<Item = &'static ComponentInfo> {
        self.named().into_iter().filter(move |&own| self.writes_target_of(own) && rules.admits(own, member))
    }

    /// Whether `FilterWriteGroup` turns away entities on which `member` is on, rules of precedence apart: the query
    /// writes one of its targets, and does not tolerate it.
    pub(crate) fn is_overridden_by(&self, member: &'static ComponentInfo) -> bool {
        self.writes_target_of(member) && !self.tolerates(member)
    }

    /// A member is tolerated if it is named, or if a chain of targets leads from it, through types that are not
    /// named, to one that is only read.
    fn tolerates(&self, member: &'static ComponentInfo) -> bool {
        if self.names(member) {
            return true;
        }
        let mut chain = vec![member];
        let mut next = 0;
        while let Some(link) = chain.get(next) {
            for target in link.write_group_targets() {
                if self.only_reads(target) {
                    return true;
                }
                if !self.names(target) && !chain.contains(&target) {
                    chain.push(target);
                }
            }
            next += 1;
        }
        false
    }

    /// Whether the branch names `component` as something that an entity has, and does not write it.
    fn only_reads(&self, component: &'static ComponentInfo) -> bool {
        let is_held = |leaf: &FilterExpr| leaf.requires(component);
        let is_fetched = self.terms.iter().any(|term| term.component == component);
        !self.writes(component)
            && (is_fetched || self.allowed.contains(&component) || self.condition.has_leaf(&is_held))
    }
}
