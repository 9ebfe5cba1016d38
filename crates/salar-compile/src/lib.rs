//! From text to a graph: top files, pillar, `include`, `extend`, requisites and order.

mod chunk;
mod graph;
mod keywords;

pub use chunk::Chunk;
pub use graph::Graph;
pub use keywords::keywords;
