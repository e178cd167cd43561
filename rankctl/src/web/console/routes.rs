//! Which address leads where, and what every page goes through.

use super::access::{self, Gate};
use super::address::Address;
use super::changes::{self, Ledger};
use super::pages;
use super::state::{Console, Purpose, Visit};
use super::trouble::{Result, Trouble};
use super::ui::{Frame, Page, Section};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, any, get, post};
use std::sync::Arc;
use std::time::Duration;

/// Within this, a page says that the server is silent.
const DEADLINE: Duration = Duration::from_secs(8);
const MAX_FORM: usize = 16 * 1024;
/// The header in which the page's script gives its [`Purpose`].
const LIVE: &str = "rankboard-live";
const STYLE: &str = concat!(include_str!("assets/base.css"), include_str!("assets/parts.css"));

#[derive(Clone)]
struct Shared {
    console: Arc<Console>,
    ledger: Arc<Ledger>,
}

pub fn router(console: Arc<Console>, ledger: Arc<Ledger>, gate: Gate) -> Router {
    let gate = Arc::new(gate);
    let asset = |kind: &'static str, text: &'static str| get(async move || ([(header::CONTENT_TYPE, kind)], text));
    let guarded = Router::new()
        .route("/", page(Section::Boards, |visit, _| pages::boards::page(visit)))
        .route("/ranking", page(Section::Boards, |visit, _| pages::ranking::page(visit)))
        .route("/rules", page(Section::Boards, |visit, _| pages::rules::page(visit)))
        .route("/views", page(Section::Boards, |visit, _| pages::views::page(visit)))
        .route("/hidden", page(Section::Boards, |visit, _| pages::hidden::page(visit)))
        .route("/member", page(Section::Boards, |visit, _| pages::member::page(visit)))
        .route("/operations", page(Section::Operations, |visit, _| pages::operations::page(visit)))
        .route("/streams", page(Section::Streams, |visit, _| pages::streams::page(visit)))
        .route("/alerts", page(Section::Alerts, |visit, _| pages::alerts::page(visit)))
        .route("/compare", page(Section::Compare, |visit, _| pages::compare::page(visit)))
        .route("/ban", page(Section::Boards, |visit, ledger| changes::ban::page(visit, ledger, true)))
        .route("/unban", page(Section::Boards, |visit, ledger| changes::ban::page(visit, ledger, false)))
        .route("/correct", page(Section::Boards, changes::correct::page))
        .route("/snapshot", page(Section::Boards, changes::snapshot::page))
        .route("/log", page(Section::Changes, changes::page))
        .route("/confirm", post(confirm))
        .route("/ranking.csv", get(download))
        .route("/metrics", get(async |State(shared): State<Shared>| pages::metrics::text(&shared.console).await))
        .fallback(any(async |State(shared): State<Shared>| shared.explain(Trouble::NoPage)))
        .with_state(Shared { console, ledger })
        .layer(axum::middleware::from_fn_with_state(gate.clone(), access::require_token));
    Router::new()
        .route("/console.css", asset("text/css; charset=utf-8", STYLE))
        .route("/console.js", asset("text/javascript; charset=utf-8", include_str!("assets/console.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route("/healthz", asset("text/plain", "ok\n"))
        .route("/sign-in", get(async || Redirect::to("/")).post(access::sign_in))
        .route("/sign-out", post(access::sign_out))
        .with_state(gate.clone())
        .fallback_service(guarded)
        .layer(DefaultBodyLimit::max(MAX_FORM))
        .layer(axum::middleware::from_fn_with_state(gate, access::require_own_site))
}

impl Shared {
    fn frame(&self, section: Section) -> Frame<'_> {
        let Console { link, writable, has_token, .. } = &*self.console;
        Frame { section, server: &link.name, writable: *writable, has_token: *has_token, notice: None }
    }

    fn explain(&self, trouble: Trouble) -> Response {
        self.frame(Section::Boards).around(trouble.page(&self.console.link.name).settled())
    }

    fn visit(&self, uri: &Uri, purpose: Purpose) -> Visit {
        let address = Address::parse(uri.path(), uri.query().unwrap_or_default().as_bytes());
        Visit { console: self.console.clone(), address, purpose }
    }
}

fn page<F>(section: Section, draw: fn(Visit, Arc<Ledger>) -> F) -> MethodRouter<Shared>
where
    F: Future<Output = Result<Page>> + Send + 'static,
{
    get(move |State(shared): State<Shared>, uri: Uri, headers: HeaderMap| async move {
        if let Some(tidy) = Address::from_form(uri.path(), uri.query().unwrap_or_default().as_bytes()) {
            return Redirect::to(&tidy.to_string()).into_response();
        }
        let purpose = match headers.get(LIVE) {
            Some(word) if word == "tick" => Purpose::Tick,
            Some(_) => Purpose::Refresh,
            None => Purpose::Visit,
        };
        let mut visit = shared.visit(&uri, purpose);
        let notice = visit.address.bytes("done").and_then(|id| shared.ledger.notice(id));
        visit.address = visit.address.without(&["done"]);
        let drawn = in_time(draw(visit, shared.ledger.clone())).await;
        let page = drawn.unwrap_or_else(|trouble| trouble.page(&shared.console.link.name));
        Frame { notice, ..shared.frame(section) }.around(page)
    })
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = || rankboard_client::Error::Unreachable(format!("it: no answer in {} seconds", DEADLINE.as_secs()));
    tokio::time::timeout(DEADLINE, work).await.unwrap_or_else(|_| Err(silent().into()))
}

async fn download(State(shared): State<Shared>, uri: Uri) -> Response {
    let started = in_time(pages::download::start(shared.visit(&uri, Purpose::Visit))).await;
    started.unwrap_or_else(|trouble| shared.explain(trouble))
}

async fn confirm(State(shared): State<Shared>, body: Bytes) -> Response {
    match changes::confirm(&shared.console, shared.ledger.clone(), Address::parse("", &body)).await {
        Ok(next) => Redirect::to(&next.to_string()).into_response(),
        Err(trouble) => shared.explain(trouble),
    }
}
