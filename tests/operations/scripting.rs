//! Boards in transactions, Lua scripts and functions.

use testkit::{Server, error_of, json};

use crate::support::*;

/// Runs `work` on a primary, whose replica and AOF must then agree with it.
fn replicated(work: impl FnOnce(&mut testkit::Client)) {
    let mut primary = with_aof(false).start();
    let replica = primary.replica();
    work(&mut primary.client());
    assert_in_step(&primary, &replica);
    let digest = replica.digest();
    primary.restart();
    assert_eq!(primary.digest(), digest);
}

#[test]
fn a_transaction_keeps_the_order_of_ties_and_goes_on_after_an_error() {
    replicated(|client| {
        client.ok_all(["MULTI", "RANK.INCR b zed 5", "RANK.INCR b bad five"]);
        client.ok_all(["RANK.INCR b ann 5", "RANK.SNAPSHOT b s RESET", "RANK.TOP b VIEW s"]);
        let replies = client.ok("EXEC");
        assert!(error_of(&replies[1]).is_some());
        assert_eq!(replies[4], json!([[1, "zed", "5"], [2, "ann", "5"]]));
    });
}

#[test]
fn a_script_gets_exact_scores_and_replicates_its_effects() {
    let script = "
        redis.call('RANK.SET', KEYS[1], 'ann', '9007199254740993')
        for i = 1, 50 do redis.call('RANK.INCR', KEYS[1], 'm' .. i, 1) end
        local drawn = redis.call('RANK.SAMPLE', KEYS[1], 1)[1][2]
        redis.call('RANK.SET', KEYS[1], drawn, 'META', 'drawn')
        assert(redis.pcall('RANK.INCR', KEYS[1], 'ann', 'five').err)
        redis.setresp(3)
        return redis.call('RANK.INCR', KEYS[1], 'ann', 2).map.score";
    replicated(|client| {
        assert_eq!(client.call(&["EVAL", script, "1", "b"]), "9007199254740995");
    });
}

#[test]
fn functions_read_and_write_and_read_only_ones_cannot_write() {
    let library = "#!lua name=boards
        local function add(keys, args) return redis.call('RANK.INCR', keys[1], args[1], 1) end
        local function top(keys) return redis.call('RANK.TOP', keys[1]) end
        redis.register_function('add', add)
        redis.register_function{function_name = 'top', callback = top, flags = {'no-writes'}}
        redis.register_function{function_name = 'sly', callback = add, flags = {'no-writes'}}";
    replicated(|client| {
        assert_eq!(client.call(&["FUNCTION", "LOAD", library]), "boards");
        client.ok("FCALL add 1 b ann");
        assert!(client.error("FCALL_RO sly 1 b ann").contains("not allowed"));
        assert_eq!(client.ok("FCALL_RO top 1 b"), json!([[1, "ann", "1"]]));
    });
}

#[test]
fn a_script_that_the_server_calls_busy_is_not_disturbed_by_deadlines() {
    let script = "
        redis.call('RANK.INCR', KEYS[1], 'ann', 1, 'PX', 5)
        for i = 1, 200000 do redis.call('PING') end
        return redis.call('RANK.COUNT', KEYS[1])";
    let primary = Server::builder().config("busy-reply-threshold 1").start();
    let replica = primary.replica();
    let mut client = primary.client();
    assert_eq!(client.call(&["EVAL", script, "1", "b"]), 1);
    testkit::wait_until("the deadline", || counter(&mut client, "expired_members") == 1);
    assert_in_step(&primary, &replica);
}
