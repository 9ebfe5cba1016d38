//! The order of a run: requisites first, then `order`, then names.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BinaryHeap};

use salar_data::{Error, Result, Value, error};

use super::{Followers, Groups, Node, Nodes};
use crate::{Chunk, Requisite};

/// What `last` and negative orders add to the highest order in use.
const FAR_END: i128 = 1_000_000;

/// Sorts the nodes, and writes each chunk's final `order` into its low data.
pub(super) fn sort(
    chunks: &[Chunk],
    ranks: &[usize],
    nodes: &[Node],
    groups: &Groups,
) -> Result<Vec<usize>> {
    let (declared, settled) = orders(chunks, ranks);

    let mut by_chunk: Vec<_> = (0..nodes.len()).collect();
    by_chunk.sort_by_key(|node| (nodes[*node].chunk, !nodes[*node].trial));
    let needs =
        by_chunk.into_iter().flat_map(|node| nodes[node].needs.iter().map(move |it| (node, it)));
    let each = needs.enumerate().map(|(turn, (node, need))| {
        let order = (!nodes[node].trial).then(|| declared[node]);
        (need.nodes, Follower { node, turn, weight: need.requisite, order })
    });
    let followers = Followers::new(nodes.len(), groups, each);
    let pulls: Vec<_> = followers.of_group.iter().map(|all| pulls(all)).collect();
    let ready = |number: usize| {
        let Node { chunk, trial, .. } = nodes[number];
        let own = self::pulls(&followers.direct[number]);
        let in_groups = followers.groups_of[number].iter().map(|group| &pulls[*group]);
        let urgency = urgency(in_groups.chain([&own])).min(settled[chunk]);
        Reverse(Ready { urgency, order: settled[chunk], chunk: &chunks[chunk], trial, number })
    };

    let mut waiting: Vec<_> = nodes.iter().map(|node| node.needs.len()).collect();
    let mut queue: BinaryHeap<_> =
        (0..nodes.len()).filter(|node| waiting[*node] == 0).map(ready).collect();
    let mut order = Vec::with_capacity(nodes.len());
    let size = |group| groups.members(&Nodes::Group(group)).len();
    let mut members_left: Vec<_> = (0..groups.count()).map(size).collect();
    while let Some(Reverse(next)) = queue.pop() {
        order.push(next.number);
        let completed = followers.groups_of[next.number].iter().filter(|group| {
            members_left[**group] -= 1;
            members_left[**group] == 0
        });
        let of_groups = completed.flat_map(|group| &followers.of_group[*group]);
        for Follower { node, .. } in followers.direct[next.number].iter().chain(of_groups) {
            waiting[*node] -= 1;
            if waiting[*node] == 0 {
                queue.push(ready(*node));
            }
        }
    }
    match waiting.iter().position(|count| *count > 0) {
        Some(stuck) => Err(cycle(chunks, nodes, groups, &waiting, stuck)),
        None => Ok(order),
    }
}

/// A node that waits for another.
struct Follower {
    node: usize,
    /// The place among all followers, in the order in which Salt goes through them.
    turn: usize,
    weight: Requisite,
    /// The declared order, which a trial has none of.
    order: Option<f64>,
}

/// For each requisite, the turns of some followers, each with the lowest order up to there.
type Pulls = BTreeMap<Requisite, Vec<(usize, f64)>>;

fn pulls(followers: &[Follower]) -> Pulls {
    let mut pulls = Pulls::new();
    for (follower, order) in followers.iter().filter_map(|it| Some((it, it.order?))) {
        let turns = pulls.entry(follower.weight).or_default();
        let lowest = turns.last().map_or(order, |(_, lowest)| order.min(*lowest));
        turns.push((follower.turn, lowest));
    }
    pulls
}

/// Returns the order that a state moves up to, for those that wait directly for it. Salt heeds a
/// follower only if its requisite weighs no less than those of the followers before it.
fn urgency<'a>(pulls: impl Iterator<Item = &'a Pulls>) -> f64 {
    let mut all: Vec<_> = pulls.flatten().collect();
    all.sort_by_key(|(weight, _)| Reverse(**weight));
    let (mut lowest, mut first_heavier) = (f64::INFINITY, usize::MAX);
    for same_weight in all.chunk_by(|a, b| a.0 == b.0) {
        let end = first_heavier;
        for (_, turns) in same_weight {
            let heeded = &turns[..turns.partition_point(|(turn, _)| *turn < end)];
            if let (Some((first, _)), Some((_, order))) = (heeded.first(), heeded.last()) {
                (lowest, first_heavier) = (lowest.min(*order), first_heavier.min(*first));
            }
        }
    }
    lowest
}

/// Returns each chunk's order as a number: as declared, and with `names` and negative values worked
/// in.
fn orders(chunks: &[Chunk], ranks: &[usize]) -> (Vec<f64>, Vec<f64>) {
    let given: Vec<_> =
        chunks.iter().map(|chunk| chunk.low.get("order").unwrap_or_default()).collect();
    let raise = |cap, order: i128| if order >= cap { order.saturating_add(100) } else { cap };
    let cap = given.iter().filter_map(Value::as_int).fold(1, raise);
    let end = cap.saturating_add(FAR_END);
    let one = |((chunk, given), rank): ((&Chunk, Value), &usize)| {
        let mut order = match given {
            Value::Int(_) | Value::Float(_) | Value::Bool(_) => given,
            _ if given == "first" => 0.into(),
            _ if given == "last" => end.into(),
            _ => cap.into(),
        };
        let declared = order.as_float().unwrap_or_default();
        if *rank > 0 {
            order = (declared + *rank as f64 / 10_000.0).into();
        }
        order = match order {
            Value::Int(number) if number < 0 => (number + end).into(),
            Value::Float(number) if number < 0.0 => (number + end as f64).into(),
            other => other,
        };
        let settled = order.as_float().unwrap_or_default();
        chunk.low.insert("order", order);
        (declared, settled)
    };
    chunks.iter().zip(given).zip(ranks).map(one).unzip()
}

/// A node that waits for no other, with the keys by which it is sorted.
struct Ready<'a> {
    urgency: f64,
    order: f64,
    chunk: &'a Chunk,
    trial: bool,
    number: usize,
}

impl Ord for Ready<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let label = |Self { chunk, trial, .. }: &Self| {
            (format!("{}{}{}", chunk.state, chunk.name, chunk.function), chunk.tag(), *trial)
        };
        let by_number =
            self.urgency.total_cmp(&other.urgency).then(self.order.total_cmp(&other.order));
        by_number.then_with(|| label(self).cmp(&label(other)))
    }
}

impl PartialOrd for Ready<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ready<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ready<'_> {}

/// Returns the error for a cycle of requisites. Every node that still waits needs another that
/// does, so following them must come full circle.
fn cycle(
    chunks: &[Chunk],
    nodes: &[Node],
    groups: &Groups,
    waiting: &[usize],
    stuck: usize,
) -> Error {
    let (mut path, mut seen_at) = (Vec::new(), vec![None; nodes.len()]);
    let mut node = stuck;
    while seen_at[node].is_none() {
        let stuck = |nodes| groups.members(nodes).iter().find(|it| waiting[**it] > 0);
        let Some((need, next)) =
            nodes[node].needs.iter().find_map(|it| Some((it, stuck(&it.nodes)?)))
        else {
            break;
        };
        seen_at[node] = Some(path.len());
        path.push((&chunks[nodes[node].chunk], need.requisite));
        node = *next;
    }
    let circle = &path[seen_at[node].unwrap_or_default()..];
    let steps: String = circle
        .iter()
        .map(|(chunk, requisite)| format!("`{}` -{}-> ", chunk.id, requisite.name()))
        .collect();
    let error =
        error!("requisites go round in a circle: {steps}`{}`", chunks[nodes[node].chunk].id);
    let places =
        circle.iter().filter_map(|(chunk, requisite)| chunk.argument_location(requisite.name()));
    places.fold(error, |error, location| error.via("continues at", location))
}
