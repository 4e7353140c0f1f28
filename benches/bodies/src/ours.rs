//! The bodies as `for_each` systems, over ordinary components and over split ones.

use bench_harness::Case;
use ecs_core::prelude::*;

use crate::bodies::{Body, Words};
use crate::store::{Store, case, rows};

macro_rules! kind {
    ($module:ident, $name:expr, $(#[$attribute:meta])*) => {
        mod $module {
            use super::*;

            #[derive(Component, Clone, Copy)]
            $(#[$attribute])*
            struct Written<T: Words>(T);

            #[derive(Component, Clone, Copy)]
            $(#[$attribute])*
            struct Read<T: Words>(T);

            #[system(for_each)]
            fn run<B: Body>(written: &mut Written<B::Written>, read: &Read<B::Read>) {
                B::run(&mut written.0, &read.0);
            }

            struct Game(World, Schedule);

            impl<B: Body> Store<B> for Game {
                fn pass(&mut self) {
                    self.1.run(&mut self.0).unwrap();
                }

                fn visit(&mut self, visit: &mut dyn FnMut(&mut B::Written)) {
                    self.0.query_mut::<CopiedMut<Written<B::Written>>>().for_each(|mut value| visit(&mut value.0));
                }
            }

            pub(super) fn game<B: Body>() -> Case {
                let mut game = Game(World::with_threads(1), Schedule::new());
                game.0.spawn_batch(rows::<B>().into_iter().map(|(written, read)| (Written(written), Read(read))));
                game.1.add(run::<B>);
                case::<B>($name, game)
            }
        }
    };
}
kind!(ordinary, crate::ORDINARY,);
kind!(split, crate::SPLIT, #[component(split)]);

pub fn cases<B: Body>() -> [Case; 2] {
    [ordinary::game::<B>(), split::game::<B>()]
}
