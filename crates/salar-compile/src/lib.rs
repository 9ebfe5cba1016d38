//! From text to a graph: top files, pillar, `include`, `extend`, requisites and order.
//!
//! Nothing here touches the system: files come rendered, through [`Tree`].

mod chunk;
mod graph;
mod high;
mod includers;
mod keywords;
mod pillar;
mod problems;
mod site;
mod top;
mod tree;

pub use chunk::{Chunk, Hindrance};
pub use graph::{Followers, Graph, Groups, Listener, Need, Node, Nodes, Rules, Unheard};
pub use high::{High, RenderAhead};
pub use keywords::{Requisite, is_keyword, keywords};
pub use pillar::compile_pillar;
pub use problems::Problems;
pub use top::{Matches, match_pillar, match_states};
pub use tree::{Sls, SlsName, Tree, sls_names};
