//! A file that is buffered in both directions, like C's `FILE`, and the three standard ones.
//!
//! Rust's buffered readers and writers each go one way, and a script may read, write and seek on one handle. At most
//! one of the two buffers here holds anything: a read first flushes, and a write first gives back what was read ahead.

use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::FromRawFd;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// Buffers start small, since most files are, and grow while they keep filling up.
const FIRST_BUFFER: usize = 4 << 10;
const LARGEST_BUFFER: usize = 64 << 10;

/// When written bytes are passed on to the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffering {
    Full,
    Line,
    None,
}

pub struct Stream {
    file: Arc<File>,
    writable: bool,
    pub buffering: Buffering,
    input: Vec<u8>,
    /// The part of `input` that has been read ahead.
    unread: std::ops::Range<usize>,
    /// Where the latest seek led, for as long as `input` starts there.
    origin: Option<u64>,
    output: Vec<u8>,
}

impl Stream {
    pub fn new(file: impl Into<Arc<File>>, writable: bool) -> Stream {
        let (input, output) = Default::default();
        Stream { file: file.into(), writable, buffering: Buffering::Full, input, unread: 0..0, origin: None, output }
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let fits = bytes.len() < self.output.capacity() - self.output.len();
        if fits && self.buffering == Buffering::Full && self.unread.is_empty() {
            self.output.extend_from_slice(bytes);
            return Ok(());
        }
        self.write_slowly(bytes)
    }

    fn write_slowly(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.writable {
            return Err(io::Error::from_raw_os_error(libc::EBADF));
        }
        self.give_back();
        if self.output.len() + bytes.len() >= self.output.capacity() {
            self.flush()?;
            self.output.reserve_exact(next_size(self.output.capacity()));
        }
        if bytes.len() >= self.output.capacity() {
            return self.file.write_all(bytes);
        }
        self.output.extend_from_slice(bytes);
        match self.buffering {
            Buffering::Full => Ok(()),
            Buffering::Line if !bytes.contains(&b'\n') => Ok(()),
            Buffering::Line | Buffering::None => self.flush(),
        }
    }

    /// Bytes that the system refuses are dropped, so that one failure is reported once.
    pub fn flush(&mut self) -> io::Result<()> {
        self.origin = None;
        let result = self.file.write_all(&self.output);
        self.output.clear();
        result
    }

    /// Makes the system's view of the file the script's, for the sake of other processes.
    pub fn synchronize(&mut self) -> io::Result<()> {
        self.give_back();
        self.flush()
    }

    /// Moves the system's position back to the first unread byte. A pipe cannot do that, and keeps them.
    fn give_back(&mut self) {
        if !self.unread.is_empty() && self.file.seek_relative(-(self.unread.len() as i64)).is_ok() {
            (self.origin, self.unread) = (None, 0..0);
        }
    }

    /// Like C's, a seek that follows another and stays within the buffer does not ask the system.
    pub fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        if let Some(position) = self.seek_within_buffer(target) {
            return Ok(position);
        }
        self.flush()?;
        if target == SeekFrom::Current(0) {
            return Ok(self.file.stream_position()?.saturating_sub(self.unread.len() as u64));
        }
        let position = self.file.seek(match target {
            SeekFrom::Current(offset) => SeekFrom::Current(offset.saturating_sub(self.unread.len() as i64)),
            _ => target,
        })?;
        (self.origin, self.unread) = (Some(position), 0..0);
        // What comes after one seek is often a short read and another seek.
        self.input.truncate(FIRST_BUFFER);
        Ok(position)
    }

    fn seek_within_buffer(&mut self, target: SeekFrom) -> Option<u64> {
        let origin = self.origin.filter(|_| self.buffering == Buffering::Full && !self.unread.is_empty())?;
        let index = match target {
            SeekFrom::Start(position) => position.checked_sub(origin)?,
            SeekFrom::Current(offset) => (self.unread.start as u64).checked_add_signed(offset)?,
            SeekFrom::End(_) => return None,
        };
        self.unread.start = Some(index as usize).filter(|&index| index < self.unread.end)?;
        Some(origin + index)
    }

    /// What can be read without asking the system.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.input[self.unread.clone()]
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        let origin = self.origin.filter(|_| self.unread.end == 0 && self.output.is_empty());
        self.flush()?;
        self.origin = origin;
        if self.unread.end == self.input.len() {
            self.input.resize(next_size(self.input.len()), 0);
        }
        let wanted = if self.buffering == Buffering::None { 1 } else { self.input.len() };
        self.unread = 0..self.file.read(&mut self.input[..wanted])?;
        Ok(())
    }
}

fn next_size(size: usize) -> usize {
    (size * 2).clamp(FIRST_BUFFER, LARGEST_BUFFER)
}

impl Read for Stream {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(into).inspect(|&count| self.consume(count))
    }
}

impl BufRead for Stream {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty() {
            self.refill()?;
        }
        Ok(self.buffered())
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}

/// How many printed lines are flushed one by one in each [`BURST`].
const PROMPT_LINES: u32 = 32;
const BURST: Duration = Duration::from_millis(50);

/// Standard input, output and error.
pub struct Console {
    pub input: Stream,
    pub output: Stream,
    pub error: Stream,
    burst_start: Instant,
    burst_lines: u32,
}

impl Console {
    pub(super) fn new() -> Console {
        // SAFETY: the standard descriptors are open, and a static never closes them.
        static FILES: LazyLock<[Arc<File>; 3]> =
            LazyLock::new(|| [0, 1, 2].map(|descriptor| Arc::new(unsafe { File::from_raw_fd(descriptor) })));
        let [input, mut output, mut error] = [0, 1, 2].map(|index| Stream::new(FILES[index].clone(), index > 0));
        if output.file.is_terminal() {
            output.buffering = Buffering::Line;
        }
        error.buffering = Buffering::None;
        Console { input, output, error, burst_start: Instant::now(), burst_lines: 0 }
    }

    /// Writes for `print`. The reference flushes every line, so that whoever watches a pipe sees progress. That is
    /// done here too, except while lines come faster than anyone could follow them.
    pub fn print(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.output.write(bytes)?;
        if bytes.last() != Some(&b'\n') {
            return Ok(());
        } else if self.burst_lines == PROMPT_LINES {
            if self.burst_start.elapsed() < BURST {
                return Ok(());
            }
            (self.burst_start, self.burst_lines) = (Instant::now(), 0);
        }
        self.burst_lines += 1;
        self.output.flush()
    }

    /// Writes to standard error, after the output that came before it. There is nowhere to report a failure.
    pub fn complain(&mut self, bytes: &[u8]) {
        let _ = self.output.flush();
        let _ = self.error.write(bytes);
    }
}
