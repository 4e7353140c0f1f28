// Misuses of the derives.
use ecs_core::prelude::*;

#[derive(Component)] struct Position(f32);
#[derive(Component, PartialEq)] #[component(shared)] struct Team(u8);
#[derive(Resource)] struct Score(u32);
struct Underived;

#[derive(Component)] #[component(dense)] struct UnknownOption; //~ [dense] unknown option `dense` | `enableable`
#[derive(Component)] #[component] struct NoOptions; //~ [component]] #[component(..
#[derive(Component)] #[component(cleanup, cleanup)] struct Twice; //~ [cleanup)] remove one
#[derive(Component, PartialEq)] #[component(shared, enableable)] struct SharedBit; //~ [enableable] put the bit on a tag
#[derive(Component)] #[component(shared)] struct Incomparable; //~ [shared] PartialEq
#[derive(Component)] #[component(clone)] struct Unique; //~ [clone] Clone
#[derive(Component)] #[component(on_add = no_hook)] struct BadHook; //~ [no_hook] Hook
#[derive(Component)] #[write_group] struct NoTarget; //~ [#[write_group]] `#[write_group(Position)]`
#[derive(Component)] #[write_group(Position, Underived)] struct BadTarget; //~ [Underived] add `#[derive(Component)]`
struct ByHand; impl Component for ByHand { type Storage = ecs_core::__private::InTable; } //~ [impl] E0200
#[derive(Component)] struct NoEntities(#[entities] Underived); //~ [Underived] MapEntities
#[derive(Component)] #[repr(C, packed)] struct Packed(#[entities] Entity); //~ [Entity] use a plain struct
#[derive(Component)] #[entities] struct Misplaced(Entity); //~ [#[entities]] on a field
#[derive(Component)] struct OptionOnField(#[component(enableable)] u8); //~ [#[component] above the type
#[derive(Resource)] #[resource(shared)] struct UnknownResourceOption; //~ [shared] unknown option `shared`

fn no_hook() {}

#[derive(Bundle)] enum Either { Left(Position) } //~ [Either] use `#[derive(Component)]`
#[derive(Bundle)] struct Loose { position: Position, other: Underived } //~ [Underived] add `#[derive(Component)]`
#[derive(Bundle)] struct Repeats { first: Position, second: Position } //~ [Position }] leave one out
#[derive(Bundle)] #[repr(C, packed)] struct Tight(Position); //~ [Tight] remove `#[repr(packed)]`
#[derive(Bundle)] struct Dropping(Position); //~ [Dropping] CannotImplementDrop
impl Drop for Dropping { fn drop(&mut self) {} }

#[derive(SystemGroup)] #[system_group(first, last)] struct BothEnds; //~ [last] keep one
#[derive(SystemGroup)] #[system_group(after = Underived)] struct AfterNothing; //~ [Underived] `#[derive(SystemGroup)]`
#[derive(PlaybackPoint)] #[playback_point(early)] struct Early; //~ [early] unknown option `early`

#[derive(SystemParam)] enum Choice<'w> { Only(Res<'w, Score>) } //~ [Choice] only a struct
#[derive(SystemParam)] struct TwoLifetimes<'w, 's>(Res<'w, Score>, Local<'s, u8>); //~ ['s>] use the first throughout
#[derive(SystemParam)] struct BareField<'w> { score: Res<'w, Score>, position: Position } //~ [Position] cannot take `Position`
#[derive(SystemParam)] struct BadQuery<'w>(Query<'w, &'w Underived>); //~ [Query] add `#[derive(Component)]`
#[derive(SystemParam)] struct Player<'w>(Single<'w, &'w Position>); //~ ['w Position] write `'static` here
#[derive(SystemParam)] struct SharedQuery<'w>(Query<'w, &'w mut Team>); //~ [Team] insert a new value

#[derive(QueryData)] struct Unmarked<'w> { position: &'w mut Position } //~ [&'w mut] add `#[query_data(mutable)]`
#[derive(QueryData)] struct UnmarkedOuter<'w> { inner: Marked<'w> } //~ [Marked] add `#[query_data(mutable)]`
#[derive(QueryData)] #[query_data(mutable)] struct Marked<'w> { position: &'w mut Position }
#[derive(QueryData)] #[query_data(mutable)] struct Aliased<'w>(&'w mut Position, &'w Position); //~ [&'w Position] taken twice
#[derive(QueryData)] #[query_data(mutable)] struct WritesShared<'w>(&'w mut Team); //~ [Team] insert a new value
#[derive(QueryData)] #[query_data(mutible)] struct Misspelt<'w> { position: &'w mut Position } //~ [mutible] `mutable`
#[derive(QueryData)] struct ByValue { entity: Entity, position: Position } //~ [Position] cannot fetch `Position` | `&T`
#[derive(QueryData)] #[query_data(mutable)] struct NoComponent<'w>(&'w mut Underived); //~ [&'w mut] `#[derive(Component)]`
#[derive(QueryData)] struct WithHas { entity: Entity, placed: Has<Position> } //~ [Has<] `Option<&T>`
#[derive(QueryData)] struct Forever(&'static Position); //~ ['static] give the struct a lifetime

#[derive(Resource)] struct ThreadBoundResource(std::cell::Cell<u8>); //~ [ThreadBoundResource] Sync

// A refused type causes no further errors where it is used.
#[system] fn uses(_: Query<(&UnknownOption, &NoTarget, Unmarked, ByValue)>, _: TwoLifetimes, _: BareField) {}
#[system] fn uses_fields(query: Query<Unmarked>) { query.iter().for_each(|data| _ = data.position); }
fn spawn(world: &mut World) { world.spawn((Either::Left(Position(0.0)), Twice)); }
fn spawn_underived(world: &mut World) { world.spawn(Underived); } //~ [Underived] add `#[derive(Component)]`
