//! The code that reads and writes one type, with the type erased.

use std::any::{Any, TypeId};
use std::sync::Arc;

use super::input::Input;
use super::payload::{Description, Fault, List};
use crate::component::ComponentInfo;
use crate::event::QueueHeader;
use crate::storage::{BoxedResource, RawSlice, RawVec, ResourceRef};
use crate::world::QueueType;

pub(super) type Encode = fn(&dyn Any, &mut List<'_>, &mut Description) -> Result<(), Fault>;

/// Fills an `Option` of the type with the next value.
pub(super) type Decode = Arc<dyn Fn(&mut Input<'_>, &mut dyn Any) -> Result<(), Fault> + Send + Sync>;

/// One type, and the parts that it may play.
#[derive(Clone)]
pub(super) struct SavedType {
    pub(super) id: TypeId,
    pub(super) name: Arc<str>,
    pub(super) encode: Encode,
    pub(super) component: Option<AsComponent>,
    pub(super) resource: Option<AsResource>,
    pub(super) event: Option<AsEvent>,
    pub(super) local: Option<AsLocal>,
    pub(super) is_point: bool,
}

impl SavedType {
    pub(super) fn new(id: TypeId, name: Arc<str>, encode: Encode) -> Self {
        Self { id, name, encode, component: None, resource: None, event: None, local: None, is_point: false }
    }
}

#[derive(Clone, Copy)]
pub(super) struct AsComponent {
    pub(super) info: &'static ComponentInfo,
    /// Adds the values in these rows to the list.
    pub(super) write: fn(RawSlice<'_>, &[usize], &mut List<'_>, &mut Description) -> Result<(), Fault>,
    /// Adds them to an empty list of this component.
    pub(super) read: fn(&mut Source<'_>, &mut RawVec) -> Result<(), Fault>,
}

#[derive(Clone, Copy)]
pub(super) struct AsResource {
    pub(super) value: for<'a> fn(ResourceRef<'a>) -> &'a dyn Any,
    pub(super) read: fn(&mut Source<'_>) -> Result<BoxedResource, Fault>,
}

#[derive(Clone, Copy)]
pub(super) struct AsEvent {
    pub(super) queue: &'static QueueType,
    pub(super) split: for<'a> fn(ResourceRef<'a>) -> (&'a QueueHeader, Vec<&'a dyn Any>),
    pub(super) read: fn(QueueHeader, &mut Source<'_>) -> Result<BoxedResource, Fault>,
}

#[derive(Clone, Copy)]
pub(super) struct AsLocal {
    pub(super) value: fn(&(dyn Any + Send)) -> Option<&dyn Any>,
    pub(super) read: fn(&mut Source<'_>) -> Result<Box<dyn Any + Send>, Fault>,
}

/// Values under one name, on their way to the type that the name means today.
pub(super) struct Source<'a> {
    pub(super) input: Input<'a>,
    pub(super) decode: Decoder<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct Decoder<'a> {
    pub(super) call: &'a Decode,
    /// Whether the name is the type's own, and so means no migration.
    pub(super) is_own: bool,
}

impl Source<'_> {
    pub(super) fn next<T: 'static>(&mut self) -> Result<T, Fault> {
        let mut value = None::<T>;
        (self.decode.call)(&mut self.input, &mut value)?;
        Ok(value.expect("a decoder gives a value or a fault"))
    }

    pub(super) fn each<T: 'static>(&mut self, mut take: impl FnMut(T)) -> Result<(), Fault> {
        while self.input.has_more() {
            take(self.next()?);
        }
        Ok(())
    }
}

pub(super) fn write_nothing(
    _: RawSlice<'_>,
    rows: &[usize],
    list: &mut List<'_>,
    description: &mut Description,
) -> Result<(), Fault> {
    rows.iter().try_for_each(|_| list.push(&(), description))
}

pub(super) fn encode_nothing(_: &dyn Any, list: &mut List<'_>, description: &mut Description) -> Result<(), Fault> {
    list.push(&(), description)
}

pub(super) fn decoder<T: 'static>(read: impl Fn(&mut Input<'_>) -> Result<T, Fault> + Send + Sync + 'static) -> Decode {
    Arc::new(move |input, slot| {
        *slot.downcast_mut().expect("a name is looked up together with its type") = Some(read(input)?);
        Ok(())
    })
}
