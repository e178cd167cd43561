//! Other kinds of data and traffic, so that nothing is tuned to one case.

use crate::figure::Row;
use crate::job::Job;
use crate::pair::Pair;
use crate::players::{Names, Scores, Shape};
use crate::{commands, memory};

pub fn all(job: &mut Job) {
    one(job, "uuid", "36-byte members", |s| s.names = Names::Uuid);
    one(job, "fields", "Three fields", |s| s.three_fields = true);
    one(job, "ties", "All on one score", |s| {
        s.scores = Scores::Equal;
    });
    one(job, "rising", "Rising scores", |s| {
        s.scores = Scores::Rising;
    });
    one(job, "hot", "A hot 1%", |s| s.hot = true);
    one(job, "replica", "With a replica", |s| s.replica = true);
}

fn one(job: &mut Job, name: &str, title: &str, change: fn(&mut Shape)) {
    if !["incr", "get", "bytes"].iter().any(|suffix| job.wants(&format!("{name}-{suffix}"))) {
        return;
    }
    let mut shape = Shape::USUAL;
    change(&mut shape);
    let row = |suffix, work, beside| Row::new(&format!("{name}-{suffix}"), &format!("{title}: {work}"), beside);
    let pairs = &mut Pair::each(job, shape, Pair::fill);
    memory::built_size(job, pairs, row("bytes", "bytes per member", "a sorted set"));
    // Reads come first, while a tie is still whole.
    commands::get(job, pairs, row("get", "`RANK.GET`", "`ZREVRANK`"));
    let write = match shape.scores {
        Scores::Rising => row("incr", "`RANK.SET`", "`ZADD`"),
        _ => row("incr", "`RANK.INCR`", "`ZINCRBY`"),
    };
    commands::write(job, pairs, write);
}
