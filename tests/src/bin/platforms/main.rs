//! Prints a report of one game, which `.ci/platforms` requires to be the same text on every platform.

mod game;
#[cfg(feature = "portable-math")]
mod math;
mod report;
mod transforms;

use ecs_core::Result;

fn text() -> Result<String> {
    let mut report = report::Report::default();
    game::play(&mut report)?;
    transforms::reparent(&mut report)?;
    #[cfg(feature = "portable-math")]
    math::calculate(&mut report);
    Ok(report.text)
}

#[cfg(not(target_arch = "wasm32"))]
fn main() -> Result {
    print!("{}", text()?);
    Ok(())
}

/// The web has no standard streams, so `host.js` lends them.
#[cfg(target_arch = "wasm32")]
fn main() {
    #[allow(unsafe_code)]
    fn write(stream: u32, text: &str) {
        #[link(wasm_import_module = "host")]
        unsafe extern "C" {
            fn write_text(stream: u32, start: *const u8, bytes: usize);
        }
        // SAFETY: the host only reads these bytes, and only during the call.
        unsafe { write_text(stream, text.as_ptr(), text.len()) };
    }

    std::panic::set_hook(Box::new(|panic| write(2, &format!("{panic}\n"))));
    write(1, &text().unwrap_or_else(|error| panic!("{error}")));
}
