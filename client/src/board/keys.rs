//! `RANK.TOPSHARDS` and `RANK.NEARSHARDS`: the server merges any keys that share a slot.

use super::{Query, Row};
use crate::{Call, Client, Result, reply};
use redis::{ToRedisArgs, Value};

impl Client {
    /// `count` rows after the best `offset` of these boards or sorted sets, as if they were one.
    /// A missing key is empty. With `best`, a member that several keys hold keeps its best row.
    pub async fn top_of_keys(
        &self,
        keys: &[&str],
        offset: u64,
        count: usize,
        best: bool,
        query: &Query,
    ) -> Result<Vec<Row>> {
        let args = (count, "OFFSET", offset, best.then_some("BEST"));
        query.read_rows(self.merge_keys("RANK.TOPSHARDS", keys, args, query).await?)
    }

    /// A member's row among these keys, with `sides` rows before and after it, or `None` if it is
    /// absent. With `fill`, the window keeps its size at the ends.
    pub async fn near_in_keys(
        &self,
        keys: &[&str],
        member: impl AsRef<[u8]>,
        sides: (usize, usize),
        fill: bool,
        query: &Query,
    ) -> Result<Option<Vec<Row>>> {
        let args = (member.as_ref(), sides, fill.then_some("FILL"));
        reply::optional(self.merge_keys("RANK.NEARSHARDS", keys, args, query).await?, |rows| query.read_rows(rows))
    }

    async fn merge_keys(&self, verb: &str, keys: &[&str], args: impl ToRedisArgs, query: &Query) -> Result<Value> {
        let command = query.finish(redis::cmd(verb).arg(keys.len()).arg(keys).arg(args));
        let call = Call::of(keys.first().unwrap_or(&""), vec![command]);
        self.call(if query.from_replicas { call.on_replica() } else { call.repeatable() }).await
    }
}
