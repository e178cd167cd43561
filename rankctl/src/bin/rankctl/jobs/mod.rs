//! The jobs that move rows between boards, files and SQL. docs/rankctl.md is their manual.
//!
//! Each job is a module with its `Args` and a `run`. Below them are what they share: `input` reads
//! files and `sql` databases, `columns` and `entry` turn the rows of either into writes, `server`
//! talks to the board, and `sorter` joins what does not fit in memory.

mod archive;
mod diff;
mod export;
mod history;
mod import;
mod metrics;
mod sync;
mod tiers;
pub mod watch;

mod cell;
mod columns;
mod definition;
mod entry;
mod input;
mod print;
mod progress;
mod server;
mod sorter;
mod sql;

use std::io;
use std::time::Duration;

use crate::options::Options;
pub use sync::Drift;

#[derive(clap::Subcommand)]
pub enum Job {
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

pub fn run(job: &Job, options: &Options) -> crate::Result<()> {
    let result = match job {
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
            Err(error) => format!("{error:#}").into(),
        },
    })
}

/// Reads a length of time such as `30d`, in which a day has 24 hours.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse::<jiff::Span>().ok();
    let length = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let length = length.filter(|length| length.is_positive()).map(|length| length.unsigned_abs());
    length.ok_or("give a length with its unit, such as 90s, 15m, 12h, 30d or 4w")
}
