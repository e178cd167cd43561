//! A file or a pipe as UTF-8 text that can be read more than once.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// How much is read to find the layout.
const SAMPLE_BYTES: u64 = 256 << 10;

pub struct Text {
    file: File,
    encoding: Option<&'static Encoding>,
    /// Whether a decoder stands between the file and us, which marks bad bytes with U+FFFD.
    pub transcoded: bool,
    pub sample: Vec<u8>,
}

impl Text {
    pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        let file = if path == Path::new("-") {
            spool(io::stdin().lock())?
        } else {
            let file = File::open(path)?;
            if file.metadata()?.is_file() { file } else { spool(file)? }
        };
        let mut start = Vec::new();
        (&file).take(8).read_to_end(&mut start)?;
        if [&b"PK\x03\x04"[..], b"\xd0\xcf\x11\xe0", b"\x1f\x8b"].iter().any(|magic| start.starts_with(magic)) {
            bail!("this is a workbook or a compressed file; save it as CSV, or unpack it");
        }
        let encoding = Encoding::for_bom(&start).map(|(encoding, _)| encoding).or(encoding);
        let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        let mut text = Self { file, encoding, transcoded: encoding.is_some(), sample: Vec::new() };
        let mut sample = Vec::new();
        text.reader()?.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        if sample.iter().take(8).any(|&byte| byte == 0) {
            bail!("line 1 has NUL bytes; for UTF-16 without a byte order mark, give --encoding utf-16le or utf-16be");
        }
        text.sample = sample;
        Ok(text)
    }

    /// The text from its start, with every kind of line end as `\n`.
    pub fn reader(&self) -> io::Result<impl Read + '_> {
        (&self.file).rewind()?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).utf8_passthru(true).strip_bom(true);
        let mut after_return = false;
        Ok(filter(decoder.build(&self.file), move |byte| {
            let skip = std::mem::replace(&mut after_return, byte == b'\r') && byte == b'\n';
            (!skip).then_some(if byte == b'\r' { b'\n' } else { byte })
        }))
    }
}

fn spool(mut pipe: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
    io::copy(&mut pipe, &mut file)?;
    file.rewind()?;
    Ok(file)
}

/// Passes each byte through `keep`, which may change or drop it.
pub fn filter(inner: impl Read, keep: impl FnMut(u8) -> Option<u8>) -> impl Read {
    Filter { inner, keep }
}

struct Filter<R, F> {
    inner: R,
    keep: F,
}

impl<R: Read, F: FnMut(u8) -> Option<u8>> Read for Filter<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.inner.read(buffer)?;
            let mut kept = 0;
            for index in 0..read {
                if let Some(byte) = (self.keep)(buffer[index]) {
                    buffer[kept] = byte;
                    kept += 1;
                }
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
