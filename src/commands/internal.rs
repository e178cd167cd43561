//! The commands that are not for applications: replay, and debugging.

use super::args::Args;
use crate::board::{Result, fail};
use crate::calendar::MILLISECOND;
use crate::codec::Event;
use crate::host::{Access, Command, Context, Keys, handler};
use crate::runtime::{self, clock, config, read_board, stats};

pub const APPLY: Command = Command {
    name: "rank.apply",
    summary: "Internal: carries a resolved change to replicas and the AOF. Refused from clients.",
    complexity: "As the change",
    syntax: &["key record"],
    arity: 3,
    access: Access::Replay,
    keys: Keys::One,
    fast: false,
    handler: handler!(apply),
};

fn apply(context: &mut Context) -> Result<()> {
    let name = context.name(1);
    runtime::replay(&mut context.keys, name, &context.reply, context.arguments[2])?;
    context.reply.ok();
    Ok(())
}

pub const DEBUG: Command = Command {
    name: "rank.debug",
    summary: "Commands for tests, enabled by rank.debug-commands.",
    complexity: "Depends on the subcommand",
    syntax: &[],
    arity: -2,
    access: Access::Debug,
    keys: Keys::None,
    fast: false,
    handler: None,
};

fn debug(context: &mut Context, run: fn(&mut Context) -> Result<()>) -> Result<()> {
    if !config::debug_commands() {
        fail!("RANK.DEBUG is disabled; start the server with rank.debug-commands yes");
    }
    run(context)?;
    context.reply.ok();
    Ok(())
}

pub const DEBUG_CLOCK: Command = Command {
    name: "rank.debug|clock",
    summary: "Sets the module's clock, and finishes all work that is then due.",
    complexity: "As that work",
    syntax: &["unix-ms#"],
    arity: 3,
    handler: handler!(|context| debug(context, set_clock)),
    ..DEBUG
};

fn set_clock(context: &mut Context) -> Result<()> {
    let milliseconds = Args::new(context.arguments, 2).integer("the time", 0..=(clock::LATEST / MILLISECOND) as u64)?;
    clock::set(milliseconds as i64 * MILLISECOND);
    runtime::finish_work(&mut context.keys);
    Ok(())
}

pub const DEBUG_CHECK: Command = Command {
    name: "rank.debug|check",
    summary: "Verifies every invariant of a board.",
    complexity: "O(N log N) for each view",
    syntax: &["key"],
    arity: 3,
    keys: Keys::One,
    handler: handler!(|context| debug(context, check)),
    ..DEBUG
};

fn check(context: &mut Context) -> Result<()> {
    // A missing key reads as an empty board, which is sound.
    let checked = read_board(&context.keys, context.name(2))?.map_or(Ok(()), |stored| stored.board().check());
    checked.or_else(|fault| fail!("the board is inconsistent: {fault}"))
}

pub const DEBUG_PANIC: Command = Command {
    name: "rank.debug|panic",
    summary: "Panics in the middle of a change to a board, to test that the server survives.",
    complexity: "O(1)",
    handler: handler!(|context| debug(context, panic)),
    ..DEBUG_CHECK
};

fn panic(context: &mut Context) -> Result<()> {
    let name = context.name(2);
    runtime::write(&mut context.keys, name, None, |key| key.edit(Event::Set, |_| panic!("RANK.DEBUG PANIC was called")))
}

pub const DEBUG_ECHO: Command = Command {
    name: "rank.debug|echo",
    summary: "Returns its arguments. Always enabled, as the module tries its own replies with it.",
    complexity: "O(N) for N arguments",
    syntax: &["[text]..."],
    handler: handler!(echo),
    ..DEBUG
};

fn echo(context: &mut Context) -> Result<()> {
    context.reply.bulks(&context.arguments[2..]);
    Ok(())
}

pub const DEBUG_RESETSTATS: Command = Command {
    name: "rank.debug|resetstats",
    summary: "Zeroes the slice figures of INFO rank.",
    complexity: "O(1)",
    arity: 2,
    handler: handler!(|context| debug(context, reset_stats)),
    ..DEBUG
};

fn reset_stats(_context: &mut Context) -> Result<()> {
    stats::reset_slices();
    Ok(())
}
