//! Answering from the database alone, while Redis does not answer.

use super::Service;
use super::answer::{Answer, Content, Line};
use super::ask::{Ask, Scope, What, Window};
use super::periods::{self, Relative};
use super::problem::{Problem, Result};
use super::read::archived_history;
use super::source::Source;
use super::store::{self, Store};
use crate::Schema;
use crate::jobs::archive::store::canonical;
use jiff::Timestamp;
use std::collections::BTreeMap;
use tokio::time::timeout;

/// `None` where the database cannot say.
pub async fn answer(service: &'static Service, ask: &Ask) -> Option<Result<Answer>> {
    let board = service.boards.known(&ask.board).and_then(|known| known.board.last());
    let schema = board.as_ref().map(|board| board.schema());
    let rescue = Rescue { service, store: service.store.as_ref()?, name: &ask.board, schema };
    let answer = async {
        match &ask.what {
            What::Rows(window, scope) => rescue.rows(window, scope).await,
            what => rescue.list(what).await.map(|content| Ok(Answer::now(content))),
        }
    };
    let answer = timeout(store::PATIENCE, answer).await.ok()??;
    Some(answer.map(|answer| Answer { rescued: true, ..answer }))
}

struct Rescue<'a> {
    service: &'static Service,
    store: &'static Store,
    name: &'a str,
    /// Unless Redis has not answered since the start.
    schema: Option<&'a Schema>,
}

impl Rescue<'_> {
    async fn rows(&self, window: &Window, scope: &Scope) -> Option<Result<Answer>> {
        let default = self.schema.map_or_else(|| "all".into(), periods::default_view);
        let view = scope.view.as_deref().map_or(default.clone(), canonical);
        let is_default = self.dated(&view).is_some() && self.dated(&view) == self.dated(&default);
        let queried = if is_default { self.queried(&view, scope).await } else { None };
        let (source, stood_at) = match queried {
            Some(source) => (source, None),
            None if view == "all" => self.last_autosnap(scope).await?,
            None => (self.archived(&view, scope).await?, None),
        };
        // Without that view the rows have no `since`, since null would say that they are new.
        let since = match &scope.since {
            Some(since) => self.archived(&canonical(since), scope).await,
            None => None,
        };
        match source.answer(window, scope, since.as_ref(), self.service.with_meta).await {
            Ok(answer) => Some(Ok(Answer { as_of: stood_at.unwrap_or(answer.as_of), ..answer })),
            // What only stands in for an open view does not have all its members.
            Err(Problem::NoMember) if !is_default && view != "all" => Some(Err(Problem::NoMember)),
            Err(_) => None,
        }
    }

    fn dated(&self, view: &str) -> Option<String> {
        match Relative::parse(view) {
            Some(relative) => relative.dated(self.schema?, Timestamp::now()),
            None => Some(view.into()),
        }
    }

    async fn queried(&self, view: &str, scope: &Scope) -> Option<Source> {
        let known = self.service.boards.known(self.name).filter(|_| scope.by.is_none())?;
        let table = known.fallback.as_ref()?.table(self.store, &known).await.ok()?;
        Some(Source::Table { name: self.dated(view)?, selection: table.select(scope).ok()? })
    }

    async fn archived(&self, view: &str, scope: &Scope) -> Option<Source> {
        let view = self.store.view(self.name, &self.dated(view)?).await.ok()??;
        self.store.source(view, scope).await.ok()
    }

    /// The latest all-time standings, and their time. A named snapshot will not do: it may be of any view or season.
    async fn last_autosnap(&self, scope: &Scope) -> Option<(Source, Option<Timestamp>)> {
        let views = self.store.views(self.name, None).await.ok()?.into_values();
        let latest = views.filter(|view| view.name.starts_with("all:")).max_by_key(|view| view.to.clone())?;
        let taken = latest.to.as_ref().and_then(|time| time.parse().ok());
        Some((self.store.source(latest, scope).await.ok()?, taken))
    }

    /// The views or a member's history, as far as the archive has them.
    async fn list(&self, what: &What) -> Option<Content> {
        let views = self.store.views(self.name, None).await.ok().filter(|views| !views.is_empty())?;
        let What::History { member, pattern } = what else {
            return Some(Content::Views(views.values().map(Line::archived_view).collect()));
        };
        let lines = archived_history(self.store, views, member, pattern.as_deref()).await.ok()?;
        Some(Content::History(BTreeMap::from_iter(lines).into_values().collect()))
    }
}
