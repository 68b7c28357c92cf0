//! The file that an `sqlite:` URL names.
//!
//! Only SQLite opens it: closing any other descriptor of it would drop all of this process's locks.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rowgate_policy::{Failure, Result};
use rustix::fs::Access;
use url::Url;

use crate::UrlError;
use crate::failures::unavailable;

#[derive(Debug, Clone)]
pub(super) struct File {
    /// Absolute, so that SQLite never takes it for a URI.
    pub path: PathBuf,
}

impl File {
    /// Only `sqlite:///…` is percent-decoded. Any other form holds the path as it is written.
    pub fn parse(url: &str, directory: &Path) -> Result<Self, UrlError> {
        let rest = url.trim().trim_start_matches("sqlite:");
        if let Some((_, options)) = rest.split_once('?') {
            let name = options.split(['=', '&']).next().unwrap_or_default();
            return Err(UrlError(format!("an sqlite: URL takes no options, so remove `{name}`")));
        }
        let path = match rest.strip_prefix("//").unwrap_or(rest) {
            "" | ":memory:" | "/:memory:" => {
                let fix = "an sqlite: URL must name a file, as in sqlite:./app.db; :memory: would hold nothing";
                return Err(UrlError(fix.to_owned()));
            }
            _ if rest.starts_with("///") => {
                Url::parse(&format!("file:{}", rest.replace('#', "%23"))).ok().and_then(|url| url.to_file_path().ok())
            }
            path => std::path::absolute(directory.join(path)).ok(),
        };
        path.map(|path| Self { path }).ok_or_else(|| UrlError("the sqlite: URL holds no usable path".to_owned()))
    }

    /// When it was last written. Fails unless it is there, and this process may read it.
    pub fn modified(&self) -> Result<SystemTime> {
        let found = rustix::fs::access(&self.path, Access::READ_OK).map_err(Into::into);
        match found.and_then(|()| self.path.metadata()) {
            Ok(metadata) if metadata.is_file() => metadata.modified().map_err(|error| self.cannot_open(&error)),
            Ok(_) => Err(self.cannot_open(&"it is not a regular file")),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(self.cannot_open(&"there is no such file")),
            Err(error) => Err(self.cannot_open(&error)),
        }
    }

    /// A URI under which SQLite takes no locks and looks for no log. There is none while the file
    /// has a write-ahead log, whose changes would be missed.
    pub fn immutable_uri(&self) -> Option<String> {
        let mut log = self.path.canonicalize().ok()?.into_os_string();
        log.push("-wal");
        let uri = Url::from_file_path(&self.path).ok().filter(|_| !Path::new(&log).exists())?;
        Some(format!("{uri}?immutable=1"))
    }

    pub fn cannot_open(&self, cause: &dyn Display) -> Failure {
        unavailable(format!("Cannot open the SQLite database {}: {cause}.", self.path.display()))
            .with_hint("Check the file, and its path in the URL. Rowgate never creates one. Each call tries again.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_one_file_or_says_why_not() {
        for (url, expected) in [
            ("sqlite:./a.db", Ok("/app/a.db")),
            ("sqlite://a.db", Ok("/app/a.db")),
            ("sqlite:file:a.db", Ok("/app/file:a.db")),
            ("sqlite:/x y/100%25.db", Ok("/x y/100%25.db")),
            ("sqlite:///x%20y/a#1.db", Ok("/x y/a#1.db")),
            ("sqlite:", Err("must name a file")),
            ("sqlite::memory:", Err("must name a file")),
            ("sqlite:a.db?key=secret", Err("remove `key`")),
        ] {
            match (File::parse(url, Path::new("/app")), expected) {
                (Ok(file), Ok(path)) => assert_eq!(file.path, Path::new(path), "{url}"),
                (Err(error), Err(part)) => assert!(error.0.contains(part), "{url}: {error}"),
                (parsed, _) => panic!("{url}: {parsed:?}"),
            }
        }
    }
}
