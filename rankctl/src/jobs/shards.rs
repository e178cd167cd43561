//! Telling how a change to every shard went.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

/// What to put after a board's name.
pub fn extent(keys: &[String]) -> String {
    if keys.len() > 1 { format!(" on {} shards", keys.len()) } else { String::new() }
}

/// Fails unless every shard has the change. `failures` has, for each shard, why it may lack it.
pub fn require_all(failures: &[Option<String>], change: &str, remedy: &str) -> Result<()> {
    let mut groups = BTreeMap::<Option<&str>, Vec<usize>>::new();
    failures.iter().enumerate().for_each(|(shard, why)| groups.entry(why.as_deref()).or_default().push(shard));
    let done = groups.remove(&None).unwrap_or_default();
    match groups.first_key_value() {
        None => Ok(()),
        Some((Some(why), _)) if done.is_empty() && groups.len() == 1 => bail!("{why}"),
        _ => {
            let mut lines =
                vec![format!("only {} of {} shards are known to have {change}", done.len(), failures.len())];
            lines.extend((!done.is_empty()).then(|| format!("  {}: done", listed(&done))));
            lines.extend(
                groups.iter().map(|(why, shards)| format!("  {}: {}", listed(shards), why.unwrap_or_default())),
            );
            bail!("{}\n{remedy}", lines.join("\n"))
        }
    }
}

/// Such as `shards 0-3, 7`.
pub fn listed(shards: &[usize]) -> String {
    let run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<_> = shards.chunk_by(|a, b| a + 1 == *b).map(run).collect();
    format!("shard{} {}", if shards.len() > 1 { "s" } else { "" }, runs.join(", "))
}
