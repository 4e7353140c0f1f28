//! The flat arena, as a series of functions. hecs has no events, so the hits go through a `Vec`.

use bench_harness::arena::{self, Flight, Recruit};
use bench_harness::columns::{each2, piece};
use bench_harness::glam::Vec3;
use bench_harness::{Case, Digest, Threads};
use hecs::{CommandBuffer, Entity, Satisfies, World};
use rayon::prelude::*;

use crate::{Position, Velocity};

struct Seat(u32);
struct Health(i32);
struct Aim(Entity);
struct Cooldown(u32);
struct Burning(u32);
struct Tag<const NUMBER: u8>;

#[derive(Clone, Copy)]
struct Shot {
    target: Entity,
    flight: Flight,
}

#[derive(Default)]
struct Game {
    world: World,
    commands: CommandBuffer,
    roster: Vec<Entity>,
    hits: Vec<Shot>,
    frame: u32,
}

impl Game {
    fn play(&mut self, threads: Threads) {
        self.frame += 1;
        self.steer(threads);
        self.advance();
        self.fire();
        self.land();
        self.burn();
        self.suffer();
        self.replace_the_dead();
        self.commands.run_on(&mut self.world);
    }

    fn steer(&mut self, threads: Threads) {
        let (mut units, mut targets) =
            (self.world.query::<(&Seat, &Position, &mut Aim, &mut Velocity)>(), self.world.query::<&Position>());
        let (targets, roster, frame) = (targets.view(), &self.roster[..], self.frame);
        let steer =
            |(seat, position, aim, velocity): (&Seat, &Position, &mut Aim, &mut Velocity)| match targets.get(aim.0) {
                Some(target) => arena::steer(&mut velocity.0, position.0, target.0),
                None => aim.0 = roster[arena::next_target(seat.0, frame, roster.len())],
            };
        match threads {
            Threads::One => units.iter().for_each(steer),
            Threads::Many => {
                units.iter_batched(piece(roster.len()) as u32).par_bridge().for_each(|batch| batch.for_each(steer));
            }
        }
    }

    fn advance(&mut self) {
        for table in self.world.archetypes() {
            if let (Some(mut positions), Some(velocities)) = (table.get::<&mut Position>(), table.get::<&Velocity>()) {
                each2(&mut positions, &velocities, |position, velocity| arena::advance(&mut position.0, velocity.0));
            }
        }
    }

    fn fire(&mut self) {
        let units = self.world.query_mut::<(&mut Cooldown, &Seat, &Aim, &Position, &Velocity)>();
        units.into_iter().for_each(|(cooldown, seat, aim, position, velocity)| {
            if let Some(flight) = arena::fire(&mut cooldown.0, seat.0, self.frame) {
                self.commands.spawn((*position, *velocity, Shot { target: aim.0, flight }));
            }
        });
    }

    fn land(&mut self) {
        self.world.query_mut::<(Entity, &mut Shot)>().into_iter().for_each(|(entity, shot)| {
            if arena::counts_down(&mut shot.flight.frames) {
                self.hits.push(*shot);
                self.commands.despawn(entity);
            }
        });
    }

    fn burn(&mut self) {
        self.world.query_mut::<(Entity, &mut Burning)>().into_iter().for_each(|(unit, burning)| {
            if arena::counts_down(&mut burning.0) {
                self.commands.remove_one::<Burning>(unit);
            }
        });
    }

    fn suffer(&mut self) {
        let mut units = self.world.view_mut::<&mut Health>();
        for Shot { target, flight } in self.hits.drain(..) {
            if let Some(health) = units.get_mut(target) {
                health.0 -= arena::DAMAGE;
                if flight.burns {
                    self.commands.insert_one(target, Burning(arena::BURNING_FRAMES));
                }
            }
        }
    }

    fn replace_the_dead(&mut self) {
        self.world.query::<(Entity, &Seat, &Health)>().iter().for_each(|(unit, seat, health)| {
            if health.0 <= 0 {
                self.commands.despawn(unit);
                self.roster[seat.0 as usize] = recruit(&self.world, &mut self.commands, seat.0, self.frame);
            }
        });
    }

    fn digest(&mut self) -> Digest {
        type Tags = (Satisfies<&'static Tag<0>>, Satisfies<&'static Tag<1>>, Satisfies<&'static Tag<2>>);
        let mut units = self.world.query::<(&Seat, &Position, &Health, Option<&Burning>, Tags)>();
        let units = units.iter().map(|(seat, position, health, burning, tags)| {
            arena::unit_digest(seat.0, position.0, health.0, burning.map(|burning| burning.0), tags.into())
        });
        let mut shots = self.world.query::<(&Position, &Shot)>();
        units.chain(shots.iter().map(|(position, shot)| arena::shot_digest(position.0, shot.flight.frames))).sum()
    }
}

/// A deferred spawn gives no id, so the bundle is inserted on a reserved entity, as hecs documents.
fn recruit(world: &World, commands: &mut CommandBuffer, seat: u32, frame: u32) -> Entity {
    let Recruit { position, health, cooldown, tags } = Recruit::new(seat, frame);
    let (unit, aim) = (world.reserve_entity(), Aim(Entity::DANGLING));
    commands
        .insert(unit, (Seat(seat), Position(position), Velocity(Vec3::ZERO), aim, Health(health), Cooldown(cooldown)));
    if tags[0] {
        commands.insert_one(unit, Tag::<0>);
    }
    if tags[1] {
        commands.insert_one(unit, Tag::<1>);
    }
    if tags[2] {
        commands.insert_one(unit, Tag::<2>);
    }
    unit
}

pub fn case(units: u32, threads: Threads) -> Case {
    let mut game = Game::default();
    game.roster = (0..units).map(|seat| recruit(&game.world, &mut game.commands, seat, 0)).collect();
    game.commands.run_on(&mut game.world);
    (0..arena::WARM_UP_FRAMES).for_each(|_| game.play(threads));
    Case::repeated(game, move |game| game.play(threads), Game::digest)
}
