//! What can be known about a recorded command without its type: enough to list it and to copy it.

use crate::component::{Bundle, ComponentInfo, Traits};
use crate::world::CommandKind;

type VisitPart<'a> = &'a mut dyn FnMut(&'static ComponentInfo, usize);

/// The layout of one type of command. All places are offsets into the command.
#[derive(Clone, Copy)]
pub(crate) struct CommandLayout {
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
    /// A command that may hold anything.
    pub(crate) const OPAQUE: Self = Self {
        kind: CommandKind::Other,
        target: None,
        parts: |_| {},
        bundle: None,
        switch: None,
        is_copy: false,
        is_confined: false,
        names_view_data: false,
    };

    /// A command that is `Copy`.
    #[allow(clippy::extra_unused_type_parameters, reason = "the bound is the proof")]
    pub(crate) const fn plain<C: Copy>() -> Self {
        Self { is_copy: true, ..Self::OPAQUE }
    }

    /// A command that consists of an `Entity` and a `B`, at these offsets.
    pub(crate) const fn targeted<B: Bundle>(kind: CommandKind, target: usize, bundle: usize) -> Self {
        Self { target: Some(target), bundle: Some(bundle), ..Self::naming::<B>(kind) }
    }

    pub(super) const fn naming<B: Bundle>(kind: CommandKind) -> Self {
        let names_view_data = B::PART_TRAITS.has(Traits::VIEW);
        Self { kind, parts: visit_parts::<B>, is_copy: true, names_view_data, ..Self::OPAQUE }
    }

    pub(super) const fn confined(self) -> Self {
        Self { is_confined: true, ..self }
    }
}

fn visit_parts<B: Bundle>(mut visit: VisitPart<'_>) {
    B::visit_parts(0, &mut visit);
}
