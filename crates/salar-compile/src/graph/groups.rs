//! Sets of nodes. Many states may need the same many states, so each set is kept once.

/// The nodes that one reference stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Nodes {
    One(usize),
    /// Several nodes, by their number among the [`Groups`].
    Group(usize),
}

/// The sets of nodes that references stand for, each in rising order.
#[derive(Default)]
pub struct Groups(Vec<Vec<usize>>);

impl Groups {
    /// Adds a set, unless it is empty.
    pub(super) fn add(&mut self, mut members: Vec<usize>) -> Option<Nodes> {
        members.sort_unstable();
        members.dedup();
        match members[..] {
            [] => None,
            [only] => Some(Nodes::One(only)),
            _ => {
                self.0.push(members);
                Some(Nodes::Group(self.0.len() - 1))
            }
        }
    }

    /// Returns how many groups there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns the nodes of a set, in rising order.
    pub fn members<'a>(&'a self, nodes: &'a Nodes) -> &'a [usize] {
        match nodes {
            Nodes::One(node) => std::slice::from_ref(node),
            Nodes::Group(group) => &self.0[*group],
        }
    }
}

/// For each node, the things that follow it, by itself or as a member of a group.
pub struct Followers<T> {
    pub(super) direct: Vec<Vec<T>>,
    pub(super) of_group: Vec<Vec<T>>,
    /// The groups that each node is in, as far as they have followers.
    pub(super) groups_of: Vec<Vec<usize>>,
}

impl<T> Followers<T> {
    /// Gathers followers, each with what it follows, in a graph of `count` nodes.
    pub fn new(count: usize, groups: &Groups, all: impl Iterator<Item = (Nodes, T)>) -> Self {
        let lists = |count| std::iter::repeat_with(Vec::new).take(count).collect();
        let (mut direct, mut of_group): (Vec<_>, Vec<_>) = (lists(count), lists(groups.count()));
        for (nodes, follower) in all {
            match nodes {
                Nodes::One(node) => direct[node].push(follower),
                Nodes::Group(group) => of_group[group].push(follower),
            }
        }
        let mut groups_of = vec![Vec::new(); count];
        for (group, members) in
            groups.0.iter().enumerate().filter(|(it, _)| !of_group[*it].is_empty())
        {
            members.iter().for_each(|member| groups_of[*member].push(group));
        }
        Self { direct, of_group, groups_of }
    }

    /// Returns the followers of a node. One that follows it in several ways comes several times.
    pub fn of(&self, node: usize) -> impl Iterator<Item = &T> {
        let in_groups = self.groups_of[node].iter().flat_map(|group| &self.of_group[*group]);
        self.direct[node].iter().chain(in_groups)
    }
}
