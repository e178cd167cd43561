//! Copies a sorted set to a board, and verifies the copy.

use anyhow::{Context, Result, anyhow, ensure};

use super::load::{Loader, Mode};
use super::{Destination, Outcome};
use crate::cli::cell::quoted;
use crate::cli::progress::Progress;
use crate::files::definition::{Definition, Field};
use crate::files::entry::Entry;
use crate::files::input::number::{Kind, Mark};
use crate::jobs::server;
use crate::{Board, Client, Query, TieBreak};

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

pub fn import(key: &str, destination: &Destination) -> Result<Outcome> {
    let client = &destination.client;
    ensure!(destination.options.group.is_none(), "--zset takes no --in");
    let kind: String = server::ask(client, key, redis::cmd("TYPE").arg(key))?;
    ensure!(kind == "zset", "{} is not a sorted set (its type is {kind})", quoted(key));
    let source = Source { client, key, members: server::ask(client, key, redis::cmd("ZCARD").arg(key))? };
    let query = Query::new().view(destination.view.as_deref().unwrap_or("all"));
    let definition = check(&source, destination, &query)?;
    let field = &definition.fields[0];

    let (board, created) = destination.open(&definition)?;
    let mut loader = Loader::new(&board, Mode::Set, destination.view.as_deref(), None, source.members)?;
    // The order of writing is the order of ties.
    source.each("writing", field.ascending != (definition.tiebreak == TieBreak::Last), |member, score| {
        let values = vec![value(field, &member, score)?];
        loader.push(Entry { member, values, ..Entry::default() })
    })?;
    loader.flush()?;
    verify(&source, &board, field, &query)
        .context("the copy differs from the sorted set; stop the writes to both, delete the board and import again")?;
    Ok(Outcome { done: loader.done, created })
}

/// The definition of the board, once it is known to be able to hold the whole set in its order.
fn check(source: &Source, destination: &Destination, query: &Query) -> Result<Definition> {
    let existing = destination.definition()?;
    if let (Some(board), Some(definition)) = (&destination.board, &existing) {
        let maxlen = board.schema().maxlen;
        ensure!(board.count(query)? == 0, "the board has members already; import into a new or an empty one");
        ensure!(
            definition.fields.len() == 1 && !definition.weighted(),
            "a sorted set needs a board with one unweighted field"
        );
        ensure!(!definition.fades(), "a copy into a fading field (HALFLIFE) cannot be verified; import a file instead");
        ensure!(maxlen == 0 || maxlen >= source.members, "the board's MAXLEN is below the size of the sorted set");
        ensure!(
            definition.tiebreak != TieBreak::Member || definition.fields[0].ascending,
            "TIEBREAK MEMBER would reverse the order that ZREVRANGE gives to ties; use FIRST or LAST"
        );
    }
    let float = Field::new("score", Kind::Float);
    let field = existing.as_ref().map_or(&float, |board| &board.fields[0]);
    let mut whole = true;
    source.each("checking", true, |member, score| {
        ensure!(member.len() <= 4096, "the member {} is longer than 4 KiB", quoted(&member));
        whole &= is_whole(score);
        value(field, &member, score).map(drop)
    })?;
    let kind = if whole { Kind::Int } else { Kind::Float };
    Ok(existing.unwrap_or_else(|| Definition::new(vec![Field::new("score", kind)])))
}

fn is_whole(score: f64) -> bool {
    score.fract() == 0.0 && score.abs() < i64::MAX as f64
}

fn value(field: &Field, member: &[u8], score: f64) -> Result<String> {
    let text = if is_whole(score) { (score as i64).to_string() } else { format!("{score:?}") };
    field.fit(&text, Mark::Point).map_err(|problem| anyhow!("the score of {}: {problem}", quoted(member)))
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
