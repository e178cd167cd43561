//! All the views of a board.

use crate::web::console::scope::Scope;
use crate::web::console::state::Visit;
use crate::web::console::trouble::Result;
use crate::web::console::ui::{Icon, Page, Pager, text};
use maud::html;

const PAGE: usize = 50;

pub async fn page(visit: Visit) -> Result<Page> {
    let scope = Scope::of(&visit).await?;
    let views = scope.views().await?;
    let pager = Pager::new(visit.address.number("from", Pager::DEEPEST)?, PAGE, views.len() as u64);
    Ok(Page::new(
        format!("{} · Views", scope.board.name()),
        html! {
            (scope.heading("/views"))
            section.card.flush {
                header {
                    h2 { "Views " span.muted.wide { "Periods, windows and snapshots" } }
                    @if visit.console.writable { a.button href=(scope.page("/snapshot")) { (Icon::Camera) "Snapshot" } }
                }
                div.scroll { table {
                    thead {
                        tr { th { "View" } th { "State" } th.wide { "From" } th.wide { "Until" } th.end { "Members" } }
                    }
                    tbody { @for view in pager.of(&views) {
                        @let is_snapshot = view.frozen && view.from.is_none();
                        tr {
                            td.wrap {
                                a.strong href=(scope.page("/ranking").with("view", &view.name)) data-row {
                                    (text::name(&view.name))
                                }
                            }
                            td {
                                @if is_snapshot {
                                    span.chip.accent { "Snapshot" }
                                } @else if view.frozen {
                                    span.chip { "Frozen" }
                                } @else {
                                    span.chip.good { "Open" }
                                }
                                @if view.revision > 0 { " " span.chip.warn { "Corrected" } }
                                @if is_snapshot && view.shards < scope.board.keys().len() {
                                    " " span.chip.bad { "Not on every shard" }
                                }
                            }
                            @for time in [&view.from, &view.to] {
                                td.wide.muted { @if let Some(time) = time { (text::time(time)) } }
                            }
                            td.end {
                                (text::count(view.members)) @if view.total > view.members {
                                    span.muted { " of " (text::count(view.total)) }
                                }
                            }
                        }
                    } }
                } }
                @if views.len() > PAGE { footer { (pager.links(&scope.page("/views"))) } }
            }
        },
    ))
}
