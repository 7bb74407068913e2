//! Configuration that `highAvailability`, `hostedControlPlane` and `ciScheduling` refuse.

use berthd_policy::Config;

/// `settings` is one line of YAML under the dotted key `section`.
fn check(section: &str, settings: &str) -> Result<(), String> {
    let text =
        section.rsplit('.').fold(format!("{{{settings}}}"), |inner, key| format!("{{{key}: {inner}}}"));
    let config: Config = serde_saphyr::from_str(&text).map_err(|error| error.to_string())?;
    config.check().map_err(|error| error.to_string())
}

/// Each line of `table` is `settings => the start of the error`.
#[track_caller]
fn assert_refused(section: &str, table: &str) {
    for (settings, expected) in table.trim().lines().map(|line| line.trim().split_once(" => ").unwrap()) {
        let error = check(section, settings).expect_err(settings);
        assert!(error.starts_with(&format!("{section}.{expected}")), "{settings}\n{error}");
    }
}

#[test]
fn negative_toleration_seconds_are_refused() {
    assert_refused(
        "highAvailability",
        "defaultNotReadyTolerationSeconds: -1 => defaultNotReadyTolerationSeconds: must not be negative
         defaultUnreachableTolerationSeconds: -1 => defaultUnreachableTolerationSeconds: must not be negative",
    );
}

#[test]
fn workload_settings_that_the_api_server_would_refuse_or_drop_are_refused() {
    let table = r#"
        replicas: -1 => replicas: must be from 0 to 2147483647
        replicas: 2147483648 => replicas: must be from 0 to 2147483647
        priorityClass: High => priorityClass: is not a valid
        additionalLabels: {team: a b} => additionalLabels.team: is not a valid label
        additionalAnnotations: {a b: c} => additionalAnnotations.a b: is not a valid annotation key
        resources: {main: {requests: {cpu: lots}}} => resources.main.requests.cpu: expected a quantity
        resources: {main: {requests: [1]}} => resources.main.requests: expected an object
        resources: {main: {limits: {cpu: -1}}} => resources.main.limits.cpu: must not be negative
        resources: {main: {requests: {cpu: 2}, limits: {cpu: 1}}} => resources.main.requests.cpu: 2 is above the limit of 1
        securityContexts: {main: {readOnlyRootFileSystem: true}} => securityContexts.main: unknown field "readOnlyRootFileSystem"; did you mean "readOnlyRootFilesystem"?
        securityContexts: {main: {capabilities: {dorp: [ALL]}}} => securityContexts.main.capabilities: unknown field "dorp"
        livenessProbes: {main: {periodSeconds: soon}} => livenessProbes.main.periodSeconds: invalid type
        readinessProbes: {main: {httpGet: {port: 80, httpHeaders: [{nmae: a}]}}} => readinessProbes.main.httpGet.httpHeaders[0]: unknown field "nmae"
        startupProbes: {main: 5} => startupProbes.main: invalid type
    "#;
    assert_refused("hostedControlPlane.defaults", table);
    assert_refused("hostedControlPlane.workloads.api", table);
}

#[test]
fn ci_settings_that_make_no_sense_are_refused() {
    assert_refused(
        "ciScheduling",
        r#"
        shrinkTestCpu: 0 => shrinkTestCpu: must be above 0
        shrinkBuildCpu: -0.5 => shrinkBuildCpu: must be above 0
        spot: {weight: 0} => spot.weight: must be from 1 to 100
        spot: {weight: 101} => spot.weight: must be from 1 to 100
        spot: {label: ''} => spot.label: "" is not a valid label key
        spot: {value: a b} => spot.value: "a b" is not a valid label value
        avoidNode: {minAgeSeconds: -1} => avoidNode.minAgeSeconds: must not be negative
        classLabel: a b => classLabel: "a b" is not a valid label key
        namespaceLabel: ci-workload => namespaceLabel: must differ from classLabel
        classes: [{name: '', namespaces: []}] => classes[0].name: must be a non-empty label value
        classes: [{name: a, namespaces: []}, {name: a/b, namespaces: []}] => classes[1].name: must be
        classes: [{name: a, namespaces: [], labels: {ci-workload: a}}] => classes[0].labels: must not name "ci-workload"
        classes: [{name: a, namespaces: [], labels: {ci-workload-namespace: a}}] => classes[0].labels: must not name
        initContainer: {image: wait} => initContainer.name: is required
        initContainer: {name: wait} => initContainer.image: is required
        initContainer: {name: a, image: b, comand: [c]} => initContainer: unknown field "comand"; did you mean "command"?
        initContainer: {name: a, image: b, resources: {requests: {cpu: x}}} => initContainer.resources.requests.cpu: expected
        initContainer: {name: a, image: b, resources: {requests: {a.com/gpu: 0}}} => initContainer.resources.requests.a.com/gpu: is a special
        "#,
    );
}

#[test]
fn an_unknown_key_is_refused_at_every_level() {
    for section in [
        "highAvailability",
        "hostedControlPlane",
        "hostedControlPlane.defaults",
        "hostedControlPlane.workloads.api.resources.main",
        "ciScheduling",
        "ciScheduling.spot",
        "ciScheduling.safeToEvict",
        "ciScheduling.avoidNode",
    ] {
        assert!(check(section, "surprise: 1").unwrap_err().contains("unknown field `surprise`"), "{section}");
    }
}

#[test]
fn fields_of_a_later_kubernetes_and_unquoted_quantities_are_accepted() {
    let container =
        "name: a, image: b, restartPolicyRules: [{action: Restart}], resources: {requests: {cpu: 0.5}}";
    assert_eq!(check("ciScheduling.initContainer", container), Ok(()));
    assert_eq!(check("hostedControlPlane.defaults.livenessProbes.main", "quic: {port: 443}"), Ok(()));
    assert_eq!(check("hostedControlPlane.defaults.resources.main", "limits: {cpu: 2}"), Ok(()));
}
