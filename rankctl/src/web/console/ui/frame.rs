//! The document round every page.

use super::{Icon, text};
use crate::cli::output::printable;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Boards,
    Operations,
    Streams,
    Alerts,
    Compare,
    Changes,
}

/// Each with its name, its path, and the key that follows `g`.
const SECTIONS: [(Section, &str, &str, &str); 6] = [
    (Section::Boards, "Boards", "/", "b"),
    (Section::Operations, "Operations", "/operations", "o"),
    (Section::Streams, "Streams", "/streams", "s"),
    (Section::Alerts, "Alerts", "/alerts", "a"),
    (Section::Compare, "Compare", "/compare", "c"),
    (Section::Changes, "Log", "/log", "l"),
];
const KEYS: [(&[&str], &str); 7] = [
    (&["/"], "Search"),
    (&["j", "k"], "Next and previous row"),
    (&["Enter"], "Open the row"),
    (&["[", "]"], "Previous and next page"),
    (&["p"], "Pause or resume live updates"),
    (&["t"], "Light or dark"),
    (&["?"], "These keys"),
];

pub struct Page {
    title: String,
    body: Markup,
    status: StatusCode,
    retried: bool,
}

impl Page {
    pub fn new(title: impl AsRef<[u8]>, body: Markup) -> Self {
        let title = printable(title.as_ref()).chars().take(120).collect();
        Self { title, body, status: StatusCode::OK, retried: false }
    }

    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// Has the browser load the page again once the server has something else to say.
    pub fn retried(self) -> Self {
        Self { retried: true, ..self }
    }

    /// Undoes that, for an answer that must not be asked for again.
    pub fn settled(self) -> Self {
        Self { retried: false, ..self }
    }
}

pub struct Frame<'a> {
    pub section: Section,
    pub server: &'a str,
    pub writable: bool,
    pub has_token: bool,
    /// What a change has just done.
    pub notice: Option<Markup>,
}

impl Frame<'_> {
    pub fn around(&self, page: Page) -> Response {
        let sections = || SECTIONS.iter().filter(|(section, ..)| self.writable || *section != Section::Changes);
        let top = html! {
            a.skip href="#main" { "Skip to the content" }
            header.top { div.row {
                a.brand href="/" { img src="/icon.svg" alt="" width="22" height="22"; "Rankboard" }
                nav.sections aria-label="Sections" {
                    @for (section, name, path, key) in sections() {
                        a href=(path) aria-current=[(*section == self.section).then_some("page")]
                            data-key={ "g " (key) }
                        { (name) }
                    }
                }
                div.tools {
                    span.server title="The server" { (text::name(self.server)) }
                    @if self.writable { span.chip.warn { "Writes on" } } @else { span.chip { "Read-only" } }
                    button.tool.scripted.wide type="button" data-action="keys" data-key="?"
                        aria-label="Keys" title="Keys (?)" { (Icon::Keyboard) }
                    button.tool.scripted type="button" data-action="theme" data-key="t"
                        aria-label="Light or dark" title="Light or dark (t)" { (Icon::Theme) }
                    @if self.has_token { form method="post" action="/sign-out" { button.tool.worded { "Sign out" } } }
                }
            } }
            dialog.card #keys aria-label="Keys" closedby="any" {
                h2 { "Keys" }
                dl.facts {
                    @for (keys, meaning) in KEYS { dt { (meaning) } dd { @for key in keys { kbd { (key) } " " } } }
                    @for (_, name, _, key) in sections() {
                        dt { "Go to " (name) } dd { kbd { "g" } " then " kbd { (key) } }
                    }
                }
                form method="dialog" { button.button { "Close" } }
            }
        };
        document(top, self.notice.as_ref(), page)
    }
}

/// A page that tells a stranger nothing about the server.
pub fn bare(page: Page) -> Response {
    document(html! {}, None, page)
}

fn document(top: Markup, notice: Option<&Markup>, page: Page) -> Response {
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (page.title) " · Rankboard" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/console.css";
                script src="/console.js" {}
            }
            body {
                (top) main #main data-retry[page.retried] { @if let Some(notice) = notice { (notice) } (page.body) }
            }
        }
    };
    (page.status, markup).into_response()
}
