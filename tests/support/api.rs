//! Objects in and out of the API server.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Http, Reply, eventually_some};

/// One object, as YAML text or as JSON.
pub trait Manifest {
    /// The object as JSON.
    fn json(&self) -> Value;
}

impl Manifest for str {
    fn json(&self) -> Value {
        serde_saphyr::from_str(self).unwrap_or_else(|error| panic!("bad manifest: {error}\n{self}"))
    }
}

impl Manifest for String {
    fn json(&self) -> Value {
        self.as_str().json()
    }
}

impl Manifest for Value {
    fn json(&self) -> Value {
        self.clone()
    }
}

impl<M: Manifest + ?Sized> Manifest for &M {
    fn json(&self) -> Value {
        (**self).json()
    }
}

/// A client of the API server.
///
/// An object is addressed by any manifest with its `apiVersion`, `kind`, name and namespace (`default` if
/// it has none), such as the one that `create` returned.
#[derive(Clone)]
pub struct Api {
    http: Http,
    /// Discovery's entry for each `apiVersion` and `kind`.
    resources: Arc<Mutex<HashMap<(String, String), Value>>>,
}

impl Api {
    pub(super) fn new(http: Http) -> Self {
        Self { http, resources: Arc::default() }
    }

    /// The client underneath, for requests by path.
    pub fn http(&self) -> &Http {
        &self.http
    }

    /// Creates an object.
    pub fn create(&self, object: impl Manifest) -> Reply {
        let object = object.json();
        self.http.post(&self.collection(&object), &object)
    }

    /// Creates an object as a dry run.
    pub fn dry_run(&self, object: impl Manifest) -> Reply {
        let object = object.json();
        self.http.post(&format!("{}?dryRun=All", self.collection(&object)), &object)
    }

    /// Creates a Namespace, which must succeed.
    #[track_caller]
    pub fn create_namespace(&self, name: &str, labels: Value) -> Value {
        let metadata = json!({"name": name, "labels": labels});
        self.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).ok()
    }

    /// Makes these RBAC rules the rights of [`super::LIMITED_USER`], and waits until they are.
    pub fn grant_limited_user(&self, mut rules: Value) {
        // A right that only this version of the role has shows when it takes effect.
        let marker = format!("/granted-{}", fastrand::u64(..));
        rules.as_array_mut().unwrap().push(json!({"nonResourceURLs": [marker], "verbs": ["get"]}));
        let (version, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": "limited"}));
        self.apply(
            json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
        )
        .ok();
        self.apply(json!({
            "apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
            "roleRef": {"kind": "ClusterRole", "name": "limited"}, "subjects": [{"kind": "User", "name": super::LIMITED_USER}],
        }))
        .ok();
        let limited = self.http().clone().with_token(super::LIMITED_USER);
        super::eventually("the role to take effect", || limited.get(&marker).status == 404);
    }

    /// Creates or updates an object by server-side apply.
    pub fn apply(&self, object: impl Manifest) -> Reply {
        let object = object.json();
        let path = format!("{}?fieldManager=tests&force=true", self.path(&object));
        self.http.send("PATCH", &path, "application/apply-patch+yaml", &object.to_string())
    }

    /// Replaces an object.
    pub fn replace(&self, object: impl Manifest) -> Reply {
        let object = object.json();
        self.http.send("PUT", &self.path(&object), "application/json", &object.to_string())
    }

    /// Changes an object by a JSON merge patch.
    pub fn patch(&self, object: impl Manifest, patch: impl Manifest) -> Reply {
        self.merge(&self.path(object), &patch.json())
    }

    /// Changes an object's `status` subresource by a JSON merge patch of the whole object.
    pub fn patch_status(&self, object: impl Manifest, patch: impl Manifest) -> Reply {
        self.merge(&format!("{}/status", self.path(object)), &patch.json())
    }

    /// Reads an object.
    pub fn get(&self, object: impl Manifest) -> Reply {
        self.http.get(&self.path(object))
    }

    /// Deletes an object without a grace period, since no kubelet would end it.
    pub fn delete(&self, object: impl Manifest) -> Reply {
        self.http.send("DELETE", &self.path(object), "application/json", r#"{"gracePeriodSeconds":0}"#)
    }

    /// An object's URL path.
    pub fn path(&self, object: impl Manifest) -> String {
        let object = object.json();
        let name = object["metadata"]["name"].as_str().expect("the manifest needs metadata.name");
        format!("{}/{name}", self.collection(&object))
    }

    /// The URL path of the collection that an object belongs to.
    pub fn collection(&self, object: &Value) -> String {
        let version = object["apiVersion"].as_str().expect("the manifest needs apiVersion");
        let resource = self.resource(version, object["kind"].as_str().expect("the manifest needs kind"));
        let (root, plural) = (root(version), resource["name"].as_str().unwrap());
        if resource["namespaced"] == true {
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
            format!("{root}/namespaces/{namespace}/{plural}")
        } else {
            format!("{root}/{plural}")
        }
    }

    fn merge(&self, path: &str, patch: &Value) -> Reply {
        self.http.send("PATCH", path, "application/merge-patch+json", &patch.to_string())
    }

    /// Waits, because a kind enters discovery a moment after its definition is created.
    pub(super) fn resource(&self, version: &str, kind: &str) -> Value {
        let discover = || {
            let discovery = self.http.get(&root(version)).body;
            let is_main = |resource: &&Value| !resource["name"].as_str().unwrap().contains('/');
            discovery["resources"].as_array()?.iter().filter(is_main).find(|r| r["kind"] == kind).cloned()
        };
        let mut resources = self.resources.lock();
        let entry = resources.entry((version.to_owned(), kind.to_owned()));
        entry.or_insert_with(|| eventually_some(&format!("{version} {kind} to be served"), discover)).clone()
    }
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}
