//! Text to tree, in one pass.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use super::scan::{Fault, Scanner, unescape};
use super::{Json, Raw, Text, Value};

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
        let mut scanner = Scanner::new(text);
        Builder::new(text, true).whole(&mut scanner).map(Self::new).map_err(|fault| {
            let before = &text.as_bytes()[..text.len() - scanner.rest.len()];
            SyntaxError {
                cause: if scanner.rest.is_empty() { "the JSON ends early" } else { fault.cause() },
                line: 1 + before.iter().filter(|byte| **byte == b'\n').count(),
                column: 1 + before.iter().rev().take_while(|byte| **byte != b'\n').count(),
            }
        })
    }
}

/// Builds all of a raw subtree, so that no text is scanned more than twice.
pub(super) fn build(text: &str) -> Value<'_> {
    let mut scanner = Scanner { values_left: usize::MAX, ..Scanner::new(text) };
    Builder::new(text, false).whole(&mut scanner).expect("raw text was checked when it was skipped")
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
            | "resource"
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

struct Builder<'a> {
    text: &'a str,
    lazy: bool,
    /// The entries of the containers that are open, so that each is allocated once, at its final size.
    members: Vec<(Text<'a>, Json<'a>)>,
    items: Vec<Json<'a>>,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, lazy: bool) -> Self {
        let members = Vec::with_capacity(if lazy { 64 } else { 16 });
        Self { text, lazy, members, items: Vec::with_capacity(16) }
    }

    fn whole(&mut self, scanner: &mut Scanner<'a>) -> Result<Value<'a>, Fault> {
        let value = self.value(scanner, 0)?;
        scanner.token();
        if scanner.rest.is_empty() { Ok(value) } else { Err(Fault::Trailing) }
    }

    /// The text that `scanner` has passed since `start`, less `margin` bytes at each end.
    #[inline(always)]
    fn passed(&self, start: &[u8], scanner: &Scanner<'a>, margin: usize) -> &'a str {
        let length = self.text.len();
        &self.text[length - start.len() + margin..length - scanner.rest.len() - margin]
    }

    /// The content of the string that began at `start` and has just ended.
    #[inline(always)]
    fn content(&self, start: &[u8], scanner: &Scanner<'a>, escaped: bool) -> Text<'a> {
        let inner = self.passed(start, scanner, 1);
        if escaped { Cow::Owned(unescape(inner)) } else { Cow::Borrowed(inner) }
    }

    #[inline(always)]
    fn value(&mut self, scanner: &mut Scanner<'a>, depth: usize) -> Result<Value<'a>, Fault> {
        let first = scanner.token();
        let start = scanner.rest;
        Ok(match first {
            b'"' => match scanner.string()? {
                true if self.lazy => raw(self.passed(start, scanner, 0)),
                escaped => Value::String(self.content(start, scanner, escaped)),
            },
            b'{' | b'[' => scanner.on_copy(|scanner| self.container(scanner, first, depth))?,
            _ => {
                scanner.on_copy(Scanner::scalar)?;
                match first {
                    b'n' => Value::Null,
                    b't' | b'f' => Value::Bool(first == b't'),
                    _ => Value::Number(Cow::Borrowed(self.passed(start, scanner, 0))),
                }
            }
        })
    }

    #[inline(never)]
    fn container(&mut self, scanner: &mut Scanner<'a>, first: u8, depth: usize) -> Result<Value<'a>, Fault> {
        let mut local = *scanner;
        let value =
            if first == b'{' { self.object(&mut local, depth) } else { self.array(&mut local, depth) };
        *scanner = local;
        value
    }

    #[inline(always)]
    fn object(&mut self, scanner: &mut Scanner<'a>, depth: usize) -> Result<Value<'a>, Fault> {
        let base = self.members.len();
        let mut more = scanner.open(b'}', depth)?;
        while more {
            scanner.before_key()?;
            let (start, escaped) = (scanner.rest, scanner.string()?);
            let key = self.content(start, scanner, escaped);
            scanner.colon()?;
            let value = if matches!(scanner.token(), b'{' | b'[') && self.lazy && stays_raw(&key) {
                let start = scanner.rest;
                scanner.on_copy(|scanner| scanner.skip(depth + 1, key != "managedFields"))?;
                raw(self.passed(start, scanner, 0))
            } else {
                self.value(scanner, depth + 1)?
            };
            self.members.push((key, Json::new(value)));
            more = scanner.next(b'}')?;
        }
        Ok(Value::Object(Rc::new(self.members.split_off(base))))
    }

    #[inline(always)]
    fn array(&mut self, scanner: &mut Scanner<'a>, depth: usize) -> Result<Value<'a>, Fault> {
        let base = self.items.len();
        let mut more = scanner.open(b']', depth)?;
        while more {
            let value = self.value(scanner, depth + 1)?;
            self.items.push(Json { value, stamp: 0, origin: (self.items.len() - base) as u32 + 1 });
            more = scanner.next(b']')?;
        }
        Ok(Value::Array(Rc::new(self.items.split_off(base))))
    }
}

fn raw(text: &str) -> Value<'_> {
    Value::Raw(Rc::new(Raw { text, built: OnceCell::new() }))
}
