//! A board's ranking, by any view or group.

use super::{distribution, rules};
use crate::cli::output::printable;
use crate::web::console::address::{Address, KEEP};
use crate::web::console::scope::{Scope, within_max_rows};
use crate::web::console::state::{Purpose, Visit};
use crate::web::console::trouble::Result;
use crate::web::console::ui::table::{Moves, Table};
use crate::web::console::ui::{self, Icon, Page, Pager, text};
use maud::{Markup, html};
use rankboard_client::{Error, Extra, Row, Unit, View};
use std::collections::BTreeSet;

const ROWS: u64 = 25;
const MAX_ROWS: u64 = 200;

pub async fn page(visit: Visit) -> Result<Page> {
    let (scope, address) = (Scope::of(&visit).await?, &visit.address);
    let (from, size) = (address.number("from", Pager::DEEPEST)?, address.number("count", MAX_ROWS)?.unwrap_or(ROWS));
    let total = scope.board.count(&scope.query()).await?;
    // An empty `since` asks for the movement since the page was opened.
    let asked = address.text("since")?;
    let mut since = match asked {
        Some(view) => Some(view.to_owned()).filter(|view| !view.is_empty()),
        None => predecessor(&scope).await?,
    };
    let mut read = rows(&scope, since.as_deref(), from, size, total).await;
    // Not every view has the totals that `BY` compares with.
    if asked.is_none() && since.is_some() && matches!(read, Err(Error::Server(_))) {
        since = None;
        read = rows(&scope, None, from, size, total).await;
    }
    let (pager, rows) = read?;
    let spread = match visit.purpose {
        Purpose::Tick => html! {},
        _ => distribution::card(&scope, total).await?,
    };
    let views = scope.menu_views(&visit).await?;

    let (schema, here) = (scope.board.schema(), scope.page_in_scope("/ranking").maybe("since", asked));
    let here = here.maybe("count", address.bytes("count"));
    let link =
        |member: &[u8]| scope.by.as_ref().map_or_else(|| scope.member(member), |group| scope.within(group, member));
    let within = |group: &str, value: &[u8]| scope.within(group, value);
    let table = Table {
        subject: scope.by.as_deref().unwrap_or("Member"),
        score_names: &schema.score_names(),
        moves: if since.is_some() { Moves::Since } else { Moves::Live },
        link: &link,
        groups: scope.by.is_none().then_some((&schema.groups[..], &within)),
        marked: None,
    };
    let title = format!("{} · {}", scope.board.name(), text::view(&scope.view));
    Ok(Page::new(
        title,
        html! {
            (scope.heading("/ranking"))
            div.toolbar {
                (choices(&scope, address, since.as_deref(), &views, &rows))
                div.actions {
                    @if visit.console.writable {
                        a.button href=(scope.page_in_view("/snapshot")) { (Icon::Camera) "Snapshot" }
                    }
                    a.button href=(scope.page_in_scope("/ranking.csv")) { (Icon::Download) "CSV" }
                }
            }
            div.columns {
                section.card.flush {
                    header { h2 #title data-live { (caption(&scope, total)) } (ui::pulse()) }
                    div #rows data-live {
                        @if rows.is_empty() {
                            (ui::nothing("Nobody is ranked here", html! {
                                "Try another view or group. New scores appear by themselves."
                            }))
                        } @else { (table.draw(&rows)) }
                    }
                    footer {
                        (here.form("jump", html! {
                            label {
                                "Go to row " input name="from" inputmode="numeric" pattern="[0-9, ]+" size="9"
                                autocomplete="off" required;
                            }
                        }))
                        div #pager data-live { (pager.links(&here)) }
                    }
                }
                aside.beside {
                    (spread)
                    section.card {
                        header { h2 { "How it ranks" } a href=(scope.page("/rules")) { "All rules" } }
                        div.prose { (rules::order_in(&scope)) @if scope.by.is_none() { (rules::ties(schema)) } }
                        @if scope.blurs_ties() {
                            p.muted { "Dense ranks cannot be added up over shards, so these are shared ranks." }
                        }
                    }
                }
            }
        },
    ))
}

async fn rows(
    scope: &Scope,
    since: Option<&str>,
    from: Option<u64>,
    size: u64,
    total: u64,
) -> rankboard_client::Result<(Pager, Vec<Row>)> {
    let extras = if scope.by.is_some() { &[Extra::Count][..] } else { &[Extra::Meta, Extra::Groups] };
    let query = extras.iter().fold(scope.query(), |query, extra| query.with(*extra));
    let query = since.into_iter().fold(query, |query, view| query.since(view));
    let read = |size| scope.board.page(Pager::new(from, size, total).offset, size, &query);
    let (size, rows) = within_max_rows(size as usize, read).await?;
    Ok((Pager::new(from, size, total), rows))
}

/// The view that this one is naturally compared with, if anyone is ranked there.
async fn predecessor(scope: &Scope) -> Result<Option<String>> {
    let schema = scope.board.schema();
    let name = match scope.view.parse::<Unit>() {
        Ok(unit) if schema.periods.iter().any(|period| period.unit == unit && period.keep > 0) => {
            format!("{}:-1", unit.as_str())
        }
        _ => match schema.autosnaps.iter().map(|period| period.unit).min().filter(|_| scope.view == "all") {
            Some(unit) => format!("all:{}:-1", unit.as_str()),
            None => return Ok(None),
        },
    };
    Ok((scope.board.count(&scope.query_of(&name)).await? > 0).then_some(name))
}

fn caption(scope: &Scope, total: u64) -> Markup {
    html! {
        (text::view(&scope.view))
        @if let Some((group, value)) = &scope.group { ", " (text::brief(group)) " " (text::brief(value)) }
        @if let Some(group) = &scope.by { ", by " (text::brief(group)) }
        " " span.muted { (text::counted(total, if scope.by.is_some() { "group" } else { "member" })) }
    }
}

fn choices(scope: &Scope, address: &Address, since: Option<&str>, views: &[View], rows: &[Row]) -> Markup {
    let schema = scope.board.schema();
    let group = address.text("group").ok().flatten();
    let part = |name: &str, value: &str| Address::default().with(name, value).query();
    let values = rows.iter().flat_map(|row| &row.groups).filter(|(name, _)| Some(&name[..]) == group);
    let values: BTreeSet<_> = values.filter_map(|(_, value)| str::from_utf8(value).ok()).collect();
    // A value that a text box would change stays in the form's own address, until another is typed.
    let value = scope.group.as_ref().map(|(_, value)| &value[..]);
    let typed = value.and_then(|value| str::from_utf8(value).ok()).filter(|value| !value.contains(char::is_control));
    let kept =
        scope.page("/ranking").maybe("count", address.bytes("count")).maybe("value", value.filter(|_| typed.is_none()));
    kept.form("choices", html! {
        (scope.view_menu(views))
        @if !schema.groups.is_empty() || scope.by.is_some() {
            label.field { span { "Rank" } select name=(KEEP) data-clears="value" {
                option value="" { "Everyone" }
                @for name in &schema.groups {
                    option value=(part("group", name)) selected[group == Some(name)] {
                        "Within one " (printable(name.as_bytes()))
                    }
                }
                @for name in &schema.totals {
                    option value=(part("by", name)) selected[scope.by.as_ref() == Some(name)] {
                        "Totals by " (printable(name.as_bytes()))
                    }
                }
            } }
        }
        @if let Some(group) = group {
            label.field {
                span { "Which " (text::brief(group)) }
                input name="value" value=[typed] list="values" size="12" autocomplete="off" autofocus[value.is_none()];
            }
            datalist #values { @for value in values { option value=(value) {} } }
        }
        label.field { span { "Movement since" } select name=(KEEP) data-optional[address.bytes("since").is_none()] {
            option value="since=" { "Page opened" }
            (scope.view_options("since", since, views))
        } }
        noscript { button.button { "Show" } }
    })
}
