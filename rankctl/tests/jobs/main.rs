//! rankctl's jobs, run as a user runs them, against a real server.
//!
//! The tests under `sql` use SQLite, or the server that `../sql-servers.sh` names in `RANKCTL_TEST_DB`.

mod cluster;
mod export;
mod files;
mod fixture;
mod import;
mod reports;
mod signals;
mod sql;
mod support;
mod terminal;
