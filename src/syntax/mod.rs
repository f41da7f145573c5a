//! Source text to tree.
//!
//! The parser resolves every name and label as it goes, and reports errors in the reference's words.

mod data;
mod lexer;
mod numeral;
mod parser;
mod strings;
#[cfg(test)]
mod tests;
mod token;
pub mod tree;
mod word;

pub use data::{Data, Part};
pub use lexer::push_utf8;
pub use numeral::{Number, parse_number};
pub use parser::{Backend, Surroundings, Workspace};
pub use strings::{Interner, StringId, Strings};

/// Why a chunk was refused.
#[derive(Debug)]
pub struct Error {
    /// The line to blame, unless the message names no place.
    pub line: Option<u32>,
    pub message: Vec<u8>,
}

/// Boxed, so that the results of the parser's many small functions stay small.
pub type Result<T> = std::result::Result<T, Box<Error>>;

impl Error {
    fn new(line: Option<u32>, message: impl Into<Vec<u8>>) -> Box<Error> {
        Box::new(Error { line, message: message.into() })
    }

    /// An error that is found after parsing, worded as if the parser had met it at `place`.
    pub fn at(source: &[u8], place: tree::Place, message: &str) -> Box<Error> {
        let mut interner = Interner::default();
        let mut lexer = lexer::Lexer::new(source, 1, &mut interner);
        loop {
            match lexer.advance() {
                Ok(()) if lexer.start < place.next_token as usize => {}
                Ok(()) => return lexer.error_near(message),
                Err(error) => return error,
            }
        }
    }
}

/// Whether C's `isspace` accepts the byte. Rust's own test leaves out the vertical tab.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The length of the line end that `text` starts with, or 0. LF, CR, CRLF and LFCR each end one line.
fn line_end_length(text: &[u8]) -> usize {
    match text {
        [b'\n', b'\r', ..] | [b'\r', b'\n', ..] => 2,
        [b'\n' | b'\r', ..] => 1,
        _ => 0,
    }
}

/// The lines of a source text without their ends, divided as the lexer counts them.
pub fn lines(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(source);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = memchr::memchr2(b'\n', b'\r', text);
        rest = end.map(|end| &text[end + line_end_length(&text[end..])..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}
