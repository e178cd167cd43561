//! Changes to settings, to many members at once, and to history.

use crate::rig::{self, lines};
use rankctl::{Board, Bulk, Cursor, Definition, Error, Query, Reach, Shards, Snapshot, Write};
use testkit::Server;

fn top(board: &Board, view: &str) -> Vec<String> {
    lines(&board.top(9, &Query::new().view(view)).unwrap())
}

fn bulk(board: &Board, bulk: Bulk) -> u64 {
    board.write_bulk(&bulk).into_iter().map(Result::unwrap).sum()
}

#[test]
fn members_and_settings_change_on_one_key_and_on_shards() {
    for shards in [Shards::None, Shards::Count(3)] {
        let server = Server::start();
        let board = rig::create(&server.url(), shards, "");
        assert_eq!(bulk(&board, Bulk::incr([("ann", [4]), ("bo", [3]), ("cy", [2]), ("di", [1])])), 4);
        assert_eq!(bulk(&board, Bulk::set([("ann", [9]), ("ed", [0])]).if_absent()), 1);
        assert_eq!(bulk(&board, Bulk::remove(["ed", "nobody"])), 1);
        board.snapshot(&Snapshot::new("old")).unwrap();

        assert_eq!((board.hide("ann", Reach::Open), board.hide("ann", Reach::Open)), (Ok(true), Ok(false)));
        let (mut cursor, mut hidden) = (Some(Cursor::default()), Vec::new());
        while let Some(at) = cursor {
            let (next, rows) = board.scan_hidden(at, 10, &Query::new()).unwrap();
            cursor = next;
            hidden.extend(lines(&rows));
        }
        assert_eq!(hidden, ["0 ann 4"]);
        assert_eq!((board.unhide("ann", Reach::Open), board.purge("bo")), (Ok(true), Ok(true)));
        assert_eq!(top(&board, "old"), ["1 ann 4", "2 cy 2", "3 di 1"]);

        board.write(&Write::incr("di", [9])).unwrap();
        board.snapshot(&Snapshot::new("old").replace().top(1)).unwrap();
        assert_eq!(top(&board, "old")[0], "1 di 10");
        assert_eq!(board.trim(0, None), Ok(3));
        board.alter(&Definition::new().group("city")).unwrap();
        assert!(board.keys().iter().all(|key| server.client().ok(format!("RANK.INFO {key}"))["group"][0] == "city"));
        assert!(matches!(board.alter(&Definition::new().words(["TZ", "UTC+never"])), Err(Error::Server(_))));
    }
}

#[test]
fn history_is_amended_hidden_and_renamed() {
    for shards in [Shards::None, Shards::Count(3)] {
        let server = Server::start();
        let board = rig::create(&server.url(), shards, "");
        bulk(&board, Bulk::incr([("ann", [4]), ("bo", [3])]));
        board.snapshot(&Snapshot::new("old")).unwrap();
        board.write(&Write::incr("bo", [2]).view("old").amend()).unwrap();
        assert_eq!(bulk(&board, Bulk::set([("cy", [1])]).view("old").amend()), 1);
        assert_eq!(top(&board, "old"), ["1 bo 5", "2 ann 4", "3 cy 1"]);
        assert!(board.views().unwrap().iter().all(|view| (view.revision > 0) == view.frozen));

        assert_eq!(board.hide("bo", Reach::View("old")), Ok(true));
        let (old, ranks) =
            (Query::new().view("old"), |all: Vec<rankctl::Standing>| Vec::from_iter(all.iter().map(|one| one.rank)));
        assert_eq!(lines(board.get_with_hidden("bo", &old).unwrap().as_slice()), ["0 bo 5"]);
        assert_eq!(lines(board.get_with_hidden("cy", &old).unwrap().as_slice()), ["2 cy 1"]);
        assert_eq!(board.history("bo", None).map(ranks), Ok(vec![2]));
        assert_eq!(board.history_with_hidden("bo", None).map(ranks), Ok(vec![2, 0]));
        assert_eq!(board.unhide("bo", Reach::AllViews), Ok(true));

        let name = |same: bool| {
            (0..99).map(|n| format!("n{n}")).find(|name| (board.shard_of(name) == board.shard_of("bo")) == same)
        };
        let new = name(true).unwrap();
        board.write(&Write::incr(&new, [10])).unwrap();
        assert!(matches!(board.rename("bo", &new, None), Err(Error::Server(_))));
        assert_eq!(board.rename("bo", &new, Some(rankctl::Join::Sum)), Ok(true));
        assert_eq!([&top(&board, "all")[0], &top(&board, "old")[0]], [&format!("1 {new} 13"), &format!("1 {new} 5")]);
        assert!(name(false).is_none_or(|far| matches!(board.rename(&new, far, None), Err(Error::Invalid(_)))));
    }
}
