//! Snapshots, and the commands that look across views.

use super::args::Args;
use super::glob::Glob;
use super::output::reply_score;
use super::remove::count_change;
use super::write::with_key;
use crate::board::{Board, Result, Settings, Snapshot, ViewName};
use crate::calendar::{SECOND, print_instant};
use crate::codec::Event;
use crate::host::{Access, Command, Context, Keys, handler};
use crate::runtime::{clock, read_board};

pub const SNAPSHOT: Command = Command {
    name: "rank.snapshot",
    summary: "Freezes a copy of a view under a name, at once.",
    complexity: "O(log N)",
    syntax: &["key name [VIEW view] [TOP n#] [EX seconds#] [RESET | REPLACE]"],
    arity: -3,
    access: Access::Add,
    keys: Keys::One,
    fast: true,
    handler: handler!(snapshot),
};

fn snapshot(context: &mut Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let mut request = Snapshot { name: args.next("the snapshot's name")?, ..Snapshot::default() };
    while let Some(word) = args.option()? {
        match &*word {
            b"VIEW" => request.view = args.view()?,
            b"TOP" => request.top = Some(args.at_least("TOP", 1)?),
            b"EX" => request.lifetime = Some(args.duration("EX", SECOND)?),
            b"RESET" => request.reset = true,
            b"REPLACE" => request.replace = true,
            _ => return Err(args.unknown()),
        }
    }
    args.exclusive(&["RESET", "REPLACE"])?;
    with_key(context, |key, reply| {
        key.edit(Event::Snapshot, |editor| editor.snapshot(&request)).map(|members| reply.integer(members))
    })
}

pub const DROP: Command = Command {
    name: "rank.drop",
    summary: "Drops a frozen view.",
    complexity: "O(log V) for V views; memory is freed in the background",
    syntax: &["key view"],
    arity: 3,
    access: Access::Remove,
    handler: handler!(drop_view),
    ..SNAPSHOT
};

fn drop_view(context: &mut Context) -> Result<()> {
    let view = Args::after_key(context).view()?;
    count_change(context, Event::Drop, |editor| editor.drop_view(&view).map(usize::from))
}

pub const VIEWS: Command = Command {
    name: "rank.views",
    summary: "Lists a board's views, or describes one.",
    complexity: "O(V log V) for V views",
    syntax: &["key [VIEW view]"],
    arity: -2,
    access: Access::Read,
    keys: Keys::One,
    fast: false,
    handler: handler!(views),
};

fn views(context: &Context) -> Result<()> {
    let (name, empty) = (Args::after_key(context).only_view()?, Board::new(Settings::standard().clone()));
    let views = match (read_board(&context.keys, context.name(1))?.map(|stored| stored.board()), name) {
        (board, ViewName::Default) => board.unwrap_or(&empty).views(clock::now()),
        (Some(board), name) => vec![board.summary(&name, clock::now())?],
        (None, _) => Vec::new(),
    };
    let reply = &context.reply;
    reply.array(views.len());
    for view in &views {
        let (members, total) = view.sizes();
        reply.map(7);
        reply.name("name").bulk(&view.name);
        reply.name("state").bulk(if view.is_open { "open" } else { "frozen" });
        reply.name("members").integer(members);
        reply.name("total").integer(total);
        reply.name("from").bulk_or_nil(view.from.map(print_instant));
        reply.name("to").bulk_or_nil(view.to.map(print_instant));
        reply.name("revision").integer(view.revision);
    }
    Ok(())
}

pub const HISTORY: Command = Command {
    name: "rank.history",
    summary: "Returns a member's rank and score in every view that holds it.",
    complexity: "O(V log N) for V views",
    syntax: &["key member [MATCH pattern] [WITHHIDDEN]"],
    arity: -3,
    handler: handler!(history),
    ..VIEWS
};

fn history(context: &Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let member = args.member()?;
    let mut glob = None;
    while let Some(word) = args.option()? {
        match &*word {
            b"MATCH" => glob = Some(Glob::new(args.next("the pattern after MATCH")?)?),
            b"WITHHIDDEN" => {}
            _ => return Err(args.unknown()),
        }
    }
    let empty = Board::new(Settings::standard().clone());
    let board = read_board(&context.keys, context.name(1))?.map_or(&empty, |stored| stored.board());
    let now = clock::now();
    let (settings, views) = (board.settings(), board.views(now));
    let named = views.iter().filter(|summary| glob.as_mut().is_none_or(|glob| glob.matches(&summary.name)));
    let rows = named.filter_map(|summary| {
        let view = summary.view.as_ref()?;
        let ranked = view.whole().find(member).map(|(_, index, key)| (Some(index), key));
        let (index, key) =
            ranked.or_else(|| Some((None, view.find_hidden(member).filter(|_| args.has("WITHHIDDEN"))?.1)))?;
        let schema = view.schema().at(|| board.instant_of(&summary.id, now));
        let rank = index.map(|index| view.whole().rank(settings.ties, index, &key[..schema.score_words()]));
        Some((&summary.name, rank, schema, key))
    });
    let (rows, reply) = (rows.collect::<Vec<_>>(), &context.reply);
    reply.array(rows.len());
    for (name, rank, schema, key) in rows {
        reply.array(3);
        reply.bulk(name);
        reply.integer_or_nil(rank);
        reply_score(reply, schema, Some(&key));
    }
    Ok(())
}
