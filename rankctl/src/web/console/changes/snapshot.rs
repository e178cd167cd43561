//! Taking a snapshot of a view.

use super::{Change, Ledger, ask, open, step};
use crate::cli::secrets;
use crate::jobs::server::TEMPORARY;
use crate::web::console::state::Visit;
use crate::web::console::trouble::{self, Result, Trouble};
use crate::web::console::ui::{Page, text};
use maud::html;
use rankboard_client::{Board, Snapshot, Unit};
use serde_json::Value;
use std::sync::Arc;

const MAX_NAME: usize = 256;

pub(super) struct Copy {
    name: String,
    /// By date, if it is a period.
    view: String,
}

fn in_use(name: &str) -> Trouble {
    Trouble::Conflict(format!("The board has a snapshot named “{name}” already. Choose another name."))
}

impl Copy {
    pub fn facts(&self) -> (&'static str, Vec<(&'static str, Value)>) {
        ("snapshot", vec![("name", self.name.clone().into()), ("view", self.view.clone().into())])
    }

    /// How many shards have it.
    async fn holders(&self, board: &Board) -> Result<usize> {
        Ok(board.views().await?.iter().find(|view| view.name == self.name).map_or(0, |view| view.shards))
    }

    pub async fn apply(&self, board: &Board) -> Result<String> {
        let before = self.holders(board).await?;
        let report = match board.snapshot(&Snapshot::new(&self.name).view(&self.view)).await {
            Err(refusal) if !trouble::is_outage(&refusal) => {
                let holders = self.holders(board).await?;
                if holders <= before {
                    return Err(refusal.into());
                }
                return Err(Trouble::Partial(format!(
                    "The snapshot “{}” is on only {holders} of {} shards. Take it again to complete it, once this is \
                    mended: {}",
                    self.name,
                    board.keys().len(),
                    secrets::hide(&refusal.to_string())
                )));
            }
            report => report?,
        };
        if report.existing == board.keys().len() {
            return Err(in_use(&self.name));
        }
        let mut sentence = format!(
            "Took the snapshot “{}” of {}, with {}.",
            self.name,
            self.view,
            text::counted(report.members, "member")
        );
        if report.existing > 0 {
            sentence += &format!(
                " It was left as it was on the {} that had it.",
                text::counted(report.existing as u64, "shard")
            );
        }
        Ok(sentence)
    }
}

pub async fn page(visit: Visit, ledger: Arc<Ledger>) -> Result<Page> {
    let scope = open(&visit).await?;
    let (views, shards) = (scope.views().await?, scope.board.keys().len());
    let Some(name) = visit.address.text("name")? else {
        return Ok(step(
            &scope,
            "Take a snapshot",
            html! { "Take a snapshot" },
            html! {
                p.muted { "A snapshot is a frozen copy of a ranking, such as a season’s final standings." }
                (scope.page("/snapshot").form("stack", html! {
                    label.field {
                        span { "Name" }
                        input name="name" placeholder="season-1" maxlength=(MAX_NAME) required autofocus
                            autocomplete="off" autocapitalize="off";
                    }
                    (scope.view_menu(&views))
                    p.actions {
                        button.button.primary { "Review" } a.button href=(scope.page_in_view("/ranking")) { "Cancel" }
                    }
                }))
            },
        ));
    };
    let stem = name.split(':').next().unwrap_or_default();
    if stem.eq_ignore_ascii_case("all") || stem.parse::<Unit>().is_ok() || name.starts_with(TEMPORARY) {
        return Err(Trouble::Request(format!("“{name}” is kept for the board’s own views. Choose another name.")));
    }
    if !(1..=MAX_NAME).contains(&name.len()) {
        return Err(Trouble::Request(format!("A snapshot’s name has 1 to {MAX_NAME} bytes.")));
    }
    let holders = views.iter().find(|view| view.name == name).map_or(0, |view| view.shards);
    if holders == shards {
        return Err(in_use(name));
    }
    let view = scope.board.resolve_view(Some(&scope.view)).await?;
    let members = scope.board.count(&scope.query_of(&view)).await?;
    let change = Change::Snapshot(Copy { name: name.into(), view: view.clone() });
    Ok(step(
        &scope,
        "Take a snapshot",
        html! { "Take the snapshot “" (text::name(name)) "”?" },
        html! {
            ul {
                li {
                    "It freezes a copy of the view " code { (text::name(&view)) }
                    ", which now has " (text::counted(members, "member")) "."
                }
                li { "The view itself goes on as it is. Nothing is reset or replaced." }
                li {
                    "The copy stays until " code { "RANK.DROP" }
                    " removes it. It takes more memory as the view changes, up to the view’s own size."
                }
                @if shards > 1 { li { "Each of the " (shards) " shards is copied at its own instant." } }
                @if holders > 0 {
                    li {
                        strong {
                            "It is already on " (text::counted(holders as u64, "shard"))
                            ", which will keep the older copy."
                        }
                    }
                }
            }
            (ask(&ledger, &scope, change, scope.page("/views"), "Take the snapshot"))
        },
    ))
}
