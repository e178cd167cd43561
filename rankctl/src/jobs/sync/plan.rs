//! Finds the differences between a snapshot and a query.

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Args;
use super::lookalikes::Lookalikes;
use super::query::{Shape, Source};
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::progress::Progress;
use crate::files::definition::{Definition, Field};
use crate::files::entry::Entry;
use crate::files::input::number::Mark;
use crate::files::sorter::{Sorter, split_number};
use crate::jobs::server::{self, Held};
use crate::jobs::tiers;
use crate::sql::{Database, SessionZone};
use crate::{Board, Call, Extra, Row};

/// What a record in the join is, in its first byte.
const ON_BOARD: u8 = b'b';
/// On the board, but not in the group that `--in` names.
const ELSEWHERE: u8 = b'e';
const QUERIED: u8 = b'q';
const RETIRED: u8 = b'r';

/// Members looked up in one round trip.
pub const LOOKUPS: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub member: Vec<u8>,
    /// Every input's value in the snapshot.
    pub found: Option<Vec<String>>,
    pub wanted: Option<Entry>,
    pub moves: Vec<Move>,
}

/// A group in which the two sides differ. An empty value is none.
#[derive(Serialize, Deserialize)]
pub struct Move {
    pub group: String,
    pub from: Vec<u8>,
    pub to: Vec<u8>,
}

type Groups = Vec<(String, Vec<u8>)>;

fn moves(compared: &[String], found: &Groups, wanted: &Groups) -> Vec<Move> {
    let compare = |group: &String| {
        let value = |groups: &Groups| groups.iter().find(|own| own.0 == *group).map(|own| own.1.clone());
        let [from, to] = [found, wanted].map(|groups| value(groups).unwrap_or_default());
        (from != to).then(|| Move { group: group.clone(), from, to })
    };
    compared.iter().filter_map(compare).collect()
}

/// Both sides' rows, keyed by member.
pub struct Sides<'a> {
    pub board: &'a Board,
    pub held: &'a Held<'a>,
    pub options: &'a Options,
    pub definition: Definition,
    records: Sorter,
}

impl<'a> Sides<'a> {
    pub fn new(board: &'a Board, held: &'a Held<'a>, options: &'a Options, definition: Definition) -> Self {
        Self { board, held, options, definition, records: Sorter::new() }
    }

    /// Takes in all of both.
    pub fn gather(&mut self, source: &mut Source) -> Result<Shape> {
        let (board, options, definition) = (self.board, self.options, self.definition.clone());
        // Only one group is walked with --in, and the query may have members that the board has in another.
        let mut queried = Vec::new();
        let elsewhere = |row: &Row| !server::is_within(row, options);
        let shape = source.each_entry(&definition, options, |number, entry| {
            self.add_entry(number, &entry)?;
            queried.extend(options.group.is_some().then_some(entry.member));
            if queried.len() < LOOKUPS { Ok(()) } else { self.look_up(&std::mem::take(&mut queried), elsewhere) }
        })?;
        self.look_up(&queried, elsewhere)?;
        let query = options.query().view(&self.held.name);
        let query = if shape.groups.is_empty() { query } else { query.with(Extra::Groups) };
        let progress = Progress::new("reading", Some(board.count(&query)?));
        for row in board.rows(&query) {
            self.add_row(&row?)?;
            progress.add(1);
        }
        self.add_hidden(|_| true)?;
        Ok(shape)
    }

    /// Takes in the snapshot's rows of these members, where they are `wanted`.
    pub fn look_up(&mut self, members: &[Vec<u8>], wanted: impl Fn(&Row) -> bool) -> Result<()> {
        let get = |member: &Vec<u8>| {
            let key = &self.board.keys()[self.board.shard_of(member)];
            let mut command = redis::cmd("RANK.GET");
            Call::new(key, command.arg(key).arg(member).arg("VIEW").arg(&self.held.name).arg(&server::EXTRAS))
                .repeatable()
        };
        for reply in self.board.client().pipeline(&members.iter().map(get).collect::<Vec<_>>()) {
            let row = server::parse::<Option<redis::Value>>(reply?)?.map(server::read_row).transpose()?;
            row.filter(&wanted).map(|row| self.add_row(&row)).transpose()?;
        }
        Ok(())
    }

    pub fn add_entry(&mut self, number: u64, entry: &Entry) -> Result<()> {
        self.records.push(&entry.member, &[&[QUERIED][..], &number.to_be_bytes(), &serde_json::to_vec(entry)?].concat())
    }

    fn add_row(&mut self, row: &Row) -> Result<()> {
        let spell =
            |(field, value): (&Field, &String)| field.fit(value, Mark::Point).map_err(|problem| anyhow!(problem));
        let values = self.definition.values(&row.score);
        let values: Vec<_> = self.definition.inputs().zip(&values).map(spell).collect::<Result<_>>()?;
        let mut record = vec![if server::is_within(row, self.options) { ON_BOARD } else { ELSEWHERE }];
        serde_json::to_writer(&mut record, &(values, &row.groups))?;
        self.records.push(&row.member, &record)
    }

    /// Hidden members have scores too, and must not look missing.
    pub fn add_hidden(&mut self, wanted: impl Fn(&[u8]) -> bool) -> Result<()> {
        let (board, held) = (self.board, self.held);
        let mut add = |row: Row| if wanted(&row.member) { self.add_row(&row) } else { Ok(()) };
        board.keys().iter().try_for_each(|key| server::each_hidden(board, key, &held.name, &mut add))
    }

    pub fn join(mut self, database: &mut Database, shape: &Shape, args: &Args) -> Result<Plan> {
        // To give a retired member its whole score would double it at the recall.
        if self.held.source.eq_ignore_ascii_case("all") {
            tiers::each_retired(self.board, database, |member| self.records.push(member, &[RETIRED]))?;
        }
        let compared: Vec<bool> = self.definition.inputs().map(|field| shape.fields.contains(&field.name)).collect();
        let mut plan = Plan {
            changes: Sorter::new(),
            examples: Vec::new(),
            same: 0,
            differing: 0,
            missing: 0,
            extra: 0,
            retired: 0,
        };
        let mut records = self.records.finish()?;
        let mut lookalikes = (!args.exact_members).then(Lookalikes::new).transpose()?;
        let mut zone = SessionZone::default();
        let progress = Progress::new("comparing", None);
        while let Some(member) = records.peek().map(<[u8]>::to_vec) {
            let mut change = Change { member, found: None, wanted: None, moves: Vec::new() };
            let (mut number, mut retired, mut elsewhere, mut groups) = (0, false, false, Groups::new());
            while records.peek() == Some(&change.member) {
                match records.next().transpose()?.unwrap_or_default().1.split_first() {
                    Some((&kind @ (ON_BOARD | ELSEWHERE), row)) => {
                        (change.found, groups) = serde_json::from_slice(row)?;
                        elsewhere = kind == ELSEWHERE;
                    }
                    Some((&QUERIED, record)) => {
                        let (again, entry) = split_number(record);
                        ensure!(
                            number == 0,
                            "rows {number} and {again} of the query are both {}; use GROUP BY",
                            quoted(&change.member)
                        );
                        (number, change.wanted) = (again, Some(serde_json::from_slice(entry)?));
                    }
                    _ => retired = true,
                }
            }
            progress.add(1);
            match &change.wanted {
                None if elsewhere => continue,
                Some(wanted) if change.found.is_some() => change.moves = moves(&shape.groups, &groups, &wanted.groups),
                _ => {}
            }
            lookalikes.as_mut().map(|all| all.add(&change.member, change.wanted.is_some())).transpose()?;
            if plan.count(&change, retired, &compared) && !(args.no_add && change.found.is_none()) {
                if let Some(Entry { time: Some(time), .. }) = change.wanted.as_mut().filter(|_| shape.in_session_zone) {
                    *time = zone.instant(database, *time)?;
                }
                // Repairs go in the query's order, which becomes the order of their ties.
                plan.changes.push(&number.to_be_bytes(), &serde_json::to_vec(&change)?)?;
                plan.examples.extend((plan.examples.len() < args.show).then_some(change));
            }
        }
        lookalikes.map(Lookalikes::refuse_any).transpose()?;
        Ok(plan)
    }
}

pub struct Plan {
    pub changes: Sorter,
    pub examples: Vec<Change>,
    same: u64,
    differing: u64,
    missing: u64,
    pub extra: u64,
    retired: u64,
}

impl Plan {
    /// Whether it is a difference.
    fn count(&mut self, change: &Change, retired: bool, compared: &[bool]) -> bool {
        let agree = |found: &[String], wanted: &Entry| {
            found.iter().zip(compared).filter_map(|(value, compared)| compared.then_some(value)).eq(&wanted.values)
        };
        let (tally, differs) = match (&change.found, &change.wanted) {
            (None, None) => return false,
            (_, Some(_)) if retired => (&mut self.retired, false),
            (Some(found), Some(wanted)) if agree(found, wanted) && change.moves.is_empty() => (&mut self.same, false),
            (Some(_), Some(_)) => (&mut self.differing, true),
            (None, Some(_)) => (&mut self.missing, true),
            (Some(_), None) => (&mut self.extra, true),
        };
        *tally += 1;
        differs
    }

    pub fn queried(&self) -> u64 {
        self.same + self.differing + self.missing + self.retired
    }

    pub fn members(&self) -> u64 {
        self.same + self.differing + self.extra
    }

    /// Whether a repair would change anything.
    pub fn drifted(&self, args: &Args) -> bool {
        self.differing > 0 || !args.no_add && self.missing > 0 || args.prune && self.extra > 0
    }

    pub fn sentence(&self) -> String {
        let Self { same, differing, missing, extra, retired, .. } = self;
        let retired = if *retired > 0 { format!(", {retired} are retired") } else { String::new() };
        format!(
            "{same} members agree, {differing} differ, {missing} are missing from the board, {extra} are only on the board{retired}"
        )
    }

    pub fn facts(&self) -> Vec<(&'static str, Value)> {
        let counts = [self.same, self.differing, self.missing, self.extra, self.retired];
        ["same", "differing", "missing", "extra", "retired"].into_iter().zip(counts.map(Value::from)).collect()
    }
}
