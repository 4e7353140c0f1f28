//! Frames from end to end: matching, order, dependencies, threads, commands and failure.

mod changes;
mod commands;
mod crowds;
mod dependencies;
mod failures;
mod groups;
mod nesting;
mod ordering;
mod placeholders;
mod queries;
mod reports;
mod threads;
mod time;
mod write_group_cases;
mod write_groups;
