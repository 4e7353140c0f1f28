//! Both peers in one process. The left one has a view, and the right one is a computer player that draws nothing.

use std::time::Duration;

use ecs_core::Rng;

use crate::game::{self, Input, Player};
use crate::network::Network;
use crate::peer::Peer;
use crate::{Result, view};

pub struct Duel {
    pub left: Peer,
    pub right: Peer,
    network: Network,
}

impl Duel {
    /// `delay` is in frames, and `loss` is a share of the packets.
    pub fn new(delay: u64, loss: f32) -> Result<Self> {
        let network = Network::new(delay);
        let mut left = Peer::new(view::plugin, Player::Left, &network)?;
        let mut right = Peer::new(game::plugin, Player::Right, &network)?;
        // No packet is lost until here, for ggrs would wait for each by the real clock.
        while !(left.connect() & right.connect()) {
            network.pass_a_frame();
        }
        network.set_loss(loss);
        Ok(Self { left, right, network })
    }

    /// Gives each peer one turn.
    pub fn step(&mut self, input: Input) -> Result {
        self.network.pass_a_frame();
        self.left.step(input)?;
        self.right.step(Input::of_bot(Player::Right, self.right.frame()))
    }

    /// Runs the left peer's view, `delta` after the last one and `lead` after the latest frame.
    pub fn draw(&mut self, delta: Duration, lead: Duration) -> Result {
        self.left.app.world.set_view_delta(delta);
        self.left.app.world.set_view_lead(lead);
        Ok(self.left.app.run_view()?)
    }

    /// Lets two computer players play until that many frames are confirmed. The view runs up to three times a frame.
    pub fn play(&mut self, frames: usize) -> Result {
        let (mut rng, step, mut undrawn) = (Rng::new(0), self.left.app.world.time().delta(), Duration::ZERO);
        while self.confirmed_frames() < frames {
            let before = (self.left.frame(), self.right.frame());
            self.step(Input::of_bot(Player::Left, self.left.frame()))?;
            if before == (self.left.frame(), self.right.frame()) {
                // Both wait for a lost packet, which ggrs sends again by the real clock.
                std::thread::sleep(Duration::from_millis(1));
            }
            let draws = rng.range(0..4);
            undrawn += step;
            for draw in 0..draws {
                self.draw(undrawn / draws, step * draw / draws)?;
            }
            undrawn *= u32::from(draws == 0);
        }
        self.draw(undrawn, step)
    }

    pub fn confirmed_frames(&self) -> usize {
        self.left.confirmed_checksums().len().min(self.right.confirmed_checksums().len())
    }

    /// The checksum after that many frames, if the peers agree on each of those.
    pub fn checksum(&self, frames: usize) -> Result<u64> {
        let [left, right] = [&self.left, &self.right].map(|peer| &peer.confirmed_checksums()[..frames]);
        match left.iter().zip(right).position(|(left, right)| left != right) {
            Some(index) => Err(format!("the peers differ after frame {}", index + 1).into()),
            None => Ok(*left.last().ok_or("no frame was confirmed")?),
        }
    }
}
