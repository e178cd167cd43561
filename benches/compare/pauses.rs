//! The situations in which a large board could hold up the server.

use std::time::Duration;

use crate::figure::grouped;
use crate::job::Job;
use crate::pair::{additions, churn, fill_board};
use crate::players::{Players, Shape};
use crate::rig::{HOUR_MS, Rig, coming_midnight_ms};
use crate::watch::{Watch, wait_for_slices};

/// The clock is set this far before an event, which then comes by itself.
const RUN_UP_MS: i64 = 500;
/// Covers the run-up, and the second of `LATE` after which a period freezes.
const LEAD: Duration = Duration::from_secs(2);

/// One board, from its first member to its trimming.
pub fn life(job: &mut Job) {
    let mut scene = Scene::new(job);
    scene.grow();
    scene.snapshots();
    scene.discards();
}

pub fn expiry(job: &mut Job) {
    Scene::new(job).expiry();
}

pub fn rollover(job: &mut Job) {
    Scene::new(job).rollover();
}

pub fn many_boards(job: &mut Job) {
    Scene::new(job).many_boards();
}

struct Scene<'a, 'b> {
    job: &'a mut Job<'b>,
    rig: Rig,
    players: Players,
    /// The write that goes on meanwhile, to a random member.
    traffic: fn(&mut Players) -> String,
    lead: Duration,
}

impl<'a, 'b> Scene<'a, 'b> {
    fn new(job: &'a mut Job<'b>) -> Self {
        Scene {
            rig: Rig::start(job.options),
            players: Players::new(Shape::USUAL, job.scale().members),
            job,
            traffic: |players| format!("RANK.INCR board {} 1", players.pick_name()),
            lead: Duration::ZERO,
        }
    }

    /// Measures `event` and what follows it, if the row is wanted.
    fn observe(&mut self, row: &'static str, situation: &str, event: impl FnOnce(&mut Rig, &mut Players)) {
        if !self.job.wants(row) {
            return;
        }
        let Scene { rig, players, .. } = self;
        wait_for_slices(rig);
        let _measuring = rig.begin(self.job.options, row);
        let watch = Watch::start(rig, row);
        event(rig, players);
        let pause = watch.finish(rig, situation, self.lead, || (self.traffic)(players));
        self.job.add_pause(pause);
    }

    fn fill(&mut self) {
        fill_board(&self.rig, &self.players, "board", 0..self.players.len());
    }

    fn count(&mut self, target: &str) -> usize {
        let count = self.rig.control.ok(format!("RANK.COUNT {target}"));
        count.as_u64().expect("a count") as usize
    }

    fn grow(&mut self) {
        if !self.job.wants("grow") {
            return self.fill();
        }
        self.observe("grow", "Growing, one write at a time", |rig, players| {
            let add = |id| format!("RANK.INCR board {} {}", players.name(id), players.scores[id]);
            rig.wire().stream((0..players.len()).map(add));
        });
    }

    fn snapshots(&mut self) {
        const TAKE: &str = "RANK.SNAPSHOT board copy REPLACE";
        let traffic = self.traffic;
        self.observe("snapshot", "100 snapshots", |rig, players| {
            for _ in 0..100 {
                rig.control.ok(TAKE);
                rig.wire().stream((0..10).map(|_| traffic(players)));
            }
        });
        if self.job.wants("after") {
            self.rig.control.ok(TAKE);
        }
        let situation = "10,000 writes after a snapshot";
        self.observe("after", situation, |rig, players| {
            rig.wire().stream((0..10_000).map(|_| traffic(players)));
        });
        self.rig.control.ok("RANK.DROP board copy");
    }

    /// Each copy is first made to own its pages, so that there is a board's worth to free.
    fn discards(&mut self) {
        let (take, drop) = ("RANK.SNAPSHOT board copy", "RANK.DROP board copy");
        for (row, situation, copy, discard) in [
            ("drop", "`RANK.DROP` of a snapshot", take, drop),
            ("unlink", "`UNLINK`", "COPY board copy", "UNLINK copy"),
        ] {
            if self.job.wants(row) {
                self.rig.control.ok(copy);
                churn(&self.rig, &mut self.players, "board", self.job.scale().members / 20);
                self.observe(row, situation, |rig, _| {
                    assert_eq!(rig.control.ok(discard), 1, "{discard}");
                });
            }
        }
        self.observe("trim", "`RANK.TRIM` to 1,000", |rig, players| {
            assert_eq!(rig.control.ok("RANK.TRIM board 1000"), players.len() - 1000);
        });
    }

    fn expiry(mut self) {
        let start = coming_midnight_ms();
        self.rig.set_clock(start);
        self.rig.control.ok("RANK.CREATE board MEMBERTTL 3600");
        // The clock is held back between batches, so that all deadlines fall together.
        let hold = format!("RANK.DEBUG CLOCK {start}");
        let batches = additions(&self.players, "board", 0..self.players.len());
        self.rig.wire().stream(batches.flat_map(|batch| [hold.clone(), batch]));
        assert_eq!(self.count("board"), self.players.len());
        self.traffic = |players| format!("RANK.INCR board {} 1 XX KEEPTTL", players.pick_name());
        self.lead = LEAD;
        self.observe("expiry", "Every member expiring at once", |rig, _| {
            rig.set_clock(start + HOUR_MS - RUN_UP_MS);
        });
        assert_eq!(self.count("board"), 0, "members that outlived expiry");
    }

    /// Everybody has played in the last hour of a day.
    fn rollover(mut self) {
        let midnight = coming_midnight_ms();
        self.rig.set_clock(midnight - HOUR_MS);
        let views = "PERIOD HOUR KEEP 1 PERIOD DAY TOP 1000 AUTOSNAP DAY KEEP 1 LATE 1";
        self.rig.control.ok(format!("RANK.CREATE board {views}"));
        self.fill();
        self.lead = LEAD;
        let situation = "Rollover: freezing, `TOP` cut, `AUTOSNAP`";
        self.observe("rollover", situation, |rig, _| {
            rig.set_clock(midnight - RUN_UP_MS);
        });
        if !self.job.wants("rollover") {
            self.rig.set_clock(midnight + HOUR_MS / 2);
        }
        assert_eq!(self.count("board VIEW day:-1"), 1000);
        for view in ["hour:-1", "all:day:-1"] {
            let count = self.count(&format!("board VIEW {view}"));
            assert_eq!(count, self.players.len(), "members of {view}");
        }
        self.observe("retire", "Rollover: dropping an old period", |rig, _| {
            rig.set_clock(midnight + HOUR_MS - RUN_UP_MS);
        });
    }

    fn many_boards(mut self) {
        const SIZE: usize = 20;
        let (boards, midnight) = (self.job.options.boards, coming_midnight_ms());
        self.players = Players::new(Shape::USUAL, boards * SIZE);
        self.rig.set_clock(midnight - HOUR_MS);
        let views = "PERIOD DAY TOP 10 AUTOSNAP DAY KEEP 1 LATE 1";
        self.rig.wire().stream((0..boards).flat_map(|n| {
            let key = format!("board:{n}");
            let members = additions(&self.players, &key, n * SIZE..(n + 1) * SIZE);
            let create = format!("RANK.CREATE {key} {views}");
            [create].into_iter().chain(members).collect::<Vec<_>>()
        }));
        self.traffic = |players| {
            let id = players.pick();
            format!("RANK.INCR board:{} {} 1", id / SIZE, players.name(id))
        };
        self.lead = LEAD;
        let situation = format!("Rollover of {} boards of {SIZE}", grouped(boards as f64));
        self.observe("boards", &situation, |rig, _| {
            rig.set_clock(midnight - RUN_UP_MS);
        });
        let frozen = self.rig.control.info_number("rank", "rank_frozen_views");
        assert!(frozen >= boards as u64, "only {frozen} views were frozen");
        assert_eq!(self.count("board:0 VIEW day:-1"), 10);
    }
}
