//! Tables in text files, read and written in parallel. The caller says what the columns mean.

mod columns;
mod format;
mod ids;
mod records;
mod source;

pub use columns::{Layout, Table, parse_number, unguarded};
pub use format::Names;
pub use ids::{Ids, Texts, order_ids};
pub use records::{Comments, Dialect, Row};
pub use source::Source;
