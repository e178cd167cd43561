//! Gathering a member's rows.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Entry;
use crate::files::definition::Definition;
use crate::jobs::archive::store;
use crate::jobs::server;
use crate::sql::{Access, Param, Target, member};
use crate::{Board, Cursor, Extra, Query, Row, Shards, Ties};

fn query() -> Query {
    server::whole_rows(Query::new()).with(Extra::Version).with(Extra::Ttl)
}

/// The open views first.
pub fn on_board(board: &Board, name: &[u8]) -> Result<Vec<Entry>> {
    let home = board.client().open(&board.keys()[board.shard_of(name)], Shards::None)?;
    let frozen: HashSet<_> = home.views()?.into_iter().filter(|view| view.frozen).map(|view| view.name).collect();
    // Dense ranks cannot be added up over shards.
    let ties =
        if board.keys().len() > 1 && board.schema().ties == Ties::Dense { Ties::Shared } else { board.schema().ties };
    let score_names: Vec<_> = board.schema().score_names().into_iter().map(str::to_owned).collect();
    let mut entries = Vec::new();
    for standing in home.history_with_hidden(name, None)? {
        let view = standing.view;
        if view.starts_with(server::TEMPORARY) {
            continue;
        }
        if let Some(row) = board.get_with_hidden(name, &query().view(&view).ties(ties))? {
            let (state, hidden) = (if frozen.contains(&view) { "frozen" } else { "open" }, row.rank == 0);
            entries.push(Entry { state, view, revision: None, hidden, score_names: score_names.clone(), row });
        }
    }
    entries.sort_by_key(|entry| entry.state != "open");
    Ok(entries)
}

/// A row with what the member carries now. One that is hidden and has no score is only in the list of the hidden.
pub fn details(board: &Board, name: &[u8], entries: &[Entry]) -> Result<Option<Row>> {
    // A period that has ended is open for a while, but keeps its old groups. The current one sorts after it.
    let mut open = entries.iter().filter(|entry| entry.state == "open");
    if let Some(entry) = open.clone().find(|entry| entry.view == "all").or(open.next_back()) {
        return Ok(Some(entry.row.clone()));
    }
    let home = board.client().open(&board.keys()[board.shard_of(name)], Shards::None)?;
    let (mut next, slice) = (Some(Cursor::default()), server::slice(&home));
    while let Some(cursor) = next {
        let rows;
        (next, rows) = home.scan_hidden(cursor, slice, &query())?;
        if let Some(row) = rows.into_iter().find(|row| row.member == name) {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

/// The archived rows and the retired scores. `None` if no database is named and there is no default one.
pub fn in_database(target: &Target, board: &str, name: &[u8]) -> Result<Option<Vec<Entry>>> {
    if target.is_absent_default() {
        return Ok(None);
    }
    let (mut database, mut entries) = (target.connect(Access::Read)?, Vec::new());
    if !database.has_tables()? {
        return Ok(Some(entries));
    }
    let sql = format!("SELECT {}, view_id, board_rank, version FROM rankboard_rows WHERE member = ?", member::COLUMNS);
    let mut rows = HashMap::new();
    for cells in database.all(&sql, vec![Param::bytes(name)])? {
        let mut row = member::read(&cells)?;
        row.rank = cells.bytes(member::WIDTH + 1).map_or(Ok(0), |_| cells.number(member::WIDTH + 1))?;
        row.version = cells.number(member::WIDTH + 2)?;
        rows.insert(cells.number(member::WIDTH)?, row);
    }
    for revision in store::revisions(&mut database, board, None)? {
        let Some(row) = rows.remove(&revision.id) else { continue };
        let (view, score_names, hidden) = (revision.view, revision.definition.score_names(), row.rank == 0);
        entries.push(Entry { state: "archived", view, revision: Some(revision.number), hidden, score_names, row });
    }
    let sql = format!(
        "SELECT {}, definition FROM rankboard_retired WHERE member = ? AND board = ? AND recalled_at IS NULL \
         ORDER BY retired_at",
        member::COLUMNS
    );
    for cells in database.all(&sql, vec![Param::bytes(name), Param::bytes(board)])? {
        let score_names = Definition::from_json(cells.text(member::WIDTH).as_bytes())?.score_names();
        let row = member::read(&cells)?;
        entries.push(Entry { state: "retired", view: "all".into(), revision: None, hidden: false, score_names, row });
    }
    Ok(Some(entries))
}
