//! JSON's tokens.

use wide::u8x16;

/// How deep lists and objects may nest. Every walk of the tree recurses, so this bounds the stack.
pub const MAX_DEPTH: usize = 128;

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

/// What is left of a text. After a fault it begins at the fault's place.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub rest: &'a [u8],
    pub values_left: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.as_bytes(), values_left: MAX_VALUES }
    }

    /// Lends a copy to a call that is not inlined, so that this one can stay in registers.
    #[inline(always)]
    pub fn on_copy<R>(&mut self, call: impl FnOnce(&mut Self) -> R) -> R {
        let mut copy = *self;
        let result = call(&mut copy);
        *self = copy;
        result
    }

    /// Checks a value without building it.
    #[inline(never)]
    pub fn skip(&mut self, depth: usize, counted: bool) -> Result<(), Fault> {
        let mut local = Self { values_left: if counted { self.values_left } else { usize::MAX }, ..*self };
        let outcome = local.skip_from(depth);
        (self.rest, self.values_left) = (local.rest, local.values_left.min(self.values_left));
        outcome
    }

    #[inline(always)]
    fn skip_from(&mut self, outermost: usize) -> Result<(), Fault> {
        // The closing bracket of the innermost open container, and by depth those of the ones around it.
        let (mut close, mut outer, mut depth) = (0, [0; MAX_DEPTH], outermost);
        loop {
            let first = self.token();
            let mut more = false;
            if first == b'"' {
                self.string()?;
            } else if first == b'{' || first == b'[' {
                // In ASCII each bracket closes two places on.
                more = self.open(first + 2, depth)?;
                if more {
                    outer[depth] = std::mem::replace(&mut close, first + 2);
                    depth += 1;
                }
            } else {
                self.on_copy(Self::scalar)?;
            }
            while !more {
                if close == 0 {
                    return Ok(());
                }
                more = self.next(close)?;
                if !more {
                    depth -= 1;
                    close = outer[depth];
                }
            }
            if close == b'}' {
                self.before_key()?;
                self.string()?;
                self.colon()?;
            }
        }
    }

    /// Moves past white space and returns the byte that follows; 0, which is valid nowhere, at the end.
    #[inline(always)]
    pub fn token(&mut self) -> u8 {
        #[cold]
        fn past_space(rest: &[u8]) -> &[u8] {
            &rest[rest.iter().take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t')).count()..]
        }
        match self.rest {
            [byte, ..] if *byte > b' ' => *byte,
            _ => {
                self.rest = past_space(self.rest);
                self.rest.first().copied().unwrap_or(0)
            }
        }
    }

    /// Moves past the current byte if it is `wanted`.
    #[inline(always)]
    fn take(&mut self, wanted: impl FnOnce(u8) -> bool) -> bool {
        let taken = self.rest.split_first().filter(|(byte, _)| wanted(**byte));
        taken.map(|(_, rest)| self.rest = rest).is_some()
    }

    /// Moves past `byte` if it is the next token.
    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        self.take(|found| found == byte) || (self.token() == byte && self.take(|_| true))
    }

    /// Enters a list or object, and tells whether it has anything in it.
    #[inline(always)]
    pub fn open(&mut self, close: u8, depth: usize) -> Result<bool, Fault> {
        if depth >= MAX_DEPTH {
            return Err(Fault::Depth);
        }
        self.take(|_| true);
        Ok(!self.eat(close))
    }

    /// Tells whether another element follows.
    #[inline(always)]
    pub fn next(&mut self, close: u8) -> Result<bool, Fault> {
        self.values_left = self.values_left.checked_sub(1).ok_or(Fault::Size)?;
        if self.eat(b',') {
            Ok(true)
        } else if self.take(|byte| byte == close) {
            Ok(false)
        } else {
            Err(Fault::Comma)
        }
    }

    #[inline(always)]
    pub fn before_key(&mut self) -> Result<(), Fault> {
        if self.rest.first() == Some(&b'"') || self.token() == b'"' { Ok(()) } else { Err(Fault::Key) }
    }

    #[inline(always)]
    pub fn colon(&mut self) -> Result<(), Fault> {
        if self.eat(b':') { Ok(()) } else { Err(Fault::Colon) }
    }

    /// Moves past a string, and tells whether it has escapes.
    #[inline(always)]
    pub fn string(&mut self) -> Result<bool, Fault> {
        let mut escaped = false;
        self.take(|_| true);
        loop {
            self.rest = from_special(self.rest);
            self.rest = match self.rest {
                [b'"', rest @ ..] => {
                    self.rest = rest;
                    return Ok(escaped);
                }
                [b'\\', b'"', rest @ ..] => rest,
                [b'\\', ..] => &self.rest[escape(self.rest).ok_or(Fault::Escape)?.1..],
                _ => return Err(Fault::Control),
            };
            escaped = true;
        }
    }

    /// Moves past a number, `true`, `false` or `null`.
    #[inline(never)]
    pub fn scalar(&mut self) -> Result<(), Fault> {
        self.rest = match self.rest {
            [b'n', b'u', b'l', b'l', rest @ ..]
            | [b't', b'r', b'u', b'e', rest @ ..]
            | [b'f', b'a', b'l', b's', b'e', rest @ ..] => rest,
            [b'-' | b'0'..=b'9', ..] => return self.number(),
            _ => return Err(Fault::Value),
        };
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self) -> Result<(), Fault> {
        self.take(|byte| byte == b'-');
        if !self.take(|byte| byte == b'0') {
            self.digits()?;
        }
        if self.take(|byte| byte == b'.') {
            self.digits()?;
        }
        if self.take(|byte| matches!(byte, b'e' | b'E')) {
            self.take(|byte| matches!(byte, b'+' | b'-'));
            self.digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), Fault> {
        let before = self.rest.len();
        while self.take(|byte| byte.is_ascii_digit()) {}
        if self.rest.len() < before { Ok(()) } else { Err(Fault::Number) }
    }
}

/// One bit for each quote, backslash or control character: what ends a run of plain text in a string.
#[inline(always)]
fn specials(chunk: [u8; 16]) -> u32 {
    let (bytes, all) = (u8x16::from_array(chunk), u8x16::splat);
    (bytes.simd_eq(all(b'"')) | bytes.simd_eq(all(b'\\')) | bytes.simd_le(all(0x1f))).to_bitmask()
}

/// `bytes` from the first quote, backslash or control character on.
#[inline(always)]
pub fn from_special(mut bytes: &[u8]) -> &[u8] {
    #[cold]
    fn near_the_end(bytes: &[u8]) -> &[u8] {
        &bytes[bytes.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()..]
    }
    while let Some((chunk, rest)) = bytes.split_first_chunk() {
        match specials(*chunk) {
            0 => bytes = rest,
            found => return &bytes[found.trailing_zeros() as usize % 16..],
        }
    }
    near_the_end(bytes)
}

/// Whether `text` stands in a string as it is. The pieces that are looked at may overlap.
#[inline(always)]
pub fn is_plain(text: &str) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> Option<[u8; 16]> {
        let mut chunk = [b' '; 16];
        chunk[..N].copy_from_slice(bytes.first_chunk::<N>()?);
        chunk[8..8 + N].copy_from_slice(bytes.last_chunk::<N>()?);
        Some(chunk)
    }
    let bytes = text.as_bytes();
    let last = bytes.last_chunk().copied().or_else(|| ends::<8>(bytes)).or_else(|| ends::<4>(bytes));
    match last {
        Some(last) => specials(last) == 0 && bytes.as_chunks().0.iter().all(|chunk| specials(*chunk) == 0),
        None => from_special(bytes).is_empty(),
    }
}

/// The character that the escape at the start of `bytes` stands for, and the escape's length.
fn escape(bytes: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let hex = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        hex.iter().try_fold(0, |unit: u16, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
    };
    let short = match bytes.get(1)? {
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

/// `text`, cut before its first quote, backslash or control character.
pub fn split_at_special(text: &str) -> (&str, &str) {
    text.split_at(text.len() - from_special(text.as_bytes()).len())
}

/// What the checked content of a string stands for.
pub fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    loop {
        let (plain, tail) = split_at_special(rest);
        text.push_str(plain);
        let Some((character, length)) = escape(tail.as_bytes()) else { return text };
        text.push(character);
        rest = &tail[length..];
    }
}
