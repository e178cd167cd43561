//! Why a request has no page.

use crate::Error;
use crate::cli::output::json_string;
use crate::cli::print;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// The caller's mistake, with its cause.
    Bad(String),
    /// The same whether the board is not served or does not exist.
    NoBoard,
    /// The same whether the member is absent or hidden.
    NoMember,
    /// The cause may name hosts and keys, so only the log has it.
    Outage(String),
    TooManyStreams,
}

impl Problem {
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Outage(_))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::NoBoard(_) => Self::NoBoard,
            Error::Invalid(why) => Self::Bad(why),
            Error::Server(why) if why.starts_with("WRONGTYPE ") => Self::NoBoard,
            Error::Server(why) => match why.strip_prefix("ERR ") {
                Some(cause) if !SERVER_FAULTS.iter().any(|fault| cause.starts_with(fault)) => {
                    // The module's advice on what command to run is of no use to the public.
                    Self::Bad(cause.split("; RANK.").next().unwrap_or(cause).into())
                }
                _ => Self::Outage(why),
            },
            other => Self::Outage(other.to_string()),
        }
    }
}

/// How the errors begin that have the code of a bad argument, and are no fault of the caller's.
const SERVER_FAULTS: [&str; 4] = ["an internal error", "internal error", "max number of clients", "unknown command"];

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        match self {
            Self::Bad(why) => refusal(StatusCode::BAD_REQUEST, &why),
            Self::NoBoard => refusal(StatusCode::NOT_FOUND, "no such board"),
            Self::NoMember => refusal(StatusCode::NOT_FOUND, "no such member"),
            Self::Outage(_) => refusal(StatusCode::SERVICE_UNAVAILABLE, "the leaderboard is unavailable for now"),
            Self::TooManyStreams => refusal(StatusCode::SERVICE_UNAVAILABLE, "too many different pages are live"),
        }
    }
}

pub fn refusal(status: StatusCode, why: &str) -> Response {
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    let mut response = (status, headers, format!(r#"{{"error":{}}}"#, json_string(why.as_bytes()))).into_response();
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

/// Tells the operator of one kind of trouble, though not for each request that meets it.
#[derive(Default)]
pub struct Log(Mutex<Option<Instant>>);

impl Log {
    pub fn note(&self, message: std::fmt::Arguments) {
        const QUIET: Duration = Duration::from_secs(10);
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| last.elapsed() >= QUIET) {
            *last = Some(Instant::now());
            drop(last);
            print::note(format!("rankctl: {message}"));
        }
    }
}
