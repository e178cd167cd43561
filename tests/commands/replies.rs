//! `rank.fast-replies` changes no byte of any reply.

use testkit::{Client, Server, json, wait_until};

use crate::support::{Db, repeat};

fn set_fast(client: &mut Client, on: bool) {
    client.ok(format!("CONFIG SET rank.fast-replies {}", if on { "yes" } else { "no" }));
    wait_until("the trial reply", || client.info_number("rank", "rank_fast_replies") == u64::from(on));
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
    let mut db = Db::with(Server::builder().config("rename-command ECHO \"\""));
    wait_until("the warning", || db.server.log().contains("rank.fast-replies does not work"));
    assert_eq!(db.client.info_number("rank", "rank_fast_replies"), 0);
    db.is("RANK.INCR b ann 50", "applied 1 nil 50");
    db.is("RANK.TOP b", "1 ann 50");
}
