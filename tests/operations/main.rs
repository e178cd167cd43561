//! The module as an operator meets it: persistence, replication, memory, access and damage.
//!
//! The long forms are ignored tests with `soak` in their name. `SOAK_SECONDS` bounds those that
//! run for a time, and `--nocapture` shows their figures.

#[path = "../fixtures/generator/files.rs"]
mod files;
mod payload;
#[path = "../fixtures/generator/scenario.rs"]
mod scenario;
mod support;

mod access;
mod background;
mod backlog;
mod calendar;
mod changes;
mod collisions;
mod corrections;
mod damage;
mod deadlines;
mod exactly_once;
mod fixtures;
mod keyspace;
mod leaks;
mod maxmemory;
mod panics;
mod persistence;
mod replication;
mod scripting;
mod sharing;
mod signals;
mod sizes;
mod valgrind;
