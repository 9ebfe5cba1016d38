use crate::Chunk;

pub struct Graph {
    pub chunks: Vec<Chunk>,
    pub requires: Vec<Vec<usize>>,
}

impl Graph {
    /// The states that the one at `index` requires or watches.
    pub fn required_by(&self, index: usize) -> impl Iterator<Item = &Chunk> {
        self.requires[index].iter().map(|on| &self.chunks[*on])
    }

    /// The states that require or watch the one at `index`.
    pub fn requiring(&self, index: usize) -> impl Iterator<Item = &Chunk> {
        self.chunks
            .iter()
            .zip(&self.requires)
            .filter(move |(_, on)| on.contains(&index))
            .map(|(chunk, _)| chunk)
    }
}
