//! Quota figures before and after.

use std::collections::BTreeSet;

use berthd_model::quota::{QuotaTree, ROOT};
use berthd_model::{Name, Quantity, Resources, State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const FIGURES: [&str; 7] = ["min", "max", "request", "used", "allocated", "guaranteed", "runtime"];

/// A quota that comes, goes, or has other figures afterwards.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct QuotaChange {
    #[schema(value_type = String)]
    pub name: Name,
    /// Whether it exists before.
    pub existed: bool,
    /// Whether it exists after.
    pub exists: bool,
    /// Every figure of each resource in which any changes.
    pub figures: Vec<FigureChange>,
}

/// One figure of one resource, before and after.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FigureChange {
    #[schema(value_type = String)]
    pub resource: Name,
    /// `min`, `max`, `request`, `used`, `allocated`, `guaranteed` or `runtime`.
    #[schema(value_type = String)]
    pub figure: Name,
    /// Null where the quota or the figure does not list the resource.
    pub before: Option<Quantity>,
    pub after: Option<Quantity>,
}

/// The quotas that differ in the state that a simulation has led to. Those that differ only in `runtime` come last.
pub fn quota_changes(before: &State, after: &State) -> Vec<QuotaChange> {
    let (before, after) = (before.quota_tree(), after.quota_tree());
    let mut changes: Vec<QuotaChange> =
        suspects(before, after).iter().filter_map(|name| change(name, before, after)).collect();
    changes.sort_by_cached_key(|change| {
        let mut moved = change.figures.iter().filter(|figure| figure.before != figure.after);
        (moved.all(|figure| figure.figure == "runtime"), change.name.clone())
    });
    changes
}

/// The quotas that were written to, and those whose runtime followed. A runtime moves only with the pool that it is
/// a share of or with a sibling's claim, which is posted to the parent, so other families need not be shared out.
fn suspects(before: &QuotaTree, after: &QuotaTree) -> BTreeSet<Name> {
    let has_figures = |name: &&Name| before.account(name).or(after.account(name)).is_some();
    let mut suspects: BTreeSet<Name> = after.written().filter(has_figures).cloned().collect();
    let mut parents: Vec<Name> = suspects.iter().cloned().chain([ROOT.into()]).collect();
    while let Some(parent) = parents.pop() {
        let moved =
            |child: &Name| before.runtime(child) != after.runtime(child) && suspects.insert(child.clone());
        parents.extend(after.shifted_since(before, &parent).into_iter().filter(moved));
    }
    suspects
}

fn change(name: &Name, before: &QuotaTree, after: &QuotaTree) -> Option<QuotaChange> {
    let (old, new) = (figures(before, name), figures(after, name));
    let resources: BTreeSet<&Name> = old.iter().chain(&new).flat_map(Resources::keys).collect();
    let mut figures = Vec::new();
    for resource in resources {
        if old.iter().zip(&new).any(|(old, new)| old.get(resource) != new.get(resource)) {
            let value = |list: &Resources| list.get(resource).map(|amount| amount.quantity(resource));
            figures.extend(FIGURES.iter().zip(old.iter().zip(&new)).map(|(figure, (old, new))| {
                FigureChange {
                    resource: resource.clone(),
                    figure: Name::new_static(figure),
                    before: value(old),
                    after: value(new),
                }
            }));
        }
    }
    let (existed, exists) = (before.account(name).is_some(), after.account(name).is_some());
    (!figures.is_empty() || existed != exists).then(|| QuotaChange {
        name: name.clone(),
        existed,
        exists,
        figures,
    })
}

/// In the order of [`FIGURES`].
fn figures(tree: &QuotaTree, name: &str) -> [Resources; FIGURES.len()] {
    [
        tree.stored(name).map(|quota| quota.min.amounts()).unwrap_or_default(),
        tree.max(name).amounts(),
        tree.figure(name, |figures| figures.request),
        tree.figure(name, |figures| figures.used),
        tree.figure(name, |figures| figures.allocated),
        tree.figure(name, |figures| figures.guaranteed),
        tree.runtime(name),
    ]
}
