//! The proof that two queries are apart, against trying them on every archetype of five components.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::description::Use;
use super::row_test::Match;
use super::{Description, FilterExpr, QueryBuilder, find_conflict};
use crate::component::{Bundle, Claim, ComponentInfo, Disabled, PrecedenceRules, Rule};
use crate::storage::{Selection, Storage, Table, Version};

#[derive(ecs_macros::Component, Clone)]
struct Target;
#[derive(ecs_macros::Component, Clone)]
#[write_group(Target)]
struct Member;
#[derive(ecs_macros::Component, Clone)]
#[write_group(Target, Member)]
struct Nested;
#[derive(ecs_macros::Component, Clone)]
#[component(enableable)]
#[write_group(Target)]
struct Switch;

const COMPONENTS: &[&ComponentInfo] = &[
    ComponentInfo::of::<Target>(),
    ComponentInfo::of::<Member>(),
    ComponentInfo::of::<Nested>(),
    ComponentInfo::of::<Switch>(),
    ComponentInfo::of::<Disabled>(),
];

fn every_archetype() -> Storage {
    fn add(storage: &mut Storage, entity: crate::entity::Entity, wanted: bool, part: impl Bundle) {
        if wanted {
            storage.insert(Selection::Row(storage.locate(entity).unwrap()), &mut Some(part), Version::FIRST);
        }
    }
    let mut storage = Storage::new();
    for bits in 0..32 {
        let entity = storage.spawn(&mut Some(()), Version::FIRST);
        add(&mut storage, entity, bits & 1 != 0, Target);
        add(&mut storage, entity, bits & 2 != 0, Member);
        add(&mut storage, entity, bits & 4 != 0, Nested);
        add(&mut storage, entity, bits & 8 != 0, Switch);
        add(&mut storage, entity, bits & 16 != 0, Disabled);
    }
    storage
}

fn filter() -> impl Strategy<Value = FilterExpr> {
    let leaf = prop_oneof![
        3 => select(COMPONENTS).prop_map(FilterExpr::On),
        4 => select(COMPONENTS).prop_map(FilterExpr::NotOn),
        1 => select(COMPONENTS).prop_map(FilterExpr::Present),
        1 => select(COMPONENTS).prop_map(FilterExpr::Absent),
        1 => Just(FilterExpr::Off(ComponentInfo::of::<Switch>())),
        3 => Just(FilterExpr::NoOverride),
    ];
    leaf.prop_recursive(3, 8, 3, |inner| {
        let parts = || proptest::collection::vec(inner.clone(), 1..4);
        prop_oneof![2 => parts().prop_map(FilterExpr::All), 1 => parts().prop_map(FilterExpr::Any)]
    })
}

fn query() -> impl Strategy<Value = Description> {
    let component = prop_oneof![Just(COMPONENTS[0]), select(COMPONENTS)];
    let term = (component, select(&[Use::Read, Use::Write, Use::Write, Use::Presence][..]), any::<bool>());
    (proptest::collection::vec(term, 1..3), filter()).prop_map(|(terms, filter)| {
        let mut builder = QueryBuilder::default();
        for (component, usage, is_required) in terms {
            builder.fetch(component, usage);
            builder.required.extend(is_required.then_some(FilterExpr::On(component)));
        }
        Description {
            name: "random",
            targets: Vec::new(),
            terms: builder.terms.clone(),
            branches: [builder.finish(filter)].into(),
        }
    })
}

fn rules() -> impl Strategy<Value = PrecedenceRules> {
    let member = || select(&COMPONENTS[1..4]);
    let rule = (member(), proptest::option::of(member()), select(&[Claim::Wins, Claim::Shares][..]));
    proptest::collection::vec(rule, 0..3).prop_map(|list| {
        let mut rules = PrecedenceRules::NONE;
        list.into_iter().for_each(|(member, other, claim)| rules.set(Rule { member, other, claim }));
        rules
    })
}

fn clash_in(table: &Table, first: &Description, second: &Description, rules: &PrecedenceRules) -> bool {
    let uses = |query: &Description, component, usage| {
        query.terms.iter().any(|term| term.component == component && term.usage == usage)
    };
    let disturbs = |writer, other, component| {
        uses(writer, component, Use::Write) && (uses(other, component, Use::Read) || uses(other, component, Use::Write))
    };
    [first, second].iter().all(|query| !matches!(Match::of(query, table, rules), Match::None))
        && table.components().any(|component| disturbs(first, second, component) || disturbs(second, first, component))
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn queries_conflict_exactly_if_some_table_lets_them_clash(first in query(), second in query(), rules in rules()) {
        let can_clash = every_archetype().tables().as_slice().iter().any(|table| clash_in(table, &first, &second, &rules));
        prop_assert_eq!(find_conflict(&first, &second, &rules).is_some(), can_clash);
    }
}
