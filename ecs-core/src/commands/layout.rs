//! The parts of a recorded command, and what can be known of them without their types: enough to list and to copy it.

use std::marker::PhantomData;
use std::mem::offset_of;

use super::Playback;
use crate::component::{Bundle, ComponentInfo, Traits};
use crate::entity::Entity;
use crate::world::CommandKind;

/// A target, the components that it carries, and what is done with them.
pub(crate) struct Command<A: Action>(pub(crate) A::Target, pub(crate) A::Values, pub(crate) A);

/// What a command does, with the data that it needs besides its target and its components.
pub(crate) trait Action: Sized + Send + 'static {
    type Target: Target;
    type Values: Bundle;
    const FACTS: ActionFacts<Self>;

    fn play(command: Command<Self>, playback: &mut Playback<'_>);

    /// Must end as playing them one by one would.
    #[inline]
    fn play_batch(commands: impl ExactSizeIterator<Item = Command<Self>>, playback: &mut Playback<'_>) {
        commands.for_each(|command| Self::play(command, playback));
    }
}

/// A buffer reads memory at its offsets, so no other module can implement it.
pub(crate) trait Target: Copy + Send + 'static {
    const OFFSETS: TargetOffsets<Self>;
}

/// Those of the `Entity`, and of the `bool` that tells `Enable` from `Disable`.
pub(crate) struct TargetOffsets<T>(Option<usize>, Option<usize>, PhantomData<T>);

impl Target for () {
    const OFFSETS: TargetOffsets<Self> = TargetOffsets(None, None, PhantomData);
}

impl Target for Entity {
    const OFFSETS: TargetOffsets<Self> = TargetOffsets(Some(0), None, PhantomData);
}

impl Target for (Entity, bool) {
    const OFFSETS: TargetOffsets<Self> =
        TargetOffsets(Some(offset_of!(Self, 0)), Some(offset_of!(Self, 1)), PhantomData);
}

/// What the action `A` says of itself.
pub(crate) struct ActionFacts<A>(CommandLayout, PhantomData<fn(A) -> A>);

impl<A> ActionFacts<A> {
    /// It may hold anything, so no snapshot can copy it.
    pub(super) const fn opaque(kind: CommandKind) -> Self {
        let (target, bundle, switch) = (None, None, None);
        let (is_copy, is_confined, names_view_data) = (false, false, false);
        let layout =
            CommandLayout { kind, target, parts: |_| {}, bundle, switch, is_copy, is_confined, names_view_data };
        Self(layout, PhantomData)
    }

    pub(super) const fn plain(kind: CommandKind) -> Self
    where
        A: Copy,
    {
        Self(CommandLayout { is_copy: true, ..Self::opaque(kind).0 }, PhantomData)
    }

    /// For one that names components and carries none.
    pub(super) const fn naming<B: Bundle>(self) -> Self {
        let names_view_data = B::PART_TRAITS.has(Traits::VIEW);
        Self(CommandLayout { parts: visit_parts::<B>, names_view_data, ..self.0 }, PhantomData)
    }

    pub(super) const fn confined(self) -> Self {
        Self(CommandLayout { is_confined: true, ..self.0 }, PhantomData)
    }
}

type VisitPart<'a> = &'a mut dyn FnMut(&'static ComponentInfo, usize);

/// The layout of one type of command. All places are offsets into the command.
#[derive(Clone, Copy)]
pub(super) struct CommandLayout {
    pub(super) kind: CommandKind,
    /// Where the command's target `Entity` is.
    pub(super) target: Option<usize>,
    /// Reports the components that it names, each with its offset in their bundle.
    pub(super) parts: fn(VisitPart<'_>),
    /// Where that bundle is, if the command holds values.
    pub(super) bundle: Option<usize>,
    /// Where the `bool` is that tells `Enable` from `Disable`.
    pub(super) switch: Option<usize>,
    /// Whether all of it but the bundle is `Copy`.
    pub(super) is_copy: bool,
    /// Whether it does no more than add, edit or remove the components that it names.
    pub(super) is_confined: bool,
    pub(super) names_view_data: bool,
}

impl CommandLayout {
    pub(super) const fn of<A: Action>() -> Self {
        const fn within(start: usize, offset: Option<usize>) -> Option<usize> {
            if let Some(offset) = offset { Some(start + offset) } else { None }
        }
        let (start, TargetOffsets(entity, switch, _)) = (offset_of!(Command<A>, 0), A::Target::OFFSETS);
        let (named, bundle) = match A::Values::PART_TRAITS.has(Traits::IN_TABLE.with(Traits::SPARSE)) {
            true => (A::FACTS.naming::<A::Values>(), Some(offset_of!(Command<A>, 1))),
            false => (A::FACTS, None),
        };
        Self { target: within(start, entity), switch: within(start, switch), bundle, ..named.0 }
    }
}

fn visit_parts<B: Bundle>(mut visit: VisitPart<'_>) {
    B::visit_parts(0, &mut visit);
}
