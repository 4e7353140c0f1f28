//! Lets a person fly the left ship.

use std::time::{Duration, Instant};

use ecs_examples::canvas::Canvas;
use minifb::{Key, Window, WindowOptions};

use crate::Result;
use crate::duel::Duel;
use crate::game::{ARENA, Input};

const TITLE: &str = "netplay: the arrows steer the blue ship, Space fires, Esc quits";
/// After a longer stall, the game does not race to catch up.
const LONGEST_LAG: Duration = Duration::from_millis(250);

/// Plays until the window is closed. Frames come at the game's rate, and views at the screen's.
pub fn show(duel: &mut Duel) -> Result {
    let (width, height) = (ARENA.x as usize, ARENA.y as usize);
    let mut window = Window::new(TITLE, width, height, WindowOptions::default())
        .map_err(|error| format!("cannot open a window ({error}); without a display, leave out --window"))?;
    window.set_target_fps(144);
    let (step, mut lead, mut drawn_at) = (duel.left.app.world.time().delta(), Duration::ZERO, Instant::now());
    while window.is_open() && !window.is_key_down(Key::Escape) {
        let delta = std::mem::replace(&mut drawn_at, Instant::now()).elapsed().min(LONGEST_LAG);
        let axis = |less, more| i8::from(window.is_key_down(more)) - i8::from(window.is_key_down(less));
        let steer = [axis(Key::Left, Key::Right), axis(Key::Up, Key::Down)];
        lead += delta;
        while lead >= step {
            lead -= step;
            duel.step(Input { steer, fires: window.is_key_down(Key::Space) })?;
        }
        duel.draw(delta, lead)?;
        let canvas: &Canvas = duel.left.app.host().ok_or("the view has no canvas")?;
        window.update_with_buffer(&canvas.packed_pixels(), width, height)?;
    }
    Ok(())
}
