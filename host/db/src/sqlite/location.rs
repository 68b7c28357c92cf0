//! Reads an `sqlite:` URL, for a connector and for a store alike.

use std::path::{Path, PathBuf};

use url::Url;

use crate::UrlError;

/// The absolute path of its file.
///
/// Only `sqlite:///…` is percent-decoded. Any other form holds the path as it is written.
pub(crate) fn path_of(url: &str, directory: &Path) -> Result<PathBuf, UrlError> {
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
    path.ok_or_else(|| UrlError("the sqlite: URL holds no usable path".to_owned()))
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
            match (path_of(url, Path::new("/app")), expected) {
                (Ok(file), Ok(path)) => assert_eq!(file, Path::new(path), "{url}"),
                (Err(error), Err(part)) => assert!(error.0.contains(part), "{url}: {error}"),
                (parsed, _) => panic!("{url}: {parsed:?}"),
            }
        }
    }
}
