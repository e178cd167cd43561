//! MySQL's `TIMESTAMP`s, which are instants but print in the session's zone, with no offset.
//!
//! That zone is often just `SYSTEM`, so only the server can convert them.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{Database, Param};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// The zone's offset in seconds, by day; `None` near a change of the clocks.
#[derive(Default)]
pub struct SessionZone(HashMap<i64, Option<i64>>);

impl SessionZone {
    /// The instant that printed as `printed`, which was read as if it were UTC. Both are in Unix microseconds.
    pub fn instant(&mut self, database: &mut Database, printed: i64) -> Result<i64> {
        let second = printed.div_euclid(1_000_000);
        let day = second.div_euclid(DAY);
        let mut offset_at = |instant: i64| -> Result<i64> {
            let sql = "SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(?))";
            let instant = instant.clamp(0, i32::MAX.into());
            let rows = database.all(sql, vec![Param::Int(Some(instant))])?;
            Ok(rows.first().map(|row| row.text(0)).unwrap_or_default().parse::<i64>()? - instant)
        };
        let offset = match self.0.get(&day) {
            Some(&Some(offset)) => offset,
            _ => {
                let mut offsets = vec![offset_at((day - 1) * DAY)?, offset_at((day + 2) * DAY)?];
                offsets.dedup();
                self.0.insert(day, (offsets.len() == 1).then_some(offsets[0]));
                let mut fitting = Vec::new();
                for offset in offsets {
                    fitting.extend((offset_at(second - offset)? == offset).then_some(offset));
                }
                ensure!(
                    fitting.len() == 1,
                    "the TIMESTAMP {} is repeated by daylight saving; select FLOOR(UNIX_TIMESTAMP(column)) AS time",
                    Timestamp::from_second(second)?.strftime("%F %T")
                );
                fitting[0]
            }
        };
        Ok(printed - offset * 1_000_000)
    }
}
