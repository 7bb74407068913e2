//! Reading a cluster once, for commands that run without a daemon.

use anyhow::{Context, Result};
use berthd_model::{Health, Kind, KindSet, Phase, Settings, State};

use super::list::{List, is_not_installed};
use super::{ApiError, Client};
use crate::writer::now;

/// Lists `kinds` into a new state. It blocks, so it must not be called from async code.
///
/// `progress` gets a kind and how many of its objects have come so far. A forbidden kind is left empty,
/// with the refusal in its [`Health`]; any other failure is an error.
pub fn read_cluster(
    config: kube::Config,
    kinds: KindSet,
    settings: Settings,
    mut progress: impl FnMut(Kind, usize),
) -> Result<State> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let client = Client::new(config, runtime.handle().clone())?;
    let mut state = State::new(settings, now());
    for kind in Kind::ALL {
        let current = Health { last_contact: Some(now()), ..Health::default() };
        *state.health_mut(kind) = if kinds.contains(kind) {
            match runtime.block_on(read_kind(&client, kind, &mut state, &mut progress)) {
                Ok(version) => Health { version: Some(version.to_string()), ..current },
                Err(error) if is_not_installed(kind, &error) => {
                    Health { phase: Phase::NotInstalled, ..current }
                }
                Err(error) if error.code() == Some(403) => {
                    Health { phase: Phase::Retrying, error: Some(error.to_string()), ..Health::default() }
                }
                Err(error) => {
                    return Err(error)
                        .with_context(|| format!("cannot list {} at {}", kind.plural(), client.url()));
                }
            }
        } else {
            Health { phase: Phase::Off, ..Health::default() }
        };
    }
    Ok(state)
}

async fn read_kind(
    client: &Client,
    kind: Kind,
    state: &mut State,
    progress: &mut impl FnMut(Kind, usize),
) -> Result<u64, ApiError> {
    let settings = state.settings().clone();
    let (mut list, mut count) = (List::new(client, kind, None, &settings), 0);
    progress(kind, count);
    while let Some(changes) = list.page().await? {
        count += changes.len();
        changes.into_iter().for_each(|change| _ = state.apply(change));
        progress(kind, count);
    }
    Ok(list.version)
}
