# berthd's configuration. A change takes effect within a second or so; one that is refused leaves the old
# configuration in force, and `berthd status` says why. These values are the defaults.

colocation:
  enabled: true
  # Only count and log what the policy would do. Every policy has this setting.
  #shadow: true

quota:
  enabled: true
  guaranteeUsage: false

highAvailability:
  enabled: true

hostedControlPlane:
  enabled: true

ciScheduling:
  enabled: false

# For how long admission trusts its copy of a cluster that it cannot reach.
maxStaleness: 5m
