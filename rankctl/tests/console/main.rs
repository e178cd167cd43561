//! `rankctl console` over HTTP, against real servers. `tests/browser` has what needs a browser.

mod access;
mod boards;
mod changes;
mod members;
mod operations;
mod rankings;
mod sentinels;
mod support;
mod trouble;

#[allow(dead_code)]
#[path = "../client/rig/cluster.rs"]
mod cluster;
#[allow(dead_code)]
#[path = "../client/rig/sentinel.rs"]
mod sentinel;
