//! A world that a game can reach is saved, or is refused with the limit named.

use std::time::Duration;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use serde::{Deserialize, Serialize};

use crate::{FORMATS, assert_error};

#[derive(Component, Serialize, Deserialize)]
enum Route {
    End,
    Stop { next: Box<Route> },
}

#[test]
fn nesting_has_one_limit_in_both_forms() {
    let types = SaveTypes::new().component::<Route>("route");
    for (format, levels) in FORMATS.into_iter().flat_map(|format| [100, 101, 50_000].map(|levels| (format, levels))) {
        let mut world = World::with_threads(1);
        let entity = world.spawn((1..levels).fold(Route::End, |next, _| Route::Stop { next: next.into() }));
        match world.save((), &types, format) {
            Ok(save) if levels == 100 => world.load((), &types, &save).unwrap(),
            refused => {
                let message = refused.unwrap_err().to_string();
                assert!(levels > 100 && message.ends_with("more than 100 levels deep"), "{levels}: {message}");
            }
        }
        // Dropping it whole would overflow the stack.
        let mut route = world.remove::<Route>(entity).unwrap();
        while let Route::Stop { next } = route {
            route = *next;
        }
    }
}

#[test]
fn millions_of_empty_values_are_saved() {
    #[derive(Event, Serialize, Deserialize)]
    struct Footstep;
    #[derive(Resource, Serialize, Deserialize)]
    struct Tally(Vec<()>);
    #[system]
    fn walk(mut steps: EventWriter<Footstep>) {
        (0..1_100_000).for_each(|_| steps.send(Footstep));
    }

    let (types, mut world) = (SaveTypes::new().event::<Footstep>("step").resource::<Tally>("tally"), World::new());
    world.insert_resource(Tally(vec![(); 1_100_000]));
    Schedule::new().add(walk).run(&mut world).unwrap();
    let save = world.save((), &types, Format::Binary).unwrap();
    let mut loaded = World::new();
    loaded.load((), &types, &save).unwrap();
    assert_eq!(loaded.checksum().unwrap(), world.checksum().unwrap());
}

#[test]
fn a_frame_that_would_never_end_is_not_saved() {
    let mut world = World::new();
    world.time_mut().set_max_catch_up(Duration::MAX);
    world.time_mut().set_delta(Duration::from_secs(3600));
    assert!(world.save((), &SaveTypes::new(), Format::Binary).is_ok());
    world.time_mut().set_delta(Duration::from_secs(1 << 30));
    assert_error(world.save((), &SaveTypes::new(), Format::Binary), ErrorKind::NotSavable, &["limit is 16777216"]);
}
