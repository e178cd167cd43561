//! Giving each effect to the parts that it concerns.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;

use anyhow::{Context, Result, ensure};

use super::effects::{self, Effect, MAX_FIELDS, Row};
use super::owners::Owners;
use super::payload::{self, Frame, Packer};
use super::spool::Spool;
use super::wire::{Piece, Reader, Writer};
use crate::cli::cell::quoted;
use crate::cli::progress::Progress;

/// What the parts' unfinished records may take together, and what one may.
const WAITING_BYTES: usize = 4 << 20;
const RECORD_BYTES: usize = 48 << 10;
const CHUNK_BYTES: usize = 256 << 10;

/// How some ranked rows fall into parts.
#[derive(Clone)]
pub struct Tally {
    counts: Vec<u64>,
    /// The part with the worst row.
    last: usize,
}

impl Tally {
    pub fn new(parts: usize) -> Self {
        Self { counts: vec![0; parts], last: 0 }
    }

    pub fn add(&mut self, part: usize) {
        self.counts[part] += 1;
        self.last = part;
    }

    pub fn sum(&self) -> u64 {
        self.counts.iter().sum()
    }
}

/// What splitting has to be told about the board.
pub trait Census {
    fn parts(&self) -> usize;

    fn part_of(&self, member: &[u8]) -> usize;

    /// The best `limit` rows of a frozen view, which is saved as changes to another and so not in rank order.
    /// `None` if the view cannot be read.
    fn tally(&self, view: &[u8], limit: u64) -> Result<Option<Tally>>;
}

/// The records of each part.
pub struct Parts {
    frame: Frame,
    spool: Spool,
}

impl Parts {
    pub fn split(dump: &File, census: &impl Census) -> Result<Self> {
        let (frame, parts) = (Frame::read(dump)?, census.parts());
        let mut splitter = Splitter {
            dump,
            census,
            spool: Spool::new(parts)?,
            records: (0..parts).map(|_| Writer::default()).collect(),
            owners: Owners::new()?,
            open: HashSet::new(),
            parked: HashSet::new(),
            cuts: HashMap::new(),
            in_doubt: false,
            progress: Progress::new("dividing", None),
        };
        each_effect(dump, |tag, effect| splitter.take(tag, effect).map(|()| true))?;
        for (part, record) in splitter.records.iter().enumerate().filter(|(_, record)| !record.is_empty()) {
            splitter.spool.push(part, &record.bytes)?;
        }
        Ok(Self { frame, spool: splitter.spool })
    }

    /// Hands over one part's payload, a chunk at a time.
    pub fn each_chunk(&self, part: usize, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut packer = Packer::new(self.frame);
        self.spool.each(part, |record| {
            packer.record(record)?;
            if packer.ready.len() < CHUNK_BYTES { Ok(()) } else { visit(&std::mem::take(&mut packer.ready)) }
        })?;
        visit(&packer.finish())
    }
}

fn each_effect(dump: &File, mut visit: impl FnMut(u8, Effect) -> Result<bool>) -> Result<()> {
    payload::each_record(dump, |record| {
        let mut input = Reader::new(record)?;
        while !input.is_at_end() {
            let (tag, effect) = effects::read(&mut input)?;
            if !visit(tag, effect)? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

struct Splitter<'a, C> {
    dump: &'a File,
    census: &'a C,
    spool: Spool,
    records: Vec<Writer>,
    owners: Owners,
    /// The open views that have rows, and those of them whose names mean a frozen view for now.
    open: HashSet<Vec<u8>>,
    parked: HashSet<Vec<u8>>,
    /// The best rows of open views, which many cuts may start from.
    cuts: HashMap<(Vec<u8>, u64), Tally>,
    in_doubt: bool,
    progress: Progress,
}

impl<C: Census> Splitter<'_, C> {
    fn take(&mut self, tag: u8, effect: Effect) -> Result<()> {
        match effect {
            Effect::Needless => Ok(()),
            Effect::Shared(piece) => {
                self.parked.extend(effects::parked(tag, piece)?);
                self.give_all(tag, |_, out| out.piece(piece))
            }
            Effect::Guard { piece, in_doubt } => {
                self.in_doubt = in_doubt;
                self.give_all(tag, |_, out| out.piece(piece))
            }
            Effect::Member { member, piece, score } => {
                let part = self.census.part_of(member);
                self.owners.add(member, part)?;
                self.give(part, tag, |out| {
                    out.piece(piece)?;
                    score.map_or(Ok(()), |(fields, score)| write_scores(out, fields, [score].into_iter()))
                })
            }
            Effect::Remember { hash, piece } => match self.owners.of(hash)? {
                // The member has been removed, and its name is lost. The entry does no harm elsewhere, and expires.
                parts if parts.is_empty() => self.give_all(tag, |_, out| out.piece(piece)),
                parts => parts.into_iter().try_for_each(|part| self.give(part, tag, |out| out.piece(piece))),
            },
            Effect::Rows { view, gone, rows, fields, scores } => self.rows(tag, view, gone, &rows, (fields, &scores)),
            Effect::Freeze { base, rest, top } => {
                let tally = self.best(effects::view_name(base)?, top)?;
                self.give_all(tag, |part, out| {
                    out.piece(base).and(out.piece(rest))?;
                    out.bytes.push(1);
                    out.number(tally.counts[part]);
                    Ok(())
                })
            }
            Effect::Restore { view, rest, total, cut } => {
                let totals = self.totals(&effects::view_name(view)?, total)?;
                self.give_all(tag, |part, out| {
                    out.piece(view).and(out.piece(rest))?;
                    out.number(totals[part]);
                    out.piece(cut)
                })
            }
        }
    }

    fn give(&mut self, part: usize, tag: u8, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let limit = RECORD_BYTES.min(WAITING_BYTES / self.records.len());
        let record = &mut self.records[part];
        record.bytes.push(tag);
        write(record)?;
        if record.bytes.len() < limit { Ok(()) } else { self.spool.push(part, &std::mem::take(record).bytes) }
    }

    fn give_all(&mut self, tag: u8, write: impl Fn(usize, &mut Writer) -> Result<()>) -> Result<()> {
        (0..self.records.len()).try_for_each(|part| self.give(part, tag, |out| write(part, out)))
    }

    fn rows(
        &mut self,
        tag: u8,
        view: Piece,
        gone: Option<Vec<Row>>,
        rows: &[Row],
        (fields, scores): (u64, &[Piece]),
    ) -> Result<()> {
        let mut shares = BTreeMap::<usize, (Vec<Piece>, Vec<usize>)>::new();
        for row in gone.iter().flatten() {
            shares.entry(self.census.part_of(row.member)).or_default().0.push(row.piece);
        }
        for (index, row) in rows.iter().enumerate() {
            let part = self.census.part_of(row.member);
            shares.entry(part).or_default().1.push(index);
            // Fingerprints come before the frozen views.
            gone.is_none().then(|| self.owners.add(row.member, part)).transpose()?;
        }
        self.open.extend(gone.is_none().then(|| effects::open_name(view)).transpose()?);
        self.progress.add(rows.len());
        shares.into_iter().try_for_each(|(part, (own_gone, own))| {
            self.give(part, tag, |out| {
                out.piece(view)?;
                gone.is_some().then(|| out.list(own_gone.into_iter())).transpose()?;
                out.list(own.iter().map(|&index| rows[index].piece))?;
                write_scores(out, fields, own.iter().map(|&index| scores[index]))
            })
        })
    }

    /// The members that a cut took are not known by name. They all ranked behind the last row, so the part with
    /// that row counts them.
    fn totals(&self, view: &[u8], total: u64) -> Result<Vec<u64>> {
        let tally = if total == 0 { None } else { self.census.tally(view, u64::MAX)? };
        ensure!(
            tally.is_some() || total == 0 || !self.in_doubt,
            "the server's clock has leapt, and the board keeps the view {} out of sight in case it comes back; \
             that ends 25 hours after the leap",
            quoted(view)
        );
        // Any other view that cannot be read has just lapsed, as it will in the parts.
        let mut tally = tally.unwrap_or_else(|| Tally::new(self.records.len()));
        tally.counts[tally.last] += total.saturating_sub(tally.sum());
        Ok(tally.counts)
    }

    fn best(&mut self, view: Vec<u8>, top: u64) -> Result<Tally> {
        if !self.open.contains(&view) || self.parked.contains(&view) {
            let tally = self.census.tally(&view, top)?;
            return tally.with_context(|| format!("the view {} lapsed while it was read; run it again", quoted(&view)));
        }
        let cut = (view, top);
        if !self.cuts.contains_key(&cut) {
            // From the payload, since members may have expired from the board after it was made.
            let (mut tally, mut left) = (Tally::new(self.records.len()), top as usize);
            each_effect(self.dump, |_, effect| {
                if let Effect::Rows { view, gone: None, rows, .. } = effect
                    && effects::open_name(view)? == cut.0
                {
                    rows.iter().take(left).for_each(|row| tally.add(self.census.part_of(row.member)));
                    left = left.saturating_sub(rows.len());
                }
                Ok(left > 0)
            })?;
            self.cuts.insert(cut.clone(), tally);
        }
        Ok(self.cuts[&cut].clone())
    }
}

fn write_scores<'a>(out: &mut Writer, fields: u64, mut scores: impl ExactSizeIterator<Item = Piece<'a>>) -> Result<()> {
    out.number(if scores.len() == 0 { 0 } else { scores.len() as u64 * MAX_FIELDS + fields - 1 });
    scores.try_for_each(|score| out.piece(score))
}
