//! The spot check: random members of each side, looked up on the other.

use std::collections::HashSet;

use anyhow::Result;
use redis::Value;

use super::plan::Sides;
use super::query;
use crate::Call;
use crate::jobs::server;
use crate::sql::Database;

/// As [`Sides::gather`], for at most twice `size` members.
pub fn gather(sides: &mut Sides, database: &mut Database, sql: &str, size: usize) -> Result<Vec<String>> {
    let (board, options, definition) = (sides.board, sides.options, sides.definition.clone());
    if board.count(&options.query().view(&sides.held.name))? <= size as u64 {
        return sides.gather(database, sql);
    }
    let mut chosen = from_board(sides, size)?;
    let (mut reservoir, mut seen) = (Vec::new(), 0);
    let fields = query::each_entry(database, sql, &definition, options, |number, entry| {
        if chosen.contains(&entry.member) {
            return sides.add_entry(number, &entry);
        }
        seen += 1;
        match fastrand::usize(..seen) {
            _ if reservoir.len() < size => reservoir.push((number, entry)),
            place if place < size => reservoir[place] = (number, entry),
            _ => {}
        }
        Ok(())
    })?;
    for (number, entry) in reservoir {
        sides.add_entry(number, &entry)?;
        chosen.insert(entry.member);
    }
    for members in Vec::from_iter(&chosen).chunks(1000) {
        let get = |member: &&Vec<u8>| ask(sides, "RANK.GET", board.shard_of(member), member);
        for reply in board.client().pipeline(&members.iter().map(get).collect::<Vec<_>>()) {
            let row: Option<Value> = server::parse(reply?)?;
            row.map(|row| sides.add_row(&server::read_row(row)?)).transpose()?;
        }
    }
    sides.add_hidden(|member| chosen.contains(member))?;
    Ok(fields)
}

/// About `size` random members; a large sample is drawn in slices, which may overlap.
fn from_board(sides: &Sides, size: usize) -> Result<HashSet<Vec<u8>>> {
    let (board, slice) = (sides.board, server::slice(sides.board));
    let share = size.div_ceil(board.keys().len());
    let mut chosen = HashSet::new();
    for shard in 0..board.keys().len() {
        for drawn in (0..share).step_by(slice) {
            let reply = board.client().call(ask(sides, "RANK.SAMPLE", shard, slice.min(share - drawn)))?;
            for row in server::parse::<Vec<Value>>(reply)? {
                chosen.insert(server::read_row(row)?.member);
            }
        }
    }
    Ok(chosen)
}

fn ask(sides: &Sides, verb: &str, shard: usize, argument: impl redis::ToRedisArgs) -> Call {
    let key = &sides.board.keys()[shard];
    let within = sides.options.group.as_ref().map(|(group, value)| ("IN", group, value));
    Call::new(key, redis::cmd(verb).arg(key).arg(argument).arg("VIEW").arg(&sides.held.name).arg(within)).repeatable()
}
