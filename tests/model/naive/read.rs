//! Which rows each read picks.

use std::collections::BTreeSet;
use std::ops::Range;

use super::args::{Args, count, counted};
use super::board::Board;
use super::number::{Kind, Number, scaled};
use super::order::{Place, TieBreak};
use super::rows::{Reader, has_repeats};
use super::settings::Ties;
use super::totals::of_groups;
use super::{Answer, Model, Refusal::Error, Refusal::Unspecified, Refusal::WrongType};
use crate::expect::{Expect, NIL, is, map, unordered};

/// Bounds may have this many more decimals than their field.
const FINER: u32 = 12;

impl Model {
    /// Answers the read `name`, which lacks its `RANK.`; `words` begin with the key or keys.
    pub fn read(&self, name: &str, words: &[String]) -> Answer<Expect> {
        let (keys, words) = if name.ends_with("SHARDS") { counted(words, 1).unwrap() } else { words.split_at(1) };
        let mut seen = BTreeSet::new();
        let boards: Vec<&Board> =
            keys.iter().filter(|key| seen.insert(*key)).filter_map(|key| self.boards.get(key)).collect();
        if matches!(name, "SAMPLE" | "SCAN" | "PLACE") && boards.iter().any(|board| board.is_sorted_set()) {
            let also_wrong = words.iter().any(|word| ["BY", "WITHCOUNT"].contains(&&*word.to_uppercase()));
            return Err(if also_wrong { Unspecified } else { WrongType });
        }
        let (fixed, options) = match name {
            "GET" | "NEAR" | "NEARSHARDS" => words.split_at(1),
            "PAGE" if words[0] == "OF" => words.split_at(2),
            "AMONG" => counted(words, 1).unwrap(),
            _ => words.split_at(0),
        };
        let args = Args::new(options);
        let groups = of_groups(name, &boards, &args)?;
        let boards = groups.as_ref().map_or(boards, |groups| vec![groups]);
        let mut reader = Reader::new(&boards, &args)?;
        let place = ["AFTER", "BEFORE", "POSITION"].iter().find_map(|option| args.text(option));
        let weighs = place.is_some() || name == "PLACE";
        if weighs && reader.sources.iter().any(|(board, id)| board.has_unsure_weights(id)) {
            return Err(Unspecified);
        }
        let place = place.map(|token| self.place(token, &reader)).transpose()?;
        let reply = match name {
            "GET" => reader
                .rows(reader.ranking.find(&fixed[0]))
                .pop()
                .or_else(|| reader.hidden_row(&fixed[0]))
                .unwrap_or(NIL),
            "TOP" => Expect::List(reader.rows(reader.top(place))),
            "NEAR" => reader.near(&fixed[0]).map_or(NIL, |window| Expect::List(reader.rows(window))),
            "PAGE" => reader.page(fixed.get(1)),
            "AMONG" => reader.among(fixed),
            "BYSCORE" => reader.by_score()?,
            "SAMPLE" => Expect::Drawn(count(&args.plain[0]).min(reader.len()), reader.rows(0..reader.len())),
            "SCAN" if args.has("HIDDEN") => Expect::List(vec![is("0"), unordered(reader.hidden_rows())]),
            "SCAN" => Expect::List(vec![is("0"), unordered(reader.rows(0..reader.len()))]),
            "COUNT" if args.plain.is_empty() => is(reader.len()),
            "COUNT" => is(reader.between()?.len()),
            "PLACE" => is(1 + place.map_or_else(|| reader.ahead_of_values(), |place| Ok(reader.before(place, false)))?),
            "TOPSHARDS" => reader.top_of_shards()?,
            "NEARSHARDS" => reader.near_in_shards(&fixed[0])?,
            _ => panic!("the model lacks RANK.{name}"),
        };
        Ok(if args.has("JSON") { Expect::Json(Box::new(reply)) } else { reply })
    }

    fn place(&self, token: &str, reader: &Reader) -> Answer<&Place> {
        let known = || self.positions.iter().rev().filter(|(known, _)| known == token).map(|(_, place)| place);
        let fits = |place: &&Place| reader.order().is_none_or(|order| *order == place.order);
        let is_void = |place: &Place| {
            let (ours, theirs) = (reader.order().unwrap(), &place.order);
            ours.agrees_but_for_weights(theirs)
                && match (ours.changes, theirs.changes) {
                    (0, 0) => false,
                    (0, _) | (_, 0) => true,
                    _ => !ours.agrees(theirs),
                }
        };
        known().find(fits).ok_or_else(|| if known().any(is_void) { Error } else { Unspecified })
    }
}

impl Reader<'_> {
    fn len(&self) -> usize {
        self.ranking.rows.len()
    }

    fn plain(&self, at: usize) -> Option<usize> {
        self.args.plain.get(at).map(|word| count(word))
    }

    fn before(&self, place: &Place, inclusive: bool) -> usize {
        let sides = self.ranking.rows.iter().map(|row| place.order.rows(row.key(), (&place.member, &place.entry)));
        sides.filter(|side| side.is_lt() || (inclusive && side.is_eq())).count()
    }

    fn top(&self, place: Option<&Place>) -> Range<usize> {
        let size = self.plain(0).unwrap_or(10);
        let start = match place {
            Some(place) if self.args.has("BEFORE") => {
                let end = self.before(place, false);
                return end.saturating_sub(size)..end;
            }
            Some(place) => self.before(place, true),
            None => self.args.count("OFFSET").unwrap_or(0),
        };
        start.min(self.len())..(start + size).min(self.len())
    }

    fn near(&self, member: &str) -> Option<Range<usize>> {
        let at = self.ranking.find(member)?;
        let above = self.plain(0).unwrap_or(3);
        let below = self.plain(1).unwrap_or(above);
        let (mut start, mut end) = (at.saturating_sub(above), (at + below + 1).min(self.len()));
        if self.args.has("FILL") {
            end = (start + above + below + 1).min(self.len());
            start = end.saturating_sub(above + below + 1);
        }
        Some(start..end)
    }

    fn page(&self, of: Option<&String>) -> Expect {
        let size = count(self.args.plain.last().unwrap());
        let page = match of.map(|member| self.ranking.find(member)) {
            Some(None) => return NIL,
            Some(Some(at)) => at / size + 1,
            None => self.plain(0).unwrap(),
        };
        map([
            ("total", is(self.len())),
            ("page", is(page)),
            ("pages", is(self.len().div_ceil(size))),
            ("rows", Expect::List(self.rows((page - 1) * size..page * size))),
        ])
    }

    fn among(&self, members: &[String]) -> Expect {
        let offsets: BTreeSet<_> = members.iter().filter_map(|member| self.ranking.find(member)).collect();
        if !self.args.has("RELATIVE") {
            return Expect::List(self.rows(offsets));
        }
        let own = self.ranking.filter(|row| members.iter().any(|member| member == row.member));
        Expect::List(offsets.iter().enumerate().map(|(nth, at)| self.row(*at, own.rank(nth, self.ties))).collect())
    }

    /// The offsets of the rows whose first value lies within the bounds.
    fn between(&self) -> Answer<Vec<usize>> {
        let kind = self.order().map_or(Kind::Float, |order| order.columns()[0].1);
        let bound = |text: &str| match (text.trim_start_matches('('), kind) {
            (number, Kind::Float) => Number::Float(number.parse().unwrap()),
            ("-inf", _) => Number::Exact(i128::MIN),
            ("+inf", _) => Number::Exact(i128::MAX),
            (number, _) => Number::Exact(scaled(number, kind.digits() + FINER).unwrap()),
        };
        let [min, max] = self.args.plain else { panic!("two bounds") };
        let (low, high) = (bound(min), bound(max));
        let inside = |at: &usize| {
            let value =
                self.ranking.rows[*at].entry.score[0].times(if kind == Kind::Float { 1 } else { 10_i128.pow(FINER) });
            value != Number::Nil
                && (value > low || (value == low && !min.starts_with('(')))
                && (value < high || (value == high && !max.starts_with('(')))
        };
        if low > high { Err(Error) } else { Ok((0..self.len()).filter(inside).collect()) }
    }

    fn by_score(&self) -> Answer<Expect> {
        let limit = self.args.values("LIMIT").map(|words| (count(&words[0]), count(&words[1])));
        let (skip, take) = limit.unwrap_or((0, usize::MAX));
        Ok(Expect::List(self.rows(self.between()?.into_iter().skip(skip).take(take))))
    }

    fn ahead_of_values(&self) -> Answer<usize> {
        let order = self.order().ok_or(Unspecified)?;
        let score = order.score(order.parse(self.args.plain)?)?;
        let behind_equals = self.ties == Ties::Unique && order.tie_break != TieBreak::Last;
        let ahead = self.ranking.filter(|row| {
            let side = order.scores(&row.entry.score, &score);
            side.is_lt() || (behind_equals && side.is_eq())
        });
        Ok(match ahead.rows.len() {
            rows if rows > 0 && self.ties == Ties::Dense => ahead.rank(rows - 1, Ties::Dense),
            rows => rows,
        })
    }

    /// Where two shards hold a member at the very same place, either row may be the one shown.
    fn check_no_twins(&self) -> Answer<()> {
        let twins =
            self.ranking.rows.windows(2).any(|pair| self.order().unwrap().rows(pair[0].key(), pair[1].key()).is_eq());
        let shown = ["WITHMETA", "WITHVERSION", "WITHTTL"].iter().any(|extra| self.args.has(extra));
        if twins && shown { Err(Unspecified) } else { Ok(()) }
    }

    fn distinct(&self, window: Range<usize>) -> Answer<Expect> {
        if has_repeats(&self.ranking.rows[window.clone()]) { Err(Error) } else { Ok(Expect::List(self.rows(window))) }
    }

    fn top_of_shards(&mut self) -> Answer<Expect> {
        self.check_no_twins()?;
        if self.args.has("BEST") {
            if ["WITHPERCENT", "WITHGROUPS", "SINCE"].iter().any(|extra| self.args.has(extra)) {
                return Err(Error);
            }
            let mut seen = BTreeSet::new();
            self.ranking = self.ranking.filter(|row| seen.insert(row.member));
        }
        self.check_dense_extras()?;
        self.distinct(self.top(None))
    }

    /// Dense ranks in a group or in another view cannot be added across shards.
    fn check_dense_extras(&self) -> Answer<()> {
        let added = self.args.has("WITHGROUPS") || self.args.has("SINCE");
        if self.ties == Ties::Dense && added { Err(Unspecified) } else { Ok(()) }
    }

    fn near_in_shards(&self, member: &str) -> Answer<Expect> {
        self.check_no_twins()?;
        if self.ties == Ties::Dense || self.ranking.filter(|row| row.member == member).rows.len() > 1 {
            return Err(Error);
        }
        self.near(member).map_or(Ok(NIL), |window| self.distinct(window))
    }
}
