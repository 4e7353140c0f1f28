//! The tutorial's blocks make one program, so they are compiled as an example and not one by one.

#[test]
fn the_tutorial_builds_the_meteors_example() {
    let page = include_str!("../../docs/tutorial.md");
    let blocks = page.split("```rust").skip(1).filter_map(|rest| rest.split("```").next());
    let example = include_str!("../examples/meteors.rs").lines().skip(1);
    assert_eq!(blocks.flat_map(str::lines).collect::<Vec<_>>(), example.collect::<Vec<_>>());
}
