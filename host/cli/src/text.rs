//! Reads text files as editors save them: with a byte-order mark, as UTF-16, with any line ends.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rowgate_db::bounded::{self, MAX_GENERATED_MB, MAX_MB};

pub fn read_file(path: &Path) -> io::Result<String> {
    read(File::open(path)?)
}

pub fn read(input: impl Read) -> io::Result<String> {
    strictly(&bounded::read(input, MAX_MB)?)
}

/// For what a program wrote, such as a seed or a baseline, which can be large.
pub fn read_generated(path: &Path) -> io::Result<String> {
    strictly(&bounded::read_file(path, MAX_GENERATED_MB)?)
}

/// For a file that is shared with other programs, whose lines need not be readable.
pub fn read_file_lossy(path: &Path) -> io::Result<String> {
    let bytes = bounded::read_file(path, MAX_MB)?;
    Ok(decode(&bytes).unwrap_or_else(|_| tidy(&String::from_utf8_lossy(&bytes))))
}

fn strictly(bytes: &[u8]) -> io::Result<String> {
    decode(bytes).map_err(|line| io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8")))
}

/// Fails with the number of the first line that cannot be read.
fn decode(bytes: &[u8]) -> Result<String, usize> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        Ok(tidy(&String::from_utf16_lossy(&units)))
    };
    match bytes {
        [0xFF, 0xFE, ..] => utf16(u16::from_le_bytes),
        [0xFE, 0xFF, ..] => utf16(u16::from_be_bytes),
        _ => str::from_utf8(bytes)
            .map(tidy)
            .map_err(|error| bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count()),
    }
}

fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n")
}
