//! Batches of events, and following a log with a position in every shard.

use super::schema::keyword;
use super::write::repeat_times;
use super::{Board, Outcome, Status, Write};
use crate::reply::{self, Map};
use crate::{Call, Error, Result};
use redis::{Cmd, Value};
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

/// Keeps one `RANK.FEED` under a millisecond.
const EVENTS: usize = 200;
/// Where a board has a source that it has never seen.
const START: &str = "0";

/// What became of one event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fed {
    /// What it did.
    pub status: Status,
    /// The frozen periods that it came too late for.
    pub missed: Vec<String>,
}

/// The reply to a `RANK.FEED`.
struct Report {
    applied: bool,
    position: Option<String>,
    /// The events that were not simply applied, by their index in the command.
    others: Vec<(usize, Result<Fed>)>,
    /// With `WITHREPLIES`, that of each event.
    replies: Vec<Option<Outcome>>,
}

/// What a `RANK.FEED` has beside its events.
#[derive(Clone, Copy)]
enum Head<'a> {
    Plain,
    WithReplies,
    Source([&'a str; 3]),
}

impl Report {
    fn read(value: Value) -> Result<Self> {
        let mut map = Map::new(value)?;
        let other = |value| {
            let mut map = Map::new(value)?;
            let fed = match reply::optional(map.take("error"), reply::text)? {
                Some(error) => Err(Error::Server(error)),
                None => Ok(Fed { status: keyword(map.take("status"))?, missed: reply::score(map.take("missed"))? }),
            };
            Ok((map.get("index")?, fed))
        };
        let replies = |all| reply::list_of(all, |one| reply::optional(one, Outcome::read));
        Ok(Self {
            applied: map.get::<String>("status")? == "applied",
            position: map.get("position")?,
            others: reply::list_of(map.take("others"), other)?,
            replies: reply::optional(map.take("replies"), replies)?.unwrap_or_default(),
        })
    }

    fn is_repeat(&self) -> bool {
        !self.applied || self.others.iter().any(|(_, fed)| fed.as_ref().is_ok_and(|fed| fed.status.is_repeat()))
    }

    /// The same events, by their index in the caller's list, of which the command had `sent`.
    fn others_of(self, sent: &[usize]) -> impl Iterator<Item = (usize, Result<Fed>)> {
        self.others.into_iter().filter_map(|(index, fed)| Some((*sent.get(index)?, fed)))
    }
}

fn command<'a>(key: &str, head: Head, writes: impl ExactSizeIterator<Item = &'a Write>) -> Cmd {
    let mut command = redis::cmd("RANK.FEED");
    match head {
        Head::Plain => command.arg(key),
        Head::WithReplies => command.arg(key).arg("WITHREPLIES"),
        Head::Source(source) => command.arg(key).arg("SOURCE").arg(&source),
    };
    command.arg(writes.len());
    writes.for_each(|write| write.add_event(&mut command, matches!(head, Head::Source(_))));
    command
}

/// One `RANK.FEED`, and the indices of the writes that it carried.
struct Part {
    shard: usize,
    sent: Vec<usize>,
    report: Result<Report>,
}

/// Whether the feed itself was refused, for something that need not hold of its writes. A `NOPERM` for `WAIT` or `ROLE`
/// comes after it was applied.
fn may_pass_singly<'a>(why: &str, mut writes: impl Iterator<Item = &'a Write>) -> bool {
    match why.split(' ').next() {
        Some("NOPERM") => why.to_lowercase().contains("'rank."),
        Some("OOM") => writes.all(Write::removes),
        _ => why.contains("rank.max-rows"),
    }
}

impl Board {
    /// As [`write_all`](Self::write_all), but it tells no scores or ranks, which costs the server less.
    pub async fn feed(&self, writes: &[Write]) -> Vec<Result<Fed>> {
        // An old server's own refusal would quote an ID, and the `redis` crate reads no error that is not UTF-8.
        if !self.feeds {
            return vec![Err(Error::OldModule("RANK.FEED".into())); writes.len()];
        }
        let mut results = vec![Ok(Fed { status: Status::Applied, missed: Vec::new() }); writes.len()];
        let shares = self.share_out(writes.iter().map(|write| &write.member));
        for Part { sent, report, .. } in self.send_parts(writes, &shares, Head::Plain).await {
            match report {
                Ok(report) => report.others_of(&sent).for_each(|(index, fed)| results[index] = fed),
                Err(error) => sent.iter().for_each(|&index| results[index] = Err(error.clone())),
            }
        }
        results
    }

    /// The results of [`write_all`](Self::write_all) over shards, with `None` for the writes that are left to be sent
    /// singly. Those are the last of their shard, so the order holds.
    pub(super) async fn feed_with_replies(&self, writes: &[Write]) -> Vec<Option<Result<Outcome>>> {
        let (mut results, mut taken_later) = (vec![None; writes.len()], None);
        let mut shares = self.share_out(writes.iter().map(|write| &write.member));
        // Of these, an ACL could refuse one part and allow the next.
        for share in shares.iter_mut().filter(|share| share.len() > EVENTS) {
            if share.iter().any(|&index| !writes[index].needs_same_rights(&writes[share[0]])) {
                share.clear();
            }
        }
        for Part { shard, sent, report } in self.send_parts(writes, &shares, Head::WithReplies).await.into_iter().rev()
        {
            let carried = sent.iter().map(|&index| &writes[index]);
            match report {
                Err(Error::Server(why)) if taken_later != Some(shard) && may_pass_singly(&why, carried) => continue,
                Err(error) => sent.iter().for_each(|&index| results[index] = Some(Err(error.clone()))),
                Ok(mut report) => {
                    let mut replies = std::mem::take(&mut report.replies).into_iter();
                    let lacking = || Error::Reply("RANK.FEED gave no reply for an event".into());
                    for &index in &sent {
                        results[index] = Some(replies.next().flatten().ok_or_else(lacking));
                    }
                    for (index, error) in report.others_of(&sent).filter_map(|(index, fed)| Some((index, fed.err()?))) {
                        results[index] = Some(Err(error));
                    }
                }
            }
            taken_later = Some(shard);
        }
        results
    }

    async fn send_parts(&self, writes: &[Write], shares: &[Vec<usize>], head: Head<'_>) -> Vec<Part> {
        let (mut calls, mut parts) = (Vec::new(), Vec::new());
        let times = repeat_times(&Vec::from_iter(writes), self.schema.dedup);
        for (shard, share) in shares.iter().enumerate() {
            // The short part comes first, so that none is taken after one that was refused for its length.
            for part in share.rchunks(EVENTS).rev() {
                let (key, events) = (&self.keys[shard], part.iter().map(|&index| &writes[index]));
                let safe = part.iter().map(|&index| times[index]).min();
                let call = Call::of(key, vec![command(key, head, events)]);
                calls.push((shard, call.repeatable_for(safe.unwrap_or(Duration::MAX))));
                parts.push((shard, part.to_vec()));
            }
        }
        let reports = self.send(calls, Report::read, Report::is_repeat).await;
        parts.into_iter().zip(reports).map(|((shard, sent), report)| Part { shard, sent, report }).collect()
    }

    /// The position that each shard has reached in a source.
    pub async fn positions(&self, source: &str) -> Result<Vec<String>> {
        let ask = |key: &String| Call::new(key, redis::cmd("RANK.SOURCE").arg(key).arg(source)).repeatable();
        let calls: Vec<_> = self.keys.iter().map(ask).collect();
        let replies = self.client.pipeline(&calls).await.into_iter().enumerate();
        replies.map(|(shard, reply)| reply::parse(reply.map_err(|error| self.explain(shard, error))?)).collect()
    }

    /// Starts to follow a log, from the positions that the shards keep under the name `source`.
    pub async fn feeder<P: LogPosition>(&self, source: &str) -> Result<Feeder<P>> {
        let mut feeder = Feeder { board: self.clone(), source: source.into(), shards: Vec::new() };
        feeder.refresh().await?;
        Ok(feeder)
    }
}

/// A place in a log, such as a `u64` offset. Its default is the log's start, and later places are greater.
pub trait LogPosition: Ord + Clone + Default + Display + FromStr {}

impl<P: Ord + Clone + Default + Display + FromStr> LogPosition for P {}

/// Feeds a log into a board so that each event counts once. Get one from [`Board::feeder`].
///
/// Every shard keeps its own position, and is sent only the events past it. So read the log from
/// [`position`](Self::position), [`send`](Self::send) what you read, and ask again, whatever
/// `send` returned: after a failover the position may have gone back.
#[derive(Debug)]
pub struct Feeder<P> {
    board: Board,
    source: String,
    /// Each shard's position as last heard, and the text that it has for it.
    shards: Vec<(P, String)>,
}

/// What [`Feeder::send`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FeedReport {
    /// The events that were not simply applied, by their index, in order. One that is an error
    /// is passed over. Those whose reply was lost are not listed.
    pub others: Vec<(usize, Result<Fed>)>,
    /// Why some shards did not take their share, or did not confirm it. The others did.
    pub failures: Vec<Error>,
}

impl<P: LogPosition> Feeder<P> {
    /// Where to read on: the position of the shard that is furthest behind.
    pub fn position(&self) -> P {
        self.shards.iter().map(|(position, _)| position).min().cloned().unwrap_or_default()
    }

    /// Asks the shards for their positions. Do so while the log is idle, to learn of lost writes.
    pub async fn refresh(&mut self) -> Result<()> {
        let texts = self.board.positions(&self.source).await?;
        self.shards = texts.into_iter().map(|text| self.read(text)).collect::<Result<_>>()?;
        Ok(())
    }

    /// Sends all the events that the log has after `from`, up to `to`. Each comes with the position
    /// just after it, and events that share one go in one step. They need no ID, and get none by
    /// themselves.
    ///
    /// An error means that nothing was sent. See [`FeedReport::failures`] for the rest.
    pub async fn send(&mut self, from: P, to: P, events: &[(P, Write)]) -> Result<FeedReport> {
        let in_order = [&from].into_iter().chain(events.iter().map(|(position, _)| position)).chain([&to]).is_sorted();
        if !in_order || events.first().is_some_and(|(first, _)| *first == from) {
            return Err(Error::Invalid(format!("the events' positions must be in order, after {from} and up to {to}")));
        }
        let shares = self.board.share_out(events.iter().map(|(_, write)| &write.member));
        let (mut calls, mut parts) = (Vec::new(), Vec::new());
        for (shard, share) in shares.iter().enumerate() {
            let (key, (reached, text)) = (&self.board.keys[shard], &self.shards[shard]);
            // One that is before `from` would skip events, and waits for the caller to go back.
            if *reached < from || *reached >= to {
                continue;
            }
            let mut rest = &share[share.partition_point(|&index| events[index].0 <= *reached)..];
            let mut start = text.clone();
            loop {
                let cut = rest.get(EVENTS - 1).map_or(&to, |&index| &events[index].0);
                let part;
                (part, rest) = rest.split_at(rest.partition_point(|&index| events[index].0 <= *cut));
                let end = if rest.is_empty() { to.to_string() } else { cut.to_string() };
                let writes = part.iter().map(|&index| &events[index].1);
                let call = Call::of(key, vec![command(key, Head::Source([&self.source, &start, &end]), writes)]);
                calls.push((shard, call.repeatable()));
                parts.push((shard, part));
                start = end;
                if rest.is_empty() {
                    break;
                }
            }
        }
        let mut summary = FeedReport::default();
        let reports = self.board.send(calls, Report::read, Report::is_repeat).await;
        for (report, (shard, part)) in reports.into_iter().zip(parts) {
            let noted = report.and_then(|mut report| {
                self.shards[shard] = self.read(report.position.take().unwrap_or_default())?;
                summary.others.extend(report.others_of(part));
                Ok(())
            });
            summary.failures.extend(noted.err());
        }
        summary.others.sort_by_key(|(index, _)| *index);
        summary.failures.dedup();
        Ok(summary)
    }

    fn read(&self, text: String) -> Result<(P, String)> {
        let position = if text == START { Ok(P::default()) } else { text.parse() };
        let foreign = || format!("the source '{}' is at '{text}', which is no position of this log", self.source);
        Ok((position.map_err(|_| Error::Invalid(foreign()))?, text))
    }
}
