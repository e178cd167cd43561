//! `RANK.FEED`: its events, each as the single command.

use testkit::Value;

use super::Answer;
use super::Refusal::Error;
use super::args::count;
use super::board::Board;
use crate::expect::{Expect, NIL, is, map};

impl Board {
    pub fn position(&self, source: &str) -> String {
        self.sources.get(source).map_or("0", String::as_str).into()
    }

    pub fn feed(&mut self, words: &[String], stamp: &mut i64) -> Answer<Expect> {
        let (source, words) = words.split_at(if words[0] == "SOURCE" { 4 } else { 0 });
        let (mut events, mut rest) = (Vec::new(), &words[1..]);
        while let Some((length, after)) = rest.split_first() {
            let event;
            (event, rest) = after.split_at_checked(length.parse().map_err(|_| Error)?).ok_or(Error)?;
            events.push(event);
        }
        if events.len() != count(&words[0]) || (!events.is_empty() && !source.is_empty() && source[2] == source[3]) {
            return Err(Error);
        }
        let is_next = source.is_empty() || self.position(&source[1]) == source[2];
        let (mut board, mut written, mut others) = (self.clone(), 0, Vec::new());
        for (index, event) in events.into_iter().enumerate().filter(|_| is_next) {
            let (status, missed) = board.event(event, stamp)?;
            written += usize::from(status == "applied" || status == "capped");
            if status != "applied" || missed.is_some() {
                let error = if status == "error" { Expect::Any } else { NIL };
                let missed = missed.map_or(NIL, Expect::Is);
                others.push(map([("index", is(index)), ("status", is(status)), ("missed", missed), ("error", error)]));
            }
        }
        if is_next && let [_, name, _, to] = source {
            board.sources.insert(name.clone(), to.clone());
            board.sources.retain(|_, position| position != "0");
        }
        *self = board;
        Ok(map([
            ("status", is(if is_next { "applied" } else { "mismatch" })),
            ("position", is(source.get(1).map(|name| self.position(name)))),
            ("written", is(written)),
            ("others", Expect::List(others)),
        ]))
    }

    /// The event's status, and the periods that it missed.
    fn event(&mut self, words: &[String], stamp: &mut i64) -> Answer<(Value, Option<Value>)> {
        let is_known = ["INCR", "SET", "REM"].contains(&words[0].as_str());
        let outcome = if is_known { self.run(&words[0], &words[1..], stamp) } else { Err(Error) };
        match outcome.map(|outcome| outcome.0) {
            Ok(Expect::Map(entries)) => {
                let value = |name: &str| match entries.iter().find(|entry| entry.0 == name) {
                    Some((_, Expect::Is(value))) if !value.is_null() => Some(value.clone()),
                    _ => None,
                };
                Ok((value("status").unwrap(), value("missed")))
            }
            Ok(removed) => {
                Ok((if matches!(removed, Expect::Is(n) if n == 1) { "applied" } else { "skipped" }.into(), None))
            }
            Err(Error) => Ok(("error".into(), None)),
            Err(other) => Err(other),
        }
    }
}
