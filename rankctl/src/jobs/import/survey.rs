//! A first reading of a file, which settles what one row alone cannot: the decimal mark, the
//! order of dates, and the fields of a new board.

use anyhow::{Error, Result, bail};

use crate::cli::cell::quoted;
use crate::cli::progress::Progress;
use crate::files::columns::{self, Columns, DEFINITION, loose};
use crate::files::definition::{Definition, Field};
use crate::files::entry::Source;
use crate::files::input::date::Dates;
use crate::files::input::number::{Inference, Kind, Mark, Number};
use crate::files::input::{Row, Table};

const MARKS: [Mark; 2] = [Mark::Point, Mark::Comma];

/// What one column holds. The pairs are by [`MARKS`].
#[derive(Default)]
struct Tally {
    filled: u64,
    numbers: u64,
    types: [Inference; 2],
    /// Values that are numbers only with this mark.
    votes: [u64; 2],
    /// Values that fit the board's field only with this mark.
    fits: [u64; 2],
    /// The first value that each mark reads differently, and whether it has a point.
    doubt: Option<(Error, bool)>,
}

impl Tally {
    fn see(&mut self, row: &Row, column: usize, kind: Option<Kind>) -> Result<()> {
        let text = row.value(column)?;
        let readings = MARKS.map(|mark| Number::parse(&text, mark));
        self.filled += u64::from(!text.is_empty());
        self.numbers += u64::from(readings.iter().any(Option::is_some));
        for (inference, reading) in self.types.iter_mut().zip(readings).filter(|_| kind.is_none()) {
            reading.inspect(|&number| inference.see(number));
        }
        match readings {
            [Some(_), None] => self.votes[0] += 1,
            [None, Some(_)] => self.votes[1] += 1,
            [Some(point), Some(comma)] if text.contains(['.', ',']) => {
                let fit = |number: Number| kind.is_some_and(|kind| number.spell(kind).is_some());
                self.fits[0] += u64::from(fit(point) && !fit(comma));
                self.fits[1] += u64::from(fit(comma) && !fit(point));
                self.doubt.get_or_insert_with(|| {
                    let problem = "may have decimals or thousands; give --decimal point or --decimal comma";
                    (row.error(column, format_args!("{} {problem}", quoted(&*text))), text.contains('.'))
                });
            }
            _ => {}
        }
        Ok(())
    }
}

pub struct Survey {
    tallies: Vec<Tally>,
    pub rows: u64,
}

impl Survey {
    pub fn take(table: &Table, columns: &Columns, board: Option<&Definition>, dates: &mut Dates) -> Result<Self> {
        let kind = |name: &str| Some(board?.fields.iter().find(|field| field.name == name)?.kind);
        let mut watched: Vec<_> = columns.fields.iter().map(|(name, column)| (*column, kind(name))).collect();
        if watched.is_empty() {
            watched.extend(columns.rest.iter().map(|(_, column)| (*column, None)));
        }
        let mut survey = Self { tallies: table.header.iter().map(|_| Tally::default()).collect(), rows: 0 };
        let progress = Progress::new("reading", None);
        table.for_each(|row| {
            survey.rows += 1;
            progress.add(1);
            if let Some(column) = columns.time {
                dates.learn(&row.value(column)?);
            }
            watched.iter().try_for_each(|&(column, kind)| survey.tallies[column].see(row, column, kind))
        })?;
        Ok(survey)
    }

    /// Makes fields of the columns that are mostly numbers; a stray word in one is then an error.
    pub fn choose_fields(&self, columns: &mut Columns) -> Result<()> {
        let alone = columns.rest.len() == 1;
        for (name, column) in std::mem::take(&mut columns.rest) {
            let Tally { numbers, filled, .. } = self.tallies[column];
            if alone || name == "score" || numbers > 0 && numbers * 2 >= filled {
                columns::add("field", &mut columns.fields, (name, column), None)?;
            } else {
                columns.rest.push((name, column));
            }
        }
        if columns.fields.is_empty() {
            bail!("no column holds scores; name one with --field COLUMN");
        }
        Ok(())
    }

    /// Values such as 1,5 settle the mark. Failing that the dialect does, or the field's type.
    pub fn mark(&mut self, columns: &Columns, delimiter: Option<u8>) -> Result<Mark> {
        let sum = |count: fn(&Tally) -> [u64; 2]| {
            let counts = columns.fields.iter().map(|(_, column)| count(&self.tallies[*column]));
            counts.fold([0, 0], |sum, count| [sum[0] + count[0], sum[1] + count[1]])
        };
        let winner = |[point, comma]: [u64; 2]| (point + comma > 0).then_some(MARKS[usize::from(comma > point)]);
        let (voted, fitted) = (winner(sum(|tally| tally.votes)), winner(sum(|tally| tally.fits)));
        let mut doubts = columns.fields.iter().filter_map(|(_, column)| self.tallies[*column].doubt.take());
        let doubt = match delimiter {
            None | Some(b',') => None,
            // Programs write 1.234 between tabs, and they never group thousands.
            Some(b'\t' | b'|') => doubts.find(|(_, has_point)| !has_point),
            Some(_) => doubts.next(),
        };
        match (voted, doubt) {
            (Some(mark), _) => Ok(mark),
            (None, Some((error, _))) => fitted.ok_or(error),
            (None, None) => Ok(Mark::Point),
        }
    }

    pub fn new_board(&self, columns: &Columns, mark: Mark) -> Definition {
        let field =
            |(name, column): &(String, usize)| Field::new(name, self.tallies[*column].types[mark as usize].kind());
        let mut board = Definition::new(columns.fields.iter().map(field).collect());
        board.groups = columns.groups.iter().map(|(name, _)| name.clone()).collect();
        board
    }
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
