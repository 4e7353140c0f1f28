//! The rules of the arena, a whole small game. No rule depends on the order of entities, so every library reaches the
//! same result.
//!
//! Each unit has a seat, and a roster gives the entity in each seat. A frame, counted from 1, takes these steps:
//!
//! 1. Each unit looks up its target's position and [`steer`]s. If the target is dead, it takes the one in the seat that
//!    [`next_target`] gives instead, and does not steer.
//! 2. Units and shots [`advance`].
//! 3. Each unit may [`fire`] a shot, which starts at its position, with its velocity and its target.
//! 4. Each shot [`counts_down`]. At the end it is despawned, and sends a hit as an event.
//! 5. Each `Burning` [`counts_down`], and is removed at the end.
//! 6. Each hit on a living unit takes [`DAMAGE`] from it. One that burns inserts `Burning` with [`BURNING_FRAMES`].
//! 7. In the tree form, each unit's transform takes its position, and the bar of each unit whose health has changed takes
//!    the [`bar_scale`].
//! 8. Each unit with no health left is despawned, and a [`Recruit`] takes its seat: first its bundle, then each of its tags
//!    by itself. In the tree form its two children come and go with it.
//! 9. The commands of all steps are played, in that order. In the tree form, transforms are then propagated.

use glam::Vec3;

use crate::Digest;
use crate::digest::mix;
use crate::rules::DT;

/// What a unit of the arena consists of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One entity.
    Flat,
    /// An entity with a transform and two children, a turret and a health bar. There is [`scenery`] too.
    Tree,
}

/// The frames that are played before any is timed or checked, so that shots are flying and units are burning.
pub const WARM_UP_FRAMES: u32 = 80;
/// What a hit takes from a unit's health.
pub const DAMAGE: i32 = 25;
/// How long a unit burns.
pub const BURNING_FRAMES: u32 = 20;
/// Where a unit's turret is, from the unit.
pub const TURRET_OFFSET: Vec3 = Vec3::new(0.5, 0.0, 0.0);
/// Where its health bar is.
pub const BAR_OFFSET: Vec3 = Vec3::new(0.0, 2.0, 0.0);

const FULL_HEALTH: i32 = 100;
const SPEED: f32 = 8.0;
const SCENERY_GROUP: u32 = 10;

#[inline]
fn roll(seat: u32, frame: u32) -> u64 {
    mix(mix(u64::from(seat) << 32 | u64::from(frame)))
}

/// A new unit. It stands still, and has no target yet.
#[derive(Clone, Copy, Debug)]
pub struct Recruit {
    /// Where it is.
    pub position: Vec3,
    /// Its health.
    pub health: i32,
    /// The frames until it fires.
    pub cooldown: u32,
    /// Which of three tags it has, so that there are 8 archetypes.
    pub tags: [bool; 3],
}

impl Recruit {
    /// The one that takes `seat` in `frame`. Those of frame 0 are hurt by various amounts, so that deaths are spread out.
    #[inline]
    pub fn new(seat: u32, frame: u32) -> Self {
        let bits = roll(!seat, frame);
        let field = |shift: u32, values: u64| (bits >> shift) % values;
        Self {
            position: Vec3::new(field(0, 1024) as f32, 0.0, field(10, 1024) as f32),
            health: FULL_HEALTH - if frame == 0 { DAMAGE * field(20, 4) as i32 } else { 0 },
            cooldown: 1 + field(24, 45) as u32,
            tags: [field(40, 2) == 1, field(41, 2) == 1, field(42, 2) == 1],
        }
    }
}

/// The seat of a unit's next target.
#[inline]
pub fn next_target(seat: u32, frame: u32, seats: usize) -> usize {
    (roll(seat, !frame) % seats as u64) as usize
}

/// Turns a unit towards its target.
#[inline]
pub fn steer(velocity: &mut Vec3, position: Vec3, target: Vec3) {
    let way = target - position;
    *velocity += (way * (SPEED / (way.length_squared() + 1.0).sqrt()) - *velocity) * 0.1;
}

/// Moves a unit or a shot.
#[inline]
pub fn advance(position: &mut Vec3, velocity: Vec3) {
    *position += velocity * DT;
}

/// A shot on its way.
#[derive(Clone, Copy, Debug)]
pub struct Flight {
    /// Until it lands.
    pub frames: u32,
    /// Whether its hit sets the target on fire.
    pub burns: bool,
}

/// Counts a gun's cooldown down, and gives a shot about every 45 frames.
#[inline]
pub fn fire(cooldown: &mut u32, seat: u32, frame: u32) -> Option<Flight> {
    counts_down(cooldown).then(|| {
        let bits = roll(seat, frame);
        *cooldown = 40 + (bits % 11) as u32;
        Flight { frames: 10 + ((bits >> 16) % 21) as u32, burns: bits >> 40 & 1 == 1 }
    })
}

/// Takes one frame off, and says whether that was the last.
#[inline]
pub fn counts_down(frames: &mut u32) -> bool {
    *frames -= 1;
    *frames == 0
}

/// The scale of a health bar, along all axes.
#[inline]
pub fn bar_scale(health: i32) -> f32 {
    health as f32 / FULL_HEALTH as f32
}

/// Twice as many nodes as units, which never move: the position of each root, and those of its children from there.
pub fn scenery(units: u32) -> impl Iterator<Item = (Vec3, impl Iterator<Item = Vec3>)> {
    let children = || (1..SCENERY_GROUP).map(|child| Vec3::new(child as f32, 0.0, 1.0));
    (0..2 * units / SCENERY_GROUP).map(move |root| (Vec3::new(root as f32, -1.0, 0.0), children()))
}

/// One unit's part of the result, which is the sum over all units, shots and nodes.
pub fn unit_digest(seat: u32, position: Vec3, health: i32, burning: Option<u32>, tags: [bool; 3]) -> Digest {
    let [first, second, third] = tags.map(|tag| f32::from(u8::from(tag)));
    let state = [seat as f32, health as f32, burning.unwrap_or(0) as f32, first, second, third];
    Digest::from_iter([[&position.to_array()[..], &state].concat()])
}

/// One shot's part.
pub fn shot_digest(position: Vec3, frames: u32) -> Digest {
    Digest::from_iter([position.extend(frames as f32).to_array()])
}

/// The part of an entity with a transform, from its place and its scale in the world.
pub fn node_digest(position: Vec3, scale: f32) -> Digest {
    // Adding zero gives every zero one sign, whatever order of operations has led to it.
    Digest::from_iter([(position.extend(scale) + 0.0).to_array()])
}
