//! The vocabulary of the output side: modes, handles and masks.

mod handle;
mod masked;
mod restore;
mod spot;
mod view;

pub(crate) use handle::{Custody, Expansion};
pub use handle::{Extent, Handle, HandleId, Page, Unit};
pub use masked::{Cut, Masked};
pub use restore::Restored;
pub use view::{Framing, Mode, View};
