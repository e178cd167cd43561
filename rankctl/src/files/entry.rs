//! A row of a file or a query, checked against a board and turned into a write.

use std::borrow::Cow;
use std::fmt::Display;

use anyhow::{Error, Result};
use jiff::Timestamp;
use redis::Cmd;
use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::definition::Definition;
use super::input::date::Dates;
use super::input::number::Mark;
use crate::cli::cell::quoted;

const MAX_NAME_BYTES: usize = 4 << 10;
const MAX_META_BYTES: usize = 64 << 10;

/// A row whose cells can be read, and blamed.
pub trait Source {
    /// The bytes that a cell stands for, unless it is blank.
    fn bytes(&self, column: usize) -> Result<Option<Cow<'_, [u8]>>>;
    /// A cell that holds a number or a time; empty if it is blank.
    fn value(&self, column: usize) -> Result<Cow<'_, str>>;
    fn error(&self, column: usize, problem: impl Display) -> Error;
}

#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    pub member: Vec<u8>,
    /// One for each field that has a column, as the field stores it.
    pub values: Vec<String>,
    pub groups: Vec<(String, Vec<u8>)>,
    pub meta: Option<Vec<u8>>,
    /// In Unix microseconds.
    pub time: Option<i64>,
}

impl Entry {
    /// `VERB key member values` and the options for what else it carries. `fields` names the
    /// values where they are not the board's fields from the first on.
    pub fn command(&self, verb: &str, key: &str, fields: Option<&[String]>) -> Result<Cmd> {
        let mut command = redis::cmd(verb);
        self.arguments(command.arg(key), fields)?;
        Ok(command)
    }

    /// The words of [`Self::command`] from the member on.
    pub fn arguments(&self, command: &mut Cmd, fields: Option<&[String]>) -> Result<()> {
        command.arg(&self.member);
        match fields {
            Some(fields) => {
                command.arg("FIELDS").arg(fields.len()).arg(fields.iter().zip(&self.values).collect::<Vec<_>>())
            }
            None => command.arg(&self.values),
        };
        for (group, value) in &self.groups {
            command.arg("IN").arg(group).arg(value);
        }
        if let Some(meta) = &self.meta {
            command.arg("META").arg(meta);
        }
        if let Some(time) = self.time {
            command.arg("AT").arg(Timestamp::from_microsecond(time)?.to_string());
        }
        Ok(())
    }
}

pub struct Reader {
    pub board: Definition,
    pub columns: Columns,
    pub mark: Mark,
    pub dates: Dates,
    /// The value of a group for every row, from `--in`.
    pub within: Option<(String, String)>,
}

impl Reader {
    /// The names of the fields that have a column, unless all do.
    pub fn partial_fields(&self) -> Option<Vec<String>> {
        let names = self.columns.fields.iter().map(|(name, _)| name.clone());
        (names.len() < self.board.inputs().count()).then(|| names.collect())
    }

    pub fn read(&self, row: &impl Source) -> Result<Entry> {
        let Columns { member, fields, groups, meta, time, .. } = &self.columns;
        let limited = |column: usize, limit: usize| match row.bytes(column)? {
            Some(bytes) if bytes.len() > limit => {
                Err(row.error(column, format_args!("is longer than {} KiB", limit >> 10)))
            }
            bytes => Ok(bytes.map(Cow::into_owned)),
        };
        let mut entry = Entry {
            member: limited(*member, MAX_NAME_BYTES)?.ok_or_else(|| row.error(*member, "the member is missing"))?,
            meta: meta.map(|column| limited(column, MAX_META_BYTES)).transpose()?.flatten(),
            time: time.map(|column| self.time(row, column)).transpose()?.flatten(),
            values: Vec::with_capacity(fields.len()),
            groups: Vec::new(),
        };
        for field in self.board.inputs() {
            if let Some(&(_, column)) = fields.iter().find(|(name, _)| *name == field.name) {
                let value = field.fit(&row.value(column)?, self.mark);
                entry.values.push(value.map_err(|problem| row.error(column, problem))?);
            }
        }
        if fields.len() == self.board.inputs().count()
            && let Some(what) = self.board.overflow(&entry.values)
        {
            return Err(row.error(fields[0].1, format_args!("the {what} is too large")));
        }
        for (name, column) in groups {
            let value = limited(*column, MAX_NAME_BYTES)?;
            match (&self.within, value) {
                (Some((group, wanted)), Some(value)) if group == name && wanted.as_bytes() != value => {
                    return Err(row.error(*column, format_args!("{} contradicts --in", quoted(value))));
                }
                (Some((group, _)), _) if group == name => {}
                (_, value) => entry.groups.extend(value.map(|value| (name.clone(), value))),
            }
        }
        entry.groups.extend(self.within.clone().map(|(group, value)| (group, value.into_bytes())));
        Ok(entry)
    }

    fn time(&self, row: &impl Source, column: usize) -> Result<Option<i64>> {
        let text = row.value(column)?;
        if text.is_empty() {
            return Ok(None);
        }
        let time = self
            .dates
            .read(&text)
            .map_err(|problem| row.error(column, format_args!("{} {problem}", quoted(&*text))))?;
        Ok(Some(time.as_microsecond()))
    }
}
