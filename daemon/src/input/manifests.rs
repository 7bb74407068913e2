//! From files to the manifests in them: YAML or JSON, many documents, lists.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use berthd_model::Json;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use serde_saphyr::Spanned;
use walkdir::{DirEntry, WalkDir};

use super::{slips, yaml};

/// The content of a file, and what to call it in messages.
pub struct Text {
    pub name: String,
    pub content: String,
}

/// Where a manifest is.
#[derive(Clone, Copy)]
pub struct Place<'t> {
    text: &'t Text,
    start: Start,
    /// Its index, if it is an item of the list that begins at `start`.
    item: Option<usize>,
}

#[derive(Clone, Copy)]
enum Start {
    Line(u64),
    Byte(usize),
}

/// One object, with its `apiVersion` and `kind`.
pub struct Manifest<'m, 'j> {
    pub json: &'m Json<'j>,
    pub place: Place<'m>,
}

type Visit<'v> = dyn FnMut(Manifest<'_, '_>) -> Result<()> + 'v;

/// The top of a JSON document. A list's items stay text, so that one at a time is in memory as a tree.
#[derive(Deserialize)]
struct Envelope<'t> {
    #[serde(default, rename = "apiVersion")]
    api_version: String,
    kind: String,
    #[serde(borrow)]
    items: Vec<&'t RawValue>,
}

/// `path` itself, or the YAML and JSON files below it in order of name. Hidden ones are left out.
pub fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let visible =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        let file = entry.map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?.into_path();
        let extension = file.extension().unwrap_or_default();
        if file.is_file() && ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        {
            files.push(file);
        }
    }
    if files.is_empty() {
        bail!("{} holds no .yaml, .yml or .json file", path.display());
    }
    Ok(files)
}

impl Text {
    /// Reads a file, or standard input if the path is `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let (name, outcome) = if path == "-" {
            ("standard input".to_owned(), std::io::stdin().read_to_end(&mut bytes))
        } else {
            (
                path.display().to_string(),
                std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
            )
        };
        outcome.with_context(|| format!("cannot read {name}"))?;
        let (content, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed {
            let line =
                content.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
            bail!("{name}, line {line}: this is not UTF-8; save the file as UTF-8");
        }
        Ok(Self { name, content: content.into_owned() })
    }

    /// Calls `visit` with each manifest in order. Lists are taken apart, and empty documents skipped.
    pub fn each_manifest(&self, visit: &mut Visit<'_>) -> Result<()> {
        // Like kubectl: what begins with a brace is tried as JSON, and is YAML if it is not.
        let json = self.content.trim_start().starts_with('{').then(|| {
            serde_json::Deserializer::from_str(&self.content)
                .into_iter()
                .collect::<Result<Vec<&RawValue>, _>>()
        });
        if let Some(Ok(documents)) = &json {
            return documents.iter().try_for_each(|document| self.json_document(document.get(), visit));
        }
        let mut documents: Vec<Spanned<Value>> = Vec::new();
        match (yaml::documents(&self.content), json) {
            (Ok(read), _) => documents.extend(read),
            (Err(_), Some(Err(error))) => {
                bail!("{} is not valid JSON: {error}{}", self.name, slips::hints(&self.content))
            }
            (Err(error), _) => {
                bail!("{} is not valid YAML: {}", self.name, yaml::fault(&error, self))
            }
        }
        documents.into_iter().try_for_each(|document| {
            let place = Place { text: self, start: Start::Line(document.referenced.line()), item: None };
            slips::check_indentation(&document.value).with_context(|| place.to_string())?;
            unpack(&Json::from(&document.value), place, None, visit)
        })
    }

    fn json_document(&self, document: &str, visit: &mut Visit<'_>) -> Result<()> {
        let mut one = |text: &str, list: Option<(&str, &str)>| {
            let place = Place {
                text: self,
                start: Start::Byte(text.as_ptr().addr() - self.content.as_ptr().addr()),
                item: None,
            };
            unpack(
                &Json::parse(text).map_err(|error| anyhow!("{place}: {}", error.cause))?,
                place,
                list,
                visit,
            )
        };
        match serde_json::from_str::<Envelope<'_>>(document) {
            Ok(list) if list.kind.ends_with("List") => {
                list.items.iter().try_for_each(|item| one(item.get(), Some((&list.api_version, &list.kind))))
            }
            _ => one(document, None),
        }
    }
}

/// Visits a manifest, or each item if it is a list. `list` is the type of the list that it came from.
fn unpack(
    json: &Json<'_>,
    place: Place<'_>,
    list: Option<(&str, &str)>,
    visit: &mut Visit<'_>,
) -> Result<()> {
    if !json.exists() {
        return Ok(());
    }
    let field = |key: &str| {
        json.field(key).and_then(Json::text).map_err(|misread| anyhow!("{place}: {}", misread.within(json)))
    };
    let (api_version, kind) = (field("apiVersion")?, field("kind")?);
    // The API server leaves the type out of the items of a list such as PodList.
    if let Some((api_version, list_kind)) =
        list.filter(|(_, list_kind)| kind.is_empty() && *list_kind != "List")
    {
        let mut typed = json.clone();
        *typed.slot("apiVersion") = api_version.to_owned().into();
        *typed.slot("kind") = list_kind.trim_end_matches("List").to_owned().into();
        return unpack(&typed, place, None, visit);
    }
    if api_version.is_empty() || kind.is_empty() {
        bail!("{place}: this is no Kubernetes manifest: it needs apiVersion and kind");
    }
    slips::check_type(api_version, kind).with_context(|| place.to_string())?;
    if !kind.ends_with("List") || json.get("items").is_absent() {
        return visit(Manifest { json, place });
    }
    let items = json.get("items").list().map_err(|misread| anyhow!("{place}: {}", misread.within(json)))?;
    let mut items = items.iter().enumerate();
    items.try_for_each(|(index, item)| {
        unpack(item, Place { item: Some(index), ..place }, Some((api_version, kind)), visit)
    })
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = match self.start {
            Start::Line(line) => line,
            Start::Byte(at) => 1 + self.text.content[..at].matches('\n').count() as u64,
        };
        write!(out, "{}, line {line}", self.text.name)?;
        self.item.map_or(Ok(()), |index| write!(out, ", items[{index}]"))
    }
}
