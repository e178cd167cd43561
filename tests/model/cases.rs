//! Short workloads that once showed a fault, held to the model whatever the seeds come to draw.

use crate::command::Command;
use crate::session::{Session, Step};

fn follows_the_model(lines: &[&str]) {
    let mut session = Session::start(true, "no");
    for line in lines {
        for step in [Step::Run(vec![Command::new(line)]), Step::Audit] {
            if let Err(failure) = session.perform(&step) {
                panic!("after {line}: {failure}");
            }
        }
    }
}

#[test]
fn an_undone_leap_reopens_nothing_that_was_frozen_before() {
    follows_the_model(&[
        "RANK.DEBUG CLOCK 1895409060000",
        "RANK.CREATE k PERIOD HOUR",
        "RANK.INCR k a 1",
        "RANK.DEBUG CLOCK 1895416260000",
        "RANK.ALTER k LATE 90000",
        "RANK.DEBUG CLOCK 2044621860000",
        "RANK.DEBUG CLOCK 1895416260000",
        "RANK.INCR k a 1 AT 1895409000000",
    ]);
}

#[test]
fn a_longer_late_gives_no_allowance_back() {
    follows_the_model(&[
        "RANK.DEBUG CLOCK 1895409060000",
        "RANK.CREATE k FIELD f CAP 10 PER HOUR",
        "RANK.INCR k a 10",
        "RANK.ALTER k LATE 90000",
        "RANK.DEBUG CLOCK 1895416260000",
        "RANK.INCR k a 10 AT 1895409000000",
    ]);
}

#[test]
fn an_unknown_since_view_is_an_error_for_an_absent_member_too() {
    follows_the_model(&[
        "RANK.DEBUG CLOCK 1895409060000",
        "RANK.SET k a 1",
        "RANK.GET k nobody SINCE nosuch",
        "RANK.NEAR k nobody SINCE nosuch",
        "RANK.PAGE k OF nobody 5 SINCE nosuch",
        "RANK.NEARSHARDS 1 k nobody SINCE nosuch",
    ]);
}
