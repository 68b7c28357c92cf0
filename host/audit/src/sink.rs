//! The stream that gets every entry: standard output or standard error. A slow reader is waited for.

use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// What a pipe that has any room takes without waiting.
const SURE_TO_FIT: usize = 4096;

/// Where entries can be streamed to.
pub trait Stream: Write + Send + 'static {
    /// Whether a short write would return at once.
    fn has_room(&self) -> bool {
        true
    }
}

impl Stream for io::Sink {}

impl Stream for io::Stdout {
    fn has_room(&self) -> bool {
        is_writable(self)
    }
}

impl Stream for io::Stderr {
    fn has_room(&self) -> bool {
        is_writable(self)
    }
}

fn is_writable(stream: &impl AsFd) -> bool {
    poll(&mut [PollFd::new(stream, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1)
}

pub(crate) struct Sink {
    stream: Box<dyn Stream>,
    /// Whether the last write stopped in the middle of its line.
    torn: bool,
}

impl Sink {
    pub fn new(stream: impl Stream) -> Self {
        Self { stream: Box::new(stream), torn: false }
    }

    pub fn takes_at_once(&self, line: &[u8]) -> bool {
        line.len() < SURE_TO_FIT && self.stream.has_room()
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
