//! The rules that say whose writers run on an entity with several members of a write group.

use super::ComponentInfo;
use crate::util::index::UniqueId;

/// What a member asks for where it meets another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    Wins,
    Shares,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) member: &'static ComponentInfo,
    /// `None` is each member that has a target in common with it.
    pub(crate) other: Option<&'static ComponentInfo>,
    pub(crate) claim: Claim,
}

/// At most one rule for each pair, and one for each member against all.
#[derive(Debug, Default)]
pub(crate) struct PrecedenceRules {
    rules: Vec<Rule>,
    revision: UniqueId,
}

impl PrecedenceRules {
    pub(crate) const NONE: Self = Self { rules: Vec::new(), revision: UniqueId::NONE };

    /// Two sets with the same revision hold the same rules.
    #[inline]
    pub(crate) fn revision(&self) -> UniqueId {
        self.revision
    }

    pub(crate) fn has(&self, rule: Rule) -> bool {
        self.rules.contains(&rule)
    }

    /// Replaces the rule about the same members, if there is one.
    pub(crate) fn set(&mut self, rule: Rule) {
        self.rules.retain(|old| !old.is_about(rule.member, rule.other));
        self.rules.push(rule);
        self.revision = UniqueId::new();
    }

    pub(crate) fn as_slice(&self) -> &[Rule] {
        &self.rules
    }

    /// Whether a rule for all has `member` as its subject, or a rule for the pair names it beside `other`.
    pub(crate) fn mentions(&self, member: &'static ComponentInfo, other: &'static ComponentInfo) -> bool {
        self.rules.iter().any(|rule| rule.is_about(member, Some(other)) || rule.is_about(member, None))
    }

    /// False if `admits` is false for `member` and every other.
    pub(crate) fn may_admit(&self, member: &'static ComponentInfo) -> bool {
        self.rules.iter().any(|rule| rule.member == member || self.admits(member, rule.member))
    }

    /// Whether the writers of `member` go on where an entity has `other` too.
    pub(crate) fn admits(&self, member: &'static ComponentInfo, other: &'static ComponentInfo) -> bool {
        let find = |member, other| self.rules.iter().find(|rule| rule.is_about(member, other));
        if let Some(rule) = find(member, Some(other)) {
            return rule.member == member || rule.claim == Claim::Shares;
        }
        let claim = |member| find(member, None).map(|rule| rule.claim);
        let (ours, theirs) = (claim(member), claim(other));
        // Two that each win over all settle nothing.
        (ours.is_some() || theirs.is_some())
            && theirs != Some(Claim::Wins)
            && member.write_group_targets().any(|target| other.overrides(target))
    }
}

impl Rule {
    fn is_about(&self, member: &ComponentInfo, other: Option<&ComponentInfo>) -> bool {
        (self.member, self.other) == (member, other) || (Some(self.member), self.other) == (other, Some(member))
    }
}
