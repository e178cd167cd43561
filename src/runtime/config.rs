//! The module's settings.

use crate::host::{Setting, Setup};

static AUTO_CREATE: Setting = Setting::new(c"auto-create", 1);
static MAX_ROWS: Setting = Setting::new(c"max-rows", 10_000);
static DEBUG_COMMANDS: Setting = Setting::new(c"debug-commands", 0);

pub(super) fn register(setup: &Setup) -> Result<(), &'static str> {
    setup.flag(&AUTO_CREATE, false);
    setup.flag(&DEBUG_COMMANDS, true);
    setup.number(&MAX_ROWS, 1, 100_000_000);
    setup.raw_replies();
    setup.load_settings()
}

pub fn auto_create() -> bool {
    AUTO_CREATE.get() != 0
}

#[inline]
pub fn max_rows() -> usize {
    MAX_ROWS.get() as usize
}

pub fn debug_commands() -> bool {
    DEBUG_COMMANDS.get() != 0
}
