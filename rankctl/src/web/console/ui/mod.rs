//! The parts that pages are made of. Users' bytes reach a page only through `text`.

pub mod chart;
pub mod table;
pub mod text;

mod frame;
mod icon;

pub use frame::{Frame, Page, Section, bare};
pub use icon::Icon;

use super::address::Address;
use maud::{Markup, html};

/// A page that has one thing to say.
pub fn sheet(icon: Icon, title: &str, body: Markup) -> Markup {
    html! { section.card.sheet { span.emblem { (icon) } h1 { (title) } (body) } }
}

/// What stands in for a list that has nothing.
pub fn nothing(title: &str, hint: Markup) -> Markup {
    html! { div.nothing { strong { (title) } p { (hint) } } }
}

/// The sign that a page keeps itself up to date, which also pauses it.
pub fn pulse() -> Markup {
    html! {
        button.pulse.scripted #pulse type="button" data-action="pause" data-key="p" title="Pause or resume (p)" {
            "Live"
        }
    }
}

pub fn heading(title: &str, about: Markup, tools: Markup) -> Markup {
    html! { header.heading { div { h1 { (title) } p.muted { (about) } } (tools) } }
}

/// A choice among links, each with whether it is the present one.
pub fn segments<'a>(label: &str, choices: impl IntoIterator<Item = (&'a str, Address, bool)>) -> Markup {
    html! {
        nav.segments aria-label=(label) {
            @for (name, address, chosen) in choices {
                a href=(address) aria-current=[chosen.then_some("true")] { (name) }
            }
        }
    }
}

/// A box that narrows a list of boards.
pub fn board_search(page: &Address, typed: &str) -> Markup {
    page.clone().without(&["q", "from"]).form(
        "search",
        html! {
            (Icon::Search)
            input type="search" name="q" value=(typed) placeholder="Search boards" aria-label="Search boards"
                autocomplete="off" autocapitalize="off" spellcheck="false" data-key="/" data-filter;
            kbd { "/" }
        },
    )
}

/// One page of a long list.
pub struct Pager {
    /// The rows before it.
    pub offset: u64,
    pub size: u64,
    pub total: u64,
}

impl Pager {
    /// The highest `from` that an address may have.
    pub const DEEPEST: u64 = 1 << 53;

    /// The page that starts at row `from`, or the last one if that is past the end.
    pub fn new(from: Option<u64>, size: usize, total: u64) -> Self {
        let pager = Self { offset: from.unwrap_or(1) - 1, size: size as u64, total };
        if pager.offset < total { pager } else { Self { offset: pager.last(), ..pager } }
    }

    fn last(&self) -> u64 {
        self.total.saturating_sub(1) / self.size * self.size
    }

    pub fn of<'a, T>(&self, all: &'a [T]) -> &'a [T] {
        &all[self.offset as usize..all.len().min((self.offset + self.size) as usize)]
    }

    pub fn links(&self, page: &Address) -> Markup {
        let (back, on) = (self.offset > 0, self.offset + self.size < self.total);
        let steps = [
            ("First page", Icon::First, None, back.then_some(0)),
            ("Previous page", Icon::Previous, Some("["), back.then(|| self.offset.saturating_sub(self.size))),
            ("Next page", Icon::Next, Some("]"), on.then(|| self.offset + self.size)),
            ("Last page", Icon::Last, None, on.then(|| self.last())),
        ];
        let at = |offset: u64| page.clone().maybe("from", (offset > 0).then(|| (offset + 1).to_string()));
        html! {
            nav.pager aria-label="Pages" {
                @if self.total > 0 {
                    span.muted {
                        (text::count(self.offset + 1)) "–" (text::count(self.total.min(self.offset + self.size)))
                        " of " (text::count(self.total))
                    }
                }
                @if back || on {
                    @for (label, icon, key, offset) in steps {
                        a.button.square href=[offset.map(at)] role="link" aria-label=(label) title=(label)
                            data-key=[key]
                            aria-disabled=[offset.is_none().then_some("true")] { (icon) }
                    }
                }
            }
        }
    }
}
