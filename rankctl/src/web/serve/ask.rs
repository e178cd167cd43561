//! What a request asks for, checked against the limits. Equal asks share a page.

use super::problem::{Problem, Result};
use crate::Ties;
use crate::cli::cell::quoted;
use crate::jobs::server::TEMPORARY;
use percent_encoding::percent_decode_str;
use std::borrow::Cow;

const MAX_COUNT: u64 = 1_000;
const MAX_NEIGHBOURS: u64 = 100;
const MAX_OFFSET: u64 = 1_000_000_000;
/// The module's limits on a name, and on a member or a group's value.
const MAX_NAME: usize = 256;
const MAX_MEMBER: usize = 4_096;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Ask {
    pub board: String,
    pub what: What,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum What {
    Rows(Window, Scope),
    History { member: Vec<u8>, pattern: Option<String> },
    Views,
}

/// Which rows of a ranking.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Window {
    Top { offset: u64, count: u64 },
    Near { member: Vec<u8>, above: u64, below: u64 },
}

/// Which ranking.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    pub view: Option<String>,
    pub group: Option<(String, Vec<u8>)>,
    pub by: Option<String>,
    pub since: Option<String>,
    pub ties: Option<Ties>,
}

impl Ask {
    /// The member whom it is about, if it is about one.
    pub fn member(&self) -> Option<&[u8]> {
        match &self.what {
            What::Rows(Window::Near { member, .. }, _) | What::History { member, .. } => Some(member),
            _ => None,
        }
    }

    /// The bytes that it holds, roughly and at most.
    pub fn size(&self) -> usize {
        let value = match &self.what {
            What::Rows(_, Scope { group: Some((_, value)), .. }) => value.len(),
            _ => 0,
        };
        size_of::<Self>() + 4 * MAX_NAME + self.board.len() + self.member().map_or(0, <[u8]>::len) + value
    }
}

/// A query string, from which each parameter is taken once. An empty value counts as none.
pub struct Parameters<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Parameters<'a> {
    pub fn new(query: Option<&'a str>) -> Self {
        let pairs = query.unwrap_or_default().split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        // Libraries add `_` to get past caches.
        Self(pairs.filter(|(name, _)| !["", "_"].contains(name)).collect())
    }

    pub fn top(&mut self, ties: Option<Ties>) -> Result<What> {
        let count = self.number("count", MAX_COUNT)?.unwrap_or(10);
        let offset = self.number("offset", MAX_OFFSET)?.unwrap_or(0);
        Ok(What::Rows(Window::Top { offset, count }, self.scope(ties)?))
    }

    pub fn near(&mut self, segment: &str, ties: Option<Ties>) -> Result<What> {
        let member = self.member(segment)?;
        let above = self.number("above", MAX_NEIGHBOURS)?.unwrap_or(3);
        let below = self.number("below", MAX_NEIGHBOURS)?.unwrap_or(above);
        Ok(What::Rows(Window::Near { member, above, below }, self.scope(ties)?))
    }

    pub fn history(&mut self, segment: &str) -> Result<What> {
        Ok(What::History { member: self.member(segment)?, pattern: self.text("match")? })
    }

    /// Refuses whatever was not taken, since a misspelt option would give another ranking without a word.
    pub fn finish(self) -> Result<()> {
        self.0.first().map_or(Ok(()), |(name, _)| bad(format!("{} is not a parameter of this route", quoted(name))))
    }

    /// No path can carry an empty member, or `.` or `..` past a browser. So `member` takes the segment's place.
    fn member(&mut self, segment: &str) -> Result<Vec<u8>> {
        let member = self.take("member")?.map_or_else(|| percent_decode_str(segment).collect(), decode);
        if member.len() > MAX_MEMBER { bad(format!("a member has at most {MAX_MEMBER} bytes")) } else { Ok(member) }
    }

    fn scope(&mut self, default_ties: Option<Ties>) -> Result<Scope> {
        let ties =
            self.text("ties")?.map(|word| word.parse().or_else(|why| bad(format!("ties: {why}")))).transpose()?;
        let (view, since, group, by) = (self.view("view")?, self.view("since")?, self.group()?, self.text("by")?);
        if group.is_some() && by.is_some() {
            return bad("by ranks groups, and cannot be used with in".into());
        }
        // Groups have no dense ranks, and the module reads a dense board's as shared.
        let default_ties = default_ties.map(|ties| if by.is_some() { ties.min(Ties::Shared) } else { ties });
        Ok(Scope { view, group, by, since, ties: ties.or(default_ties) })
    }

    fn view(&mut self, name: &str) -> Result<Option<String>> {
        match self.text(name)? {
            Some(view) if view.starts_with(TEMPORARY) => bad(format!("the board has no snapshot {}", quoted(view))),
            view => Ok(view),
        }
    }

    fn group(&mut self) -> Result<Option<(String, Vec<u8>)>> {
        let Some(text) = self.bytes("in")? else { return Ok(None) };
        let mut parts = text.splitn(2, |&byte| byte == b':');
        match (parts.next().map(str::from_utf8), parts.next()) {
            (Some(Ok(group)), Some(value)) if !group.is_empty() && !value.is_empty() => {
                if group.len() > MAX_NAME || value.len() > MAX_MEMBER {
                    return bad(format!("in takes a group of at most {MAX_NAME} bytes, and a value of {MAX_MEMBER}"));
                }
                Ok(Some((group.into(), value.into())))
            }
            _ => bad(format!("in must be a group and its value, such as city:oslo, not {}", quoted(&text))),
        }
    }

    pub fn number(&mut self, name: &str, most: u64) -> Result<Option<u64>> {
        let Some(text) = self.take(name)?.filter(|text| !text.is_empty()) else { return Ok(None) };
        match text.parse() {
            Ok(number) if number <= most => Ok(Some(number)),
            _ => bad(format!("{name} must be a whole number from 0 to {most}, not {}", quoted(decode(text)))),
        }
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>> {
        match self.bytes(name)?.map(String::from_utf8).transpose() {
            Ok(text) if text.as_ref().is_none_or(|text| text.len() <= MAX_NAME) => Ok(text),
            _ => bad(format!("{name} must be UTF-8 of at most {MAX_NAME} bytes")),
        }
    }

    fn bytes(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.take(name)?.filter(|value| !value.is_empty()).map(decode))
    }

    fn take(&mut self, name: &str) -> Result<Option<&'a str>> {
        let mut given = self.0.extract_if(.., |(own, _)| *own == name);
        match (given.next(), given.next()) {
            (_, Some(_)) => bad(format!("{name} is given twice")),
            (first, None) => Ok(first.map(|(_, value)| value)),
        }
    }
}

/// The usual parsers of forms would replace the bytes of a value that is not UTF-8.
fn decode(value: &str) -> Vec<u8> {
    Cow::from(percent_decode_str(&value.replace('+', " "))).into_owned()
}

fn bad<T>(why: String) -> Result<T> {
    Err(Problem::Bad(why))
}
