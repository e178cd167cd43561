//! Rows outside the server. `input` reads files, `columns` and `entry` turn the rows of a file or a query into
//! writes that fit a `definition`, and `sorter` joins what does not fit in memory.

pub mod columns;
pub mod definition;
pub mod entry;
pub mod headings;
pub mod input;
pub mod sorter;
