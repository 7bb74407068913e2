apiVersion: v2
name: berthd
description: Admission webhooks and quota accounting from a local mirror of the cluster
type: application
version: 0.1.0
appVersion: 0.1.0
# The webhooks' matchConditions are stable from here on.
kubeVersion: ">=1.30.0-0"
keywords: [admission, webhook, quota, scheduling]
