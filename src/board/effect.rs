//! The changes that can happen to a board, with every decision already made.
//!
//! Effects are what is replicated and stored, so none may be given a new meaning. `codec/` has their bytes.

use std::borrow::Cow;

use super::members::{Entry, Topic};
use super::settings::{Definition, Formula};
use super::timeline::Guard;
use super::views::{OpenId, ViewId};
use crate::calendar::{Period, Reach, Span, Window};
use crate::score::Schema;

/// Receives the effects of a change, in order.
pub trait Journal {
    fn record(&mut self, effect: &Effect);

    /// The change is sure to be one that clients can notice.
    fn signal(&mut self) {}

    /// The change has had its last effect, and can be sent on.
    fn close(&mut self, _summary: &Summary) {}
}

/// What a change has done so far.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub effects: usize,
    /// Whether the calendar changed anything that a client could notice.
    pub rolled_over: bool,
    /// Whether the request did, apart from members expiring.
    pub changed: bool,
    /// So many rows at the top of `all` are just as they were.
    pub intact_rows: usize,
    /// How many members reached their deadlines, and how many views the calendar froze.
    pub expired: u64,
    pub frozen: u64,
}

impl<F: FnMut(&Effect)> Journal for F {
    fn record(&mut self, effect: &Effect) {
        self(effect);
    }
}

#[derive(Debug)]
pub enum Effect<'a> {
    /// Starts an empty board.
    Create {
        definition: Box<Definition>,
    },
    Alter {
        definition: Box<Definition>,
    },
    /// The board's time, and the last tie time that it gave out.
    Clock {
        time: i64,
        stamp: i64,
    },
    Guard {
        guard: Guard,
    },
    /// Empties the expiring maps, as their times are void.
    Rewind,
    /// Gives the member a score in each of the views.
    Scores {
        member: &'a [u8],
        views: Cow<'a, [OpenId]>,
        scores: Scores<'a>,
    },
    /// Changes what is given, and leaves the rest.
    Details {
        member: &'a [u8],
        details: Details<'a>,
        deadline: Option<Option<i64>>,
    },
    /// Takes the member out of one open view.
    Leave {
        member: &'a [u8],
        view: OpenId,
    },
    /// Takes the member out of all open views and clears its details. The higher of its version and
    /// this one is remembered until `until`.
    Remove {
        member: &'a [u8],
        version: u64,
        until: i64,
    },
    Hide {
        member: &'a [u8],
        hidden: bool,
    },
    Purge {
        member: &'a [u8],
    },
    Remember {
        topic: Topic,
        entry: Entry,
    },
    /// Forgets the entries that end by `through`.
    Forget {
        topic: Topic,
        through: i64,
    },
    Open {
        period: Period,
        span: Span,
    },
    Park {
        period: Period,
        parked: bool,
    },
    /// Keeps the best rows of an open view. Members left in none are removed, as by `Remove`.
    Trim {
        view: OpenId,
        keep: u64,
        until: i64,
    },
    /// As `Trim` for each of some views, which are in order, but as one job. In doubt, members left only in parked
    /// views go too, all but their rows there.
    TrimEach {
        views: Vec<OpenId>,
        in_doubt: bool,
        keep: u64,
        until: i64,
    },
    /// Empties `all`, or closes a period or a window. Members keep their details.
    Clear {
        view: OpenId,
    },
    /// As `Clear` for each of some periods, which are in order, but in one pass over the open views.
    Close {
        periods: Vec<Period>,
    },
    /// Makes or replaces `target`: a copy of `source` without the members whose deadlines had come
    /// by `at`, cut to its `top`.
    Freeze {
        source: ViewId,
        target: ViewId,
        label: Label,
        at: i64,
        top: Option<u64>,
    },
    Drop {
        view: ViewId,
    },
    Rename {
        view: ViewId,
        to: ViewId,
    },
    /// Gives each of the members a score in one open view.
    Rows {
        view: OpenId,
        members: Vec<&'a [u8]>,
        scores: Scores<'a>,
    },
    /// Makes or replaces a frozen view, empty or as an exact copy of `base`.
    Restore {
        target: ViewId,
        base: Option<ViewId>,
        label: Label,
        total: u64,
        is_cut: bool,
    },
    /// Takes members out of a frozen view, then puts rows in, each with a score.
    FrozenRows {
        view: ViewId,
        gone: Vec<&'a [u8]>,
        rows: Vec<FrozenRow<'a>>,
        scores: Scores<'a>,
    },
    /// Moves a source to a position. `0` forgets it.
    Source {
        name: &'a [u8],
        position: &'a [u8],
    },
    /// Gives a view that is being loaded another formula than it got from the board or its base. A frozen view's
    /// rows go, unless only some totals do. An open period must be empty.
    Formula {
        view: ViewId,
        formula: Formula,
    },
    OpenWindow {
        window: Window,
        reach: Reach,
    },
    /// What a member of a window has gained in one unit. It is one score, without a time.
    Sums {
        member: &'a [u8],
        window: Window,
        unit: i32,
        scores: Scores<'a>,
    },
    /// The formula that the next `Rebuild` is for.
    Target {
        formula: Formula,
    },
    /// Begins a long change: every open view gets a shadow.
    Rebuild,
    /// Begins a long change: the window gets a shadow.
    Slide {
        window: Window,
        reach: Reach,
    },
    /// At most so many members are still to be visited for the shadows.
    Progress {
        left: u64,
    },
    /// The shadows take their views' places, except in periods that had ended by `at` and have rows.
    Commit {
        at: i64,
    },
    /// An open period stops following its members from group to group.
    Pin {
        period: Period,
    },
    /// Changes the groups of a row in a period that is pinned.
    Regroup {
        member: &'a [u8],
        period: Period,
        groups: Vec<(u8, &'a [u8])>,
    },
    /// Adds or replaces one row of a frozen view. Its total follows.
    Amend {
        view: ViewId,
        row: FrozenRow<'a>,
        scores: Scores<'a>,
    },
    /// Takes one row out of a frozen view.
    Strike {
        view: ViewId,
        member: &'a [u8],
    },
    /// Hides or shows the member's row in one frozen view, or else as `Hide` does and in every frozen view.
    HideRows {
        member: &'a [u8],
        hidden: bool,
        view: Option<ViewId>,
    },
    /// Gives all that `old` has to `new`, and removes `old` as by `Remove`. The scores are for the views in which both
    /// have a row, which are in order.
    Merge {
        old: &'a [u8],
        new: &'a [u8],
        until: i64,
        open: Vec<OpenId>,
        frozen: Vec<ViewId>,
        scores: Scores<'a>,
    },
    /// Gives frozen views a revision, and raises the board's to it.
    Revise {
        views: Vec<ViewId>,
        revision: u64,
    },
}

/// Scores one after the other. Each is a value for every field and then the tie time, which is 0 on a
/// board that keeps none.
#[derive(Debug, Default)]
pub struct Scores<'a> {
    pub fields: usize,
    pub numbers: Cow<'a, [i64]>,
}

impl Scores<'_> {
    /// The values and the time of each.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[i64], i64)> {
        self.numbers.chunks_exact(self.fields + 1).map(|score| (&score[..self.fields], score[self.fields]))
    }

    pub fn push_key(&mut self, schema: &Schema, key: &[u64]) {
        self.fields = schema.fields().len();
        self.numbers.to_mut().extend(schema.values(key).chain([schema.time(key).unwrap_or(0)]));
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details<'a> {
    pub meta: Option<&'a [u8]>,
    pub version: Option<u64>,
    /// A dimension's index and a value, which is empty for no group.
    pub groups: Vec<(u8, &'a [u8])>,
}

/// A member as a frozen view knows it. What its details leave out, it does not have.
#[derive(Debug)]
pub struct FrozenRow<'a> {
    pub member: &'a [u8],
    pub hidden: bool,
    pub details: Details<'a>,
}

/// The times of a frozen view.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub from: Option<i64>,
    pub to: i64,
    pub expires: Option<i64>,
    /// When the fading fields of a named snapshot are read. Without it, they are read at `to`.
    pub as_of: Option<i64>,
}

impl From<Span> for Label {
    fn from(span: Span) -> Self {
        Self { from: Some(span.from), to: span.to, expires: None, as_of: None }
    }
}
