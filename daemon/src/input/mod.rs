//! Files as people write them: the configuration and manifests, read as kubectl reads them.

mod manifests;
mod slips;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use berthd_model::{Change, Entry, Settings, State};
use berthd_policy::Config;

pub use manifests::{Manifest, Place, Text, files_in};

/// Reads the configuration; the defaults if there is no file.
pub fn read_config(file: Option<&Path>) -> Result<Config> {
    file.map_or_else(|| Ok(Config::default()), |file| parse_config(&Text::read(file)?))
}

/// Parses and checks a configuration.
pub fn parse_config(text: &Text) -> Result<Config> {
    let read = || -> Result<Config> {
        let mut documents: Vec<Option<Config>> =
            yaml::documents(&text.content).map_err(|error| anyhow!(yaml::fault(&error, text)))?;
        documents.retain(Option::is_some);
        if documents.len() > 1 {
            bail!("it holds {} documents, and a configuration is one", documents.len());
        }
        let config = documents.pop().flatten().unwrap_or_default();
        config.check()?;
        Ok(config)
    };
    read().with_context(|| format!("bad configuration in {}", text.name))
}

/// Reads the manifests in these files and folders. `warn` gets what is wrong with an object that is
/// used all the same.
pub fn read_state(paths: &[PathBuf], settings: Settings, mut warn: impl FnMut(String)) -> Result<State> {
    let mut state = State::new(settings, crate::writer::now());
    for path in paths {
        for file in manifests::files_in(path)? {
            let text = Text::read(&file)?;
            // A failed export leaves such a file, and an audit of nothing finds nothing.
            if text.content.trim().is_empty() {
                warn(format!("{} is empty", text.name));
            }
            load(&text, &mut state, &mut warn)?;
        }
    }
    Ok(state)
}

/// Applies the manifests in `text`. Kinds that berthd does not read are left out.
pub fn load(text: &Text, state: &mut State, warn: &mut impl FnMut(String)) -> Result<()> {
    text.each_manifest(&mut |Manifest { json, place }| {
        let kind = json.get("kind").str();
        let change = Change::of_manifest(json, state.settings())
            .map_err(|error| anyhow!("{place}: {kind}: {error}"))?;
        let Some(change) = change else { return Ok(()) };
        match &change.entry {
            Some(Entry::Unreadable(cause)) => bail!("{place}: {kind} {}: {cause}", change.key),
            Some(Entry::Record(record)) => {
                record
                    .flaws()
                    .iter()
                    .for_each(|flaw| warn(format!("{place}: {kind} {}: {flaw}", change.key)));
            }
            None => {}
        }
        state.apply(change);
        Ok(())
    })
}
