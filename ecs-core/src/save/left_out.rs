//! Components that a world leaves out. A save treats each as a type with empty values.

use std::borrow::Cow;
use std::sync::Arc;

use disqualified::ShortName;

use super::SaveTypes;
use super::saved_type::{AsComponent, Decode, SavedType, Source, encode_nothing, write_nothing};
use super::types::{Found, LEFT_OUT, Meaning};
use crate::storage::RawVec;
use crate::util::portable_name::portable_name;
use crate::world::World;

impl SaveTypes {
    /// With the components that the world leaves out. A save notes only who has one, and a load gives it the stand-in.
    pub(super) fn with_left_out(&self, world: &World) -> Cow<'_, Self> {
        let mut types = Cow::Borrowed(self);
        let mut left_out: Vec<_> = world.copy_rules.left_out_components.values().collect();
        left_out.retain(|(info, _)| self.of_type(info.id).is_none_or(|saved| saved.component.is_none()));
        for (info, fill) in left_out.into_iter().cloned() {
            let decode: Decode = Arc::new(move |input, values| {
                input.next().map(|()| fill(values.downcast_mut().expect("it is given the list to fill")))
            });
            let read = |source: &mut Source<'_>, values: &mut RawVec| {
                while source.input.has_more() {
                    (source.decode.call)(&mut source.input, values)?;
                }
                Ok(())
            };
            let (types, mut name) = (types.to_mut(), format!("{LEFT_OUT}{}", portable_name(info.name())));
            // Two types can have one path.
            while types.names.contains_key(&*name) {
                name.push('\'');
            }
            let (id, name) = (info.id, Arc::<str>::from(name));
            let component = Some(AsComponent { info, write: write_nothing, read });
            types.names.insert(name.clone(), Meaning::LeftOut(id, decode));
            types.left_out.insert(id, SavedType { component, ..SavedType::new(id, name, encode_nothing) });
        }
        types
    }

    /// A program that does not leave such a component out, as a server without sprites, has no use for it.
    pub(super) fn find_moved_left_out(&self, path: &str) -> Found<'_> {
        let short = |path: &str| ShortName(path).to_string();
        let mut alike = self.left_out.values().filter(|saved| short(&saved.name[LEFT_OUT.len()..]) == short(path));
        match (alike.next(), alike.next()) {
            (Some(only), None) => self.find(&only.name),
            _ => Found::Discarded,
        }
    }
}
