//! The tokens of Lua, each declared once with its spelling.

use super::{Number, StringId};

macro_rules! tokens {
    ($($name:ident $spelling:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Token {
            $($name,)*
            Name(StringId),
            String(StringId),
            Number(Number),
            /// A byte that starts no token.
            Stray(u8),
            Eof,
        }

        impl Token {
            /// The keyword or punctuation that is spelt so.
            #[inline(always)]
            pub fn spelt(text: &[u8]) -> Option<Token> {
                match text {
                    $($spelling => Some(Token::$name),)*
                    _ => None,
                }
            }

            /// What a message calls this token when it is missing.
            pub fn describe(self) -> String {
                match self {
                    $(Token::$name => format!("'{}'", String::from_utf8_lossy($spelling)),)*
                    Token::Name(_) => "<name>".into(),
                    Token::String(_) => "<string>".into(),
                    Token::Number(_) => "<number>".into(),
                    Token::Stray(byte) if byte.is_ascii_graphic() => format!("'{}'", char::from(byte)),
                    Token::Stray(byte) => format!("'<\\{byte}>'"),
                    Token::Eof => "<eof>".into(),
                }
            }
        }
    };
}

tokens! {
    And b"and"  Break b"break"  Do b"do"  Else b"else"  Elseif b"elseif"  End b"end"  False b"false"  For b"for"
    Function b"function"  Goto b"goto"  If b"if"  In b"in"  Local b"local"  Nil b"nil"  Not b"not"  Or b"or"
    Repeat b"repeat"  Return b"return"  Then b"then"  True b"true"  Until b"until"  While b"while"

    Plus b"+"  Minus b"-"  Star b"*"  Slash b"/"  DoubleSlash b"//"  Percent b"%"  Caret b"^"  Hash b"#"
    Ampersand b"&"  Tilde b"~"  Bar b"|"  ShiftLeft b"<<"  ShiftRight b">>"
    Equal b"=="  NotEqual b"~="  Less b"<"  LessEqual b"<="  Greater b">"  GreaterEqual b">="  Assign b"="
    OpenParen b"("  CloseParen b")"  OpenBrace b"{"  CloseBrace b"}"  OpenBracket b"["  CloseBracket b"]"
    Semicolon b";"  Colon b":"  DoubleColon b"::"  Comma b","  Dot b"."  DoubleDot b".."  Ellipsis b"..."
}

/// A token and where it stands.
#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub token: Token,
    pub start: u32,
    pub end: u32,
    /// The line on which it ends.
    pub line: u32,
}
