//! A live view, in which the mouse leads a predator.

use std::error::Error;
use std::path::Path;
use std::sync::mpsc::{Sender, channel};

use ecs_core::app::App;
use ecs_examples::swarm::{self, Arena, Input, Position, Predator};
use glam::Vec2;
use minifb::{InputCallback, Key, MouseMode, Window, WindowOptions};

use crate::inspection::write_report;

const WIDTH: usize = 1280;
const HEIGHT: usize = WIDTH * 9 / 16;
const TITLE: &str = "swarm: the mouse leads the white predator, R writes the report, Esc quits";

/// Passes on each key press. Asking for the keys' state would miss a tap that is shorter than a frame.
struct Presses(Sender<Key>);

impl InputCallback for Presses {
    fn add_char(&mut self, _: u32) {}

    fn set_key_state(&mut self, key: Key, is_down: bool) {
        if is_down {
            _ = self.0.send(key);
        }
    }
}

/// Runs frames until the window is closed.
pub fn show(
    app: &mut App,
    mut run_frame: impl FnMut(&mut App) -> ecs_core::Result,
    report: Option<&Path>,
) -> Result<(), Box<dyn Error>> {
    let report = report.unwrap_or(Path::new("swarm-report.html"));
    let mut window = Window::new(TITLE, WIDTH, HEIGHT, WindowOptions::default())
        .map_err(|error| format!("cannot open a window ({error}); without a display, leave out --window"))?;
    window.set_target_fps(60);
    let (sender, presses) = channel();
    window.set_input_callback(Box::new(Presses(sender)));
    let units_per_pixel = app.world.resource::<Arena>().map_or(1.0, |arena| arena.size.x / WIDTH as f32);

    while window.is_open() {
        let mouse = window.get_mouse_pos(MouseMode::Discard).map(Vec2::from);
        if let Some(input) = app.world.resource_mut::<Input>() {
            input.targets[0] = mouse.map(|mouse| mouse * units_per_pixel);
        }
        run_frame(app)?;

        let world = &app.world;
        let mut picture = swarm::picture(world, WIDTH as u32);
        for (_, position) in
            world.query::<(&Predator, &Position)>().iter().filter(|(predator, _)| predator.player == Some(0))
        {
            picture.disc(position.0 / units_per_pixel, 7.0, [255; 3]);
        }
        window.update_with_buffer(&picture.packed_pixels(), WIDTH, HEIGHT)?;

        let pressed: Vec<Key> = presses.try_iter().collect();
        if pressed.contains(&Key::R) {
            // A report that cannot be written is no reason to end the game.
            let outcome = write_report(report, app, None);
            let news = outcome.map_or_else(|error| error.to_string(), |()| format!("report: {}", report.display()));
            eprintln!("{news}");
            window.set_title(&format!("{TITLE} ({news})"));
        }
        if pressed.contains(&Key::Escape) {
            break;
        }
    }
    Ok(())
}
