//! Sending the answer of a read, as RESP or as JSON.

mod size;

use super::extras::{Cell, Listing};
use super::reader::Reader;
use crate::board::Result;
use crate::host::Element::{Array, Bulk, Digits, Integer};
use crate::host::Reply;
use crate::query::Rows;
use crate::query::json::{self, Sink};
use crate::score::{Kind, Position, Reading, Text};

#[inline(always)]
fn reply_value(reply: &Reply, term: Option<(Kind, i64)>) {
    #[inline(never)]
    fn reply_text(reply: &Reply, kind: Kind, value: i64) {
        reply.bulk(kind.print(value, &mut Text::default()));
    }
    match term {
        Some((Kind::Int, value)) => reply.digits(value),
        Some((kind, value)) => reply_text(reply, kind, value),
        None => reply.nil(),
    }
}

/// The score that `key` begins with.
#[inline(always)]
pub fn reply_score(reply: &Reply, schema: Reading, key: Option<&[u64]>) {
    let Some(score) = key.map(|key| &key[..schema.score_words()]) else { return reply.nil() };
    if score.len() > 1 {
        reply.array(score.len());
    }
    score.iter().enumerate().for_each(|(index, &word)| reply_value(reply, schema.term(index, word)));
}

/// A row without extras, of a board whose scores are one word.
#[inline(always)]
pub fn reply_row(reply: &Reply, schema: Reading, rank: usize, member: &[u8], score: u64) {
    #[inline(never)]
    fn by_values(reply: &Reply, rank: usize, member: &[u8], score: Option<(Kind, i64)>) {
        reply.array(3);
        reply.integer(rank);
        reply.bulk(member);
        reply_value(reply, score);
    }
    match schema.term(0, score) {
        Some((Kind::Int, value)) => reply.all([Array(3), Integer(rank as i64), Bulk(member), Digits(value)]),
        score => by_values(reply, rank, member, score),
    }
}

/// What is round the rows of an answer.
#[derive(Clone, Copy)]
pub enum Frame {
    /// One row by itself.
    Single,
    List,
    Page {
        total: usize,
        page: usize,
        pages: usize,
    },
    Scan {
        cursor: u64,
    },
}

/// Rows with all that is said about them, so that nothing can fail once the reply has begun.
pub struct Answer<'a, 'r> {
    reader: &'a Reader<'a>,
    rows: &'a Rows<'r>,
    /// Empty for hidden members.
    ranks: &'a [usize],
    listing: Listing<'a>,
    extras: Vec<Vec<Cell<'a>>>,
    frame: Frame,
    /// What the reply takes if it had to be counted, and otherwise a guess.
    bytes: usize,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn answer<'r>(
        &'a self,
        rows: &'a Rows<'r>,
        ranks: &'a [usize],
        listing: Listing<'a>,
        frame: Frame,
    ) -> Result<Answer<'a, 'r>> {
        let extras = if self.options.extras.is_empty() { Vec::new() } else { self.extras(rows, listing)? };
        self.sources.succeeded()?;
        let mut answer = Answer { reader: self, rows, ranks, listing, extras, frame, bytes: 64 + 64 * rows.len() };
        if answer.may_be_too_large() {
            answer.bytes = answer.count_bytes()?;
        }
        Ok(answer)
    }

    /// Sends rows with their ranks in the ranking.
    #[inline(always)]
    pub fn send(&self, rows: &Rows, frame: Frame) -> Result<()> {
        self.send_ranked(rows, &self.merged.ranks(rows, self.ties), frame)
    }

    pub fn send_ranked(&self, rows: &Rows, ranks: &[usize], frame: Frame) -> Result<()> {
        self.answer(rows, ranks, Listing::Ranked, frame)?.send();
        Ok(())
    }

    /// A number, or nil.
    pub fn send_number(&self, number: Option<usize>) -> Result<()> {
        self.sources.succeeded()?;
        if self.options.json {
            let mut out = Vec::new();
            json::number(&mut out, number);
            self.context.reply.bulk(out);
        } else {
            self.context.reply.integer_or_nil(number);
        }
        Ok(())
    }

    pub fn send_nil(&self) -> Result<()> {
        self.send_number(None)
    }
}

impl Answer<'_, '_> {
    #[inline(always)]
    pub fn send(&self) {
        let reply = &self.reader.context.reply;
        if self.reader.options.json {
            return reply.bulk(self.to_json());
        }
        match self.frame {
            Frame::Single => return self.send_rows(reply),
            Frame::List => {}
            Frame::Page { total, page, pages } => {
                reply.map(4);
                reply.name("total").integer(total);
                reply.name("page").integer(page);
                reply.name("pages").integer(pages);
                reply.name("rows");
            }
            Frame::Scan { cursor } => {
                reply.array(2);
                reply.bulk(cursor.to_string());
            }
        }
        reply.array(self.rows.len());
        self.send_rows(reply);
    }

    fn send_rows(&self, reply: &Reply) {
        let schema = self.reader.schema;
        if self.extras.is_empty() && self.listing == Listing::Ranked && schema.score_words() == 1 {
            let rows = self.rows.iter().zip(self.ranks);
            return rows.for_each(|((member, score), &rank)| reply_row(reply, schema, rank, member, score[0]));
        }
        for (row, (member, score)) in self.rows.iter().enumerate() {
            reply.array(3 + self.extras.len());
            reply.integer_or_nil(self.ranks.get(row).copied());
            reply.bulk(member);
            reply_score(reply, schema, self.listing.has_score(row).then_some(score));
            self.extras.iter().for_each(|column| self.send_cell(reply, &column[row], row));
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        let ((opening, closing), mut out) = (self.json_frame(), Vec::with_capacity(self.bytes));
        out.put(opening.as_bytes());
        for (row, (member, score)) in self.rows.iter().enumerate() {
            self.write_row(&mut out, row, member, score);
        }
        out.put(closing.as_bytes());
        out
    }

    fn json_frame(&self) -> (String, &'static str) {
        match self.frame {
            Frame::Single => (String::new(), ""),
            Frame::List => ("[".to_owned(), "]"),
            Frame::Page { total, page, pages } => {
                (format!(r#"{{"total":{total},"page":{page},"pages":{pages},"rows":["#), "]}")
            }
            Frame::Scan { cursor } => (format!(r#"["{cursor}",["#), "]]"),
        }
    }

    #[inline(always)]
    fn write_row(&self, out: &mut impl Sink, row: usize, member: &[u8], score: &[u64]) {
        out.put(if row == 0 { br#"{"rank":"# } else { br#",{"rank":"# });
        json::number(out, self.ranks.get(row).copied());
        out.put(br#","member":"#);
        json::string(out, member);
        out.put(br#","score":"#);
        json::score(out, self.reader.schema, self.listing.has_score(row).then_some(score));
        for (extra, column) in self.reader.options.extras.iter().zip(&self.extras) {
            out.put(b",");
            json::string(out, extra.json_name().as_bytes());
            out.put(b":");
            self.write_cell(out, &column[row], row);
        }
        out.put(b"}");
    }

    fn position(&self, row: usize) -> Vec<u8> {
        Position::print(&self.reader.schema, self.rows.key(row), self.rows.member(row))
    }

    fn send_cell(&self, reply: &Reply, cell: &Cell, row: usize) {
        match cell {
            Cell::Nil => reply.nil(),
            Cell::Text(text) => reply.bulk(text),
            Cell::Position => reply.bulk(self.position(row)),
            Cell::Integer(number) => reply.integer(*number),
            Cell::Groups(groups) => {
                reply.array(groups.len());
                for (name, value, rank) in groups {
                    reply.array(3);
                    reply.bulk(name);
                    reply.bulk(value);
                    reply.integer_or_nil(*rank);
                }
            }
        }
    }

    fn write_cell(&self, out: &mut impl Sink, cell: &Cell, row: usize) {
        match cell {
            Cell::Nil => out.put(b"null"),
            Cell::Text(text) => json::string(out, text),
            Cell::Position => json::string(out, &self.position(row)),
            Cell::Integer(number) => json::number(out, Some(*number)),
            Cell::Groups(groups) => {
                out.put(b"[");
                for (index, (name, value, rank)) in groups.iter().enumerate() {
                    out.put(if index == 0 { b"[" } else { b",[" });
                    json::string(out, name);
                    out.put(b",");
                    json::string(out, value);
                    out.put(b",");
                    json::number(out, *rank);
                    out.put(b"]");
                }
                out.put(b"]");
            }
        }
    }
}
