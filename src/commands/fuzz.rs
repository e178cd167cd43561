//! What the targets in `fuzz/` run: the parsers and the loader, with no server.

use super::args::Args;
use super::definition::{Parser, arguments};
use super::events::Batch;
use super::glob::Glob;
use super::reader::Options;
use super::remove::parse_removal;
use super::request::Request;
use crate::board::{Board, Clock, Editor, Join, Loader, Receipt, Result, Route, Settings, ViewId, ViewName, Write};
use crate::calendar::{SECOND, parse_instant, print_instant};
use crate::codec::{Record, digest, reload, replay, save};
use crate::index::Announced;
use crate::score::{Bound, Kind, Position, Weight};

const START: Clock = Clock { now: 1_900_000_000 * SECOND, stamp: 0 };

/// Numbers, times, view names, positions and patterns. What is accepted must print and read back.
pub fn text(text: &[u8]) {
    for kind in [Kind::Int, Kind::Decimal(2), Kind::Decimal(9), Kind::Float] {
        if let Ok(value) = kind.parse(text) {
            assert_eq!(kind.parse(kind.to_text(value).as_bytes()), Ok(value));
        }
        assert!(Bound::parse(kind, text).is_none_or(|bound| !bound.is_above(&bound)));
    }
    if let Ok(weight) = Weight::parse(text) {
        assert_eq!(Weight::parse(weight.to_text().as_bytes()), Ok(weight));
    }
    if let Ok(time) = parse_instant(text) {
        assert_eq!(parse_instant(print_instant(time).as_bytes()), Ok(time));
    }
    if let Ok(ViewName::Fixed(id)) = ViewName::parse(text) {
        assert_eq!(ViewName::parse(&id.name()), Ok(ViewName::Fixed(id)));
    }
    let schema = &*Settings::standard().schema;
    if let Ok(position) = Position::parse(schema, text) {
        assert_eq!(Position::parse(schema, &Position::print(schema, &position.key, &position.member)), Ok(position));
    }
    _ = Glob::new(text).map(|mut glob| glob.matches(&ViewId::All.name()));
}

fn load(record: &[u8]) -> Board {
    let mut loader = Loader::new(None);
    replay(record, &mut loader).unwrap();
    loader.finish().unwrap()
}

/// The board is sound, and what it saves loads as the same board.
fn verify(board: &mut Board, now: i64) {
    board.views(now);
    let before = digest(board);
    assert_eq!((board.check(), digest(&reload(board))), (Ok(()), before));
    while board.work() {}
    assert_eq!((board.check(), digest(board)), (Ok(()), before));
}

fn run_line(editor: &mut Editor, verb: u8, args: &mut Args) -> Result<()> {
    let (settings, mut request) = (editor.settings().clone(), Request::default());
    match verb {
        b'i' | b's' => {
            let member = Announced::new(args.member()?);
            request.parse_one(args, &settings, verb == b'i')?;
            let mut route = Route::default();
            editor.route(&request.view, request.at, &request.rules, &mut route)?;
            let mut write = Write::new(&settings, member, &request.changes, &request.rules, &route);
            editor.write(&mut write, &mut Receipt::default()).map(drop)
        }
        b'I' | b'S' => {
            let members = request.parse_many(args, &settings, verb == b'I')?;
            let mut route = Route::default();
            editor.route(&request.view, request.at, &request.rules, &mut route)?;
            editor.write_all(&members, &request.changes, &request.rules, &route).map(drop)
        }
        b'f' => {
            let batch = Batch::parse(args)?;
            batch.is_next(editor.board().sources())?.then(|| batch.apply(editor));
            Ok(())
        }
        b'a' => editor.alter(&Settings::new(Parser::alter(args, &settings, editor.board().target().is_some())?)?),
        b'l' => {
            editor.advance(|| false);
            Ok(())
        }
        b't' => editor.trim(&args.view()?, args.at_least("n", 0)?).map(drop),
        b'h' | b'u' => editor.hide(args.member()?, verb == b'h', args.take("ALLVIEWS")).map(drop),
        b'H' | b'U' => editor.hide_in(&args.view()?, args.member()?, verb == b'H').map(drop),
        b'r' => editor.remove(args.member()?, &parse_removal(args, Some(&settings))?).map(drop),
        b'n' => {
            let (old, new, join) = (args.member()?, args.member()?, [Join::Sum, Join::Best][args.remaining() % 2]);
            (old != new).then(|| editor.rename(old, new, Some(join))).transpose().map(drop)
        }
        b'd' => editor.drop_view(&args.view()?).map(drop),
        _ => Options::parse(args).map(drop),
    }
}

/// The arguments of `RANK.CREATE`, then lines of a letter for a command and its arguments. A line
/// `c n` moves the clock by so many hours. Returns the records of all that, as one.
pub fn commands(script: &[u8]) -> Option<Vec<u8>> {
    let mut lines =
        script.split(|&byte| byte == b'\n').map(|line| line.split(|&byte| byte == b' ').collect::<Vec<_>>());
    let settings = Settings::new(Parser::create(&mut Args::new(&lines.next()?, 0)).ok()?).ok()?;
    let words = arguments(&settings);
    let again = Parser::create(&mut Args::new(&words.iter().map(Vec::as_slice).collect::<Vec<_>>(), 0));
    assert_eq!(again.as_ref(), Ok(&**settings));
    let (mut board, mut record, mut clock) = (Board::new(settings), Record::default(), START);
    Editor::new(&mut board, &mut record, clock).create();
    for line in lines.take(24) {
        let (verb, mut args) = (*line[0].first()?, Args::new(&line, 1));
        if verb == b'c' {
            clock.now += args.signed("hours").unwrap_or(1) % 20_000 * 3_600 * SECOND;
        }
        let mut editor = Editor::new(&mut board, &mut record, clock);
        editor.catch_up();
        editor.forget_old();
        editor.expire_one();
        _ = run_line(&mut editor, verb, &mut args);
        clock.stamp = editor.finish();
    }
    assert_eq!(digest(&load(record.bytes())), digest(&board));
    verify(&mut board, clock.now);
    Some(record.bytes().to_vec())
}

/// A record, as an RDB or a primary would give it. Even a refused one must leave a sound board.
pub fn record(bytes: &[u8]) {
    let mut loader = Loader::new(None);
    _ = replay(bytes, &mut loader);
    let Some(mut board) = loader.finish() else { return };
    verify(&mut board, START.now);
    let mut journal = Record::default();
    let mut editor = Editor::new(&mut board, &mut journal, START);
    editor.catch_up();
    editor.forget_old();
    while editor.expire_one() {}
    (0..5).for_each(|_| editor.advance(|| true));
    _ = run_line(&mut editor, b'i', &mut Args::new(&[b"ann", b"1"], 0));
    editor.finish();
    assert!(board.due(START.now).is_none_or(|due| due > START.now) || board.is_busy());
    verify(&mut board, START.now);
}

/// For the corpus of [`record`]: a record's board as it would be saved.
pub fn saved(record: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    save(&load(record), |record| bytes = record.to_vec());
    bytes
}
