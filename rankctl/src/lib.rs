//! A client for Rankboard boards.
