//! Factions and friendships.

use std::time::Duration;

use ecs_core::relationship::{Link, Links, LinksMut, Relations};
use ecs_core::{Result, app::App, prelude::*};
use serde::{Deserialize, Serialize};

use crate::buffs::{self, Grants};
use crate::combat::{Bonus, Died};
use crate::phase::{Mourn, Resolve};
use crate::space::Bumped;

#[derive(Component, Clone, PartialEq, Serialize, Deserialize)]
#[relationship]
pub struct MemberOf(pub Entity);

/// Above zero it is liking, and below zero war.
#[derive(Link, Clone, Serialize, Deserialize)]
pub struct Opinion(pub i32);

#[derive(SystemParam)]
pub struct Society<'w>(Query<'w, &'static MemberOf>, Query<'w, &'static Links<Opinion>>);

impl Society<'_> {
    fn opinion(&self, holder: Entity, about: Entity) -> i32 {
        self.1.get(holder).and_then(|held| held.get(about)).map_or(0, |opinion| opinion.0)
    }

    pub fn are_enemies(&self, one: Entity, other: Entity) -> bool {
        self.0.get(one).zip(self.0.get(other)).is_some_and(|(ours, theirs)| self.opinion(ours.0, theirs.0) < 0)
    }
}

#[system(group = Resolve)]
fn befriend(
    mut bumps: EventReader<Bumped>,
    (members, mut opinions): (Query<&MemberOf>, Query<LinksMut<Opinion>>),
    mut commands: Commands,
) {
    let pairs = bumps.read().filter(|Bumped(a, b)| members.contains(*a) && members.get(*a) == members.get(*b));
    for (holder, about) in pairs.flat_map(|&Bumped(a, b)| [(a, b), (b, a)]) {
        let mut held = opinions.get_mut(holder);
        if let Some(opinion) = held.as_mut().and_then(|held| held.get_mut(about)) {
            opinion.0 += 1;
        } else if held.is_none_or(|held| held.len() < 4) {
            commands.link(holder, about, Opinion(1));
        }
    }
}

/// Whoever liked the dead flies into a rage.
#[system(group = Mourn)]
fn avenge(mut deaths: EventReader<Died>, held: Relations<Opinion>, society: Society, mut commands: Commands) {
    for &Died(dead) in deaths.read() {
        for friend in held.sources(dead).filter(|&holder| society.opinion(holder, dead) >= 3) {
            buffs::apply(&mut commands, friend, '^', Duration::from_secs(3), Grants(Bonus { power: 2, armour: 0 }));
        }
    }
}

pub fn plugin(app: &mut App) -> Result {
    app.needs(buffs::plugin)?;
    app.name_types(|types| types.component::<MemberOf>("member_of").component::<Links<Opinion>>("opinions"));
    app.schedule.add((befriend, avenge));
    Ok(())
}
