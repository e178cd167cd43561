//! The model's workload goes on while the servers are killed, resynced, paused and swapped.

mod midway;

use std::net::{Ipv4Addr, TcpListener};

use testkit::{Server, wait_until};

use crate::command::Command;
use crate::generate::{Generator, Size, next_tick, set_clock};
use crate::naive::Unit;
use crate::session::{Session, Step, Verdict, finish_rewrite, start_rewrite};
use crate::timeline::{TICK, tick_of};
use crate::{report, seeds};

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    KillWhileRewriting,
    Shutdown,
    Rewrite,
    PartialResync,
    FullResync,
    KillReplica,
    Pause,
    Failover,
    /// The clock leaps years, and the primary is killed before that is undone or outlived.
    Leap,
}

const FAULTS: [Fault; 11] = [
    Fault::Kill,
    Fault::Kill,
    Fault::KillWhileRewriting,
    Fault::Shutdown,
    Fault::Rewrite,
    Fault::PartialResync,
    Fault::FullResync,
    Fault::KillReplica,
    Fault::Pause,
    Fault::Failover,
    Fault::Leap,
];

struct Run {
    session: Session,
    generator: Generator,
    log: String,
}

/// Restarts a server as the replica of a port that never answers. So it does nothing by the
/// machine's clock, which is not the test's, before it is told the time.
fn restart_idle(server: &mut Server, now: i64) {
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = silent.local_addr().unwrap().port();
    server.reconfigure(|setup| setup.config(format!("replicaof 127.0.0.1 {port}")));
    server.restart();
    server.client().ok_all([set_clock(now).to_string(), "REPLICAOF NO ONE".into()]);
}

fn follow(replica: &Server, primary: &Server) {
    replica.client().ok(format!("REPLICAOF 127.0.0.1 {}", primary.port()));
}

impl Run {
    fn perform(&mut self, step: Step) -> Verdict {
        self.log += &report::listing(std::slice::from_ref(&step));
        self.session.perform(&step)
    }

    fn work(&mut self, steps: usize) -> Verdict {
        (0..steps).try_for_each(|_| {
            let mut commands = self.generator.step(&self.session.model);
            // A reload would overwrite the file that a full sync is about to send.
            commands.retain(|command| command.name() != "DEBUG");
            self.perform(Step::Run(commands))?;
            if self.session.model.is_rebuilding() {
                self.perform(Step::Run(vec![next_tick(&self.session.model)]))?;
            }
            Ok(())
        })
    }

    fn inject(&mut self, fault: Fault) -> Verdict {
        self.log += &format!("# {fault:?}\n");
        match fault {
            Fault::Kill => self.kill(),
            Fault::KillWhileRewriting => {
                self.rewrite()?;
                self.kill()
            }
            Fault::Shutdown => {
                assert!(self.session.primary.shutdown().success());
                self.restart()
            }
            Fault::Rewrite => self.rewrite(),
            Fault::PartialResync => self.resync("sync_partial_ok"),
            Fault::FullResync => self.resync("sync_full"),
            Fault::KillReplica => {
                restart_idle(&mut self.session.replica, self.session.model.now);
                follow(&self.session.replica, &self.session.primary);
                self.work(10)
            }
            Fault::Pause => self.pause(),
            Fault::Failover => self.failover(),
            Fault::Leap => self.leap(),
        }
    }

    fn rewrite(&mut self) -> Verdict {
        let preamble = if self.generator.rng.bool() { "yes" } else { "no" };
        self.session.client.ok(format!("CONFIG SET aof-use-rdb-preamble {preamble}"));
        start_rewrite(&mut self.session.client);
        self.work(3)
    }

    /// Kills the primary with writes under way. Each counts itself in its own transaction, so the
    /// counter tells afterwards how many of them the model must take.
    fn kill(&mut self) -> Verdict {
        let mut ahead = self.session.model.clone();
        let mut commands: Vec<Command> = Vec::new();
        while commands.len() < 30 {
            let command = self.generator.command(&ahead);
            if ahead.apply(&command).is_some() {
                commands.push(command);
            }
        }
        let acknowledged = self.generator.rng.usize(..commands.len());
        let client = &mut self.session.client;
        client.ok("SET done 0");
        for (at, command) in commands.iter().enumerate() {
            let transaction = [Command::new("MULTI"), command.clone(), Command::new("INCR done"), Command::new("EXEC")];
            transaction.iter().for_each(|command| client.send(&command.bytes()).unwrap());
            if at < acknowledged {
                transaction.iter().for_each(|_| drop(client.receive().unwrap()));
            }
        }
        self.session.primary.kill();
        let now = self.session.model.now;
        restart_idle(&mut self.session.primary, now);
        let done: usize = self.session.primary.client().ok("GET done").as_str().unwrap().parse().unwrap();
        for command in &commands[..done] {
            self.log += &format!("{command}\n");
            self.session.model.apply(command);
        }
        if done < acknowledged {
            return Err(format!("{acknowledged} writes were acknowledged, but only {done} are there"));
        }
        self.resume()
    }

    fn restart(&mut self) -> Verdict {
        restart_idle(&mut self.session.primary, self.session.model.now);
        self.resume()
    }

    /// Goes on with a new primary process. Its clock moves on a tick, past the tie times that the old one gave.
    fn resume(&mut self) -> Verdict {
        self.session.reconnect();
        // Saves the replica the second that it would wait before trying again.
        self.session.replica.client().ok("REPLICAOF NO ONE");
        follow(&self.session.replica, &self.session.primary);
        self.perform(Step::Audit)?;
        self.perform(Step::Run(vec![set_clock(self.session.model.now + TICK)]))
    }

    /// Cuts the replica off for a while, and sees that it comes back in the way that `counter` counts.
    fn resync(&mut self, counter: &str) -> Verdict {
        self.session.replica.wait_synced(&self.session.primary);
        let before = self.session.client.info_number("stats", counter);
        let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        self.session.replica.client().ok(format!("REPLICAOF 127.0.0.1 {}", silent.local_addr().unwrap().port()));
        self.work(30)?;
        if counter == "sync_full" {
            self.session.client.ok("DEBUG CHANGE-REPL-ID");
        }
        follow(&self.session.replica, &self.session.primary);
        self.work(10)?;
        wait_until(counter, || self.session.client.info_number("stats", counter) > before);
        Ok(())
    }

    /// Lets midnight pass while writes are paused: nothing may change until the pause ends.
    fn pause(&mut self) -> Verdict {
        let Session { client, model, .. } = &mut self.session;
        let board = model.boards.values().next();
        let midnight = board.map_or(tick_of(model.now) + TICK, |board| board.current(Unit::Day).end);
        // The clock cannot be set during a pause, so it runs across by itself.
        let clock = format!("RANK.DEBUG CLOCK {}", midnight / 1000 - 20);
        let replies = client.ok_all([&clock, "CLIENT PAUSE 100000 WRITE", "DEBUG DIGEST"]);
        std::thread::sleep(std::time::Duration::from_millis(150));
        let after = client.digest();
        client.ok("CLIENT UNPAUSE");
        if replies[2] != after {
            return Err(format!("the data changed during a pause after {clock}"));
        }
        self.perform(Step::Run(vec![set_clock(midnight)]))
    }

    fn leap(&mut self) -> Verdict {
        let [leap, end] = self.generator.leap(&self.session.model);
        self.perform(Step::Run(vec![leap]))?;
        restart_idle(&mut self.session.primary, self.session.model.now);
        self.session.reconnect();
        self.perform(Step::Run(vec![end]))?;
        self.resume()
    }

    fn failover(&mut self) -> Verdict {
        let Session { primary, replica, .. } = &mut self.session;
        replica.wait_synced(primary);
        // After a full sync a server has no AOF to restart from until it has written a new one.
        finish_rewrite(&mut replica.client());
        std::mem::swap(primary, replica);
        primary.client().ok("REPLICAOF NO ONE");
        self.resume()
    }
}

fn run(seed: u64, size: Size) {
    let session = Session::start(seed.is_multiple_of(2), "always");
    let mut run = Run { session, generator: Generator::new(seed, size), log: String::new() };
    let mut faults = FAULTS;
    run.generator.rng.shuffle(&mut faults);
    let mut opening = run.generator.opening().into_iter();
    let verdict = opening.try_for_each(|command| run.perform(Step::Run(vec![command]))).and_then(|()| {
        faults.into_iter().try_for_each(|fault| {
            run.work(if size == Size::Large { 25 } else { 80 })?;
            run.inject(fault)?;
            run.perform(Step::Audit)?;
            run.perform(Step::Replica)
        })
    });
    if let Err(failure) = verdict {
        panic!("{}\nSEED={seed}: {failure}", run.log);
    }
}

fn size_of(seed: u64) -> Size {
    if seed % 3 == 2 { Size::Large } else { Size::Small }
}

#[test]
fn nothing_acknowledged_is_lost() {
    seeds::fixed(0..3).for_each(|seed| run(seed, size_of(seed)));
}

#[test]
#[ignore = "runs for SOAK_SECONDS"]
fn soak_faults() {
    println!("{} seeds", seeds::soak().map(|seed| run(seed, size_of(seed))).count());
}
