//! Why a request was refused.

use std::fmt;

/// The whole text of an error reply, from its `ERR` or `WRONGTYPE` on.
#[derive(Debug, PartialEq)]
pub struct Error(pub Box<str>);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(format!("ERR {cause}").into())
    }

    /// The text without its `ERR`.
    pub fn cause(&self) -> &str {
        self.0.strip_prefix("ERR ").unwrap_or(&self.0)
    }
}

impl AsRef<str> for Error {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<&'static str> for Error {
    fn from(cause: &'static str) -> Self {
        Self::new(cause)
    }
}

/// Returns an [`Error`] with a formatted cause.
macro_rules! fail {
    ($($cause:tt)+) => {
        return Err($crate::board::Error::new(format_args!($($cause)+)))
    };
}
pub(crate) use fail;

/// A user's bytes inside a message: quoted, cut short, and with no control characters.
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN_BYTES: usize = 64;
        let shown = String::from_utf8_lossy(&self.0[..self.0.len().min(SHOWN_BYTES)]);
        let more = if self.0.len() > SHOWN_BYTES { "..." } else { "" };
        write!(out, "'{}{more}'", shown.replace(char::is_control, "?"))
    }
}
