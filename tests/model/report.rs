//! Turns a failed workload into a short one that fails too, and prints it.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use crate::seeds::variable;
use crate::session::{Session, Step};

pub fn listing(steps: &[Step]) -> String {
    let mut text = String::new();
    for step in steps {
        let lines = match step {
            Step::Run(commands) => {
                let lines: Vec<_> = commands.iter().map(ToString::to_string).collect();
                if lines.len() == 1 { lines.join("") } else { format!("MULTI\n{}\nEXEC", lines.join("\n")) }
            }
            Step::Audit => "# read everything".into(),
            Step::Replica => "# read everything on the replica".into(),
            Step::Reload => "DEBUG RELOAD".into(),
            Step::Replay => "DEBUG LOADAOF".into(),
            Step::Rewrite => "BGREWRITEAOF\nDEBUG LOADAOF".into(),
        };
        writeln!(text, "{lines}").unwrap();
    }
    text
}

struct Shrinker {
    steps: Vec<Step>,
    failure: String,
    resp3: bool,
    end: Instant,
}

impl Shrinker {
    /// Keeps `steps`, up to the one that fails, if one does.
    fn attempt(&mut self, mut steps: Vec<Step>) -> bool {
        let replay = || {
            let mut session = Session::start(self.resp3, "no");
            steps.iter().enumerate().find_map(|(at, step)| Some((at, session.perform(step).err()?)))
        };
        let Ok(Some((at, failure))) = catch_unwind(AssertUnwindSafe(replay)) else {
            return false;
        };
        // Another command's failure would be another fault.
        if failure.split(' ').next() != self.failure.split(' ').next() {
            return false;
        }
        steps.truncate(at + 1);
        (self.steps, self.failure) = (steps, failure);
        true
    }

    /// Tries to leave out ever shorter stretches of a list that `length` measures and `without` cuts.
    fn thin(&mut self, length: impl Fn(&[Step]) -> usize, without: impl Fn(&mut Vec<Step>, std::ops::Range<usize>)) {
        let mut stretch = length(&self.steps) / 2;
        while stretch > 0 {
            let mut end = length(&self.steps);
            while end > 0 && Instant::now() < self.end {
                let start = end.saturating_sub(stretch);
                let mut steps = self.steps.clone();
                without(&mut steps, start..end);
                self.attempt(steps);
                end = start.min(length(&self.steps));
            }
            stretch /= 2;
        }
    }
}

/// Describes the failure of `steps`, whose first sets the clock, by as few of them as will show it.
pub fn shrunk(steps: Vec<Step>, failure: String, resp3: bool) -> String {
    let mut shrinker = Shrinker {
        steps,
        failure: failure.clone(),
        resp3,
        end: Instant::now() + Duration::from_secs(variable("SHRINK_SECONDS").unwrap_or(30)),
    };
    for _ in 0..2 {
        shrinker
            .thin(|steps| steps.len().saturating_sub(2), |steps, cut| drop(steps.drain(cut.start + 1..cut.end + 1)));
        for at in 1..shrinker.steps.len() {
            let length = |steps: &[Step]| {
                if let Some(Step::Run(commands)) = steps.get(at) { commands.len() } else { 0 }
            };
            shrinker.thin(length, |steps, cut| {
                if let Step::Run(commands) = &mut steps[at] {
                    commands.drain(cut);
                }
            });
        }
    }
    format!("{failure}\n\n-- the shortest failure found:\n{}-- {}", listing(&shrinker.steps), shrinker.failure)
}
