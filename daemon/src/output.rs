//! What commands print: tables for people, JSON and YAML for programs.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::Value;
use tabwriter::TabWriter;

/// How a command prints its answer.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "tree", alias = "diff", alias = "wide")]
    Table,
    Json,
    Yaml,
}

impl Format {
    /// Prints `answer`, or for people what `render` makes of it.
    pub fn print(self, answer: &Value, render: impl FnOnce(&Value) -> Result<String>) -> Result<()> {
        match self {
            // This stream takes colour out, unless it ends in a terminal and `NO_COLOR` is unset.
            Self::Table => write_to(anstream::stdout().lock(), &render(answer)?),
            Self::Json => write(&(serde_json::to_string_pretty(answer)? + "\n")),
            Self::Yaml => write(&yaml(answer)?),
        }
    }
}

/// One YAML document.
pub fn yaml(value: &Value) -> Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

/// Writes to standard output.
pub fn write(text: &str) -> Result<()> {
    write_to(io::stdout().lock(), text)
}

/// Whoever closed the pipe, `head` for one, has all that they wanted, and the exit status still tells the verdict.
fn write_to(mut out: impl Write, text: &str) -> Result<()> {
    match out.write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes lines to standard error, if there are any.
pub fn write_aside(text: &str) {
    if !text.is_empty() {
        writeln!(anstream::stderr(), "{text}").ok();
    }
}

/// Lines up rows of cells in columns.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let mut columns = TabWriter::new(Vec::new());
    for row in rows {
        writeln!(
            columns,
            "{}",
            row.iter().map(|cell| printable(cell)).collect::<Vec<_>>().join("\t").trim_end()
        )?;
    }
    Ok(String::from_utf8(columns.into_inner()?)?)
}

/// A value as a table shows it: a map as `a=1,b=2`, and `-` for nothing.
pub fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(","),
        Value::Object(map) => {
            map.iter().map(|(key, value)| format!("{key}={}", cell(value))).collect::<Vec<_>>().join(",")
        }
        other => other.to_string(),
    };
    if text.is_empty() { "-".to_owned() } else { text }
}

/// The elements of a list in an answer.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Escapes control characters, so that text from a cluster cannot drive the terminal.
pub fn printable(text: &str) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut shown, c| {
        if c.is_control() {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
        shown
    })
}

/// Tells the user something on standard error.
pub fn warn(message: impl AsRef<str>) {
    writeln!(io::stderr(), "warning: {}", printable(message.as_ref())).ok();
}
