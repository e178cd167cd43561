//! How far each log has been applied to the boards that it feeds.

use super::LISTING_LASTS;
use crate::jobs::shards;
use crate::web::console::scope::board_address;
use crate::web::console::state::{Purpose, Visit};
use crate::web::console::trouble::{self, Result};
use crate::web::console::ui::{self, Page, Pager, text};
use crate::web::console::watch::{self, Entry, parse};
use maud::{Markup, html};
use rankboard_client::redis::Value;
use rankboard_client::{Client, Error};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

/// Boards that one page looks at.
const PAGE: usize = 200;
/// A board may have 10,000 sources, and each shard may be at another position.
const MAX_SOURCES: usize = 200;
const MAX_POSITIONS: usize = 8;

/// For each source of a board, the shards that are at each position.
type Sources = BTreeMap<Vec<u8>, BTreeMap<Vec<u8>, Vec<usize>>>;

pub async fn page(visit: Visit) -> Result<Page> {
    let (address, fresh) = (&visit.address, visit.purpose == Purpose::Visit);
    let words = address.text("q")?.unwrap_or_default();
    let listing = visit.console.catalog.listing(if fresh { Duration::ZERO } else { LISTING_LASTS }).await?;
    let found = listing.search(words);
    let pager = Pager::new(address.number("from", Pager::DEEPEST)?, PAGE, found.len() as u64);
    let boards = pager.of(&found);
    let sources = sources(&visit.client().await?, boards).await?;
    let about = html! { "How far each log has been applied to the boards that it feeds." };
    Ok(Page::new(
        "Streams",
        html! {
            (ui::heading("Streams", about, ui::board_search(address, words)))
            section.card.flush {
                header { h2 { "Positions" } (ui::pulse()) }
                div #list data-live data-part {
                    @if sources.iter().all(Sources::is_empty) {
                        (ui::nothing(if found.len() < listing.boards.len() || found.len() > PAGE {
                            "No log feeds these boards"
                        } else {
                            "No log feeds a board"
                        }, html! {
                            "A consumer that writes with " code { "RANK.FEED … SOURCE" }
                            " keeps its position in the board, and it shows here."
                        }))
                    } @else {
                        div.scroll { table {
                            thead { tr { th { "Board" } th { "Source" } th.end { "Position" } } }
                            tbody { @for (board, sources) in boards.iter().zip(&sources) { (rows(board, sources)) } }
                        } }
                    }
                    @if found.len() > PAGE { footer { span.muted { "Boards looked at" } (pager.links(address)) } }
                }
            }
        },
    ))
}

async fn sources(client: &Client, boards: &[&Entry]) -> Result<Vec<Sources>> {
    let (mut keys, mut places) = (Vec::new(), Vec::new());
    for (board, entry) in boards.iter().enumerate() {
        keys.extend(entry.keys());
        places.extend((0..entry.shards.unwrap_or(1) as usize).map(|shard| (board, shard)));
    }
    let (mut all, mut refusals) = (vec![Sources::new(); boards.len()], Vec::new());
    for (keys, places) in keys.chunks(watch::INFOS_AT_ONCE).zip(places.chunks(watch::INFOS_AT_ONCE)) {
        for (&(board, shard), reply) in places.iter().zip(watch::infos(client, keys).await) {
            let mut info: HashMap<String, Value> = match reply {
                // A key may go, or be closed to this user.
                Err(error @ Error::Server(_)) if !trouble::is_outage(&error) => {
                    refusals.extend(Some(error).filter(trouble::is_forbidden));
                    continue;
                }
                reply => parse(reply?)?,
            };
            for (source, position) in parse::<BTreeMap<Vec<u8>, Vec<u8>>>(info.remove("sources").unwrap_or(Value::Nil))?
            {
                all[board].entry(source).or_default().entry(position).or_default().push(shard);
            }
        }
    }
    let all_refused = refusals.len() == keys.len();
    refusals.pop().filter(|_| all_refused).map_or(Ok(all), |refusal| Err(refusal.into()))
}

fn rows(board: &Entry, sources: &Sources) -> Markup {
    let address = str::from_utf8(&board.name).ok().map(|name| board_address(name, board.shards));
    let count = board.shards.unwrap_or(1) as usize;
    html! {
        @for (source, positions) in sources.iter().take(MAX_SOURCES) {
            @let unfed = count - positions.values().map(Vec::len).sum::<usize>();
            tr {
                td.wrap { a.strong href=[&address] data-row { (text::brief(&board.name)) } }
                td.wrap { (text::brief(source)) }
                td.end.wrap {
                    @for (position, at) in positions.iter().take(MAX_POSITIONS) {
                        div {
                            @if at.len() < count { span.muted { (shards::listed(at)) " " } }
                            code { (text::name(position)) }
                        }
                    }
                    @if positions.len() > MAX_POSITIONS {
                        div.muted { "and " (positions.len() - MAX_POSITIONS) " more" }
                    }
                    @if unfed > 0 { div.muted { "none on " (text::counted(unfed as u64, "shard")) } }
                }
            }
        }
        @if sources.len() > MAX_SOURCES {
            tr {
                td.muted colspan="3" {
                    "and " (text::counted((sources.len() - MAX_SOURCES) as u64, "more source")) ", which " code {
                        "RANK.INFO"
                    }
                    " lists"
                }
            }
        }
    }
}
