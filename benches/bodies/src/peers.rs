//! The bodies in each peer, in a loop over whole columns wherever it hands those out.

use bench_harness::Case;
use bench_harness::columns::each2;

use crate::bodies::{Body, Words};
use crate::store::{ROWS, Store, case, rows};

/// A module for one peer: its components' attributes, its state, and how it makes that and calls `$each` on each row.
macro_rules! peer {
    (
        $name:ident, { $($import:item)* }, $(#[$attribute:meta])* $state:ty,
        new |$rows:ident| $new:block,
        run |$this:pat_param, $each:ident| $run:block
    ) => {
        mod $name {
            use super::*;
            $($import)*

            #[derive(Clone, Copy)]
            $(#[$attribute])*
            struct Written<T: Words>(T);

            #[derive(Clone, Copy)]
            $(#[$attribute])*
            struct Read<T: Words>(T);

            type W<B> = Written<<B as Body>::Written>;
            type R<B> = Read<<B as Body>::Read>;

            struct State<B: Body>($state, std::marker::PhantomData<B>);

            impl<B: Body> State<B> {
                #[inline(always)]
                fn each(&mut self, $each: impl Fn(&mut W<B>, &R<B>) + Copy) {
                    let $this = &mut self.0;
                    $run
                }
            }

            impl<B: Body> Store<B> for State<B> {
                fn pass(&mut self) {
                    self.each(|written, read| B::run(&mut written.0, &read.0));
                }

                fn visit(&mut self, visit: &mut dyn FnMut(&mut B::Written)) {
                    let visit = std::cell::RefCell::new(visit);
                    self.each(|written, _| visit.borrow_mut()(&mut written.0));
                }
            }

            pub(super) fn filled<B: Body>() -> Case {
                let $rows: Vec<_> = rows::<B>().into_iter().map(|(written, read)| (Written(written), Read(read))).collect();
                case::<B>(stringify!($name), State::<B>($new, std::marker::PhantomData))
            }
        }
    };
}

peer!(bevy, { use bevy_ecs::prelude::*; }, #[derive(Component)] (QueryState<(&'static mut W<B>, &'static R<B>)>, World),
new |rows| {
    let mut world = World::new();
    world.spawn_batch(rows);
    (world.query(), world)
},
run |(query, world), each| {
    for (mut written, read) in query.contiguous_iter_mut(world).unwrap() {
        each2(written.bypass_change_detection(), read, each);
    }
});

peer!(
    hecs,
    {
        use ::hecs::World;
    },
    World,
    new | rows | {
        let mut world = World::new();
        world.spawn_batch(rows).for_each(drop);
        world
    },
    run | world,
    each | {
        for table in world.archetypes() {
            if let (Some(mut written), Some(read)) = (table.get::<&mut W<B>>(), table.get::<&R<B>>()) {
                each2(&mut written, &read, each);
            }
        }
    }
);

peer!(
    legion,
    {
        use ::legion::{IntoQuery, Query, World};
    },
    (Query<(&'static mut W<B>, &'static R<B>)>, World),
    new | rows | {
        let mut world = World::default();
        world.extend(rows);
        (<(&mut W<B>, &R<B>)>::query(), world)
    },
    run | (query, world),
    each | {
        for chunk in query.iter_chunks_mut(world) {
            let (written, read) = chunk.into_components();
            each2(written, read, each);
        }
    }
);

peer!(
    shipyard,
    {
        use ::shipyard::{Component, IntoIter, View, ViewMut, World};
    },
    #[derive(Component)]
    World,
    new | rows | {
        let mut world = World::new();
        world.bulk_add_entity(rows).for_each(drop);
        world
    },
    run | world,
    each | {
        world.run(|mut written: ViewMut<W<B>>, read: View<R<B>>| {
            (&mut written, &read).iter().for_each(|(written, read)| each(written, read));
        });
    }
);

peer!(flecs, { use flecs_ecs::prelude::*; }, #[derive(Component)] (Query<(&'static mut W<B>, &'static R<B>)>, World),
new |rows| {
    let (world, (written, read)): (_, (Vec<_>, Vec<_>)) = (World::new(), rows.into_iter().unzip());
    world.entity_bulk(ROWS as u32).set(&written).set(&read).build();
    let query = world.query::<(&mut W<B>, &R<B>)>().set_cached().build();
    (query, world)
},
run |(query, _), each| {
    query.run(|mut tables| {
        while tables.next() {
            each2(tables.field_mut::<W<B>>(0).as_mut_slice(), tables.field::<R<B>>(1).as_slice(), each);
        }
    });
});

peer!(
    sky,
    {
        use sky_ecs::{PreparedQuery, World};
    },
    (PreparedQuery<(&'static mut W<B>, &'static R<B>)>, World),
    new | rows | {
        let mut world = World::new();
        world.spawn_batch(rows);
        (PreparedQuery::new(), world)
    },
    run | (query, world),
    each | {
        query.for_each_chunk(world, |written: &mut [W<B>], read: &[R<B>]| each2(written, read, each));
    }
);

pub fn cases<B: Body>() -> Vec<Case> {
    [
        bevy::filled::<B>,
        hecs::filled::<B>,
        legion::filled::<B>,
        shipyard::filled::<B>,
        flecs::filled::<B>,
        sky::filled::<B>,
    ]
    .map(|filled| filled())
    .into()
}
