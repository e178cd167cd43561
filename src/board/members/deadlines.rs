//! When members expire.

use crate::index::{Checked, Forest, Id, Names, Probe, Tie, ensure, heap_fields};

#[derive(Clone)]
struct Queue {
    /// Members by deadline, in tree 0. It is never empty.
    rows: Forest,
    /// The first row's deadline, which every change to the board asks for.
    first: i64,
}

heap_fields!(Queue: rows);

#[derive(Clone, Default)]
pub struct Deadlines(Option<Box<Queue>>);

heap_fields!(Deadlines: 0);

impl Deadlines {
    /// `None` while no member has a deadline.
    #[inline(always)]
    pub fn rows(&self) -> Option<&Forest> {
        self.0.as_ref().map(|queue| &queue.rows)
    }

    #[inline(always)]
    pub fn first(&self) -> Option<i64> {
        self.0.as_ref().map(|queue| queue.first)
    }

    pub fn get(&self, id: Id) -> Option<i64> {
        let rows = self.rows()?;
        Some(rows.key(rows.locate(id)?)[0] as i64)
    }

    #[inline(always)]
    pub fn is_overdue(&self, id: Id, now: i64) -> bool {
        self.first().is_some_and(|first| first <= now) && self.get(id).is_some_and(|deadline| deadline <= now)
    }

    pub fn holds(&self, id: Id) -> bool {
        self.rows().is_some_and(|rows| rows.tree_of(id).is_some())
    }

    /// How many deadlines have come by `time`.
    pub fn count_due(&self, time: i64) -> usize {
        let rows = self.rows().filter(|_| time >= 0);
        rows.map_or(0, |rows| rows.count_before(0, Probe { words: &[time as u64], tie: Tie::Last }))
    }

    /// The members whose deadlines have come by `time`, earliest first.
    pub fn due(&self, time: i64) -> impl Iterator<Item = Id> {
        let rows = self.rows().into_iter().flat_map(|rows| rows.iter(0));
        rows.take_while(move |(_, key)| key[0] as i64 <= time).map(|row| row.0)
    }

    /// The member that so many others are due before.
    pub fn id_at(&self, index: usize) -> Id {
        let rows = self.rows().expect("a deadline");
        rows.id(rows.spot_at(0, index))
    }

    pub fn set(&mut self, id: Id, deadline: Option<i64>) {
        let old = self.rows().and_then(|rows| rows.locate(id));
        if old.is_none() && deadline.is_none() {
            return;
        }
        let Queue { rows, first } =
            &mut **self.0.get_or_insert_with(|| Box::new(Queue { rows: Forest::tracked(1), first: 0 }));
        let words = [deadline.unwrap_or(0) as u64];
        let probe = Probe { words: &words, tie: Tie::Last };
        let index = match (old, deadline) {
            (Some(old), Some(_)) => rows.relocate_row(old, id, probe).index,
            (Some(old), None) => {
                rows.remove(old);
                old.index
            }
            (None, _) => rows.insert(0, id, probe).index,
        };
        if rows.total() == 0 {
            self.0 = None;
        } else if index == 0 || old.is_some_and(|old| old.index == 0) {
            *first = rows.key(rows.spot_at(0, 0))[0] as i64;
        }
    }

    pub fn check(&self, names: &Names) -> Checked {
        let Some(rows) = self.rows() else { return Ok(()) };
        rows.check(None)?;
        ensure(self.first() == self.get(self.id_at(0)), "the first deadline is wrong")?;
        ensure(rows.iter(0).all(|(id, _)| names.holds(id)), "a deadline has no member")
    }
}
