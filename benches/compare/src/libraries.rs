//! Who takes part.

use bench_harness::{Case, Workload};

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(all(any(feature = "bevy", feature = "hecs", feature = "sky"), feature = "shipyard")), expect(dead_code))]
pub enum Role {
    Plain,
    ArchetypePeer,
    SparseSetPeer,
    Ours,
}

pub struct Library {
    pub name: &'static str,
    pub role: Role,
    pub cases: fn(Workload) -> Vec<Case>,
}

const fn library(name: &'static str, role: Role, cases: fn(Workload) -> Vec<Case>) -> Library {
    Library { name, role, cases }
}

pub const LIBRARIES: &[Library] = &[
    library("plain", Role::Plain, bench_plain::cases),
    #[cfg(feature = "bevy")]
    library("bevy", Role::ArchetypePeer, bench_bevy::cases),
    #[cfg(feature = "hecs")]
    library("hecs", Role::ArchetypePeer, bench_hecs::cases),
    #[cfg(feature = "peers")]
    library("legion", Role::ArchetypePeer, bench_legion::cases),
    #[cfg(feature = "shipyard")]
    library("shipyard", Role::SparseSetPeer, bench_shipyard::cases),
    #[cfg(feature = "peers")]
    library("flecs", Role::ArchetypePeer, bench_flecs::cases),
    #[cfg(feature = "sky")]
    library("sky", Role::ArchetypePeer, bench_sky::cases),
    library("ours", Role::Ours, bench_ours::cases),
];
