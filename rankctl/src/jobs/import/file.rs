//! Imports a file in three readings: one to learn its conventions, one to check it, one to write.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::load::{Loader, Mode};
use super::members::Members;
use super::survey::{Survey, exported_definition};
use super::{Args, Destination, Outcome, Repeats};
use crate::cli::cell::quoted;
use crate::cli::print;
use crate::cli::progress::Progress;
use crate::files::columns::{Columns, loose};
use crate::files::definition::Definition;
use crate::files::entry::{Entry, Reader, Source};
use crate::files::input::date::{self, Dates};
use crate::files::input::{Row, Table};
use crate::jobs::server;

/// The module's limit for an amount in a fading field.
const MAX_FADING: f64 = 1e100;

pub fn import(args: &Args, path: &Path, destination: &Destination) -> Result<Outcome> {
    let table = Table::open(path, &args.dialect, |cell| args.names.names_member(cell))?;
    if table.header.is_empty() && destination.board.is_some() {
        return Ok(Outcome { done: Default::default(), created: None });
    }
    let mode = match args.repeats {
        _ if args.incr => Mode::Add,
        Some(Repeats::Best) => Mode::Best,
        _ => Mode::Set,
    };
    let (reader, rows) = understand(args, &table, destination)?;
    ensure!(mode != Mode::Best || reader.partial_fields().is_none(), "--repeats best needs a column for every field");
    let mut members = args.repeats.is_none().then(Members::new);
    let extremes = check(&table, &reader, mode, rows, members.as_mut())?;
    match members {
        Some(members) if mode == Mode::Add => members.refuse_overflow(&reader, destination)?,
        Some(members) => members.refuse_repeats(&reader)?,
        None => {}
    }
    for (time, line) in extremes.into_iter().flatten() {
        let column = reader.columns.time.unwrap_or_default() + 1;
        try_time(destination, mode, time).with_context(|| format!("line {line}, column {column}"))?;
    }
    for (_, column) in &reader.columns.rest {
        let name = quoted(&table.header[*column]);
        print::note(format!(
            "column {} ({name}) is not imported; --field, --group, --meta or --time would use it",
            column + 1
        ));
    }

    let (board, created) = destination.open(&reader.board)?;
    let mut loader = Loader::new(&board, mode, destination.view.as_deref(), reader.partial_fields(), rows)?;
    let progress = Progress::new("writing", Some(rows));
    table.for_each(|row| {
        progress.add(1);
        loader.push(reader.read(row)?)
    })?;
    loader.flush()?;
    Ok(Outcome { done: loader.done, created })
}

/// Works out how to read the rows, and counts them.
fn understand(args: &Args, table: &Table, destination: &Destination) -> Result<(Reader, u64)> {
    let known = match destination.definition()? {
        Some(board) => Some(board),
        None => exported_definition(table)?,
    };
    let columns = Columns::find(&table.header, &args.names, known.as_ref());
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
    let mut survey = Survey::take(table, &columns, known.as_ref(), &mut dates)?;
    ensure!(survey.rows > 0 || known.is_some(), "there are no rows to infer a new board's fields from");
    if columns.fields.is_empty() {
        survey.choose_fields(&mut columns)?;
    }
    let mark = args.decimal.map_or_else(|| survey.mark(&columns, table.delimiter), Ok)?;
    let within = destination.options.group.clone();
    let board = known.unwrap_or_else(|| {
        let mut board = survey.new_board(&columns, mark);
        board.groups.extend(within.clone().map(|(group, _)| group).filter(|group| !board.groups.contains(group)));
        board
    });
    within.iter().try_for_each(|(group, _)| board.require_group(group))?;
    Ok((Reader { board, columns, mark, dates, within }, survey.rows))
}

/// Reads every row, and gives the earliest and the latest time with their lines.
fn check(
    table: &Table,
    reader: &Reader,
    mode: Mode,
    rows: u64,
    mut members: Option<&mut Members>,
) -> Result<[Option<(i64, u64)>; 2]> {
    let progress = Progress::new("checking", Some(rows));
    let (mut earliest, mut latest) = (None, None);
    let mut sum = 0.0;
    let fades = |name: &str| reader.board.inputs().any(|field| field.name == name && field.halflife.is_some());
    let fading: Vec<_> = reader.columns.fields.iter().enumerate().filter(|(_, (name, _))| fades(name)).collect();
    let least = if mode == Mode::Add { -MAX_FADING } else { 0.0 };
    table.for_each(|row| {
        let entry = reader.read(row)?;
        for &(index, &(_, column)) in &fading {
            if !(least..=MAX_FADING).contains(&entry.values[index].parse::<f64>()?) {
                return Err(
                    row.error(column, "a fading value is at most 1e100 in size, and only --incr takes a negative one")
                );
            }
        }
        let value = entry.values[0].parse::<f64>()?;
        if table.delimiter.is_some() && sum != 0.0 && (value / sum - 1.0).abs() < 1e-6 {
            refuse_totals(row, reader.columns.member)?;
        }
        sum += value;
        if let Some(time) = entry.time.map(|time| (time, row.line)) {
            (earliest, latest) = (Some(earliest.map_or(time, |other| time.min(other))), latest.max(Some(time)));
        }
        progress.add(1);
        members.as_mut().map_or(Ok(()), |members| members.push(&entry, row.line))
    })?;
    Ok([earliest, latest])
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
    let mut command = entry.command(mode.verb(), key, None)?;
    server::ask(&destination.client, key, command.arg("XX").arg(destination.view.as_ref().map(|view| ("VIEW", view))))
}
