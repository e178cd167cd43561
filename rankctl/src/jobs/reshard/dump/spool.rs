//! Many sequences of blocks in one temporary file, since there may be more shards than a process may open files.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

/// Each block is followed by where its lane's next one starts, and that one's length.
const LINK: u64 = 16;

pub struct Spool {
    file: File,
    end: u64,
    /// Where each lane's last link is. The file begins with the first link of each.
    links: Vec<u64>,
}

impl Spool {
    pub fn new(lanes: usize) -> Result<Self> {
        let (file, end) = (tempfile::tempfile().context("cannot make a file in TMPDIR")?, lanes as u64 * LINK);
        Ok(Self { file, end, links: (0..end).step_by(LINK as usize).collect() })
    }

    pub fn push(&mut self, lane: usize, block: &[u8]) -> Result<()> {
        let link = [self.end, block.len() as u64].map(u64::to_le_bytes);
        let written = self.file.write_all_at(link.as_flattened(), self.links[lane]);
        written.and(self.file.write_all_at(block, self.end)).context("cannot write to TMPDIR")?;
        self.links[lane] = self.end + block.len() as u64;
        self.end = self.links[lane] + LINK;
        Ok(())
    }

    pub fn each(&self, lane: usize, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut at, mut link, mut block) = (lane as u64 * LINK, [[0; 8]; 2], Vec::new());
        while at != self.links[lane] {
            self.file.read_exact_at(link.as_flattened_mut(), at)?;
            let [start, len] = link.map(u64::from_le_bytes);
            block.resize(len as usize, 0);
            self.file.read_exact_at(&mut block, start)?;
            visit(&block)?;
            at = start + len;
        }
        Ok(())
    }
}
