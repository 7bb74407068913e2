//! The HTTP interfaces: admission webhooks and queries.
