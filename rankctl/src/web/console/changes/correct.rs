//! Correcting a member's score in one view.

use super::{Change, Ledger, ask, open, step};
use crate::cli::cell::to_json;
use crate::cli::output::printable;
use crate::web::console::address::Address;
use crate::web::console::scope::Scope;
use crate::web::console::state::Visit;
use crate::web::console::trouble::{Result, Trouble};
use crate::web::console::ui::{self, Page, text};
use maud::{Markup, html};
use rankboard_client::{Board, Schema, Status, Write};
use serde_json::Value;
use std::sync::Arc;

const MAX_VALUE: usize = 400;

pub(super) struct Correction {
    member: Vec<u8>,
    /// By date, if it is a period.
    view: String,
    frozen: bool,
    adds: bool,
    /// The name and the present value of each field that a write takes.
    fields: Vec<(String, String)>,
    values: Vec<String>,
}

impl Correction {
    /// The names and the values to write. A field that is to stay as it is has no part in a set.
    fn written(&self) -> Vec<(&str, &str)> {
        let fields = self.fields.iter().zip(&self.values).filter(|((_, old), value)| self.adds || old != *value);
        fields.map(|((name, _), value)| (&name[..], &value[..])).collect()
    }

    pub fn facts(&self) -> (&'static str, Vec<(&'static str, Value)>) {
        let facts = vec![
            ("member", to_json(&self.member)),
            ("view", self.view.clone().into()),
            ("was", self.fields.iter().cloned().collect()),
            (if self.adds { "add" } else { "set" }, self.written().into_iter().collect()),
        ];
        ("correct", facts)
    }

    pub async fn apply(&self, board: &Board) -> Result<String> {
        let values = self.written();
        let write = match self.adds {
            true => Write::incr_fields(&self.member, &values).no_partial().if_present(),
            // A fading value is never the same twice, so it cannot be compared.
            false if board.schema().fades() => Write::set_fields(&self.member, &values).if_present(),
            false => Write::set_fields(&self.member, &values).if_equal(self.fields.iter().map(|(_, old)| old)),
        };
        // A correction is no sign of life, so it does not put off the member's deadline.
        let write = if self.frozen { write.amend() } else { write.keep_ttl() };
        let outcome = board.write(&write.view(&self.view)).await?;
        let (name, score) = (printable(&self.member), outcome.score.join(" / "));
        match outcome.status {
            Status::Applied | Status::Duplicate => {
                Ok(format!("Corrected “{name}” in {}. The score is now {score}.", self.view))
            }
            Status::Rejected => Err(Trouble::Conflict(format!(
                "That is more than the board’s cap lets “{name}” gain. Set the score instead."
            ))),
            _ if outcome.score.is_empty() => {
                Err(Trouble::Conflict(format!("“{name}” no longer has a score in {}.", self.view)))
            }
            _ => Err(Trouble::Conflict(format!(
                "The score of “{name}” has become {score} since you saw it. Review it again, or add the difference."
            ))),
        }
    }
}

pub async fn page(visit: Visit, ledger: Arc<Ledger>) -> Result<Page> {
    let (scope, address) = (open(&visit).await?, &visit.address);
    let (board, member) = (&scope.board, address.required("member")?);
    let (schema, view) = (board.schema(), board.resolve_view(Some(&scope.view)).await?);
    let absent =
        || Trouble::Request(format!("“{}” has no score in {view}, so there is none to correct.", printable(member)));
    let row = board
        .get_with_hidden(member, &scope.query_of(&view))
        .await?
        .filter(|row| !row.score.is_empty())
        .ok_or_else(absent)?;
    let frozen = scope.views().await?.iter().any(|own| own.name == view && own.frozen);
    let is_window = schema.windows.iter().any(|window| window.name().eq_ignore_ascii_case(&view));
    let present = schema.fields.iter().zip(row.score.iter().skip(schema.weighted().into()));
    let fields =
        present.filter(|(field, _)| field.ratio.is_none()).map(|(field, value)| (field.name.clone(), value.clone()));
    let adds = is_window || address.bytes("how") == Some(b"add");
    let mut correction =
        Correction { member: member.into(), view, frozen, adds, fields: fields.collect(), values: Vec::new() };

    let here = scope.page_in_view("/correct").with("member", member);
    if address.bytes("review").is_none() {
        return Ok(step(
            &scope,
            "Correct a score",
            html! { "Correct the score of “" (text::name(member)) "”" },
            form(&scope, &correction, here, is_window),
        ));
    }
    for (index, (name, old)) in correction.fields.iter().enumerate() {
        let (typed, offered) = (address.text(&format!("v{index}"))?, address.text(&format!("was{index}"))?);
        // A box that was left alone must not undo what the member has scored since the form was drawn.
        let typed = typed.map(str::trim).filter(|typed| Some(*typed) != offered);
        let value = typed.unwrap_or(if adds { "0" } else { old });
        if value.len() > MAX_VALUE || !value.parse::<f64>().is_ok_and(f64::is_finite) {
            return Err(Trouble::Request(format!(
                "{name} must be a number like 1234.5, with no thousands separators."
            )));
        }
        correction.values.push(value.into());
    }
    if correction.written().is_empty() {
        return Err(Trouble::Request("That would leave the score as it is. Change a value first.".into()));
    }
    // This also has the server check the values.
    let place =
        if adds { None } else { Some(board.place(&correction.values, &scope.query_of(&correction.view)).await?) };
    // The member's own row is counted if it is ahead of the new score.
    let rank = place.filter(|_| row.rank > 0).map(|place| if place > row.rank { place - 1 } else { place });
    let review = review(&correction, rank.map(|rank| (row.rank, rank)), schema);
    let form = ask(&ledger, &scope, Change::Correction(correction.into()), scope.member(member), "Correct the score");
    Ok(step(
        &scope,
        "Correct a score",
        html! { "Correct the score of “" (text::name(member)) "”?" },
        html! { (review) (form) },
    ))
}

fn form(scope: &Scope, correction: &Correction, here: Address, is_window: bool) -> Markup {
    let adds = correction.adds;
    let choices = [("Set the score", here.clone(), !adds), ("Add or take away", here.clone().with("how", "add"), adds)];
    let offered = correction.fields.iter().enumerate().filter(|_| !adds);
    let next = offered.fold(here, |next, (index, (_, old))| next.with(&format!("was{index}"), old));
    html! {
        p.muted {
            "In the view " code { (text::name(&correction.view)) }
            ". You will see what happens before anything is written."
        }
        @if is_window {
            p { "A rolling window takes only amounts to add or take away." }
        } @else {
            (ui::segments("How", choices))
        }
        (next.maybe("how", adds.then_some("add")).with("review", "1").form("stack", html! {
            @for (index, (name, old)) in correction.fields.iter().enumerate() {
                label.field {
                    span { @if adds { "Add to " } (text::name(name)) ", which is now " (text::score(old)) }
                    input name={ "v" (index) }
                    value=[(!adds).then_some(old)] placeholder=[adds.then_some("0, or such as -50")] autocomplete="off"
                    autofocus[index == 0];
                }
            }
            p.actions {
                button.button.primary { "Review" } a.button href=(scope.member(&correction.member)) { "Cancel" }
            }
        }))
    }
}

fn review(correction: &Correction, ranks: Option<(u64, u64)>, schema: &Schema) -> Markup {
    let spends = correction.adds && !correction.frozen && schema.fields.iter().any(|field| field.cap.is_some());
    html! {
        div.scroll { table.review {
            thead {
                tr { th { "Field" } th.end { "Now" } th.end { @if correction.adds { "Add" } @else { "Becomes" } } }
            }
            tbody { @for ((name, old), value) in correction.fields.iter().zip(&correction.values) {
                tr {
                    td.wrap { (text::name(name)) }
                    td.end.muted { (text::score(old)) } td.end.score { (text::score(value)) }
                }
            } }
        } }
        ul {
            li { "This changes the view " code { (text::name(&correction.view)) } " and no other." }
            @if correction.frozen { li { strong { "That view is frozen, so this changes a finished result." } } }
            @if let Some((before, after)) = ranks {
                li { "The member goes from rank " (text::count(before)) " to about rank " (text::count(after)) "." }
            }
            @if spends { li { "A gain in a capped field uses up that much of the member’s allowance." } }
            @if correction.adds { li { "The amounts go on top of whatever the member scores meanwhile." } }
            @else if schema.fades() { li { "What the member scores meanwhile in a changed field is overwritten." } }
            @else { li { "If the score changes before you confirm, nothing is written." } }
        }
    }
}
