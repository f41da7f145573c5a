//! The tokens of Lua, each declared once with its spelling.

use super::word::{self, Word};

macro_rules! tokens {
    ($($name:ident $spelling:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Token {
            $($name,)*
            Name,
            String,
            Number,
            /// A byte that starts no token.
            Stray,
            Eof,
        }

        /// The keywords and punctuation, in the order of their tokens.
        const SPELLINGS: &[(Token, &str)] = &[$((Token::$name, $spelling)),*];
    };
}

tokens! {
    And "and"  Break "break"  Do "do"  Else "else"  Elseif "elseif"  End "end"  False "false"  For "for"
    Function "function"  Goto "goto"  If "if"  In "in"  Local "local"  Nil "nil"  Not "not"  Or "or"
    Repeat "repeat"  Return "return"  Then "then"  True "true"  Until "until"  While "while"

    Plus "+"  Minus "-"  Star "*"  Slash "/"  DoubleSlash "//"  Percent "%"  Caret "^"  Hash "#"
    Ampersand "&"  Tilde "~"  Bar "|"  ShiftLeft "<<"  ShiftRight ">>"
    Equal "=="  NotEqual "~="  Less "<"  LessEqual "<="  Greater ">"  GreaterEqual ">="  Assign "="
    OpenParen "("  CloseParen ")"  OpenBrace "{"  CloseBrace "}"  OpenBracket "["  CloseBracket "]"
    Semicolon ";"  Colon ":"  DoubleColon "::"  Comma ","  Dot "."  DoubleDot ".."  Ellipsis "..."
}

/// A hash that gives each spelling a slot of its own.
const fn slot(text: Word) -> usize {
    (text.wrapping_mul(0x1708_c05d_fca8_0505) >> 56) as usize
}

static SLOTS: [(Word, Token); 256] = {
    let (mut slots, mut rest) = ([(0, Token::Stray); 256], SPELLINGS);
    while let [(token, spelling), others @ ..] = rest {
        let text = word::first(spelling.as_bytes());
        assert!(slots[slot(text)].0 == 0, "the hash needs another multiplier");
        (slots[slot(text)], rest) = ((text, *token), others);
    }
    slots
};

impl Token {
    /// The keyword or punctuation that is spelt so, or else `Stray`.
    #[inline(always)]
    pub fn spelt(text: Word) -> Token {
        let (spelling, token) = SLOTS[slot(text)];
        if spelling == text { token } else { Token::Stray }
    }

    /// What a message calls a keyword, punctuation, or the end of the text.
    pub fn describe(self) -> String {
        SPELLINGS.get(self as usize).map_or("<eof>".into(), |(_, spelling)| format!("'{spelling}'"))
    }
}
