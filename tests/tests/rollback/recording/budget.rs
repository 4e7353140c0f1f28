//! The memory of a replay.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use ecs_core::app::App;
use ecs_core::prelude::*;
use ecs_core::recording::{Inputs, Recorder, Replay};
use serde::{Deserialize, Serialize};

#[test]
fn snapshots_keep_to_the_budget_with_a_resource_that_the_game_has_filled() {
    const SIZE: usize = 256 << 10;
    const BUDGET: usize = 1 << 20;
    static COPIES: AtomicI64 = AtomicI64::new(0);

    #[derive(Debug, Hash, Serialize, Deserialize)]
    struct Counted(u8);
    impl Clone for Counted {
        fn clone(&self) -> Self {
            COPIES.fetch_add(1, Relaxed);
            Self(self.0)
        }
    }
    impl Drop for Counted {
        fn drop(&mut self) {
            COPIES.fetch_sub(1, Relaxed);
        }
    }
    #[derive(Resource, Clone, Serialize, Deserialize)]
    struct Map {
        tiles: Vec<u8>,
        counted: Counted,
    }

    #[system(group = Startup)]
    fn generate(mut map: ResMut<Map>) {
        map.tiles = vec![1; SIZE];
    }

    let game = || {
        let mut app = App::new(World::with_threads(1));
        app.name_types(|types| types.resource::<Map>("map"));
        app.schedule.add(generate);
        app
    };
    let (mut app, inputs) = (game(), Inputs::new());
    app.world.insert_resource(Map { tiles: Vec::new(), counted: Counted(0) });
    let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs).unwrap();
    (0..900).for_each(|_| recorder.run(&mut app).unwrap());
    let file = recorder.finish(&mut app).unwrap();

    let mut replay = Replay::new(file, game(), &inputs).unwrap();
    COPIES.store(0, Relaxed);
    replay.set_memory_budget(BUDGET).seek(900).unwrap();
    let copies = COPIES.load(Relaxed) as usize;
    assert!(copies * SIZE <= BUDGET, "{copies} copies of the map are kept");
}
