//! Imports a file in several readings: to learn its conventions, to check it, and to write.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::fields::{self, Choice};
use super::load::{Loader, Mode, Only, Tally, Ties};
use super::members::Members;
use super::survey::{Survey, exported_definition, glance, is_export};
use super::{Args, Destination, Outcome, Repeats, ranks};
use crate::cli::cell::quoted;
use crate::cli::print;
use crate::cli::progress::Progress;
use crate::files::columns::{Columns, loose};
use crate::files::definition::Definition;
use crate::files::entry::{Entry, Reader, Source};
use crate::files::input::date::{self, Dates};
use crate::files::input::number::is_number;
use crate::files::input::{Row, Table};
use crate::jobs::server;

/// The module's limit for an amount in a fading field.
const MAX_FADING: f64 = 1e100;

/// How a file's rows are read.
struct Plan {
    reader: Reader,
    choice: Choice,
    survey: Survey,
    skip_unscored: bool,
}

impl Plan {
    /// The row's entry, unless the row is to be left out.
    fn read(&self, row: &Row) -> Result<Option<Entry>> {
        let is_out = |column| row.value(column).is_ok_and(|rank| ranks::read(&rank) == Some(ranks::OUT));
        if self.choice.out.is_some_and(is_out) {
            return Ok(None);
        }
        let lacks = |(_, column): &(String, usize)| row.value(*column).is_ok_and(|text| is_unscored(&text));
        match self.reader.read(row) {
            Err(error) if self.reader.columns.fields.iter().any(lacks) => match self.skip_unscored {
                true => Ok(None),
                false => bail!("{error}; --skip-unscored would leave out the rows that have no score"),
            },
            entry => entry.map(Some),
        }
    }
}

/// A blank, `DNF` or `+1 lap`, but not a number with a slip or a footnote in it.
fn is_unscored(text: &str) -> bool {
    let is_word = text.chars().take(2).filter(|c| c.is_alphabetic()).count() == 2 && !is_number(text);
    is_word || !text.contains(char::is_numeric) || text.to_lowercase().trim_end_matches('s').ends_with("lap")
}

pub fn import(args: &Args, path: &Path, destination: &Destination) -> Result<Outcome> {
    let table = Table::open(path, &args.dialect, &args.names)?;
    if let (true, Some(board)) = (table.header.is_empty(), destination.definition()?) {
        return Ok(Outcome::new(Tally::default(), None, board));
    }
    let mode = match args.repeats {
        _ if args.incr => Mode::Add,
        Some(Repeats::Best) => Mode::Best,
        _ => Mode::Set,
    };
    let plan = understand(args, &table, destination)?;
    let (reader, rows) = (&plan.reader, plan.survey.rows);
    ensure!(mode != Mode::Best || reader.partial_fields().is_none(), "--repeats best needs a column for every field");
    let mut members = args.repeats.is_none().then(Members::new);
    let (extremes, skipped) = check(&table, &plan, mode, members.as_mut())?;
    ensure!(skipped < rows || rows == 0, "no row has a score; name the score's column with --field COLUMN");
    match members {
        Some(members) if mode == Mode::Add => members.refuse_overflow(reader, destination)?,
        Some(members) => members.refuse_repeats(reader)?,
        None => {}
    }
    for (time, line) in extremes.into_iter().flatten() {
        let column = reader.columns.time.unwrap_or_default() + 1;
        try_time(destination, mode, time).with_context(|| format!("line {line}, column {column}"))?;
    }
    mention_unused(&table, &plan);

    let (board, created) = destination.open(&reader.board)?;
    if created.is_some() && board.keys().len() > 1 && is_export(&table) {
        print::note(format!("an export has only one view's rows and how they rank; {}", server::TO_MOVE_A_BOARD));
    }
    let ties = match plan.choice.shuffled {
        Some((_, worst)) => Ties::Placed(worst + 1),
        // A correction leaves a row its place among ties.
        None if destination.corrects()? => Ties::Any,
        None => Ties::AsPushed(rows),
    };
    let mut loader = Loader::new(&board, destination, mode, reader.partial_fields(), ties)?;
    let progress = Progress::new("writing", Some(rows));
    table.for_each(|row| {
        progress.add(1);
        match (plan.read(row)?, plan.choice.shuffled) {
            (None, _) => Ok(()),
            (Some(entry), None) => loader.push(entry),
            (Some(entry), Some((column, worst))) => {
                let rank = ranks::read(&row.value(column)?).unwrap_or(ranks::OUT);
                loader.push_at(rank.min(worst + 1), entry, Only::Always)
            }
        }
    })?;
    let mut outcome = Outcome::new(loader.finish()?, created, plan.reader.board);
    if args.skip_unscored {
        outcome.tell("skipped", skipped, format!("left out {skipped} that have no score"));
    }
    Ok(outcome)
}

fn mention_unused(table: &Table, plan: &Plan) {
    for &(_, column) in &plan.reader.columns.rest {
        let (name, tally) = (quoted(&table.header[column]), &plan.survey.tallies[column]);
        let gap = tally.first_gap.filter(|_| tally.numbers > 0);
        let why = gap.map(|line| format!(", and has no number on line {line}")).unwrap_or_default();
        print::note(format!(
            "column {} ({name}) is not imported{why}; --field, --group, --meta or --time would use it",
            column + 1
        ));
    }
}

/// Works out how to read the rows.
fn understand(args: &Args, table: &Table, destination: &Destination) -> Result<Plan> {
    let known = match destination.definition()? {
        Some(board) => Some(board),
        None => exported_definition(table)?,
    };
    let columns = Columns::find_in(&table.header, &glance(table)?, &args.names, known.as_ref());
    let mut columns = columns.with_context(|| format!("line {}", table.header_line.max(1)))?;
    // An export's values have faded since their times already, and must not do so twice.
    if args.names.time.is_none()
        && known.as_ref().is_some_and(Definition::fades)
        && exported_definition(table)?.is_some_and(|source| source.fades())
    {
        columns.time = None;
    }
    let zone = match (&args.tz, &destination.board) {
        (Some(zone), _) => zone.clone(),
        (None, Some(board)) if columns.time.is_some() => date::zone(&board.schema().tz).context("give --tz")?,
        _ => jiff::tz::TimeZone::UTC,
    };
    let mut dates = Dates::new(args.date_order, zone);
    let survey = Survey::take(table, &columns, known.as_ref(), &mut dates)?;
    let choice = match &known {
        Some(board) => {
            let headers = columns.fields.iter().map(|(name, column)| (&**name, &*table.header[*column]));
            args.directions.require_of(board, &headers.collect::<Vec<_>>()).map(|()| Choice::default())?
        }
        None if survey.rows == 0 => bail!("there are no rows to infer a new board's fields from"),
        None => fields::choose(args, table, &survey, &mut columns)?,
    };
    let scored: Vec<_> = columns.fields.iter().map(|(_, column)| *column).collect();
    survey.refuse_mixed_units(&scored)?;
    let mark = survey.mark(args.decimal.or(choice.mark), &scored, table.delimiter())?;
    let within = destination.options.group.clone();
    let board = known.unwrap_or_else(|| {
        let mut board = survey.new_board(&columns, &choice.ascending, mark);
        board.groups.extend(within.clone().map(|(group, _)| group).filter(|group| !board.groups.contains(group)));
        board
    });
    within.iter().try_for_each(|(group, _)| board.require_group(group))?;
    let reader = Reader { board, columns, mark, dates, within };
    Ok(Plan { reader, choice, survey, skip_unscored: args.skip_unscored })
}

/// The earliest and the latest time, with their lines.
type Extremes = [Option<(i64, u64)>; 2];

/// Reads every row, and counts those that are left out.
fn check(table: &Table, plan: &Plan, mode: Mode, mut members: Option<&mut Members>) -> Result<(Extremes, u64)> {
    let (reader, progress) = (&plan.reader, Progress::new("checking", Some(plan.survey.rows)));
    let (mut earliest, mut latest) = (None, None);
    let (mut sum, mut skipped) = (0.0, 0);
    let fades = |name: &str| reader.board.inputs().any(|field| field.name == name && field.halflife.is_some());
    let fading: Vec<_> = reader.columns.fields.iter().enumerate().filter(|(_, (name, _))| fades(name)).collect();
    let least = if mode == Mode::Add { -MAX_FADING } else { 0.0 };
    table.for_each(|row| {
        let Some(entry) = plan.read(row)? else {
            skipped += 1;
            return Ok(());
        };
        for &(index, &(_, column)) in &fading {
            if !(least..=MAX_FADING).contains(&entry.values[index].parse::<f64>()?) {
                return Err(
                    row.error(column, "a fading value is at most 1e100 in size, and only --incr takes a negative one")
                );
            }
        }
        let value = entry.values[0].parse::<f64>()?;
        if !table.is_json() && sum != 0.0 && (value / sum - 1.0).abs() < 1e-6 {
            refuse_totals(row, reader.columns.member)?;
        }
        sum += value;
        if let Some(time) = entry.time.map(|time| (time, row.line)) {
            (earliest, latest) = (Some(earliest.map_or(time, |other| time.min(other))), latest.max(Some(time)));
        }
        progress.add(1);
        match &mut members {
            Some(members) if mode == Mode::Add || plan.survey.repeated.contains(&entry.member) => {
                members.push(&entry, row.line)
            }
            _ => Ok(()),
        }
    })?;
    Ok(([earliest, latest], skipped))
}

/// Refuses a row that holds the sum of those above, if it is named as a spreadsheet's totals are.
fn refuse_totals(row: &Row, column: usize) -> Result<()> {
    const WORDS: [&str; 9] = ["total", "totals", "grandtotal", "subtotal", "sum", "summe", "gesamt", "合计", "总计"];
    let name = row.text(column)?;
    if WORDS.contains(&loose(name).as_str()) && !name.starts_with("'%") {
        let problem = format!("this looks like a row of totals; delete it or, if it is a member, write it as '%{name}");
        return Err(row.error(column, problem));
    }
    Ok(())
}

/// Asks the server whether it takes a write at this time, with one that `XX` stops.
fn try_time(destination: &Destination, mode: Mode, time: i64) -> Result<()> {
    let key = match &destination.board {
        Some(board) => &board.keys()[0],
        None if time > Timestamp::now().as_microsecond() => destination.key,
        None => return Ok(()),
    };
    let entry = Entry {
        member: server::token().into_bytes(),
        values: vec!["0".to_owned()],
        time: Some(time),
        ..Entry::default()
    };
    let mut command = entry.command(&format!("RANK.{}", mode.verb()), key, None)?;
    command.arg(destination.amend.then_some("AMEND"));
    server::ask(&destination.client, key, command.arg("XX").arg(destination.view.as_ref().map(|view| ("VIEW", view))))
}
