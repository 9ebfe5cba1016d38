//! From text to a graph: top files, pillar, `include`, `extend`, requisites and order.
//!
//! Nothing here touches the system: files come rendered, through [`Tree`].

mod chunk;
mod graph;
mod high;
mod keywords;
mod pillar;
mod problems;
mod site;
mod top;
mod tree;

pub use chunk::{Chunk, Hindrance};
pub use graph::{Graph, Listener, Need, Node, Rules, Unheard};
pub use high::High;
pub use keywords::{Requisite, is_keyword, keywords};
pub use pillar::compile_pillar;
pub use problems::Problems;
pub use top::{Matches, match_pillar, match_states};
pub use tree::{Tree, sls_names};
