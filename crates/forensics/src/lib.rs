#![doc = include_str!("../README.md")]

mod compliance;
mod error;
mod export;
mod filter;
mod flow;
mod moment;
mod page;
mod prune;
mod reading;
mod receipt;
#[cfg(feature = "remote")]
mod remote;
mod replay;
mod text;
mod timeline;
mod trace;
mod when;
mod words;

pub use error::Error;
pub use flow::Flow;
pub use moment::Moment;
pub use prune::{Pruned, prune};
pub use receipt::{Receipt, ReceiptCheck, ReceiptRequest, verify_receipt};
#[cfg(feature = "remote")]
pub use remote::RemoteLog;
pub use replay::{Changed, Difference, Replayed, Replayer, Totals};
pub use text::inert;
pub use timeline::Timeline;
pub use trace::{BundleCheck, verify_bundle};
pub use writgate_audit::{PublicKey, SigningKey};

// For the `writgate` command and the server. These are no part of the promise.
#[doc(hidden)]
pub use self::{
    compliance::{Activity, Compliance, Control, Standing},
    export::{Exporter, Format},
    filter::Filter,
    moment::Narrator,
    page::write_page,
    reading::{Cursor, all_runs},
    text::is_active,
    timeline::Summary,
    trace::{AriTrace, Item, TraceWriter, read_json, read_trace},
    when::{age, instant, now},
};
