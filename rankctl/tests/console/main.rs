//! `rankctl console` over HTTP, against real servers. `tests/browser` has what needs a browser.

mod access;
mod boards;
mod changes;
mod members;
mod operations;
mod rankings;
mod support;
mod trouble;

#[allow(dead_code)]
#[path = "../client/rig/cluster.rs"]
mod cluster;
