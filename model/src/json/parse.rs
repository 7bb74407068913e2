//! Text to tree, in one pass.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use super::scan::{Fault, Scanner};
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
        Builder::new(true).whole(&mut scanner).map(Self::new).map_err(|fault| {
            let before = &text.as_bytes()[..scanner.at.min(text.len())];
            SyntaxError {
                cause: if scanner.at < text.len() { fault.cause() } else { "the JSON ends early" },
                line: 1 + before.iter().filter(|byte| **byte == b'\n').count(),
                column: 1 + before.iter().rev().take_while(|byte| **byte != b'\n').count(),
            }
        })
    }
}

/// Builds all of a raw subtree, so that no text is scanned more than twice.
pub(super) fn build(text: &str) -> Value<'_> {
    let mut scanner = Scanner { values_left: usize::MAX, ..Scanner::new(text) };
    Builder::new(false).whole(&mut scanner).expect("raw text was checked when it was skipped")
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

struct Builder<'a> {
    lazy: bool,
    /// The entries of the containers that are open, so that each is allocated once, at its final size.
    members: Vec<(Text<'a>, Json<'a>)>,
    items: Vec<Json<'a>>,
}

impl<'a> Builder<'a> {
    fn new(lazy: bool) -> Self {
        Self { lazy, members: Vec::with_capacity(if lazy { 64 } else { 16 }), items: Vec::with_capacity(16) }
    }

    fn whole(&mut self, scanner: &mut Scanner<'a>) -> Result<Value<'a>, Fault> {
        let value = self.value(scanner, 0)?;
        scanner.token();
        if scanner.at < scanner.text.len() { Err(Fault::Trailing) } else { Ok(value) }
    }

    #[inline(always)]
    fn value(&mut self, scanner: &mut Scanner<'a>, depth: usize) -> Result<Value<'a>, Fault> {
        let first = scanner.token();
        let start = scanner.at;
        Ok(match first {
            b'"' => match scanner.string()? {
                true if self.lazy => raw(scanner.since(start)),
                escaped => Value::String(scanner.content(start, escaped)),
            },
            b'{' | b'[' => scanner.on_copy(|scanner| self.container(scanner, first, depth))?,
            _ => {
                scanner.scalar(first)?;
                match first {
                    b'n' => Value::Null,
                    b't' | b'f' => Value::Bool(first == b't'),
                    _ => Value::Number(Cow::Borrowed(scanner.since(start))),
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
            let (start, escaped) = scanner.key()?;
            let key = scanner.content(start, escaped);
            scanner.colon()?;
            let value = if matches!(scanner.token(), b'{' | b'[') && self.lazy && stays_raw(&key) {
                let start = scanner.at;
                scanner.on_copy(|scanner| scanner.skip(depth + 1, key != "managedFields"))?;
                raw(scanner.since(start))
            } else {
                self.value(scanner, depth + 1)?
            };
            self.members.push((key, Json::new(value)));
            more = scanner.next(b'}')?;
        }
        Ok(Value::Object(Rc::new(self.members.drain(base..).collect())))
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
        Ok(Value::Array(Rc::new(self.items.drain(base..).collect())))
    }
}

fn raw(text: &str) -> Value<'_> {
    Value::Raw(Rc::new(Raw { text, built: OnceCell::new() }))
}
