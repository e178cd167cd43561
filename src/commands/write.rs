//! `RANK.INCR` and `RANK.SET`, and their batch forms.

use super::amend::Right;
use super::args::Args;
use super::output::reply_score;
use super::request::Request;
use crate::board::{Board, Editor, Error, Receipt, Result, Route, Settings, Status, Write};
use crate::calendar::Period;
use crate::codec::Event;
use crate::host::Element::{Bulk, Integer};
use crate::host::{Access, Command, Context, Keys, Reply, handler};
use crate::index::Announced;
use crate::runtime::{self, BoardKey, config, stats};

const OPTIONS: &str = "[NX | XX] [IFEQ value...] [VERSION n#] [ID token] [AT time] [VIEW view] [META bytes] \
    [IN group value]... [EX seconds# | PX milliseconds# | KEEPTTL | PERSIST] [NOMKBOARD] [AMEND]";
const BATCH: &str = "[KEEPTTL] [AT time] [VIEW view] [NOMKBOARD] [AMEND]";

pub const NO_SUCH_BOARD: &str = "no such board; RANK.CREATE makes one";

pub const INCR: Command = Command {
    name: "rank.incr",
    summary: "Adds to a member's score, and returns its rank.",
    complexity: "O(log N) for each open view and group",
    syntax: &["key member (value... | FIELDS n# (name value)...) [SET field value]...", OPTIONS, "[NOPARTIAL]"],
    arity: -4,
    access: Access::Update,
    keys: Keys::One,
    fast: true,
    handler: handler!(|context| write_one(context, Event::Incr)),
};

pub const SET: Command = Command {
    name: "rank.set",
    summary: "Sets a member's score, metadata, groups or deadline, and returns its rank.",
    syntax: &["key member [value... | FIELDS n# (name value)...]", OPTIONS, "[BEST | ALLVIEWS]"],
    arity: -3,
    handler: handler!(|context| write_one(context, Event::Set)),
    ..INCR
};

pub const MINCR: Command = Command {
    name: "rank.mincr",
    summary: "Adds to the scores of many members, all or none.",
    complexity: "O(M log N) for M members",
    syntax: &["key n# (member value...)... [XX]", BATCH],
    arity: -3,
    access: Access::Add,
    keys: Keys::One,
    fast: false,
    handler: handler!(|context| write_many(context, Event::Incr)),
};

pub const MSET: Command = Command {
    name: "rank.mset",
    summary: "Sets the scores of many members, all or none.",
    syntax: &["key n# (member value...)... [NX | XX]", BATCH, "[BEST | ALLVIEWS]"],
    handler: handler!(|context| write_many(context, Event::Set)),
    ..MINCR
};

/// Opens the key that the first argument names, for `body` to change it and reply.
#[inline(always)]
pub fn with_key(context: &mut Context, body: impl FnOnce(&mut BoardKey, &Reply) -> Result<()>) -> Result<()> {
    let (name, reply) = (context.name(1), &context.reply);
    runtime::write(
        &mut context.keys,
        name,
        Some(reply),
        #[inline(always)]
        |key| body(key, reply),
    )
}

/// Runs `change` on the board, which for a missing key is a new standard one.
#[inline(always)]
pub fn edit_or_create<'a, T>(
    key: &mut BoardKey,
    event: Event,
    args: &mut Args<'a>,
    mut change: impl FnMut(&mut Editor, &mut Args<'a>) -> Result<T>,
) -> Result<T> {
    #[cold]
    fn create<'a, T>(
        key: &mut BoardKey,
        event: Event,
        args: &mut Args<'a>,
        change: &mut dyn FnMut(&mut Editor, &mut Args<'a>) -> Result<T>,
    ) -> Result<T> {
        // An error may only mean that the arguments were meant for a board with other fields.
        key.create(Settings::standard().clone(), event, |editor| match change(editor, args) {
            result if args.has("NOMKBOARD") || (result.is_err() && args.mentions("NOMKBOARD")) => {
                Err(NO_SUCH_BOARD.into())
            }
            result if !config::auto_create() && (editor.summary().changed || result.is_err()) => {
                Err(Error::new("no such key, and rank.auto-create is no; RANK.CREATE makes a board"))
            }
            result => result,
        })
    }
    match key.board() {
        Some(_) => key.edit(
            event,
            #[inline(always)]
            |editor| change(editor, args),
        ),
        None => create(key, event, args, &mut change),
    }
}

#[inline(never)]
fn write_one(context: &mut Context, event: Event) -> Result<()> {
    // The member's slot is fetched while the server looks the key up and the rest is parsed.
    let (mut args, member) = (Args::after_key(context), Announced::new(context.arguments[2]));
    let right = Right::to_amend(&args, context);
    let result = with_key(context, |key, reply| {
        args.member()?;
        let mut receipt = Receipt::default();
        let (status, missed) = edit_or_create(
            key,
            event,
            &mut args,
            #[inline(always)]
            |editor, args| {
                let mut request = Request::default();
                request.parse_one(args, editor.settings(), event == Event::Incr)?;
                right.require_if(|| request.rules.amend)?;
                let mut route = Route::default();
                editor.route(&request.view, request.at, &request.rules, &mut route)?;
                let mut write = Write::new(editor.settings(), member, &request.changes, &request.rules, &route);
                Ok((editor.write(&mut write, &mut receipt)?, route.missed))
            },
        )?;
        stats::note_write(status, &missed);
        reply_receipt(reply, key.board(), status, &receipt, &missed);
        Ok(())
    });
    right.logged(context, result)
}

#[inline(always)]
pub fn reply_receipt(reply: &Reply, board: Option<&Board>, status: Status, receipt: &Receipt, missed: &[Period]) {
    let open = board.map_or_else(|| &*Settings::standard().schema, |board| board.schema_of(receipt.view));
    let schema = receipt.schema.as_deref().unwrap_or(open);
    let missed = if status.is_written() { missed } else { &[] };
    reply.map(4 + usize::from(receipt.added.is_some()) + usize::from(!missed.is_empty()));
    if let (Status::Applied, Some(rank), Some(previous)) = (status, receipt.rank, receipt.previous) {
        let (status, rank, previous) = (Bulk(b"applied"), Integer(rank as i64), Integer(previous as i64));
        reply.all([Bulk(b"status"), status, Bulk(b"rank"), rank, Bulk(b"previous"), previous, Bulk(b"score")]);
    } else {
        reply.name("status").bulk(status.name());
        reply.name("rank").integer_or_nil(receipt.rank);
        reply.name("previous").integer_or_nil(receipt.previous);
        reply.name("score");
    }
    reply_score(reply, schema.at(|| receipt.instant), Some(&receipt.key[..]).filter(|key| !key.is_empty()));
    if let Some(added) = &receipt.added {
        let texts: Vec<_> =
            schema.fields().iter().zip(added).map(|(field, &value)| field.kind.to_text(value)).collect();
        match &texts[..] {
            [only] => reply.name("added").bulk(only),
            _ => reply.name("added").bulks(&texts),
        }
    }
    reply_missed(reply, missed);
}

/// The entry of a reply's map for the periods that a write missed, if there are any.
#[inline(always)]
pub fn reply_missed(reply: &Reply, missed: &[Period]) {
    if !missed.is_empty() {
        reply.name("missed").bulks(&missed.iter().map(|period| period.name()).collect::<Vec<_>>());
    }
}

fn write_many(context: &mut Context, event: Event) -> Result<()> {
    let mut args = Args::after_key(context);
    let right = Right::to_amend(&args, context);
    let result = with_key(context, |key, reply| {
        reply.integer(edit_or_create(key, event, &mut args, |editor, args| {
            let mut request = Request::default();
            let members = request.parse_many(args, editor.settings(), event == Event::Incr)?;
            right.require_if(|| request.rules.amend)?;
            let mut route = Route::default();
            editor.route(&request.view, request.at, &request.rules, &mut route)?;
            editor.write_all(&members, &request.changes, &request.rules, &route)
        })?);
        Ok(())
    });
    right.logged(context, result)
}
