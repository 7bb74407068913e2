//! The durable copy of the mirror.
