//! Hot and cold tiers: all-time scores moved between a board and SQL, each exactly once.
//!
//! No transaction spans the two stores, so every move leaves a receipt in the shard's slot, written
//! by the same script that changes the board.
//!
//! - Out: the script takes the row off the board and into the hash `retiring`, under a random
//!   receipt. The row is then inserted in SQL with that receipt as its primary key, and only then
//!   deleted from the hash. Any later run finishes what the hash still holds.
//! - Back: the script adds the score unless the set `recalled` has the receipt, and puts it there.
//!   The SQL row is then marked. Neither the receipt nor the row is ever deleted, so a job that
//!   wakes up late cannot repeat either move.

pub mod recall;
pub mod retire;

use anyhow::{Result, bail};
use jiff::Timestamp;
use redis::Value;

use super::server;
use crate::cli::options::Options;
use crate::files::definition::Definition;
use crate::sql::{Database, Param, member};
use crate::{Board, Call};

/// Members in one script: about a millisecond of the server's time.
const SLICE: usize = 64;

/// Reads some rows of `retiring` and their receipts.
const PENDING: &str = "\
local found = redis.call('HRANDFIELD', KEYS[1], ARGV[1], 'WITHVALUES')
for i = 2, #found, 2 do found[i] = cmsgpack.unpack(found[i]) end
return found";

/// Opens a board on which a score can be taken out and added back later.
fn open(options: &Options, key: &str) -> Result<Board> {
    if options.view.as_ref().is_some_and(|view| !view.eq_ignore_ascii_case("all")) {
        bail!("only all-time scores are moved, so --view cannot name another view");
    }
    let board = server::open(options, key)?;
    let schema = board.schema();
    let reason = match () {
        () if schema.noall => "it has no all-time view (NOALL)",
        () if schema.fades() => "its scores fade (HALFLIFE), which they would not do in SQL",
        () if schema.maxlen > 0 => "it keeps best results, not sums (MAXLEN)",
        () if !schema.member_ttl.is_zero() => "its scores are meant to expire (MEMBERTTL)",
        () if !schema.weighted() && schema.fields.first().is_some_and(|field| field.ascending) => {
            "less is better on it (ASC), so a member would gain by starting afresh"
        }
        () => return Ok(board),
    };
    bail!("adding a score back has no meaning on this board: {reason}")
}

/// What must still hold for a retired score to be added back: the fields and their types.
fn fields_json(definition: &Definition) -> String {
    Definition::new(definition.fields.clone()).to_json()
}

fn now() -> Param {
    Param::text(format!("{:.6}", Timestamp::now()))
}

/// Moves to SQL whatever has left a shard and is not there yet, and counts it.
fn settle(board: &Board, key: &str, database: &mut Database) -> Result<u64> {
    let (hash, fields) = (server::beside(board, key, "retiring"), fields_json(&Definition::of(board)?));
    let mut settled = 0;
    loop {
        let reply = board.client().call(Call::script(PENDING, &[&hash], SLICE * 4).repeatable())?;
        let mut items = server::parse::<Vec<Value>>(reply)?.into_iter();
        let (mut ids, mut rows) = (Vec::new(), Vec::new());
        while let (Some(receipt), Some(row)) = (items.next(), items.next()) {
            let receipt: String = server::parse(receipt)?;
            let mut params = vec![Param::text(&receipt), Param::bytes(board.name()), Param::text(&fields), now()];
            params.extend(member::params(server::read_row(row)?));
            rows.push(params);
            ids.push(receipt);
        }
        if ids.is_empty() {
            return Ok(settled);
        }
        let table = format!("rankboard_retired (receipt, board, definition, retired_at, {})", member::COLUMNS);
        // In one order, so that two jobs with the same rows cannot deadlock.
        let mut rows: Vec<_> = ids.iter().zip(rows).collect();
        rows.sort_by_key(|(receipt, _)| *receipt);
        let rows = rows.into_iter().map(|(_, row)| row).collect();
        database.transaction(|database| database.insert_missing(&table, "receipt", rows))?;
        settled += server::ask::<u64>(board.client(), &hash, redis::cmd("HDEL").arg(&hash).arg(ids))?;
    }
}

/// Fails while any score has left the board and may not be in SQL yet.
pub fn require_settled(board: &Board) -> Result<()> {
    for key in board.keys() {
        let hash = server::beside(board, key, "retiring");
        let exists = Call::new(&hash, redis::cmd("EXISTS").arg(&hash)).repeatable();
        let pending = match board.client().call(exists) {
            // An ACL for a board that retires nobody need not cover the receipts.
            Err(crate::Error::Server(why)) if why.starts_with("NOPERM") => false,
            reply => server::parse::<bool>(reply?)?,
        };
        if pending {
            bail!("a retire is under way or was interrupted; let it finish, or run it again");
        }
    }
    Ok(())
}

/// Visits the members whose score is in this database.
pub fn each_retired(board: &Board, database: &mut Database, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    require_settled(board)?;
    if !database.has_tables()? {
        return Ok(());
    }
    let sql = "SELECT member FROM rankboard_retired WHERE board = ? AND recalled_at IS NULL";
    database.each(sql, vec![Param::bytes(board.name())], |cells| visit(cells.bytes(0).unwrap_or_default()))
}
