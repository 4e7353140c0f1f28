//! Rollback netcode without the network: two peers, each of which learns the other's input some frames late.

use std::collections::VecDeque;
use std::fmt;

use ecs_core::prelude::*;
use ecs_core::snapshot::Snapshot;
use ecs_core::{Error, Result};
use glam::Vec2;

use super::{Arena, Input, PLAYERS};

/// For how many frames each player keeps to one target.
const PATIENCE: [u64; PLAYERS] = [17, 23];

/// One peer's copy of the game.
#[derive(Debug)]
pub struct Game {
    /// Its world.
    pub world: World,
    /// Its systems.
    pub schedule: Schedule,
}

/// Two peers that play one game. It displays as a summary.
#[derive(Debug)]
pub struct Duel {
    peers: [Peer; PLAYERS],
    lag: usize,
    confirmed: u64,
}

#[derive(Debug)]
struct Peer {
    game: Game,
    player: usize,
    /// The other player's latest input that has arrived. The peer guesses that it stays so.
    heard: Option<Vec2>,
    /// The frames that were played on that guess, oldest first.
    unconfirmed: VecDeque<Frame>,
    /// The snapshot of the latest confirmed frame, kept for its memory.
    spare: Snapshot,
    mispredicted: u64,
    replayed: u64,
}

#[derive(Debug)]
struct Frame {
    tick: u64,
    before: Snapshot,
    checksum_after: u64,
}

/// Where a player leads their predator in the frame after `tick`.
fn script(player: usize, tick: u64, world: &World) -> Option<Vec2> {
    let mut rng = Rng::new(player as u64).fork(tick / PATIENCE[player]);
    Some(Vec2::new(rng.f32(), rng.f32()) * world.resource::<Arena>()?.size)
}

impl Peer {
    /// Plays one frame on the present guess, and keeps the way back in `before`.
    fn play(&mut self, mut before: Snapshot) -> Result {
        let Game { world, schedule } = &mut self.game;
        world.snapshot_into(&mut *schedule, &mut before)?;
        let (tick, mut targets) = (world.time().tick(), [self.heard; PLAYERS]);
        targets[self.player] = script(self.player, tick, world);
        world.insert_resource(Input { targets });
        schedule.run(world)?;
        self.unconfirmed.push_back(Frame { tick, before, checksum_after: world.checksum()? });
        Ok(())
    }

    /// Takes the other's input for the oldest unconfirmed frame, and gives that frame's final checksum.
    fn confirm(&mut self) -> Result<u64> {
        let truth = script(1 - self.player, self.unconfirmed[0].tick, &self.game.world);
        if std::mem::replace(&mut self.heard, truth) != truth {
            self.mispredicted += 1;
            self.rewind()?;
            for wrong in std::mem::take(&mut self.unconfirmed) {
                self.play(wrong.before)?;
                self.replayed += 1;
            }
        }
        let confirmed = self.unconfirmed.pop_front().expect("a frame was played before its input arrived");
        self.spare = confirmed.before;
        Ok(confirmed.checksum_after)
    }

    /// Goes back to the end of the latest confirmed frame.
    fn rewind(&mut self) -> Result {
        let Game { world, schedule } = &mut self.game;
        self.unconfirmed.front().map_or(Ok(()), |oldest| world.restore(schedule, &oldest.before))
    }
}

impl Duel {
    /// The games must be in the same state. Each input reaches the other peer `lag` frames late.
    pub fn new(games: [Game; PLAYERS], lag: usize) -> Self {
        let mut players = 0..;
        let peers = games.map(|game| Peer {
            game,
            player: players.next().unwrap_or_default(),
            heard: None,
            unconfirmed: VecDeque::new(),
            spare: Snapshot::new(),
            mispredicted: 0,
            replayed: 0,
        });
        Self { peers, lag, confirmed: 0 }
    }

    /// Plays one frame on both peers, and delivers the input that is due.
    ///
    /// # Errors
    /// If a frame fails, or the peers disagree about a confirmed one.
    pub fn advance(&mut self) -> Result {
        for peer in &mut self.peers {
            let spare = std::mem::take(&mut peer.spare);
            peer.play(spare)?;
        }
        self.confirm_all_but(self.lag)
    }

    /// Delivers all input that is still on its way.
    ///
    /// # Errors
    /// As for [`advance`](Self::advance).
    pub fn settle(&mut self) -> Result {
        self.confirm_all_but(0)
    }

    /// The games, as far as they have been played.
    pub fn into_games(self) -> [Game; PLAYERS] {
        self.peers.map(|peer| peer.game)
    }

    fn confirm_all_but(&mut self, newest: usize) -> Result {
        let [first, second] = &mut self.peers;
        while first.unconfirmed.len() > newest {
            let checksums = [first.confirm()?, second.confirm()?];
            if checksums[0] != checksums[1] {
                first.rewind().and(second.rewind())?;
                let (frame, difference) = (first.game.world.time().tick(), first.game.world.diff(&second.game.world)?);
                let cause = difference
                    .map_or_else(|| format!("the checksums are {checksums:x?}"), |difference| difference.to_string());
                return Err(Error::other(format!("desync in frame {frame}: {cause}")));
            }
            self.confirmed += 1;
        }
        Ok(())
    }
}

impl fmt::Display for Duel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sum = |count: fn(&Peer) -> u64| self.peers.iter().map(count).sum::<u64>();
        let (mispredicted, replayed) = (sum(|peer| peer.mispredicted), sum(|peer| peer.replayed));
        write!(
            f,
            "{mispredicted} frames mispredicted, {replayed} replayed; the checksums match on all {} confirmed frames",
            self.confirmed
        )
    }
}
