//! One key of the source, and the copy of it that the job works from.

use anyhow::{Result, ensure};
use redis::Value;

use super::dump::{Census, Tally};
use super::outline::{self, Outline};
use super::{LIFETIME, Plan, make};
use crate::Call;
use crate::cli::progress::Progress;
use crate::jobs::server;

/// The copy shares the board's memory. It takes no writes, but its members expire and its periods end.
const PIN: &str = "\
if redis.call('COPY', KEYS[1], KEYS[2]) == 0 then return 0 end
return redis.call('EXPIRE', KEYS[2], ARGV[1])";

pub struct Source<'a> {
    plan: &'a Plan,
    shard: usize,
    pub key: &'a str,
    pub copy: String,
    /// The copy, when it was new.
    pub at_start: Outline,
}

impl<'a> Source<'a> {
    pub fn pin(plan: &'a Plan, shard: usize, copy: String) -> Result<Self> {
        let key = &plan.source.keys()[shard];
        let copied = make(plan.client(), Call::script(PIN, &[key, &copy], LIFETIME.as_secs()))?;
        ensure!(copied == Value::Int(1), "{key} is gone");
        Ok(Self { plan, shard, key, at_start: Outline::read(plan.client(), &copy)?, copy })
    }

    /// The numbers of the new shards that its members go to, one for each part.
    pub fn heirs(&self) -> impl Iterator<Item = usize> {
        self.plan.heirs(self.shard)
    }
}

impl Census for Source<'_> {
    fn parts(&self) -> usize {
        self.heirs().count()
    }

    fn part_of(&self, member: &[u8]) -> usize {
        self.plan.part_of(member)
    }

    fn tally(&self, view: &[u8], limit: u64) -> Result<Option<Tally>> {
        let (client, mut tally) = (self.plan.client(), Tally::new(self.parts()));
        let Some(size) = outline::view(client, &self.copy, view)?.filter(|view| view.frozen) else { return Ok(None) };
        let wanted = limit.min(size.members);
        let progress = Progress::new("counting", Some(wanted));
        for offset in (0..wanted).step_by(self.plan.slice) {
            let mut top = redis::cmd("RANK.TOP");
            top.arg(&self.copy).arg((wanted - offset).min(self.plan.slice as u64));
            top.arg(("OFFSET", offset, "VIEW", view, "TIES", "UNIQUE"));
            let rows: Vec<(Value, Vec<u8>, Value)> = match server::ask(client, &self.copy, &top) {
                Err(_) if outline::view(client, &self.copy, view)?.is_none() => return Ok(None),
                rows => rows?,
            };
            rows.iter().for_each(|row| tally.add(self.part_of(&row.1)));
            progress.add(rows.len());
        }
        Ok(Some(tally))
    }
}
