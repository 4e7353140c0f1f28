// A field is judged by its type, however that is spelled.
#![forbid(unsafe_code)]
use ecs_core::{QueryData as Data, prelude::*};

#[derive(Component)] struct Position(f32);
#[derive(Resource)] struct Score(u32);

trait Pick: 'static { type Field<'w>; }
struct Reads;
impl Pick for Reads { type Field<'w> = &'w Position; }

// Outside the struct, the macro's `P` means this alias.
type P = Reads;
macro_rules! picked { ($life:lifetime) => { <P as Pick>::Field<$life> }; }

#[derive(QueryData)]
struct HiddenParameter<'w, P: Pick> where P::Field<'static>: for<'a> Data<Item<'a> = P::Field<'a>> {
    field: picked!('w), //~ [picked] add `#[query_data(mutable)]`
}

macro_rules! by_lifetime {
    ('static, $read:ty, $write:ty) => { $read };
    ($life:lifetime, $read:ty, $write:ty) => { $write };
}

#[derive(QueryData)] struct Fickle<'w>(by_lifetime!('w, &'w Position, &'w mut Position)); //~ [by_lifetime] add `#[query_data(mutable)]`
#[derive(SystemParam)] struct FickleParam<'w>(by_lifetime!('w, Res<'w, Score>, ResMut<'w, Score>));
fn writing(_: FickleParam) -> bool { true }
#[system(run_if = writing)] fn conditional() {} //~ [writing)] `Res`

type Writing<'w, T> = &'w mut T;
#[derive(QueryData)] struct Generic<'w, T: Component>(Writing<'w, T>); //~ [Writing] add `#[query_data(mutable)]`
#[derive(Bundle)] struct UnknownPart(Misspelt); //~ [Misspelt] E04

macro_rules! with_layout { ($layout:meta, $($item:tt)*) => { #[derive(Bundle)] #[repr($layout)] $($item)* }; }
with_layout!(packed(2), struct Tight(Position);); //~ [Tight] remove `#[repr(packed)]`
#[derive(Bundle)] struct GenericDrop<T>(T); //~ [GenericDrop] CannotImplementDrop
impl<T> Drop for GenericDrop<T> { fn drop(&mut self) {} }
