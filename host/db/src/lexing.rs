//! Finds where a comment or a quoted text ends. Each gives `None` for one that is never closed.

/// The length of the block comment with which `text` opens. They nest, as in Postgres and SQL Server.
pub(crate) fn comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

/// The length of the string or the name with whose quote or `[` the `text` opens. Doubled, the closing
/// mark stands for itself.
pub(crate) fn quoted_length(text: &str) -> Option<usize> {
    length(text, false)
}

/// Likewise, where a backslash escapes too.
pub(crate) fn escaped_length(text: &str) -> Option<usize> {
    length(text, true)
}

fn length(text: &str, has_escapes: bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    let close = match *bytes.first()? {
        b'[' => b']',
        quote => quote,
    };
    loop {
        at += match *bytes.get(at)? {
            b'\\' if has_escapes => 2,
            byte if byte != close => 1,
            _ if bytes.get(at + 1) == Some(&close) => 2,
            _ => return Some(at + 1),
        };
    }
}
