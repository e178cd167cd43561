//! `RANK.FEED` and `RANK.SOURCE`.

use super::amend::Right;
use super::args::Args;
use super::events::{Batch, Other, Report, source_text};
use super::write::{NO_SUCH_BOARD, reply_missed, reply_receipt, with_key};
use crate::board::{Board, Error, Result, Status};
use crate::codec::Event;
use crate::host::{Access, Command, Context, Keys, Reply, handler};
use crate::runtime::read_board;

pub const FEED: Command = Command {
    name: "rank.feed",
    summary: "Applies a batch of increments, sets and removals, and moves its source's position in the same step.",
    complexity: "O(M log N) for M events",
    syntax: &["key [SOURCE name from to] [WITHREPLIES] n# [length# word...]..."],
    arity: -3,
    access: Access::Add,
    keys: Keys::One,
    fast: false,
    handler: handler!(feed),
};

fn feed(context: &mut Context) -> Result<()> {
    let batch = Batch::parse(&mut Args::after_key(context))?;
    if let Some(command) = context.keys.first_forbidden(batch.commands(), context.name(1), true) {
        let text = format!("NOPERM an event stands for '{}', which this user may not run on this key", command.name);
        return Err(Error(text.into()));
    }
    let right = Right::ask_if(batch.mentions_amend, context);
    let result = with_key(context, |key, reply| {
        let board = key.board().ok_or(NO_SUCH_BOARD)?;
        right.require_if(|| batch.amends(board.settings()))?;
        let is_next = batch.is_next(board.sources())?;
        let report = if is_next { key.edit(Event::Feed, |editor| Ok(batch.apply(editor)))? } else { Report::default() };
        let position =
            key.board().zip(batch.source.as_ref()).map(|(board, source)| board.sources().position(source.name));
        reply.map(4 + usize::from(batch.with_replies));
        reply.name("status").bulk(if is_next { "applied" } else { "mismatch" });
        reply.name("position").bulk_or_nil(position);
        reply.name("written").integer(report.written);
        reply_others(reply.name("others"), &report);
        if batch.with_replies {
            reply_each(reply.name("replies"), key.board(), &report);
        }
        Ok(())
    });
    right.logged(context, result)
}

fn reply_others(reply: &Reply, report: &Report) {
    reply.array(report.others.len());
    for Other { index, outcome, missed } in &report.others {
        reply.map(2 + usize::from(outcome.is_err() || !missed.is_empty()));
        reply.name("index").integer(*index);
        reply.name("status").bulk(outcome.as_ref().map_or("error", |status| status.name()));
        match outcome {
            Ok(_) => reply_missed(reply, missed),
            Err(error) => reply.name("error").bulk(&*error.0),
        }
    }
}

/// What each event's own command would have replied, but nil for an error.
fn reply_each(reply: &Reply, board: Option<&Board>, report: &Report) {
    let mut others = report.others.iter().peekable();
    reply.array(report.receipts.len());
    for (index, receipt) in report.receipts.iter().enumerate() {
        let other = others.next_if(|other| other.index == index);
        let missed = other.map_or(&[][..], |other| &other.missed);
        match (other.map_or(&Ok(Status::Applied), |other| &other.outcome), receipt) {
            (Err(_), _) => reply.nil(),
            (Ok(status), None) => reply.integer(u8::from(status.is_written())),
            (Ok(status), Some(receipt)) => reply_receipt(reply, board, *status, receipt, missed),
        }
    }
}

pub const SOURCE: Command = Command {
    name: "rank.source",
    summary: "Returns the position that a board has reached in one of its sources.",
    complexity: "O(1)",
    syntax: &["key name"],
    arity: 3,
    access: Access::Read,
    keys: Keys::One,
    fast: true,
    handler: handler!(source),
};

fn source(context: &Context) -> Result<()> {
    let name = source_text(&mut Args::after_key(context), "the source's name")?;
    let stored = read_board(&context.keys, context.name(1))?.ok_or(NO_SUCH_BOARD)?;
    context.reply.bulk(stored.board().sources().position(name));
    Ok(())
}
