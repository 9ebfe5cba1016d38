//! The order of a run: requisites first, then `order`, then names.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use salar_data::{Error, Result, Value, error};

use super::Node;
use crate::{Chunk, Requisite};

/// What `last` and negative orders add to the highest order in use.
const FAR_END: i128 = 1_000_000;

/// Sorts the nodes, and writes each chunk's final `order` into its low data.
pub(super) fn sort(chunks: &[Chunk], ranks: &[usize], nodes: &[Node]) -> Result<Vec<usize>> {
    let (declared, settled) = orders(chunks, ranks);
    let mut followers = vec![Vec::new(); nodes.len()];
    let mut by_chunk: Vec<_> = (0..nodes.len()).collect();
    by_chunk.sort_by_key(|node| (nodes[*node].chunk, !nodes[*node].trial));
    for node in by_chunk {
        nodes[node].needs.iter().for_each(|need| followers[need.node].push((node, need.requisite)));
    }
    let ready = |number: usize| {
        let Node { chunk, trial, .. } = nodes[number];
        // A state moves up to the place of those that wait directly for it. Salt heeds a
        // follower only if its requisite weighs no less than those of the followers before it.
        let (mut urgency, mut weight) = (settled[chunk], Requisite::Onfail);
        for (follower, requisite) in
            followers[number].iter().filter(|(follower, _)| !nodes[*follower].trial)
        {
            if *requisite >= weight {
                weight = *requisite;
                urgency = urgency.min(declared[*follower]);
            }
        }
        Reverse(Ready { urgency, order: settled[chunk], chunk: &chunks[chunk], trial, number })
    };

    let mut waiting: Vec<_> = nodes.iter().map(|node| node.needs.len()).collect();
    let mut queue: BinaryHeap<_> =
        (0..nodes.len()).filter(|node| waiting[*node] == 0).map(ready).collect();
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(Reverse(next)) = queue.pop() {
        order.push(next.number);
        for (follower, _) in &followers[next.number] {
            waiting[*follower] -= 1;
            if waiting[*follower] == 0 {
                queue.push(ready(*follower));
            }
        }
    }
    match waiting.iter().position(|count| *count > 0) {
        Some(stuck) => Err(cycle(chunks, nodes, &waiting, stuck)),
        None => Ok(order),
    }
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
fn cycle(chunks: &[Chunk], nodes: &[Node], waiting: &[usize], stuck: usize) -> Error {
    let (mut path, mut seen_at) = (Vec::new(), vec![None; nodes.len()]);
    let mut node = stuck;
    while seen_at[node].is_none() {
        let Some(need) = nodes[node].needs.iter().find(|need| waiting[need.node] > 0) else {
            break;
        };
        seen_at[node] = Some(path.len());
        path.push((&chunks[nodes[node].chunk], need.requisite));
        node = need.node;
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
