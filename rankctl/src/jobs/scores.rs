//! Reads and compares the scores of sorted sets and boards while an application writes to them.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use redis::Value;

use super::server;
use crate::cli::progress::Progress;
use crate::files::sorter::{Sorted, Sorter};
use crate::{Board, Call};

/// A difference counts only if it is there at each of several looks, since a write may be on its way to one side.
const PAUSES: [Duration; 4] =
    [Duration::ZERO, Duration::from_millis(20), Duration::from_millis(80), Duration::from_millis(200)];

/// A member, and its leading value on each side, as text.
pub type Pair = (Vec<u8>, [Option<String>; 2]);

pub fn agree([a, b]: &[Option<String>; 2]) -> bool {
    // A sorted set holds doubles, so no finer comparison means anything.
    let value = |text: &Option<String>| text.as_ref().map(|text| text.parse::<f64>().ok());
    value(a) == value(b)
}

pub struct Side<'a> {
    pub board: &'a Board,
    /// `None` for a sorted set.
    view: Option<&'a str>,
    slice: usize,
    /// Hidden members have scores too, which `RANK.AMONG` does not give.
    hidden: HashMap<Vec<u8>, String>,
}

impl<'a> Side<'a> {
    pub fn sorted_set(set: &'a Board) -> Self {
        Self { board: set, view: None, slice: 250, hidden: HashMap::new() }
    }

    pub fn board(board: &'a Board, view: &'a str) -> Self {
        Self { board, view: Some(view), slice: server::slice(board), hidden: HashMap::new() }
    }

    /// Visits each member that is there throughout at least once, however it moves.
    pub fn scan(&mut self, mut visit: impl FnMut(Vec<u8>, String) -> Result<()>) -> Result<()> {
        let progress = Progress::new("reading", None);
        for key in self.board.keys() {
            let mut cursor = "0".to_owned();
            loop {
                let mut scan = redis::cmd(if self.view.is_some() { "RANK.SCAN" } else { "ZSCAN" });
                scan.arg(key).arg(&cursor).arg("COUNT").arg(self.slice).arg(self.view.map(|view| ("VIEW", view)));
                let (next, rows): (String, Value) = server::ask(self.board.client(), key, &scan)?;
                let rows = if self.view.is_some() { read_rows(rows)? } else { server::parse(rows)? };
                progress.add(rows.len());
                rows.into_iter().try_for_each(|(member, score)| visit(member, score))?;
                if next == "0" {
                    break;
                }
                cursor = next;
            }
        }
        self.read_hidden()?;
        self.hidden.iter().try_for_each(|(member, score)| visit(member.clone(), score.clone()))
    }

    pub fn read_hidden(&mut self) -> Result<()> {
        self.hidden.clear();
        for (key, view) in self.board.keys().iter().filter_map(|key| Some((key, self.view?))) {
            server::each_hidden(self.board, key, view, |mut row| {
                self.hidden.insert(row.member, row.score.swap_remove(0));
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The scores that these members have now.
    pub fn scores(&self, members: &[Vec<u8>]) -> Result<Vec<Option<String>>> {
        self.read(members, self.board.client().pipeline(&self.calls(members)))
    }

    fn calls(&self, members: &[Vec<u8>]) -> Vec<Call> {
        let mut shards = vec![Vec::new(); self.board.keys().len()];
        members.iter().for_each(|member| shards[self.board.shard_of(member)].push(member));
        let call = |key: &String, members: &[&Vec<u8>]| match self.view {
            Some(view) => {
                Call::new(key, redis::cmd("RANK.AMONG").arg(key).arg(members.len()).arg(members).arg("VIEW").arg(view))
            }
            None => Call::new(key, redis::cmd("ZMSCORE").arg(key).arg(members)),
        };
        let slices = self
            .board
            .keys()
            .iter()
            .zip(&shards)
            .flat_map(|(key, own)| own.chunks(self.slice).map(move |slice| (key, slice)));
        slices.map(|(key, slice)| call(key, slice).repeatable()).collect()
    }

    fn read(&self, members: &[Vec<u8>], replies: Vec<crate::Result<Value>>) -> Result<Vec<Option<String>>> {
        let (mut scores, mut found) = (Vec::new(), HashMap::new());
        for reply in replies {
            match self.view {
                Some(_) => found.extend(read_rows(reply?)?),
                None => {
                    scores.extend(server::parse::<Vec<Option<f64>>>(reply?)?.into_iter().map(|score| score.map(spell)))
                }
            }
        }
        if self.view.is_some() {
            scores
                .extend(members.iter().map(|member| found.remove(member).or_else(|| self.hidden.get(member).cloned())));
        }
        Ok(scores)
    }
}

/// A sorted set's score, in the fewest digits and without `.0`.
pub fn spell(score: f64) -> String {
    if is_whole(score) { (score as i64).to_string() } else { format!("{score:?}") }
}

pub fn is_whole(score: f64) -> bool {
    score.fract() == 0.0 && score.abs() < i64::MAX as f64
}

fn read_rows(rows: Value) -> Result<Vec<(Vec<u8>, String)>> {
    let read = |row: Value| {
        let (_, member, score): (Value, Vec<u8>, Vec<Option<String>>) = server::parse(row)?;
        Ok((member, score.into_iter().next().flatten().unwrap_or_default()))
    };
    server::parse::<Vec<Value>>(rows)?.into_iter().map(read).collect()
}

/// The members whose scores differ now. Both sides are asked in one pipeline, and so at nearly one instant.
pub fn look(sides: &[Side; 2], members: Vec<Vec<u8>>) -> Result<Vec<Pair>> {
    let [mut calls, others] = [&sides[0], &sides[1]].map(|side| side.calls(&members));
    let own = calls.len();
    calls.extend(others);
    let mut replies = sides[0].board.client().pipeline(&calls);
    let others = sides[1].read(&members, replies.split_off(own))?;
    let scores = sides[0].read(&members, replies)?.into_iter().zip(others).map(<[_; 2]>::from);
    Ok(members.into_iter().zip(scores).filter(|(_, scores)| !agree(scores)).collect())
}

/// The next keys of a sorter, each once.
pub fn next_members(sorted: &mut Sorted) -> Result<Option<Vec<Vec<u8>>>> {
    let mut members = Vec::new();
    while let Some(member) = sorted.peek().filter(|_| members.len() < 250).map(<[u8]>::to_vec) {
        sorted.take_key(&member)?;
        members.push(member);
    }
    Ok(Some(members).filter(|members| !members.is_empty()))
}

/// Visits the members whose scores differ and go on differing, or that only one side has, by name.
pub fn differences(sides: &mut [Side; 2], mut visit: impl FnMut(&[Side; 2], Vec<Pair>) -> Result<()>) -> Result<()> {
    let mut seen = Sorter::new();
    for (side, tag) in sides.iter_mut().zip(0_u8..) {
        side.scan(|member, score| seen.push(&member, &[&[tag], score.as_bytes()].concat()))?;
    }
    let (mut seen, mut suspects) = (seen.finish()?, Sorter::new());
    while let Some(member) = seen.peek().map(<[u8]>::to_vec) {
        let mut scores = [None, None];
        for record in seen.take_key(&member)? {
            scores[usize::from(record[0])] = Some(String::from_utf8_lossy(&record[1..]).into_owned());
        }
        if !agree(&scores) {
            suspects.push(&member, &[])?;
        }
    }
    for (index, pause) in PAUSES.into_iter().enumerate() {
        let mut members = std::mem::replace(&mut suspects, Sorter::new()).finish()?;
        if members.peek().is_none() {
            break;
        }
        std::thread::sleep(pause);
        sides.iter_mut().try_for_each(Side::read_hidden)?;
        while let Some(members) = next_members(&mut members)? {
            let pairs = look(sides, members)?;
            if index + 1 == PAUSES.len() {
                visit(sides, pairs)?;
            } else {
                pairs.iter().try_for_each(|(member, _)| suspects.push(member, &[]))?;
            }
        }
    }
    Ok(())
}
