//! Random tests against real servers, most of them held to a naive model of the commands.
//!
//! A failure prints its seed and its commands; `SEED=n` runs that seed alone, and
//! `SHRINK_SECONDS` bounds the search for fewer commands that fail too. The ignored tests
//! with `soak` in their names each try new seeds for `SOAK_SECONDS`.

mod cases;
mod command;
mod expect;
mod fading;
mod faults;
mod generate;
mod mangled;
mod naive;
mod report;
mod seeds;
mod session;
mod timeline;
mod workloads;
