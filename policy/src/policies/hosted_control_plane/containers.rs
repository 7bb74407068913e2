//! What the configuration gives each container, by its name.

use berthd_model::Json;

use super::{Hosted, POD, rules};
use crate::Review;
use crate::document::{Document, Path};

impl<'a> Hosted<'a> {
    pub(super) fn security_context(&self, review: &mut Review<'a>, container: Path<'a>) {
        let own = review.doc.get(container);
        let name = own.get("name").str();
        let Some(setting) = self.settings.first(|layer| layer.security_contexts.get(name)) else { return };
        let (mut context, mut overwritten) = (own.get("securityContext").clone(), Vec::new());
        merge(&mut context, &setting.into(), "securityContext", &mut overwritten);
        if !overwritten.is_empty() {
            let warning =
                format!("container {name:?}: the configuration overwrote {}", overwritten.join(", "));
            review.warn(rules::SECURITY_CONTEXT, warning);
        }
        review.doc.by(rules::SECURITY_CONTEXT).set(container.key("securityContext"), context);
    }

    pub(super) fn probes(&self, doc: &mut Document<'a>) {
        // The API server refuses probes on an init container that is no sidecar.
        let is_sidecar = |container: &Path<'_>| doc.get(container.key("restartPolicy")).str() == "Always";
        let sidecars: Vec<_> = doc.items(POD.key("initContainers")).filter(is_sidecar).collect();
        for container in sidecars.into_iter().chain(doc.items(POD.key("containers"))) {
            let name = doc.get(container.key("name")).str();
            for (field, probe) in [
                ("livenessProbe", self.settings.first(|layer| layer.liveness_probes.get(name))),
                ("readinessProbe", self.settings.first(|layer| layer.readiness_probes.get(name))),
                ("startupProbe", self.settings.first(|layer| layer.startup_probes.get(name))),
            ] {
                if let Some(probe) = probe {
                    doc.by(rules::PROBES).set(container.key(field), probe);
                }
            }
        }
    }

    pub(super) fn resources(&self, doc: &mut Document<'a>, container: Path<'a>) {
        let name = doc.get(container.key("name")).str();
        let Some(setting) = self.settings.first(|layer| layer.resources.get(name)) else { return };
        let lists = [("requests", &setting.requests), ("limits", &setting.limits)];
        let preserve = self.settings.first(|layer| layer.preserve_resources) == Some(true);
        doc.by(rules::RESOURCES).within(container.key("resources"), |doc| {
            if preserve && lists.iter().any(|(field, _)| doc.root().get(field).members().next().is_some()) {
                return;
            }
            for (field, list) in lists {
                doc.set(
                    Path::ROOT.key(field),
                    list.as_object().is_some_and(|list| !list.is_empty()).then_some(list),
                );
            }
        });
    }
}

/// Lays `setting` over `own`, which is at `path`, and lists the values of `own` that this changes.
fn merge<'a>(own: &mut Json<'a>, setting: &Json<'a>, path: &str, overwritten: &mut Vec<String>) {
    for (key, value) in setting.members().filter(|(_, value)| value.exists()) {
        let old = own.get(key);
        if old == value {
            continue;
        }
        // A profile's type decides which of its other fields are allowed, so two do not mix.
        if old.is_object() && value.is_object() && !matches!(&**key, "seccompProfile" | "appArmorProfile") {
            merge(own.slot(key.clone()), value, &format!("{path}.{key}"), overwritten);
        } else {
            if old.exists() {
                overwritten.push(format!("{path}.{key}"));
            }
            *own.slot(key.clone()) = value.clone();
        }
    }
}
