//! rankctl's jobs, run as a user runs them, against a real server.
//!
//! The tests under `sql` use SQLite, or the server that `../sql-servers.sh` names in `RANKCTL_TEST_DB`.

mod admin;
mod cluster;
mod documents;
mod export;
mod files;
mod fixture;
mod import;
mod live;
mod outages;
mod reports;
mod reshard;
mod results;
mod signals;
mod sql;
mod support;
mod terminal;
