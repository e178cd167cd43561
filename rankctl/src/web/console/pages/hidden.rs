//! The members that are banned from a board.

use crate::web::console::scope::{Scope, within_max_rows};
use crate::web::console::state::Visit;
use crate::web::console::trouble::Result;
use crate::web::console::ui::{self, Page, Pager, table, text};
use maud::html;
use rankboard_client::{Board, Cursor, Query, Row};

const PAGE: usize = 50;
const SLICE: usize = 250;
/// They have no order to page by, so a page reads them all, up to this many.
const MOST: usize = 10_000;

/// The hidden members by name, and whether those are all.
pub async fn list(board: &Board) -> Result<(Vec<Row>, bool)> {
    let (mut rows, mut next, mut slice, query) = (Vec::new(), Some(Cursor::default()), SLICE, Query::new());
    while let Some(cursor) = next.filter(|_| rows.len() < MOST) {
        let found;
        (slice, (next, found)) = within_max_rows(slice, |slice| board.scan_hidden(cursor, slice, &query)).await?;
        rows.extend(found);
    }
    rows.sort_by(|a, b| a.member.cmp(&b.member));
    rows.dedup_by(|a, b| a.member == b.member);
    Ok((rows, next.is_none()))
}

pub async fn page(visit: Visit) -> Result<Page> {
    let scope = Scope::of(&visit).await?;
    let (rows, whole) = list(&scope.board).await?;
    let pager = Pager::new(visit.address.number("from", Pager::DEEPEST)?, PAGE, rows.len() as u64);
    let names = scope.board.schema().score_names();
    Ok(Page::new(
        format!("{} · Banned", scope.board.name()),
        html! {
            (scope.heading("/hidden"))
            @if !whole {
                p.notice {
                    "This lists about " (text::count(MOST as u64)) " of the banned members. Find any other by its name."
                }
            }
            section.card.flush {
                header { h2 { "Banned " span.muted { (text::counted(rows.len() as u64, "member")) } } }
                @if rows.is_empty() {
                    (ui::nothing("Nobody is banned", html! {
                        "A banned member is hidden: it keeps its score, but has no rank."
                    }))
                } @else {
                    div.scroll { table {
                        thead {
                            tr {
                                th.who { "Member" }
                                @for (index, name) in names.iter().enumerate() {
                                    th.end.wide[index > 0] { (text::brief(name)) }
                                }
                            }
                        }
                        tbody { @for row in pager.of(&rows) { tr {
                            td.who { (table::who(&row.member, None, &scope.member(&row.member))) }
                            @for index in 0..names.len() {
                                td.end.wide[index > 0] {
                                    (text::score(row.score.get(index).map_or("", String::as_str)))
                                }
                            }
                        } } }
                    } }
                }
                @if rows.len() > PAGE { footer { (pager.links(&scope.page("/hidden"))) } }
            }
        },
    ))
}
