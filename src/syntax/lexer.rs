//! Cuts source bytes into tokens.
//!
//! An error quotes the token at fault. For a string, that is its delimiters around the text decoded so far, so
//! strings are decoded into a buffer that holds the delimiters too.

use super::numeral::hex_digit;
use super::token::Token;
use super::tree::Place;
use super::word;
use super::{Error, Interner, Number, Result, StringId, is_space, line_end_length, parse_number};

/// Stands on one token of a text.
pub struct Lexer<'s> {
    pub source: &'s [u8],
    pub token: Token,
    /// Its value, if it is a name or a string.
    pub string: StringId,
    /// Its value, if it is a numeral.
    pub number: Number,
    pub start: usize,
    /// Where it ends, and on which line.
    pub position: usize,
    pub line: u32,
    /// The token before it, and the line on which that one ends.
    pub last_token: Token,
    pub last_line: u32,
    pub interner: &'s mut Interner,
    /// The latest string token, decoded, with its delimiters.
    buffer: Vec<u8>,
}

/// A token that the lexer can go back to.
pub struct Mark((Token, usize, usize, u32, Token, u32));

impl<'s> Lexer<'s> {
    /// It stands before the first token.
    pub fn new(source: &'s [u8], line: u32, interner: &'s mut Interner) -> Self {
        let (token, last_token, number, buffer) = (Token::Eof, Token::Eof, Number::Int(0), Vec::new());
        Lexer {
            source,
            token,
            string: 0,
            number,
            start: 0,
            position: 0,
            line,
            last_token,
            last_line: line,
            interner,
            buffer,
        }
    }

    /// Moves on to the next token.
    pub fn advance(&mut self) -> Result<()> {
        (self.last_token, self.last_line) = (self.token, self.line);
        self.skip_blanks()?;
        self.start = self.position;
        self.token = match *self.rest() {
            [byte, ..] if byte.is_ascii_alphabetic() || byte == b'_' => self.name(),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.numeral()?,
            [quote @ (b'"' | b'\''), ..] => self.quoted_string(quote)?,
            [b'[', b'[' | b'=', ..] => self.long_string()?,
            [] => Token::Eof,
            _ => self.punctuation(),
        };
        Ok(())
    }

    /// Where it stands, which must be on punctuation.
    pub fn mark(&self) -> Mark {
        Mark((self.token, self.start, self.position, self.line, self.last_token, self.last_line))
    }

    pub fn go_back(&mut self, Mark(mark): Mark) {
        (self.token, self.start, self.position, self.line, self.last_token, self.last_line) = mark;
    }

    /// Whether the token after this one is `=`.
    pub fn precedes_assign(&mut self) -> Result<bool> {
        let here = (self.position, self.line);
        self.skip_blanks()?;
        let found = self.rest().starts_with(b"=") && !self.rest().starts_with(b"==");
        (self.position, self.line) = here;
        Ok(found)
    }

    /// The point just before the current token.
    #[inline(always)]
    pub fn place(&self) -> Place {
        Place { line: self.last_line, next_token: self.start as u32 }
    }

    /// An error that quotes the current token.
    #[cold]
    pub fn error_near(&self, message: &str) -> Box<Error> {
        match (self.token, &self.source[self.start..self.position]) {
            (Token::Eof, _) => self.error(format!("{message} near <eof>")),
            (Token::String, _) => self.error_quoting(message, &self.buffer),
            (_, [0]) => self.error(message),
            (_, [byte]) if !byte.is_ascii_graphic() => self.error(format!("{message} near '<\\{byte}>'")),
            (_, text) => self.error_quoting(message, text),
        }
    }

    #[cold]
    pub fn error(&self, message: impl Into<Vec<u8>>) -> Box<Error> {
        Error::new(Some(self.line), message)
    }

    fn error_quoting(&self, message: &str, text: &[u8]) -> Box<Error> {
        let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
        self.error([message.as_bytes(), b" near '", text, b"'"].concat())
    }

    #[inline(always)]
    fn rest(&self) -> &'s [u8] {
        &self.source[self.position..]
    }

    #[inline(always)]
    fn peek(&self) -> Option<u8> {
        self.source.get(self.position).copied()
    }

    fn take(&mut self, length: usize) -> &'s [u8] {
        let text = &self.rest()[..length];
        self.position += length;
        text
    }

    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'s [u8] {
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

    fn skip_spaces(&mut self) {
        while let Some(byte) = self.peek().filter(|&byte| is_space(byte)) {
            if !self.skip_line_end() {
                self.position += word::run_length(word::first(self.rest()), byte);
            }
        }
    }

    /// Most tokens follow the last at once or after one space, which takes no branch to skip.
    #[inline(always)]
    fn skip_blanks(&mut self) -> Result<()> {
        self.skip_byte(b' ');
        if self.peek().is_some_and(|byte| byte <= b' ' || byte == b'-') {
            self.skip_spaces_and_comments()
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn skip_spaces_and_comments(&mut self) -> Result<()> {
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

    /// Takes a name or a keyword.
    #[inline(always)]
    fn name(&mut self) -> Token {
        let (rest, mut length) = (self.rest(), 0);
        loop {
            let more = word::name_length(word::first(&rest[length..]));
            length += more;
            if more < word::WIDTH {
                break;
            }
        }
        self.position += length;
        let head = word::truncated(word::first(rest), length);
        let keyword = Token::spelt(head);
        if keyword != Token::Stray && length <= word::WIDTH {
            return keyword;
        }
        self.string = self.interner.intern_headed(&rest[..length], head);
        Token::Name
    }

    #[inline(always)]
    fn punctuation(&mut self) -> Token {
        let (token, length) = match *self.rest() {
            [b'.', b'.', b'.', ..] => (Token::Ellipsis, 3),
            [first, second @ (b'/' | b'<' | b'>' | b'=' | b':' | b'.'), ..] => {
                match Token::spelt(word::first(&[first, second])) {
                    Token::Stray => (Token::spelt(first.into()), 1),
                    token => (token, 2),
                }
            }
            _ => (Token::spelt(self.rest()[0].into()), 1),
        };
        self.position += length;
        token
    }

    /// Takes everything that could belong to a numeral, so that `1..2` and `3x` are errors and not two tokens.
    #[inline(never)]
    fn numeral(&mut self) -> Result<Token> {
        let start = self.position;
        self.skip_byte(b'.');
        let is_hex = matches!(self.rest(), [b'0', b'x' | b'X', ..]);
        let exponent_mark = if is_hex { b'p' } else { b'e' };
        self.position += if is_hex { 2 } else { 0 };
        while let Some(byte) = self.peek().filter(|&byte| matches!(byte, b'.' | b'_') || byte.is_ascii_alphanumeric()) {
            self.position += 1;
            if byte.to_ascii_lowercase() == exponent_mark {
                self.position += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            } else if byte != b'.' && !byte.is_ascii_hexdigit() {
                break;
            }
        }
        let text = &self.source[start..self.position];
        self.number = parse_number(text).ok_or_else(|| self.error_quoting("malformed number", text))?;
        Ok(Token::Number)
    }

    /// The width of the `[==[` or `]==]` that comes next, if one does.
    fn long_bracket(&self, bracket: u8) -> Option<usize> {
        let inside = self.rest().strip_prefix(&[bracket])?;
        let level = inside.iter().position(|&byte| byte != b'=')?;
        (inside[level] == bracket).then_some(level + 2)
    }

    #[inline(never)]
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
        self.string = self.interner.intern(&self.buffer[delimiter_width..self.buffer.len() - delimiter_width]);
        Token::String
    }

    #[inline(never)]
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
