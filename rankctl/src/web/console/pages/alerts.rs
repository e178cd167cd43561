//! The feed of alerts.

use super::LISTING_LASTS;
use crate::web::console::address::Address;
use crate::web::console::scope::board_address;
use crate::web::console::state::Visit;
use crate::web::console::trouble::Result;
use crate::web::console::ui::{self, Page, table, text};
use crate::web::console::watch::{Alert, Listing};
use maud::{Markup, html};
use serde_json::Value;

pub async fn page(visit: Visit) -> Result<Page> {
    let all = visit.address.bytes("events") == Some(b"all");
    let alerts = visit.console.alerts.latest(!all)?;
    // It only tells which keys are shards, so the feed can do without it.
    let listing = visit.console.catalog.listing(LISTING_LASTS).await.unwrap_or_default();
    let here = Address::new("/alerts");
    let choices = [("Jumps", here.clone(), !all), ("All events", here.with("events", "all"), all)];
    Ok(Page::new(
        "Alerts",
        html! {
            (ui::heading("Alerts", html! {
                "Sudden moves at the top of a board, since the console started."
            }, ui::segments("Events", choices)))
            section.card.flush {
                header { h2 { @if all { "Latest events" } @else { "Latest jumps" } } (ui::pulse()) }
                div #rows data-live {
                    @if alerts.is_empty() {
                        (ui::nothing("Nothing yet", html! {
                            "A board sends alerts once it has " code { "ALERTTOP 100 ALERTJUMP 20" }
                            " or the like. Set that with " code { "rankctl alter" } "."
                        }))
                    } @else {
                        div.scroll { table.feed {
                            thead {
                                tr {
                                    th.wide { "When" }
                                    th.who { "Member" }
                                    th.wide { "Event" } th.end.wide { "Move" } th.end { "Rank" } th.end.wide { "Score" }
                                }
                            }
                            tbody { @for alert in &alerts { (row(alert, &listing)) } }
                        } }
                    }
                }
            }
        },
    ))
}

fn row(alert: &Alert, listing: &Listing) -> Markup {
    let (message, owner) = (&alert.message, listing.owner(&alert.key));
    let name = String::from_utf8_lossy(owner.map_or(&alert.key, |owner| &owner.name));
    let address =
        board_address(&name, owner.and_then(|owner| owner.shards)).at("/member").with("member", &message.member);
    let rank = |rank: Option<u64>| rank.map_or("–".into(), text::count);
    // Of several values, which a map does not keep in order, only a total is known to come first.
    let score = message.score.get("total").unwrap_or(&message.score);
    let place = [&alert.key[..], owner.map_or("", |_| ", ranks within that shard").as_bytes()].concat();
    html! {
        tr data-id=(alert.number) {
            td.wide.muted.when { (text::ago(alert.at.elapsed())) }
            td.who { (table::who(message.member.as_bytes(), Some(&place), &address)) }
            td.wide { @match &message.event[..] {
                "jump" => span.chip.warn { "Jumped" },
                "enter" => span.chip.good { "Entered the top" },
                _ => span.chip { "Left the top" },
            } }
            td.end.wide.move { @if let Some(now) = message.rank { (table::movement(message.previous, now)) } }
            td.end { span.muted { (rank(message.previous)) " → " } strong { (rank(message.rank)) } }
            td.end.wide { @match score {
                Value::String(value) => (text::score(value)),
                Value::Object(values) => @for (name, value) in values.iter().take(16) {
                    " " span.muted { (text::brief(name)) " " } (text::score(value.as_str().unwrap_or_default()))
                },
                _ => (text::score("")),
            } }
        }
    }
}
