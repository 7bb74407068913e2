//! The binary as users run it, without a cluster.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod demo;
mod examples;
mod files;
mod insight;
mod koordinator;
mod links;
mod queries;
mod run;
