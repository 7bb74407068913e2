//! What berthd knows about a cluster: lean records, the indexes that admission reads, and the quota
//! tree with its accounting. No I/O and no async; the time is an argument.
//!
//! ```text
//! text ─> Json ─> Change ─> State { tables, profiles, scalers, pools, quota tree } <─ Mirror::snapshot
//! ```
//!
//! Every figure in a [`State`] is a function of the records it holds and of its clock, never of the
//! order in which they came. Cloning one takes constant time, which is how readers get a consistent
//! snapshot and how proposed objects are laid over the real ones.

mod embedded;
mod health;
mod index;
pub mod json;
mod kind;
mod labels;
mod mirror;
mod object;
mod quantity;
pub mod quota;
pub mod records;
mod resources;
mod schema;
pub mod selector;
mod settings;
mod state;
mod tally;
mod time;

pub use embedded::Embedded;
pub use health::{Health, Phase, StoreHealth, StoreMode};
pub use index::{Pools, Profiles, Scaler, ScalerKind, Scalers};
pub use json::Json;
pub use kind::{Body, Kind, KindSet, Record, Table, Tables};
pub use labels::{LabelSource, StringMap, is_true};
pub use mirror::Mirror;
pub use object::{Change, Entry, Interned, Item, Key, Object};
pub use quantity::{Amount, Format, Quantity, QuantityError};
pub use resources::{ResourceList, ResourceMap, Resources};
pub use selector::Selector;
pub use settings::{Accounting, PoolSettings, Settings};
pub use state::{State, in_namespace};
pub use tally::Tally;
pub use time::Time;

/// A short immutable string that is free to clone: the name of an object, a label or a resource.
pub type Name = smol_str::SmolStr;

/// A hash map whose clones share structure until one of them is written.
type SharedMap<K, V> =
    imbl::GenericHashMap<K, V, foldhash::quality::RandomState, imbl::shared_ptr::DefaultSharedPtr>;
