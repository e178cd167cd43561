//! One run's hold on the new board's name, and the keys that it works in.
//!
//! New shards are built under other names, and renamed at the end. Shard 0 goes last, as no client opens a board
//! without it. A hash beside shard 0 tells the next run what to clear away: `run` and `into` give the working keys'
//! names, and `publishing` counts the shards that may have their real ones.

use anyhow::{Context, Result, bail, ensure};
use redis::Value;

use super::{LIFETIME, Plan, make};
use crate::Call;
use crate::cli::cell::quoted;
use crate::jobs::cleanup::Cleanup;
use crate::jobs::server;

/// How far past its last shard a client looks for more.
const LOOK_AHEAD: usize = 16;
const OVERTAKEN: &str = "another reshard into the same name has started";

const CLAIM: &str = "\
if redis.call('EXISTS', KEYS[2]) == 1 then return redis.error_reply('ERR ' .. KEYS[2] .. ' has just been made') end
redis.call('HSET', KEYS[1], 'run', ARGV[1], 'into', ARGV[2])
local publishing = redis.call('HGET', KEYS[1], 'publishing')
if not publishing then redis.call('EXPIRE', KEYS[1], ARGV[3]) end
return publishing or 0";

/// Sets `publishing` if the run still has the claim. The hash outlives any shard that it answers for.
const MARK: &str = "\
if redis.call('HGET', KEYS[1], 'run') ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then
  redis.call('HDEL', KEYS[1], 'publishing')
  redis.call('EXPIRE', KEYS[1], ARGV[3])
else
  redis.call('HSET', KEYS[1], 'publishing', ARGV[2])
  redis.call('PERSIST', KEYS[1])
end
return 1";

const PUBLISH: &str = "\
if KEYS[3] and redis.call('HGET', KEYS[3], 'run') ~= ARGV[2] then return 0 end
if redis.call('RENAMENX', KEYS[1], KEYS[2]) == 0 then return 0 end
if ARGV[1] == '-1' then redis.call('PERSIST', KEYS[2]) else redis.call('PEXPIREAT', KEYS[2], ARGV[1]) end
if KEYS[3] then redis.call('DEL', KEYS[3]) end
return 1";

const RELEASE: &str = "\
local held = redis.call('HMGET', KEYS[1], 'run', 'publishing')
return held[1] == ARGV[1] and not held[2] and redis.call('DEL', KEYS[1])";

pub struct Claim<'a> {
    plan: &'a Plan,
    marker: String,
    run: String,
    _cleanup: Cleanup,
}

impl<'a> Claim<'a> {
    /// Takes over from any earlier run, which then cannot finish.
    pub fn take(plan: &'a Plan) -> Result<Self> {
        let marker = server::beside(&plan.source, &plan.keys[0], "reshard");
        let mut fields = redis::cmd("HMGET");
        let (run, into, publishing): (Option<String>, Option<usize>, Option<usize>) =
            server::ask(plan.client(), &marker, fields.arg((&marker, "run", "into", "publishing")))?;
        let free = publishing.unwrap_or(0)..plan.keys.len() + LOOK_AHEAD;
        require_free(plan, free.map(|shard| plan.key(shard)).collect())?;
        if let Some((run, into)) = run.zip(into) {
            unlink(plan, working_keys(plan, &run, into))?;
        }
        let run = server::token();
        let mut calls = on_each("UNLINK", &working_keys(plan, &run, plan.keys.len()));
        calls.push(Call::script(RELEASE, &[&marker], &run));
        let claim = Self { plan, marker, run, _cleanup: Cleanup::new(plan.client(), calls) };
        let args = (&claim.run, plan.keys.len(), LIFETIME.as_secs());
        let call = Call::script(CLAIM, &[&claim.marker, &plan.keys[0]], args).repeatable();
        let published: usize = server::parse(make(plan.client(), call)?)?;
        if published > 0 {
            unlink(plan, (1..published).map(|shard| plan.key(shard)).collect())?;
            claim.mark(0)?;
        }
        Ok(claim)
    }

    /// The names of a working board and of its payload, in the slot of `key`.
    pub fn working(&self, key: &str) -> [String; 2] {
        working(self.plan, &self.run, key)
    }

    fn mark(&self, publishing: usize) -> Result<()> {
        let call = Call::script(MARK, &[&self.marker], (&self.run, publishing, LIFETIME.as_secs()));
        ensure!(self.plan.client().call(call.repeatable())? == Value::Int(1), OVERTAKEN);
        Ok(())
    }

    /// Gives each new shard its name, and the expiry of the key that it came from.
    pub fn publish(&self) -> Result<()> {
        let (plan, client) = (self.plan, self.plan.client());
        let expiry = |key: &String| server::ask::<i64>(client, key, redis::cmd("PEXPIRETIME").arg(key));
        let expiries = plan.source.keys().iter().map(expiry).collect::<Result<Vec<_>>>()?;
        ensure!(expiries.iter().all(|&expiry| expiry >= -1), "{} is gone", quoted(plan.source.name()));
        // Once shard 0 has its name, no later run would look for these.
        unlink(plan, working_keys(plan, &self.run, 0))?;
        self.mark(plan.keys.len())?;
        for (shard, key) in plan.keys.iter().enumerate().rev() {
            let [staged, _] = self.working(key);
            let keys = [staged.as_str(), key, &self.marker];
            let keys = &keys[..if shard == 0 { 3 } else { 2 }];
            let renamed = client.call(Call::script(PUBLISH, keys, (expiries[shard % expiries.len()], &self.run)));
            let renamed = renamed.with_context(|| format!("cannot give {} its name; run it again", quoted(key)))?;
            if renamed != Value::Int(1) {
                // If the claim still holds, undo it all, so that the next run does not take that key for its own.
                self.mark(plan.keys.len())?;
                unlink(plan, plan.keys[shard + 1..].to_vec())?;
                self.mark(0)?;
                bail!("something else has made the key {} meanwhile", quoted(key));
            }
        }
        Ok(())
    }
}

fn working(plan: &Plan, run: &str, key: &str) -> [String; 2] {
    ["board", "dump"].map(|kind| server::beside(&plan.source, key, &format!("reshard:{run}:{kind}")))
}

fn working_keys(plan: &Plan, run: &str, into: usize) -> Vec<String> {
    let keys = plan.source.keys().iter().cloned().chain((0..into).map(|shard| plan.key(shard)));
    keys.flat_map(|key| working(plan, run, &key)).collect()
}

fn on_each(verb: &str, keys: &[String]) -> Vec<Call> {
    keys.iter().map(|key| Call::new(key, redis::cmd(verb).arg(key)).repeatable()).collect()
}

fn unlink(plan: &Plan, keys: Vec<String>) -> Result<()> {
    Ok(plan.client().pipeline(&on_each("UNLINK", &keys)).into_iter().try_for_each(|reply| reply.map(drop))?)
}

/// Past the last shard, only a board would be taken for another.
fn require_free(plan: &Plan, keys: Vec<String>) -> Result<()> {
    for (key, kind) in keys.iter().zip(plan.client().pipeline(&on_each("TYPE", &keys))) {
        let kind: String = server::parse(kind?)?;
        let is_free = kind == "none" || kind != "rankboard" && !plan.keys.contains(key);
        ensure!(is_free, "{} exists, and reshard replaces nothing; delete it, or choose another name", quoted(key));
    }
    Ok(())
}
