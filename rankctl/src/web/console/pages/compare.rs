//! Two rankings side by side, as for a canary of a new formula.

use super::{LISTING_LASTS, rules};
use crate::jobs::diff::spearman;
use crate::web::console::address::Address;
use crate::web::console::scope::{Scope, within_max_rows};
use crate::web::console::state::Visit;
use crate::web::console::trouble::Result;
use crate::web::console::ui::table::{Moves, Table};
use crate::web::console::ui::{self, Page, text};
use maud::{Markup, html};
use rankboard_client::{Client, Row};
use std::collections::{HashMap, HashSet};

const TOP: usize = 100;
const SHOWN: usize = 25;
const SAMPLE: usize = 500;
const SUGGESTIONS: usize = 200;

pub async fn page(visit: Visit) -> Result<Page> {
    let address = &visit.address;
    let listing = visit.console.catalog.listing(LISTING_LASTS).await;
    let body = match address.bytes("a").and(address.bytes("b")) {
        Some(_) => {
            let client = visit.client().await?;
            comparison(&side(&client, address, "a").await?, &side(&client, address, "b").await?).await?
        }
        None => {
            listing.as_ref().map_err(Clone::clone)?;
            html! { div.card { (ui::nothing("Choose two boards", html! {
                "To try a new formula, " code { "COPY" }
                " a board, change the copy’s weights, and see here who moves. Two views of one board compare too."
            })) } }
        }
    };
    let listing = listing.unwrap_or_default();
    let names = listing.boards.iter().filter_map(|board| str::from_utf8(&board.name).ok()).take(SUGGESTIONS);
    let typed = |name: &str| address.text(name).ok().flatten();
    Ok(Page::new(
        "Compare",
        html! {
            (ui::heading("Compare", html! { "Two rankings side by side, as they are now." }, html! {}))
            div.toolbar { (Address::new("/compare").form("choices pair", html! {
                @for (side, label) in [("a", "Board"), ("b", "Canary")] {
                    @let view = format!("{side}-view");
                    label.field {
                        span { (label) }
                        input name=(side) value=[typed(side)] list="boards" required autocomplete="off"
                            autocapitalize="off" spellcheck="false" data-key=[(side == "a").then_some("/")];
                    }
                    label.field {
                        span { "Its view" }
                        input name=(view) value=[typed(&view)] placeholder="Default" size="10" autocomplete="off"
                            autocapitalize="off";
                    }
                }
                button.button.primary { "Compare" }
                datalist #boards { @for name in names { option value=(name) {} } }
            })) }
            (body)
        },
    ))
}

async fn side(client: &Client, address: &Address, side: &str) -> Result<Scope> {
    let own =
        Address::default().maybe("board", address.bytes(side)).maybe("view", address.bytes(&format!("{side}-view")));
    Scope::at(client, &own).await
}

async fn comparison(a: &Scope, b: &Scope) -> Result<Markup> {
    let (a_query, b_query) = (&a.query(), &b.query());
    let sizes = [a.board.count(a_query).await?, b.board.count(b_query).await?];
    let (top, (a_top, mut b_top, earlier)) = within_max_rows(TOP, |top| async move {
        let (a_top, b_top) = (a.board.top(top, a_query).await?, b.board.top(top, b_query).await?);
        let earlier = a.board.among(&members(&b_top), a_query).await?;
        Ok((a_top, b_top, earlier))
    })
    .await?;
    let earlier: HashMap<_, _> = earlier.into_iter().map(|row| (row.member, row.rank)).collect();
    b_top.iter_mut().for_each(|row| row.since = earlier.get(&row.member).copied());
    let in_a: HashSet<_> = a_top.iter().map(|row| &row.member).collect();
    let (overlap, top) =
        (b_top.iter().filter(|row| in_a.contains(&row.member)).count(), top.min(a_top.len().max(b_top.len())));
    let mut movers: Vec<_> = b_top.iter().filter(|row| row.since.is_some_and(|since| since != row.rank)).collect();
    movers.sort_by_key(|row| std::cmp::Reverse(row.since.map(|since| since.abs_diff(row.rank))));

    let (_, (in_a, in_b)) = within_max_rows(SAMPLE, |size| async move {
        let sample = members(&a.board.sample(size, a_query).await?);
        Ok((a.board.among_relative(&sample, a_query).await?, b.board.among_relative(&sample, b_query).await?))
    })
    .await?;
    let (common, correlation) = correlate(&in_a, &in_b);
    Ok(html! {
        dl.card.figures {
            div { dt { "Top " (top) " overlap" } dd { (overlap) } }
            div {
                dt { "Rank correlation" }
                dd {
                    (correlation.map_or("–".into(), |value| format!("{value:.3}"))) @if (in_a.len() as u64) < sizes[0] {
                        small { " in a sample of " (common) }
                    }
                }
            }
            div { dt { "Moved in the top " (top) } dd { (movers.len()) } }
            @if let Some(row) = movers.first() {
                div {
                    dt { "Largest move there" }
                    dd {
                        (text::count(row.since.unwrap_or(0))) " → " (text::count(row.rank)) small {
                            " " a href=(b.member(&row.member)) { (text::brief(&row.member)) }
                        }
                    }
                }
            }
        }
        div.halves { (half(a, sizes[0], &a_top, Moves::None)) (half(b, sizes[1], &b_top, Moves::Since)) }
    })
}

fn members(rows: &[Row]) -> Vec<Vec<u8>> {
    rows.iter().map(|row| row.member.clone()).collect()
}

/// How many members two orders share, and how alike they order those.
fn correlate(a: &[Row], b: &[Row]) -> (u64, Option<f64>) {
    let in_a: HashSet<_> = a.iter().map(|row| &row.member).collect();
    let in_b: HashMap<_, _> =
        b.iter().map(|row| &row.member).filter(|member| in_a.contains(member)).zip(0_u64..).collect();
    let moves = a.iter().filter_map(|row| in_b.get(&row.member)).zip(0_u64..).map(|(there, here)| there.abs_diff(here));
    (in_b.len() as u64, spearman(in_b.len() as u64, moves.map(|moved| u128::from(moved).pow(2)).sum()))
}

fn half(scope: &Scope, size: u64, rows: &[Row], moves: Moves) -> Markup {
    let (schema, link) = (scope.board.schema(), |member: &[u8]| scope.member(member));
    let names = schema.score_names();
    let table = Table {
        subject: "Member",
        score_names: &names[..names.len().min(1)],
        moves,
        link: &link,
        groups: None,
        marked: None,
    };
    html! {
        section.card.flush {
            header {
                h2 {
                    a.strong href=(scope.page_in_view("/ranking")) { (text::brief(scope.board.name())) }
                    " " span.muted { (text::view(&scope.view)) " · " (text::counted(size, "member")) }
                }
            }
            div.lead.prose { (rules::order_in(scope)) }
            (table.draw(&rows[..rows.len().min(SHOWN)]))
        }
    }
}
