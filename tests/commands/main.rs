//! Every command and option, through a real server. `support` explains the notation.

mod support;

mod alerts;
mod amend;
mod bans;
mod caps;
mod catching_up;
mod clock;
mod conditions;
mod deadlines;
mod ended_periods;
mod examples;
mod extras;
mod fading;
mod feed;
mod groups;
mod json;
mod limits;
mod numbers;
mod periods;
mod protocol;
mod ratios;
mod reads;
mod removal;
mod rename;
mod replies;
mod revisions;
mod rolling;
mod schema;
mod shards;
mod snapshots;
mod sorted_sets;
mod totals;
mod transcripts;
mod weights;
mod writes;
