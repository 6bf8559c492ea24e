//! Loops among stored dependencies, by the edges that engines follow when they destroy.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use petgraph::adj::UnweightedList;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::visit::{DfsPostOrder, EdgeRef, IntoEdgeReferences, IntoNeighbors, VisitMap};

use super::dependencies::{members, of_all};
use crate::address::{InstanceAddress, Key};
use crate::state::{Dependency, Format, ObjectId, Referent, Resource, ResourceId, Spelling, State};

/// How many edges the search for a shorter loop may follow in one tangle.
const SEARCH_BUDGET: usize = 200_000;

pub struct Cycle {
    /// One shortest loop: each step depends on the next, and the last on the first.
    pub steps: Vec<Step>,
    /// How many resources can reach each other.
    pub entangled: usize,
}

pub struct Step {
    /// A resource in v4, where edges reach every instance; an instance in v3.
    pub address: InstanceAddress,
    pub object: ObjectId,
}

pub struct Loops {
    /// The v4 resources that depend on themselves.
    pub self_edges: Vec<ResourceId>,
    pub cycles: Vec<Cycle>,
}

/// A node is a resource or instance, by its first object. The others are hubs, which stand for
/// "every instance of a block" and keep the number of edges linear.
struct Graph {
    objects: Vec<Option<ObjectId>>,
    edges: UnweightedList<Node>,
}

type Node = u32;

impl Graph {
    fn with_nodes(objects: Vec<Option<ObjectId>>) -> Self {
        let mut edges = UnweightedList::with_capacity(objects.len());
        for _ in &objects {
            edges.add_node();
        }
        Self { objects, edges }
    }

    fn add_edge(&mut self, from: Node, to: Node) {
        self.edges.add_edge(from, to, ());
    }

    fn object(&self, node: Node) -> Option<ObjectId> {
        self.objects[node as usize]
    }

    /// Without a loop, a depth-first search finishes each node after all that it points to.
    fn has_loop(&self) -> bool {
        let (mut search, edges) = (DfsPostOrder::empty(&self.edges), &self.edges);
        edges.node_indices().any(|start| {
            search.move_to(start);
            while let Some(node) = search.next(edges) {
                if edges.neighbors(node).any(|next| !search.finished.is_visited(&next)) {
                    return true;
                }
            }
            false
        })
    }

    /// The sets of nodes that can all reach each other.
    fn tangles(&self) -> impl Iterator<Item = Vec<Node>> {
        let edges = self.edges.edge_references().map(|edge| (edge.source(), edge.target()));
        // Unlike Tarjan's, this algorithm of petgraph's does not recurse.
        let components =
            if self.has_loop() { kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)) } else { Vec::new() };
        let tangles = components.into_iter().filter(|component| component.len() > 1);
        tangles.map(|component| component.into_iter().map(|node| node.index() as Node).collect())
    }
}

pub fn find(state: &State<'_>) -> Loops {
    let mut self_edges = Vec::new();
    let graph = if state.format == Format::V3 {
        instance_graph(state)
    } else {
        resource_graph(state, &mut self_edges)
    };
    let step = |node: Node| {
        let object = graph.object(node)?;
        let key = if state.format == Format::V3 { state.key(object) } else { Key::None };
        Some(Step { address: state.resource_address(object).instance(key), object })
    };
    let cycles = graph.tangles().filter_map(|mut component| {
        // In address order, so that the answer does not depend on the order of the records.
        component.sort_by_cached_key(|node| step(*node).map(|step| step.address));
        let steps: Vec<_> = shortest_loop(&graph, &component)?.into_iter().filter_map(step).collect();
        Some(Cycle {
            steps,
            entangled: component.iter().filter(|node| graph.object(**node).is_some()).count(),
        })
    });
    Loops { self_edges, cycles: cycles.collect() }
}

fn live<'s>(state: &'s State<'_>, objects: &'s [ObjectId]) -> impl Iterator<Item = ObjectId> + Clone {
    objects.iter().copied().filter(|object| state[*object].is_current() && state.is_managed(*object))
}

fn resource_graph(state: &State<'_>, self_edges: &mut Vec<ResourceId>) -> Graph {
    let names = &state.names;
    let node = |resource: ResourceId| resource.index() as Node;
    let first =
        |resource| state.instances(resource).first().copied().filter(|first| state.is_managed(*first));
    let mut graph = Graph::with_nodes(names.resource_ids().map(first).collect());
    // Looked up once for each edge, so it is kept small.
    let target = |dependency: &Dependency<'_>| match (dependency.referent, dependency.spelling) {
        (Referent::Resource(block), Spelling::Absolute) => Some(block),
        _ => None,
    };
    let targets: Vec<_> = names.dependencies().map(target).collect();
    // A block in a keyed module has no objects of its own, so its node is free to be the hub.
    for (resource, _) in state.resources().filter(|(resource, _)| names.block(*resource) != *resource) {
        graph.add_edge(node(names.block(resource)), node(resource));
    }
    for (resource, objects) in state.resources() {
        let (own, block) = (names[resource].module, names.block(resource));
        for target in of_all(state, live(state, objects)).filter_map(|dependency| targets[dependency.index()])
        {
            // Engines skip edges between different instances of one module.
            let in_own_module = block != resource && names[target].module == names[block].module;
            let reached = if in_own_module {
                names.find(Resource { module: own, ..names[target] })
            } else {
                Some(target)
            };
            match reached {
                Some(target) if target == resource => self_edges.push(resource),
                Some(target) => graph.add_edge(node(resource), node(target)),
                None => {}
            }
        }
    }
    self_edges.dedup();
    graph
}

fn instance_graph(state: &State<'_>) -> Graph {
    let node = |object: ObjectId| object.position() as Node - 1;
    let hub = |resource: ResourceId| (state.objects.len() + resource.index()) as Node;
    let mut graph = Graph::with_nodes(
        state.object_ids().map(Some).chain(state.names.resource_ids().map(|_| None)).collect(),
    );
    let member = |block, index| members(state, block, index).first().copied().map(node);
    let target = |dependency: &Dependency<'_>| match dependency.referent {
        Referent::Splat(block) => Some(hub(block)),
        // A reference to index 0 is stored without it.
        Referent::Resource(block) => member(block, 0),
        Referent::Member(block, index) => member(block, index),
        _ => None,
    };
    let targets: Vec<_> = state.names.dependencies().map(target).collect();
    for (resource, objects) in state.resources() {
        for object in live(state, objects) {
            graph.add_edge(hub(resource), node(object));
            for dependency in state.dependencies(object) {
                let target = targets[dependency.index()];
                if let Some(target) = target.filter(|target| ![node(object), hub(resource)].contains(target))
                {
                    graph.add_edge(node(object), target);
                }
            }
        }
    }
    graph
}

/// A breadth-first search from each member in turn, for as long as the budget lasts.
fn shortest_loop(graph: &Graph, component: &[Node]) -> Option<Vec<Node>> {
    let rank: HashMap<_, _> = component.iter().enumerate().map(|(rank, node)| (*node, rank)).collect();
    let successors = |node: Node, entered_hubs: &mut HashSet<Node>| {
        let (mut found, mut pending) = (Vec::new(), vec![node]);
        while let Some(node) = pending.pop() {
            for next in graph.edges.neighbors(node).filter(|next| rank.contains_key(next)) {
                if graph.object(next).is_some() {
                    found.push(next);
                } else if entered_hubs.insert(next) {
                    pending.push(next);
                }
            }
        }
        found.sort_by_key(|next| rank[next]);
        found
    };
    let (mut best, mut spent): (Option<Vec<Node>>, _) = (None, 0);
    for &start in component.iter().filter(|node| graph.object(**node).is_some()) {
        let (mut came_from, mut hubs) = (HashMap::default(), HashSet::default());
        let mut queue = VecDeque::from([(start, 1)]);
        let can_improve = |(_, length): &(_, usize)| best.as_ref().is_none_or(|best| *length < best.len());
        let last = loop {
            let Some((node, length)) = queue.pop_front().filter(can_improve) else { break None };
            let next = successors(node, &mut hubs);
            spent += next.len();
            if next.contains(&start) {
                break Some(node);
            }
            for next in next {
                came_from.entry(next).or_insert_with(|| {
                    queue.push_back((next, length + 1));
                    node
                });
            }
        };
        if last.is_some() {
            let mut found: Vec<_> =
                std::iter::successors(last, |node| came_from.get(node).copied()).collect();
            found.reverse();
            best = Some(found);
        }
        if best.as_ref().is_some_and(|best| best.len() <= 2 || spent > SEARCH_BUDGET) {
            break;
        }
    }
    best
}
