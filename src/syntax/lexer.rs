//! Cuts source bytes into tokens.
//!
//! An error quotes the token at fault. For a string, that is its delimiters around the text decoded so far, so
//! strings are decoded into a buffer that holds the delimiters too.

use super::numeral::hex_digit;
use super::token::{Lexeme, Token};
use super::{Error, Result, Strings, is_space, line_end_length, parse_number};

pub struct Lexer<'a> {
    source: &'a [u8],
    position: usize,
    pub line: u32,
    pub strings: Strings,
    /// The latest string token, decoded, with its delimiters.
    buffer: Vec<u8>,
}

fn is_name_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], line: u32, strings: Strings) -> Self {
        Lexer { source, position: 0, line, strings, buffer: Vec::new() }
    }

    #[inline(always)]
    pub fn scan(&mut self) -> Result<Lexeme> {
        self.skip_blanks()?;
        let start = self.position;
        let token = match *self.rest() {
            [] => Token::Eof,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.numeral()?,
            [byte, ..] if is_name_byte(byte) => {
                let word = self.take_while(is_name_byte);
                Token::spelt(word).unwrap_or_else(|| Token::Name(self.strings.intern(word)))
            }
            [quote @ (b'"' | b'\''), ..] => self.quoted_string(quote)?,
            [b'[', b'[' | b'=', ..] => self.long_string()?,
            _ => self.punctuation(),
        };
        Ok(Lexeme { token, start: start as u32, end: self.position as u32, line: self.line })
    }

    /// An error that quotes `lexeme`, which is the current token.
    pub fn error_near(&self, lexeme: &Lexeme, message: &str) -> Box<Error> {
        match lexeme.token {
            Token::Name(_) | Token::Number(_) => {
                self.error_quoting(message, &self.source[lexeme.start as usize..lexeme.end as usize])
            }
            Token::String(_) => self.error_quoting(message, &self.buffer),
            Token::Stray(0) => self.error(message),
            token => self.error(format!("{message} near {}", token.describe())),
        }
    }

    pub fn error(&self, message: impl Into<Vec<u8>>) -> Box<Error> {
        Error::new(Some(self.line), message)
    }

    fn error_quoting(&self, message: &str, text: &[u8]) -> Box<Error> {
        let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
        self.error([message.as_bytes(), b" near '", text, b"'"].concat())
    }

    fn rest(&self) -> &'a [u8] {
        &self.source[self.position..]
    }

    fn peek(&self) -> Option<u8> {
        self.source.get(self.position).copied()
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        let text = &self.rest()[..length];
        self.position += length;
        text
    }

    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.rest().iter().take_while(|&&byte| accept(byte)).count())
    }

    fn skip_byte(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.position += usize::from(found);
        found
    }

    fn skip_line_end(&mut self) -> bool {
        let length = line_end_length(self.rest());
        self.position += length;
        self.line += u32::from(length > 0);
        length > 0
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        while let Some(byte) = self.peek().filter(|&byte| is_space(byte)) {
            if byte == b' ' || !self.skip_line_end() {
                self.position += 1;
            }
        }
    }

    #[inline(always)]
    fn skip_blanks(&mut self) -> Result<()> {
        self.skip_spaces();
        while self.rest().starts_with(b"--") {
            self.position += 2;
            match self.long_bracket(b'[') {
                Some(width) => self.long_text(width, "comment")?,
                None => self.position += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len()),
            }
            self.skip_spaces();
        }
        Ok(())
    }

    #[inline(always)]
    fn punctuation(&mut self) -> Token {
        let rest = self.rest();
        let spelt = |length| Some((Token::spelt(rest.get(..length)?)?, length));
        let longest = match rest {
            [_, b'/' | b'<' | b'>' | b'=' | b':' | b'.', ..] => spelt(3).or_else(|| spelt(2)),
            _ => None,
        };
        let (token, length) = match longest {
            Some(found) => found,
            None => (Token::spelt(&rest[..1]).unwrap_or(Token::Stray(rest[0])), 1),
        };
        self.position += length;
        token
    }

    /// Takes everything that could belong to a numeral, so that `1..2` and `3x` are errors and not two tokens.
    fn numeral(&mut self) -> Result<Token> {
        let start = self.position;
        self.skip_byte(b'.');
        let is_hex = matches!(self.rest(), [b'0', b'x' | b'X', ..]);
        let exponent_mark = if is_hex { b'p' } else { b'e' };
        self.position += if is_hex { 2 } else { 0 };
        while let Some(byte) = self.peek().filter(|&byte| byte == b'.' || is_name_byte(byte)) {
            self.position += 1;
            if byte.to_ascii_lowercase() == exponent_mark {
                self.position += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            } else if byte != b'.' && !byte.is_ascii_hexdigit() {
                break;
            }
        }
        let text = &self.source[start..self.position];
        parse_number(text).map(Token::Number).ok_or_else(|| self.error_quoting("malformed number", text))
    }

    /// The width of the `[==[` or `]==]` that comes next, if one does.
    fn long_bracket(&self, bracket: u8) -> Option<usize> {
        let inside = self.rest().strip_prefix(&[bracket])?;
        let level = inside.iter().position(|&byte| byte != b'=')?;
        (inside[level] == bracket).then_some(level + 2)
    }

    fn long_string(&mut self) -> Result<Token> {
        let Some(width) = self.long_bracket(b'[') else {
            let opening = [self.take(1), self.take_while(|byte| byte == b'=')].concat();
            return Err(self.error_quoting("invalid long string delimiter", &opening));
        };
        self.long_text(width, "string")?;
        Ok(self.buffered_string(width))
    }

    fn long_text(&mut self, width: usize, what: &str) -> Result<()> {
        let first_line = self.line;
        self.buffer.clear();
        self.copy(width);
        self.skip_line_end();
        while let Some(length) = memchr::memchr3(b']', b'\n', b'\r', self.rest()) {
            self.copy(length);
            if self.skip_line_end() {
                self.buffer.push(b'\n');
            } else if self.long_bracket(b']') == Some(width) {
                self.copy(width);
                return Ok(());
            } else {
                self.copy(1);
            }
        }
        Err(self.error(format!("unfinished long {what} (starting at line {first_line}) near <eof>")))
    }

    fn copy(&mut self, length: usize) {
        let text = self.take(length);
        self.buffer.extend_from_slice(text);
    }

    fn buffered_string(&mut self, delimiter_width: usize) -> Token {
        Token::String(self.strings.intern(&self.buffer[delimiter_width..self.buffer.len() - delimiter_width]))
    }

    fn quoted_string(&mut self, quote: u8) -> Result<Token> {
        self.buffer.clear();
        self.copy(1);
        loop {
            let plain = self.take_while(|byte| byte != quote && !matches!(byte, b'\\' | b'\n' | b'\r'));
            self.buffer.extend_from_slice(plain);
            match self.peek() {
                None => return Err(self.error("unfinished string near <eof>")),
                Some(b'\n' | b'\r') => return Err(self.error_quoting("unfinished string", &self.buffer)),
                Some(b'\\') => {
                    let start = self.position;
                    self.position += 1;
                    self.escape().map_err(|message| {
                        let escape = &self.source[start..self.source.len().min(self.position + 1)];
                        self.error_quoting(message, &[&self.buffer, escape].concat())
                    })?;
                }
                Some(_) => {
                    self.copy(1);
                    return Ok(self.buffered_string(1));
                }
            }
        }
    }

    /// Decodes what follows a backslash. On failure, the position is that of the last byte to quote.
    fn escape(&mut self) -> std::result::Result<(), &'static str> {
        let Some(letter) = self.peek() else { return Ok(()) };
        let byte = if self.skip_line_end() {
            b'\n'
        } else if letter.is_ascii_digit() {
            let length = self.rest().iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
            let code = self.take(length).iter().fold(0, |code, digit| code * 10 + u32::from(digit - b'0'));
            u8::try_from(code).or(Err("decimal escape too large"))?
        } else if self.skip_byte(b'x') {
            (self.hex_digit()? * 16 + self.hex_digit()?) as u8
        } else if self.skip_byte(b'u') {
            return self.unicode_escape();
        } else if self.skip_byte(b'z') {
            self.skip_spaces();
            return Ok(());
        } else {
            let index = memchr::memchr(letter, b"abfnrtv\\\"'").ok_or("invalid escape sequence")?;
            self.position += 1;
            b"\x07\x08\x0c\n\r\t\x0b\\\"'"[index]
        };
        self.buffer.push(byte);
        Ok(())
    }

    fn hex_digit(&mut self) -> std::result::Result<u32, &'static str> {
        let digit = self.peek().and_then(hex_digit).ok_or("hexadecimal digit expected")?;
        self.position += 1;
        Ok(digit)
    }

    fn unicode_escape(&mut self) -> std::result::Result<(), &'static str> {
        if !self.skip_byte(b'{') {
            return Err("missing '{'");
        }
        let mut code = self.hex_digit()?;
        while self.peek().is_some_and(|byte| byte.is_ascii_hexdigit()) {
            if code >> 27 != 0 {
                return Err("UTF-8 value too large");
            }
            code = code * 16 + self.hex_digit()?;
        }
        if !self.skip_byte(b'}') {
            return Err("missing '}'");
        }
        push_utf8(&mut self.buffer, code);
        Ok(())
    }
}

/// Appends a code point below 2^31 in the original UTF-8, which has sequences of up to six bytes.
pub fn push_utf8(out: &mut Vec<u8>, code: u32) {
    if code < 0x80 {
        return out.push(code as u8);
    }
    // Each continuation byte adds six bits, and takes one from the first byte.
    let continuations = (code.ilog2() - 1) / 5;
    out.push(!(0x7f >> continuations) | (code >> (6 * continuations)) as u8);
    out.extend((0..continuations).rev().map(|index| 0x80 | (code >> (6 * index)) as u8 & 0x3f));
}
