//! Whether the source has had a write that the new shards will never get.
//!
//! `WATCH` tells that a key has changed, but not who changed it. A feed and the passing of time are harmless, so each
//! has to be told from the rest by other means.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Plan;
use super::compare::{Comparison, Difference};
use super::nodes::Report;
use super::outline::Outline;
use super::source::Source;
use crate::Watch;
use crate::cli::cell::quoted;

const PATIENCE: Duration = Duration::from_secs(5);

pub struct Writers<'a> {
    plan: &'a Plan,
    watches: Vec<Watch>,
    /// Those of the source's nodes.
    reports: HashMap<String, Report>,
}

impl<'a> Writers<'a> {
    pub fn watch(plan: &'a Plan) -> Result<Self> {
        let mut writers = Self { plan, watches: Vec::new(), reports: HashMap::new() };
        for key in plan.source.keys() {
            let watch = plan.client().watch(key)?;
            writers.reports.insert(watch.primary().to_owned(), Report::read(plan.client(), watch.primary())?);
            writers.watches.push(watch);
        }
        Ok(writers)
    }

    /// Tells whether a feed has gone on, and fails if anything else may have.
    pub fn finish(mut self, sources: &[Source]) -> Result<bool> {
        let mut fed = false;
        for (watch, source) in std::mem::take(&mut self.watches).into_iter().zip(sources) {
            let node = watch.primary().to_owned();
            // A connection that broke tells nothing either way.
            let changed = self.plan.client().has_changed(watch).ok();
            if changed != Some(false) {
                fed |= self.explain(source, &node, changed.is_some())?;
            }
        }
        Ok(fed)
    }

    fn explain(&self, source: &Source, node: &str, has_changed: bool) -> Result<bool> {
        let (client, key) = (self.plan.client(), quoted(source.key));
        let now = Outline::read(client, source.key).with_context(|| format!("{key} can no longer be read"))?;
        ensure!(client.primary_of(source.key)? == node, "{key} has moved to another node meanwhile; run it again");
        let (before, after) = (&self.reports[node], Report::read(client, node)?);
        if now.sources != source.at_start.sources {
            ensure!(
                after.writes_since(before) == Some(self.own_writes(node)?),
                "{key} may have been written to by something other than its feed, since {node} has run other write \
                 commands meanwhile; stop the other writers, or if they write to other boards pause the feed, and run \
                 it again"
            );
            return Ok(true);
        }
        let written = format!("{key} was written to meanwhile, and not by a feed with positions");
        let advice = "stop its writers and run it again";
        let has_aged = after.number("rank_expired_members") != before.number("rank_expired_members")
            || !Outline::read(client, &source.copy)?.has_calendar_of(&source.at_start);
        ensure!(has_aged || !has_changed, "{written}; {advice}");
        // Time has done the same to the copy.
        let (whole, parts) = (source.copy.as_str(), &[source.key.to_owned()]);
        match (Comparison { plan: self.plan, whole, parts, at_start: &source.at_start, patience: PATIENCE }).run() {
            Err(error) if error.is::<Difference>() => bail!("{written} (from its copy, {error}); {advice}"),
            result => result.map(|()| false),
        }
    }

    /// The job has run a `COPY` for each key of the source, and a `RESTORE` for each new one.
    fn own_writes(&self, node: &str) -> Result<u64> {
        let keys = self.plan.source.keys().iter().chain(&self.plan.keys);
        keys.map(|key| Ok(u64::from(self.plan.client().primary_of(key)? == node))).sum()
    }
}
