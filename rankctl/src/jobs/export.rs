//! `rankctl export`, and the form of rows that `import` reads back whole.

use anyhow::Result;
use serde_json::{Value, json};

use super::server::{self, Held};
use crate::cli::cell::to_json;
use crate::cli::options::Options;
use crate::cli::output::Format;
use crate::cli::print::{self, Cell, Rows};
use crate::cli::progress::Progress;
use crate::files::columns::{DEFINITION, EXPORTED, loose};
use crate::files::definition::{Definition, Field};
use crate::files::input::number::Kind;
use crate::{Board, Row, TieBreak, View};

/// Print a consistent copy of a view, as CSV unless --format says otherwise
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rankctl export lb > lb.csv\n  rankctl export lb --view week:-1 --format json")]
pub struct Args {
    /// The board
    key: String,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let board = server::open(options, &args.key)?;
    let held = Held::take(&board, options.view.as_deref())?;
    let query = server::whole_rows(options.query().view(&held.name));
    let members = board.count(&query)?;
    let mut sheet = Sheet::new(options.format.unwrap_or(Format::Csv), Definition::of(&board)?)?;
    // The bar would be drawn across rows that go to the same terminal.
    let piped = !std::io::IsTerminal::is_terminal(&std::io::stdout());
    let progress = piped.then(|| Progress::new("exporting", Some(members)));
    for row in board.rows(&query) {
        sheet.push(&row?)?;
        progress.iter().for_each(|progress| progress.add(1));
    }
    drop(progress);
    let mut hidden = 0;
    for key in board.keys() {
        server::each_hidden(&board, key, &held.name, |_| {
            hidden += 1;
            Ok(())
        })?;
    }
    if hidden > 0 {
        print::note(format!("hidden members left out: {hidden}"));
    }
    mention_the_rest(&board)?;
    sheet.finish()
}

/// Says what an import of these rows would not bring back, in case they are meant as a copy of the board.
fn mention_the_rest(board: &Board) -> Result<()> {
    let schema = board.schema();
    let is_snapshot = |view: &View| view.frozen && !view.name.starts_with(server::TEMPORARY);
    let dated = !schema.periods.is_empty() || !schema.autosnaps.is_empty() || !schema.windows.is_empty();
    let rest = [
        (dated || board.views()?.iter().any(is_snapshot), "other views"),
        (dated || schema.tz != "UTC", "calendar"),
        (schema.fields.iter().any(|field| field.cap.is_some()), "caps"),
        (!schema.totals.is_empty(), "TOTALS"),
        (!schema.member_ttl.is_zero(), "deadlines"),
        (schema.maxlen > 0, "MAXLEN"),
    ];
    let rest: Vec<_> = rest.iter().filter_map(|&(has, what)| has.then_some(what)).collect();
    if !rest.is_empty() {
        print::note(format!("an export leaves out the board's {}; {}", rest.join(", "), server::TO_MOVE_A_BOARD));
    }
    Ok(())
}

/// Prints rows with all that their members carry.
pub struct Sheet {
    rows: Rows,
    board: Definition,
    names: Vec<String>,
    /// The definition, until the first row has taken it; `None` where there is no such column.
    definition: Option<String>,
}

impl Sheet {
    pub fn new(format: Format, board: Definition) -> Result<Self> {
        let plain = board == Definition::new(vec![Field::new("score", Kind::Int)]);
        let definition = (!plain && format != Format::Table).then(|| board.to_json());
        let mut header = header(&board);
        header.extend(definition.as_ref().map(|_| DEFINITION.to_owned()));
        Ok(Self { rows: Rows::new(format, header)?, names: board.score_names(), board, definition })
    }

    pub fn push(&mut self, row: &Row) -> Result<()> {
        let definition = self.definition.as_mut().map(std::mem::take);
        let first = definition.as_deref().filter(|json| !json.is_empty());
        let cells = || {
            let mut cells = cells(&self.board, row);
            cells.extend(definition.as_ref().map(|_| Cell::Text(first.map(str::as_bytes))));
            cells
        };
        let json = || {
            let groups = row.groups.iter().map(|(name, value)| json!([name, to_json(value)]));
            let entries = [
                ("rank", row.rank.to_string()),
                ("member", print::json(&to_json(&row.member))),
                ("score", print::json_score(&self.names, &row.score)),
                ("groups", print::json(&groups.collect())),
                ("meta", print::json(&row.meta.as_deref().map_or(Value::Null, to_json))),
                ("time", print::json(&json!(row.time))),
            ];
            print::object(entries.into_iter().chain(first.map(|json| (DEFINITION, print::json(&json.into())))))
        };
        self.rows.push(cells, json)
    }

    pub fn finish(self) -> Result<()> {
        self.rows.finish()
    }
}

/// A row's cells, in the order of [`header`].
pub fn cells<'a>(board: &Definition, row: &'a Row) -> Vec<Cell<'a>> {
    let group = |name| row.groups.iter().find(|(group, _)| group == name).map(|(_, value)| &value[..]);
    let mut cells = vec![Cell::Plain(row.rank.to_string()), Cell::Text(Some(&row.member))];
    cells.extend(row.score.iter().cloned().map(Cell::Plain));
    cells.extend(board.groups.iter().map(|name| Cell::Text(group(name))));
    cells.push(Cell::Text(row.meta.as_deref()));
    cells.extend(timed(board).then(|| Cell::Plain(row.time.clone().unwrap_or_default())));
    cells
}

fn timed(board: &Definition) -> bool {
    board.tiebreak != TieBreak::Member
}

/// A name that `import` could take for another column gets its role in front: `field:time`.
pub fn header(board: &Definition) -> Vec<String> {
    let fields = board.field_names();
    let fixed = [&[""][..], &EXPORTED].concat();
    let fixed: Vec<_> = fixed.into_iter().map(str::to_owned).collect();
    let all: Vec<String> = fixed.iter().chain(&fields).chain(&board.groups).map(|name| loose(name)).collect();
    let label = |role: &str, name: &String| {
        let clashes = all.iter().filter(|other| **other == loose(name)).count() > 1;
        if clashes || name.contains(':') { format!("{role}:{name}") } else { name.clone() }
    };
    let mut header = vec!["rank".to_owned(), "member".to_owned()];
    header.extend(board.weighted().then(|| "total".to_owned()));
    header.extend(fields.iter().map(|name| label("field", name)));
    header.extend(board.groups.iter().map(|name| label("group", name)));
    header.push("meta".to_owned());
    header.extend(timed(board).then(|| "time".to_owned()));
    header
}
