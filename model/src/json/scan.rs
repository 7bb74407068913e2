//! JSON's tokens.

use std::borrow::Cow;

use super::Text;

/// How deep lists and objects may nest. Every walk of the tree recurses, so this bounds the stack.
pub const MAX_DEPTH: usize = u128::BITS as usize;

/// How many values one text may hold, not counting `managedFields`, which nothing reads. Each can cost a
/// hundred bytes once it is built, so this bounds memory.
pub const MAX_VALUES: usize = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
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
    pub fn cause(self) -> &'static str {
        match self {
            Self::Value => "expected a JSON value",
            Self::Key => "expected a key in double quotes",
            Self::Colon => "expected ':'",
            Self::Comma => "expected ',' or a closing bracket",
            Self::Number => "invalid number",
            Self::Escape => "invalid escape in a string",
            Self::Control => "control character in a string",
            Self::Depth => "nested more than 128 levels deep",
            Self::Size => "more than 1,000,000 values",
            Self::Trailing => "text after the JSON value",
        }
    }
}

/// A place in a text. After a fault it is the fault's place.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
    pub values_left: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, values_left: MAX_VALUES }
    }

    /// Lends a copy to a call that is not inlined, so that this one can stay in registers.
    #[inline(always)]
    pub fn on_copy<R>(&mut self, call: impl FnOnce(&mut Self) -> R) -> R {
        let mut copy = *self;
        let result = call(&mut copy);
        (self.at, self.values_left) = (copy.at, copy.values_left);
        result
    }

    #[inline(always)]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    /// Checks a value without building it.
    #[inline(never)]
    pub fn skip(&mut self, depth: usize, counted: bool) -> Result<(), Fault> {
        let mut local = Self { values_left: if counted { self.values_left } else { usize::MAX }, ..*self };
        let outcome = local.skip_from(depth);
        (self.at, self.values_left) = (local.at, local.values_left.min(self.values_left));
        outcome
    }

    #[inline(always)]
    fn skip_from(&mut self, outermost: usize) -> Result<(), Fault> {
        // One bit for each open container, set for an object. The lowest is the innermost.
        let (mut objects, mut depth) = (0u128, outermost);
        loop {
            let mut more = match self.token() {
                b'"' => self.string().map(|_| false)?,
                b'{' if self.open(b'}', depth)? => {
                    (objects, depth) = (objects << 1 | 1, depth + 1);
                    true
                }
                b'[' if self.open(b']', depth)? => {
                    (objects, depth) = (objects << 1, depth + 1);
                    true
                }
                b'{' | b'[' => false,
                first => self.scalar(first).map(|()| false)?,
            };
            while !more {
                if depth == outermost {
                    return Ok(());
                }
                more = self.next(if objects & 1 == 1 { b'}' } else { b']' })?;
                if !more {
                    (objects, depth) = (objects >> 1, depth - 1);
                }
            }
            if objects & 1 == 1 {
                self.key()?;
                self.colon()?;
            }
        }
    }

    /// The current byte; 0, which is valid nowhere, at the end.
    #[inline(always)]
    fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// Moves past white space and returns the byte that follows.
    #[inline(always)]
    pub fn token(&mut self) -> u8 {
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
    pub fn open(&mut self, close: u8, depth: usize) -> Result<bool, Fault> {
        if depth >= MAX_DEPTH {
            return Err(Fault::Depth);
        }
        self.at += 1;
        Ok(!self.eat(close))
    }

    /// Tells whether another element follows.
    #[inline(always)]
    pub fn next(&mut self, close: u8) -> Result<bool, Fault> {
        let byte = self.token();
        if byte != b',' && byte != close {
            return Err(Fault::Comma);
        }
        self.values_left = self.values_left.checked_sub(1).ok_or(Fault::Size)?;
        self.at += 1;
        Ok(byte == b',')
    }

    #[inline(always)]
    pub fn key(&mut self) -> Result<(usize, bool), Fault> {
        if self.token() == b'"' { Ok((self.at, self.string()?)) } else { Err(Fault::Key) }
    }

    #[inline(always)]
    pub fn colon(&mut self) -> Result<(), Fault> {
        if self.eat(b':') { Ok(()) } else { Err(Fault::Colon) }
    }

    /// Moves past a string, and tells whether it has escapes.
    #[inline(always)]
    pub fn string(&mut self) -> Result<bool, Fault> {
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
    pub fn content(&self, start: usize, escaped: bool) -> Text<'a> {
        let inner = &self.text[start + 1..self.at - 1];
        if escaped { Cow::Owned(unescape(inner)) } else { Cow::Borrowed(inner) }
    }

    #[inline(always)]
    pub fn scalar(&mut self, first: u8) -> Result<(), Fault> {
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

    #[inline(always)]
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

    #[inline(always)]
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
pub fn next_special(bytes: &[u8], mut at: usize) -> usize {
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
