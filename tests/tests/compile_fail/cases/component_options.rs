// Options of components and relationships that cannot work together.
use ecs_core::hierarchy::Propagate;
use ecs_core::prelude::*;
use ecs_core::relationship::{Link, Links};

#[derive(Component, Default)] struct Position(f32);
#[derive(Component)] struct Speed(f32);
#[derive(Component)] #[component(sparse)] struct Buff(f32);
#[derive(Component)] #[relationship] struct Chases(Entity);
#[derive(Link)] struct Likes;

#[derive(Component)] #[component(sparse, enableable)] struct Switch; //~ [sparse] no column to keep the bit in
#[derive(Component, PartialEq)] #[component(sparse, shared)] struct Side; //~ [sparse] decides its entity's table
#[derive(Component)] #[component(sparse)] #[write_group(Position)] struct Pin; //~ [sparse] make it `enableable` instead
#[derive(Component)] #[write_group(Buff)] struct Curse; //~ [Component] drop `sparse`
impl ecs_core::EnableableComponent for Buff {} //~ [ecs_core::EnableableComponent] no column to keep an enabled bit in

#[derive(Component)] #[require] struct Nothing; //~ [#[require]] name the components
#[derive(Component, Default)] #[require(Itself)] struct Itself; //~ [Itself)] cannot require itself
#[derive(Component)] #[require(Position, Position)] struct Twice; //~ [Position)] keep one
#[derive(Component)] #[require(Speed)] struct NoDefault; //~ [Speed] Default
#[derive(Component)] #[require(Speed = Position(0.0))] struct WrongValue; //~ [Position(] E0308
#[derive(Component)] #[require(Chases = Chases(Entity::DANGLING))] struct Hunter; //~ [Component] spawn it beside the component
#[derive(Component, Default)] #[require(Egg)] struct Hen; //~ [Component] E0391 | Hen | Egg
#[derive(Component, Default)] #[require(Hen)] struct Egg;

#[derive(Component)] #[relationship] struct Between(Entity, Entity); //~ [relationship] mark that field `#[target]`
#[derive(Component)] #[relationship] struct Number(u32); //~ [u32] E0308
#[derive(Component)] #[relationship(weak)] struct Weak(Entity); //~ [weak] unknown option `weak` | `cascade`
#[derive(Component)] #[relationship] #[component(enableable)] struct Paused(Entity); //~ [enableable] insert and remove it
#[derive(Component, PartialEq)] #[relationship] #[component(shared)] struct Squad(Entity); //~ [shared] a table for each target
#[derive(Component)] #[relationship] #[component(cleanup)] struct Grave(Entity); //~ [cleanup] keep the id in a plain one
#[derive(Link)] #[relationship(part)] struct Shares; //~ [part] unknown option `part`

#[system(for_each)] fn retarget(_: &mut Chases) {} //~ [Chases] insert
#[system(for_each)] fn relink(_: &mut Links<Likes>) {} //~ [Links] insert

fn walk_a_cycle(world: &mut World) {
    #[system] fn walk(mut walk: Propagate<&Speed, Position, Chases>) { walk.run(|_, _| Position(0.0)) } //~ [run] `#[relationship(acyclic)]`
    world.relations::<Position>(); //~ [Position] is not a relationship
    world.link(Entity::DANGLING, Entity::DANGLING, Chases(Entity::DANGLING)); //~ [Chases(] inserted and removed instead
}

#[derive(Component, Default)] #[component(view)] struct Sprite;
#[derive(Component)] #[require(Sprite)] struct Ship; //~ [Component] a game component cannot require view data
#[derive(Component)] #[component(view)] #[require(Position)] struct Trail; //~ [Component] mark both `view`
#[derive(Component)] #[component(view, enableable)] struct Blink; //~ [view] remove and insert it
#[derive(Component)] #[component(view, cleanup)] struct Voice; //~ [view] keeps an entity alive
#[derive(Component)] #[component(view, on_add = |_| ())] struct Mesh; //~ [view] those can change the game
#[derive(Component)] #[component(view)] #[relationship] struct Aims(Entity); //~ [view] links can despawn entities
