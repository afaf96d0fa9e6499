//! What the rules say of each target of one source.

use super::paths::Follower;
use super::{TypedArcs, spread};
use crate::links::Plan;
use crate::links::vectors::{Slots, window};

/// The numbers for each target: its three best confidences, their sum over all rules, and the sum
/// and the largest of its votes.
pub const PARTS: usize = 6;
/// About so many arcs are read to find the rules that are made for one source.
const WORK: usize = 8192;
/// Each confidence counts so many more cases against it.
const SMOOTHING: f32 = 3.0;

/// A kind of rule.
#[derive(Clone, Copy)]
pub enum Evidence {
    /// "This sequence of relations leads to an answer." The operands are a matrix of sequences, a
    /// table of their confidences and recalls, and the first rule and the one after the last.
    Paths(usize, usize, u32, u32),
    /// "Nodes that share this fact with the source have this answer", by this relation. The votes
    /// are those of the nodes that share most.
    SharedFacts(u32),
    /// "Nodes with this fact are among the source's known answers", by this relation.
    LikeAnswers(u32),
}

/// The [`PARTS`] of each slot.
struct Summary<'a> {
    slots: &'a mut Slots,
    parts: &'a mut Vec<f32>,
}

impl Summary<'_> {
    #[inline(always)]
    fn visit(&mut self, nodes: &[u32], mut change: impl FnMut(usize, &mut [f32; PARTS])) {
        let len = PARTS * self.slots.bound(nodes.len());
        self.parts.resize(len.max(self.parts.len()), 0.0);
        let parts = self.parts.as_chunks_mut().0;
        self.slots.visit(nodes, |i, slot| change(i, &mut parts[slot]));
    }
}

#[inline(always)]
fn confide(parts: &mut [f32; PARTS], confidence: f32) {
    let mut rest = confidence;
    for best in &mut parts[..3] {
        (*best, rest) = if rest > *best { (rest, *best) } else { (*best, rest) };
    }
    parts[3] += confidence;
}

#[inline(always)]
fn vote(parts: &mut [f32; PARTS], weight: f32) {
    parts[4] += weight;
    parts[5] = if weight > parts[5] { weight } else { parts[5] };
}

/// One thread's memory.
pub struct Scratch {
    follower: Follower,
    answers: Slots,
}

impl Scratch {
    pub fn new(columns: usize) -> Self {
        Self { follower: Follower::new(columns), answers: Slots::new(columns) }
    }

    /// Fills `parts`, which is empty, by slot.
    pub(in crate::links) fn gather(
        &mut self,
        plan: &Plan,
        (arcs, evidence): (&TypedArcs, Evidence),
        source: u32,
        (slots, parts): (&mut Slots, &mut Vec<f32>),
    ) {
        let mut summary = Summary { slots, parts };
        match evidence {
            Evidence::Paths(paths, table, first, last) => {
                self.follower.start(source, None);
                let mut nodes = Vec::new();
                for rule in first..last {
                    let ends = self.follower.follow(arcs, plan.matrices[paths].row(rule).0);
                    let [confidence, recall] =
                        [0, 1].map(|i| f32::from_bits(plan.tables[table].row(rule)[i]));
                    let scale = recall / ends.iter().map(|end| end.chance).sum::<f32>();
                    nodes.clear();
                    nodes.extend(ends.iter().map(|end| end.node));
                    summary.visit(&nodes, |i, parts| {
                        confide(parts, confidence);
                        vote(parts, scale * ends[i].chance);
                    });
                }
            }
            Evidence::SharedFacts(relation) => {
                self.shared_facts(arcs, source, relation, &mut summary);
            }
            Evidence::LikeAnswers(relation) => like_answers(arcs, source, relation, &mut summary),
        }
        summary.parts.truncate(PARTS * summary.slots.count);
    }

    fn shared_facts(&mut self, arcs: &TypedArcs, source: u32, relation: u32, out: &mut Summary) {
        let (relations, ends) = arcs.facts(source);
        let facts = spread(ends.len(), WORK / 32);
        let most_peers = (WORK / facts.len().max(1)).min(256);
        // Each peer's node, some of its answers, and how much it shares with the source.
        let mut peers: Vec<(u32, &[u32], f32)> = Vec::new();
        let (seen, answers, mut counts) = (&mut self.follower.seen, &mut self.answers, Vec::new());
        seen.clear();
        for fact in facts {
            let all = arcs.ends(ends[fact], relations[fact] ^ 1);
            let holders = &all[window(all.len(), most_peers, ends[fact].into())];
            let (rarity, mut cases, mut work) = ((all.len() as f32).sqrt().recip(), SMOOTHING, 0);
            answers.clear();
            counts.clear();
            seen.visit(holders, |i, slot| {
                if slot > peers.len() {
                    let node = holders[i];
                    let own = if node == source { &[] } else { arcs.ends(node, relation) };
                    peers.push((node, &own[window(own.len(), 64, source.into())], 0.0));
                }
                let (_, own, shared) = &mut peers[slot - 1];
                *shared += rarity;
                if !own.is_empty() && work < 4 * most_peers {
                    (cases, work) = (cases + 1.0, work + own.len());
                    counts.resize(answers.bound(own.len()), 0.0);
                    answers.visit(own, |_, slot| counts[slot] += 1.0);
                }
            });
            out.visit(&answers.nodes[1..answers.count], |i, parts| {
                confide(parts, counts[i + 1] / cases);
            });
        }
        peers.retain(|peer| !peer.1.is_empty());
        for (node, _, shared) in &mut peers {
            *shared /= (arcs.facts(*node).0.len() as f32).sqrt();
            *shared *= *shared;
        }
        if peers.len() > 128 {
            peers.select_nth_unstable_by(128, |a, b| b.2.total_cmp(&a.2).then(a.0.cmp(&b.0)));
            peers.truncate(128);
        }
        let total: f32 = peers.iter().map(|peer| peer.2).sum();
        for (_, own, shared) in peers {
            out.visit(own, |_, parts| vote(parts, shared / total));
        }
    }
}

fn like_answers(arcs: &TypedArcs, source: u32, relation: u32, out: &mut Summary) {
    let known = arcs.ends(source, relation);
    let sample = spread(known.len(), 48);
    let (sampled, mut facts) = (sample.len(), Vec::new());
    for answer in sample.map(|place| known[place]) {
        let (relations, ends) = arcs.facts(answer);
        let own = spread(ends.len(), (WORK / 2 / sampled).min(512));
        facts.extend(own.map(|i| u64::from(ends[i]) << 32 | u64::from(relations[i])));
    }
    facts.sort_unstable();
    // Each fact's confidence, its vote, and the nodes that have it.
    let mut rules: Vec<(f32, f32, &[u32])> = Vec::new();
    for run in facts.chunk_by(|a, b| a == b) {
        let (end, back) = ((run[0] >> 32) as u32, (run[0] & 0xffff_ffff) as u32 ^ 1);
        let holders = arcs.ends(end, back);
        if holders.len() > run.len() && (end, back) != (source, relation) {
            let (count, size) = (run.len() as f32, holders.len() as f32);
            rules.push((count / (size + SMOOTHING), count / sampled as f32 / size.sqrt(), holders));
        }
    }
    rules.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut work = 0;
    for (confidence, weight, holders) in rules {
        let holders = &holders[window(holders.len(), WORK / 8, source.into())];
        out.visit(holders, |_, parts| {
            confide(parts, confidence);
            vote(parts, weight);
        });
        work += holders.len();
        if work > WORK {
            break;
        }
    }
}
