//! Lets a program say which member of a write group writes where an entity has several, and tells each schedule of the
//! others' writers.

use std::marker::PhantomData;
use std::sync::{Arc, Weak};

use super::World;
use crate::component::{Claim, Component, ComponentInfo, Rule};
use crate::query::Description;
use crate::util::impls::impl_debug;
use crate::util::lock::lock;

/// The queries of one schedule that write for a member: each with its system, and the branch that does.
pub(crate) type MemberWriters = [(Arc<str>, Arc<Description>, usize)];

/// Says what the writers of the member `M` do on an entity that has another member too. See [`World::precedence`].
///
/// A rule for a pair comes before a rule for all, and replaces an earlier rule for that pair.
#[must_use = "call `wins_over` or `writes_with` on it"]
pub struct Precedence<'w, M> {
    world: &'w mut World,
    member: PhantomData<fn() -> M>,
}

impl World {
    /// Settles a clash between the write-group member `M` and others, for every query in this world.
    ///
    /// The rules are part of the program, as systems are, so a restore or a load leaves them as they are.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Position(f32);
    /// #[derive(Component)] #[write_group(Position)] struct Flying;
    /// #[derive(Component)] #[write_group(Position)] struct Chilled;
    ///
    /// let mut world = World::new();
    /// world.spawn((Position(0.0), Flying, Chilled));
    /// world.precedence::<Chilled>().wins_over::<Flying>();
    /// assert_eq!(world.query_filtered_mut::<(&mut Position, &Chilled), FilterWriteGroup>().count(), 1);
    /// assert_eq!(world.query_filtered_mut::<(&mut Position, &Flying), FilterWriteGroup>().count(), 0);
    /// ```
    pub fn precedence<M: Component>(&mut self) -> Precedence<'_, M> {
        Precedence { world: self, member: PhantomData }
    }

    /// Lists a schedule's writers for as long as it keeps them. Sets `known` to all that are listed, and says whether that
    /// has changed it. A view takes no part, for no frame may fail because one has run.
    pub(crate) fn share_writers(&self, own: &Arc<MemberWriters>, known: &mut Vec<Weak<MemberWriters>>) -> bool {
        if self.view.is_running {
            return !std::mem::take(known).is_empty();
        }
        let mut all = lock(&self.member_writers);
        all.retain(|writers| writers.strong_count() > 0);
        if !all.iter().any(|writers| std::ptr::addr_eq(writers.as_ptr(), Arc::as_ptr(own))) {
            all.push(Arc::downgrade(own));
        }
        let has_changed = all.len() != known.len() || !all.iter().zip(&*known).all(|(new, old)| new.ptr_eq(old));
        if has_changed {
            known.clone_from(&all);
        }
        has_changed
    }
}

impl<M: Component> Precedence<'_, M> {
    /// Only the writers of `M` run where it meets `Other`.
    #[track_caller]
    pub fn wins_over<Other: Component>(self) {
        self.set(Some(member::<Other>()), Claim::Wins);
    }

    /// Only the writers of `M` run where it meets any member of one of its groups, unless that one wins over all too.
    #[track_caller]
    pub fn wins_over_all(self) {
        self.set(None, Claim::Wins);
    }

    /// The writers of both run, in update order, where `M` meets `Other`.
    #[track_caller]
    pub fn writes_with<Other: Component>(self) {
        self.set(Some(member::<Other>()), Claim::Shares);
    }

    /// The writers of both run where `M` meets any member of one of its groups, unless that one wins over all.
    #[track_caller]
    pub fn writes_with_all(self) {
        self.set(None, Claim::Shares);
    }

    #[track_caller]
    fn set(self, other: Option<&'static ComponentInfo>, claim: Claim) {
        let (rule, now) = (Rule { member: member::<M>(), other, claim }, self.world.version);
        if !self.world.storage().tables().precedence().has(rule) {
            self.world.note_direct_write(super::Written::Other("set a rule of precedence"));
            self.world.storage_mut().set_precedence(rule, now);
        }
    }
}

fn member<M: Component>() -> &'static ComponentInfo {
    const { assert!(!M::WRITE_GROUP_TARGETS.is_empty(), "precedence is between types that have `#[write_group(..)]`") }
    ComponentInfo::of::<M>()
}

impl_debug!([M] Precedence<'_, M>);
