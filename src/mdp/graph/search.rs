//! Strongly connected components by a path-based depth-first search, which can be cut short.

use std::ops::ControlFlow;

const UNSEEN: u32 = u32::MAX;
const PLACED: u32 = u32::MAX - 1;

pub(super) struct Search {
    /// Each state's place in `open`, or a mark.
    place: Vec<u32>,
    /// The states that have been seen, and are in no component yet.
    open: Vec<u32>,
    /// Where in `open` the candidates for components begin.
    starts: Vec<u32>,
    seen: Vec<u32>,
}

impl Search {
    pub fn new(states: usize) -> Self {
        Self { place: vec![UNSEEN; states], open: Vec::new(), starts: Vec::new(), seen: Vec::new() }
    }

    /// Hands each component that the roots reach to `found`, after all that it leads to.
    /// It stops when `found` says so, or after `budget` moves.
    pub fn run<I: Iterator<Item = u32>>(
        &mut self,
        roots: impl IntoIterator<Item = usize>,
        successors: impl Fn(usize) -> I,
        mut budget: usize,
        mut found: impl FnMut(&[u32]) -> ControlFlow<()>,
    ) {
        self.seen.drain(..).for_each(|state| self.place[state as usize] = UNSEEN);
        self.open.clear();
        self.starts.clear();
        let mut path = Vec::new();
        for root in roots {
            if self.place[root] == UNSEEN {
                path.push((self.enter(root), successors(root)));
            }
            while let Some((own, rest)) = path.last_mut() {
                let Some(next) = rest.next().map(|next| next as usize) else {
                    let own = *own as usize;
                    path.pop();
                    if self.starts.pop_if(|start| *start as usize == own).is_some() {
                        if found(&self.open[own..]).is_break() {
                            return;
                        }
                        self.open.drain(own..).for_each(|state| self.place[state as usize] = PLACED);
                    }
                    continue;
                };
                let Some(left) = budget.checked_sub(1) else { return };
                budget = left;
                match self.place[next] {
                    UNSEEN => path.push((self.enter(next), successors(next))),
                    earlier => while self.starts.pop_if(|start| *start > earlier).is_some() {},
                }
            }
        }
    }

    fn enter(&mut self, state: usize) -> u32 {
        self.place[state] = self.open.len() as u32;
        self.starts.push(self.place[state]);
        self.open.push(state as u32);
        self.seen.push(state as u32);
        self.place[state]
    }
}
