//! The list of boards.

use super::{LISTING_LASTS, few_at_once, rules};
use crate::web::console::scope::{Scope, board_address};
use crate::web::console::state::{Purpose, Visit};
use crate::web::console::trouble::{self, Result, Trouble};
use crate::web::console::ui::{self, Icon, Page, Pager, table, text};
use crate::web::console::watch::{Entry, MAX_KEYS};
use maud::{Markup, html};
use rankboard_client::{Client, Error, Info, Row};
use std::time::Duration;

const PAGE: usize = 24;
const LEADERS: usize = 3;

pub async fn page(visit: Visit) -> Result<Page> {
    let (address, catalog) = (&visit.address, &visit.console.catalog);
    let words = address.text("q")?.unwrap_or_default();
    // Each letter that is typed in the search box asks again.
    let typing = visit.purpose == Purpose::Tick && address.bytes("q").is_some();
    let listing = catalog.listing(if typing { LISTING_LASTS } else { Duration::ZERO }).await?;
    if listing.complete && listing.boards.is_empty() {
        return Ok(empty(&visit));
    }
    let found = listing.search(words);
    let pager = Pager::new(address.number("from", Pager::DEEPEST)?, PAGE, found.len() as u64);
    let (client, shown) = (visit.client().await?, pager.of(&found));
    let glances = few_at_once(shown.iter().map(|entry| glance(&client, entry)).collect()).await?;
    if let Some(Err(error)) = glances.first()
        && shown.len() == listing.boards.len()
        && glances.iter().all(|glance| glance.as_ref().is_err_and(trouble::is_forbidden))
    {
        return Err(error.clone().into());
    }
    let about = html! {
        span #count data-part {
            (text::counted(listing.boards.len() as u64, "board")) " on " (text::name(&visit.console.link.name))
        }
    };
    Ok(Page::new(
        "Boards",
        html! {
            (ui::heading("Boards", about, ui::board_search(address, words)))
            div #list data-part data-live[!listing.complete] {
                @if !listing.complete {
                    p.notice { "Still looking through the server’s keys, so this list is not whole yet." }
                }
                @if listing.keys >= MAX_KEYS {
                    p.notice {
                        "The list stops at " (text::count(MAX_KEYS as u64)) " keys. Narrow it with " code { "--match" }
                        "."
                    }
                }
                @if found.is_empty() && !words.is_empty() {
                    div.card { (ui::nothing("No board matches", html! {
                        "Try a part of its name, or " a href=(board_address(words, None)) {
                            "open “" (text::brief(words)) "” by its exact name"
                        }
                        "."
                    })) }
                }
                @if listing.owner(words.as_bytes()).is_some() {
                    p.notice {
                        "“" (text::brief(words)) "” is listed as a shard of this board. "
                        a href=(board_address(words, None)) { "Open it by itself" } "."
                    }
                }
                div.cards { @for (entry, glance) in shown.iter().zip(&glances) { (card(entry, glance)) } }
                @if found.len() > PAGE { (pager.links(address)) }
            }
        },
    ))
}

type Glance = std::result::Result<(Info, Vec<Row>), Error>;

/// One board's trouble goes on its card, and only the server's stops the page.
async fn glance(client: &Client, entry: &Entry) -> Result<Glance> {
    let Ok(name) = str::from_utf8(&entry.name) else {
        return Ok(Err(Error::Invalid("Its key is not UTF-8, so rankctl cannot open it.".into())));
    };
    let read = async {
        let scope = Scope::at(client, &board_address(name, entry.shards)).await?;
        Ok((scope.board.info().await?, scope.board.top(LEADERS, &scope.query()).await?))
    };
    match read.await {
        Err(Trouble::Server(error)) if !trouble::is_outage(&error) => Ok(Err(error)),
        read => read.map(Ok),
    }
}

fn card(entry: &Entry, glance: &Glance) -> Markup {
    let address = str::from_utf8(&entry.name).ok().map(|name| board_address(name, entry.shards));
    html! {
        a.card.board href=[address] data-row {
            h2 {
                span.name { (text::brief(&entry.name)) }
                @if let Some(count) = entry.shards { " " span.chip { (text::counted(count.into(), "shard")) } }
            }
            @match glance {
                Err(error) => p.muted { (trouble::words(error)) },
                Ok((info, leaders)) => {
                    p.muted.summary { (rules::summary(&info.schema)) }
                    ol.leaders {
                        @for row in leaders {
                            li {
                                (table::rank(row.rank)) " " span.name { (text::brief(&row.member)) } " "
                                @if let Some(first) = row.score.first() { (text::score(first)) }
                            }
                        }
                        @if leaders.is_empty() { li.muted { "Nobody has a score yet." } }
                    }
                    footer {
                        span { (text::counted(info.members, "member")) } " " span { (text::bytes(info.memory as f64)) }
                    }
                }
            }
        }
    }
}

fn empty(visit: &Visit) -> Page {
    let (title, pattern) = ("There are no boards yet", &visit.console.catalog.pattern);
    Page::new(
        title,
        ui::sheet(
            Icon::Bars,
            title,
            html! {
                p {
                    code { (visit.console.link.name) } " is answering, but has no boards"
                    @if pattern != "*" { " whose keys match " code { (text::name(pattern)) } }
                    ". The first write makes one, as at the " code { "redis-cli" } " prompt:"
                }
                pre { "RANK.INCR demo ann 120" }
                p { "Or load the scores that you have, from a file or a sorted set:" }
                pre { "rankctl import demo scores.csv\nrankctl import demo --zset old-leaderboard" }
                p.muted {
                    "This page shows a board as soon as there is one. "
                    "If you expected some, check the database number in " code { "--url" } "."
                }
            },
        ),
    )
    .retried()
}
