//! A sheet of an Excel or OpenDocument workbook, as the cells of a CSV file.

use std::path::Path;

use anyhow::{Context, Result, bail};
use calamine::{Data, Range, Reader, SheetType, SheetVisible};
use jiff::SignedDuration;

use super::spool::{Spool, Spooled};
use crate::cli::cell::quoted;
use crate::cli::print;

/// A time in the first month of a sheet's calendar is a length, such as a lap, and no date.
const DURATION_DAYS: f64 = 31.0;

pub fn is_workbook(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["xlsx", "xlsm", "xlsb", "xls", "ods"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The sheet with this name or number, or else the only one that `has_table`.
pub fn read(path: &Path, sheet: Option<&str>, has_table: impl Fn(&Spooled) -> bool) -> Result<Spooled> {
    let mut book = calamine::open_workbook_auto(path).context("cannot read this as a workbook")?;
    let shown = book.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
    let shown: Vec<_> = shown.filter(|sheet| sheet.typ == SheetType::WorkSheet).map(|s| s.name.clone()).collect();
    let all = book.sheet_names();
    let list = |names: &[String]| names.iter().map(quoted).collect::<Vec<_>>().join(", ");
    let mut spool = |name: &str| spooled(&book.worksheet_range(name)?);
    if let Some(sheet) = sheet {
        let numbered = || shown.get(sheet.parse::<usize>().ok()?.checked_sub(1)?);
        let name = all.iter().find(|name| name.to_lowercase() == sheet.to_lowercase()).or_else(numbered);
        return spool(name.with_context(|| format!("there is no sheet {}, only {}", quoted(sheet), list(&all)))?);
    }
    if let [only] = &shown[..] {
        return spool(only);
    }
    let (mut names, mut last) = (Vec::new(), None);
    for name in &shown {
        if let Some(rows) = Some(spool(name)?).filter(&has_table) {
            names.push(name.clone());
            last = Some(rows);
        }
    }
    match (&names[..], last) {
        ([name], Some(rows)) => {
            print::note(format!("reading the sheet {}; --sheet would choose another", quoted(name)));
            Ok(rows)
        }
        _ => bail!("choose a sheet with --sheet: {}", list(if names.is_empty() { &shown } else { &names })),
    }
}

/// Lines and columns are numbered as the sheet's are.
fn spooled(range: &Range<Data>) -> Result<Spooled> {
    let mut spool = Spool::new()?;
    let (top, left) = range.start().unwrap_or_default();
    for (line, row) in (u64::from(top) + 1..).zip(range.rows()) {
        let used = row.iter().rposition(|cell| *cell != Data::Empty);
        if let Some(last) = used {
            let cells = (0..left).map(|_| String::new()).chain(row[..=last].iter().map(text));
            spool.push(line, &cells.collect::<Vec<_>>())?;
        }
    }
    spool.finish()
}

fn text(cell: &Data) -> String {
    match cell {
        // A sheet shows 15 digits, which hides the noise in a sum such as 0.1 + 0.2.
        Data::Float(value) if value.fract() != 0.0 => format!("{value:.14e}").parse().unwrap_or(*value).to_string(),
        Data::DateTime(time) if time.is_duration() || time.as_f64() < DURATION_DAYS => clock(time.as_f64() * 86_400.0),
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
        Data::DurationIso(iso) => {
            iso.parse::<SignedDuration>().map_or_else(|_| iso.clone(), |length| clock(length.as_secs_f64()))
        }
        other => other.to_string(),
    }
}

fn clock(seconds: f64) -> String {
    let millis = (seconds.abs() * 1000.0).round() as u64;
    let sign = if seconds < 0.0 { "-" } else { "" };
    let fraction = format!(".{:03}", millis % 1000);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}{}:{:02}:{:02}{fraction}", millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60)
}
