//! Which entities a write group lets through. Each case runs as a `QueryDesc` and as a typed query.
//!
//! `A(W)` declares a member `A` of the group of `W`. An entity is a word with a letter for each component, in lower
//! case if that is off. A query is a list of `QueryDesc` methods, `grouped` if it filters by write group, and `|`
//! unites two. The result lists the entities that match.

use std::collections::BTreeSet;

use ecs_core::prelude::*;

type Adder = (&'static str, fn(&mut World, Entity), fn(&mut World, Entity));

fn populate(world: &mut World, entities: &str, adders: &[Adder]) -> Vec<Entity> {
    let spawn = |word: &str| {
        let entity = world.spawn(());
        for letter in word.chars() {
            let (_, insert, switch_off) =
                adders.iter().find(|(name, ..)| name.contains(letter.to_ascii_uppercase())).unwrap();
            insert(world, entity);
            if letter.is_lowercase() {
                switch_off(world, entity);
            }
        }
        entity
    };
    entities.split(' ').map(spawn).collect()
}

macro_rules! data {
    (write $T:ty) => { &mut $T };
    (read $T:ty) => { &$T };
    (any_write $T:ty) => { Option<&mut $T> };
    (any_read $T:ty) => { Option<&$T> };
    ($filter:ident $T:ty) => { () };
}

macro_rules! filter {
    (grouped) => { FilterWriteGroup };
    (without $T:ty) => { Without<$T> };
    (off $T:ty) => { Off<$T> };
    (present $T:ty) => { Present<$T> };
    (absent $T:ty) => { Absent<$T> };
    ($other:ident $($T:ty)?) => { () };
}

fn grouped() -> QueryDesc {
    QueryDesc::new().filter_write_group()
}

fn plain() -> QueryDesc {
    QueryDesc::new()
}

macro_rules! cases {
    (
        mod $module:ident: $($C:ident $(($($target:ident),+))? $(= $option:ident)?),+;
        $($name:ident: $entities:literal,
            $($mode:ident[$($all:ident $T:ident),* $(; $($any:ident $U:ident),+)?])|+ => $expected:expr;)+
    ) => {
        mod $module {
            use super::*;

            $(#[derive(Component)] $(#[write_group($($target),+)])? $(#[component($option)])? struct $C;)+

            const ADDERS: &[Adder] = &[$((
                stringify!($C),
                |world, entity| world.insert(entity, $C).unwrap(),
                |world, entity| world.set_enabled::<$C>(entity, false).unwrap(),
            )),+];

            $(#[test]
            fn $name() {
                let descriptions = [$($mode()$(.$all::<$T>())* $($(.$any::<$U>())+)?),+];
                let description = descriptions.into_iter().reduce(QueryDesc::or).unwrap();
                let typed = |world: &mut World| {
                    let mut found = BTreeSet::new();
                    $(found.extend(
                        world.query_filtered_mut::<
                            (Entity, $(data!($all $T),)* $($(data!($any $U),)+)?),
                            (filter!($mode), $(filter!($all $T),)* $(Or<($(With<$U>,)+)>,)?),
                        >().into_iter().map(|item| item.0),
                    );)+
                    found
                };
                check($entities, ADDERS, &description, typed, &$expected);
            })+
        }
    };
}

fn check(
    entities: &str,
    adders: &[Adder],
    description: &QueryDesc,
    typed: fn(&mut World) -> BTreeSet<Entity>,
    expected: &[usize],
) {
    for query_comes_first in [false, true] {
        let mut world = World::with_threads(1);
        if query_comes_first {
            assert!(world.matching(description).unwrap().is_empty() && typed(&mut world).is_empty());
        }
        let spawned = populate(&mut world, entities, adders);
        let expected: Vec<Entity> = expected.iter().map(|&index| spawned[index]).collect();
        let mut described = world.matching(description).unwrap();
        described.sort();
        assert_eq!(described, expected, "as a QueryDesc");
        assert_eq!(Vec::from_iter(typed(&mut world)), expected, "as a typed query");
    }
}

cases! {
    mod nested_targets: W, V(W), A(W, V), B(W, V), C(W, V);
    one_unnamed_member_is_enough_to_exclude: "WAB WABC", grouped[write W, read A, read B] => [0];
    members_that_are_read_are_required: "WAB WABC", grouped[write W, read A, read B, read C] => [1];
    optional_write_excludes_too: "WAB WABC", grouped[; any_write W, any_read A, any_read B] => [0];
    without_excludes_its_member: "WAB WABC", grouped[without C; any_write W, any_read A, any_read B] => [0];
    reading_a_target_admits_its_members: "WVAB WVABC", grouped[write W, read V] => [0, 1];
    reading_a_member_admits_no_other: "WVAB WVABC", grouped[write W, read A] => [];
}

cases! {
    mod one_member: W, A(W), X, P;
    member_takes_its_entity_out: "W WA", grouped[write W] => [0];
    writer_of_another_type_ignores_the_group: "X XA XWA", grouped[write X] => [0, 1, 2];
    optional_read_brings_no_exclusions: "W X XA WA A", grouped[; any_read W, any_read X] => [0, 1, 2, 3];
    member_excludes_beside_a_plain_without: "WX WXP WXA WA", grouped[write W, read X, without P] => [0];
}

cases! {
    mod two_members: W, A(W), B(W), X, Y;
    only_the_entity_with_just_the_named_member_matches: "WA WB WAB", grouped[write W, read B] => [1];
    members_mean_nothing_without_the_filter: "WA WB WAB", plain[write W, read B] => [1, 2];
    without_does_the_same_for_known_members: "WA WB WAB", plain[write W, read B, without A] => [1];
    writer_that_names_no_member_gets_bare_targets: "W WA WB WAB", grouped[write W] => [0];
    reader_of_a_target_gets_every_entity: "W WA WB WAB", grouped[read W] => [0, 1, 2, 3];
    reader_that_names_a_member_ignores_the_others: "W WA WB WAB", grouped[read W, read B] => [2, 3];
    outsiders_change_nothing: "WAX WAXY WABX", grouped[write W, read A] => [0, 1];
    either_or_admits_each_mix_of_its_members: "W WA WB WAB", grouped[write W; any_read A, any_read B] => [1, 2, 3];
    excluded_target_brings_no_exclusions: "X XA XW XAB", grouped[write X, without W] => [0, 1, 3];
    each_side_of_a_union_excludes_for_itself:
        "W WA WB WAB", grouped[write W, read A] | grouped[write W, read B] => [1, 2];
    each_side_of_a_union_has_its_own_option:
        "W WA WB WAB", grouped[write W, read A] | plain[write W, read B] => [1, 2, 3];
    written_member_is_admitted: "W WA WB WAB", grouped[write W, write A] => [1];
    optionally_written_member_is_admitted: "W WA WB WAB", grouped[write W; any_write A, any_read B] => [1, 2, 3];
}

cases! {
    mod three_members: W, A(W), B(W), C(W);
    new_member_can_admit_the_old_ones: "WC WCA WCAB WA", grouped[write W, read C; any_read A, any_read B] => [1, 2];
    new_member_alone_excludes_the_old_ones: "WC WCA WCB WA", grouped[write W, read C] => [0];
}

cases! {
    mod chain: W, A(W), B(A);
    member_of_a_member_does_not_exclude: "W WA WB WAB", grouped[write W] => [0, 2];
    target_of_a_written_member_does_not_exclude: "A AW AB AWB", grouped[write A] => [0, 1];
}

cases! {
    mod shortcut: W, A(W), B(A, W), X;
    reading_a_member_does_not_admit_its_target: "WB WAB", grouped[write W, read B] => [0];
    optional_read_admits_members_where_it_is_missing:
        "WX WXB WAB WB", grouped[write W; any_read A, any_read X] => [0, 1, 2];
}

cases! {
    mod ladder: W, A(W), B(A, W), C(B, W);
    without_stops_tolerance_from_spreading: "WA WAB WAC", grouped[write W, read A, without B] => [0];
}

cases! {
    mod two_targets: W, V, A(W, V);
    member_excludes_from_its_first_target: "W WA WVA WV", grouped[write W] => [0, 3];
    member_excludes_from_its_second_target: "V VA WVA WV", grouped[write V] => [0, 3];
}

cases! {
    mod separate_groups: W, V, A(W), B(V);
    each_written_target_adds_exclusions: "WV WVA WVB WVAB", grouped[write W, write V] => [0];
}

cases! {
    mod mutual_members: W, A(B, W), B(A, W), C(W);
    members_may_name_each_other: "WA WAB WAC", grouped[write W, read A] => [0, 1];
}

cases! {
    mod all_enableable: W = enableable, A(W) = enableable;
    member_excludes_only_while_on: "W w A a WA wA Wa wa", grouped[write W] => [0, 6];
    writing_an_off_target_excludes: "W w A a WA wA Wa wa", grouped[write W, off W] => [1, 7];
    writing_a_target_in_either_state_excludes: "W w A a WA wA Wa wa", grouped[write W, present W] => [0, 1, 6, 7];
}

cases! {
    mod enableable_member: W, A(W) = enableable;
    present_admits_a_member_on_or_off: "W WA Wa", grouped[write W, read A, present A] => [1, 2];
    absent_excludes_a_member_on_or_off: "W WA Wa", grouped[write W, absent A] => [0];
}

cases! {
    mod own_member: W(W);
    target_in_its_own_group_admits_itself: "W", grouped[write W] => [0];
}

cases! {
    mod written_link: W(V), V, A(W);
    tolerance_does_not_pass_through_a_written_type: "WV WVA", grouped[write W, read V] => [0];
}
