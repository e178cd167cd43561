//! Which keys make up a board: opening and creating them, and refusing a wrong shard count.
//!
//! The count is stored nowhere but in which keys exist. Shard 0 is created last, so an
//! interrupted creation opens under no count, and can be told from a board with fewer shards.

use super::{Board, Definition, Info, Schema};
use crate::{Call, Client, Error, Result, reply};
use std::ops::Range;

const MAX_SHARDS: u32 = 16_384;
/// How far past the last shard to look, so that a lost shard does not pass for the end.
const LOOK_AHEAD: u32 = 16;
const BOARD_TYPE: &str = "rankboard";

/// How a board is spread over keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shards {
    /// The one key `name`.
    None,
    /// The keys `name:0` to `name:N-1`. A member lives in shard CRC-32(member) mod N.
    Count(u32),
}

impl Shards {
    fn keys(self, name: &str) -> Result<Vec<String>> {
        match self {
            Self::None => Ok(vec![name.into()]),
            Self::Count(count @ 1..=MAX_SHARDS) => Ok(shard_keys(name, 0..count)),
            Self::Count(_) => Err(Error::Invalid(format!("a board has 1 to {MAX_SHARDS} shards"))),
        }
    }
}

fn shard_keys(name: &str, numbers: Range<u32>) -> Vec<String> {
    numbers.map(|number| format!("{name}:{number}")).collect()
}

/// What is under one of a board's keys.
enum Found {
    Nothing,
    SortedSet,
    Board(Box<Info>),
}

impl Client {
    /// Opens an existing board, or a plain sorted set for reading.
    ///
    /// Gives [`Error::NoBoard`] if nothing exists, and another error if `shards` does not match.
    pub async fn open(&self, name: &str, shards: Shards) -> Result<Board> {
        let (keys, found) = self.find(name, shards).await?;
        let feeds = found.iter().all(|found| matches!(found, Found::Board(info) if info.feeds));
        let mut first: Option<Schema> = None;
        for (key, found) in keys.iter().zip(found) {
            let schema = match found {
                Found::Nothing => return Err(Error::MissingShard(key.clone())),
                Found::SortedSet => Schema::of_sorted_set(),
                Found::Board(info) => info.schema,
            };
            if first.as_ref().is_some_and(|first| !first.merges_with(&schema)) {
                let why = format!("shard '{key}' differs from '{}' in fields, weights, ties or calendar", keys[0]);
                return Err(Error::ShardMismatch(why));
            }
            first.get_or_insert(schema);
        }
        Ok(Board {
            client: self.clone(),
            name: name.into(),
            shards,
            schema: first.ok_or_else(|| Error::NoBoard(name.into()))?,
            keys,
            confirm: None,
            feeds,
        })
    }

    /// The keys of an existing board. Unlike [`open`](Self::open), it does not mind shards that differ.
    pub async fn keys_of(&self, name: &str, shards: Shards) -> Result<Vec<String>> {
        let (keys, found) = self.find(name, shards).await?;
        match found.iter().position(|found| matches!(found, Found::Nothing)) {
            Some(shard) => Err(Error::MissingShard(keys[shard].clone())),
            None => Ok(keys),
        }
    }

    async fn find(&self, name: &str, shards: Shards) -> Result<(Vec<String>, Vec<Found>)> {
        let keys = shards.keys(name)?;
        let found = self.survey(name, shards, &keys).await?;
        if found.iter().all(|found| matches!(found, Found::Nothing)) {
            return Err(Error::NoBoard(name.into()));
        }
        Ok((keys, found))
    }

    /// Creates every shard of a board and opens it. Repeating this is harmless, and completes an
    /// interrupted creation. It never adds shards to a finished board or replaces a lost one.
    pub async fn create(&self, name: &str, shards: Shards, definition: &Definition) -> Result<Board> {
        let keys = shards.keys(name)?;
        let found = self.survey(name, shards, &keys).await?;
        let in_use = found.iter().enumerate().any(|(shard, found)| match found {
            Found::Board(info) => shard == 0 || info.members > 0,
            _ => false,
        });
        let missing = found.iter().position(|f| matches!(f, Found::Nothing));
        if let Some(shard) = missing.filter(|_| in_use) {
            return Err(Error::MissingShard(keys[shard].clone()));
        }
        let create = |key: &String| {
            let mut command = redis::cmd("RANK.CREATE");
            command.arg(key).arg(&definition.words).arg("IFNOTEXISTS");
            Call::new(key, &command).repeatable()
        };
        let rest: Vec<_> = keys[1..].iter().map(create).collect();
        self.pipeline(&rest).await.into_iter().try_for_each(|r| r.map(drop))?;
        self.call(create(&keys[0])).await?;
        self.open(name, shards).await
    }

    /// Looks at a board's keys, and at those that would exist under another shard count.
    async fn survey(&self, name: &str, shards: Shards, keys: &[String]) -> Result<Vec<Found>> {
        let (beyond, rival) = match shards {
            Shards::None => (Vec::new(), format!("{name}:0")),
            Shards::Count(count) => (shard_keys(name, count..count + LOOK_AHEAD), name.into()),
        };
        let ask = |verb: &str, key: &String| Call::new(key, redis::cmd(verb).arg(key)).repeatable();
        // TYPE goes first, so that a board which is being created just now is not taken for a broken one.
        let own = keys.iter().flat_map(|key| [ask("TYPE", key), ask("RANK.INFO", key)]);
        let others = beyond.iter().chain([&rival]).map(|key| ask("TYPE", key));
        let calls: Vec<_> = own.chain(others).collect();
        let mut replies = self.pipeline(&calls).await.into_iter();

        let mut found = Vec::new();
        while found.len() < keys.len()
            && let (Some(kind), Some(info)) = (replies.next(), replies.next())
        {
            found.push(classify(&keys[found.len()], shards, info, kind)?);
        }
        let nothing = found.iter().all(|found| matches!(found, Found::Nothing));
        for (index, (key, kind)) in beyond.iter().chain([&rival]).zip(replies).enumerate() {
            let is_board = match kind {
                // Only the key just past the end has to be visible to this user.
                Err(Error::Server(why)) if why.starts_with("NOPERM") && (index > 0 || *key == rival) => false,
                kind => reply::text(kind?)? == BOARD_TYPE,
            };
            if is_board && (*key != rival || nothing) {
                return Err(mismatch(name, shards, key));
            }
        }
        Ok(found)
    }
}

fn classify(key: &str, shards: Shards, info: Result<redis::Value>, kind: Result<redis::Value>) -> Result<Found> {
    let refusal = match info {
        Ok(info) => return Ok(Found::Board(Box::new(Info::read(info)?))),
        Err(refusal @ Error::Server(_)) => refusal,
        Err(error) => return Err(error),
    };
    match reply::text(kind?)?.as_str() {
        "none" => Ok(Found::Nothing),
        "zset" if shards == Shards::None => Ok(Found::SortedSet),
        BOARD_TYPE => Err(refusal),
        other => Err(Error::Invalid(format!("'{key}' holds a {other}, not a board"))),
    }
}

fn mismatch(name: &str, shards: Shards, witness: &str) -> Error {
    Error::ShardMismatch(match shards {
        Shards::None => format!("'{name}' is sharded ('{witness}' exists): give its shard count"),
        Shards::Count(_) if witness == name => {
            format!("'{name}' is not sharded: give no shard count")
        }
        Shards::Count(count) => {
            format!("'{name}' has more than {count} shards: '{witness}' exists")
        }
    })
}
