//! Reading RESP2 replies.

use crate::{Error, Result};
use redis::{FromRedisValue, Value};

/// Turns an error reply into an error.
pub fn checked(value: Value) -> Result<Value> {
    match value {
        Value::ServerError(error) => Err(error.into()),
        value => Ok(value),
    }
}

pub fn parse<T: FromRedisValue>(value: Value) -> Result<T> {
    T::from_redis_value(checked(value)?).map_err(|error| Error::Reply(error.to_string()))
}

pub fn list(value: Value) -> Result<Vec<Value>> {
    match checked(value)? {
        Value::Array(items) => Ok(items),
        other => Err(Error::Reply(format!("{other:?} is not an array"))),
    }
}

pub fn list_of<T>(value: Value, item: impl FnMut(Value) -> Result<T>) -> Result<Vec<T>> {
    list(value)?.into_iter().map(item).collect()
}

pub fn optional<T>(value: Value, read: impl FnOnce(Value) -> Result<T>) -> Result<Option<T>> {
    match value {
        Value::Nil => Ok(None),
        value => read(value).map(Some),
    }
}

/// Names are bytes to the server, and one that is not UTF-8 must not make a board unreadable.
pub fn text(value: Value) -> Result<String> {
    let Value::BulkString(bytes) = value else {
        return parse(value);
    };
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// A score is one string or an array of them; nil gives no values, and a nil among them is empty.
pub fn score(value: Value) -> Result<Vec<String>> {
    match value {
        Value::Nil => Ok(Vec::new()),
        Value::Array(_) => list_of(value, |item| Ok(optional(item, text)?.unwrap_or_default())),
        value => Ok(vec![text(value)?]),
    }
}

/// An array whose items are taken in order.
pub struct Items(std::vec::IntoIter<Value>);

impl Items {
    pub fn new(value: Value) -> Result<Self> {
        Ok(Self(list(value)?.into_iter()))
    }

    pub fn take(&mut self) -> Result<Value> {
        checked(self.0.next().ok_or_else(too_short)?)
    }

    /// Whether one of the items left is an error whose text begins so.
    pub fn has_error(&self, start: &str) -> bool {
        let says = |item: &Value| matches!(item, Value::ServerError(error) if error.details().is_some_and(|text| text.starts_with(start)));
        self.0.as_slice().iter().any(says)
    }

    pub fn take_last(&mut self) -> Result<Value> {
        checked(self.0.next_back().ok_or_else(too_short)?)
    }
}

fn too_short() -> Error {
    Error::Reply("an array is too short".into())
}

/// A flat array of names and values. Unknown names are ignored: later modules may add some.
pub struct Map(Vec<Value>);

impl Map {
    pub fn new(value: Value) -> Result<Self> {
        list(value).map(Self)
    }

    /// The value under `name`, or nil.
    pub fn take(&mut self, name: &str) -> Value {
        let named = |value: &Value| match value {
            Value::BulkString(bytes) => bytes == name.as_bytes(),
            Value::SimpleString(text) => text == name,
            _ => false,
        };
        self.0.chunks_exact_mut(2).find(|pair| named(&pair[0])).map_or(Value::Nil, |pair| std::mem::take(&mut pair[1]))
    }

    pub fn get<T: FromRedisValue>(&mut self, name: &str) -> Result<T> {
        parse(self.take(name))
    }
}
