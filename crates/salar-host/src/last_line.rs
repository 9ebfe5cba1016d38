//! Shows the last line that a long command has printed.

use std::time::{Duration, Instant};

use crate::Host;

/// A command counts as long after this time, and is then reported this often.
const INTERVAL: Duration = Duration::from_secs(1);
/// A longer line is not shown. A part of it could hold a part of a secret, which would not be found.
pub(crate) const LONGEST: usize = 1024;

/// The end of a command's output.
pub(crate) struct LastLine<'a> {
    /// There is none if the output must not be shown.
    host: Option<&'a Host>,
    /// For each stream, the line that has not ended yet.
    open: [Vec<u8>; 2],
    last: Vec<u8>,
    reported: Instant,
}

impl<'a> LastLine<'a> {
    pub(crate) fn new(host: Option<&'a Host>) -> Self {
        Self { host, open: Default::default(), last: Vec::new(), reported: Instant::now() }
    }

    /// Takes the next bytes of standard output, which is stream 0, or of standard error.
    pub(crate) fn push(&mut self, stream: usize, bytes: &[u8]) {
        let (Some(_), Some(open)) = (self.host, self.open.get_mut(stream)) else { return };
        let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
        // Only the end of a large piece can matter.
        for piece in bytes[bytes.len().saturating_sub(4 * LONGEST)..].split_inclusive(ends_line) {
            if open.len() <= LONGEST {
                open.extend(piece);
            }
            if piece.last().is_some_and(ends_line) {
                if open.len() <= LONGEST && !open.trim_ascii().is_empty() {
                    self.last.clone_from(open);
                }
                open.clear();
            }
        }
    }

    /// Tells whether it is time for the next report.
    pub(crate) fn is_due(&self) -> bool {
        self.host.is_some() && self.reported.elapsed() >= INTERVAL
    }

    /// Reports the last whole line, if it is time to.
    pub(crate) fn report(&mut self) {
        if let Some(host) = self.host.filter(|_| self.is_due()) {
            self.reported = Instant::now();
            if !self.last.is_empty() {
                host.report_progress(String::from_utf8_lossy(&self.last).trim());
            }
        }
    }
}
