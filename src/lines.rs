//! Reads JSON Lines from a plain, gzip or zstd file, or from standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

use crate::event::MAX_EVENT_BYTES;
use crate::record::Origin;

/// Also the size of `replay`'s batches. In smaller ones, each stage evicts the others' tables from
/// the processor's cache more often.
const BUFFER_BYTES: usize = 1024 * 1024;

/// Large dumps are compressed with `zstd --long=31`.
const ZSTD_WINDOW_LOG: u32 = 31;

pub struct Lines {
    name: String,
    reader: BufReader<Box<dyn Read + Send>>,
    number: u64,
    line: Vec<u8>,
}

impl Lines {
    /// See [`open_text`].
    pub fn open(path: &Path, progress: &ProgressBar) -> Result<Self> {
        Ok(Self::new(path.display().to_string(), open_text(path, progress)?))
    }

    pub fn new(name: String, text: Box<dyn Read + Send>) -> Self {
        let reader = BufReader::with_capacity(BUFFER_BYTES, text);
        Self { name, reader, number: 0, line: Vec::new() }
    }

    /// The next line that is not blank. One over the size limit comes back cut, but still over it.
    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        loop {
            self.number += 1;
            let read = self.read_line();
            match read
                .with_context(|| format!("cannot read {} at line {}", self.name, self.number))?
            {
                0 => return Ok(None),
                _ if self.line.trim_ascii().is_empty() => {}
                _ => return Ok(Some(&self.line)),
            }
        }
    }

    fn read_line(&mut self) -> io::Result<usize> {
        const ROOM: usize = MAX_EVENT_BYTES + "\r\n".len();
        self.line.clear();
        let read = (&mut self.reader).take(ROOM as u64).read_until(b'\n', &mut self.line)?;
        if self.line.pop_if(|last| *last == b'\n').is_some() {
            self.line.pop_if(|last| *last == b'\r');
        } else if read == ROOM {
            self.reader.skip_until(b'\n')?;
        }
        Ok(read)
    }

    /// Whether the next line may have to be waited for.
    pub fn is_drained(&self) -> bool {
        !self.reader.buffer().contains(&b'\n')
    }

    /// Where the last line is, in words.
    pub fn place(&self) -> String {
        format!("{}, line {}", self.name, self.number)
    }

    /// Where the last line is.
    pub fn origin(&self) -> Origin {
        Origin::File { file: self.name.clone(), line: self.number }
    }
}

/// `-` is standard input. `progress` advances by the bytes read, before decompression.
pub fn open_text(path: &Path, progress: &ProgressBar) -> Result<Box<dyn Read + Send>> {
    let open = || match path.to_str() {
        Some("-") => decompress(io::stdin()),
        _ => decompress(progress.wrap_read(File::open(path)?)),
    };
    let bytes = open().with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Box::new(DecodeReaderBytes::new(bytes)))
}

fn decompress(mut source: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut magic = Vec::new();
    (&mut source).take(4).read_to_end(&mut magic)?;
    let source = Cursor::new(magic.clone()).chain(source);
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(source)),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            let mut decoder = zstd::Decoder::new(source)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(decoder)
        }
        _ => Box::new(source),
    })
}
