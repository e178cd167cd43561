//! What one key says of itself, apart from its rows. Names stay bytes, as the server has them.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use redis::{FromRedisValue, Value};

use crate::jobs::server;
use crate::{Client, Error};

#[derive(Clone, PartialEq)]
pub struct View {
    pub frozen: bool,
    pub bounds: [Option<String>; 2],
    pub revision: u64,
    pub members: u64,
    pub total: u64,
}

pub struct Outline {
    pub definition: Value,
    pub sources: BTreeMap<Vec<u8>, Vec<u8>>,
    pub memory: u64,
    pub rebuilding: bool,
    pub views: BTreeMap<Vec<u8>, View>,
}

type Map = HashMap<String, Value>;

fn take<T: FromRedisValue>(map: &mut Map, name: &str) -> Result<T> {
    server::parse(map.remove(name).unwrap_or(Value::Nil))
}

fn read_view(mut map: Map) -> Result<(Vec<u8>, View)> {
    let view = View {
        frozen: take::<String>(&mut map, "state")? == "frozen",
        bounds: [take(&mut map, "from")?, take(&mut map, "to")?],
        revision: take(&mut map, "revision")?,
        members: take(&mut map, "members")?,
        total: take(&mut map, "total")?,
    };
    Ok((take(&mut map, "name")?, view))
}

impl Outline {
    pub fn read(client: &Client, key: &str) -> Result<Self> {
        let views: Vec<Map> = server::ask(client, key, redis::cmd("RANK.VIEWS").arg(key))?;
        // After the views, as only this command minds a missing key.
        let mut info: Map = server::ask(client, key, redis::cmd("RANK.INFO").arg(key))?;
        if !info.contains_key("sources") {
            return Err(Error::OldModule("reshard".into()).into());
        }
        Ok(Self {
            definition: take(&mut info, "create")?,
            sources: take(&mut info, "sources")?,
            memory: take(&mut info, "memory")?,
            rebuilding: take(&mut info, "rebuilding")?,
            views: views.into_iter().map(read_view).collect::<Result<_>>()?,
        })
    }

    /// Whether both list the same views in the same states, whatever their rows.
    pub fn has_calendar_of(&self, other: &Self) -> bool {
        fn calendar(outline: &Outline) -> impl Iterator<Item: PartialEq> {
            outline.views.iter().map(|(name, view)| (name, view.frozen, &view.bounds))
        }
        self.rebuilding == other.rebuilding && calendar(self).eq(calendar(other))
    }
}

/// One view of a key, unless the board does not have it or no longer keeps it.
pub fn view(client: &Client, key: &str, name: &[u8]) -> Result<Option<View>> {
    match server::ask::<Vec<Map>>(client, key, redis::cmd("RANK.VIEWS").arg(key).arg("VIEW").arg(name)) {
        Err(error) if matches!(error.downcast_ref(), Some(Error::Server(why)) if why.starts_with("ERR ")) => Ok(None),
        views => Ok(views?.pop().map(read_view).transpose()?.map(|(_, view)| view)),
    }
}
