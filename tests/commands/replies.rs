//! `rank.fast-replies` changes no byte of any reply.

use testkit::{Client, Kind, Server, json, split_words, wait_until};

use crate::support::{Db, repeat};

fn set_fast(client: &mut Client, on: bool) {
    client.ok(format!("CONFIG SET rank.fast-replies {}", if on { "yes" } else { "no" }));
    wait_until("the trial reply", || client.info_number("rank", "rank_fast_replies") == u64::from(on));
}

#[test]
fn auto_is_the_default_and_means_yes_only_on_the_releases_that_are_tested() {
    let server = Server::start();
    let mut client = server.client();
    let tested = [(Kind::Redis, (7, 0)), (Kind::Redis, (8, 8)), (Kind::Valkey, (9, 1))];
    let expected = u64::from(tested.contains(&(server.kind(), server.version())));
    assert_eq!(client.ok("CONFIG GET rank.fast-replies"), json!({"rank.fast-replies": "auto"}));
    wait_until("the trial reply", || client.info_number("rank", "rank_fast_replies") == expected);
    for on in [true, false] {
        set_fast(&mut client, on);
        client.ok("CONFIG SET rank.fast-replies auto");
        assert_eq!(client.info_number("rank", "rank_fast_replies"), expected);
    }
    client.error("CONFIG SET rank.fast-replies maybe");
}

#[test]
fn auto_can_be_chosen_after_a_start_without_fast_replies() {
    let [late, usual] =
        ["no", "auto"].map(|at_start| Server::builder().config(format!("rank.fast-replies {at_start}")).start());
    assert_eq!(late.client().info_number("rank", "rank_fast_replies"), 0);
    set_fast(&mut usual.client(), true);
    usual.client().ok("CONFIG SET rank.fast-replies auto");
    let (mut client, expected) = (late.client(), usual.client().info_number("rank", "rank_fast_replies"));
    client.ok("CONFIG SET rank.fast-replies auto");
    wait_until("the trial reply", || client.info_number("rank", "rank_fast_replies") == expected);
}

/// A thread that wrote from the module's memory, and not from a copy, would send another client's rows.
#[test]
fn io_threads_send_each_client_its_own_replies() {
    let mut db = Db::with(Server::builder().config("io-threads 2").config("io-threads-do-reads yes"));
    if db.server.kind() == Kind::Valkey {
        // Or it would use its threads only under more load than this.
        let always =
            if db.server.version() >= (9, 1) { "io-threads-always-active yes" } else { "events-per-io-thread 0" };
        db.ok(format!("CONFIG SET {always}"));
    }
    db.ok(format!("RANK.MSET b 2000 {}", repeat(2_000, |n| format!("{}{n} {}", "m".repeat(n % 40), n * n))));
    let reads: Vec<_> = (0..320).map(|n| split_words(&format!("RANK.TOP b {} OFFSET {n}", n * n % 701))).collect();
    set_fast(&mut db.client, false);
    let expected = db.client.pipeline(&reads);
    set_fast(&mut db.client, true);
    let connect = |n| if n % 2 == 0 { db.server.client() } else { db.server.client_resp2() };
    let mut clients: Vec<_> = (0..16).map(connect).collect();
    let threaded_writes = |db: &mut Db| db.client.info_number("stats", "io_threaded_writes_processed");
    let before = threaded_writes(&mut db);
    wait_until("the threads to have written", || {
        // So that the requests are all there in one turn of the server's loop.
        db.client.send(&["DEBUG", "SLEEP", "0.02"]).expect("sending");
        reads.iter().enumerate().for_each(|(n, read)| clients[n % 16].send(read).expect("sending"));
        for (n, expected) in expected.iter().enumerate() {
            assert_eq!(&clients[n % 16].receive().expect("a reply").to_json(), expected, "read {n}");
        }
        db.client.receive().expect("a reply");
        threaded_writes(&mut db) >= before + 50
    });
}

#[test]
fn replies_of_every_length_arrive_whole() {
    let server = Server::start();
    let text = |length: usize| (0..length).map(|at| b"a\r\n$*:\0"[(at + length) % 7] as char).collect::<String>();
    let lists: Vec<_> =
        (0..2_300).flat_map(|length| [vec![text(length)], vec![text(length), text(length % 131)]]).collect();
    for (fast, mut client) in [(true, server.client()), (true, server.client_resp2()), (false, server.client())] {
        set_fast(&mut client, fast);
        for lists in lists.chunks(50) {
            let commands = lists.iter().map(|list| [&["RANK.DEBUG".into(), "ECHO".into()], &list[..]].concat());
            assert_eq!(client.pipeline(commands), lists.iter().map(|list| json!(list)).collect::<Vec<_>>());
        }
    }
}

#[test]
fn rows_are_the_same_either_way_for_clients_and_scripts() {
    let mut db = Db::new();
    let row = |n: usize| {
        format!("{}{n} {}", "m".repeat(n * n % 2_500 * usize::from(n.is_multiple_of(9))), (-7_i64).pow(n as u32 % 23))
    };
    db.ok(format!("RANK.MSET b 300 {}", repeat(300, row)));
    db.client.ok_all(["RANK.SET b 5 META x", "RANK.CREATE two FIELD x FLOAT FIELD y", "RANK.SET two ann 0.5 2"]);
    let mut reads: Vec<_> = (0..300).map(|offset| format!("RANK.TOP b {} OFFSET {offset}", offset % 60)).collect();
    let others =
        ["TOP b 300 WITHMETA WITHTTL", "PAGE b 2 9", "GET b 1", "COUNT b", "INCR b 1 0", "TOP two", "INFO two"];
    for read in others {
        reads.push(format!("RANK.{read}"));
        reads.push(format!("EVAL \"return redis.call(unpack(ARGV))\" 0 RANK.{read}"));
    }
    for mut client in [db.server.client(), db.server.client_resp2()] {
        let [fast, slow] = [true, false].map(|fast| {
            set_fast(&mut client, fast);
            client.ok_all(&reads)
        });
        assert_eq!(fast, slow);
        assert_eq!((&fast[1][0][0], &fast[1][0][2]), (&json!(2), &json!(7_i64.pow(22).to_string())));
    }
}

#[test]
fn a_server_without_echo_replies_value_by_value() {
    let mut db = Db::with(Server::builder().config("rename-command ECHO \"\"").config("rank.fast-replies yes"));
    wait_until("the warning", || db.server.log().contains("rank.fast-replies does not work"));
    assert_eq!(db.client.info_number("rank", "rank_fast_replies"), 0);
    db.is("RANK.INCR b ann 50", "applied 1 nil 50");
    db.is("RANK.TOP b", "1 ann 50");
}
