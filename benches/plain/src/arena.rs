//! The arena on arrays. A unit's seat is its index, so there is no id to look up and no row to move.

use bench_harness::arena::{self, Flight, Form, Recruit};
use bench_harness::columns::each2;
use bench_harness::glam::Vec3;
use bench_harness::{Case, Digest};

/// A seat, and which of its units is meant.
#[derive(Clone, Copy)]
struct Target {
    seat: u32,
    life: u32,
}

const NO_TARGET: Target = Target { seat: 0, life: u32::MAX };

#[derive(Default)]
struct Game {
    frame: u32,
    lives: Vec<u32>,
    positions: Vec<Vec3>,
    velocities: Vec<Vec3>,
    targets: Vec<Target>,
    healths: Vec<i32>,
    cooldowns: Vec<u32>,
    /// Zero for a unit that does not burn.
    burning: Vec<u32>,
    tags: Vec<[bool; 3]>,
    shot_positions: Vec<Vec3>,
    shot_velocities: Vec<Vec3>,
    shots: Vec<(Target, Flight)>,
    hits: Vec<(Target, Flight)>,
}

impl Game {
    fn new(units: u32) -> Self {
        let (recruits, count) = (|| (0..units).map(|seat| Recruit::new(seat, 0)), units as usize);
        Self {
            lives: vec![0; count],
            positions: recruits().map(|recruit| recruit.position).collect(),
            velocities: vec![Vec3::ZERO; count],
            targets: vec![NO_TARGET; count],
            healths: recruits().map(|recruit| recruit.health).collect(),
            cooldowns: recruits().map(|recruit| recruit.cooldown).collect(),
            burning: vec![0; count],
            tags: recruits().map(|recruit| recruit.tags).collect(),
            ..Self::default()
        }
    }

    fn play(&mut self) {
        self.frame += 1;
        self.steer();
        each2(&mut self.positions, &self.velocities, |position, velocity| arena::advance(position, *velocity));
        each2(&mut self.shot_positions, &self.shot_velocities, |position, velocity| {
            arena::advance(position, *velocity)
        });
        // A new shot exists only from the end of the frame, so it cannot land yet.
        self.land();
        self.fire();
        self.burning.iter_mut().for_each(|frames| *frames = frames.saturating_sub(1));
        for (Target { seat, life }, flight) in self.hits.drain(..) {
            if self.lives[seat as usize] == life {
                self.healths[seat as usize] -= arena::DAMAGE;
                if flight.burns {
                    self.burning[seat as usize] = arena::BURNING_FRAMES;
                }
            }
        }
        self.replace_the_dead();
    }

    fn steer(&mut self) {
        let units = self.velocities.iter_mut().zip(&mut self.targets).zip(&self.positions);
        for (((velocity, target), &position), seat) in units.zip(0..) {
            if self.lives[target.seat as usize] == target.life {
                arena::steer(velocity, position, self.positions[target.seat as usize]);
            } else {
                let next = arena::next_target(seat, self.frame, self.lives.len());
                *target = Target { seat: next as u32, life: self.lives[next] };
            }
        }
    }

    fn land(&mut self) {
        for shot in (0..self.shots.len()).rev() {
            if arena::counts_down(&mut self.shots[shot].1.frames) {
                self.hits.push(self.shots.swap_remove(shot));
                self.shot_positions.swap_remove(shot);
                self.shot_velocities.swap_remove(shot);
            }
        }
    }

    fn fire(&mut self) {
        for (seat, cooldown) in self.cooldowns.iter_mut().enumerate() {
            if let Some(flight) = arena::fire(cooldown, seat as u32, self.frame) {
                self.shots.push((self.targets[seat], flight));
                self.shot_positions.push(self.positions[seat]);
                self.shot_velocities.push(self.velocities[seat]);
            }
        }
    }

    fn replace_the_dead(&mut self) {
        for (seat, health) in self.healths.iter_mut().enumerate().filter(|(_, health)| **health <= 0) {
            let recruit = Recruit::new(seat as u32, self.frame);
            (*health, self.cooldowns[seat], self.tags[seat]) = (recruit.health, recruit.cooldown, recruit.tags);
            (self.positions[seat], self.velocities[seat]) = (recruit.position, Vec3::ZERO);
            (self.targets[seat], self.burning[seat]) = (NO_TARGET, 0);
            self.lives[seat] += 1;
        }
    }

    fn digest(&self, form: Form) -> Digest {
        let units = (0..self.lives.len()).map(|seat| {
            let burning = Some(self.burning[seat]).filter(|&frames| frames > 0);
            arena::unit_digest(seat as u32, self.positions[seat], self.healths[seat], burning, self.tags[seat])
        });
        let shots =
            self.shot_positions.iter().zip(&self.shots).map(|(&at, shot)| arena::shot_digest(at, shot.1.frames));
        units.chain(shots).chain(self.nodes().filter(|_| form == Form::Tree)).sum()
    }

    fn nodes(&self) -> impl Iterator<Item = Digest> {
        let units = self.positions.iter().zip(&self.healths).flat_map(|(&position, &health)| {
            let bar = (position + arena::BAR_OFFSET, arena::bar_scale(health));
            [(position, 1.0), (position + arena::TURRET_OFFSET, 1.0), bar]
        });
        let scenery = arena::scenery(self.lives.len() as u32)
            .flat_map(|(root, children)| children.map(move |child| root + child).chain([root]));
        units
            .chain(scenery.map(|position| (position, 1.0)))
            .map(|(position, scale)| arena::node_digest(position, scale))
    }
}

/// The tree form works its nodes out only for the result, so its time means nothing.
pub fn case(units: u32, form: Form) -> Case {
    let mut game = Game::new(units);
    (0..arena::WARM_UP_FRAMES).for_each(|_| game.play());
    Case::repeated(game, Game::play, move |game| game.digest(form))
}
