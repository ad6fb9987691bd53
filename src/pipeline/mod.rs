//! Order, threads and memory: jobs go in, run as many at once as the limit allows, and leave in order.
//!
//! It knows no format and no model.

mod budget;
mod ordered;
mod work_queue;
mod workers;

pub(crate) use budget::{least_memory, over_limit};
pub(crate) use ordered::{Pipeline, PollFn, Resources};
