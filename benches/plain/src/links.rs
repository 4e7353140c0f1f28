//! Links as indexes, with a list of sources for each target.

use bench_harness::glam::Vec3;
use bench_harness::input::{self, SOURCES_EACH};
use bench_harness::{Case, Digest, Linking, rules};

struct Graph {
    positions: Vec<Vec3>,
    targets: Vec<Option<usize>>,
    sources: Vec<Vec<usize>>,
    tally: u32,
}

impl Graph {
    fn new(count: u32) -> Self {
        let (targets, sources) = (vec![None; count as usize], vec![Vec::new(); (count / SOURCES_EACH) as usize]);
        Self { positions: (0..count).map(input::position).collect(), targets, sources, tally: 0 }
    }

    fn set(&mut self, source: usize, target: Option<usize>) {
        if let Some(old) = std::mem::replace(&mut self.targets[source], target) {
            self.sources[old].retain(|&other| other != source);
        }
        target.into_iter().for_each(|target| self.sources[target].push(source));
    }

    fn link<'a>(&mut self, targets: impl Iterator<Item = &'a usize>) {
        targets.enumerate().for_each(|(source, &target)| self.set(source, Some(target)));
    }

    fn digest(&mut self) -> Digest {
        let links = (0..).zip(&self.sources).flat_map(|(target, all)| all.iter().map(move |&one| [one, target]));
        links.map(|ends| ends.map(|end| self.positions[end].x)).collect::<Digest>() + Digest::of(self.tally)
    }
}

pub fn case(count: u32, linking: Linking) -> Case {
    let targets = input::targets(count);
    let make = move || {
        let mut graph = Graph::new(count);
        if linking != Linking::Link {
            graph.link(input::targets(count).iter());
        }
        graph
    };
    let run = move |graph: &mut Graph| match linking {
        Linking::Link => graph.link(targets.iter()),
        Linking::Unlink => (0..targets.len()).step_by(2).for_each(|source| graph.set(source, None)),
        Linking::Relink => graph.link(targets.iter().rev()),
        Linking::Follow => {
            graph.tally = graph.targets.iter().flatten().map(|&target| graph.positions[target]).fold(0, rules::tally);
        }
        Linking::Gather => {
            graph.tally = graph.sources.iter().flatten().map(|&source| graph.positions[source]).fold(0, rules::tally);
        }
    };
    if linking.only_reads() {
        Case::repeated(make(), run, Graph::digest)
    } else {
        Case::fresh(make, run, Graph::digest)
    }
}
