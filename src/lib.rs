//! Leaderboards as a native data type for Redis and Valkey.
