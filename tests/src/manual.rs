//! Compiles and runs the Rust snippets of the manual as doctests.

macro_rules! page {
    ($name:ident, $path:literal) => {
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    };
}

// One line a page, in the form `page!(queries, "docs/queries.md");`.
page!(events, "docs/events.md");
page!(random, "docs/random.md");
page!(dependencies, "docs/dependencies.md");
page!(hierarchy, "docs/hierarchy.md");
page!(relationships, "docs/relationships.md");
page!(prefabs, "docs/prefabs.md");
page!(parallel_loops, "docs/parallel-loops.md");
page!(systems, "docs/systems.md");
page!(schedules, "docs/schedules.md");
page!(states, "docs/states.md");
page!(plugins, "docs/plugins.md");
page!(tasks, "docs/tasks.md");
page!(scenes, "docs/scenes.md");
page!(entities, "docs/entities.md");
page!(components, "docs/components.md");
page!(queries, "docs/queries.md");
page!(changes, "docs/changes.md");
page!(write_groups, "docs/write-groups.md");
page!(commands, "docs/commands.md");
page!(macros, "docs/macros.md");
page!(rollback, "docs/rollback.md");
page!(views, "docs/views.md");
page!(saves, "docs/saves.md");
page!(testing, "docs/testing.md");
page!(debugging, "docs/debugging.md");
page!(inspect, "docs/inspect.md");
page!(readme, "README.md");
