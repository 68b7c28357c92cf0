//! The stream that gets every entry: standard output or standard error. A slow reader is waited for.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

pub(crate) struct Sink {
    stream: Box<dyn Write + Send>,
    /// Whether the last write stopped in the middle of its line.
    torn: bool,
}

impl Sink {
    pub fn new(stream: impl Write + Send + 'static) -> Self {
        Self { stream: Box::new(stream), torn: false }
    }

    pub fn append(&mut self, line: &[u8]) -> io::Result<()> {
        if self.torn {
            self.write(b"\n")?;
        }
        self.write(line)?;
        patiently(|| self.stream.flush())
    }

    fn write(&mut self, mut rest: &[u8]) -> io::Result<()> {
        while !rest.is_empty() {
            match patiently(|| self.stream.write(rest))? {
                0 => return Err(ErrorKind::WriteZero.into()),
                written => rest = &rest[written..],
            }
            self.torn = !rest.is_empty();
        }
        Ok(())
    }
}

/// A parent process can leave a pipe non-blocking, and `write_all` would then give up in mid-line.
fn patiently<T>(mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match work() {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                std::thread::sleep(Duration::from_millis(2));
            }
            done => return done,
        }
    }
}
