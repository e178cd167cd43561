//! The commands done the plainest way: maps, whole copies, and a sort for every question.
//!
//! It shares no code with the module. It takes well-formed commands only, though their values may
//! be wrong for the board.

mod alerts;
mod args;
mod board;
mod calendar;
mod feed;
mod formula;
mod frozen;
mod history;
mod number;
mod order;
mod ranking;
mod read;
mod removal;
mod rename;
mod rows;
mod settings;
mod totals;
mod window;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use args::{Args, count, counted};
pub use board::Board;
pub use board::ViewId;
pub use calendar::Unit;
pub use number::{Kind, Number};
pub use order::Place;
use order::{Entry, TieBreak};
pub use settings::{Settings, Ties};
use write::Write;

use self::Refusal::{Error, Unspecified, WrongType};
use crate::command::Command;
use crate::expect::{Expect, is};
use crate::timeline::LEAP;

#[derive(Debug)]
pub enum Refusal {
    Error,
    WrongType,
    /// More than one answer would be right, so the command is not sent.
    Unspecified,
}

type Answer<T> = Result<T, Refusal>;

/// A server's keys and its clock.
#[derive(Clone, Default)]
pub struct Model {
    pub boards: BTreeMap<String, Board>,
    pub now: i64,
    /// The latest time taken from the clock. It also numbers the changes to frozen views.
    stamp: i64,
    /// How things stood before the clock last leapt.
    before_leap: Option<Box<Model>>,
    /// The positions that the server has handed out, oldest first.
    pub positions: Vec<(String, Place)>,
}

impl Board {
    pub fn is_sorted_set(&self) -> bool {
        self.settings.order.tie_break == TieBreak::SortedSet
    }
}

impl Model {
    /// Carries a command out. `None` means that it did nothing, and must not be sent.
    pub fn apply(&mut self, command: &Command) -> Option<Expect> {
        let words = &command.0[1..];
        let answer = match command.name().strip_prefix("RANK.") {
            Some("DEBUG") => self.debug(&words[0], &words[1]),
            Some(
                name @ ("GET" | "TOP" | "NEAR" | "PAGE" | "AMONG" | "BYSCORE" | "SAMPLE" | "SCAN" | "COUNT" | "PLACE"
                | "TOPSHARDS" | "NEARSHARDS"),
            ) => self.read(name, words),
            Some("RENAME") if words[1] == words[2] => Ok(Expect::Error("")),
            // A batch's framing is checked before its key.
            Some("FEED") if self.boards.get(&words[0]).is_some_and(Board::is_sorted_set) => Ok(Expect::Error("")),
            Some(_) if self.boards.get(&words[0]).is_some_and(Board::is_sorted_set) => Err(WrongType),
            Some(name) => self.on_board(name, &words[0], &words[1..]),
            None => self.built_in(command.name(), words),
        };
        match answer {
            Ok(reply) => Some(reply),
            Err(Error) => Some(Expect::Error("ERR")),
            Err(WrongType) => Some(Expect::Error("WRONGTYPE")),
            Err(Unspecified) => None,
        }
    }

    /// Whether a change of formula is under way. Outside a `MULTI` only a move of the clock may then follow.
    pub fn is_rebuilding(&self) -> bool {
        self.boards.values().any(|board| board.settings.next.is_some())
    }

    fn debug(&mut self, subcommand: &str, argument: &str) -> Answer<Expect> {
        if subcommand == "CLOCK" {
            self.set_clock(count(argument) as i64 * 1000)?;
        } else if self.boards.get(argument).is_none_or(Board::is_sorted_set) {
            return Err(Unspecified);
        }
        Ok(is("OK"))
    }

    /// The clock may go back only to where it leapt from, with no write in between.
    fn set_clock(&mut self, time: i64) -> Answer<()> {
        self.boards.values_mut().for_each(Board::finish_rebuild);
        if time < self.now {
            let before = self.before_leap.take_if(|before| before.now == time).ok_or(Unspecified)?;
            (self.boards, self.stamp) = (before.boards, before.stamp);
            self.boards.values_mut().for_each(|board| board.outlive_leap(self.now));
        } else if time > self.now {
            if time - self.now > LEAP {
                self.before_leap = Some(Box::new(Self { before_leap: None, ..self.clone() }));
            }
            self.boards.values_mut().for_each(|board| board.advance(time));
            self.stamp = time;
        }
        self.now = time;
        Ok(())
    }

    fn built_in(&mut self, name: &str, words: &[String]) -> Answer<Expect> {
        Ok(match name {
            "DEL" | "UNLINK" => is(u8::from(self.boards.remove(&words[0]).is_some())),
            "EXISTS" => is(u8::from(self.boards.contains_key(&words[0]))),
            "COPY" | "RENAME" => {
                let board = self.boards.get(&words[0]).filter(|_| words[0] != words[1]).ok_or(Unspecified)?;
                self.boards.insert(words[1].clone(), board.clone());
                if name == "RENAME" {
                    self.boards.remove(&words[0]);
                }
                Expect::Any
            }
            "ZADD" if self.boards.get(&words[0]).is_some_and(|key| !key.is_sorted_set()) => {
                return Err(WrongType);
            }
            "ZADD" => {
                let fresh = Board::new(Settings::sorted_set(), self.now);
                let set = self.boards.entry(words[0].clone()).or_insert(fresh).scores_mut(&ViewId::All);
                for pair in words[1..].chunks(2) {
                    set.insert(
                        pair[1].clone(),
                        Entry { score: vec![Kind::Float.parse(&pair[0]).unwrap()], ..Entry::default() },
                    );
                }
                Expect::Any
            }
            // Reloads, and scripts that dump and restore a key: they must change nothing.
            "DEBUG" | "EVAL" => Expect::Any,
            _ => panic!("the model lacks {name}"),
        })
    }

    fn on_board(&mut self, name: &str, key: &str, words: &[String]) -> Answer<Expect> {
        match self.boards.get_mut(key) {
            _ if name == "CREATE" => self.create(key, &Args::new(words)),
            Some(board) => Ok(board.run(name, words, &mut self.stamp)?.0),
            None => self.on_missing_key(name, key, words),
        }
    }

    fn on_missing_key(&mut self, name: &str, key: &str, words: &[String]) -> Answer<Expect> {
        let mut board = Board::new(Settings::plain(), self.now);
        let (reply, creates) = match name {
            _ if words.iter().any(|word| word.eq_ignore_ascii_case("NOMKBOARD")) => return Err(Error),
            "ALTER" | "INFO" | "HIDE" | "SNAPSHOT" | "FEED" | "SOURCE" => return Err(Error),
            "UNHIDE" => return Err(Unspecified),
            "VIEWS" if !words.is_empty() => return Err(Unspecified),
            "DROP" | "TRIM" | "MREM" | "PURGE" => (is(0), false),
            // Options that no plain board takes may or may not trouble a removal from nothing.
            "REM" => board.run(name, words, &mut self.stamp).map_err(|_| Unspecified)?,
            _ => board.run(name, words, &mut self.stamp)?,
        };
        if creates {
            self.boards.insert(key.into(), board);
        }
        Ok(reply)
    }

    fn create(&mut self, key: &str, args: &Args) -> Answer<Expect> {
        let settings = Settings::create(args)?;
        match self.boards.get(key) {
            None => drop(self.boards.insert(key.into(), Board::new(settings, self.now))),
            Some(board) if args.has("IFNOTEXISTS") && board.settings.same_kind(&settings) => {}
            Some(_) => return Err(Error),
        }
        Ok(is("OK"))
    }
}

impl Board {
    /// The reply, and whether the command would make a missing key.
    fn run(&mut self, name: &str, words: &[String], stamp: &mut i64) -> Answer<(Expect, bool)> {
        *stamp += 1;
        match name {
            "INCR" | "SET" => {
                let args = &Args::new(&words[1..]);
                self.write(&Write {
                    increment: name == "INCR",
                    member: &words[0],
                    values: args.plain,
                    args,
                    stamp: *stamp,
                })
            }
            "MINCR" | "MSET" => {
                let mut copy = self.clone();
                let written = copy.write_batch(name == "MINCR", words, stamp)?;
                *self = copy;
                Ok((is(written), written > 0))
            }
            "REM" => {
                let args = Args::new(&words[1..]);
                let outcome = self.rem(&words[0], &args, *stamp)?;
                Ok((is(u8::from(outcome == Some(true))), outcome.is_some() && args.has("VERSION")))
            }
            "FEED" => Ok((self.feed(words, stamp)?, false)),
            _ => Ok((self.manage(name, words, *stamp)?, false)),
        }
    }

    fn manage(&mut self, name: &str, words: &[String], stamp: i64) -> Answer<Expect> {
        let options = || Args::new(&words[1..]);
        Ok(match name {
            "MREM" => {
                let (members, options) = counted(words, 1).unwrap();
                let (args, mut copy) = (Args::new(options), self.clone());
                let distinct: BTreeSet<_> = members.iter().collect();
                let outcomes: Answer<Vec<_>> = distinct.iter().map(|member| copy.rem(member, &args, stamp)).collect();
                let removed = outcomes?.into_iter().filter(|outcome| *outcome == Some(true)).count();
                *self = copy;
                is(removed)
            }
            "ALTER" => {
                self.alter(&Args::new(words))?;
                is("OK")
            }
            "TRIM" if self.settings.has_totals() => return Err(Error),
            "TRIM" => match self.resolve_open(options().text("VIEW"))? {
                ViewId::Window(_) => return Err(Error),
                view => is(self.trim(&view, count(&words[0]))),
            },
            "PURGE" => self.purge(&words[0], stamp),
            "HIDE" | "UNHIDE" => is(u8::from(self.hide(&words[0], name == "HIDE", &options(), stamp)?)),
            "RENAME" => is(u8::from(self.rename(&words[0], &words[1], &Args::new(&words[2..]), stamp)?)),
            "SNAPSHOT" => self.snapshot(&words[0], &options(), stamp)?,
            "DROP" => self.drop_view(&words[0])?,
            "INFO" => self.settings.info(self.standings().len(), &self.sources),
            "SOURCE" => is(self.position(&words[0])),
            "VIEWS" => self.describe_views(Args::new(words).text("VIEW"))?,
            "HISTORY" => self.history(&words[0], &options()),
            _ => panic!("the model lacks RANK.{name}"),
        })
    }
}
