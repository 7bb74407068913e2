//! Records of cluster objects, their indexes and the quota accounting.
