//! Faults in the middle of a change that takes the timer many slices.
//!
//! A pause of writes holds the change where it is, so that the fault is sure to meet it.

use std::net::{Ipv4Addr, TcpListener};
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::{Client, error_of, wait_until};

use super::{Fault, Run, follow, restart_idle};
use crate::command::Command;
use crate::generate::{Generator, Size, set_clock};
use crate::naive::Unit;
use crate::session::{Session, Step, Verdict, finish_rewrite, start_rewrite};
use crate::timeline::{TICK, rfc3339, tick_of};

const MEMBERS: usize = 6000;
const SCHEMA: &str = "FIELD a WEIGHT 1 FIELD b WEIGHT 1 FIELD rate RATIO a b 2 WEIGHT 10 ROLLING 2 HOUR GROUP team";
const FAULTS: [Fault; 5] = [Fault::Kill, Fault::Rewrite, Fault::PartialResync, Fault::FullResync, Fault::Failover];
/// How many milliseconds a change gets before the pause. If it is done by then, the next gets fewer.
const HEAD_STARTS: [u64; 3] = [4, 1, 0];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Weights,
    Totals,
    Slide,
}

/// Whether the change that is to be over at the tick `end` has yet to commit.
fn is_pending(client: &mut Client, change: Change, end: i64) -> bool {
    match change {
        Change::Slide => client.ok("RANK.VIEWS k VIEW hour:last2")[0]["to"] == rfc3339(end),
        Change::Weights | Change::Totals => client.ok("RANK.INFO k")["rebuilding"] == 1,
    }
}

impl Run {
    fn command(&mut self, command: Command) -> Verdict {
        self.perform(Step::Run(vec![command]))
    }

    fn increments(&mut self, members: impl ExactSizeIterator<Item = usize>) -> Command {
        let rng = &mut self.generator.rng;
        let command = Command::new("RANK.MINCR k").arg(members.len());
        members.fold(command, |command, n| command.arg(format!("m{n}")).arg(rng.u32(1..50)).arg(rng.u32(1..50)))
    }

    fn hour_end(&self) -> i64 {
        self.session.model.boards["k"].current(Unit::Hour).end
    }

    /// Makes ready for a change. Gives the command that starts it, and the tick by which it is over.
    fn prepare(&mut self, change: Change) -> Verdict<(Command, i64)> {
        // The window's older hour has every member, and the newer one a third of them.
        for step in [1, 3] {
            self.command(set_clock(self.hour_end()))?;
            let fill = self.increments((0..MEMBERS).step_by(step));
            self.command(fill)?;
        }
        if change == Change::Totals {
            self.command(Command::new("RANK.ALTER k GROUP team TOTALS OFF"))?;
        }
        let model = &self.session.model;
        let next = tick_of(model.now) + TICK;
        Ok(match change {
            // Setting the clock past the boundary would finish the slide, so it runs across by itself.
            Change::Slide => (Command::new("RANK.DEBUG CLOCK").arg(self.hour_end() / 1000 - 20), self.hour_end()),
            Change::Totals => (Command::new("RANK.ALTER k GROUP team TOTALS"), next),
            Change::Weights => {
                let weight = 2 + model.boards["k"].settings.order.changes;
                (Command::new(format!("RANK.ALTER k FIELD b WEIGHT {weight}.5")), next)
            }
        })
    }

    /// Starts the change, writes in the middle of it, and pauses. Tells whether the change was caught.
    fn catch(&mut self, change: Change, start: Command, end: i64, head_start: u64) -> Verdict<bool> {
        // These come to the same whether the change commits before or after them.
        let mut member = || format!("m{}", self.generator.rng.usize(20..MEMBERS));
        let mut writes = vec![Command::new("RANK.REM k").arg(member()), Command::new("RANK.HIDE k").arg(member())];
        writes.push(self.increments((0..MEMBERS).step_by(101)).arg("AT").arg(end / 1000));
        writes.push(Command::new("RANK.SET k m0 IN team").arg(format!("v{}", self.generator.rng.u32(0..3))));
        // Both of a joined pair stay in the window, so a slide does not choose their tie time.
        let [first, second, third] = [0, 1, 2].map(|nth| 9 * self.generator.rng.usize(3..MEMBERS / 9) + 3 * nth);
        writes.push(Command::new(format!("RANK.RENAME k m{first} m{second} SUM")));
        writes.push(Command::new(format!("RANK.RENAME k m{third} m{first}")));
        let mut commands: Vec<_> = [start].into_iter().chain(writes).collect();
        for command in &commands {
            self.log += &format!("{command}\n");
            if command.name() != "RANK.DEBUG" {
                self.session.model.apply(command).expect("a command with one right outcome");
            }
        }
        let client = &mut self.session.client;
        if head_start > 0 {
            client.ok(commands.remove(0).to_string());
            if change == Change::Slide {
                // The first record after the boundary shows that the timer has woken.
                let (offset, since) = (client.info("replication", "master_repl_offset"), Instant::now());
                while client.info("replication", "master_repl_offset") == offset && since.elapsed().as_secs() < 2 {}
            }
            sleep(Duration::from_millis(head_start));
        }
        commands.push(Command::new("CLIENT PAUSE 100000 WRITE"));
        let replies = client.run_all(commands.iter().map(ToString::to_string));
        match replies.iter().find_map(error_of) {
            Some(error) => Err(format!("a write in the middle of a change replied {error}")),
            None => Ok(is_pending(client, change, end)),
        }
    }

    /// Brings the fault upon a paused primary, and leaves one that is not paused.
    fn strike(&mut self, fault: Fault, end: i64) {
        let Session { primary, replica, client, .. } = &mut self.session;
        match fault {
            Fault::PartialResync | Fault::FullResync => {
                let counter = if matches!(fault, Fault::FullResync) { "sync_full" } else { "sync_partial_ok" };
                let before = client.info_number("stats", counter);
                if matches!(fault, Fault::FullResync) {
                    client.ok("DEBUG CHANGE-REPL-ID");
                }
                follow(replica, primary);
                wait_until(counter, || client.info_number("stats", counter) > before);
                replica.wait_synced(primary);
                client.ok("CLIENT UNPAUSE");
            }
            Fault::Failover => {
                replica.wait_synced(primary);
                finish_rewrite(&mut replica.client());
                std::mem::swap(primary, replica);
                primary.client().ok_all([set_clock(end).to_string(), "REPLICAOF NO ONE".into()]);
                follow(replica, primary);
                client.ok("CLIENT UNPAUSE");
            }
            _ => {
                finish_rewrite(client);
                if matches!(fault, Fault::Rewrite) {
                    start_rewrite(client);
                    finish_rewrite(client);
                }
                primary.kill();
                restart_idle(primary, end);
                replica.client().ok("REPLICAOF NO ONE");
                follow(replica, primary);
            }
        }
        self.session.reconnect();
    }

    fn interrupt(&mut self, change: Change, fault: Fault) -> Verdict {
        for head_start in HEAD_STARTS {
            self.log += &format!("# {fault:?} after {head_start} ms of {change:?}\n");
            let (start, end) = self.prepare(change)?;
            let Session { primary, replica, .. } = &self.session;
            replica.wait_synced(primary);
            let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
            if matches!(fault, Fault::PartialResync | Fault::FullResync) {
                replica.client().ok(format!("REPLICAOF 127.0.0.1 {}", silent.local_addr().unwrap().port()));
            }
            let caught = self.catch(change, start, end, head_start)?;
            self.strike(fault, end);
            wait_until("the timer to finish the change", || !is_pending(&mut self.session.client, change, end));
            self.command(set_clock(end))?;
            if caught {
                return self.perform(Step::Replica);
            }
        }
        Err("the change was made inside a command or during a pause".into())
    }
}

fn survives_faults(change: Change) {
    let session = Session::start(true, "always");
    let mut run = Run { session, generator: Generator::new(0, Size::Large), log: String::new() };
    let opening = [
        Command::new("RANK.DEBUG CLOCK 1895409060000"),
        Command::new("RANK.CREATE k").words(SCHEMA).words(if change == Change::Totals { "" } else { "TOTALS" }),
        run.increments(0..MEMBERS),
    ];
    let teams = (0..MEMBERS).step_by(MEMBERS / 10).map(|n| Command::new(format!("RANK.SET k m{n} IN team v{}", n % 7)));
    let verdict = opening.into_iter().chain(teams).try_for_each(|command| run.command(command));
    if let Err(failure) = verdict.and_then(|()| FAULTS.into_iter().try_for_each(|fault| run.interrupt(change, fault))) {
        let lines: Vec<_> = run.log.lines().map(|line| format!("{line:.200}")).collect();
        panic!("{}\n{failure}", lines.join("\n"));
    }
}

#[test]
fn slides_survive_faults() {
    survives_faults(Change::Slide);
}

#[test]
fn new_totals_survive_faults() {
    survives_faults(Change::Totals);
}

#[test]
fn new_weights_survive_faults() {
    survives_faults(Change::Weights);
}
