//! Ranks the lines of one sweep: first by blame, and then by the edits of each that cure the failure.

use rustc_hash::{FxHashMap, FxHashSet};

use super::FaultKind;
use super::blame::{Blame, Blamer, Cause, Oddity};
use super::edits::{BlockEdit, Edit, Proposer, SourceFiles, blocking_assignments};
use super::slice::Sighting;
use super::trial::{Allowance, Bench, Ground, Judge, Trial};
use crate::io::{Cancelled, Progress};
use crate::rtl::circuit::{Action, ActionId, Baseline, BlockId, NodeId};
use crate::rtl::model::Place;

/// Edits are proposed for this many statements and for as many missing assignments, and this many of them are probed.
const MOST_STATEMENTS: usize = 120;
const MOST_TRIALS: usize = 8000;
/// How much likelier than usual an edit is to be the right one.
const EDIT_OF_CONNECTION: f32 = 0.4;
const EDIT_OF_ODDITY: f32 = 4.0;
/// The weight of the faults that no edit here undoes, beside that of one constant's edits.
const BEYOND_THE_EDITS: f32 = 0.15;
/// A cure has already passed the line's right runs, so its blame counts only to this power.
const BLAME_BESIDE_A_CURE: f32 = 0.4;
const LEAST_BLAME: f32 = 0.05;
/// Values that are taken to be right may not have been checked, so an edit's credit counts only to this power.
const TRUST_IN_CREDIT: f32 = 0.6;

/// A line, with the reasons that are shown for it.
pub struct RankedLine<'a> {
    pub blame: Blame<'a>,
    pub score: f32,
    /// The edits of it that helped, the best first.
    pub edits: Vec<&'a Trial>,
}

pub struct Ranker<'a> {
    pub blamer: Blamer<'a>,
    pub blames: Vec<Blame<'a>>,
    /// The blames on each line, added as the sides of a right angle are, since they are not independent.
    pub by_line: FxHashMap<Place, f32>,
    grounds: Vec<Ground>,
    pub trials: Vec<Trial>,
}

impl<'a> Ranker<'a> {
    pub fn new(blamer: Blamer<'a>, files: &mut SourceFiles) -> Ranker<'a> {
        let (blames, mut by_line) = (blamer.all(files), FxHashMap::<Place, f32>::default());
        for blame in &blames {
            let sum = by_line.entry(blame.at).or_default();
            *sum = sum.hypot(blame.score);
        }
        Ranker { blamer, blames, by_line, grounds: Vec::new(), trials: Vec::new() }
    }

    /// `wrong_blocks` drive the wrong signals. Returns whether the time ran out.
    pub fn try_edits(
        &mut self,
        baseline: &Baseline,
        judge: &dyn Judge,
        (expected, wrong_blocks): (Vec<(u64, u64)>, Vec<BlockId>),
        allowance: Allowance,
        progress: &Progress,
    ) -> Result<bool, Cancelled> {
        let proposer = Proposer::new(self.blamer.circuit, self.blamer.evidence, expected);
        let mut order: Vec<_> = (0..self.blames.len()).collect();
        order.sort_by(|&a, &b| self.weight_of(b).total_cmp(&self.weight_of(a)));
        let (mut statements, mut blocks, mut holds) = (FxHashSet::default(), Vec::new(), 0);
        let mut parameters = FxHashSet::default();
        for index in order {
            let Blame { ref cause, sighting, block, .. } = self.blames[index];
            if blocks.len() < MOST_STATEMENTS / 4 && blocks.iter().all(|&(known, _)| known != block) {
                blocks.push((block, self.weight_of(index)));
            }
            match (cause, sighting) {
                (Cause::Held(_), Some(sighting)) if holds < MOST_STATEMENTS => {
                    holds += 1;
                    self.propose_insertions(&proposer, index, sighting);
                }
                (Cause::Ran | Cause::Computed { .. } | Cause::Odd(..) | Cause::MadeUnknown(_), Some(sighting))
                    if statements.len() < MOST_STATEMENTS && statements.insert(sighting.action) =>
                {
                    self.propose_for_statement(&proposer, index, sighting.action, &mut parameters);
                }
                _ => {}
            }
        }
        let most = blocks.first().map_or(1.0, |first| first.1);
        blocks.extend(wrong_blocks.into_iter().map(|block| (block, most)));
        let mut places = FxHashSet::default();
        for (block, weight) in blocks
            .into_iter()
            .filter(|&(block, _)| places.insert(self.blamer.circuit.logic.block(block).at))
            .collect::<Vec<_>>()
        {
            self.propose_for_block(&proposer, block, weight);
        }
        self.trials.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        self.trials.truncate(MOST_TRIALS);
        Bench { baseline, scopes: &proposer.scopes, grounds: &self.grounds, judge, progress }
            .run(&mut self.trials, allowance)
    }

    fn weight_of(&self, blame: usize) -> f32 {
        self.by_line[&self.blames[blame].at]
    }

    fn add_ground(&mut self, action: Option<ActionId>, wrong: &[Sighting]) -> usize {
        let runs = action
            .and_then(|action| self.blamer.circuit.sites.of_action(action))
            .map(|site| &self.blamer.evidence.statements[site as usize]);
        self.grounds.push(Ground {
            wrong: wrong.iter().map(|sighting| sighting.probe.clone()).collect(),
            right: runs.iter().flat_map(|runs| runs.checks()).cloned().collect(),
            stretches: runs.map_or(u64::MAX, |runs| runs.stretches),
        });
        self.grounds.len() - 1
    }

    fn add_trial(&mut self, edit: Edit, prior: f32, ground: usize, blame: usize, weight: f32) {
        let prior = prior * self.blamer.share_of(self.blames[blame].block);
        self.trials.push(Trial { edit, prior, ground, blame, promise: prior * weight.sqrt(), outcome: None });
    }

    /// A blame that scores nothing by itself, for the edits of a line.
    fn add_blame(&mut self, blame: Blame<'a>) -> usize {
        self.by_line.entry(blame.at).or_default();
        self.blames.push(Blame { score: 0.0, ..blame });
        self.blames.len() - 1
    }

    fn propose_insertions(&mut self, proposer: &Proposer, blame: usize, sighting: &Sighting) {
        let Blame { cause: Cause::Held(bits), kind, score, .. } = &self.blames[blame] else { return };
        let (net, weight) = (self.blamer.circuit.net_index(bits.start), *score);
        let edits = proposer.of_hold(
            &self.blamer.evidence.holds[&(sighting.action, sighting.arm, net)],
            net,
            *kind == FaultKind::MissingReset,
        );
        let ground = self.add_ground(Some(sighting.action), std::slice::from_ref(sighting));
        for (edit, prior) in edits {
            self.add_trial(edit, prior, ground, blame, 5.0 * weight);
        }
    }

    fn propose_for_statement(
        &mut self,
        proposer: &Proposer,
        first: usize,
        action: ActionId,
        parameters: &mut FxHashSet<(Place, u64)>,
    ) {
        let (circuit, model) = (self.blamer.circuit, self.blames[first].clone());
        let Some(site) = circuit.sites.of_action(action) else { return };
        let sightings = &self.blamer.evidence.statements[site as usize].sightings;
        let (ground, everywhere) = (self.add_ground(Some(action), sightings), self.add_ground(None, sightings));
        self.grounds[everywhere].right = self.grounds[ground].right.clone();
        let (weight, own_kind) = (self.weight_of(first), self.blamer.kind_of(action, model.block));
        let is_label = |node: NodeId| match circuit.logic.action(action) {
            Action::Case { labels, .. } => {
                circuit.logic.nodes_within(labels.iter().map(|label| label.0)).contains(&node)
            }
            _ => false,
        };
        let mut blames = FxHashMap::default();
        let share = if own_kind == FaultKind::PortConnection { EDIT_OF_CONNECTION } else { 1.0 };
        for (edit, prior, node) in proposer.of_statement(sightings) {
            let own_place = circuit.sites.site(node.and_then(|node| circuit.sites.of_node(node)).unwrap_or(site)).at;
            let (at, ground, cause) = match edit {
                Edit::Parameter(node, value) => match self.blamer.declaration_of(node) {
                    Some(at) if parameters.insert((at, value.level)) => (at, everywhere, Cause::Named(node)),
                    _ => continue,
                },
                _ => (own_place, ground, Cause::Ran),
            };
            let blame = *blames.entry(at).or_insert_with(|| {
                let kind = if ground == everywhere {
                    FaultKind::Parameter
                } else if node.is_some_and(is_label) {
                    FaultKind::CaseLabel
                } else {
                    own_kind
                };
                self.add_blame(Blame { at, kind, cause, ..model.clone() })
            });
            let oddity = node.and_then(|node| self.blamer.oddities.of(circuit, node));
            let is_odd = oddity.is_some_and(|oddity| (oddity == Oddity::RepeatedConstant) == (ground == everywhere));
            let prior = prior * if is_odd { EDIT_OF_ODDITY } else { 1.0 };
            self.add_trial(edit, share * prior, ground, blame, self.weight_of(blame).max(0.3 * weight));
        }
    }

    fn propose_for_block(&mut self, proposer: &Proposer, block: BlockId, weight: f32) {
        let (circuit, ground) = (self.blamer.circuit, self.add_ground(None, &[]));
        let of_block = || self.blames.iter().filter(|blame| blame.block == block);
        let sighting = of_block().max_by(|a, b| a.score.total_cmp(&b.score)).and_then(|blame| blame.sighting);
        let blocking = blocking_assignments(circuit, block);
        let is_blocking = |blame: &&Blame| {
            matches!(blame.cause, Cause::Ran) && blame.sighting.is_some_and(|it| blocking.contains(&it.action))
        };
        let first_blocking = of_block().filter(is_blocking).max_by(|a, b| a.score.total_cmp(&b.score)).cloned();
        for (edit, prior) in proposer.of_block(block) {
            let at = circuit.logic.block(block).at;
            let blame = match edit {
                Edit::Block(_, BlockEdit::NonBlocking) => first_blocking.clone(),
                _ => Some(Blame {
                    at,
                    kind: FaultKind::SensitivityList,
                    score: 0.0,
                    cause: Cause::Triggered,
                    sighting,
                    block,
                }),
            };
            if let Some(blame) = blame.map(|blame| self.add_blame(blame)) {
                self.add_trial(edit, prior, ground, blame, weight);
            }
        }
    }

    /// The likeliest comes first. `weigh` gives what other evidence makes of a line, as a factor.
    pub fn lines(&'a self, chance_of_a_cure: f32, weigh: &dyn Fn(Place) -> f32) -> Vec<RankedLine<'a>> {
        let mut lines = FxHashMap::<Place, RankedLine>::default();
        for blame in &self.blames {
            let line = lines.entry(blame.at).or_insert_with(|| RankedLine {
                blame: blame.clone(),
                score: 0.0,
                edits: Vec::new(),
            });
            if blame.score > line.blame.score {
                line.blame = blame.clone();
            }
        }
        let merit =
            |trial: &Trial| trial.prior * trial.outcome.map_or(0.0, |outcome| outcome.credit.powf(TRUST_IN_CREDIT));
        for trial in self.trials.iter().filter(|trial| merit(trial) > 0.0) {
            lines.entry(self.blames[trial.blame].at).and_modify(|line| line.edits.push(trial));
        }
        let most = self.by_line.values().copied().fold(f32::MIN_POSITIVE, f32::max);
        let mut lines: Vec<_> = lines.into_values().collect();
        for line in &mut lines {
            line.edits.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
            let blame = self.by_line[&line.blame.at] / most;
            let cured: f32 = line.edits.iter().map(|trial| merit(trial)).sum();
            let cured = cured * blame.max(LEAST_BLAME).powf(BLAME_BESIDE_A_CURE);
            let uncured = BEYOND_THE_EDITS * chance_of_a_cure * blame;
            if let Some(best) = line
                .edits
                .first()
                .filter(|_| cured > uncured && line.blame.kind != self.blames[line.edits[0].blame].kind)
            {
                line.blame = self.blames[best.blame].clone();
            }
            line.score = (uncured + cured) * weigh(line.blame.at);
        }
        lines.retain(|line| line.score > 0.0);
        lines.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.blame.at.cmp(&b.blame.at)));
        let total: f32 = lines.iter().map(|line| line.score).sum();
        lines.iter_mut().for_each(|line| line.score /= total);

        lines
    }
}
