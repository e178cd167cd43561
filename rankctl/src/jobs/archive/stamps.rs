//! Whether a frozen view is still the same one, and dropping it only if it is.

use std::collections::HashMap;

use anyhow::{Context, Result};
use redis::Value;

use crate::jobs::server;
use crate::{Board, Call};

const SCRIPT: &str = include_str!("stamp.lua");

/// A frozen view, over all shards.
pub struct View {
    pub name: String,
    pub members: u64,
    /// The members before a `TOP` cut.
    pub total: u64,
    /// `None` for a named snapshot.
    pub from: Option<String>,
    pub to: Option<String>,
}

/// What `stamp.lua` says of one shard's view. It changes whenever the view is replaced or amended.
#[derive(PartialEq)]
pub struct Stamp {
    text: String,
    revision: u64,
    pub members: u64,
    pub total: u64,
    from: Option<String>,
    to: Option<String>,
}

impl Stamp {
    fn parse(text: String) -> Option<Self> {
        let mut words = text.split(' ').skip(1);
        let mut number = || words.next()?.parse().ok();
        let (revision, members, total) = (number()?, number()?, number()?);
        let mut time = || words.next().filter(|time| !time.is_empty()).map(str::to_owned);
        Some(Self { revision, members, total, from: time(), to: time(), text })
    }

    /// Such a period has been dropped or never had a row, unless it has hidden ones.
    pub fn is_empty_period(&self) -> bool {
        self.text.starts_with("empty")
    }
}

/// By shard; `None` where the shard has no such view.
#[derive(PartialEq)]
pub struct Stamps(Vec<Option<Stamp>>);

impl Stamps {
    pub fn read(board: &Board, view: &str) -> Result<Self> {
        let calls: Vec<_> = board.keys().iter().map(|key| Call::script(SCRIPT, &[key], view).repeatable()).collect();
        let stamp = |reply: crate::Result<_>| {
            let (text,): (Option<String>,) = server::parse(reply?)?;
            text.map(|text| Stamp::parse(text).context("unexpected reply")).transpose()
        };
        board.client().pipeline(&calls).into_iter().map(stamp).collect::<Result<_>>().map(Self)
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&Stamp>> {
        self.0.iter().map(Option::as_ref)
    }

    pub fn is_amended(&self) -> bool {
        self.iter().flatten().any(|stamp| stamp.revision > 0)
    }

    /// Whether some shard has dropped the view since `earlier`.
    pub fn has_lost(&self, earlier: &Self) -> bool {
        self.iter().zip(earlier.iter()).any(|(now, then)| is_absent(now) && !is_absent(then))
    }

    pub fn describe(&self, name: &str) -> View {
        let stamps = || self.iter().flatten();
        View {
            name: name.to_owned(),
            members: stamps().map(|stamp| stamp.members).sum(),
            total: stamps().map(|stamp| stamp.total).sum(),
            from: stamps().find_map(|stamp| stamp.from.clone()),
            to: stamps().filter_map(|stamp| stamp.to.clone()).max(),
        }
    }

    /// Drops the view unless it has changed since these stamps, and tells whether it is gone.
    pub fn drop_view(&self, board: &Board, view: &str) -> Result<bool> {
        let keys: Vec<_> = board.keys().iter().map(String::as_str).collect();
        let texts: Vec<_> = self.iter().map(|stamp| stamp.map_or("", |stamp| &stamp.text)).collect();
        let call = |keys, texts: &[&str]| Call::script(SCRIPT, keys, (view, texts)).repeatable();
        let replies = match board.client().call(call(&keys, &texts)) {
            // No script can reach all the shards of a cluster. Each checks for itself as it drops, and a
            // look at all of them first keeps a changed view whole.
            Err(error) if server::spans_slots(&error) => {
                if Self::read(board, view)?.iter().zip(self.iter()).any(|(now, then)| now != then && !is_absent(now)) {
                    return Ok(false);
                }
                let calls = keys.chunks(1).zip(texts.chunks(1)).map(|(key, text)| call(key, text));
                board.client().pipeline(&calls.collect::<Vec<_>>())
            }
            reply => vec![reply],
        };
        let left =
            replies.into_iter().map(|reply| server::parse(reply?)).collect::<Result<Vec<Vec<Option<String>>>>>()?;
        Ok(left.iter().flatten().all(Option::is_none))
    }
}

fn is_absent(stamp: Option<&Stamp>) -> bool {
    stamp.is_none_or(Stamp::is_empty_period)
}

/// Which of these unlisted views are periods whose last row an amendment has removed.
pub fn emptied(board: &Board, mut views: Vec<String>) -> Result<Vec<String>> {
    let mut emptied = Vec::new();
    for key in board.keys() {
        let describe =
            |view: &String| Call::new(key, redis::cmd("RANK.VIEWS").arg(key).arg("VIEW").arg(view)).repeatable();
        for asked in std::mem::take(&mut views).chunks(1000) {
            for (view, reply) in
                asked.iter().zip(board.client().pipeline(&asked.iter().map(describe).collect::<Vec<_>>()))
            {
                // A view that is no longer kept.
                if matches!(reply, Err(crate::Error::Server(_))) {
                    continue;
                }
                let described: Vec<HashMap<String, Value>> = server::parse(reply?)?;
                let amended = described.iter().any(|view| matches!(view.get("revision"), Some(Value::Int(1..))));
                if amended { &mut emptied } else { &mut views }.push(view.clone());
            }
        }
    }
    Ok(emptied)
}
