//! `--follow`: a job that repeats until it is stopped.

use std::time::Duration;

use anyhow::Result;

use crate::cli::print;

/// Does one round or, with an interval, one after another. Each connects afresh, so that the job outlives a
/// restart of either server. Only a failure to connect the first time ends it, since that is likely a mistake.
pub fn rounds<T>(
    interval: Option<Duration>,
    connect: impl Fn() -> Result<T>,
    mut round: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut result = round(connect()?);
    let Some(interval) = interval else { return result };
    loop {
        if let Err(error) = result {
            print::note(format!("rankctl: {error:#}; trying again"));
        }
        std::thread::sleep(interval);
        result = connect().and_then(&mut round);
    }
}
