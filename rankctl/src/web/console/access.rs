//! Who may use the console: the token, and the checks that keep other sites from driving it.

use super::address::Address;
use super::ui::{self, Page};
use crate::jobs::server;
use anyhow::{Result, ensure};
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use moka::sync::Cache;
use sha2::{Digest, Sha256};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;
use subtle::ConstantTimeEq;

const SHORTEST_TOKEN: usize = 16;
const SESSION: Duration = Duration::from_secs(12 * 3600);
const MAX_SESSIONS: u64 = 10_000;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would send our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Secrets are kept and compared as digests, so that neither their length nor their text shows in the time taken.
type Secret = [u8; 32];

fn digest(secret: &[u8]) -> Secret {
    Sha256::digest(secret).into()
}

pub struct Gate {
    token: Option<Secret>,
    hosts: Vec<String>,
    sessions: Cache<Secret, ()>,
    cookie: String,
}

impl Gate {
    pub fn new(listen: IpAddr, token: Option<&str>, hosts: &[String]) -> Result<Self> {
        let remedy = "set RANKCTL_TOKEN to a secret, such as the output of: openssl rand -hex 16";
        ensure!(token.is_some() || listen.is_loopback(), "off loopback the console needs a token; {remedy}");
        ensure!(token.is_some() || hosts.is_empty(), "with --host the console needs a token; {remedy}");
        ensure!(
            token.is_none_or(|token| token.len() >= SHORTEST_TOKEN && token.bytes().all(|b| b.is_ascii_graphic())),
            "the token must have at least {SHORTEST_TOKEN} ASCII characters, and no spaces; {remedy}"
        );
        for host in hosts {
            let is_name = host.parse::<Authority>().is_ok_and(|authority| authority.host() == host);
            ensure!(is_name, "--host takes a name without a scheme or a port, such as ranks.example.com");
        }
        Ok(Self {
            token: token.map(|token| digest(token.as_bytes())),
            hosts: hosts.to_vec(),
            sessions: Cache::builder().max_capacity(MAX_SESSIONS).time_to_live(SESSION).build(),
            cookie: String::new(),
        })
    }

    /// A cookie goes to every port of a host, so consoles on one machine need different names for theirs.
    pub fn on_port(self, port: u16) -> Self {
        Self { cookie: format!("rankboard-{port}="), ..self }
    }

    /// Another site can point its own name at this address, but it cannot own an IP address or `localhost`.
    fn is_own_host(&self, host: &str) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
        let name = authority.host();
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) => ip.is_loopback() || self.token.is_some(),
            Err(_) => {
                self.hosts.iter().map(String::as_str).chain(["localhost"]).any(|own| own.eq_ignore_ascii_case(name))
            }
        }
    }

    fn refusal(&self, method: &Method, headers: &HeaderMap) -> Option<&'static str> {
        let host = text(headers, "host").unwrap_or_default();
        if !self.is_own_host(host) {
            return Some("The console does not answer to this host name. To allow it, start it with --host NAME.\n");
        }
        let reads = matches!(*method, Method::GET | Method::HEAD);
        let own_origin = match text(headers, "origin") {
            Some(origin) => origin.split_once("://").is_some_and(|(_, place)| place.eq_ignore_ascii_case(host)),
            None => reads,
        };
        // A link from elsewhere may open a page. An image, a frame or a script there may not.
        let own_site = text(headers, "sec-fetch-site").is_none_or(|site| matches!(site, "same-origin" | "none"))
            || reads && text(headers, "sec-fetch-dest") == Some("document");
        (!own_origin || !own_site).then_some(
            "This request did not come from the console's own pages. A proxy must pass on Host and Origin unchanged.\n",
        )
    }

    fn is_token(&self, given: &[u8]) -> bool {
        self.token.is_some_and(|token| token.ct_eq(&digest(given)).into())
    }

    fn sessions_in(&self, headers: &HeaderMap) -> Vec<Secret> {
        let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&b| b == b';'));
        cookies.filter_map(|cookie| cookie.trim_ascii().strip_prefix(self.cookie.as_bytes())).map(digest).collect()
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        let bearer = text(headers, "authorization").and_then(|value| value.split_once(' '));
        self.token.is_none()
            || bearer
                .is_some_and(|(kind, token)| kind.eq_ignore_ascii_case("bearer") && self.is_token(token.as_bytes()))
            || self.sessions_in(headers).iter().any(|session| self.sessions.contains_key(session))
    }

    /// `Lax` lets a link that a colleague sent open without signing in again.
    fn set_cookie(&self, value: &str, lifetime: Duration, headers: &HeaderMap) -> [(header::HeaderName, String); 1] {
        let secure = text(headers, "origin").is_some_and(|origin| origin.starts_with("https:"));
        let (age, secure) = (lifetime.as_secs(), if secure { "; Secure" } else { "" });
        [(header::SET_COOKIE, format!("{}{value}; Max-Age={age}; Path=/; HttpOnly; SameSite=Lax{secure}", self.cookie))]
    }
}

/// A header that is not text reads as empty, and so matches nothing.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub async fn require_own_site(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let mut response = match gate.refusal(request.method(), request.headers()) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn require_token(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    if gate.admits(request.headers()) {
        return next.run(request).await;
    }
    let wanted = request.uri().path_and_query().filter(|_| request.method() == Method::GET);
    sign_in_page(wanted.map_or("/", |wanted| wanted.as_str()), false)
}

pub async fn sign_in(State(gate): State<Arc<Gate>>, headers: HeaderMap, body: Bytes) -> Response {
    let form = Address::parse("", &body);
    // A browser takes `//host` and `/\host` for another site.
    let is_own = |next: &&str| {
        next.starts_with('/') && !next[1..].starts_with(['/', '\\']) && next.bytes().all(|b| b.is_ascii_graphic())
    };
    let next = form.text("next").ok().flatten().filter(is_own).unwrap_or("/");
    if !gate.is_token(form.bytes("token").unwrap_or_default().trim_ascii()) {
        return sign_in_page(next, true);
    }
    let session = server::token();
    gate.sessions.insert(digest(session.as_bytes()), ());
    (gate.set_cookie(&session, SESSION, &headers), Redirect::to(next)).into_response()
}

pub async fn sign_out(State(gate): State<Arc<Gate>>, headers: HeaderMap) -> Response {
    gate.sessions_in(&headers).iter().for_each(|session| gate.sessions.invalidate(session));
    (gate.set_cookie("", Duration::ZERO, &headers), Redirect::to("/")).into_response()
}

fn sign_in_page(next: &str, wrong: bool) -> Response {
    let body = html! {
        form.card.sheet.narrow method="post" action="/sign-in" {
            img src="/icon.svg" alt="" width="36" height="36";
            h1 { "Sign in to Rankboard" }
            p.muted { "Give the token that this console was started with, in " code { "RANKCTL_TOKEN" } "." }
            @if wrong { p.notice.bad role="alert" { "That is not the token." } }
            input type="hidden" name="next" value=(next);
            label.field {
                span { "Token" } input type="password" name="token" autocomplete="current-password" required autofocus;
            }
            button.button.primary { "Sign in" }
        }
    };
    let page = ui::bare(Page::new("Sign in", body).status(StatusCode::UNAUTHORIZED));
    ([(header::WWW_AUTHENTICATE, "Bearer")], page).into_response()
}
