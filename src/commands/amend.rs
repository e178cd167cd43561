//! The right to change history, which is the ACL's right to `RANK.PURGE`.

use super::args::Args;
use super::remove::PURGE;
use crate::board::{Error, Result};
use crate::host::Context;

/// Whether the caller lacks it. It is asked before the key is open, and so before the options are known.
#[derive(Clone, Copy)]
pub struct Right {
    is_lacking: bool,
}

impl Right {
    #[inline(always)]
    pub fn ask_if(may_be_needed: bool, context: &Context) -> Self {
        Self { is_lacking: may_be_needed && is_forbidden(context, false) }
    }

    #[inline(always)]
    pub fn to_amend(args: &Args, context: &Context) -> Self {
        Self::ask_if(args.mentions("AMEND"), context)
    }

    #[inline(always)]
    pub fn require_if(self, is_needed: impl FnOnce() -> bool) -> Result<()> {
        if self.is_lacking && is_needed() { Err(Error(REFUSAL.into())) } else { Ok(()) }
    }

    /// For a command whose options are known before its key is open.
    pub fn require(is_needed: bool, context: &Context) -> Result<()> {
        Self { is_lacking: is_needed && is_forbidden(context, true) }.require_if(|| true)
    }

    /// Puts a refusal into the ACL's log, once the key is closed.
    #[inline(always)]
    pub fn logged(self, context: &Context, result: Result<()>) -> Result<()> {
        if self.is_lacking && result.as_ref().is_err_and(|error| *error.0 == *REFUSAL) {
            is_forbidden(context, true);
        }
        result
    }
}

const REFUSAL: &str =
    "NOPERM changing a frozen view needs the right to 'rank.purge', which this user lacks on this key";

#[inline(never)]
fn is_forbidden(context: &Context, log: bool) -> bool {
    context.keys.first_forbidden([&PURGE].into_iter(), context.name(1), log).is_some()
}
