//! The changes that have been offered, and the log of those that were confirmed.

use super::Change;
use crate::cli::{print, secrets};
use crate::jobs::server;
use crate::web::console::address::Address;
use crate::web::console::trouble::{Result, Trouble};
use crate::web::console::ui::text;
use crate::web::console::watch::lock;
use maud::{Markup, html};
use rankboard_client::Board;
use serde_json::Value;
use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::watch;

const TICKET_LASTS: Duration = Duration::from_secs(15 * 60);
const MAX_TICKETS: usize = 1_000;
const MAX_RECORDS: usize = 200;

pub(super) struct Ticket {
    pub board: Board,
    pub change: Change,
    pub back: Address,
}

#[derive(Clone)]
pub(super) struct Record {
    id: String,
    pub time: String,
    pub action: &'static str,
    pub board: String,
    pub back: Address,
    pub reason: String,
    /// `done`, `refused`, `partial` or `unknown`.
    pub result: &'static str,
    pub sentence: String,
}

/// Both lists have the newest first.
#[derive(Default)]
pub struct Ledger {
    tickets: Mutex<VecDeque<(String, Instant, Ticket)>>,
    records: Mutex<VecDeque<Record>>,
    /// Each change that is under way holds a receiver until it is logged.
    pub(super) closing: watch::Sender<bool>,
}

impl Ledger {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Gives up the changes that the server has not answered, and waits until they are logged.
    pub async fn close(&self) {
        self.closing.send_replace(true);
        self.closing.closed().await;
    }

    pub(super) fn offer(&self, ticket: Ticket) -> String {
        let (id, mut tickets) = (server::token(), lock(&self.tickets));
        tickets.truncate(MAX_TICKETS - 1);
        tickets.push_front((id.clone(), Instant::now(), ticket));
        id
    }

    pub(super) fn redeem(&self, id: &str) -> Option<Ticket> {
        let mut tickets = lock(&self.tickets);
        let place = tickets.iter().position(|(own, offered, _)| own == id && offered.elapsed() < TICKET_LASTS)?;
        tickets.remove(place).map(|(.., ticket)| ticket)
    }

    /// Writes a line of JSON to standard error, and gives what [`notice`](Self::notice) finds it by.
    pub(super) fn record(&self, ticket: &Ticket, reason: String, outcome: &Result<String>) -> String {
        let (result, sentence) = match outcome {
            Ok(sentence) => ("done", sentence.clone()),
            Err(Trouble::Unsure(error)) => ("unknown", secrets::hide(&error.to_string())),
            Err(Trouble::Server(error)) => ("refused", secrets::hide(&error.to_string())),
            Err(Trouble::Conflict(why)) => ("refused", why.clone()),
            Err(Trouble::Partial(why)) => ("partial", why.clone()),
            Err(_) => ("refused", String::new()),
        };
        let ((action, particulars), time) = (ticket.change.facts(), format!("{:.3}", jiff::Timestamp::now()));
        let board = ticket.board.name().to_owned();
        let head =
            [("time", &time[..]), ("action", action), ("board", &board)].map(|(name, text)| (name, Value::from(text)));
        let tail = [("reason", &reason[..]), ("result", result), ("detail", &sentence)]
            .map(|(name, text)| (name, Value::from(text)));
        let line = print::object(
            head.into_iter().chain(particulars).chain(tail).map(|(name, value)| (name, print::json(&value))),
        );
        // With standard error closed, the log's page still has it.
        let _ = std::io::stderr().write_all((line + "\n").as_bytes());

        let (id, mut records) = (server::token()[..8].to_owned(), lock(&self.records));
        records.truncate(MAX_RECORDS - 1);
        records.push_front(Record {
            id: id.clone(),
            time,
            action,
            board,
            back: ticket.back.clone(),
            reason,
            result,
            sentence,
        });
        id
    }

    pub(super) fn latest(&self) -> Vec<Record> {
        lock(&self.records).iter().cloned().collect()
    }

    /// What to tell whoever has just made a change.
    pub fn notice(&self, id: &[u8]) -> Option<Markup> {
        let sentence = lock(&self.records).iter().find(|record| record.id.as_bytes() == id)?.sentence.clone();
        Some(html! { p.notice.good role="status" { (text::name(sentence)) } })
    }
}
