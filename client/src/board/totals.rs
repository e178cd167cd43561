//! Ranking the groups of a sharded board. Each shard has part of every group's sum, so all its
//! groups are fetched, and the ratios and the total are worked out again from the sums.

use super::merge::{Merge, place_command};
use super::{Board, Extra, Field, FieldType, Query, Row, Schema, Ties};
use crate::{Error, Result, reply};
use bigdecimal::{BigDecimal, RoundingMode, Signed, Zero};
use std::cmp::Ordering;
use std::collections::HashMap;

/// A shard lists its groups in one step, and its server answers nobody else meanwhile.
const MAX_GROUPS: u64 = 100_000;
const PAGE: u64 = 1_000;
/// The module shows a sum that overflows as the end of its range, which cannot be added to.
const RANGE_END: i64 = i64::MAX - 1;

/// A group's values, in the order of a score. Only a ratio can be nil.
type Score = Vec<Option<BigDecimal>>;

impl Board {
    /// Every group's row, best first, if the query is `BY` a group and there are shards to add up.
    pub(super) async fn summed(&self, query: &Query) -> Result<Option<Vec<Row>>> {
        if query.by.is_none() || self.keys.len() == 1 {
            return Ok(None);
        }
        // The shards check the query, and so refuse what `BY` does not take.
        let mut merge = Merge::new(self, query);
        merge.query = Query { view: merge.query.view.take(), since: None, ..query.clone() }.with(Extra::Count);
        let mut rows = merge.ranked_groups().await?;
        if let Some(view) = &query.since {
            merge.query.view = Some(view.clone());
            let earlier = merge.ranked_groups().await?;
            let ranks: HashMap<_, _> = earlier.into_iter().map(|row| (row.member, row.rank)).collect();
            rows.iter_mut().for_each(|row| row.since = ranks.get(&row.member).copied());
        }
        rows.iter_mut().for_each(|row| _ = row.count.take_if(|_| !query.extras.contains(&Extra::Count)));
        Ok(Some(rows))
    }
}

impl Merge<'_> {
    async fn ranked_groups(&mut self) -> Result<Vec<Row>> {
        let parts = self.parts().await?;
        let schema = self.formula_of_view().await?;
        let mut sums = HashMap::<Vec<u8>, (Score, u64)>::new();
        for part in parts {
            let values = part.score.iter().map(|text| (!text.is_empty()).then(|| number(text)).transpose());
            let mut score: Score = values.collect::<Result<_>>()?;
            check_range(&part.member, &score)?;
            // What is left of the total is a plain sum, whatever the other weights are.
            add_ratios_to_total(&schema, &mut score, -1)?;
            let (sum, count) = sums.entry(part.member).or_insert_with(|| (vec![None; score.len()], 0));
            for (sum, value) in sum.iter_mut().zip(score) {
                *sum = [sum.take(), value].into_iter().flatten().reduce(add);
            }
            *count += part.count.unwrap_or(0);
        }
        let mut groups = Vec::with_capacity(sums.len());
        for (group, (mut score, count)) in sums {
            derive_ratios(&schema, &mut score)?;
            add_ratios_to_total(&schema, &mut score, 1)?;
            check_range(&group, &score)?;
            groups.push((score, group, count));
        }
        groups.sort_by(|a, b| compare(&schema, &a.0, &b.0).then_with(|| a.1.cmp(&b.1)));

        let (everyone, mut shared) = (groups.len() as u64, 0);
        let mut rows = Vec::<Row>::with_capacity(groups.len());
        for (place, (score, member, count)) in (1..).zip(groups) {
            let text = |value: Option<BigDecimal>| value.map(|value| value.to_plain_string()).unwrap_or_default();
            let score: Vec<_> = score.into_iter().map(text).collect();
            if rows.last().is_none_or(|last| last.score != score) {
                shared = place;
            }
            let rank = if self.ties == Ties::Unique { place } else { shared };
            let percent = self.query.extras.contains(&Extra::Percent).then(|| super::ranks::percent(shared, everyone));
            rows.push(Row { rank, member, score, percent, count: Some(count), ..Row::default() });
        }
        Ok(rows)
    }

    /// Every shard's rows of groups. Each shard is read at one instant, or groups that move
    /// between pages would be added twice or never.
    async fn parts(&mut self) -> Result<Vec<Row>> {
        let (mut sizes, mut page) = (vec![0; self.board.keys.len()], PAGE);
        'again: loop {
            let commands = |shard: usize, key: &str, query: &Query| {
                let top = |n: u64| query.finish(redis::cmd("RANK.TOP").arg(key).arg(page).arg("OFFSET").arg(n * page));
                let count = query.scope(redis::cmd("RANK.COUNT").arg(key));
                [count].into_iter().chain((0..=sizes[shard] / page).map(top)).collect()
            };
            let (mut rows, mut whole) = (Vec::new(), true);
            for (shard, mut replies) in self.round(commands).await? {
                let (size, pages) = (reply::parse::<u64>(replies.take()?)?, sizes[shard] / page + 1);
                if size > MAX_GROUPS {
                    return Err(Error::Invalid(format!("BY over shards adds up at most {MAX_GROUPS} groups")));
                }
                whole &= size <= pages * page;
                sizes[shard] = size + size / 8;
                for _ in 0..pages {
                    match replies.take() {
                        Err(Error::Server(why)) if page > 1 && why.contains("rank.max-rows") => {
                            page /= 2;
                            continue 'again;
                        }
                        listed => rows.extend(self.query.read_rows(listed?)?),
                    }
                }
            }
            if whole {
                return Ok(rows);
            }
        }
    }

    /// Checks that the shards agree on the view's weights, and gives a schema that has those of its ratios.
    async fn formula_of_view(&self) -> Result<Schema> {
        let board = self.board;
        if !board.schema.weighted() {
            return Ok(board.schema.clone());
        }
        let members = Query { by: None, ties: Some(Ties::Unique), ..self.query.bare() };
        let best = Merge::new(board, &members).top(1).await?.pop();
        let (Some(best), true) = (best, board.schema.fields.iter().any(|field| field.ratio.is_some())) else {
            return Ok(board.schema.clone());
        };
        // Only the present weights can be read. The default view takes no position made under others.
        let commands = vec![
            redis::cmd("RANK.INFO").arg(&board.keys[0]).take(),
            place_command(&board.keys[0], &best, &Query::new()),
        ];
        let mut replies = board.round(vec![(0, commands)], self.query.from_replicas).await?.remove(0);
        let info = super::Info::read(replies.take()?)?;
        let why = "BY cannot add up weighted ratios over shards in a view whose weights are no longer the board's";
        replies.take().map(|_| info.schema).map_err(|_| Error::Invalid(why.into()))
    }
}

pub fn number(text: &str) -> Result<BigDecimal> {
    text.parse().map_err(|_| Error::Invalid(format!("'{text}' is not a number")))
}

/// Keeps the decimals of `sum`, which are those that the module prints.
fn add(sum: BigDecimal, value: BigDecimal) -> BigDecimal {
    let digits = sum.fractional_digit_count();
    (sum + value).with_scale(digits)
}

fn check_range(group: &[u8], score: &Score) -> Result<()> {
    if score.iter().flatten().all(|value| value.as_bigint_and_exponent().0.abs() < RANGE_END.into()) {
        return Ok(());
    }
    Err(Error::Invalid(format!("the sum of the group '{}' is beyond its field's range", group.escape_ascii())))
}

/// Each field, with its place in a score.
fn placed(schema: &Schema) -> impl Iterator<Item = (usize, &Field)> {
    (usize::from(schema.weighted())..).zip(&schema.fields)
}

fn add_ratios_to_total(schema: &Schema, score: &mut Score, sign: i8) -> Result<()> {
    for (place, field) in placed(schema).filter(|(_, field)| field.ratio.is_some()) {
        if let (Some(weight), Some(Some(ratio))) = (&field.weight, score.get(place)) {
            let term = number(weight)? * ratio * BigDecimal::from(sign);
            score[0] = score[0].take().map(|total| add(total, term));
        }
    }
    Ok(())
}

fn derive_ratios(schema: &Schema, score: &mut Score) -> Result<()> {
    for (place, field) in placed(schema) {
        let (Some((above, below)), FieldType::Decimal(digits)) = (&field.ratio, field.kind) else { continue };
        let value =
            |name: &str| placed(schema).find(|(_, f)| f.name == name).and_then(|(at, _)| score.get(at)?.as_ref());
        let least = field.atleast.as_deref().map_or(Ok(BigDecimal::zero()), number)?;
        let terms = value(above).zip(value(below).filter(|below| below.is_positive() && **below >= least));
        let ratio = terms.map(|(above, below)| (above / below).with_scale_round(digits.into(), RoundingMode::HalfUp));
        score.get_mut(place).into_iter().for_each(|slot| slot.clone_from(&ratio));
    }
    Ok(())
}

/// The better score is the lesser. Nil is last in either direction.
fn compare(schema: &Schema, a: &Score, b: &Score) -> Ordering {
    let total = schema.weighted().then_some(false);
    let directions = total.into_iter().chain(schema.fields.iter().map(|field| field.ascending));
    let mut orders = a.iter().zip(b).zip(directions).map(|(values, ascending)| match values {
        (Some(a), Some(b)) if ascending => a.cmp(b),
        (a, b) => b.cmp(a),
    });
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Keeps the rows whose first value is within bounds such as `5`, `(5` and `-inf`, which the server has checked.
pub fn within(rows: Vec<Row>, min: &str, max: &str) -> Result<Vec<Row>> {
    let admits = |bound: &str, value: &BigDecimal, side: Ordering| {
        let text = bound.strip_prefix('(').unwrap_or(bound);
        let order = match text.trim_start_matches(['+', '-']).starts_with(['i', 'I']) {
            true if text.starts_with('-') => Ordering::Greater,
            true => Ordering::Less,
            false => value.cmp(&number(text)?),
        };
        Ok::<_, Error>(order == side || (order.is_eq() && text == bound))
    };
    let mut kept = Vec::new();
    for row in rows {
        let Some(value) = row.score.first().filter(|text| !text.is_empty()) else { continue };
        let value = number(value)?;
        if admits(min, &value, Ordering::Greater)? && admits(max, &value, Ordering::Less)? {
            kept.push(row);
        }
    }
    Ok(kept)
}
