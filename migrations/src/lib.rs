//! The store's format versions and the steps between them.
