//! A file or a pipe as UTF-8 text that can be read more than once.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// How much is read to find the layout.
const SAMPLE_BYTES: u64 = 256 << 10;

pub struct Text {
    file: File,
    encoding: Option<&'static Encoding>,
}

impl Text {
    pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        let file = if path == Path::new("-") {
            keep(io::stdin().lock())?
        } else {
            let file = File::open(path)?;
            if file.metadata()?.is_file() { file } else { keep(file)? }
        };
        Ok(Self { file, encoding })
    }

    /// The text from its start.
    pub fn reader(&self) -> io::Result<impl Read + '_> {
        (&self.file).rewind()?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok(decoder.encoding(self.encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(&self.file))
    }

    pub fn sample(&self) -> io::Result<Vec<u8>> {
        let mut sample = Vec::new();
        self.reader()?.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        Ok(sample)
    }
}

fn keep(mut pipe: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
    io::copy(&mut pipe, &mut file)?;
    Ok(file)
}
