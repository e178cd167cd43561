//! The spot check: random members of each side, looked up on the other.

use std::collections::HashSet;

use anyhow::Result;
use redis::Value;

use super::plan::{LOOKUPS, Sides};
use super::query::{Shape, Source};
use crate::Call;
use crate::jobs::server;

/// As [`Sides::gather`], for at most twice `size` members.
pub fn gather(sides: &mut Sides, source: &mut Source, size: usize) -> Result<Shape> {
    let (board, options, definition) = (sides.board, sides.options, sides.definition.clone());
    if board.count(&options.query().view(&sides.held.name))? <= size as u64 {
        return sides.gather(source);
    }
    let mut chosen = from_board(sides, size)?;
    let (mut reservoir, mut seen) = (Vec::new(), 0);
    let shape = source.each_entry(&definition, options, |number, entry| {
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
    for members in Vec::from_iter(chosen.iter().cloned()).chunks(LOOKUPS) {
        sides.look_up(members, |_| true)?;
    }
    sides.add_hidden(|member| chosen.contains(member))?;
    Ok(shape)
}

/// About `size` random members; a large sample is drawn in slices, which may overlap.
fn from_board(sides: &Sides, size: usize) -> Result<HashSet<Vec<u8>>> {
    let (board, slice) = (sides.board, server::slice(sides.board));
    let share = size.div_ceil(board.keys().len());
    let mut chosen = HashSet::new();
    for shard in 0..board.keys().len() {
        for drawn in (0..share).step_by(slice) {
            let reply = board.client().call(draw(sides, shard, slice.min(share - drawn)))?;
            for row in server::parse::<Vec<Value>>(reply)? {
                chosen.insert(server::read_row(row)?.member);
            }
        }
    }
    Ok(chosen)
}

fn draw(sides: &Sides, shard: usize, count: usize) -> Call {
    let key = &sides.board.keys()[shard];
    let within = sides.options.group.as_ref().map(|(group, value)| ("IN", group, value));
    Call::new(key, redis::cmd("RANK.SAMPLE").arg(key).arg(count).arg("VIEW").arg(&sides.held.name).arg(within))
        .repeatable()
}
