//! The `ciScheduling` section of the configuration. The defaults are those of OpenShift's CI farm; where a
//! setting is an `Option`, null turns its rule off.

use std::collections::BTreeMap;

use berthd_model::selector::{is_label_key, is_label_value};
use berthd_model::{Json, StringMap};
use k8s_openapi::api::core::v1::Container;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Pattern, Patterns, special_resources};
use crate::{ConfigError, verbatim};

/// The policy's settings.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub shadow: Option<bool>,
    #[serde(deserialize_with = "crate::config::null_is_default")]
    pub webhook: crate::webhook::Settings,
    /// The label that gives pods and nodes their class.
    pub class_label: String,
    pub namespace_label: Option<String>,
    pub runtime_class_prefix: Option<String>,
    /// The first that matches wins.
    pub classes: Vec<Class>,
    pub shrink_test_cpu: f64,
    pub shrink_build_cpu: f64,
    pub safe_to_evict: Option<SafeToEvict>,
    pub spot: Option<Spot>,
    pub avoid_node: Option<AvoidNode>,
    pub disable_node_scale_down: bool,
    /// A `Container`, as written.
    pub init_container: Option<Value>,
}

/// Which pods belong to a class. Several of these may name the same one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Class {
    pub name: String,
    pub namespaces: Patterns,
    #[serde(default = "Patterns::anything")]
    pub names: Patterns,
    #[serde(default)]
    pub labels: BTreeMap<String, Pattern>,
    #[serde(default)]
    pub allow_special_resources: bool,
    #[serde(default)]
    pub shrink: Shrink,
    #[serde(default)]
    pub prefer_spot: bool,
}

/// Which factor a class's CPU requests are multiplied by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Shrink {
    #[default]
    None,
    Test,
    Build,
}

/// The pods that never hold up a node's removal: those that match either list.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SafeToEvict {
    pub namespaces: Patterns,
    pub names: Patterns,
}

/// How spot nodes are known, and how strongly they are preferred.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spot {
    pub label: String,
    pub value: String,
    pub weight: i64,
}

/// Which nodes may be left to drain.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AvoidNode {
    pub min_age_seconds: i64,
    pub keep_key: String,
    pub require_annotations: StringMap,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: false,
            shadow: None,
            webhook: Default::default(),
            class_label: "ci-workload".into(),
            namespace_label: Some("ci-workload-namespace".into()),
            runtime_class_prefix: Some("ci-scheduler-runtime-".into()),
            classes: default_classes(),
            shrink_test_cpu: 1.0,
            shrink_build_cpu: 1.0,
            safe_to_evict: Some(SafeToEvict::default()),
            spot: Some(Spot::default()),
            avoid_node: Some(AvoidNode::default()),
            disable_node_scale_down: false,
            init_container: Some(json!({
                "name": "ci-scheduling-dns-wait",
                "image": "registry.access.redhat.com/ubi8",
                "command": ["/bin/sh", "-c", WAIT_FOR_DNS],
                "resources": {"requests": {"cpu": "100m", "memory": "200Mi"}},
            })),
        }
    }
}

const WAIT_FOR_DNS: &str = r#"deadline=$(($(date +%s) + 120))
while [ "$(date +%s)" -lt "$deadline" ]; do
  curl -s -m 5 -o /dev/null http://static.redhat.com/test/rhel-networkmanager.txt && break
  sleep 1
done
exit 0
"#;

fn default_classes() -> Vec<Class> {
    let class = |name: &str, shrink| Class {
        name: name.into(),
        namespaces: Patterns::of(&["ci-op-*", "ci-ln-*"]),
        names: Patterns::anything(),
        labels: BTreeMap::new(),
        allow_special_resources: false,
        shrink,
        prefer_spot: false,
    };
    let labelled = |key: &str| BTreeMap::from([(key.into(), "*".into())]);
    let long_running = Patterns::of(&[
        "release-images-*",
        "release-analysis-aggregator-*",
        "e2e-aws-upgrade*",
        "rpm-repo*",
        "osde2e-stage*",
        "e2e-aws-cnv*",
        "*ovn-upgrade-ipi*",
        "*ovn-upgrade-ovn*",
        "*ovn-upgrade-openshift-e2e-test*",
    ]);
    vec![
        Class {
            namespaces: Patterns::of(&["ci"]),
            labels: labelled("created-by-prow"),
            allow_special_resources: true,
            ..class("prowjobs", Shrink::Build)
        },
        Class {
            labels: labelled("openshift.io/build.name"),
            prefer_spot: true,
            ..class("builds", Shrink::Build)
        },
        Class { names: long_running, ..class("longtests", Shrink::Build) },
        class("tests", Shrink::Test),
    ]
}

impl Default for SafeToEvict {
    fn default() -> Self {
        Self {
            namespaces: Patterns::of(&["openshift-*", "rh-corp-logging", "ocp", "cert-manager"]),
            names: Patterns::of(&["*-catalog-*"]),
        }
    }
}

impl Default for Spot {
    fn default() -> Self {
        Self { label: "spotinst.io/node-lifecycle".into(), value: "spot".into(), weight: 100 }
    }
}

impl Default for AvoidNode {
    fn default() -> Self {
        Self {
            min_age_seconds: 900,
            keep_key: "ci-scheduling.ci.openshift.io/keep-node".into(),
            require_annotations: [("machineconfiguration.openshift.io/state", "done")].into_iter().collect(),
        }
    }
}

impl Settings {
    pub(super) fn check_keys(&self) -> Result<(), ConfigError> {
        let label_key = |key, label: &str| {
            ConfigError::unless(is_label_key(label), key, format_args!("{label:?} is not a valid label key"))
        };
        label_key("classLabel", &self.class_label)?;
        if let Some(label) = &self.namespace_label {
            label_key("namespaceLabel", label)?;
            ConfigError::unless(*label != self.class_label, "namespaceLabel", "must differ from classLabel")?;
        }
        for (key, factor) in
            [("shrinkTestCpu", self.shrink_test_cpu), ("shrinkBuildCpu", self.shrink_build_cpu)]
        {
            ConfigError::unless(factor > 0.0, key, format_args!("must be above 0, and is {factor}"))?;
        }
        if let Some(Spot { label, value, weight }) = &self.spot {
            label_key("spot.label", label)?;
            let reason = format_args!("{value:?} is not a valid label value");
            ConfigError::unless(is_label_value(value), "spot.value", reason)?;
            let reason = format_args!("must be from 1 to 100, and is {weight}");
            ConfigError::unless((1..=100).contains(weight), "spot.weight", reason)?;
        }
        if let Some(avoid) = &self.avoid_node {
            ConfigError::unless(
                avoid.min_age_seconds >= 0,
                "avoidNode.minAgeSeconds",
                "must not be negative",
            )?;
        }
        self.classes.iter().enumerate().try_for_each(|(index, class)| self.check_class(index, class))?;
        self.init_container.iter().try_for_each(check_init_container)
    }

    fn check_class(&self, index: usize, Class { name, labels, .. }: &Class) -> Result<(), ConfigError> {
        ConfigError::unless(
            !name.is_empty() && is_label_value(name),
            format_args!("classes[{index}].name"),
            format_args!("must be a non-empty label value, and is {name:?}"),
        )?;
        [&self.class_label].into_iter().chain(&self.namespace_label).try_for_each(|ours| {
            ConfigError::unless(
                !labels.contains_key(ours),
                format_args!("classes[{index}].labels"),
                format_args!(
                    "must not name {ours:?}: the policy sets it, so a second pass could pick another class"
                ),
            )
        })
    }
}

fn check_init_container(container: &Value) -> Result<(), ConfigError> {
    verbatim::check::<Container>("initContainer", container)?;
    let json = Json::from(container);
    for field in ["name", "image"] {
        ConfigError::unless(
            !json.get(field).str().is_empty(),
            format_args!("initContainer.{field}"),
            "is required",
        )?;
    }
    let resources = &container["resources"];
    verbatim::check_resources("initContainer.resources", &resources["requests"], &resources["limits"])?;
    special_resources(&json).next().map_or(Ok(()), |resource| {
        Err(ConfigError {
            key: format!("initContainer.resources.requests.{resource}"),
            reason: "is a special resource, which would take every pod out of its class on a second pass"
                .into(),
        })
    })
}
