//! Other kinds of data and traffic, so that nothing is tuned to one case.

use crate::figure::Row;
use crate::job::Job;
use crate::pair::Pair;
use crate::players::{Names, Scores, Shape};
use crate::{commands, memory};

pub fn long_names(job: &mut Job) {
    one(job, "uuid", "36-byte members", Shape { names: Names::Uuid, ..Shape::USUAL });
}

pub fn three_fields(job: &mut Job) {
    one(job, "fields", "Three fields", Shape { fields: 3, ..Shape::USUAL });
}

pub fn one_score(job: &mut Job) {
    one(job, "ties", "All on one score", Shape { scores: Scores::Equal, ..Shape::USUAL });
}

pub fn rising_scores(job: &mut Job) {
    one(job, "rising", "Rising scores", Shape { scores: Scores::Rising, ..Shape::USUAL });
}

pub fn hot_members(job: &mut Job) {
    one(job, "hot", "A hot 1%", Shape { hot: true, ..Shape::USUAL });
}

fn one(job: &mut Job, name: &str, title: &str, shape: Shape) {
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
