//! The routes. `openapi.json` describes them.

use super::ask::{Ask, Parameters, What};
use super::problem::{Problem, Result, refusal};
use super::{Service, embed, page};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use percent_encoding::percent_decode_str;
use std::time::Duration;
use tower_http::cors::{AllowOrigin, CorsLayer};

type Shared = State<&'static Service>;
/// Reads what a route asks for from the parameters, and from the member's segment of the path if it has one.
type Reader = fn(&Service, &mut Parameters, &str) -> Result<What>;

const TOP: Reader = |service, parameters, _| parameters.top(service.ties);
const NEAR: Reader = |service, parameters, member| parameters.near(member, service.ties);
const HISTORY: Reader = |_, parameters, member| parameters.history(member);
const VIEWS: Reader = |_, _, _| Ok(What::Views);

pub fn router(service: &'static Service, origins: &[HeaderValue]) -> Router {
    let router = Router::new()
        .route("/v1/boards/{board}/top", page(TOP))
        .route("/v1/boards/{board}/members/{member}", page(NEAR))
        .route("/v1/boards/{board}/members/{member}/history", page(HISTORY))
        .route("/v1/boards/{board}/views", page(VIEWS))
        .route("/v1/boards/{board}/live", get(live))
        .route("/embed/{board}", get(embedded))
        .route("/assets/embed.css", file("text/css; charset=utf-8", include_str!("embed.css")))
        .route("/assets/embed.js", file("text/javascript; charset=utf-8", include_str!("embed.js")))
        .route("/openapi.json", file("application/json", include_str!("openapi.json")))
        .route("/healthz", get(health))
        .fallback(async || refusal(StatusCode::NOT_FOUND, "no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || refusal(StatusCode::METHOD_NOT_ALLOWED, "this service is read-only"))
        .with_state(service);
    if origins.is_empty() {
        return router;
    }
    let any = origins.iter().any(|origin| origin == "*");
    let cors = CorsLayer::new()
        .allow_origin(if any { AllowOrigin::any() } else { AllowOrigin::list(origins.iter().cloned()) })
        .allow_methods([Method::GET, Method::HEAD])
        .allow_headers([header::IF_NONE_MATCH, header::HeaderName::from_static("last-event-id")])
        .expose_headers([header::ETAG, header::RETRY_AFTER, page::DELAYED])
        .max_age(Duration::from_secs(86_400));
    router.layer(cors)
}

impl Service {
    /// A board's name from its segment of a path. Nothing else about a request is looked at until this allows it.
    fn board(&self, segment: Option<&str>) -> Result<String> {
        let name = segment.and_then(|segment| percent_decode_str(segment).decode_utf8().ok());
        name.filter(|name| self.boards.serves(name)).map(Into::into).ok_or(Problem::NoBoard)
    }

    /// The path is split here, since the router would refuse a member that is not UTF-8.
    fn ask(&self, uri: &Uri, read: Reader) -> Result<Ask> {
        let mut segments = uri.path().split('/');
        let board = self.board(segments.nth(3))?;
        let mut parameters = Parameters::new(uri.query());
        let what = read(self, &mut parameters, segments.nth(1).unwrap_or_default())?;
        parameters.finish().map(|()| Ask { board, what })
    }
}

fn page(read: Reader) -> MethodRouter<&'static Service> {
    get(move |State(service): Shared, request: Request| async move {
        let page = service.page(service.ask(request.uri(), read)?, service.cache.lifetime).await?;
        Ok::<_, Problem>(page.respond(request.headers()))
    })
}

async fn live(State(service): Shared, uri: Uri) -> Result<Response> {
    service.listen(service.ask(&uri, TOP)?).await
}

async fn embedded(State(service): Shared, uri: Uri) -> Result<Response> {
    embed::page(&service.board(uri.path().split('/').nth(2))?, Parameters::new(uri.query()))
}

fn file(kind: &'static str, text: &'static str) -> MethodRouter<&'static Service> {
    get(async move || ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "public, max-age=300")], text))
}

/// It is 200 during an outage too, when a load balancer must go on sending callers here.
async fn health(State(service): Shared) -> impl IntoResponse {
    let body = match service.boards.is_up().await {
        true => r#"{"status":"ok","redis":true}"#,
        false => r#"{"status":"degraded","redis":false}"#,
    };
    ([(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")], body)
}
