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
    transcoded: bool,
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

    /// Bytes from `reader` as text, unless the file had bad ones there.
    pub fn sound<'b>(&self, bytes: &'b [u8]) -> Option<&'b str> {
        str::from_utf8(bytes).ok().filter(|text| !(self.transcoded && text.contains('\u{fffd}')))
    }

    /// The text from its start, with every kind of line end as `\n`.
    pub fn reader(&self) -> io::Result<impl Read + '_> {
        (&self.file).rewind()?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).utf8_passthru(true).strip_bom(true);
        let mut after_return = false;
        Ok(filter(decoder.build(&self.file), move |piece| {
            if !after_return && !piece.contains(&b'\r') {
                return piece.len();
            }
            retain(piece, |byte| {
                let skip = std::mem::replace(&mut after_return, byte == b'\r') && byte == b'\n';
                (!skip).then_some(if byte == b'\r' { b'\n' } else { byte })
            })
        }))
    }
}

fn spool(mut pipe: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
    io::copy(&mut pipe, &mut file)?;
    file.rewind()?;
    Ok(file)
}

/// Passes each piece that is read through `edit`, which changes it in place and gives its new length.
pub fn filter(inner: impl Read, edit: impl FnMut(&mut [u8]) -> usize) -> impl Read {
    Filter { inner, edit }
}

/// Lets `keep` change or drop each byte. Gives how many are left.
pub fn retain(bytes: &mut [u8], mut keep: impl FnMut(u8) -> Option<u8>) -> usize {
    let mut kept = 0;
    for index in 0..bytes.len() {
        if let Some(byte) = keep(bytes[index]) {
            bytes[kept] = byte;
            kept += 1;
        }
    }
    kept
}

struct Filter<R, F> {
    inner: R,
    edit: F,
}

impl<R: Read, F: FnMut(&mut [u8]) -> usize> Read for Filter<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.inner.read(buffer)?;
            let kept = (self.edit)(&mut buffer[..read]);
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
