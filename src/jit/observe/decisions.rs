//! What the policy decided, for reports: inlining, splitting, and the limits that were reached.

use super::exits::{Site, Sites};
use super::{Run, names};
use crate::jit::policy::{FunctionInfo, MAX_CONTEXT, Splitting};
use crate::jit::trace::Origin;
use crate::stats::{CallDecision, Inlining, LimitReached, PolymorphicSite, Reason, Refusal};
use crate::stats::{SplitRefusal, SplitTarget, Splits, ratio};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

impl Run<'_> {
    pub(super) fn limits(&self) -> Vec<LimitReached> {
        let mut counts = BTreeMap::new();
        for (limit, step) in &self.jit.journal.limits {
            *counts.entry((*limit, names::position(step))).or_default() += 1;
        }
        let mut limits: Vec<_> =
            counts.into_iter().map(|((reason, at), count)| LimitReached { reason, at, count }).collect();
        limits.sort_by_key(|limit| Reverse(limit.count));
        limits
    }

    pub(super) fn inlining(&self) -> Vec<CallDecision> {
        let mut calls = BTreeMap::new();
        for (_, trace, flow) in self.traces() {
            for decision in trace.details.iter().flat_map(|details| &details.decisions) {
                let (step, reason) = (&trace.steps[decision.step as usize], decision.reason);
                let callee = (reason != Inlining::Megamorphic).then_some(&decision.callee);
                let key = (step.frame.function.id, step.index, callee.map(|callee| callee.id), reason);
                let call = calls.entry(key).or_insert_with(|| CallDecision {
                    at: names::position(step),
                    callee: callee.map_or("any function".into(), |callee| names::function(callee)),
                    inlined: reason.is_inlined(),
                    reason,
                    count: 0,
                    observations: decision.observations,
                });
                call.count += flow.steps[decision.step as usize];
            }
        }
        let mut calls: Vec<_> = calls.into_values().collect();
        calls.sort_by_key(|call| Reverse(call.count));
        calls
    }

    pub(super) fn splitting(&self, sites: &Sites) -> Splits {
        let (jit, budget) = (self.jit, Splitting::budget(self.state, &self.jit.params));
        let target = |function: &FunctionInfo| SplitTarget {
            function: names::function(function),
            at: names::definition(function),
            depth: function.split_depth.get().into(),
            forced: jit.splitting.forced.iter().any(|forced| forced.id == function.id),
            ..SplitTarget::default()
        };
        let mut targets: BTreeMap<_, _> = jit.splitting.forced.iter().map(|info| (info.id, target(info))).collect();
        // For each copy, whether anything is still meant to use it.
        let mut copies = FxHashMap::<_, bool>::default();
        for entry in jit.entries.all.iter().filter(|entry| !entry.context.is_empty()) {
            let function = &entry.frame.function;
            let is_used = copies.entry((function.id, &entry.context)).or_insert_with(|| {
                targets.entry(function.id).or_insert_with(|| target(function)).copies += 1;
                entry.context.len() >= function.split_depth.get().into()
            });
            let is_foreign = |&source: &u32| Some(jit.traces[source as usize].root) != entry.trace;
            *is_used |= entry.incoming.iter().any(is_foreign);
        }
        for (_, trace, flow) in self.traces() {
            if let Origin::Root(entry) = jit.traces[trace.root as usize].origin
                && !jit.entries[entry].context.is_empty()
            {
                let function = jit.entries[entry].frame.function.id;
                targets.entry(function).and_modify(|target| target.bytecodes += flow.bytecodes(trace));
            }
        }
        let mut targets: Vec<_> = targets.into_values().collect();
        targets.sort_by_key(|target| Reverse(target.copies));
        let mut polymorphic_sites: Vec<_> = sites.values().filter_map(|site| self.polymorphic(site)).collect();
        polymorphic_sites.sort_by_key(|site| Reverse(site.count));
        Splits {
            splits: copies.len() as u64,
            forced: jit.splitting.forced.len() as u64,
            budget,
            budget_used: jit.splitting.used,
            growth: ratio(jit.splitting.used, self.state.bytecodes_loaded),
            wasted: copies.values().filter(|&&is_used| !is_used).count() as u64,
            bytecodes: targets.iter().map(|target| target.bytecodes).sum(),
            targets,
            polymorphic_sites,
            refusals: self.refusals(budget),
        }
    }

    fn polymorphic(&self, site: &Site) -> Option<PolymorphicSite> {
        let kind = match site.reason {
            Reason::TypeMismatch => "type",
            Reason::ShapeMismatch => "shape",
            Reason::CalleeChanged => "call",
            _ => return None,
        };
        let is_linked = |&(id, exit): &(u32, u16)| !self.flows[id as usize].exits[exit as usize].side_traces.is_empty();
        site.failed.iter().any(is_linked).then(|| PolymorphicSite {
            kind,
            at: names::position(site.step),
            variants: site.kinds.len().max(2) as u64,
            generic: site.is_generic(),
            count: site.count,
        })
    }

    fn refusals(&self, budget: u64) -> Vec<SplitRefusal> {
        let describe = |(function, reason): &(Rc<FunctionInfo>, Refusal)| SplitRefusal {
            reason: *reason,
            function: names::function(function),
            at: names::definition(function),
            size: function.function.code.len() as u64,
            limit: match reason {
                Refusal::TooBig => self.jit.params.split_size.into(),
                Refusal::OutOfBudget => budget,
                Refusal::Recursive => self.jit.params.split_recursion.into(),
                Refusal::NotPossible => MAX_CONTEXT as u64,
            },
        };
        let refusals = self.jit.splitting.refusals.iter();
        let distinct: BTreeMap<_, _> = refusals.map(|refusal| ((refusal.1, refusal.0.id), refusal)).collect();
        distinct.into_values().map(describe).collect()
    }
}
