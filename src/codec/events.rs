//! What a change tells subscribers.

/// The command behind a change. Stored: the numbers are fixed.
#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Create = 1,
    Alter,
    Incr,
    Set,
    Rem,
    Purge,
    Hide,
    Unhide,
    Trim,
    Snapshot,
    Drop,
    Feed,
    Rename,
}

/// The same on the primary and on replicas.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Events(pub(super) u8);

impl Events {
    const ROLLED_OVER: u8 = 0x40;
    const EXPIRED: u8 = 0x80;

    #[inline(always)]
    pub fn new(rolled_over: bool, expired: bool, command: Option<Event>) -> Self {
        Self(
            (u8::from(rolled_over) * Self::ROLLED_OVER)
                | (u8::from(expired) * Self::EXPIRED)
                | command.map_or(0, |event| event as u8),
        )
    }

    #[inline(always)]
    pub fn for_each_name(self, mut tell: impl FnMut(&'static std::ffi::CStr)) {
        const COMMANDS: [&std::ffi::CStr; 13] = [
            c"rank.create",
            c"rank.alter",
            c"rank.incr",
            c"rank.set",
            c"rank.rem",
            c"rank.purge",
            c"rank.hide",
            c"rank.unhide",
            c"rank.trim",
            c"rank.snapshot",
            c"rank.drop",
            c"rank.feed",
            c"rank.rename",
        ];
        for (flag, name) in [(Self::ROLLED_OVER, c"rank.turn"), (Self::EXPIRED, c"rank.expired")] {
            if self.0 & flag != 0 {
                tell(name);
            }
        }
        if let Some(name) = COMMANDS.get(usize::from(self.0 & 0x3F).wrapping_sub(1)) {
            tell(name);
        }
    }
}
