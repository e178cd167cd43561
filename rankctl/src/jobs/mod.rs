//! The subcommands. docs/rankctl.md is their manual.
//!
//! Each is a module with its `Args` and a `run`. `server` is what several of them ask of a board.

mod alter;
pub mod archive;
mod create;
pub mod diff;
pub mod export;
pub mod get;
mod hide;
mod history;
mod import;
mod inspect;
pub mod metrics;
pub mod near;
mod reshard;
mod snapshot;
mod sync;
mod tiers;
pub mod top;
mod watch;

mod cleanup;
mod follow;
mod held;
mod scores;
pub mod server;
pub mod shards;

use std::io;

use crate::cli::options::Options;
pub use sync::Drift;

const FULL: &str = "The server is over its maxmemory. Raise that, or free memory with archive --drop or retire, \
    which work on a full server if the user may run EVAL.";

#[derive(clap::Subcommand)]
pub enum Job {
    Create(create::Args),
    Alter(alter::Args),
    Snapshot(snapshot::Args),
    /// Take a member out of the ranking, while its writes go on counting
    Hide(hide::Args),
    /// Give a hidden member its rank back
    Unhide(hide::Args),
    Inspect(inspect::Args),
    Reshard(reshard::Args),
    Import(Box<import::Args>),
    Export(export::Args),
    Archive(archive::Args),
    History(history::Args),
    Sync(sync::Args),
    Retire(tiers::retire::Args),
    Recall(tiers::recall::Args),
    Diff(diff::Args),
    Metrics(metrics::Args),
}

pub fn run(job: &Job, options: &Options) -> crate::cli::Result<()> {
    let result = match job {
        Job::Create(args) => create::run(args, options),
        Job::Alter(args) => alter::run(args, options),
        Job::Snapshot(args) => snapshot::run(args, options),
        Job::Hide(args) => hide::run(args, options, true),
        Job::Unhide(args) => hide::run(args, options, false),
        Job::Inspect(args) => inspect::run(args, options),
        Job::Reshard(args) => reshard::run(args, options),
        Job::Import(args) => import::run(args, options),
        Job::Export(args) => export::run(args, options),
        Job::Archive(args) => archive::run(args, options),
        Job::History(args) => history::run(args, options),
        Job::Sync(args) => sync::run(args, options),
        Job::Retire(args) => tiers::retire::run(args, options),
        Job::Recall(args) => tiers::recall::run(args, options),
        Job::Diff(args) => diff::run(args, options),
        Job::Metrics(args) => metrics::run(args, options),
    };
    // `main` picks the exit status by an error's type, and prints no chain of causes.
    result.map_err(|error| match error.downcast_ref::<io::Error>() {
        Some(cause) if cause.kind() == io::ErrorKind::BrokenPipe => io::Error::from(cause.kind()).into(),
        _ => match error.downcast::<Drift>() {
            Ok(drift) => drift.into(),
            Err(error) if error.downcast_ref().is_some_and(server::is_full) => format!("{error:#}\n{FULL}").into(),
            Err(error) => format!("{error:#}").into(),
        },
    })
}
