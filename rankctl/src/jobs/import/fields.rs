//! Chooses a new board's fields and their directions, so that it ranks as the file does.

use std::cmp::Reverse;

use anyhow::{Result, bail, ensure};

use super::Args;
use super::ranks::{self, Key, OUT, Ranked, Ranking, agreement};
use super::survey::{Survey, is_export};
use crate::cli::cell::quoted;
use crate::cli::print;
use crate::files::columns::{Columns, DEFINITION, loose, new_name};
use crate::files::entry::Source;
use crate::files::headings::{self, Heading};
use crate::files::input::Table;
use crate::files::input::number::{Mark, Unit};

/// The module's limit.
const MAX_FIELDS: usize = 16;
/// The choice is made on this many rows, and on those of the rest that prove an earlier choice wrong.
const SAMPLE_ROWS: u64 = 500;
const MAX_TRIES: usize = 12;

/// A column that may be a field.
struct Candidate {
    column: usize,
    heading: Heading,
    /// Whether lower is better, where a flag says so.
    told: Option<bool>,
    unit: Unit,
    /// Tells apart columns that lack numbers in different rows; 0 for none.
    gaps: u64,
}

impl Candidate {
    /// The direction to try first. Of times, the shortest wins.
    fn ascending(&self) -> bool {
        self.told.unwrap_or(self.unit == Unit::Duration)
    }

    fn directions(&self) -> impl Iterator<Item = bool> {
        [self.ascending(), !self.ascending()].into_iter().take(if self.told.is_some() { 1 } else { 2 })
    }
}

#[derive(Default)]
pub struct Choice {
    /// For each field, whether lower is better.
    pub ascending: Vec<bool>,
    /// The rank column and its worst rank, where it and not the file's order must settle ties.
    pub shuffled: Option<(usize, u64)>,
    /// The rank column, where rows with a word in it are to be left out.
    pub out: Option<usize>,
    /// The mark with which the fields agree with the ranks.
    pub mark: Option<Mark>,
}

struct Chooser<'a> {
    args: &'a Args,
    candidates: Vec<Candidate>,
    /// Whether the user named the fields, so that only their directions are open.
    given: bool,
    /// Whether the rank column surely is one.
    binding: bool,
}

/// Fills in the fields of `columns`, unless the user named them.
pub fn choose(args: &Args, table: &Table, survey: &Survey, columns: &mut Columns) -> Result<Choice> {
    let given = !columns.fields.is_empty();
    let (rank, numbers) = sort_out(table, survey, columns)?;
    let chosen = if given { columns.fields.iter().map(|(_, column)| *column).collect() } else { numbers };
    ensure!(!chosen.is_empty(), "no column holds scores; name one with --field COLUMN");
    let candidate = |&column: &usize| {
        let (header, tally) = (&table.header[column], &survey.tallies[column]);
        let name = columns.fields.iter().find(|(_, own)| *own == column).map(|(name, _)| name.as_str());
        let told = args.directions.of(&[header, name.unwrap_or(header), &(column + 1).to_string()]);
        Candidate { column, heading: headings::of(header), told, unit: tally.unit.clone(), gaps: tally.gaps }
    };
    // Ranks that come again with each game say nothing about the sums or the bests.
    let rank = rank.filter(|_| !args.incr && args.repeats.is_none());
    let binding = rank.is_some_and(|(_, binding)| binding);
    let chooser = Chooser { args, candidates: chosen.iter().map(candidate).collect(), given, binding };
    let mut choice = Choice::default();
    let keys = match rank {
        None => chooser.unranked(table),
        Some((column, _)) => {
            let mark = survey.mark(args.decimal, &chosen, table.delimiter())?;
            choice.mark = Some(mark);
            let mut ranking = Ranking { table, column, candidates: chosen, mark, with_out: true };
            chooser.ranked(&mut ranking, &mut choice)?
        }
    };
    choice.ascending = keys.iter().map(|&(_, ascending)| ascending).collect();
    for &(index, _) in keys.iter().filter(|_| !given) {
        let column = chooser.candidates[index].column;
        let mut name = new_name(&table.header[column]);
        if columns.fields.iter().any(|(other, _)| *other == name) {
            name = format!("{name}_{}", column + 1);
        }
        columns.fields.push((name, column));
        columns.rest.retain(|(_, own)| *own != column);
    }
    columns.rest.retain(|(_, own)| rank.is_none_or(|(column, _)| column != *own));
    let names = columns
        .fields
        .iter()
        .map(|(name, column)| [name.clone(), table.header[*column].clone(), (column + 1).to_string()]);
    args.directions.require_among(&names.flatten().collect::<Vec<_>>())?;
    Ok(choice)
}

/// A column, and whether it surely holds the ranks.
type RankColumn = (usize, bool);

/// The rank column, and the columns of numbers that are neither ranks nor IDs.
fn sort_out(table: &Table, survey: &Survey, columns: &Columns) -> Result<(Option<RankColumn>, Vec<usize>)> {
    let free = |&column: &usize| !columns.uses(column) && loose(&table.header[column]) != DEFINITION;
    let free: Vec<_> = (0..table.header.len()).filter(free).collect();
    let mut cells = vec![Vec::new(); table.header.len()];
    table.for_first(SAMPLE_ROWS, |row| {
        free.iter().try_for_each(|&column| row.value(column).map(|text| cells[column].extend(ranks::read(&text))))
    })?;
    let headings: Vec<_> = table.header.iter().map(|header| headings::of(header)).collect();
    let first_score = free.iter().find(|&&column| headings[column] <= Heading::ScoreOfSorts);
    let (mut found, mut numbers, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for &column in &free {
        let (heading, tally, ranks) = (headings[column], &survey.tallies[column], &mut cells[column]);
        let ranked = ranks.iter().filter(|&&rank| rank != OUT).count();
        let in_order = ranks::is_numbering(ranks);
        ranks.sort_unstable();
        // The fewer the rows, the likelier that numbers are 1, 2, 3 by chance.
        let least = match heading {
            Heading::Counter => 6,
            _ if in_order || column < columns.member => 3,
            _ => 5,
        };
        let numbering = ranked >= least && tally.is_whole() && ranks::is_numbering(ranks);
        let has_ranks = ranked > 0 && ranked * 3 >= ranks.len();
        let is_counter = tally.is_whole() && ranked >= 3 && ranks.iter().copied().eq(0..ranked as u64);
        let is_serial = ranked >= 3 && tally.is_serial() && first_score.is_some_and(|&score| column < score);
        match heading {
            Heading::Rank if has_ranks => found.push((heading, column, true)),
            Heading::RankOfSorts if table.header[column].trim() == "#" => {
                found.extend(numbering.then_some((Heading::Counter, column, false)))
            }
            Heading::RankOfSorts if has_ranks => found.push((heading, column, numbering || column < columns.member)),
            Heading::Unknown | Heading::Counter if numbering && free.len() > 1 => {
                let has_ties = ranks.windows(2).any(|pair| pair[0] == pair[1]);
                found.push((Heading::Counter, column, has_ties && column < columns.member))
            }
            Heading::Rank | Heading::RankOfSorts | Heading::Counter | Heading::Label => {}
            Heading::Unknown if is_serial || is_counter && column < columns.member => {}
            // A score that cannot be read must be an error, and not make way for another column.
            Heading::Score if tally.digits * 2 > survey.rows || loose(&table.header[column]) == "score" => {
                numbers.push(column)
            }
            _ if tally.numbers > 0 && tally.numbers * 2 >= tally.filled => numbers.push(column),
            _ => others.push(column),
        }
    }
    if numbers.is_empty() && others.len() == 1 {
        numbers = others;
    }
    // An export of a default board has no definition, and its ranks go stale when someone edits its scores.
    let rank = found.into_iter().min().filter(|_| !is_export(table));
    Ok((rank.map(|(_, column, binding)| (column, binding)), numbers))
}

impl Chooser<'_> {
    /// The directions that a candidate may have as the first field, which a flag need not name.
    fn leading(&self, index: usize) -> Vec<bool> {
        self.args.directions.of(&[""]).map_or_else(|| self.candidates[index].directions().collect(), |told| vec![told])
    }

    /// Whether a column has a number wherever the score has one.
    fn is_complete(&self, index: usize, score: usize) -> bool {
        [0, self.candidates[score].gaps].contains(&self.candidates[index].gaps)
    }

    /// The columns in the file's order, without those that a blank or a unit shows to be beside the point.
    fn plain(&self) -> Vec<Key> {
        let all = &self.candidates;
        let best = (0..all.len()).min_by_key(|&index| all[index].heading).unwrap_or_default();
        let belongs = |&index: &usize| {
            let aside = all[index].unit != Unit::None && all[index].heading > all[best].heading;
            self.given || all[index].told.is_some() || self.is_complete(index, best) && !aside
        };
        let mut keys: Vec<_> = (0..all.len()).filter(belongs).map(|index| (index, all[index].ascending())).collect();
        keys[0].1 = self.leading(keys[0].0)[0];
        keys
    }

    fn unranked(&self, table: &Table) -> Vec<Key> {
        let keys = self.plain();
        let first = &self.candidates[keys[0].0];
        let score = self.candidates.iter().min_by_key(|candidate| candidate.heading);
        if let Some(score) = score.filter(|score| !self.given && score.heading < first.heading.min(Heading::Unknown)) {
            let [first, score] = [first, score].map(|field| quoted(&table.header[field.column]));
            print::note(format!("{first} comes first and so decides the order; --field {score} would rank by that"));
        }
        keys
    }

    fn ranked(&self, ranking: &mut Ranking, choice: &mut Choice) -> Result<Vec<Key>> {
        let mut keys = self.settle(ranking, choice)?;
        let header = &ranking.table.header;
        let rank = format!("column {} ({})", ranking.column + 1, quoted(&header[ranking.column]));
        if keys.is_none() && self.binding {
            ranking.with_out = false;
            keys = self.settle(ranking, choice)?;
            choice.out = keys.is_some().then_some(ranking.column);
            ensure!(
                keys.is_none() || self.args.skip_unscored,
                "rows with a word such as DNF in {rank} would rank above others; --skip-unscored would leave them out"
            );
        }
        if let Some(keys) = keys {
            return Ok(keys);
        }
        if self.binding && !self.given {
            let names: Vec<_> = self.candidates.iter().map(|field| quoted(&header[field.column])).collect();
            bail!(
                "no order of {} agrees with the ranks in {rank}; name the score with --field COLUMN, and give \
                 --lower-is-better if it is",
                names.join(", ")
            );
        }
        print::note(format!("the board's order is not that of {rank}"));
        choice.shuffled = None;
        // The first field may still agree, and then keeps the direction in which it does.
        let mut keys = self.plain();
        let mut rows = ranking.first(SAMPLE_ROWS)?;
        rows.sort_by_key(|row| row.rank);
        let agrees = |&ascending: &bool| agreement(&rows, &[(keys[0].0, ascending)]).is_some();
        keys[0].1 = self.leading(keys[0].0).into_iter().find(agrees).filter(|_| self.binding).unwrap_or(keys[0].1);
        Ok(keys)
    }

    /// Keys that agree with the ranks of the whole file.
    fn settle(&self, ranking: &Ranking, choice: &mut Choice) -> Result<Option<Vec<Key>>> {
        let mut rows = ranking.first(SAMPLE_ROWS)?;
        for _ in 0..MAX_TRIES {
            rows.sort_by_key(|row| row.rank);
            let Some(keys) = self.propose(&rows) else { break };
            let verdict = ranking.verify(&keys)?;
            let Some(clash) = verdict.clash else {
                choice.shuffled = verdict.shuffled.map(|worst| (ranking.column, worst));
                return Ok(Some(keys));
            };
            rows.extend(*clash);
        }
        Ok(None)
    }

    fn propose(&self, rows: &[Ranked]) -> Option<Vec<Key>> {
        let plain = self.plain();
        if plain.len() <= MAX_FIELDS && agreement(rows, &plain).is_some() {
            return Some(plain);
        }
        if self.given {
            return plain.iter().try_fold(Vec::new(), |keys, &(index, _)| {
                let directions =
                    if keys.is_empty() { self.leading(index) } else { self.candidates[index].directions().collect() };
                let longer = directions.into_iter().map(|ascending| [&keys[..], &[(index, ascending)]].concat());
                longer.into_iter().find(|keys| agreement(rows, keys).is_some())
            });
        }
        let (mut keys, mut steps) = self.first_key(rows).map(|(key, steps)| (vec![key], steps))?;
        // Then whatever explains the order of rows that tie so far.
        while keys.len() < MAX_FIELDS {
            let free = |&index: &usize| self.is_complete(index, keys[0].0) && keys.iter().all(|key| key.0 != index);
            let more = (0..self.candidates.len()).filter(free);
            let more =
                more.flat_map(|index| self.candidates[index].directions().map(move |ascending| (index, ascending)));
            let explains = |key: Key| Some((key, agreement(rows, &[&keys[..], &[key]].concat())?));
            let more = more.filter_map(explains).filter(|&(_, more)| more > steps);
            let Some((key, more)) = more.min_by_key(|&(key, more)| (Reverse(more), self.candidates[key.0].heading))
            else {
                break;
            };
            keys.push(key);
            steps = more;
        }
        Some(keys)
    }

    /// The best-named column that agrees by itself, and how many steps it explains.
    fn first_key(&self, rows: &[Ranked]) -> Option<(Key, usize)> {
        let all = rows.windows(2).filter(|pair| pair[0].rank != pair[1].rank).count();
        let best = self.candidates.iter().map(|field| field.heading).min()?;
        let keys =
            (0..self.candidates.len()).flat_map(|index| self.leading(index).into_iter().map(move |up| (index, up)));
        let is_telling = |&((index, _), steps): &(Key, usize)| {
            let Candidate { heading, gaps, .. } = self.candidates[index];
            // A column that is nearly constant, or nearly empty, agrees with anything.
            let convinces = steps * 2 > all || heading <= Heading::ScoreOfSorts || heading == best && gaps == 0;
            convinces && (steps > 0 || all == 0) && (self.binding || heading == best)
        };
        let agreeing = keys.filter_map(|key| Some((key, agreement(rows, &[key])?))).filter(is_telling);
        agreeing.min_by_key(|&((index, _), steps)| (self.candidates[index].heading, Reverse(steps)))
    }
}
