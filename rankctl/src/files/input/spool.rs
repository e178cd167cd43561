//! The rows of a JSON document or a workbook, kept so that the slow parse happens once.

use std::fs::File;
use std::io::Seek;

use anyhow::{Context, Result};
use csv::ByteRecord;

use super::Records;

pub struct Spool(csv::Writer<File>);

impl Spool {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().context("cannot make a temporary file")?;
        Ok(Self(csv::WriterBuilder::new().flexible(true).from_writer(file)))
    }

    pub fn push(&mut self, line: u64, cells: &[String]) -> Result<()> {
        Ok(self.0.write_record(cells.iter().chain([&line.to_string()]))?)
    }

    pub fn finish(self) -> Result<Spooled> {
        Ok(Spooled(self.0.into_inner().map_err(csv::IntoInnerError::into_error)?))
    }
}

pub struct Spooled(File);

impl Spooled {
    pub fn records(&self) -> Result<Records<'_>> {
        (&self.0).rewind()?;
        let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&self.0);
        Ok(Box::new(move |record: &mut ByteRecord| {
            if !reader.read_byte_record(record)? {
                return Ok(None);
            }
            let last = record.len() - 1;
            let line = str::from_utf8(&record[last])?.parse()?;
            record.truncate(last);
            Ok(Some(line))
        }))
    }
}
