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

/// The quotas that differ between two states. Those that differ only in `runtime` come last.
pub fn quota_changes(before: &State, after: &State) -> Vec<QuotaChange> {
    let (before, after) = (before.quota_tree(), after.quota_tree());
    let mut changes: Vec<QuotaChange> =
        suspects(before, after).into_iter().filter_map(|name| change(name, before, after)).collect();
    changes.sort_by_cached_key(|change| {
        let mut moved = change.figures.iter().filter(|figure| figure.before != figure.after);
        (moved.all(|figure| figure.figure == "runtime"), change.name.clone())
    });
    changes
}

/// The quotas that were written to, and those whose runtime followed. A runtime moves only with the pool that it is
/// a share of or with a sibling's claim, which is posted to the parent, so other families need not be shared out.
fn suspects<'t>(before: &'t QuotaTree, after: &'t QuotaTree) -> BTreeSet<&'t Name> {
    let written =
        |name: &&Name| !before.account(name).zip(after.account(name)).is_some_and(|(old, new)| old.is(new));
    let mut suspects: BTreeSet<&Name> = before.names().iter().filter(written).collect();
    if !before.names().ptr_eq(after.names()) {
        suspects.extend(after.names().iter().filter(|name| before.account(name).is_none()));
    }
    let mut parents: Vec<&str> = suspects.iter().map(|name| name.as_str()).chain([ROOT]).collect();
    while let Some(parent) = parents.pop() {
        for child in after.family(parent).into_iter().flat_map(|family| &family.names) {
            if before.runtime(child) != after.runtime(child) && suspects.insert(child) {
                parents.push(child);
            }
        }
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
