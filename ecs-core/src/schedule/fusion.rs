//! Decides which neighbouring `for_each` systems run as one job.

use super::graph::{Fusion, Graph, NOT_NEIGHBOURS};
use super::plan::{Plan, Step};
use super::reach::Reach;
use super::slot::{GroupCondition, Slot, SlotIndex, runners};
use crate::storage::LayoutEpoch;
use crate::system::Runner;
use crate::system::fused::Members;
use crate::world::World;

/// The graph of a plan, with the decision for each slot.
pub(super) fn graph(plan: &Plan, slots: &mut [Slot], conditions: &mut [GroupCondition], world: &mut World) -> Graph {
    let graph = Graph::new(plan, slots, conditions, world);
    let orders: Vec<Vec<SlotIndex>> = slots.iter().map(|slot| slot.after.clone()).collect();
    let runners: Vec<&Runner> = slots.iter_mut().map(|slot| &*slot.runner()).collect();
    let apart = Fusion { needs: Vec::new(), obstacle: Some(NOT_NEIGHBOURS.to_owned()) };
    let mut planner =
        Planner { decisions: vec![apart; runners.len()], runners, orders, graph: &graph, reach: None, world };
    Step::visit_all(&plan.steps, &mut |step| {
        if let Step::Systems(systems) = step {
            planner.plan_neighbours(systems);
        }
    });
    Graph { fusion: planner.decisions, ..graph }
}

struct Planner<'a> {
    decisions: Vec<Fusion>,
    runners: Vec<&'a Runner>,
    orders: Vec<Vec<SlotIndex>>,
    graph: &'a Graph,
    /// Worked out once two systems turn out to suit each other.
    reach: Option<Reach>,
    world: &'a World,
}

impl Planner<'_> {
    fn plan_neighbours(&mut self, mut rest: &[SlotIndex]) {
        while !rest.is_empty() {
            let mut suited = 1;
            let mut obstacle = None;
            while let Some(&next) = rest.get(suited).filter(|_| obstacle.is_none()) {
                obstacle = self.obstacle(&rest[..suited], next);
                suited += usize::from(obstacle.is_none());
            }
            let mut count = suited;
            if suited > 1 {
                let reach = self.reach.get_or_insert_with(|| Reach::new(self.graph));
                // On one thread nothing can be kept waiting.
                let adds_no_wait = |count: &usize| {
                    !self.world.job_tracker.executor().has_pool() || reach.is_seen_as_one(&rest[..*count])
                };
                count = (2..=suited).rev().find(adds_no_wait).unwrap_or(1);
                let members = &rest[..count];
                let needs = |&later: &SlotIndex| {
                    (0..)
                        .zip(members)
                        .fold(0, |needs, (bit, &earlier)| needs | Members::from(reach.waits_for(later, earlier)) << bit)
                };
                self.decisions[rest[0].get()].needs = members.iter().map(needs).filter(|_| count > 1).collect();
            }
            rest[1..count].iter().for_each(|member| self.decisions[member.get()].obstacle = None);
            if let Some(next) = rest.get(count) {
                let added_wait =
                    || "a third system waits for only some of them, or only some of them wait for it".to_owned();
                self.decisions[next.get()].obstacle = if count < suited { Some(added_wait()) } else { obstacle };
            }
            rest = &rest[count..];
        }
    }

    /// Why `next` cannot join `members`, whatever the rest of the frame does.
    fn obstacle(&self, members: &[SlotIndex], next: SlotIndex) -> Option<String> {
        let newcomer = self.runners[next.get()];
        let runners = || members.iter().map(|member| self.runners[member.get()]);
        // The others have passed these tests already.
        let untested = || runners().filter(|_| members.len() == 1).chain([newcomer]);
        let foreign_read = |reader: &Runner, writer: &Runner| {
            let component = reader.reads_rows_written_by(writer)?;
            Some(format!("`{}` reads `{component}` of other entities, which `{}` writes", reader.name, writer.name))
        };
        (!self.world.options().fusion)
            .then(|| "fusion is switched off".to_owned())
            .or_else(|| untested().find_map(|runner| Some(format!("`{}` {}", runner.name, runner.fusion_obstacle()?))))
            .or_else(|| {
                members
                    .iter()
                    .any(|member| self.orders[next.get()].contains(member))
                    .then(|| "they have an explicit order".to_owned())
            })
            .or_else(|| {
                runners().find_map(|member| foreign_read(member, newcomer).or_else(|| foreign_read(newcomer, member)))
            })
            .or_else(|| {
                (!runners().any(|member| member.shares_table_with(newcomer))).then(|| "they share no table".to_owned())
            })
            .or_else(|| {
                let idle = untested().find(|runner| !runner.gains_from_fusion())?;
                Some(format!("`{}` has not been measured to have many light rows, so fusion would not pay", idle.name))
            })
            .or_else(|| (members.len() == Members::BITS as usize).then(|| "the fused job before it is full".to_owned()))
    }
}

/// What the current decisions about fusion were based on.
#[derive(Default)]
pub(super) struct FusionKey {
    /// The world's layout, and how many tables it had.
    tables: Option<(LayoutEpoch, usize)>,
    /// How many tables all queries matched then. A new table that none matches changes no decision.
    matched: usize,
    gains: Vec<bool>,
}

impl FusionKey {
    /// Brings the key up to date, and says whether the decisions have to be made again.
    pub(super) fn refresh(&mut self, slots: &mut [Slot], conditions: &mut [GroupCondition], world: &World) -> bool {
        let mut changed = false;
        self.gains.resize(slots.len(), false);
        for (known, slot) in self.gains.iter_mut().zip(&mut *slots) {
            let gains = slot.runner().gains_from_fusion();
            changed |= std::mem::replace(known, gains) != gains;
        }
        let (layout, count) = (world.storage().tables().layout_epoch(), world.storage().tables().as_slice().len());
        if self.tables != Some((layout, count)) && self.gains.iter().filter(|gains| **gains).count() > 1 {
            let matched = runners(slots, conditions).map(|runner| runner.matched_tables(world)).sum();
            changed |= self.tables.replace((layout, count)).is_none_or(|(known, _)| known != layout);
            changed |= std::mem::replace(&mut self.matched, matched) != matched;
        }
        changed
    }
}
