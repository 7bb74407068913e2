//! Text to tree, in one pass.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use super::{Json, Raw, Text, Value};

/// How deep lists and objects may nest. Every walk of the tree recurses, so this bounds the stack.
pub const MAX_DEPTH: usize = 128;
/// How many values one text may hold. Each can cost a hundred bytes once built, so this bounds memory.
pub const MAX_VALUES: usize = 3_000_000;

/// Why a text is not JSON, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} at line {line}, column {column}")]
pub struct SyntaxError {
    pub cause: &'static str,
    pub line: usize,
    pub column: usize,
}

impl<'a> Json<'a> {
    /// Parses one JSON value. All of the text is checked, including the parts that stay raw.
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        let mut parser = Parser { text, at: 0, values: 0, lazy: true };
        parser.whole().map(Self::new).map_err(|fault| {
            let before = &text.as_bytes()[..parser.at.min(text.len())];
            SyntaxError {
                cause: if parser.at < text.len() { fault.cause() } else { "the JSON ends early" },
                line: 1 + before.iter().filter(|byte| **byte == b'\n').count(),
                column: 1 + before.iter().rev().take_while(|byte| **byte != b'\n').count(),
            }
        })
    }
}

/// Builds all of a raw subtree, so that no text is scanned more than twice.
pub(super) fn build(text: &str) -> Value<'_> {
    Parser { text, at: 0, values: 0, lazy: false }.whole().expect("raw text was checked when it was skipped")
}

/// Members that are bulky and seldom read. The list only affects speed.
fn stays_raw(key: &str) -> bool {
    matches!(
        key,
        "managedFields"
            | "ownerReferences"
            | "userInfo"
            | "options"
            | "requestKind"
            | "requestResource"
            | "volumes"
            | "volumeMounts"
            | "env"
            | "args"
            | "command"
            | "ports"
            | "livenessProbe"
            | "readinessProbe"
            | "startupProbe"
            | "tolerations"
            | "conditions"
            | "containerStatuses"
            | "initContainerStatuses"
            | "images"
    )
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Value,
    Key,
    Colon,
    Comma,
    Number,
    Escape,
    Control,
    Depth,
    Size,
    Trailing,
}

impl Fault {
    fn cause(self) -> &'static str {
        match self {
            Self::Value => "expected a JSON value",
            Self::Key => "expected a key in double quotes",
            Self::Colon => "expected ':'",
            Self::Comma => "expected ',' or a closing bracket",
            Self::Number => "invalid number",
            Self::Escape => "invalid escape in a string",
            Self::Control => "control character in a string",
            Self::Depth => "nested more than 128 levels deep",
            Self::Size => "more than 3,000,000 values",
            Self::Trailing => "text after the JSON value",
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    values: usize,
    lazy: bool,
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Result<Value<'a>, Fault> {
        let value = self.value(0)?;
        self.token();
        if self.at < self.text.len() { Err(Fault::Trailing) } else { Ok(value) }
    }

    fn value(&mut self, depth: usize) -> Result<Value<'a>, Fault> {
        let first = self.token();
        let start = self.at;
        Ok(match first {
            b'"' => match self.string()? {
                true if self.lazy => self.raw(start),
                escaped => Value::String(self.content(start, escaped)),
            },
            b'{' => {
                let mut members = Vec::new();
                let mut more = self.open(b'}', depth)?;
                while more {
                    let (start, escaped) = self.key()?;
                    let key = self.content(start, escaped);
                    self.colon()?;
                    let value = if self.lazy && matches!(self.token(), b'{' | b'[') && stays_raw(&key) {
                        let start = self.at;
                        self.skip(depth + 1)?;
                        self.raw(start)
                    } else {
                        self.value(depth + 1)?
                    };
                    members.push((key, Json::new(value)));
                    more = self.next(b'}')?;
                }
                Value::Object(Rc::new(members))
            }
            b'[' => {
                let mut items = Vec::new();
                let mut more = self.open(b']', depth)?;
                while more {
                    let origin = items.len() as u32 + 1;
                    items.push(Json { value: self.value(depth + 1)?, stamp: 0, origin });
                    more = self.next(b']')?;
                }
                Value::Array(Rc::new(items))
            }
            _ => {
                self.scalar(first)?;
                match first {
                    b'n' => Value::Null,
                    b't' | b'f' => Value::Bool(first == b't'),
                    _ => Value::Number(Cow::Borrowed(&self.text[start..self.at])),
                }
            }
        })
    }

    /// Checks a value without building it.
    #[inline]
    fn skip(&mut self, depth: usize) -> Result<(), Fault> {
        match self.token() {
            b'"' => self.string().map(drop),
            b'{' => self.skip_members(depth),
            b'[' => self.skip_items(depth),
            first => self.scalar(first),
        }
    }

    fn skip_members(&mut self, depth: usize) -> Result<(), Fault> {
        let mut more = self.open(b'}', depth)?;
        while more {
            self.key()?;
            self.colon()?;
            self.skip(depth + 1)?;
            more = self.next(b'}')?;
        }
        Ok(())
    }

    fn skip_items(&mut self, depth: usize) -> Result<(), Fault> {
        let mut more = self.open(b']', depth)?;
        while more {
            self.skip(depth + 1)?;
            more = self.next(b']')?;
        }
        Ok(())
    }

    fn raw(&self, start: usize) -> Value<'a> {
        Value::Raw(Rc::new(Raw { text: &self.text[start..self.at], built: OnceCell::new() }))
    }

    /// The current byte; 0, which is valid nowhere, at the end.
    #[inline(always)]
    fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// Moves past white space and returns the byte that follows.
    #[inline(always)]
    fn token(&mut self) -> u8 {
        loop {
            match self.byte() {
                byte if byte > b' ' => return byte,
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return byte,
            }
        }
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.token() == byte;
        if found {
            self.at += 1;
        }
        found
    }

    /// Enters a list or object, and tells whether it has anything in it.
    #[inline(always)]
    fn open(&mut self, close: u8, depth: usize) -> Result<bool, Fault> {
        if depth >= MAX_DEPTH {
            return Err(Fault::Depth);
        }
        self.at += 1;
        Ok(!self.eat(close))
    }

    /// Tells whether another element follows.
    #[inline(always)]
    fn next(&mut self, close: u8) -> Result<bool, Fault> {
        let byte = self.token();
        if byte != b',' && byte != close {
            return Err(Fault::Comma);
        }
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(Fault::Size);
        }
        self.at += 1;
        Ok(byte == b',')
    }

    #[inline(always)]
    fn key(&mut self) -> Result<(usize, bool), Fault> {
        if self.token() == b'"' { Ok((self.at, self.string()?)) } else { Err(Fault::Key) }
    }

    #[inline(always)]
    fn colon(&mut self) -> Result<(), Fault> {
        if self.eat(b':') { Ok(()) } else { Err(Fault::Colon) }
    }

    /// Moves past a string, and tells whether it has escapes.
    #[inline(always)]
    fn string(&mut self) -> Result<bool, Fault> {
        let mut escaped = false;
        self.at += 1;
        loop {
            self.at = next_special(self.text.as_bytes(), self.at);
            match self.byte() {
                b'"' => {
                    self.at += 1;
                    return Ok(escaped);
                }
                b'\\' => {
                    escaped = true;
                    self.at += escape(&self.text[self.at..]).ok_or(Fault::Escape)?.1;
                }
                _ => return Err(Fault::Control),
            }
        }
    }

    /// The content of the string that began at `start` and has just ended.
    #[inline(always)]
    fn content(&self, start: usize, escaped: bool) -> Text<'a> {
        let inner = &self.text[start + 1..self.at - 1];
        if escaped { Cow::Owned(unescape(inner)) } else { Cow::Borrowed(inner) }
    }

    fn scalar(&mut self, first: u8) -> Result<(), Fault> {
        let word: &[u8] = match first {
            b'n' => b"null",
            b't' => b"true",
            b'f' => b"false",
            b'-' | b'0'..=b'9' => return self.number(),
            _ => return Err(Fault::Value),
        };
        if !self.text.as_bytes()[self.at..].starts_with(word) {
            return Err(Fault::Value);
        }
        self.at += word.len();
        Ok(())
    }

    fn number(&mut self) -> Result<(), Fault> {
        self.at += usize::from(self.byte() == b'-');
        if self.byte() == b'0' {
            self.at += 1;
        } else {
            self.digits()?;
        }
        if self.byte() == b'.' {
            self.at += 1;
            self.digits()?;
        }
        if matches!(self.byte(), b'e' | b'E') {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Fault> {
        let start = self.at;
        while self.byte().is_ascii_digit() {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(Fault::Number) }
    }
}

/// The position of the next quote, backslash or control character, looking at eight bytes at a time.
#[inline(always)]
fn next_special(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // Sets the top bit of the lowest byte that is below `limit`; higher bytes may be wrong.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        // Flipping bit 1 keeps the control characters below 0x20 and moves the quote to just above them.
        let found = below(word ^ (ONES * 2), 0x21) | below(word ^ (ONES * u64::from(b'\\')), 1);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
#[inline]
fn escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let hex = text.get(at..at + 6)?.strip_prefix("\\u")?;
        hex.chars().try_fold(0, |unit: u16, digit| Some(unit << 4 | digit.to_digit(16)? as u16))
    };
    let short = match text.as_bytes().get(1)? {
        byte @ (b'"' | b'\\' | b'/') => char::from(*byte),
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        // Half a surrogate pair reads as U+FFFD, as it does in the API server.
        _ => {
            let decoded = char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)]).next()?;
            return Some(decoded.map_or((char::REPLACEMENT_CHARACTER, 6), |c| (c, 6 * c.len_utf16())));
        }
    };
    Some((short, 2))
}

fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    loop {
        let (plain, tail) = rest.split_at(next_special(rest.as_bytes(), 0));
        text.push_str(plain);
        let Some((character, length)) = escape(tail) else { return text };
        text.push(character);
        rest = &tail[length..];
    }
}
