use crate::arena::Form;

/// How many threads a threaded workload may use.
pub const THREADS: usize = 2;

/// Whether a workload runs on the caller alone or on [`THREADS`] threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    /// The caller alone.
    One,
    /// [`THREADS`] threads.
    Many,
}

impl Threads {
    /// The number of threads.
    pub fn count(self) -> usize {
        match self {
            Self::One => 1,
            Self::Many => THREADS,
        }
    }
}

/// How one entity in a hundred gets another `Position`. It is the same ones each time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// By id, to entities that were spawned one after another.
    Neighbours,
    /// By id, to entities that were picked at random.
    Scattered,
    /// By a loop over all entities, which leaves all but the scattered ones as they were.
    Loop,
}

/// What is timed of a to-one relationship.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linking {
    /// Link each source, one by one. The result is the two positions of each link, as its target lists them.
    Link,
    /// Unlink every second source, one by one. The result is as for `Link`.
    Unlink,
    /// Give each source another target, one by one. The result is as for `Link`.
    Relink,
    /// Tally the `Position` of each source's target.
    Follow,
    /// Tally the `Position`s of each target's sources.
    Gather,
}

impl Linking {
    /// Whether it can be timed again and again on one world.
    pub fn only_reads(self) -> bool {
        matches!(self, Self::Follow | Self::Gather)
    }
}

/// A piece of work that every library does in its own way. The number is of entities.
///
/// A *body* is an entity with `Position`, `Velocity`, `Rotation` and `Matrix`; a *mover* has the
/// first two. Unless a variant says otherwise it runs on one thread, and its result is the digest
/// of every `Position`.
#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// A frame of the [`arena`](crate::arena) with this many units, on one thread or on several.
    Arena(u32, Form),
    /// Integrate bodies.
    Integrate(u32),
    /// Eight light systems over bodies with `Age` and `Health`, threaded. The result also covers
    /// `Matrix`, `Age` and `Health`.
    Frame(u32),
    /// Invert each entity's `Matrix` many times. The result is the matrices.
    Invert(u32, Threads),
    /// A frame of this many [`blends!`](crate::blends) over entities with all eight slots. The
    /// result is the slots.
    TinySystems(u32, Threads),
    /// Make the schedule of [`Self::TinySystems`], threaded, and run its first frame.
    AddSystems(u32),
    /// Double every `Health`, which is the result. Archetype `n` has the tags of `n`'s bits.
    Fragmented {
        /// How many archetypes there are.
        archetypes: u32,
        /// How many entities each has.
        each: u32,
    },
    /// Spawn bodies into a new world with one call.
    SpawnBatch(u32),
    /// Spawn bodies into a new world one by one.
    Spawn(u32),
    /// Despawn bodies one by one, oldest first.
    Despawn(u32),
    /// Insert `Health` on bodies one by one. The result also covers `Health`, as for the next two.
    Insert(u32),
    /// Remove `Health` from bodies one by one.
    Remove(u32),
    /// [`Self::Insert`], with a component that is kept in a sparse set.
    InsertSparse(u32),
    /// [`Self::Remove`], with a component that is kept in a sparse set.
    RemoveSparse(u32),
    /// Bodies with a link each, to the movers that [`targets`](crate::input::targets) picks.
    Links(u32, Linking),
    /// Insert one value of `Health` on everything that has a `Position`.
    InsertAll(u32),
    /// Look up each body's `Position` in shuffled order. The result is the tally.
    LookUp(u32),
    /// Record a spawn command for each mover and play them, in a world that is emptied in between.
    RecordSpawns(u32),
    /// Record a despawn command for each mover of a query and play them.
    RecordDespawns(u32),
    /// Tally the changed `Position`s after [`CHANGED`](crate::input::CHANGED) were written. The
    /// others are zero, so a library that reports too much pays in time and still agrees.
    ReadChanged(u32),
    /// Tally the `Position`s of the movers that [`written`](crate::input::written) lists, which a
    /// filter has to find. One too many or too few gives another result. The writes are not timed.
    ReadExact(u32, Writes),
    /// Only hold movers, for their memory to be measured.
    HoldMovers(u32),
    /// Only hold this many archetypes of [`Self::Fragmented`], with one entity each.
    HoldArchetypes(u32),
}
