//! The model's behaviour, mostly as seeded comparisons with a naive computation on the objects themselves.

mod accounting;
mod deep_trees;
mod indexes;
mod json;
mod node_load;
mod quantities;
mod records;
mod selectors;
mod support;
