//! The library and `top`, `near` and `get`, against real servers, clusters and Sentinels.

mod access;
mod corrections;
mod examples;
mod failover;
mod feeding;
mod formulas;
mod merging;
mod migration;
mod outages;
mod replicas;
mod retries;
mod rig;
mod shards;
mod tasks;
mod tool;
mod totals;
mod views;
mod writes;
