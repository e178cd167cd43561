//! A first reading of a file, which settles what one row alone cannot: the decimal mark, the
//! order of dates, and the types of a new board's fields.

use std::hash::{BuildHasher, RandomState};

use anyhow::{Result, anyhow, bail};

use super::ranks;
use super::sieve::{Sieve, Suspects};
use crate::cli::cell::quoted;
use crate::cli::progress::Progress;
use crate::files::columns::{Columns, Content, DEFINITION, loose};
use crate::files::definition::{Definition, Field};
use crate::files::entry::Source;
use crate::files::headings::{self, Heading};
use crate::files::input::date::{self, Dates};
use crate::files::input::number::{self, Inference, Kind, Mark, Number, Unit};
use crate::files::input::{Row, Table};

const MARKS: [Mark; 2] = [Mark::Point, Mark::Comma];
/// Enough rows to tell a column of text from one of numbers.
const GLANCE_ROWS: u64 = 200;

/// What one column holds. The pairs are by [`MARKS`].
#[derive(Default)]
pub struct Tally {
    pub filled: u64,
    pub numbers: u64,
    /// Cells with a digit in them.
    pub digits: u64,
    /// A digest of the rows that have no number, or 0.
    pub gaps: u64,
    /// The line of the first of them.
    pub first_gap: Option<u64>,
    pub unit: Unit,
    /// The error for the first value in another unit.
    mixed: Option<String>,
    /// Of the shortest and the longest number.
    lengths: Option<(usize, usize)>,
    /// Whether any number has more than digits.
    punctuated: bool,
    types: [Inference; 2],
    /// Values that are numbers only with this mark.
    votes: [u64; 2],
    /// Values that fit the board's field only with this mark.
    fits: [u64; 2],
    /// The error for the first value that each mark reads differently, and whether it has a point.
    doubt: Option<(String, bool)>,
}

impl Tally {
    /// Gives whether the cell is a number.
    fn see(&mut self, row: &Row, column: usize, kind: Option<Kind>) -> Result<bool> {
        let text = row.value(column)?;
        let only_digits = text.bytes().all(|byte| byte.is_ascii_digit());
        let point = Number::read(&text, Mark::Point);
        let comma = if only_digits { point.clone() } else { Number::read(&text, Mark::Comma) };
        self.filled += u64::from(!text.is_empty());
        self.digits += u64::from(text.contains(char::is_numeric));
        let Some((_, unit)) = point.as_ref().or(comma.as_ref()) else { return Ok(false) };
        self.numbers += 1;
        self.punctuated |= !only_digits;
        let (shortest, longest) = self.lengths.unwrap_or((usize::MAX, 0));
        self.lengths = Some((shortest.min(text.len()), longest.max(text.len())));
        if self.unit == Unit::None {
            self.unit = unit.clone();
        } else if *unit != Unit::None && *unit != self.unit && self.mixed.is_none() {
            let problem = format_args!("{} is {unit}, but earlier values are {}", quoted(&*text), self.unit);
            self.mixed = Some(row.error(column, problem).to_string());
        }
        let readings = [point, comma].map(|reading| reading.map(|(number, _)| number));
        for (inference, reading) in self.types.iter_mut().zip(readings).filter(|_| kind.is_none()) {
            reading.inspect(|&number| inference.see(number));
        }
        match readings {
            [Some(_), None] => self.votes[0] += 1,
            [None, Some(_)] => self.votes[1] += 1,
            [Some(point), Some(comma)] if !only_digits && point.roughly() != comma.roughly() => {
                let fit = |number: Number| kind.is_some_and(|kind| number.spell(kind).is_some());
                self.fits[0] += u64::from(fit(point) && !fit(comma));
                self.fits[1] += u64::from(fit(comma) && !fit(point));
                self.doubt.get_or_insert_with(|| {
                    let problem = "may have decimals or thousands; give --decimal point or --decimal comma";
                    (row.error(column, format_args!("{} {problem}", quoted(&*text))).to_string(), text.contains('.'))
                });
            }
            _ => {}
        }
        Ok(true)
    }

    pub fn is_whole(&self) -> bool {
        self.unit == Unit::None && self.types[0].kind() == Kind::Int
    }

    /// Whether the numbers look like licences or phone numbers: long, and all of one length.
    pub fn is_serial(&self) -> bool {
        !self.punctuated && self.lengths.is_some_and(|(shortest, longest)| shortest >= 5 && shortest == longest)
    }
}

pub struct Survey {
    pub tallies: Vec<Tally>,
    pub rows: u64,
    /// The members that may be on more than one row.
    pub repeated: Suspects,
}

impl Survey {
    pub fn take(table: &Table, columns: &Columns, board: Option<&Definition>, dates: &mut Dates) -> Result<Self> {
        let kind = |name: &str| Some(board?.fields.iter().find(|field| field.name == name)?.kind);
        let mut watched: Vec<_> = columns.fields.iter().map(|(name, column)| (*column, kind(name))).collect();
        if watched.is_empty() {
            let may_score =
                |&column: &usize| !columns.uses(column) && headings::of(&table.header[column]) <= Heading::Unknown;
            watched.extend((0..table.header.len()).filter(may_score).map(|column| (column, None)));
        }
        let mut tallies: Vec<_> = table.header.iter().map(|_| Tally::default()).collect();
        let (mut rows, mut sieve) = (0, Sieve::new());
        let (progress, hasher) = (Progress::new("reading", None), RandomState::new());
        table.for_each(|row| {
            rows += 1;
            progress.add(1);
            // A row without a member that can be read is refused later, or left out.
            if let Ok(Some(member)) = row.bytes(columns.member) {
                sieve.see(&member);
            }
            if let Some(column) = columns.time {
                dates.learn(&row.value(column)?);
            }
            for &(column, kind) in &watched {
                let tally = &mut tallies[column];
                if !tally.see(row, column, kind)? {
                    tally.gaps ^= hasher.hash_one(rows);
                    tally.first_gap.get_or_insert(row.line);
                }
            }
            Ok(())
        })?;
        Ok(Self { tallies, rows, repeated: sieve.finish() })
    }

    /// Values such as 1,5 in these columns settle the mark. Failing that the dialect does, or the field's type.
    pub fn mark(&self, given: Option<Mark>, columns: &[usize], delimiter: Option<u8>) -> Result<Mark> {
        let tallies = || columns.iter().map(|&column| &self.tallies[column]);
        let sum = |count: fn(&Tally) -> [u64; 2]| {
            tallies().map(count).fold([0, 0], |sum, count| [sum[0] + count[0], sum[1] + count[1]])
        };
        let winner = |[point, comma]: [u64; 2]| (point + comma > 0).then_some(MARKS[usize::from(comma > point)]);
        let (voted, fitted) = (winner(sum(|tally| tally.votes)), winner(sum(|tally| tally.fits)));
        let is_open = |tally: &Tally, has_point: bool| match delimiter {
            // Money seldom has three decimals.
            _ if has_point && matches!(tally.unit, Unit::Currency(_)) => true,
            None | Some(b',') => false,
            // Programs write 1.234 between tabs, and they never group thousands.
            Some(b'\t' | b'|') => !has_point,
            Some(_) => true,
        };
        let doubt =
            tallies().find_map(|tally| tally.doubt.as_ref().filter(|(_, has_point)| is_open(tally, *has_point)));
        match (given.or(voted), doubt) {
            (Some(mark), _) => Ok(mark),
            (None, Some((error, _))) => fitted.ok_or_else(|| anyhow!("{error}")),
            (None, None) => Ok(Mark::Point),
        }
    }

    pub fn refuse_mixed_units(&self, columns: &[usize]) -> Result<()> {
        match columns.iter().find_map(|&column| self.tallies[column].mixed.as_ref()) {
            Some(error) => bail!("{error}; convert the column to one unit"),
            None => Ok(()),
        }
    }

    pub fn new_board(&self, columns: &Columns, ascending: &[bool], mark: Mark) -> Definition {
        let field = |((name, column), &ascending): (&(String, usize), &bool)| {
            let mut field = Field::new(name, self.tallies[*column].types[mark as usize].kind());
            field.ascending = ascending;
            field
        };
        let mut board = Definition::new(columns.fields.iter().zip(ascending).map(field).collect());
        board.groups = columns.groups.iter().map(|(name, _)| name.clone()).collect();
        board
    }
}

/// What most of each column's first cells are.
pub fn glance(table: &Table) -> Result<Vec<Content>> {
    let (mut counts, mut rows) = (vec![[0; 3]; table.header.len()], 0);
    table.for_first(GLANCE_ROWS, |row| {
        rows += 1;
        for (column, [texts, numbers, dates]) in counts.iter_mut().enumerate() {
            match &*row.value(column)? {
                text if date::is_date(text) => *dates += 1,
                text if number::is_number(text) => *numbers += 1,
                "true" | "false" => {}
                text if text.starts_with(['{', '[']) && text.ends_with(['}', ']']) && table.is_json() => {}
                text => {
                    *texts += usize::from(
                        !text.is_empty() && (text.len() > 5 || ranks::read(text).is_none_or(|rank| rank == ranks::OUT)),
                    )
                }
            }
        }
        Ok(())
    })?;
    let content = |[texts, numbers, dates]: [usize; 3]| match () {
        _ if texts * 2 > rows => Content::Text,
        _ if numbers > 0 && dates == 0 => Content::Numbers,
        _ => Content::Other,
    };
    Ok(counts.into_iter().map(content).collect())
}

/// Whether `rankctl export` wrote the file.
pub fn is_export(table: &Table) -> bool {
    table.header == ["rank", "member", "score", "meta", "time"]
        || table.header.iter().any(|name| loose(name) == DEFINITION)
}

/// The definition that an export carries. It may be in any row, once a spreadsheet has sorted them.
pub fn exported_definition(table: &Table) -> Result<Option<Definition>> {
    let Some(column) = table.header.iter().rposition(|name| loose(name) == DEFINITION) else {
        return Ok(None);
    };
    let mut found = None;
    table.for_each(|row| {
        if let (None, Some(json)) = (&found, row.bytes(column)?) {
            found = Some(Definition::from_json(&json).map_err(|error| row.error(column, error))?);
        }
        Ok(())
    })?;
    Ok(found)
}
