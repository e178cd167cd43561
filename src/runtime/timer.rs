//! Background work: expiry, the calendar, long changes and cleanup, in slices of about a millisecond.

use std::ffi::c_int;
use std::time::{Duration, Instant};

use super::schedule::{self, ARMED, Hint, IDLE, RETRY, TIMER, WHEN_WRITABLE, wake_by};
use super::stored::Stored;
use super::{clock, key, stats};
use crate::calendar::{DAY, SECOND};
use crate::host::{
    Background, Flag, Keyspace, MainCell, MainThread, Name, OwnedName, Place, Scan, guarded, prepare_raw_replies,
};

const SLICE: Duration = Duration::from_millis(1);

static LAST_SEEN: MainCell<i64> = MainCell::new(0);
/// The search for missing boards: the database that it is in, and how far it has got there.
static SEARCH: MainCell<Option<(c_int, Scan)>> = MainCell::new(None);

pub(super) struct Work;

impl Background for Work {
    fn fire(keys: &mut Keyspace) {
        let main = keys.main;
        ARMED.on(main).set(None);
        let next = guarded(|| {
            let started = Instant::now();
            let mut slice = Slice::new(keys, Some(started + SLICE))?;
            // Not while loading the module, as a cluster node cannot run commands yet.
            prepare_raw_replies(TIMER.on(main).get()?);
            if slice.run() {
                stats::note_slice(started.elapsed());
            }
            let schedule = schedule::lock();
            if schedule.missing.is_empty() { schedule.next_wake(slice.may_write).map(|next| next.0) } else { Some(0) }
        });
        wake_by(main, next.flatten().unwrap_or(i64::MAX), clock::now());
    }

    /// Timers go by the system's clock, so after a step back ours would sleep for as long as the step.
    fn tick(main: MainThread) {
        let now = clock::now();
        if ARMED.on(main).get().is_some_and(|(_, wake)| wake > now + IDLE) {
            wake_by(main, now, now);
        }
    }
}

/// Does all the work that is due, however long that takes.
pub fn finish_work(keys: &mut Keyspace) {
    let db = keys.db();
    if let Some(mut slice) = Slice::new(keys, None) {
        while slice.run() {}
    }
    keys.select(db);
    crate::index::drain();
    wake_by(keys.main, 0, clock::now());
}

struct Slice<'a> {
    keys: &'a mut Keyspace,
    now: i64,
    end: Option<Instant>,
    /// Only a primary decides, and it must send replicas nothing while clients are paused.
    may_write: bool,
}

fn is_before(end: Option<Instant>) -> bool {
    end.is_none_or(|end| Instant::now() < end)
}

impl<'a> Slice<'a> {
    /// `None` while the server is loading.
    fn new(keys: &'a mut Keyspace, end: Option<Instant>) -> Option<Self> {
        if keys.is(Flag::Loading) || keys.is(Flag::LoadingAside) {
            return None;
        }
        let now = clock::now();
        let last = LAST_SEEN.on(keys.main).replace(now);
        if last > now {
            // Work under way must not wait for the clock to catch up. A long step also moves the calendars.
            schedule::lock().wake_before(if last - now > DAY { i64::MAX } else { last + RETRY });
        }
        Some(Self { may_write: keys.is(Flag::Primary) && !keys.is_paused(), keys, now, end })
    }

    /// Returns whether there was anything to do.
    fn run(&mut self) -> bool {
        let mut worked = false;
        while is_before(self.end) {
            let hint = schedule::lock().first_due(self.now, self.may_write);
            let Some(hint) = hint else { break };
            // First, so that a board which panics or is not found cannot hold up the others.
            schedule::lock().postpone(hint.board, self.now + SECOND);
            guarded(|| self.visit(&hint));
            worked = true;
        }
        self.search() || worked
    }

    /// Selects the database that has the hint's board under `name`, and tells whether the board has something
    /// to decide. Trying the other databases follows `MOVE` and `SWAPDB` without a search.
    fn find(&mut self, name: Name, hint: &Hint) -> Option<bool> {
        let now = self.now;
        let is_due = |stored: &Stored| {
            let is_due = || stored.usable().is_ok() && stored.board().due(now).is_some_and(|due| due <= now);
            (stored.ticket.address() == hint.board).then(is_due)
        };
        let databases = [hint.db].into_iter().chain(0..1_024);
        databases.map_while(|db| self.keys.select(db).then(|| self.keys.peek(name, is_due).flatten())).flatten().next()
    }

    fn visit(&mut self, hint: &Hint) {
        let (name, now, end, may_write) = (OwnedName::new(&hint.key), self.now, self.end, self.may_write);
        let Some(is_due) = self.find(name.get(), hint) else { return schedule::lock().miss(hint.board, now) };
        let may_decide = is_due && may_write && self.keys.owns_slot_of(name.get());
        if may_decide {
            _ = key::write(self.keys, name.get(), None, |key| {
                key.edit(None, |editor| {
                    editor.forget_old();
                    while editor.expire_one() && is_before(end) {}
                    editor.advance(|| is_before(end));
                    Ok(())
                })
            });
        }
        let mut key = self.keys.write::<Stored>(name.get(), false);
        let place = key.place();
        let Some(stored) = key.value_mut() else { return };
        if stored.usable().is_err() {
            return stored.ticket.set(None, place);
        }
        stored.change(|board| while board.work() && is_before(end) {});
        let wake = match schedule::next_visit(stored.board(), now) {
            next if stored.board().is_busy() || !is_due || may_decide => next,
            Some(_) if may_write => Some(now + 2 * IDLE),
            due => due.map(|_| WHEN_WRITABLE),
        };
        // Behind the others that are due, so that one busy board does not starve them.
        stored.ticket.set(wake.map(|wake| wake.max(now)), place);
    }

    /// Goes on scanning the keyspace while any board is missing. Returns whether it did anything.
    fn search(&mut self) -> bool {
        let (mut search, mut worked) = (SEARCH.on(self.keys.main).take(), false);
        while is_before(self.end) && (search.is_some() || !schedule::lock().missing.is_empty()) {
            let (db, mut scan) = search.take().unwrap_or_default();
            let inspect = |key: &[u8], Stored { ticket, .. }: &Stored| {
                if ticket.is_lost() || schedule::lock().has_moved(ticket.address(), Place { db, key }) {
                    ticket.set(Some(0), Place { db, key });
                }
            };
            if schedule::lock().missing.is_empty() || !self.keys.select(db) {
                // Any still missing moved behind the cursor, and ask again when they next wake.
                schedule::lock().missing.clear();
            } else if (0..16).all(|_| self.keys.scan(&mut scan, inspect)) {
                search = Some((db, scan));
            } else {
                search = Some((db + 1, Scan::default()));
            }
            worked = true;
        }
        SEARCH.on(self.keys.main).set(search);
        worked
    }
}
