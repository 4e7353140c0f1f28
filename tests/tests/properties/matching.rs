//! Random descriptions against the rules of write groups, applied to every possible entity of five components.

use ecs_core::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::seeded;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Unnamed,
    Read,
    Write,
    AnyRead,
    AnyWrite,
    With,
    Without,
    Present,
    Absent,
}
use Role::*;

const ROLES: &[Role] =
    &[Unnamed, Unnamed, Unnamed, Unnamed, Read, Write, Write, AnyRead, AnyWrite, With, Without, Present, Absent];

#[derive(Clone, Copy, PartialEq)]
enum State {
    Missing,
    On,
    Off,
}

/// One component, with its type erased.
struct Kind {
    info: &'static ComponentInfo,
    name_in: fn(QueryDesc, Role) -> QueryDesc,
    put_on: fn(&mut World, Entity, State),
}

fn kind<T: Component + Default>() -> Kind {
    Kind {
        info: ComponentInfo::of::<T>(),
        name_in: |description, role| match role {
            Unnamed => description,
            Read => description.read::<T>(),
            Write => description.write::<T>(),
            AnyRead => description.any_read::<T>(),
            AnyWrite => description.any_write::<T>(),
            With => description.with::<T>(),
            Without => description.without::<T>(),
            Present => description.present::<T>(),
            Absent => description.absent::<T>(),
        },
        put_on: |world, entity, state| {
            if state != State::Missing {
                world.insert(entity, T::default()).unwrap();
            }
            if state == State::Off {
                world.set_enabled::<T>(entity, false).unwrap();
            }
        },
    }
}

macro_rules! family {
    ($($C:ident $(($($target:ident),+))? $(= $option:ident)?),+) => {{
        $(#[derive(Component, Default)] $(#[write_group($($target),+)])? $(#[component($option)])? struct $C;)+
        [$(kind::<$C>()),+]
    }};
}

fn family(number: usize) -> [Kind; 5] {
    match number {
        0 => family!(A, B(A), C(A, B), D(A, C) = enableable, E(A, D)),
        1 => family!(A(E), B(A) = enableable, C(B, A), D(C), E(D, B)),
        _ => family!(A(A) = enableable, B, C(A, B, D), D(C, A) = enableable, E(B, C)),
    }
}

/// Works from the named types down to their members, which is the other way round than the real code.
fn excluded(kinds: &[Kind; 5], roles: [Role; 5]) -> Vec<usize> {
    let members = |target: usize| {
        (0..5).filter(move |&member| kinds[member].info.write_group_targets().any(|info| info == kinds[target].info))
    };
    let with_role = |wanted: &'static [Role]| (0..5).filter(move |&index| wanted.contains(&roles[index]));
    let mut tolerated = roles.map(|role| role != Unnamed);
    let mut spreading: Vec<usize> = with_role(&[Read, AnyRead, With, Present]).collect();
    while let Some(target) = spreading.pop() {
        spreading.extend(members(target).filter(|&member| !std::mem::replace(&mut tolerated[member], true)));
    }
    with_role(&[Write, AnyWrite]).flat_map(members).filter(|&member| !tolerated[member]).collect()
}

fn matches(kinds: &[Kind; 5], (roles, is_grouped): ([Role; 5], bool), states: [State; 5]) -> bool {
    let named = || roles.into_iter().zip(states);
    let alternatives = || named().filter(|(role, _)| [AnyRead, AnyWrite].contains(role));
    let is_overridden = || excluded(kinds, roles).into_iter().any(|member| states[member] == State::On);
    named().all(|(role, state)| match role {
        Read | Write | With => state == State::On,
        Without => state != State::On,
        Present => state != State::Missing,
        Absent => state == State::Missing,
        Unnamed | AnyRead | AnyWrite => true,
    }) && (alternatives().count() == 0 || alternatives().any(|(_, state)| state == State::On))
        && !(is_grouped && is_overridden())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn matching_agrees_with_brute_force(
        number in 0..3usize,
        union in vec((proptest::array::uniform5(select(ROLES)), proptest::bool::weighted(0.8)), 1..3),
    ) {
        let (kinds, mut world, mut expected) = (family(number), World::with_threads(1), Vec::new());
        let all_states = (0..3usize.pow(5)).map(|digits| {
            std::array::from_fn(|place| [State::Missing, State::On, State::Off][digits / 3usize.pow(place as u32) % 3])
        });
        let is_possible = |states: &[State; 5]| kinds.iter().zip(states).all(|(kind, state)| *state != State::Off || kind.info.is_enableable());
        for states in all_states.filter(is_possible) {
            let entity = world.spawn(());
            kinds.iter().zip(states).for_each(|(kind, state)| (kind.put_on)(&mut world, entity, state));
            expected.extend(union.iter().any(|&side| matches(&kinds, side, states)).then_some(entity));
        }

        let describe = |(roles, is_grouped): ([Role; 5], bool)| {
            let start = if is_grouped { QueryDesc::new().filter_write_group() } else { QueryDesc::new() };
            kinds.iter().zip(roles).fold(start, |description, (kind, role)| (kind.name_in)(description, role))
        };
        let mut found = world.matching(&union.into_iter().map(describe).reduce(QueryDesc::or).unwrap()).unwrap();
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}
