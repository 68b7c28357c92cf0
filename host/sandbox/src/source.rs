//! Where a plugin's bytes come from, and their hash.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use sha2::{Digest as _, Sha256};

use crate::Problem;
use crate::limits::MAX_FILE_BYTES;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    File(PathBuf),
    Builtin { name: &'static str, bytes: &'static [u8] },
}

impl Source {
    /// Reads a file once, so that what is hashed is what is compiled.
    pub(crate) fn read(&self) -> Result<Cow<'static, [u8]>, Problem> {
        match self {
            Self::Builtin { bytes, .. } => Ok(Cow::Borrowed(bytes)),
            Self::File(path) => {
                let mut bytes = Vec::new();
                File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
                if bytes.len() > MAX_FILE_BYTES { Err(Problem::TooLarge) } else { Ok(bytes.into()) }
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Builtin { name, .. } => write!(f, "builtin:{name}"),
        }
    }
}

/// A SHA-256 hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Digest(pub(crate) [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.trim(), &mut bytes)
            .map_err(|_| "a sha256 is 64 hexadecimal digits, as `sha256sum` prints")?;
        Ok(Self(bytes))
    }
}
