//! The options that every subcommand takes.

use crate::cli::output::Format;
use crate::{Board, Client, Query, Shards, Ties};
use std::time::Duration;

/// Someone is waiting for a lookup, so it gives up long before a job would.
const LOOKUP_RETRY: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct Options {
    /// redis://, rediss://, unix:// or redis+sentinel://HOSTS/SERVICE; a cluster is detected
    #[arg(long, global = true, env = "RANKCTL_URL", hide_env_values = true, default_value = "redis://127.0.0.1:6379")]
    url: String,
    /// The board is the keys KEY:0 to KEY:N-1
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    shards: Option<u32>,
    /// A period, window or snapshot, such as day, week:-1, day:last7 or season-3
    #[arg(long, global = true)]
    pub view: Option<String>,
    /// Rank within one group, such as city=Oslo
    #[arg(long = "in", global = true, value_name = "GROUP=VALUE", value_parser = group)]
    pub group: Option<(String, String)>,
    /// Number equal scores as unique, shared or dense [default: as the board does]
    #[arg(long, global = true)]
    pub ties: Option<Ties>,
    /// How to print rows [default: table]
    #[arg(long, global = true, value_enum)]
    pub format: Option<Format>,
}

impl Options {
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn client(&self) -> crate::Result<Client> {
        Client::connect(&self.url)
    }

    pub fn shards(&self) -> Shards {
        self.shards.map_or(Shards::None, Shards::Count)
    }

    /// Opens a board for a quick read. Jobs use `client`, which waits out a failover.
    pub fn lookup(&self, key: &str) -> crate::Result<Board> {
        self.client()?.default_retry(LOOKUP_RETRY).open(key, self.shards())
    }

    pub fn query(&self) -> Query {
        let mut query = Query::new();
        if let Some(view) = &self.view {
            query = query.view(view);
        }
        if let Some((group, value)) = &self.group {
            query = query.within(group, value);
        }
        match self.ties {
            Some(ties) => query.ties(ties),
            None => query,
        }
    }

    /// For a job to which the options of a read mean nothing.
    pub fn refuse_reading(&self, job: &str, reason: &str) -> anyhow::Result<()> {
        let given = self.view.is_some() || self.group.is_some() || self.ties.is_some();
        anyhow::ensure!(!given, "{job} takes no --view, --in or --ties: {reason}");
        Ok(())
    }

    pub fn format(&self) -> Format {
        self.format.unwrap_or(Format::Table)
    }
}

/// The options of `top`, `near` and `get`. Jobs take neither, since they read members from a primary's snapshot.
#[derive(clap::Args)]
pub struct Lookup {
    /// Rank the values of a group that has TOTALS, in place of the members
    #[arg(long, value_name = "GROUP")]
    by: Option<String>,
    /// Read from replicas, under Sentinel and Cluster; they may be behind
    #[arg(long)]
    replicas: bool,
}

impl Lookup {
    pub fn query(&self, options: &Options) -> Query {
        let query = self.by.iter().fold(options.query(), Query::by);
        if self.replicas { query.from_replicas() } else { query }
    }
}

fn group(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((group, value)) if !group.is_empty() && !value.is_empty() => Ok((group.into(), value.into())),
        _ => Err("write it as GROUP=VALUE, such as city=Oslo"),
    }
}
