//! Writers that run during a disturbance, and the check that each of their writes counted once.

use rankctl::{Board, Error, Query, Row, Write};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use testkit::wait_until;

const WRITERS: usize = 2;
/// Enough for every step to write to each of sixteen shards.
const COUNTERS: usize = 64;

/// In each step a writer adds 1 to every counter, and a new member that ties with its earlier ones.
pub struct Load {
    writers: Vec<(JoinHandle<()>, Arc<AtomicUsize>)>,
    stop: Arc<AtomicBool>,
}

impl Load {
    pub fn start(open: impl Fn() -> Board) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let spawn = |writer| {
            let (board, stop, steps) = (open(), stop.clone(), Arc::new(AtomicUsize::new(0)));
            let done = steps.clone();
            let thread = thread::spawn(move || {
                while !stop.load(SeqCst) {
                    step(&board, writer, done.load(SeqCst));
                    done.fetch_add(1, SeqCst);
                    thread::sleep(Duration::from_millis(1));
                }
            });
            (thread, steps)
        };
        Self { writers: (0..WRITERS).map(spawn).collect(), stop }
    }

    /// Waits until every writer has begun and finished a few more steps.
    pub fn advance(&self) {
        for (thread, steps) in &self.writers {
            let goal = steps.load(SeqCst) + 4;
            wait_until("the writers", || {
                assert!(!thread.is_finished(), "a writer failed");
                steps.load(SeqCst) >= goal
            });
        }
    }

    /// The members whose writes have been acknowledged so far.
    pub fn acknowledged(&self) -> Vec<String> {
        let steps = self.writers.iter().map(|(_, steps)| steps.load(SeqCst));
        steps.enumerate().flat_map(|(writer, steps)| (0..steps).map(move |step| newcomer(writer, step))).collect()
    }

    pub fn finish(mut self) -> Written {
        self.stop.store(true, SeqCst);
        let join = |(thread, steps): (JoinHandle<()>, Arc<AtomicUsize>)| {
            thread.join().unwrap();
            steps.load(SeqCst)
        };
        Written(self.writers.drain(..).map(join).collect())
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.stop.store(true, SeqCst);
    }
}

/// How many steps each writer made.
pub struct Written(Vec<usize>);

impl Written {
    /// Every write is in the view exactly once, and each writer's ties are in the order written.
    pub fn check(&self, board: &Board, query: &Query) {
        self.check_by_clock(board, query, |_| 0);
    }

    /// For nodes whose clocks were set one after another: ties have a known order only within a shard.
    pub fn check_with_skew(&self, board: &Board, query: &Query) {
        self.check_by_clock(board, query, |row| board.shard_of(&row.member));
    }

    fn check_by_clock(&self, board: &Board, query: &Query, clock: impl Fn(&Row) -> usize) {
        let rows: Vec<Row> = board.rows(query).collect::<Result<_, _>>().unwrap();
        let by_member: HashMap<_, _> = rows.iter().map(|row| (&row.member[..], row)).collect();
        let row = |member: String| by_member.get(member.as_bytes()).expect(&member);
        let total: usize = self.0.iter().sum();
        for number in 0..COUNTERS {
            assert_eq!(row(counter(number)).score, [total.to_string()], "counter {number}");
        }
        for (writer, &steps) in self.0.iter().enumerate() {
            let mut own: Vec<_> = (0..steps).map(|step| row(newcomer(writer, step))).collect();
            assert!(own.iter().all(|row| row.score == ["1"]), "{own:?}");
            own.sort_by_key(|row| clock(row));
            assert!(own.is_sorted_by_key(|row| (clock(row), row.rank)), "{own:?}");
        }
    }
}

fn counter(number: usize) -> String {
    format!("counter{number}")
}

fn newcomer(writer: usize, step: usize) -> String {
    format!("writer{writer}-{step}")
}

/// Sends what replicas have not confirmed again, as an application would. Anything else that the
/// client lets through is a failure.
fn step(board: &Board, writer: usize, step: usize) {
    let members = (0..COUNTERS).map(counter).chain([newcomer(writer, step)]);
    let mut writes: Vec<_> = members.map(|member| Write::incr(member, [1])).collect();
    wait_until("confirmed writes", || {
        let mut results = board.write_all(&writes).into_iter();
        writes.retain(|_| match results.next().unwrap() {
            Ok(_) => false,
            Err(Error::Unconfirmed) => true,
            Err(error) => panic!("{error}"),
        });
        writes.is_empty()
    });
}
