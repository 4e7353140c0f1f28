//! Entity ids, their allocator, and the remapping of ids that components hold.

mod allocator;
mod map;
pub(crate) mod missed;
mod new_ids;
mod slot_map;

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU64;

use crate::error::{Error, ErrorKind};

pub(crate) use allocator::{Allocator, Location, Locator, Row, TableId};
pub use map::{MapEntities, MapSide};
pub(crate) use new_ids::{NewIds, WhichIds};
pub(crate) use slot_map::SlotMap;

/// Generations with this bit set belong to placeholders, and are never alive.
const PLACEHOLDER_BIT: u32 = 1 << 31;

/// The id of an entity. Once the entity is despawned, its id stays dead for good.
///
/// ```
/// use ecs_core::prelude::*;
///
/// let entity = World::new().spawn(());
/// assert_eq!(Entity::from_bits(entity.to_bits()), Some(entity));
/// assert_eq!(size_of::<Option<Entity>>(), 8);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entity(NonZeroU64, HoldsId);

/// It is `RefUnwindSafe` but not `UnwindSafe`, as hardly any other `'static` type is. Each type around it inherits that,
/// which tells a derive that there are ids inside: see `ProbeHiddenIds`.
type HoldsId = PhantomData<&'static mut ()>;

impl Entity {
    /// An id that is never alive, for a field whose entity is not known yet.
    pub const DANGLING: Self = Self(NonZeroU64::MAX, PhantomData);

    /// A generation of 0, which no caller passes, gives a dead id. The allocator relies on no id having it.
    #[inline(always)]
    pub(crate) const fn new(index: u32, generation: u32) -> Self {
        match NonZeroU64::new((generation as u64) << 32 | index as u64) {
            Some(bits) if generation != 0 => Self(bits, PhantomData),
            _ => Self::DANGLING,
        }
    }

    /// Only the low 31 bits of `tag` are kept.
    #[inline]
    pub(crate) const fn placeholder(index: u32, tag: u32) -> Self {
        Self::new(index, tag | PLACEHOLDER_BIT)
    }

    /// The id as a number: the generation in the high half, the slot in the low half.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0.get()
    }

    /// The id that [`to_bits`](Self::to_bits) turned into `bits`, or `None` if no id has those bits.
    #[inline]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match (bits >> 32) as u32 {
            0 => None,
            generation => Some(Self::new(bits as u32, generation)),
        }
    }

    #[inline(always)]
    pub(crate) const fn index(self) -> u32 {
        self.0.get() as u32
    }

    #[inline(always)]
    pub(crate) const fn generation(self) -> u32 {
        (self.0.get() >> 32) as u32
    }

    #[inline(always)]
    pub(crate) const fn is_placeholder(self) -> bool {
        self.generation() & PLACEHOLDER_BIT != 0
    }

    /// The error for an attempt to `action` this entity while it is not alive.
    #[cold]
    pub(crate) fn dead(self, action: impl fmt::Display) -> Error {
        let cause = if self.is_placeholder() && self != Self::DANGLING {
            "it is a placeholder, whose commands have not been played or which was kept out of their reach; keep `placeholder()` in a component, a resource, an event or a `Local`, and use it after playback"
        } else {
            "it was despawned, or never lived in this world; test with `World::contains` first, and for the tag `Despawned`"
        };
        Error::new(ErrorKind::DeadEntity, format!("cannot {action} entity {self}, which is dead: {cause}"))
    }
}

/// Shows the slot and the generation, as in `7v1`.
impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        missed::note_printed(*self);
        match *self {
            Self::DANGLING => f.write_str("dangling"),
            _ if self.is_placeholder() => write!(f, "placeholder-{:x}", self.to_bits()),
            _ => write!(f, "{}v{}", self.index(), self.generation()),
        }
    }
}

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads an id as it is shown, such as `7v1` from a command line.
impl std::str::FromStr for Entity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (index, generation) = text.trim().split_once('v').unwrap_or_default();
        let parts = index.parse().ok().zip(generation.parse::<std::num::NonZeroU32>().ok());
        let entity = parts.map(|(index, generation)| Self::new(index, generation.get()));
        entity.filter(|entity| !entity.is_placeholder()).ok_or_else(|| {
            Error::other(format!("\"{text}\" is no entity; give its slot and its generation, as in 7v1"))
        })
    }
}
