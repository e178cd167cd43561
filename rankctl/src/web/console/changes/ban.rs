//! Banning a member, which is `RANK.HIDE`, and undoing that.

use super::{Change, Ledger, ask, open, step};
use crate::cli::cell::to_json;
use crate::cli::output::printable;
use crate::web::console::state::Visit;
use crate::web::console::trouble::Result;
use crate::web::console::ui::{self, Page, text};
use maud::html;
use rankboard_client::{Board, Reach};
use serde_json::Value;
use std::sync::Arc;

pub(super) struct Ban {
    member: Vec<u8>,
    pub hides: bool,
    all_views: bool,
}

impl Ban {
    pub fn facts(&self) -> (&'static str, Vec<(&'static str, Value)>) {
        (
            if self.hides { "ban" } else { "unban" },
            vec![("member", to_json(&self.member)), ("all_views", self.all_views.into())],
        )
    }

    pub async fn apply(&self, board: &Board) -> Result<String> {
        let (reach, place) =
            if self.all_views { (Reach::AllViews, "every view") } else { (Reach::Open, "the open views") };
        let changed =
            if self.hides { board.hide(&self.member, reach).await? } else { board.unhide(&self.member, reach).await? };
        let name = printable(&self.member);
        Ok(match (changed, self.hides) {
            (true, true) => format!("Banned “{name}” from {place}."),
            (true, false) => format!("Unbanned “{name}” in {place}."),
            (false, true) => format!("Nothing changed: “{name}” was banned from {place} already."),
            (false, false) => format!("Nothing changed: “{name}” was not banned from {place}."),
        })
    }
}

pub async fn page(visit: Visit, ledger: Arc<Ledger>, hides: bool) -> Result<Page> {
    let (scope, member) = (open(&visit).await?, visit.address.required("member")?);
    let all_views = visit.address.bytes("reach") == Some(b"all");
    let row = scope.board.get_with_hidden(member, &scope.query_of(&scope.view)).await?;
    let here = scope.page_in_view(if hides { "/ban" } else { "/unban" }).with("member", member);
    let choices = [("From now on", here.clone(), !all_views), ("In history too", here.with("reach", "all"), all_views)];
    let (verb, change) = (if hides { "Ban" } else { "Unban" }, Ban { member: member.into(), hides, all_views });
    Ok(step(
        &scope,
        verb,
        html! { (verb) " “" (text::name(member)) "”?" },
        html! {
            p.muted {
                (text::view(&scope.view)) ": "
                @match &row {
                    Some(row) if row.rank > 0 => { "rank " (text::count(row.rank)) },
                    Some(_) => "hidden",
                    None => "no score",
                }
                @if let Some(first) = row.as_ref().and_then(|row| row.score.first()) { ", with " (text::score(first)) }
                "."
            }
            (ui::segments("Reach", choices))
            ul {
                @if hides {
                    li { "The member loses its rank in every open view, and everyone below moves up." }
                    li {
                        "It keeps its score, and what it scores still counts. Unbanning gives its place back."
                    }
                    li {
                        @if all_views {
                            "It is also hidden in every finished period and snapshot, which changes those results."
                        } @else {
                            "Finished periods and snapshots stay as they are."
                        }
                    }
                } @else {
                    li {
                        "The member is ranked again in every open view, and everyone below moves down."
                    }
                    li {
                        @if all_views {
                            "It also comes back in finished periods and snapshots, which changes those results."
                        } @else {
                            "It stays hidden in any finished period or snapshot where it is hidden now."
                        }
                    }
                }
            }
            (ask(&ledger, &scope, Change::Ban(change), scope.member(member), verb))
        },
    ))
}
