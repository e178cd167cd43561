//! Copies a sorted set to a board, and verifies the copy.

use anyhow::{Context, Result, anyhow, ensure};

use super::load::{Loader, Mode, Ties};
use super::{Destination, Outcome};
use crate::cli::cell::quoted;
use crate::cli::progress::Progress;
use crate::files::definition::{Definition, Field};
use crate::files::entry::Entry;
use crate::files::input::number::{Kind, Mark};
use crate::jobs::scores::{self, Side};
use crate::jobs::server;
use crate::{Board, Client, Query, Shards, TieBreak};

const SLICE: u64 = 1000;

struct Source<'a> {
    client: &'a Client,
    key: &'a str,
    members: u64,
}

impl Source<'_> {
    fn each(
        &self,
        doing: &'static str,
        ascending: bool,
        mut visit: impl FnMut(Vec<u8>, f64) -> Result<()>,
    ) -> Result<()> {
        let progress = Progress::new(doing, Some(self.members));
        for start in (0..).step_by(SLICE as usize) {
            let mut range = redis::cmd(if ascending { "ZRANGE" } else { "ZREVRANGE" });
            range.arg(self.key).arg(start).arg(start + SLICE - 1).arg("WITHSCORES");
            let rows: Vec<(Vec<u8>, f64)> = server::ask(self.client, self.key, &range)?;
            if rows.is_empty() {
                break;
            }
            progress.add(rows.len());
            rows.into_iter().try_for_each(|(member, score)| visit(member, score))?;
        }
        Ok(())
    }
}

pub fn open(key: &str, destination: &Destination) -> Result<Board> {
    ensure!(destination.options.group.is_none(), "--zset takes no --in");
    let kind: String = server::ask(&destination.client, key, redis::cmd("TYPE").arg(key))?;
    ensure!(kind == "zset", "{} is not a sorted set (its type is {kind})", quoted(key));
    Ok(destination.client.open(key, Shards::None)?)
}

pub fn import(set: &Board, destination: &Destination) -> Result<Outcome> {
    let (client, key, view) = (set.client(), set.name(), destination.view.as_deref().unwrap_or("all"));
    let source = Source { client, key, members: server::ask(client, key, redis::cmd("ZCARD").arg(key))? };
    let query = Query::new().view(view);
    let was_empty = destination.board.as_ref().map_or(Ok(0), |board| board.count(&query))? == 0;
    ensure!(
        was_empty || destination.amend,
        "the board has members already; import into a new or an empty one, or give --live if the application writes to both"
    );
    let mut scan = Scan::new(destination, false)?;
    source.each("checking", true, |member, score| scan.see(&member, score))?;
    let definition = scan.finish()?;
    let field = &definition.fields[0];

    let (board, created) = destination.open(&definition)?;
    let mut loader = Loader::new(&board, destination, Mode::Set, None, Ties::AsPushed(source.members))?;
    // The order of writing is the order of ties.
    source.each("writing", field.ascending != (definition.tiebreak == TieBreak::Last), |member, score| {
        let values = vec![value(field, &member, score)?];
        loader.push(Entry { member, values, ..Entry::default() })
    })?;
    let done = loader.finish()?;
    let mut others = 0;
    if destination.amend {
        // The view may have other rows, and hides those of hidden members.
        scores::differences(&mut [Side::board(&board, view), Side::sorted_set(set)], |_, pairs| {
            others += pairs.len() as u64;
            let lacking = pairs.iter().find(|(_, [_, wanted])| wanted.is_some());
            lacking.map_or(Ok(()), |(member, _)| Err(anyhow!("{} has another score", quoted(member))))
        })
        .context("the view differs from the sorted set; stop the writes to the set, and import again")?;
    } else {
        verify(&source, &board, field, &query).context(
            "the copy differs from the sorted set; stop the writes to both, delete the board and import again",
        )?;
    }
    let mut outcome = Outcome::new(done, created, definition);
    if destination.amend {
        outcome.tell("others", others, format!("the view keeps {others} members that the sorted set lacks"));
    }
    Ok(outcome)
}

/// Finds out whether the board can hold the whole set, or what a new one must be like.
pub struct Scan {
    board: Definition,
    /// Whether the board is new, and every score so far is whole.
    narrow: bool,
    maxlen: u64,
    pub members: u64,
}

impl Scan {
    pub fn new(destination: &Destination, live: bool) -> Result<Self> {
        let mut field = Field::new("score", Kind::Float);
        field.ascending = destination.directions.of(&["", "score"]).unwrap_or(false);
        let board = destination.definition()?.unwrap_or_else(|| Definition::new(vec![field]));
        destination.directions.require_of(&board, &[])?;
        ensure!(board.fields.len() == 1 && !board.weighted(), "a sorted set needs a board with one unweighted field");
        ensure!(!board.fades(), "a copy into a fading field (HALFLIFE) cannot be verified; import a file instead");
        ensure!(
            live || destination.amend || board.tiebreak != TieBreak::Member || board.fields[0].ascending,
            "TIEBREAK MEMBER would reverse the order that ZREVRANGE gives to ties; use FIRST or LAST"
        );
        let is_frozen = destination.span.as_ref().is_some_and(|span| span.frozen);
        let maxlen = destination.board.as_ref().filter(|_| !is_frozen).map_or(0, |board| board.schema().maxlen);
        Ok(Self { board, narrow: destination.board.is_none(), maxlen, members: 0 })
    }

    pub fn see(&mut self, member: &[u8], score: f64) -> Result<()> {
        ensure!(member.len() <= 4096, "the member {} is longer than 4 KiB", quoted(member));
        self.members += 1;
        self.narrow &= scores::is_whole(score);
        value(&self.board.fields[0], member, score).map(drop)
    }

    pub fn finish(mut self) -> Result<Definition> {
        ensure!(
            self.maxlen == 0 || self.maxlen >= self.members,
            "the board's MAXLEN is below the size of the sorted set"
        );
        if self.narrow {
            self.board.fields[0].kind = Kind::Int;
        }
        Ok(self.board)
    }
}

pub fn value(field: &Field, member: &[u8], score: f64) -> Result<String> {
    let value = field.fit(&scores::spell(score), Mark::Point);
    value.map_err(|problem| anyhow!("the score of {}: {problem}", quoted(member)))
}

fn verify(source: &Source, board: &Board, field: &Field, query: &Query) -> Result<()> {
    let mut rows = board.rows(query);
    source.each("verifying", field.ascending, |member, score| {
        let row = rows.next().transpose()?.filter(|row| row.member == member);
        let copied = row.and_then(|row| field.fit(row.score.first()?, Mark::Point).ok());
        ensure!(copied == Some(value(field, &member, score)?), "{} has another place or score", quoted(&member));
        Ok(())
    })?;
    ensure!(rows.next().transpose()?.is_none(), "the board has more members");
    Ok(())
}
