//! All about one member.

use super::{few_at_once, hidden, history, lookalikes};
use crate::web::console::scope::{Scope, current_views, within_max_rows};
use crate::web::console::state::{Purpose, Visit};
use crate::web::console::trouble::Result;
use crate::web::console::ui::table::{self, Moves, Table};
use crate::web::console::ui::{self, Icon, Page, text};
use maud::{Markup, html};
use rankboard_client::{Extra, Query, Row, Shards};
use std::time::Duration;

const NEIGHBOURS: usize = 4;
const DETAILS: [Extra; 6] = [Extra::Meta, Extra::Time, Extra::Groups, Extra::Version, Extra::Ttl, Extra::Percent];

/// A member's row in each of the open views, hidden or not.
async fn standings(scope: &Scope, member: &[u8]) -> Result<Vec<(String, Option<Row>)>> {
    let read = async |view: String| {
        let query = DETAILS.into_iter().fold(scope.query_of(&view), Query::with);
        scope.board.get_with_hidden(member, &query).await.map(|row| (view, row))
    };
    Ok(few_at_once(current_views(scope.board.schema()).into_iter().map(read).collect()).await?)
}

/// Whether it is hidden from the open views. Of a member without a score, only its shard's list tells.
async fn is_banned(scope: &Scope, member: &[u8], standings: &[(String, Option<Row>)]) -> Result<bool> {
    if let Some(row) = standings.iter().find_map(|(_, row)| row.as_ref()) {
        return Ok(row.rank == 0);
    }
    let home = scope.board.client().open(&scope.board.keys()[scope.board.shard_of(member)], Shards::None).await?;
    Ok(hidden::list(&home).await?.0.iter().any(|row| row.member == member))
}

pub async fn page(visit: Visit) -> Result<Page> {
    let (scope, member) = (Scope::of(&visit).await?, visit.address.required("member")?);
    let (board, query) = (&scope.board, scope.query_of(&scope.view));
    let row = board.get_with_hidden(member, &DETAILS.into_iter().fold(query.clone(), Query::with)).await?;
    let standings = standings(&scope, member).await?;
    let banned = is_banned(&scope, member, &standings).await?;
    let details = row.as_ref().or_else(|| standings.iter().find_map(|(_, row)| row.as_ref()));
    if details.is_none() && !banned {
        let home = board.client().open(&board.keys()[board.shard_of(member)], Shards::None).await?;
        if home.history_with_hidden(member, None).await?.is_empty() {
            return lookalikes::page(&scope, member).await;
        }
    }
    let with_meta = query.clone().with(Extra::Meta);
    let (_, near) = within_max_rows(NEIGHBOURS, |side| board.near_filled(member, side, side, &with_meta)).await?;
    let groups = groups(&scope, member, details.map(|row| row.groups.clone()).unwrap_or_default()).await?;
    // A view that was cut to its top still ranks among all that it had.
    let total = board.view_of(&query).await?.total;
    let views = if visit.purpose == Purpose::Tick { Vec::new() } else { scope.views().await? };
    let chart = match visit.purpose {
        Purpose::Tick => html! {},
        _ => history::card(&scope, member, &views, visit.address.text("over")?).await?,
    };

    let (names, link) = (board.schema().score_names(), |member: &[u8]| scope.member(member));
    let table = Table {
        subject: "Member",
        score_names: &names,
        moves: Moves::None,
        link: &link,
        groups: None,
        marked: Some(member),
    };
    let change = |path| scope.page_in_view(path).with("member", member);
    Ok(Page::new(
        [member, " · ".as_bytes(), board.name().as_bytes()].concat(),
        html! {
            header.heading {
                div {
                    (scope.trail())
                    h1.person #name data-live {
                        (text::badge(member)) span { (text::name(member)) }
                        @if banned { " " span.chip.bad { "Banned" } }
                    }
                }
                (scope.search(""))
            }
            div.toolbar {
                (scope.page("/member").with("member", member).form("choices", html! {
                    (scope.view_menu(&views)) noscript { button.button { "Show" } }
                }))
                div.actions #changes data-live { @if visit.console.writable {
                    @if row.is_some() { a.button href=(change("/correct")) { (Icon::Pencil) "Correct the score" } }
                    @if banned || row.as_ref().is_some_and(|row| row.rank == 0) {
                    a.button href=(change("/unban").maybe("reach", (!banned).then_some("all"))) { "Unban" }
                }
                    @if !banned { a.button.danger href=(change("/ban")) { (Icon::Stop) "Ban" } }
                } }
            }
            div #figures data-live { (figures(row.as_ref(), &names, total, &scope.view)) }
            div.columns {
                div.stack {
                    (chart)
                    section.card.flush {
                        header { h2 { "Neighbours" } (ui::pulse()) }
                        div #rows data-live {
                            @match &near {
                                Some(rows) => (table.draw(rows)),
                                None => (ui::nothing("No neighbours", html! {
                                    "The member has no rank in this view."
                                })),
                            }
                        }
                    }
                }
                aside #details data-live {
                    (groups)
                    @if standings.len() > 1 { (open_views(&scope, member, &standings)) }
                    (particulars(&scope, member, details, banned))
                }
            }
        },
    ))
}

async fn groups(scope: &Scope, member: &[u8], groups: Vec<(String, Vec<u8>)>) -> Result<Markup> {
    let place = async |(group, value): (String, Vec<u8>)| {
        let query = scope.query_of(&scope.view).within(&group, &value);
        let (row, size) = (scope.board.get(member, &query).await?, scope.board.count(&query).await?);
        Result::Ok(html! {
            dt { (text::brief(&group)) " " a.group href=(scope.within(&group, &value)) { (text::brief(&value)) } }
            @match row {
                Some(row) => dd { (text::count(row.rank)) span.muted { " of " (text::count(size)) } },
                None => dd.muted { "No rank" },
            }
        })
    };
    let places = few_at_once(groups.into_iter().map(place).collect()).await?;
    Ok(html! {
        @if !places.is_empty() {
            section.card { header { h2 { "Groups" } } dl.facts { @for place in places { (place) } } }
        }
    })
}

fn open_views(scope: &Scope, member: &[u8], standings: &[(String, Option<Row>)]) -> Markup {
    let standing = |row: &Row| {
        html! {
            @if let Some(first) = row.score.first() { span.muted { (text::score(first)) " · " } }
            @if row.rank == 0 { (table::rank(0)) } @else { "rank " (text::count(row.rank)) }
        }
    };
    html! {
        section.card {
            header { h2 { "Open views" } }
            dl.facts { @for (view, row) in standings {
                dt { a href=(scope.member(member).with("view", view)) { (text::view(view)) } }
                @if let Some(row) = row { dd { (standing(row)) } } @else { dd.muted { "No score" } }
            } }
        }
    }
}

fn figures(row: Option<&Row>, names: &[&str], total: u64, view: &str) -> Markup {
    let Some(row) = row else {
        return html! { p.notice { "The member has no score in this view: " (text::view(view)) "." } };
    };
    html! {
        dl.card.figures {
            div {
                dt { "Rank" }
                dd {
                    @if row.rank == 0 {
                        "Hidden"
                    } @else {
                        (text::count(row.rank)) small { " of " (text::count(total)) }
                    }
                }
            }
            @if let Some(percent) = &row.percent { div { dt { "In the top" } dd { (percent) "%" } } }
            @for (name, value) in names.iter().zip(&row.score) {
                div { dt { (text::brief(name)) } dd { (text::score(value)) } }
            }
        }
    }
}

fn particulars(scope: &Scope, member: &[u8], row: Option<&Row>, banned: bool) -> Markup {
    html! {
        section.card {
            header { h2 { "Details" } }
            dl.facts {
                dt { "Hidden" }
                dd {
                    @if banned {
                        "Yes, banned"
                    } @else if row.is_some_and(|row| row.rank == 0) {
                        "In this view"
                    } @else {
                        "No"
                    }
                }
                @if let Some(row) = row {
                    @if let Some(time) = &row.time { dt { "Score reached" } dd { (text::time(time)) } }
                    @if let Some(left) = row.ttl_ms {
                        dt { "Removed in" } dd { (text::rough_length(Duration::from_millis(left))) }
                    }
                    @if row.version > 0 { dt { "Version" } dd { (row.version) } }
                }
                dt { "Key" } dd { code { (text::name(&scope.board.keys()[scope.board.shard_of(member)])) } }
            }
        }
        section.card {
            header { h2 { "Metadata" } }
            @match row.and_then(|row| row.meta.as_deref()) {
                Some(meta) => pre tabindex="0" { (text::name(meta)) },
                None => p.muted { "There is none." },
            }
        }
    }
}
