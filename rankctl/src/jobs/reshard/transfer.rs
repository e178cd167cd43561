//! Moving payloads out of a server and into one. Each waits there in a string and travels in chunks, so that the tool
//! never holds it whole. The strings are not replicated.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::dump::Parts;
use super::{LIFETIME, make};
use crate::jobs::server;
use crate::{Call, Client};

const CHUNK_BYTES: usize = 256 << 10;
/// Saving or loading a board is one command, whatever its size.
const WHOLE_BOARD: Duration = Duration::from_secs(600);

const DUMP: &str = "\
redis.set_repl(redis.REPL_NONE)
local payload = redis.call('DUMP', KEYS[1])
if not payload then return redis.error_reply('ERR the working copy of the board is gone') end
redis.call('SET', KEYS[2], payload, 'EX', ARGV[1])
return #payload";

const WRITE: &str = "\
redis.set_repl(redis.REPL_NONE)
redis.call('SETRANGE', KEYS[1], ARGV[1], ARGV[2])
return redis.call('EXPIRE', KEYS[1], ARGV[3])";

const RESTORE: &str = "\
local payload = redis.call('GET', KEYS[2]) or ''
redis.call('UNLINK', KEYS[2])
return redis.call('RESTORE', KEYS[1], ARGV[1], payload)";

/// The payload of the board `key`, in a temporary file. `string` is a free key in the same slot.
pub fn download(client: &Client, key: &str, string: &str) -> Result<File> {
    let mut file = tempfile::tempfile().context("cannot make a file in TMPDIR")?;
    let len: usize =
        server::parse(make(client, Call::script(DUMP, &[key, string], LIFETIME.as_secs()).slow(WHOLE_BOARD))?)?;
    for start in (0..len).step_by(CHUNK_BYTES) {
        let end = len.min(start + CHUNK_BYTES);
        let chunk: Vec<u8> = server::ask(client, string, redis::cmd("GETRANGE").arg(string).arg(start).arg(end - 1))?;
        ensure!(chunk.len() == end - start, "the server lost the board's DUMP, perhaps in a failover; run it again");
        file.write_all(&chunk).context("cannot write to TMPDIR")?;
    }
    server::ask::<u64>(client, string, redis::cmd("UNLINK").arg(string))?;
    Ok(file)
}

/// Makes the board `key` from one part. The payload's checksum tells if a chunk was lost on the way.
pub fn upload(client: &Client, (parts, part): (&Parts, usize), key: &str, string: &str) -> Result<()> {
    let mut start = 0;
    parts.each_chunk(part, |chunk| {
        make(client, Call::script(WRITE, &[string], (start, chunk, LIFETIME.as_secs())).repeatable())?;
        start += chunk.len();
        Ok(())
    })?;
    make(client, Call::script(RESTORE, &[key, string], LIFETIME.as_millis()).slow(WHOLE_BOARD))?;
    Ok(())
}
