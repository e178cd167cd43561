//! Safe wrappers of the module API. Nothing here knows of boards.
//!
//! The `redis-module` crate supplies the bindings. Its wrappers stay unused, as ordinary input can
//! abort the server through them, and every call is one that Redis 7.0 has unless it is tested for.
//!
//! Unless an `unsafe` block says more, its reason is this: the server calls us on its main thread,
//! and the pointers that it passes or returns are valid until our callback returns.

mod acl;
mod allocator;
mod command;
mod config;
mod data_type;
mod ffi;
mod info;
mod keyspace;
mod main_thread;
mod protocol;
mod raw_reply;
mod reply;
mod setup;
mod sorted_set;
mod syntax;
mod timer;

pub(crate) use command::handler;
pub use command::{Access, Command, Context, Keys, dispatch};
pub use config::Setting;
pub use data_type::{DataType, Defrag, Loaded, Place, Registration};
pub use ffi::{guarded, warn};
pub use info::Info;
pub use keyspace::{Flag, Keyspace, Name, OwnedName, Replicator, Scan, Value, WriteKey};
pub use main_thread::{MainCell, MainThread};
pub use protocol::Element;
pub use raw_reply::{prepare_raw_replies, raw_replies_in_use};
pub use redis_module::raw::{RedisModuleCtx, RedisModuleString};
pub use reply::Reply;
pub(crate) use setup::module;
pub use setup::{Setup, load};
pub use sorted_set::SortedSet;
pub use timer::{Background, Timer};
