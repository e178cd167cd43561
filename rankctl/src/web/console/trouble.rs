//! Whatever stops a page from being drawn, and the page that says what to do about it.

use super::address::BadAddress;
use super::ui::{Icon, Page, sheet, text};
use crate::cli::secrets;
use axum::http::StatusCode;
use maud::{Markup, html};
use rankboard_client::Error;

/// The ACL rules that all the pages need. docs/console.md has the same.
const READING: &str = "~* &rank:* +hello +ping +role +select +asking +scan +type +exists +multi +exec +info \
    +latency|histogram +psubscribe +cluster|slots +rank.info +rank.views +rank.history +rank.count +rank.top \
    +rank.get +rank.near +rank.among +rank.place +rank.sample +rank.byscore +rank.scan";
const WRITING: &str = "+rank.hide +rank.unhide +rank.set +rank.incr +rank.snapshot +rank.purge";
/// The codes of a server that is there but cannot answer yet.
const NOT_READY: [&str; 5] = ["LOADING", "BUSY", "CLUSTERDOWN", "MASTERDOWN", "TRYAGAIN"];

pub type Result<T> = std::result::Result<T, Trouble>;

pub enum Trouble {
    Server(Error),
    /// The connection failed during a write.
    Unsure(Error),
    /// The request makes no sense, for this reason.
    Request(String),
    /// The request was sound, but things are not as it supposed.
    Conflict(String),
    /// Some shards took a write, and others refused it.
    Partial(String),
    Busy(String),
    ReadOnly,
    NoPage,
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Server(error)
    }
}

impl From<BadAddress> for Trouble {
    fn from(BadAddress(why): BadAddress) -> Self {
        Self::Request(why)
    }
}

pub fn is_forbidden(error: &Error) -> bool {
    matches!(error, Error::Server(why) if why.starts_with("NOPERM"))
}

pub fn is_outage(error: &Error) -> bool {
    match error {
        Error::Unreachable(_) | Error::Uncertain(_) => true,
        Error::Server(why) => NOT_READY.iter().any(|code| why.starts_with(code)),
        _ => false,
    }
}

/// An error's own words, which may quote a member.
pub fn words(error: &Error) -> Markup {
    text::name(secrets::hide(&error.to_string()).trim_start_matches("ERR "))
}

impl Trouble {
    pub fn page(&self, server: &str) -> Page {
        match self {
            Self::Server(error) => of_server(error, server),
            Self::Unsure(error) => page(
                StatusCode::BAD_GATEWAY,
                Icon::Plug,
                "The change may or may not have been made",
                html! {
                    p { "The server stopped answering. When it is back, look at the board before you try again." }
                    p.quote { (words(error)) }
                },
            ),
            Self::Request(why) => page(StatusCode::BAD_REQUEST, Icon::Question, "That cannot be done", remark(why)),
            Self::Conflict(why) => page(StatusCode::CONFLICT, Icon::Question, "Nothing was changed", remark(why)),
            Self::Partial(why) => page(StatusCode::CONFLICT, Icon::Question, "Only a part was done", remark(why)),
            Self::Busy(why) => {
                page(StatusCode::TOO_MANY_REQUESTS, Icon::Question, "Try again in a moment", remark(why))
            }
            Self::ReadOnly => page(
                StatusCode::FORBIDDEN,
                Icon::Lock,
                "This console is read-only",
                html! {
                    p { "To ban members, correct scores or take snapshots, start it like this:" }
                    pre { "rankctl console --allow-writes" }
                },
            ),
            Self::NoPage => {
                page(StatusCode::NOT_FOUND, Icon::Question, "There is no such page", remark("Check the address."))
            }
        }
    }
}

fn page(status: StatusCode, icon: Icon, title: &str, body: Markup) -> Page {
    Page::new(title, sheet(icon, title, body)).status(status)
}

fn remark(why: &str) -> Markup {
    html! { p { (text::name(why)) } (ways_out()) }
}

fn ways_out() -> Markup {
    html! {
        p.actions {
            button.button.scripted type="button" data-action="back" { "Go back" } a.button href="/" { "All boards" }
        }
    }
}

fn of_server(error: &Error, server: &str) -> Page {
    let said = html! { p.quote { (words(error)) } };
    let recovers = html! { p.muted { "This page tries again by itself." } };
    let unavailable = |icon, title, body| page(StatusCode::SERVICE_UNAVAILABLE, icon, title, body);
    let wants_login = matches!(error, Error::Server(why) if why.starts_with("NOAUTH") || why.starts_with("WRONGPASS"));
    match error {
        _ if is_outage(error) => unavailable(
            Icon::Plug,
            "The server is not answering",
            html! {
                p { "The console gets no answer from " code { (server) } "." }
                (said)
                ol {
                    li { "Check that the server is running, and that this machine can reach it." }
                    li { "If it is somewhere else, start the console with " code { "--url redis://HOST:PORT" } "." }
                }
                (recovers)
            },
        )
        .retried(),
        _ if wants_login || matches!(error, Error::Login(_)) => unavailable(
            Icon::Lock,
            "The server refused the login",
            html! {
                (said)
                p { "Start the console again with a user and a password that " code { (server) } " accepts:" }
                pre { "RANKCTL_URL=redis://USER:PASSWORD@HOST:PORT rankctl console" }
            },
        ),
        _ if is_forbidden(error) => page(
            StatusCode::FORBIDDEN,
            Icon::Lock,
            "A permission is missing",
            html! {
                p { "The server does not let the console’s user do this." }
                (said)
                p { "Ask its administrator to run this, with the user’s name. It allows all that the pages read:" }
                pre { "ACL SETUSER NAME " (READING) }
                p {
                    "With " code { "--allow-writes" }
                    " the user needs these too. The last is only for changing frozen views."
                }
                pre { "ACL SETUSER NAME " (WRITING) }
            },
        ),
        Error::NoModule => unavailable(
            Icon::Plug,
            "The server has no Rankboard module",
            html! {
                p { "Add this line to the configuration of " code { (server) } ", and restart it:" }
                pre { "loadmodule /usr/local/lib/librankboard.so" }
                (recovers)
            },
        )
        .retried(),
        Error::NoBoard(name) => page(
            StatusCode::NOT_FOUND,
            Icon::Question,
            "There is no such board",
            html! {
                p {
                    "The server has no board named “" (text::name(name))
                    "”. It may have been deleted, or be in another database."
                }
                (ways_out())
            },
        ),
        Error::MissingShard(_) | Error::ShardMismatch(_) => page(
            StatusCode::CONFLICT,
            Icon::Question,
            "The shards do not make one board",
            html! {
                (said)
                p { "To see one shard by itself, search the boards for its key." }
                (ways_out())
            },
        ),
        _ => page(StatusCode::BAD_REQUEST, Icon::Question, "The server refused that", html! { (said) (ways_out()) }),
    }
}
