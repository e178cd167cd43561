//! The library and `top`, `near` and `get`, against real servers, clusters and Sentinels.

mod access;
mod examples;
mod failover;
mod formulas;
mod merging;
mod migration;
mod retries;
mod rig;
mod shards;
mod tool;
mod views;
mod writes;
