//! One ranking, wherever it is kept, and a page of it.

use super::answer::{Answer, Columns, Content, Line};
use super::ask::{Scope, Window};
use super::problem::{Problem, Result};
use super::store::Store;
use super::table::{self, Selection};
use crate::sql::Database;
use crate::sql::archived::ArchivedView;
use jiff::Timestamp;
use rankboard_client::{Board, Extra, Query, Row, View};
use std::collections::HashMap;
use std::sync::Arc;

pub enum Source {
    /// The query names the view by its date, so that all of a page is of one period.
    Board {
        board: Arc<Board>,
        query: Query,
        view: View,
    },
    Archive {
        store: &'static Store,
        view: ArchivedView,
        score_names: Vec<String>,
        as_of: Timestamp,
    },
    Table {
        name: String,
        selection: Selection,
    },
}

impl Source {
    pub fn on_board(board: &Arc<Board>, query: Query, view: View, scope: &Scope) -> Self {
        let query = scope.group.iter().fold(query.view(&view.name), |query, (group, value)| query.within(group, value));
        let query = scope.ties.into_iter().fold(scope.by.iter().fold(query, Query::by), Query::ties);
        Self::Board { board: board.clone(), query, view }
    }

    /// Whether the module has left out the members that are hidden now.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Board { view, .. } if !view.frozen)
    }

    /// The rows of a window, each with its rank in `since`.
    pub async fn answer(
        &self,
        window: &Window,
        scope: &Scope,
        since: Option<&Self>,
        with_meta: bool,
    ) -> Result<Answer> {
        let (view, score_names, as_of) = match self {
            Self::Board { board, view, .. } => {
                (&view.name, board.schema().score_names().into_iter().map(Into::into).collect(), Timestamp::now())
            }
            Self::Archive { view, score_names, as_of, .. } => (&view.name, score_names.clone(), *as_of),
            Self::Table { name, selection } => (name, selection.table.score_names.clone(), selection.table.as_of),
        };
        let groups = scope.by.is_some();
        let columns = Columns { score_names, meta: with_meta && !groups, groups, since: since.is_some() };
        let (total, mut rows) = self.window(window, scope, &columns).await?;
        if rows.iter().any(|row| row.score.len() != columns.score_names.len()) {
            return Err(Problem::Outage("the board's fields have changed".into()));
        }
        if let Some(since) = since.filter(|_| !rows.is_empty()) {
            let ranks = since.ranks_of(rows.iter().map(|row| row.member.clone()).collect()).await?;
            rows.iter_mut().for_each(|row| row.since = ranks.get(&row.member).copied());
        }
        let own = match window {
            Window::Near { member, .. } => {
                Some(rows.iter().find(|row| row.member == *member).ok_or(Problem::NoMember)?)
            }
            Window::Top { .. } => None,
        };
        let line = |row| Line::row(row, &columns);
        let content =
            Content::Rows { view: view.clone(), total, lines: rows.iter().map(line).collect(), own: own.map(line) };
        Ok(Answer { as_of, ..Answer::now(content) })
    }

    /// The number of rows in the ranking, and those in the window.
    async fn window(&self, window: &Window, scope: &Scope, columns: &Columns) -> Result<(u64, Vec<Row>)> {
        match self {
            Self::Board { board, query, view } => {
                let extras = [columns.meta.then_some(Extra::Meta), columns.groups.then_some(Extra::Count)];
                let full = extras.into_iter().flatten().fold(query.clone(), Query::with);
                let rows = async {
                    match window {
                        Window::Top { offset, count } => board.page(*offset, *count as usize, &full).await,
                        Window::Near { member, above, below } => {
                            Ok(board.near(member, *above as usize, *below as usize, &full).await?.unwrap_or_default())
                        }
                    }
                };
                let is_whole = scope.group.is_none() && scope.by.is_none();
                let total = async { if is_whole { Ok(view.members) } else { board.count(query).await } };
                let (total, rows) = tokio::try_join!(total, rows)?;
                // Members may have come between the count and the rows.
                Ok((total.max(rows.last().map_or(0, |last| last.rank)).max(rows.len() as u64), rows))
            }
            Self::Archive { store, view, .. } => {
                let (view, window) = (view.clone(), window.clone());
                let read = move |database: &mut Database| {
                    let mut before = 0;
                    if let Window::Near { member, .. } = &window {
                        let Some(place) = view.places(database, std::slice::from_ref(member))?.pop() else {
                            return Ok((0, Vec::new()));
                        };
                        before = place.before;
                    }
                    let mut rows = Vec::new();
                    view.each(database, table::places(&window, before), |row| {
                        rows.push(row);
                        Ok(())
                    })?;
                    Ok((view.count(database)?, rows))
                };
                store.run(read).await
            }
            Self::Table { selection, .. } => selection.window(window),
        }
    }

    async fn ranks_of(&self, members: Vec<Vec<u8>>) -> Result<HashMap<Vec<u8>, u64>> {
        match self {
            Self::Board { board, query, .. } => {
                Ok(board.among(&members, query).await?.into_iter().map(|row| (row.member, row.rank)).collect())
            }
            Self::Archive { store, view, .. } => {
                let view = view.clone();
                let places = store.run(move |database| view.places(database, &members)).await?;
                Ok(places.into_iter().map(|place| (place.member, place.rank)).collect())
            }
            Self::Table { selection, .. } => Ok(selection.ranks_of(&members)),
        }
    }
}
