//! The writes. A page says what one will do and gives a ticket for it, and only posting that ticket does it.

pub mod ban;
pub mod correct;
pub mod snapshot;

mod ledger;

pub use ledger::Ledger;

use super::address::Address;
use super::scope::Scope;
use super::state::{Console, Visit};
use super::trouble::{self, Result, Trouble};
use super::ui::{self, Page, text};
use ledger::Ticket;
use maud::{Markup, html};
use rankboard_client::{Board, Error};
use serde_json::Value;
use std::sync::Arc;

const MAX_REASON: usize = 500;

enum Change {
    Ban(ban::Ban),
    Correction(Box<correct::Correction>),
    Snapshot(snapshot::Copy),
}

impl Change {
    /// The action's name and its particulars, for the log.
    fn facts(&self) -> (&'static str, Vec<(&'static str, Value)>) {
        match self {
            Self::Ban(ban) => ban.facts(),
            Self::Correction(correction) => correction.facts(),
            Self::Snapshot(copy) => copy.facts(),
        }
    }

    /// Gives a sentence on what was done.
    async fn apply(&self, board: &Board) -> Result<String> {
        match self {
            Self::Ban(ban) => ban.apply(board).await,
            Self::Correction(correction) => correction.apply(board).await,
            Self::Snapshot(copy) => copy.apply(board).await,
        }
    }
}

fn require_writable(console: &Console) -> Result<()> {
    console.writable.then_some(()).ok_or(Trouble::ReadOnly)
}

async fn open(visit: &Visit) -> Result<Scope> {
    require_writable(&visit.console)?;
    Scope::of(visit).await
}

/// A page that is one step of a change.
fn step(scope: &Scope, title: &str, heading: Markup, body: Markup) -> Page {
    Page::new(title, html! { section.card.sheet { (scope.trail()) h1 { (heading) } (body) } })
}

/// The form that confirms a change. Afterwards, or instead, the browser goes to `back`.
fn ask(ledger: &Ledger, scope: &Scope, change: Change, back: Address, verb: &str) -> Markup {
    let dangerous = matches!(&change, Change::Ban(ban) if ban.hides);
    let ticket = ledger.offer(Ticket { board: scope.board.clone(), change, back: back.clone() });
    html! {
        form.stack method="post" action="/confirm" {
            input type="hidden" name="ticket" value=(ticket);
            label.field {
                span { "Reason, for the log (optional)" } input name="reason" maxlength=(MAX_REASON) autocomplete="off";
            }
            p.actions { button.button.primary.danger[dangerous] { (verb) } a.button href=(back) { "Cancel" } }
        }
    }
}

/// Makes the change that a form's ticket stands for, and tells where to go next.
pub async fn confirm(console: &Console, ledger: Arc<Ledger>, form: Address) -> Result<Address> {
    require_writable(console)?;
    let reason = form.text("reason")?.unwrap_or_default().trim().to_owned();
    if reason.chars().count() > MAX_REASON {
        return Err(Trouble::Request(format!("A reason has at most {MAX_REASON} characters.")));
    }
    let spent =
        "This confirmation has been used already, or has expired. Look at the board, and start again if you need to.";
    let ticket = form.text("ticket")?.and_then(|id| ledger.redeem(id)).ok_or(Trouble::Conflict(spent.into()))?;
    // A task of its own, so that a browser which leaves cannot come between a write and its line in the log.
    let mut closing = ledger.closing.subscribe();
    let change = tokio::spawn(async move {
        let outcome = tokio::select! {
            biased;
            outcome = ticket.change.apply(&ticket.board) => outcome,
            _ = closing.wait_for(|closing| *closing) => Err(Error::Uncertain("the console was stopped".into()).into()),
        };
        let outcome = outcome.map_err(|trouble| match trouble {
            Trouble::Server(error) if trouble::is_outage(&error) => Trouble::Unsure(error),
            trouble => trouble,
        });
        let number = ledger.record(&ticket, reason, &outcome);
        outcome.map(|_| ticket.back.clone().with("done", number))
    });
    change.await.unwrap_or_else(|lost| Err(Trouble::Unsure(Error::Uncertain(lost.to_string()))))
}

/// The latest lines of the log.
pub async fn page(visit: Visit, ledger: Arc<Ledger>) -> Result<Page> {
    require_writable(&visit.console)?;
    let records = ledger.latest();
    Ok(Page::new(
        "Log",
        html! {
            (ui::heading("Log", html! {
                "The latest changes made through this console. Its standard error has them all."
            }, html! {}))
            section.card.flush {
                @if records.is_empty() {
                    (ui::nothing("Nothing has been changed", html! {
                        "Ban a member or correct its score from its page, and take a snapshot from a ranking."
                    }))
                } @else {
                    ol.records { @for record in &records {
                        li {
                            p {
                                @if record.result != "done" {
                                    span.chip.bad { (record.action) " " (record.result) } " "
                                }
                                (text::name(&record.sentence))
                            }
                            p.muted {
                                (text::time(&record.time)) " · " a href=(record.back) data-row {
                                    (text::brief(&record.board))
                                }
                                @if !record.reason.is_empty() { " · " (text::name(&record.reason)) }
                            }
                        }
                    } }
                }
            }
        },
    ))
}
