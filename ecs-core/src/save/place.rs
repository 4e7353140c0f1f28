//! Where a part lies inside a value.

use std::fmt;

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    /// Into a field or a variant.
    Name(&'a str),
    /// Into a tuple or an array.
    Index(usize),
    /// Into any element of a sequence, or any value of a map.
    Element,
}

impl Step<'_> {
    /// Into any key of a map.
    pub(super) const KEY: Self = Self::Name("key");
}

/// The steps from the root, as a list on the stack. It shows as `items.*.weight`.
#[derive(Clone, Copy, Default)]
pub(super) struct Place<'a>(Option<&'a Link<'a>>);

pub(super) struct Link<'a>(Place<'a>, Step<'a>);

impl<'a> Place<'a> {
    #[inline(always)]
    pub(super) fn then(self, step: Step<'a>) -> Link<'a> {
        Link(self, step)
    }

    /// The last step comes first.
    pub(super) fn steps(self) -> impl Iterator<Item = Step<'a>> {
        std::iter::successors(self.0, |link| link.0.0).map(|link| link.1)
    }

    /// Likewise, with `*` for any index or element.
    pub(super) fn names(self) -> impl Iterator<Item = &'a str> {
        self.steps().map(|step| if let Step::Name(name) = step { name } else { "*" })
    }
}

impl Link<'_> {
    #[inline(always)]
    pub(super) fn place(&self) -> Place<'_> {
        Place(Some(self))
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Link(before, step)) = self.0 else { return Ok(()) };
        if before.0.is_some() {
            before.fmt(f)?;
            f.write_str(".")?;
        }
        step.fmt(f)
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Index(index) => index.fmt(f),
            Self::Element => f.write_str("*"),
        }
    }
}
