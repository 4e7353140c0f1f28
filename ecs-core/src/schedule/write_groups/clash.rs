//! Finds members that turn each other's writers away.
//!
//! A writer of a member is a query that names it and writes one of its targets. A clash is a cycle of members, each of
//! whose writers the next turns away. It has two members, unless rules of precedence go round in a circle.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{SystemQuery, listed};
use crate::component::{ComponentInfo, PrecedenceRules};
use crate::query::{PresentComponent, QueryInfo, common_entity};

type Member = &'static ComponentInfo;

/// Members of a write group that leave an entity with no writer, if it has them all. Its text names the cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clash {
    members: Vec<Member>,
    systems: Vec<Arc<str>>,
}

impl Clash {
    /// The members: two, or more whose precedence goes round in a circle.
    pub fn members(&self) -> &[&'static ComponentInfo] {
        &self.members
    }

    /// For each member, its system that the next member turns away.
    pub fn systems(&self) -> impl ExactSizeIterator<Item = &str> {
        self.systems.iter().map(|system| &**system)
    }

    pub(super) fn of(cycle: &[Exclusion], writers: &[SystemQuery]) -> Self {
        let systems = cycle.iter().map(|link| writers[link.writer].system.clone()).collect();
        Self { members: cycle.iter().map(|link| link.member).collect(), systems }
    }
}

impl fmt::Display for Clash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} turn each other's writers away", listed(&self.members))?;
        let overriders = self.members.iter().cycle().skip(1);
        for (position, (system, overrider)) in self.systems.iter().zip(overriders).enumerate() {
            write!(f, "{} `{overrider}` stops `{system}`", if position == 0 { ":" } else { "," })?;
        }
        let (first, second) = (self.members[0], self.members[1]);
        write!(
            f,
            "; say which writes, as in `world.precedence::<{first}>().wins_over::<{second}>()` or `.writes_with::<{second}>()`, or add a system that names both"
        )
    }
}

/// That `overrider` turns away a writer of `member`.
#[derive(Clone, Copy)]
pub(super) struct Exclusion {
    /// The writer's place in its list.
    pub(super) writer: usize,
    pub(super) member: Member,
    overrider: Member,
}

/// The clash on an entity with these components, if it has one.
pub(super) fn on_entity(
    writers: &[SystemQuery],
    held: &[PresentComponent],
    rules: &PrecedenceRules,
) -> Option<Vec<Exclusion>> {
    let members: Vec<Member> =
        held.iter().filter(|(info, on)| *on && info.is_member()).map(|(info, _)| *info).collect();
    let (mut exclusions, mut running) = (Vec::new(), Vec::new());
    for (writer, query) in writers.iter().enumerate() {
        let own = || members.iter().copied().filter(|member| query.branch().writes_for(member));
        let Some(overriders) = own().next().and_then(|_| query.branch().overriders(held, rules)) else { continue };
        if overriders.is_empty() {
            running.push(query.branch());
        } else if !QueryInfo(query.query.clone()).mismatches(held, rules, &|_, _| true).is_empty() {
            for member in own() {
                exclusions.extend(overriders.iter().map(|&overrider| Exclusion { writer, member, overrider }));
            }
        }
    }
    // A member that nothing holds back has the entity to itself, however the others would settle it.
    let stopped: HashSet<Member> = exclusions.iter().map(|link| link.member).collect();
    let outranked: HashSet<usize> =
        exclusions.iter().filter(|link| !stopped.contains(link.overrider)).map(|link| link.writer).collect();
    exclusions.retain(|link| {
        let lost = |target: Member| link.overrider.overrides(target) && writers[link.writer].branch().writes(target);
        !running
            .iter()
            .any(|branch| branch.names(link.member) && branch.names(link.overrider) && branch.written().any(lost))
    });
    cycles(&exclusions).find(|cycle| cycle.iter().any(|link| !outranked.contains(&link.writer)))
}

/// The clashes that some entity could have, one for each set of members.
pub(super) fn possible(writers: &[SystemQuery], rules: &PrecedenceRules) -> Vec<Clash> {
    let mut members: Vec<Member> = Vec::new();
    for branch in writers.iter().map(SystemQuery::branch) {
        for member in branch.named() {
            if branch.writes_target_of(member) && !members.contains(&member) {
                members.push(member);
            }
        }
    }
    let (exclusions, mut seen, mut clashes) = (exclusions_among(writers, &members, rules), HashSet::new(), Vec::new());
    for cycle in cycles(&exclusions) {
        let involved: Vec<Member> = cycle.iter().map(|link| link.member).collect();
        let key: Vec<Member> = members.iter().copied().filter(|member| involved.contains(member)).collect();
        let branches: Vec<_> = cycle.iter().map(|link| writers[link.writer].branch()).collect();
        let confirmed = || on_entity(writers, &common_entity(&branches, &involved)?, rules);
        if !seen.contains(&key) && confirmed().is_some_and(|found| found.iter().all(|link| key.contains(&link.member)))
        {
            seen.insert(key);
            clashes.push(Clash::of(&cycle, writers));
        }
    }
    clashes
}

/// The exclusions that could be part of a clash between these members, whatever else an entity has.
pub(super) fn conceivable(writers: &[SystemQuery], members: &[Member], rules: &PrecedenceRules) -> Vec<Exclusion> {
    cycles(&exclusions_among(writers, members, rules)).map(|cycle| cycle[0]).collect()
}

/// What the members do to each other's writers, if those match an entity otherwise.
fn exclusions_among(writers: &[SystemQuery], members: &[Member], rules: &PrecedenceRules) -> Vec<Exclusion> {
    let mut exclusions = Vec::new();
    let branches = writers.iter().map(SystemQuery::branch).enumerate();
    for (writer, branch) in branches.filter(|(_, branch)| branch.has_write_group_filter()) {
        for &member in members.iter().filter(|member| branch.writes_for(member)) {
            let overriders =
                members.iter().filter(|other| branch.is_overridden_by(other) && !rules.admits(member, other));
            exclusions.extend(overriders.map(|&overrider| Exclusion { writer, member, overrider }));
        }
    }
    exclusions
}

/// For each exclusion in turn, the cycles of two that it begins. If it begins none, then a shortest longer one.
fn cycles(exclusions: &[Exclusion]) -> impl Iterator<Item = Vec<Exclusion>> {
    let mut by_member: HashMap<Member, Vec<Exclusion>> = HashMap::new();
    exclusions.iter().for_each(|&link| by_member.entry(link.member).or_default().push(link));
    exclusions.iter().flat_map(move |&first| {
        let of = |member: Member| by_member.get(member).into_iter().flatten().copied();
        let back = of(first.overrider).filter(|link| link.overrider == first.member);
        let mut found: Vec<Vec<Exclusion>> = back.map(|back| vec![first, back]).collect();
        let (mut paths, mut reached) = (VecDeque::from([vec![first]]), HashSet::<Member>::from([first.overrider]));
        while let Some(path) = paths.pop_front().filter(|_| found.is_empty()) {
            for link in of(path[path.len() - 1].overrider).filter(|link| reached.insert(link.overrider)) {
                let longer = [&path[..], &[link]].concat();
                if link.overrider == first.member { found.push(longer) } else { paths.push_back(longer) }
            }
        }
        found
    })
}
