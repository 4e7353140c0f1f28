//! Frames from end to end: matching, order, dependencies, threads, commands and failure.

mod changes;
mod clashes;
mod commands;
mod crowds;
mod dependencies;
mod failures;
mod groups;
mod jobs;
mod nesting;
mod ordering;
mod placeholders;
mod queries;
mod reports;
mod skips;
mod threads;
mod time;
mod write_group_cases;
mod write_groups;
