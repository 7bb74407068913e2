//! Admission policies as pure functions.
