//! The files in `examples/` and the pages in `docs/policies/` say what berthd does.

use std::fs::read_to_string;

use berthd_policy::Policy;
use serde_json::Value;

use crate::run::{Scratch, creation, project, yaml};
use crate::support::patched;

/// `ciScheduling` has `ci-scheduling`.
fn file_name(policy: Policy) -> String {
    policy
        .name()
        .chars()
        .flat_map(|c| c.is_uppercase().then_some('-').into_iter().chain(c.to_lowercase()))
        .collect()
}

#[test]
fn each_example_is_admitted_as_its_files_say() {
    for policy in Policy::ALL {
        let path = |name: &str| project(&format!("examples/{}/{name}", file_name(policy)));
        let (state, config) = (path("state.yaml"), path("config.yaml"));
        let object = yaml(&read_to_string(path("before.yaml")).unwrap());
        let args = ["review", "--state", state.to_str().unwrap(), "--config", config.to_str().unwrap()];
        let output = Scratch::new().pipe(&creation(&object).to_string(), &args);
        let answer: Value =
            serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{policy}: {output:?}"));
        let response = &answer["response"];
        if let Some(denial) = response["status"]["message"].as_str() {
            assert_eq!(denial, read_to_string(path("denied.txt")).unwrap_or_default().trim_end(), "{policy}");
        } else {
            assert_eq!(
                patched(object, &answer),
                yaml(&read_to_string(path("after.yaml")).unwrap()),
                "{policy}"
            );
        }
    }
}

#[test]
fn every_rule_is_on_its_policys_page() {
    for policy in Policy::ALL {
        let page = read_to_string(project(&format!("docs/policies/{}.md", file_name(policy)))).unwrap();
        let missing: Vec<_> =
            policy.rules().iter().filter(|rule| !page.contains(&format!("`{rule}`"))).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
