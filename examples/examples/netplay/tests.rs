use ecs_core::app::App;
use ecs_core::prelude::*;
use ecs_core::testing::assert_plugins_rollback_exact;
use ggrs::{GgrsError, SessionBuilder};

use crate::Result;
use crate::duel::Duel;
use crate::game::{self, Hit, Input, Inputs, Player, Position};
use crate::peer::{Config, obey};
use crate::view::{self, Tally};

fn sync_test(mut app: App, frames: u64) -> Result {
    let mut session = SessionBuilder::<Config>::new().with_check_distance(7).start_synctest_session()?;
    for frame in 0..frames {
        for player in Player::BOTH {
            session.add_local_input(player as usize, Input::of_bot(player, frame))?;
        }
        for (index, request) in session.advance_frame()?.into_iter().enumerate() {
            obey(&mut app, request)?;
            if (frame + index as u64).is_multiple_of(23) {
                app.run_view()?;
            }
        }
    }
    Ok(())
}

fn client() -> App {
    let mut app = App::new(World::new());
    app.add(view::plugin).unwrap();
    app
}

#[test]
fn passes_the_sync_test_of_ggrs_with_views_among_the_replayed_frames() {
    sync_test(client(), 200).unwrap();
}

#[test]
fn sync_test_fails_a_game_with_state_outside_the_world() {
    #[system(for_each)]
    fn drift(position: &mut Position) {
        static RUNS: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
        position.now.x += f32::from(RUNS.fetch_add(1, std::sync::atomic::Ordering::Relaxed)) / 100.0;
    }

    let mut app = client();
    app.schedule.add(drift);
    let error = sync_test(app, 20).unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(GgrsError::MismatchedChecksum { .. })), "{error}");
}

#[test]
fn peers_end_as_a_game_without_a_network_and_the_view_counts_its_hits() {
    let mut duel = Duel::new(5, 0.1).unwrap();
    duel.play(600).unwrap();

    let (mut offline, mut sent, mut hits) = (App::new(World::new()), EventCursor::<Hit>::new(), [0; 2]);
    offline.add(game::plugin).unwrap();
    for frame in 0..duel.left.confirmed_checksums().len() {
        offline.world.insert_resource(Inputs(Player::BOTH.map(|player| Input::of_bot(player, frame as u64))));
        offline.run().unwrap();
        offline.world.events(&mut sent).read().for_each(|hit| hits[hit.victim as usize] += 1);
        if frame + 1 == 600 {
            assert_eq!(duel.checksum(600).unwrap(), offline.world.checksum().unwrap());
        }
    }
    assert_eq!(duel.left.app.world.resource::<Tally>().unwrap().confirmed, hits);
    assert!(duel.left.rollbacks > 0 && hits != [0; 2]);
}

#[test]
fn game_rolls_back_exactly() {
    let firing = |app: &mut App| {
        app.needs(view::plugin)?;
        app.world.insert_resource(Inputs([Input { steer: [0; 2], fires: true }; 2]));
        Ok(())
    };
    assert_plugins_rollback_exact(firing, 60);
}
