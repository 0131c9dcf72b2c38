//! What is read for the rows in sight. Each kind has its own job, so that a slow one holds up no other.

use rustc_hash::FxHashMap;

use super::TreeView;
use crate::io::Progress;
use crate::session::{MemberKind, MemberValue, NameTree, SessionError, TreeNode};
use crate::tui::prelude::*;

/// Rows are read this far beyond the view, so that scrolling by lines shows no gaps.
const READ_AHEAD: usize = 12;
const MOST_KEPT: usize = 4096;

/// One kind of fact about members, at one time.
struct Facts<T> {
    time: Time,
    known: FxHashMap<u32, T>,
    /// These are not asked for twice, so that a failed or cancelled read does not repeat.
    requested: Vec<u32>,
    reading: Task<Vec<T>>,
}

impl<T> Default for Facts<T> {
    fn default() -> Facts<T> {
        Facts { time: Time::ZERO, known: FxHashMap::default(), requested: Vec::new(), reading: Task::default() }
    }
}

impl<T: Send + 'static> Facts<T> {
    /// Reads the nodes near the view that have the fact, if one in sight lacks it. `number` tells which those are.
    fn request(
        &mut self,
        view: &TreeView,
        time: Time,
        jobs: &mut Jobs,
        number: impl Fn(TreeNode) -> Option<u32>,
        read: impl FnOnce(&NameTree, &[u32], &Progress) -> Result<Vec<T>, SessionError> + Send + 'static,
    ) {
        if time != self.time || self.known.len() > MOST_KEPT {
            *self = Facts { time, ..Facts::default() };
        }
        let missing = |extra| {
            let numbers = view.list.around(extra).filter_map(|row| number(view.node(row)));
            numbers.filter(|number| !self.known.contains_key(number)).collect::<Vec<_>>()
        };
        if missing(1).iter().all(|number| self.requested.contains(number)) {
            return;
        }
        self.requested = missing(READ_AHEAD);
        let (tree, members) = (view.tree.clone(), self.requested.clone());
        self.reading = jobs.start(JobKind::QUIET, move |progress| Ok(read(&tree, &members, progress)?));
    }

    /// After a failure, each member that was asked for gets the fact that `failed` makes of the reason.
    fn update(&mut self, failed: impl Fn(&str) -> T) {
        match self.reading.take() {
            Some(Ok(facts)) => self.known.extend(self.requested.drain(..).zip(facts)),
            Some(Err(why)) => self.known.extend(self.requested.drain(..).map(|member| (member, failed(&why)))),
            None => {}
        }
    }
}

#[derive(Default)]
pub struct Readings {
    dumped: Facts<MemberValue>,
    undumped: Facts<MemberValue>,
    references: Facts<Option<MemberValue>>,
    registers: Facts<Option<bool>>,
    /// By scope.
    packed: Facts<MemberValue>,
    /// How many drifts were known when the references were read.
    drift_count: usize,
}

impl Readings {
    /// The tree of `view` must be that of `session`.
    pub fn request(&mut self, view: &TreeView, session: &Arc<Session>, time: Time, jobs: &mut Jobs) {
        let tree = &view.tree;
        let is_dumped = |member| tree.dumped_signal(member).is_some();
        self.dumped.request(view, time, jobs, members_with(is_dumped), move |tree, members, progress| {
            tree.dumped_values(members, time, progress)
        });

        let (own, has_value) = (session.clone(), |member| !is_dumped(member) && tree.aggregate(member).is_none());
        self.undumped.request(view, time, jobs, members_with(has_value), move |tree, members, progress| {
            own.undumped_values(tree, members, time, progress)
        });

        let drift_count = session.drifts().0.len();
        if std::mem::replace(&mut self.drift_count, drift_count) != drift_count {
            self.references = Facts::default();
        }
        let own = session.clone();
        let has_differed = |member| has_differed(tree, TreeNode::Member(member), time);
        self.references.request(view, time, jobs, members_with(has_differed), move |tree, members, progress| {
            own.reference_values(tree, members, time, progress)
        });

        let may_be_register = |member| tree.has_rtl() && tree.member(member).kind == MemberKind::Signal;
        self.registers.request(view, Time::ZERO, jobs, members_with(may_be_register), |tree, members, _| {
            Ok(members.iter().map(|&member| tree.is_register(member)).collect())
        });

        let own = session.clone();
        let packed_scope = |node| match node {
            TreeNode::Scope(scope) => tree.scope(scope).packed.map(|_| scope),
            TreeNode::Member(_) => None,
        };
        self.packed.request(view, time, jobs, packed_scope, move |tree, scopes, progress| {
            own.packed_values(tree, scopes, time, progress)
        });
    }

    pub fn update(&mut self) {
        self.dumped.update(|why| MemberValue::unknown(why));
        self.undumped.update(|why| MemberValue::unknown(why));
        self.references.update(|why| Some(MemberValue::unknown(why)));
        self.packed.update(|why| MemberValue::unknown(why));
        self.registers.update(|_| None);
    }

    /// `None` while it is being read.
    pub fn value(&self, member: u32) -> Option<&MemberValue> {
        self.dumped.known.get(&member).or_else(|| self.undumped.known.get(&member))
    }

    pub fn packed_value(&self, scope: u32) -> Option<&MemberValue> {
        self.packed.known.get(&scope)
    }

    /// The reference run's value, if it differs at the cursor.
    pub fn reference(&self, member: u32) -> Option<&MemberValue> {
        self.references.known.get(&member)?.as_ref()
    }

    pub fn is_register(&self, member: u32) -> Option<bool> {
        *self.registers.known.get(&member)?
    }
}

fn members_with(has_fact: impl Fn(u32) -> bool) -> impl Fn(TreeNode) -> Option<u32> {
    move |node| match node {
        TreeNode::Member(member) if has_fact(member) => Some(member),
        _ => None,
    }
}

/// Whether a signal, or any signal in a scope, has differed from the reference run by `time`.
pub fn has_differed(tree: &NameTree, node: TreeNode, time: Time) -> bool {
    tree.first_difference(node).is_some_and(|first| tree.waves().scale().time(first) <= time)
}
