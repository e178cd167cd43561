//! `rankctl serve`, over HTTP and against real servers.
//!
//! The tests under `sql` use SQLite, or the server that `../sql-servers.sh` names in `RANKCTL_TEST_DB`.

mod caching;
mod limits;
mod live;
mod outages;
mod privacy;
mod reading;
mod sql;
mod support;
