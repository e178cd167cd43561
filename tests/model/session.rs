//! A primary, its replica and the model, run side by side.

use std::time::{Duration, Instant};

use testkit::{Client, Server, Value, error_of, wait_for, wait_until};

use crate::command::{Command, value_of};
use crate::expect::{Expect, Judge, json};
use crate::generate::{audit, next_tick, set_clock};
use crate::naive::Model;
use crate::timeline::DRIFT;

/// `Err` describes how the server differs from the model.
pub type Verdict<T = ()> = Result<T, String>;

/// The commands whose alerts are checked.
const ALERTING: [&str; 12] =
    ["FEED", "INCR", "SET", "MINCR", "MSET", "REM", "MREM", "PURGE", "HIDE", "UNHIDE", "TRIM", "RENAME"];

#[derive(Clone)]
pub enum Step {
    /// One command, or several in a `MULTI`, between which the module's timer cannot run.
    Run(Vec<Command>),
    /// Reads everything.
    Audit,
    /// The replica has the primary's digest and gives the model's answers.
    Replica,
    /// The same after `DEBUG RELOAD`.
    Reload,
    /// The same after replaying the AOF as it is.
    Replay,
    /// The same after rewriting the AOF, without a preamble, and replaying that.
    Rewrite,
}

pub struct Session {
    pub primary: Server,
    pub replica: Server,
    pub client: Client,
    pub model: Model,
    listener: Client,
    judge: Judge,
    resp3: bool,
    clock_set: Instant,
}

fn sets_clock(command: &Command) -> bool {
    command.0.starts_with(&Command::new("RANK.DEBUG CLOCK").0)
}

fn call(client: &mut Client, command: &Command) -> Verdict<Value> {
    let reply = client.send(&command.bytes()).and_then(|()| client.receive());
    reply.map(|reply| value_of(&reply)).map_err(|error| format!("{command}\nno reply: {error}"))
}

/// As `call`, but follows a `RANK.SCAN` to its end and gives one page with each row once.
fn call_whole(client: &mut Client, command: &Command) -> Verdict<Value> {
    if command.name() != "RANK.SCAN" {
        return call(client, command);
    }
    let in_json = command.0.iter().any(|word| word.eq_ignore_ascii_case("JSON"));
    let (mut command, mut rows) = (command.clone(), std::collections::BTreeMap::new());
    loop {
        let reply = call(client, &command)?;
        let page = if in_json { json(&reply).unwrap_or_default() } else { reply.clone() };
        let (Some(cursor), Some(found)) = (page[0].as_str(), page[1].as_array()) else {
            return Ok(reply);
        };
        rows.extend(found.iter().map(|row| (row.get(1).unwrap_or_else(|| &row["member"]).to_string(), row.clone())));
        if cursor == "0" {
            return Ok(serde_json::json!(["0", rows.into_values().collect::<Vec<_>>()]));
        }
        command.0[2] = cursor.into();
    }
}

pub fn start_rewrite(client: &mut Client) {
    wait_until("an AOF rewrite to start", || error_of(&client.run("BGREWRITEAOF")).is_none());
}

pub fn finish_rewrite(client: &mut Client) {
    wait_until("the AOF rewrite", || {
        ["aof_rewrite_in_progress", "aof_rewrite_scheduled"]
            .iter()
            .all(|field| client.info_number("persistence", field) == 0)
    });
}

/// Waits until the replica has all that the primary did, and compares their digests.
pub fn compare_digests(primary: &Server, replica: &Server) -> Verdict {
    let mut client = primary.client();
    let (ours, theirs) = wait_for("a moment without background writes", || {
        let offset = client.info("replication", "master_repl_offset");
        replica.wait_synced(primary);
        let digests = (client.digest(), replica.digest());
        (client.info("replication", "master_repl_offset") == offset).then_some(digests)
    });
    if ours == theirs { Ok(()) } else { Err(format!("the replica's digest is {theirs}, not {ours}")) }
}

/// Neither a panic nor a refused record on any of these servers.
pub fn check_counters(servers: [&Server; 2]) -> Verdict {
    for server in servers {
        for counter in ["rank_panics", "rank_refused_records"] {
            if server.client().info_number("rank", counter) > 0 {
                return Err(format!("{counter} is not 0:\n{}", server.log()));
            }
        }
    }
    Ok(())
}

impl Session {
    /// `fsync` is the servers' `appendfsync`.
    pub fn start(resp3: bool, fsync: &str) -> Self {
        let config = format!("appendonly yes\nappendfsync {fsync}\naof-use-rdb-preamble no\nrepl-diskless-sync no");
        let setup = Server::builder().config(config).config("repl-backlog-size 32mb");
        let primary = setup.clone().start();
        let replica = primary.replica_with(setup);
        let (client, listener) = Self::connect(&primary, resp3);
        let (model, judge) = Default::default();
        Self { primary, replica, client, model, listener, judge, resp3, clock_set: Instant::now() }
    }

    fn connect(server: &Server, resp3: bool) -> (Client, Client) {
        let mut listener = server.client();
        listener.subscribe("PSUBSCRIBE rank:*");
        (if resp3 { server.client() } else { server.client_resp2() }, listener)
    }

    pub fn reconnect(&mut self) {
        (self.client, self.listener) = Self::connect(&self.primary, self.resp3);
    }

    pub fn perform(&mut self, step: &Step) -> Verdict {
        // A workload that was shortened may have lost the move of the clock that ends a rebuild.
        if self.model.is_rebuilding()
            && !matches!(step, Step::Run(commands) if commands.first().is_some_and(sets_clock))
        {
            self.run(&next_tick(&self.model))?;
        }
        let verdict = match step {
            Step::Run(commands) => match &commands[..] {
                [command] => self.run(command),
                _ => self.run_together(commands),
            },
            Step::Audit => self.audit(false),
            Step::Replica => {
                compare_digests(&self.primary, &self.replica)?;
                // Members that expired together leave a frozen view in slices; this finishes them.
                call(&mut self.replica.client(), &set_clock(self.model.now))?;
                self.audit(true)
            }
            Step::Reload => self.survive("DEBUG RELOAD"),
            Step::Replay => self.survive("DEBUG LOADAOF"),
            Step::Rewrite => {
                start_rewrite(&mut self.client);
                self.survive("DEBUG LOADAOF")
            }
        };
        let drift = Duration::from_micros(DRIFT as u64);
        assert!(self.clock_set.elapsed() < drift, "the machine stalled: the server's clock ran out of its window");
        verdict
    }

    fn run(&mut self, command: &Command) -> Verdict {
        let key = command.0.get(1).cloned().unwrap_or_default();
        let watched = |model: &Model| {
            model.boards.get(&key).filter(|board| board.settings.alert_top > 0).map(|board| board.standings())
        };
        let alerting = ALERTING.iter().any(|name| command.name() == format!("RANK.{name}"));
        let before = if alerting { watched(&self.model) } else { None };
        let Some(expect) = self.model.apply(command) else {
            return Ok(());
        };
        if sets_clock(command) {
            self.clock_set = Instant::now();
            call(&mut self.replica.client(), command)?;
        }
        if before.is_some() {
            self.listener.take_pushes();
        }
        let reply = call_whole(&mut self.client, command)?;
        self.judge_whole(command, &expect, &reply)?;
        before.map_or(Ok(()), |before| {
            self.check_alerts(command, &before).map_err(|why| format!("{command}\nalerts: {why}"))
        })
    }

    fn run_together(&mut self, commands: &[Command]) -> Verdict {
        // A scan takes several calls.
        let single = commands.iter().filter(|command| command.name() != "RANK.SCAN");
        let sent: Vec<_> = single.filter_map(|command| Some((command, self.model.apply(command)?))).collect();
        self.client.ok("MULTI");
        self.client.pipeline(sent.iter().map(|(command, _)| command.bytes()));
        let replies = call(&mut self.client, &Command::new("EXEC"))?;
        sent.iter().enumerate().try_for_each(|(at, (command, expect))| self.judge(command, expect, &replies[at]))
    }

    /// Judges a reply from `call_whole`, which has parsed a scan's JSON already.
    fn judge_whole(&mut self, command: &Command, expect: &Expect, reply: &Value) -> Verdict {
        match expect {
            Expect::Json(inner) if command.name() == "RANK.SCAN" => self.judge(command, inner, reply),
            _ => self.judge(command, expect, reply),
        }
    }

    fn judge(&mut self, command: &Command, expect: &Expect, reply: &Value) -> Verdict {
        let verdict = self.judge.compare(expect, reply);
        self.model.positions.append(&mut self.judge.learned);
        verdict.map_err(|why| format!("{:.600}\n{why}", command.to_string()))
    }

    fn check_alerts(&mut self, command: &Command, before: &[(String, usize)]) -> Verdict {
        let channel = format!("rank:{}", command.0[1]);
        let pushes = self.listener.take_pushes().into_iter().filter(|push| push[2] == channel);
        let alerts: Vec<Value> = pushes.map(|push| serde_json::from_str(push[3].as_str().unwrap()).unwrap()).collect();
        let board = &self.model.boards[&command.0[1]];
        if command.name() == "RANK.RENAME" {
            return self.judge.compare(&Expect::List(Vec::new()), &alerts.into());
        }
        if !command.name().starts_with("RANK.M") && command.name() != "RANK.FEED" {
            let lifted = matches!(command.name(), "RANK.INCR" | "RANK.SET").then(|| command.0[2].as_str());
            return self.judge.compare(&board.alerts(before, lifted), &alerts.into());
        }
        // A batch may tell of each write or of their sum. Either way a listener must end with the right top.
        let mut top = board.watched(before);
        let consistent = alerts.iter().all(|alert| match (alert["event"].as_str(), alert["member"].as_str()) {
            (Some("enter"), Some(member)) => top.insert(member.into()),
            (Some("leave"), Some(member)) => top.remove(member),
            (event, _) => event == Some("jump"),
        });
        let right = consistent && top == board.watched(&board.standings());
        if right { Ok(()) } else { Err(format!("{} do not lead from {before:?} to the new top", Value::from(alerts))) }
    }

    fn audit(&mut self, on_replica: bool) -> Verdict {
        let mut client = if on_replica { self.replica.client() } else { self.primary.client() };
        for command in audit(&self.model) {
            if let Some(expect) = self.model.apply(&command) {
                let reply = call_whole(&mut client, &command)?;
                self.judge_whole(&command, &expect, &reply)?;
            }
        }
        check_counters([&self.primary, &self.replica])
    }

    fn survive(&mut self, reload: &str) -> Verdict {
        finish_rewrite(&mut self.client);
        // In one pipeline, so that the timer cannot forget old IDs in between.
        let replies = self.client.run_all(["DEBUG DIGEST", reload, "DEBUG DIGEST"]);
        if replies[1] != "OK" || replies[0] != replies[2] {
            return Err(format!("{reload} between two digests: {replies:?}"));
        }
        self.audit(false)
    }
}
