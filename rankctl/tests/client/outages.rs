//! Servers that hang, step down or are busy. The URLs' timeouts outlast the tests, so a client
//! that waited for one would fail them.

use crate::rig::{self, Cluster, Proxy, SIXTEEN, Sentinel, lines};
use rankctl::{Board, Client, Error, Query, Shards, Write};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use testkit::{Kind, PATIENCE, Server, wait_until};

const PATIENT: &str = "?timeout=3600&retry=3600";

fn finish<T>(thread: JoinHandle<T>) -> T {
    wait_until("a request to end", || thread.is_finished());
    thread.join().unwrap()
}

fn counting(board: &Board) -> JoinHandle<rankctl::Result<u64>> {
    let board = board.clone();
    thread::spawn(move || board.count(&Query::new()))
}

/// Makes a Sentinel name another primary, as it would after a failover.
fn repoint(sentinel: &Sentinel, primary: &Server) {
    sentinel
        .client()
        .ok_all(["SENTINEL REMOVE main".into(), format!("SENTINEL MONITOR main 127.0.0.1 {} 2", primary.port())]);
}

#[test]
fn a_hung_primary_holds_up_only_its_own_shards_until_it_is_replaced() {
    let cluster = Cluster::of(vec![Server::builder(); 6]);
    let board = rig::create(&(cluster.url() + PATIENT), SIXTEEN, "").confirmed_by(1, PATIENCE);
    rig::add_members(&board, 100);
    let elsewhere = cluster.keys_on(1);
    let member =
        (0..).map(|n| format!("m{n}")).find(|member| elsewhere.contains(&board.keys()[board.shard_of(member)]));

    rig::signal(cluster.nodes[0].pid(), "STOP");
    cluster.nodes[1].client().ok("CONFIG RESETSTAT");
    let count = counting(&board);
    wait_until("the read to begin", || rig::calls(&cluster.nodes[1], "exec") > 0);
    let shared = board.clone();
    let write = thread::spawn(move || shared.write(&Write::incr(member.unwrap(), [1])));
    assert_eq!(finish(write).unwrap().score, ["2"]);

    cluster.nodes[3].client().ok("CLUSTER FAILOVER TAKEOVER");
    assert_eq!(finish(count), Ok(100));
    let url = format!("{},127.0.0.1:{}{PATIENT}", cluster.url(), cluster.nodes[1].port());
    assert_eq!(
        finish(thread::spawn(move || Client::connect(&url)?.open("lb", SIXTEEN)?.count(&Query::new()))),
        Ok(100)
    );
}

#[test]
fn neither_a_hung_sentinel_nor_its_hung_primary_costs_a_timeout() {
    let (old, new) = (Server::start(), Server::start());
    rig::add_members(&rig::create(&new.url(), SIXTEEN, ""), 7);
    let sentinels = [(); 2].map(|()| Sentinel::start(old.port(), 2, ""));
    rig::signal(sentinels[0].pid(), "STOP");
    let url = format!("redis+sentinel://{},{}/main{PATIENT}", sentinels[0].address(), sentinels[1].address());
    let board = finish(thread::spawn(move || rig::create(&url, SIXTEEN, "")));

    rig::signal(old.pid(), "STOP");
    let count = counting(&board);
    repoint(&sentinels[1], &new);
    assert_eq!(finish(count), Ok(7));
}

#[test]
fn after_an_uncertain_write_sentinel_is_asked_again() {
    let (old, new) = (Server::start(), Server::start());
    rig::create(&new.url(), Shards::None, "");
    let proxy = Proxy::to(old.port());
    let sentinel = Sentinel::start(proxy.port(), 2, "");
    let board = rig::create(&format!("redis+sentinel://{}/main", sentinel.address()), Shards::None, "");
    repoint(&sentinel, &new);

    proxy.lose_reply_to("RANK.INCR");
    assert!(matches!(board.write(&Write::incr("ann", [1]).without_id()), Err(Error::Uncertain(_))));
    board.write(&Write::incr("bo", [1]).without_id()).unwrap();
    assert_eq!(new.client().ok("RANK.GET lb bo")[2], "1");
}

#[test]
fn a_primary_that_steps_down_during_a_wait_leaves_the_write_unconfirmed() {
    let cluster = Cluster::of(vec![Server::builder(); 6]);
    // There is only one replica, so the wait goes on.
    let board = rig::create(&cluster.url(), Shards::None, "");
    let primary = (0..3).find(|&node| !cluster.keys_on(node).is_empty()).unwrap();
    // Redis ends it with `UNBLOCKED`. Valkey lets it run out, so there it must be short.
    let seconds = if cluster.nodes[0].kind() == Kind::Redis { 3600 } else { 2 };
    let waiting = board.clone().confirmed_by(2, Duration::from_secs(seconds));
    let write = thread::spawn(move || waiting.write(&Write::incr("ann", [5])));
    let is_blocked = || cluster.nodes[primary].client().info_number("clients", "blocked_clients") == 1;
    wait_until("the wait", || is_blocked() || write.is_finished());

    cluster.nodes[primary + 3].client().ok("CLUSTER FAILOVER");
    assert_eq!(finish(write), Err(Error::Unconfirmed));
    assert_eq!(board.write(&Write::incr("ann", [1]).without_id()).unwrap().score, ["6"]);
}

#[test]
fn requests_wait_for_a_busy_server() {
    let server = Server::builder().config("busy-reply-threshold 1").start();
    let board = rig::create(&(server.url() + PATIENT), SIXTEEN, "");
    let (mut script, mut admin) = (server.client(), server.client());
    script.send(&["EVAL", "while true do end", "0"]).unwrap();
    wait_until("the script to run", || admin.run("PING")["error"].is_string());
    let brief = Client::connect(&format!("{}?retry=0", server.url())).unwrap().open("lb", SIXTEEN);
    assert!(matches!(&brief, Err(Error::Unreachable(why)) if why.contains("BUSY")), "{brief:?}");
    let selecting = Client::connect(&format!("{}/1", server.url()));
    // Valkey lets `SELECT` through.
    assert!(matches!(&selecting, Ok(_) | Err(Error::Unreachable(_))), "{selecting:?}");

    let (count, writer) = (counting(&board), board.clone());
    let write = thread::spawn(move || writer.write(&Write::incr("ann", [1]).without_id()));
    // Nothing can be asked of a busy server, so this gives the requests time to be refused.
    thread::sleep(Duration::from_millis(100));
    admin.ok("SCRIPT KILL");
    finish(write).unwrap();
    assert!(finish(count).unwrap() <= 1);
    assert_eq!(lines(&board.top(2, &Query::new()).unwrap()), ["1 ann 1"]);
}
