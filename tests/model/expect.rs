//! What the model expects of a reply, and the judge that compares the two.

use std::collections::{BTreeMap, HashMap};

use testkit::{Value, error_of};

use crate::command::to_bytes;
use crate::naive::Place;
use crate::timeline::{in_window, parse_rfc3339, rfc3339, tick_of};

#[derive(Clone, Debug)]
pub enum Expect {
    Is(Value),
    /// Anything but an error.
    Any,
    /// An error that begins with this word.
    Error(&'static str),
    Between(i64, i64),
    /// A float whose spelling is left open.
    Float(f64),
    /// A tie time. One from the server's clock is known only by its window, and must never change.
    Time(i64),
    Position(Box<Place>),
    /// The number of this change to a board's frozen views. It never changes, and is above those of the earlier ones.
    Revision(i64, Vec<i64>),
    List(Vec<Expect>),
    /// A map with at least these names. One that is missing counts as nil.
    Map(Vec<(String, Expect)>),
    /// So many of these, each at most once, in any order.
    Drawn(usize, Vec<Expect>),
    Json(Box<Expect>),
}

pub const NIL: Expect = Expect::Is(Value::Null);

pub fn is(value: impl Into<Value>) -> Expect {
    Expect::Is(value.into())
}

pub fn map<const N: usize>(entries: [(&str, Expect); N]) -> Expect {
    Expect::Map(entries.map(|(name, value)| (name.to_owned(), value)).into())
}

pub fn unordered(items: Vec<Expect>) -> Expect {
    Expect::Drawn(items.len(), items)
}

/// Remembers what only the server can know, and holds it to that.
#[derive(Default)]
pub struct Judge {
    times: HashMap<i64, i64>,
    revisions: HashMap<i64, i64>,
    positions: HashMap<String, BTreeMap<String, Place>>,
    /// Positions not yet passed on to the model.
    pub learned: Vec<(String, Place)>,
}

impl Judge {
    /// On a mismatch, describes the innermost part that differs.
    pub fn compare(&mut self, expect: &Expect, got: &Value) -> Result<(), String> {
        if self.fits(expect, got) {
            return Ok(());
        }
        let within = |place: String| move |inner| format!("{place:.300}\n{inner}");
        match (expect, got) {
            (Expect::List(items), Value::Array(values)) => {
                for (at, (item, value)) in items.iter().zip(values).enumerate() {
                    self.compare(item, value).map_err(within(format!("at [{at}]: {value}")))?;
                }
            }
            (Expect::Map(entries), _) if error_of(got).is_none() => {
                for (name, item) in entries {
                    let value = entry(got, name).unwrap_or(&Value::Null);
                    self.compare(item, value).map_err(within(format!("at {name} of {got}")))?;
                }
            }
            (Expect::Json(inner), _) => {
                if let Some(parsed) = json(got) {
                    self.compare(inner, &parsed)?;
                }
            }
            _ => {}
        }
        Err(format!("expected {:.900}\n     got {:.900}", format!("{expect:?}"), got.to_string()))
    }

    fn fits(&mut self, expect: &Expect, got: &Value) -> bool {
        if let Some(error) = error_of(got) {
            return matches!(expect, Expect::Error(word) if error.starts_with(word));
        }
        match (expect, got) {
            (Expect::Is(value), _) => value == got,
            (Expect::Any, _) => true,
            (Expect::Between(low, high), _) => got.as_i64().is_some_and(|n| (*low..=*high).contains(&n)),
            (Expect::Float(value), Value::String(text)) => text.parse() == Ok(*value),
            (Expect::Time(time), Value::String(text)) => self.time_fits(*time, text),
            (Expect::Position(place), Value::String(token)) => self.position_fits(place, token),
            (Expect::Revision(change, earlier), _) => got.as_i64().is_some_and(|real| {
                let floor = earlier.iter().filter_map(|change| self.revisions.get(change)).max();
                real > *floor.unwrap_or(&0) && *self.revisions.entry(*change).or_insert(real) == real
            }),
            (Expect::List(items), Value::Array(values)) => {
                items.len() == values.len() && items.iter().zip(values).all(|(i, v)| self.fits(i, v))
            }
            (Expect::Map(entries), Value::Array(_) | Value::Object(_)) => {
                entries.iter().all(|(name, item)| self.fits(item, entry(got, name).unwrap_or(&Value::Null)))
            }
            (Expect::Drawn(count, items), Value::Array(values)) => {
                let mut left: Vec<_> = items.iter().collect();
                values.len() == *count
                    && values.iter().all(|value| {
                        let found = left.iter().position(|item| self.fits(item, value));
                        found.map(|at| left.swap_remove(at)).is_some()
                    })
            }
            (Expect::Json(inner), _) => json(got).is_some_and(|parsed| self.fits(inner, &parsed)),
            _ => false,
        }
    }

    fn time_fits(&mut self, time: i64, text: &str) -> bool {
        let Some(real) = parse_rfc3339(text).filter(|real| rfc3339(*real) == text) else {
            return false;
        };
        if !in_window(time) {
            return real == time;
        }
        in_window(real) && tick_of(real) == tick_of(time) && *self.times.entry(time).or_insert(real) == real
    }

    /// Tokens are opaque, but must be printable and sort as their places do.
    fn position_fits(&mut self, place: &Place, token: &str) -> bool {
        let known = self.positions.entry(place.order.signature()).or_default();
        if let Some(same) = known.get(token) {
            return same.compare(place).is_eq();
        }
        let token = token.to_owned();
        let before = known.range(..token.clone()).next_back();
        let after = known.range(token.clone()..).next();
        let fits = token.bytes().all(|byte| byte.is_ascii_graphic())
            && before.is_none_or(|(_, other)| other.compare(place).is_lt())
            && after.is_none_or(|(_, other)| other.compare(place).is_gt());
        if fits {
            known.insert(token.clone(), place.clone());
            self.learned.push((token, place.clone()));
        }
        fits
    }
}

/// Looks a name up in a RESP3 map or in RESP2's flat array.
fn entry<'a>(map: &'a Value, name: &str) -> Option<&'a Value> {
    match map {
        Value::Array(flat) => flat.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| &pair[1]),
        _ => map.get(name),
    }
}

/// Parses a JSON reply, in which `<` must be escaped.
pub fn json(reply: &Value) -> Option<Value> {
    let text = reply.as_str().filter(|text| !text.contains('<'))?;
    serde_json::from_slice(&to_bytes(text)).ok()
}
