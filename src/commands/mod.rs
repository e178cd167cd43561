//! The commands, one file for each family, each handler beside its metadata.
//!
//! A handler parses all its arguments, then acts, then replies.

mod amend;
mod args;
mod define;
mod definition;
mod events;
mod extras;
mod feed;
mod fields;
#[cfg(fuzzing)]
pub mod fuzz;
mod glob;
mod history;
mod internal;
mod output;
mod read;
mod reader;
mod remove;
mod request;
mod shards;
mod sorted_set;
mod write;

use crate::host::Command;

pub const ALL: &[&Command] = &[
    &define::CREATE,
    &define::ALTER,
    &define::INFO,
    &write::INCR,
    &write::SET,
    &write::MINCR,
    &write::MSET,
    &feed::FEED,
    &feed::SOURCE,
    &remove::REM,
    &remove::MREM,
    &remove::PURGE,
    &remove::HIDE,
    &remove::UNHIDE,
    &remove::RENAME,
    &remove::TRIM,
    &read::GET,
    &read::TOP,
    &read::NEAR,
    &read::PAGE,
    &read::AMONG,
    &read::BYSCORE,
    &read::SAMPLE,
    &read::SCAN,
    &read::COUNT,
    &read::PLACE,
    &shards::TOPSHARDS,
    &shards::NEARSHARDS,
    &history::SNAPSHOT,
    &history::VIEWS,
    &history::DROP,
    &history::HISTORY,
    &internal::APPLY,
    &internal::DEBUG,
    &internal::DEBUG_CLOCK,
    &internal::DEBUG_CHECK,
    &internal::DEBUG_ECHO,
    &internal::DEBUG_PANIC,
    &internal::DEBUG_RESETSTATS,
];
