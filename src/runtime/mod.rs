//! Boards in the server: the data type, changing a key and replicating that, the timer, settings and counters.

pub mod clock;
pub mod config;
mod key;
mod pages;
mod schedule;
pub mod stats;
mod stored;
mod timer;

pub use key::{BoardKey, NO_SUCH_KEY, Readable, read, read_and, read_board, replay, write};
pub use stored::Stored;
pub use timer::finish_work;

use crate::host::{Command, Setup, warn};

/// Registers everything, with these commands.
pub fn start(setup: &Setup, commands: &[&Command]) -> Result<(), &'static str> {
    std::panic::set_hook(Box::new(|panic| {
        stats::PANICS.add(1);
        warn(format_args!("internal error, please report it: {panic}"));
    }));
    config::register(setup)?;
    setup.commands(commands)?;
    setup.data_type::<Stored>()?;
    setup.info::<stats::Section>();
    schedule::start(setup.main, setup.background::<timer::Work>());
    Ok(())
}
