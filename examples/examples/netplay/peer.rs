//! Joins a world to a ggrs session. This is all the netcode.

use ecs_core::app::{App, Plugins};
use ecs_core::prelude::*;
use ecs_core::snapshot::Snapshot;
use ggrs::{DesyncDetection, GgrsEvent, GgrsRequest, P2PSession, PlayerType, SessionBuilder, SessionState};

use crate::Result;
use crate::game::{Input, Inputs, Player};
use crate::network::Network;

pub struct Config;

impl ggrs::Config for Config {
    type Input = Input;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = Snapshot;
    type Address = Player;
}

/// Does what ggrs asks for. Its frame `n` is the one that follows the world's frame `n`.
pub fn obey(app: &mut App, request: GgrsRequest<Config>) -> Result {
    match request {
        GgrsRequest::SaveGameState { cell, frame } => {
            // The cell's old snapshot has memory to reuse.
            let mut snapshot = cell.data().map(|mut old| std::mem::take(old.as_mut_dangerous())).unwrap_or_default();
            app.world.snapshot_into(&mut app.schedule, &mut snapshot)?;
            cell.save(frame, Some(snapshot), Some(app.world.checksum()?.into()));
        }
        GgrsRequest::LoadGameState { cell, .. } => {
            app.world.restore(&mut app.schedule, &*cell.data().ok_or("ggrs asked for a frame that was not saved")?)?;
        }
        GgrsRequest::AdvanceFrame { inputs } => {
            app.world.insert_resource(Inputs(Player::BOTH.map(|player| inputs[player as usize].0)));
            app.run()?;
        }
    }
    Ok(())
}

pub struct Peer {
    pub app: App,
    pub player: Player,
    session: P2PSession<Config>,
    /// The checksum after each frame, as it was last played.
    checksums: Vec<u64>,
    pub rollbacks: u64,
}

impl Peer {
    pub fn new(plugins: impl Plugins, player: Player, network: &Network) -> Result<Self> {
        let mut builder = SessionBuilder::new().with_desync_detection_mode(DesyncDetection::On { interval: 10 });
        for other in Player::BOTH {
            let kind = if other == player { PlayerType::Local } else { PlayerType::Remote(other) };
            builder = builder.add_player(kind, other as usize)?;
        }
        let (session, mut app) = (builder.start_p2p_session(network.socket(player))?, App::new(World::new()));
        app.add(plugins)?;
        Ok(Self { app, player, session, checksums: Vec::new(), rollbacks: 0 })
    }

    /// Says whether the other peer has answered.
    pub fn connect(&mut self) -> bool {
        self.session.poll_remote_clients();
        self.session.current_state() == SessionState::Running
    }

    /// Corrects the frames that were mispredicted, and plays one more unless it is too far ahead of the other peer.
    pub fn step(&mut self, input: Input) -> Result {
        self.session.add_local_input(self.player as usize, input)?;
        for request in self.session.advance_frame()? {
            let (plays, loads) = (
                matches!(request, GgrsRequest::AdvanceFrame { .. }),
                matches!(request, GgrsRequest::LoadGameState { .. }),
            );
            obey(&mut self.app, request)?;
            self.rollbacks += u64::from(loads);
            if plays {
                self.checksums.truncate(self.frame() as usize - 1);
                self.checksums.push(self.app.world.checksum()?);
            }
        }
        self.app.world.confirm_frame(self.confirmed_checksums().len() as u64);
        self.session.events().try_for_each(|event| match event {
            GgrsEvent::DesyncDetected { frame, .. } => Err(format!("the peers differ at frame {frame}").into()),
            GgrsEvent::Disconnected { .. } => Err("the other peer no longer answers; lower --loss".into()),
            _ => Ok(()),
        })
    }

    pub fn frame(&self) -> u64 {
        self.app.world.time().frame()
    }

    /// Those of the frames that were played with both players' true input.
    pub fn confirmed_checksums(&self) -> &[u64] {
        &self.checksums[..self.checksums.len().min((self.session.confirmed_frame() + 1) as usize)]
    }
}
