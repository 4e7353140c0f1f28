//! A network in memory, which delays and loses packets.

use std::cell::RefCell;
use std::rc::Rc;

use ecs_core::Rng;
use ggrs::{Message, NonBlockingSocket};

use crate::game::Player;

struct Packet {
    due: u64,
    from: Player,
    message: Message,
}

struct Wires {
    /// It counts in frames, so that a run need not take real time.
    now: u64,
    delay: u64,
    loss: f32,
    rng: Rng,
    inboxes: [Vec<Packet>; 2],
}

#[derive(Clone)]
pub struct Network(Rc<RefCell<Wires>>);

impl Network {
    /// A packet takes `delay` frames or one more, so some overtake others.
    pub fn new(delay: u64) -> Self {
        Self(Rc::new(RefCell::new(Wires { now: 0, delay, loss: 0.0, rng: Rng::new(1), inboxes: Default::default() })))
    }

    /// Sets the share of the packets that never arrive.
    pub fn set_loss(&self, loss: f32) {
        self.0.borrow_mut().loss = loss;
    }

    pub fn pass_a_frame(&self) {
        self.0.borrow_mut().now += 1;
    }

    pub fn socket(&self, owner: Player) -> Socket {
        Socket { network: self.clone(), owner }
    }
}

pub struct Socket {
    network: Network,
    owner: Player,
}

impl NonBlockingSocket<Player> for Socket {
    fn send_to(&mut self, message: &Message, to: &Player) {
        let Wires { now, delay, loss, rng, inboxes } = &mut *self.network.0.borrow_mut();
        if rng.f32() >= *loss {
            let due = *now + *delay + rng.range(0..2);
            inboxes[*to as usize].push(Packet { due, from: self.owner, message: message.clone() });
        }
    }

    fn receive_all_messages(&mut self) -> Vec<(Player, Message)> {
        let Wires { now, inboxes, .. } = &mut *self.network.0.borrow_mut();
        let arrived = inboxes[self.owner as usize].extract_if(.., |packet| packet.due <= *now);
        arrived.map(|packet| (packet.from, packet.message)).collect()
    }
}
