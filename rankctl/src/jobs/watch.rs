//! `rankctl top --watch`: a table that redraws itself, with each row's latest movement.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use crate::cli::options::Options;
use crate::cli::output::{self, Format};
use crate::{Board, Row};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Shows `read`'s rows whenever they change, until it is interrupted.
pub fn run(
    board: &Board,
    options: &Options,
    interval: Duration,
    read: impl Fn() -> crate::Result<Vec<Row>>,
) -> crate::cli::Result<()> {
    let (mut shown, mut before): (Option<Vec<Row>>, _) = (None, None);
    let redraws = options.format() == Format::Table && io::stdout().is_terminal();
    let mut failing = false;
    loop {
        match read() {
            Ok(rows) if failing || shown.as_ref().is_none_or(|shown| !same(shown, &rows)) => {
                draw(board, options.format(), &rows, shown.as_deref())?;
                (before, failing) = (shown.replace(rows), false);
            }
            // The values have only faded, so the arrows stay.
            Ok(rows) if redraws && shown.as_ref() != Some(&rows) => {
                draw(board, Format::Table, &rows, before.as_deref())?;
                shown = Some(rows);
            }
            Ok(_) => {}
            Err(error) if shown.is_none() => return Err(error.into()),
            Err(_) if failing => {}
            Err(error) => {
                crate::cli::report(&format!("rankctl: {error}; trying again"));
                failing = true;
            }
        }
        std::thread::sleep(interval);
    }
}

/// Rows of a fading board come with positions, which time does not change as it does their prints.
fn same(shown: &[Row], rows: &[Row]) -> bool {
    let alike = |(a, b): (&Row, &Row)| a == b || a.position.is_some() && (a.rank, &a.position) == (b.rank, &b.position);
    shown.len() == rows.len() && shown.iter().zip(rows).all(alike)
}

fn draw(board: &Board, format: Format, rows: &[Row], before: Option<&[Row]>) -> io::Result<()> {
    if format != Format::Table {
        return output::print_rows(format, board.schema(), rows);
    }
    let ranks: HashMap<_, _> = before.unwrap_or(rows).iter().map(|row| (&row.member, row.rank)).collect();
    let line = |row: &Row| {
        let movement = match ranks.get(&row.member) {
            None => "new".to_owned(),
            Some(&was) if was > row.rank => format!("▲{}", was - row.rank),
            Some(&was) if was < row.rank => format!("▼{}", row.rank - was),
            Some(_) => String::new(),
        };
        [vec![row.rank.to_string(), movement, output::printable(&row.member)], row.score.clone()].concat()
    };
    let header: Vec<_> =
        ["rank", "move", "member"].into_iter().chain(board.schema().score_names()).map(str::to_owned).collect();
    let table = output::table(&header, &rows.iter().map(line).collect::<Vec<_>>(), &[1, 2]);
    let mut out = io::stdout().lock();
    if out.is_terminal() { write!(out, "{CLEAR_SCREEN}{table}") } else { writeln!(out, "{table}") }?;
    out.flush()
}
