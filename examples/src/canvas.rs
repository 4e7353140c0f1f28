//! A picture in memory, which can be saved as a PNG.

use std::path::Path;
use std::{fs, io};

use glam::Vec2;

/// Red, green and blue.
pub type Rgb = [u8; 3];

/// Pixels, with the origin at the top left. Whatever is drawn outside is cut off.
#[derive(Clone, Debug)]
pub struct Canvas {
    width: u32,
    height: u32,
    pixels: Vec<Rgb>,
}

impl Canvas {
    /// A canvas of one colour.
    pub fn new(width: u32, height: u32, background: Rgb) -> Self {
        Self { width, height, pixels: [background].repeat(width as usize * height as usize) }
    }

    /// The width in pixels.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The height in pixels.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// All pixels, row by row.
    pub fn pixels(&self) -> &[Rgb] {
        &self.pixels
    }

    /// All pixels as `0x00RRGGBB`, as a window takes them.
    pub fn packed_pixels(&self) -> Vec<u32> {
        self.pixels.iter().map(|&[r, g, b]| u32::from_be_bytes([0, r, g, b])).collect()
    }

    /// Colours the pixel that holds `point`.
    pub fn dot(&mut self, point: Vec2, colour: Rgb) {
        if (0.0..self.width as f32).contains(&point.x) && (0.0..self.height as f32).contains(&point.y) {
            self.pixels[point.y as usize * self.width as usize + point.x as usize] = colour;
        }
    }

    /// Draws a line one pixel wide.
    pub fn line(&mut self, from: Vec2, to: Vec2, colour: Rgb) {
        let steps = (to - from).abs().max_element().ceil().max(1.0);
        for step in 0..=steps as u32 {
            self.dot(from.lerp(to, step as f32 / steps), colour);
        }
    }

    /// Fills the rectangle from the top left corner `min` up to the bottom right corner `max`.
    pub fn rectangle(&mut self, min: Vec2, max: Vec2, colour: Rgb) {
        self.fill(min, max, colour, |_| true);
    }

    /// Fills a circle.
    pub fn disc(&mut self, centre: Vec2, radius: f32, colour: Rgb) {
        self.fill(centre - radius, centre + radius, colour, |point| point.distance(centre) <= radius);
    }

    fn fill(&mut self, min: Vec2, max: Vec2, colour: Rgb, covers: impl Fn(Vec2) -> bool) {
        let (min, max) = (min.round(), max.round());
        for y in min.y as u32..self.height.min(max.y as u32) {
            for x in min.x as u32..self.width.min(max.x as u32) {
                let point = Vec2::new(x as f32, y as f32) + 0.5;
                if covers(point) {
                    self.dot(point, colour);
                }
            }
        }
    }

    /// Writes a PNG file.
    ///
    /// # Errors
    /// If the canvas is empty, or the file cannot be written.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_filter(png::Filter::NoFilter);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        fs::write(path, bytes)
    }
}
