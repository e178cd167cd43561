//! Reading an answer while Redis answers: from the board, and from the archive for the views that it has dropped.

use super::Service;
use super::answer::{Answer, Content, Line, Lines};
use super::ask::{Ask, Scope, What, Window};
use super::boards::Known;
use super::hidden::{Hidden, Mark};
use super::matching::Pattern;
use super::periods::Relative;
use super::problem::{Problem, Result};
use super::source::Source;
use super::store::{self, Store};
use crate::jobs::archive::store::canonical;
use crate::jobs::server::TEMPORARY;
use crate::sql::archived::{self, ArchivedView};
use jiff::Timestamp;
use rankboard_client::redis::Value;
use rankboard_client::{Board, Call, View};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::time::timeout;

/// Sets `in_database` when it turns to the archive, for which `--timeout` is not meant.
pub async fn answer(service: &'static Service, ask: &Ask, in_database: &AtomicBool) -> Result<Answer> {
    let open = match service.boards.open(&ask.board).await {
        Ok(open) => Some(open),
        Err(Problem::NoBoard) if service.store.is_some() => None,
        Err(problem) => return Err(problem),
    };
    let reader = Reader { service, name: &ask.board, open, in_database };
    match &ask.what {
        What::Rows(window, scope) => reader.rows(window, scope).await,
        What::History { member, pattern } => reader.history(member, pattern.as_deref()).await,
        What::Views => reader.views().await,
    }
}

struct Reader<'a> {
    service: &'static Service,
    name: &'a str,
    /// A board that is gone may still be in the archive.
    open: Option<(Arc<Known>, Arc<Board>)>,
    in_database: &'a AtomicBool,
}

impl Reader<'_> {
    fn store(&self) -> Option<&'static Store> {
        self.service.store.as_ref().inspect(|_| self.in_database.store(true, Ordering::Relaxed))
    }

    async fn hidden(&self) -> Result<Arc<Hidden>> {
        match &self.open {
            Some((known, board)) => self.service.boards.hidden(known, board).await,
            None => Ok(self.service.boards.known(self.name).and_then(|known| known.hidden.last()).unwrap_or_default()),
        }
    }

    /// The list of the hidden may be a moment old, so one member is looked up in the default view first.
    async fn is_hidden(&self, member: &[u8]) -> Result<bool> {
        if let Some((_, board)) = &self.open {
            let key = &board.keys()[board.shard_of(member)];
            let call = Call::new(key, redis::cmd("RANK.GET").arg(key).arg(member).arg("WITHHIDDEN"));
            let call = if self.service.boards.replicas { call.on_replica() } else { call.repeatable() };
            if let Value::Array(row) = board.client().call(call).await? {
                return Ok(row.first() == Some(&Value::Nil));
            }
        }
        Ok(self.hidden().await?.has(Mark::of(member)))
    }

    async fn rows(&self, window: &Window, scope: &Scope) -> Result<Answer> {
        let since = async {
            match &scope.since {
                Some(since) => self.locate(Some(since), scope).await.map(Some),
                None => Ok(None),
            }
        };
        let (source, since) = tokio::join!(self.locate(scope.view.as_deref(), scope), since);
        let source = source?;
        let answer = source.answer(window, scope, since?.as_ref(), self.service.with_meta).await?;
        if source.is_open() || scope.by.is_some() {
            return Ok(answer);
        }
        if let Window::Near { member, .. } = window
            && self.is_hidden(member).await?
        {
            return Err(Problem::NoMember);
        }
        answer.without(&*self.hidden().await?)
    }

    /// Finds a view on the board or, if it may have been dropped, in the archive.
    async fn locate(&self, view: Option<&str>, scope: &Scope) -> Result<Source> {
        let query = self.service.boards.query();
        let on_board = match &self.open {
            Some((_, board)) => {
                match board.view_of(&view.into_iter().fold(query.clone(), |query, view| query.view(view))).await {
                    Ok(found) => Ok(Source::on_board(board, query, found, scope)),
                    Err(error) => Err(Problem::from(error)),
                }
            }
            None => Err(Problem::NoBoard),
        };
        let name = match (&on_board, view) {
            (Ok(Source::Board { view, .. }), _) if may_be_dropped(view) => Some(view.name.clone()),
            (Err(Problem::Bad(_) | Problem::NoBoard), Some(view)) if self.service.store.is_some() => {
                self.dated(view).await
            }
            _ => None,
        };
        if let Some(name) = name
            && let Some(store) = self.store()
            && let Some(archived) = store.view(self.name, &name).await?
        {
            return store.source(archived, scope).await;
        }
        on_board
    }

    /// The archive's name for a view that the board has refused.
    async fn dated(&self, view: &str) -> Option<String> {
        let view = canonical(view);
        let Some(relative) = Relative::parse(&view) else { return Some(view) };
        let (_, board) = self.open.as_ref()?;
        // By the server's clock where it has this period, so that `day:-30` and `day:-31` are a day apart.
        let current = board.view_of(&self.service.boards.query().view(relative.unit.as_str())).await.ok();
        let began = current.and_then(|current| current.from?.parse().ok());
        relative.dated(board.schema(), began.unwrap_or_else(Timestamp::now))
    }

    async fn listed(&self) -> Result<Vec<View>> {
        let Some((_, board)) = &self.open else { return Ok(Vec::new()) };
        let views = board.views_as(&self.service.boards.query()).await?;
        Ok(views.into_iter().filter(|view| !view.name.starts_with(TEMPORARY)).collect())
    }

    /// The archived views that the board does not have.
    async fn dropped(&self, store: &'static Store, listed: &[View]) -> Result<BTreeMap<String, ArchivedView>> {
        let mut archived = store.views(self.name, None).await?;
        listed.iter().for_each(|view| _ = archived.remove(&view.name));
        if self.open.is_none() && archived.is_empty() { Err(Problem::NoBoard) } else { Ok(archived) }
    }

    /// Joins the archive's lines to the board's. If the archive cannot be read, the board's are given as delayed.
    async fn joined(
        &self,
        mut lines: BTreeMap<String, Line>,
        archived: impl Future<Output = Result<Vec<(String, Line)>>>,
        content: fn(Lines) -> Content,
    ) -> Result<Answer> {
        let silent = |_| Err(Problem::Outage("the archive does not answer".into()));
        let delayed = match timeout(store::PATIENCE, archived).await.unwrap_or_else(silent) {
            Ok(archived) => {
                lines.extend(archived);
                false
            }
            Err(Problem::Outage(_)) if self.open.is_some() => true,
            Err(problem) => return Err(problem),
        };
        Ok(Answer { delayed, ..Answer::now(content(lines.into_values().collect())) })
    }

    async fn views(&self) -> Result<Answer> {
        let listed = self.listed().await?;
        let archived = async {
            let Some(store) = self.store() else { return Ok(Vec::new()) };
            let dropped = self.dropped(store, &listed).await?;
            Ok(dropped.into_iter().map(|(name, view)| (name, Line::archived_view(&view))).collect())
        };
        self.joined(listed.iter().map(|view| (view.name.clone(), Line::view(view))).collect(), archived, Content::Views)
            .await
    }

    async fn history(&self, member: &[u8], pattern: Option<&str>) -> Result<Answer> {
        let standings = async {
            let Some((_, board)) = &self.open else { return Ok(Vec::new()) };
            Ok(board.history_as(member, pattern, &self.service.boards.query()).await?)
        };
        let listed = async { if self.service.store.is_some() { self.listed().await } else { Ok(Vec::new()) } };
        let (standings, listed, is_hidden) = tokio::try_join!(standings, listed, self.is_hidden(member))?;
        if is_hidden {
            return Ok(Answer::now(Content::History(Lines::default())));
        }
        let standings = standings.into_iter().filter(|own| !own.view.starts_with(TEMPORARY));
        let lines = standings.map(|own| (own.view.clone(), Line::standing(member, &own.view, own.rank, &own.score)));
        let archived = async {
            let Some(store) = self.store() else { return Ok(Vec::new()) };
            archived_history(store, self.dropped(store, &listed).await?, member, pattern).await
        };
        self.joined(lines.collect(), archived, Content::History).await
    }
}

/// A period that was dropped reads as one in which nobody scored. One that a correction emptied has a revision.
fn may_be_dropped(view: &View) -> bool {
    view.frozen && view.members == 0 && view.from.is_some() && view.revision == 0
}

/// A member's lines in those of these views whose names match.
pub async fn archived_history(
    store: &'static Store,
    views: BTreeMap<String, ArchivedView>,
    member: &[u8],
    pattern: Option<&str>,
) -> Result<Vec<(String, Line)>> {
    let pattern = pattern.map(Pattern::new);
    let matching = views.into_values().filter(|view| pattern.as_ref().is_none_or(|own| own.matches(&view.name)));
    let mut names: HashMap<_, _> = matching.map(|view| (view.id, view.name)).collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let own = member.to_vec();
    let results = store.run(move |database| archived::results_of(database, &own)).await?;
    let line = |(id, rank, score): (u64, u64, Vec<String>)| {
        names.remove(&id).map(|name| (name.clone(), Line::standing(member, &name, rank, &score)))
    };
    Ok(results.into_iter().filter_map(line).collect())
}
