//! The commands that take members out of a ranking.

use std::sync::Arc;

use super::amend::Right;
use super::args::Args;
use super::write::{NO_SUCH_BOARD, edit_or_create, with_key};
use crate::board::{Editor, Error, Join, Removal, Result, Settings, fail};
use crate::codec::Event;
use crate::host::{Access, Command, Context, Flag, Keys, handler};

pub const REM: Command = Command {
    name: "rank.rem",
    summary: "Removes a member from the open views, or from one.",
    complexity: "O(log N) for each open view and group",
    syntax: &["key member [VIEW view] [VERSION n#] [IFEQ value...] [NOMKBOARD] [AMEND]"],
    arity: -3,
    access: Access::Remove,
    keys: Keys::One,
    fast: true,
    handler: handler!(rem),
};

fn rem(context: &mut Context) -> Result<()> {
    let (mut args, is_out_of_memory) =
        (Args::after_key(context), context.arguments.len() > 3 && context.keys.is(Flag::OutOfMemory));
    let right = Right::to_amend(&args, context);
    let result = with_key(context, |key, reply| {
        let member = args.member()?;
        let removal = parse_removal(&mut args, key.settings())?;
        right.require_if(|| removal.amend)?;
        // Only a version that has to be remembered is a reason to make a key, or to grow.
        let may_grow = removal.version.is_some() && !args.has("IFEQ");
        let removed = (may_grow || key.board().is_some() || args.has("NOMKBOARD"))
            && edit_or_create(key, Event::Rem, &mut args, |editor, _| {
                if may_grow && is_out_of_memory && editor.is_unknown(member) {
                    return Err(Error("OOM command not allowed when used memory > 'maxmemory'.".into()));
                }
                editor.remove(member, &removal)
            })?;
        reply.integer(u8::from(removed));
        Ok(())
    });
    right.logged(context, result)
}

/// Reads what follows the member. A missing key has no settings.
pub fn parse_removal(args: &mut Args, settings: Option<&Arc<Settings>>) -> Result<Removal> {
    let mut removal = Removal::default();
    while let Some(word) = args.option()? {
        match (&*word, settings) {
            (b"VIEW", _) => removal.view = args.view()?,
            (b"VERSION", _) => removal.version = Some(args.at_least("VERSION", 1)?),
            (b"IFEQ", Some(settings)) => removal.if_equal = Some(args.if_equal(&settings.schema)?.into_vec()),
            (b"IFEQ", None) => args.skip_values()?,
            (b"NOMKBOARD", _) => {}
            (b"AMEND", _) => removal.amend = true,
            _ => return Err(args.unknown()),
        }
    }
    Ok(removal)
}

/// Replies with the count that `change` gives, which for a missing key is 0.
pub fn count_change(
    context: &mut Context,
    event: Event,
    change: impl FnOnce(&mut Editor) -> Result<usize>,
) -> Result<()> {
    with_key(context, |key, reply| {
        reply.integer(if key.board().is_some() { key.edit(event, change)? } else { 0 });
        Ok(())
    })
}

pub const MREM: Command = Command {
    name: "rank.mrem",
    summary: "Removes many members from the open views, or from one.",
    complexity: "O(M V log N) for M members, and V open views and groups",
    syntax: &["key n# member... [VIEW view] [NOMKBOARD] [AMEND]"],
    fast: false,
    handler: handler!(mrem),
    ..REM
};

fn mrem(context: &mut Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let (members, mut removal) = (args.members()?, Removal::default());
    while let Some(word) = args.option()? {
        match &*word {
            b"VIEW" => removal.view = args.view()?,
            b"NOMKBOARD" => {}
            b"AMEND" => removal.amend = true,
            _ => return Err(args.unknown()),
        }
    }
    Right::require(removal.amend, context)?;
    with_key(context, |key, reply| {
        reply.integer(match key.board() {
            Some(_) => key.edit(Event::Rem, |editor| editor.remove_all(&members, &removal))?,
            None if args.has("NOMKBOARD") => return Err(NO_SUCH_BOARD.into()),
            None => 0,
        });
        Ok(())
    })
}

pub const PURGE: Command = Command {
    name: "rank.purge",
    summary: "Forgets all about a member, history included.",
    complexity: "O((V + I) log N) for V views and the member's I remembered IDs",
    syntax: &["key member"],
    arity: 3,
    fast: false,
    handler: handler!(purge),
    ..REM
};

fn purge(context: &mut Context) -> Result<()> {
    let member = Args::after_key(context).member()?;
    count_change(context, Event::Purge, |editor| Ok(editor.purge(member).into()))
}

pub const HIDE: Command = Command {
    name: "rank.hide",
    summary: "Takes a member out of sight while its writes go on counting.",
    complexity: "O(log N) for each open view and group, and with ALLVIEWS for each frozen one",
    syntax: &["key member [VIEW view | ALLVIEWS]"],
    access: Access::Add,
    handler: handler!(|context| hide(context, Event::Hide)),
    ..REM
};

pub const UNHIDE: Command = Command {
    name: "rank.unhide",
    summary: "Gives a hidden member its rank back.",
    access: Access::Remove,
    handler: handler!(|context| hide(context, Event::Unhide)),
    ..HIDE
};

fn hide(context: &mut Context, event: Event) -> Result<()> {
    let mut args = Args::after_key(context);
    let (member, hidden, mut view) = (args.member()?, event == Event::Hide, None);
    while let Some(word) = args.option()? {
        match &*word {
            b"VIEW" => view = Some(args.view()?),
            b"ALLVIEWS" => {}
            _ => return Err(args.unknown()),
        }
    }
    args.exclusive(&["VIEW", "ALLVIEWS"])?;
    Right::require(view.is_some() || args.has("ALLVIEWS"), context)?;
    with_key(context, |key, reply| {
        let changed = key.edit(event, |editor| match &view {
            Some(view) => editor.hide_in(view, member, hidden),
            None => editor.hide(member, hidden, args.has("ALLVIEWS")),
        });
        changed.map(|changed| reply.integer(u8::from(changed)))
    })
}

pub const RENAME: Command = Command {
    name: "rank.rename",
    summary: "Gives a member's rows in every view to another name, or joins two members.",
    complexity: "O(V log N) for V views",
    syntax: &["key old new [SUM | BEST]"],
    arity: -4,
    access: Access::Update,
    keys: Keys::One,
    fast: false,
    handler: handler!(rename),
};

fn rename(context: &mut Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let (old, new, mut join) = (args.member()?, args.member()?, None);
    while let Some(word) = args.option()? {
        match &*word {
            b"SUM" => join = Some(Join::Sum),
            b"BEST" => join = Some(Join::Best),
            _ => return Err(args.unknown()),
        }
    }
    args.exclusive(&["SUM", "BEST"])?;
    if old == new {
        fail!("the old and the new name are the same");
    }
    count_change(context, Event::Rename, |editor| editor.rename(old, new, join).map(usize::from))
}

pub const TRIM: Command = Command {
    name: "rank.trim",
    summary: "Keeps only the best members of an open view.",
    complexity: "O(log N); memory is freed in the background",
    syntax: &["key n# [VIEW view]"],
    handler: handler!(trim),
    ..REM
};

fn trim(context: &mut Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let keep = args.at_least("the number to keep", 0)?;
    args.end_numbers("give how many of the best members to keep, not a range")?;
    let view = args.only_view()?;
    count_change(context, Event::Trim, |editor| editor.trim(&view, keep))
}
