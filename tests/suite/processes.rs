//! Seeded decision processes of several structures.

use bellcone::linalg::from_entries;
use bellcone::mdp::{Mdp, MdpBuilder, PairArrays, Transition};
use bellcone::program::Sense;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// A cost, and successors with their weights.
type Pair = (f64, Vec<(usize, f64)>);

fn process(states: usize, actions: usize, mut pair: impl FnMut(usize, usize) -> Pair) -> Mdp {
    let (payoff, rows): (Vec<_>, Vec<_>) =
        (0..states * actions).map(|row| pair(row / actions, row % actions)).unzip();
    let entries = rows.iter().enumerate().flat_map(|(row, outcomes)| {
        let total: f64 = outcomes.iter().map(|(_, weight)| weight).sum();
        outcomes.iter().map(move |&(next, weight)| (row, next, weight / total))
    });
    let transitions = from_entries((rows.len(), states), entries);
    let state = (0..rows.len()).map(|row| row / actions).collect();
    Mdp::from_arrays(PairArrays { transitions, state, action: None, payoff, sense: Sense::Minimize }).unwrap()
}

/// Mixes fast.
pub fn garnet(states: usize, seed: u64) -> Mdp {
    let mut rng = Pcg64::seed_from_u64(seed);
    process(states, 8, |_, _| {
        (rng.random(), (0..5).map(|_| (rng.random_range(0..states), rng.random())).collect())
    })
}

/// Mixes slowly, and has a free absorbing goal at state 0.
pub fn grid(side: usize, seed: u64) -> Mdp {
    let mut rng = Pcg64::seed_from_u64(seed);
    process(side * side, 4, |state, action| {
        let step = |heading| step(side, state, heading);
        match state {
            0 => (0.0, vec![(0, 1.0)]),
            _ => (
                rng.random_range(0.5..1.5),
                vec![(step(action), 0.8), (step(action + 1), 0.1), (step(action + 3), 0.1)],
            ),
        }
    })
}

/// A birth-death chain with a choice of service rates.
pub fn queue(states: usize) -> Mdp {
    process(states, 3, |length, speed| {
        let moves =
            vec![((length + 1).min(states - 1), 1.0), (length.saturating_sub(1), 0.5 + 0.4 * speed as f64)];
        (length as f64 / 100.0 + (speed * speed) as f64, moves)
    })
}

/// Trees age until they burn or are cut, so that every state leads back to 0.
pub fn forest(states: usize) -> Mdp {
    process(states, 2, |age, cuts| match cuts {
        0 => (0.0, vec![(0, 0.1), ((age + 1).min(states - 1), 0.9)]),
        _ => (-(age as f64).sqrt(), vec![(0, 1.0)]),
    })
}

/// A deterministic cycle in which only a whole lap pays, so that each better choice reveals the next.
pub fn ring(states: usize) -> Mdp {
    process(states, 2, |state, action| match action {
        0 => (0.0, vec![(state, 1.0)]),
        _ => (if state == 0 { -(states as f64) } else { 0.01 }, vec![((state + 1) % states, 1.0)]),
    })
}

/// The same process with its states renumbered and its pairs out of order, and each state's new number.
pub fn shuffled(mdp: &Mdp, seed: u64) -> (Mdp, Vec<usize>) {
    let mut label: Vec<usize> = (0..mdp.states().count()).collect();
    label.shuffle(&mut Pcg64::seed_from_u64(seed));
    let entries: Vec<_> =
        mdp.transitions().iter().map(|(&p, (row, next))| (row as usize, label[next as usize], p)).collect();
    let transitions = from_entries(mdp.transitions().shape(), entries.into_iter());
    let state = (0..label.len()).flat_map(|state| vec![label[state]; mdp.pairs(state).len()]).collect();
    let arrays =
        PairArrays { transitions, state, action: None, payoff: mdp.costs().to_vec(), sense: Sense::Minimize };
    (Mdp::from_arrays(arrays).unwrap(), label)
}

/// Uneven actions and rows, either sense, terminal states and terminating outcomes.
pub fn ragged(states: usize, seed: u64) -> Mdp {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut builder = MdpBuilder::new(if rng.random() { Sense::Minimize } else { Sense::Maximize });
    let (ending, size) = (if rng.random() { 0.1 } else { 0.0 }, 10f64.powi(rng.random_range(-3..4)));
    for state in 0..states {
        let actions = if state > 0 && rng.random_bool(ending) { 0 } else { rng.random_range(1..4) };
        for action in 0..actions {
            let weights: Vec<f64> = (0..rng.random_range(1..5)).map(|_| rng.random_range(0.1..1.0)).collect();
            for weight in &weights {
                let names = [state, action, rng.random_range(0..states)].map(|number| number.to_string());
                let (chance, payoff) =
                    (weight / weights.iter().sum::<f64>(), size * rng.random_range(-1.0..2.0));
                let transition = Transition::new(&names[0], &names[1], &names[2], chance, payoff);
                builder.add(Transition { terminated: rng.random_bool(ending), ..transition }).unwrap();
            }
        }
    }
    builder.build().unwrap()
}

/// Few outcomes and many free pairs, so that it has periods, free loops, traps and several recurrent classes.
/// Costs are 0 or drawn from `costs`, and there are two further ones, `fuel` and `wear`.
pub fn loopy(states: usize, costs: std::ops::Range<f64>, seed: u64) -> Mdp {
    let mut rng = Pcg64::seed_from_u64(seed);
    let sense = if rng.random() { Sense::Minimize } else { Sense::Maximize };
    let (mut builder, ending) =
        (MdpBuilder::new(sense).with_further_costs(&["fuel", "wear"]), rng.random_range(0..3));
    for state in 0..states {
        // This names the state, even if nothing leads there.
        builder.add_with(Transition::new("0", "0", &state.to_string(), 0.0, 0.0), &[0.0; 2]).unwrap();
        let actions = if state > 0 && rng.random_ratio(ending, 8) { 0 } else { rng.random_range(1..4) };
        for action in 0..actions {
            let cost = if rng.random_bool(0.4) { 0.0 } else { rng.random_range(costs.clone()) };
            let (first, further) =
                (if rng.random() { 1.0 } else { rng.random_range(0.2..0.8) }, [rng.random(), rng.random()]);
            for chance in [first, 1.0 - first].into_iter().filter(|&chance| chance > 0.0) {
                let names = [state, action, rng.random_range(0..states)].map(|number| number.to_string());
                let transition =
                    Transition::new(&names[0], &names[1], &names[2], chance, sense.sign() * cost);
                builder
                    .add_with(Transition { terminated: rng.random_ratio(ending, 12), ..transition }, &further)
                    .unwrap();
            }
        }
    }
    builder.build().unwrap()
}

/// A fair game between ruin at 0 and a prize of 1 at the top, in which one may also wait for ever.
pub fn gambler(top: usize) -> Mdp {
    process(top + 1, 2, |wealth, bets| match bets == 1 && wealth % top != 0 {
        true => (if wealth + 1 == top { -0.5 } else { 0.0 }, vec![(wealth - 1, 1.0), (wealth + 1, 1.0)]),
        false => (0.0, vec![(wealth, 1.0)]),
    })
}

/// A slippery lake with holes, where reaching state 0 pays 1. Most actions nearly tie.
pub fn lake(side: usize, seed: u64) -> Mdp {
    let mut rng = Pcg64::seed_from_u64(seed);
    let stops: Vec<bool> =
        (0..side * side).map(|state| state == 0 || state > 3 * side && rng.random_bool(0.1)).collect();
    process(side * side, 4, |state, action| {
        let outcomes = [action, action + 1, action + 3]
            .map(|heading| if stops[state] { state } else { step(side, state, heading) });
        let arrivals = outcomes.iter().filter(|&&next| next == 0 && state != 0).count();
        (-(arrivals as f64) / 3.0, outcomes.map(|next| (next, 1.0)).to_vec())
    })
}

fn step(side: usize, state: usize, heading: usize) -> usize {
    let (row, column) = (state / side, state % side);
    match heading % 4 {
        0 => row.saturating_sub(1) * side + column,
        1 => row * side + (column + 1).min(side - 1),
        2 => (row + 1).min(side - 1) * side + column,
        _ => row * side + column.saturating_sub(1),
    }
}

/// A walk to the last state. Drifting away from it costs 1 a step, and drifting towards it 2.
pub fn corridor(states: usize) -> Mdp {
    process(states, 2, |state, hurries| match (state + 1 == states, [0.3, 0.7][hurries]) {
        (true, _) => (0.0, vec![(state, 1.0)]),
        (_, on) => (1.0 + hurries as f64, vec![(state.saturating_sub(1), 1.0 - on), (state + 1, on)]),
    })
}

/// Every move goes to a later state, or ends the run.
pub fn forward(states: usize, seed: u64) -> Mdp {
    let (mut rng, mut builder) = (Pcg64::seed_from_u64(seed), MdpBuilder::new(Sense::Maximize));
    for (state, action, chance) in
        (0..states).flat_map(|state| [(state, "a", 0.25), (state, "a", 0.75), (state, "b", 1.0)])
    {
        let [state, next] =
            [state, rng.random_range(state + 1..=states.min(state + 5))].map(|state| state.to_string());
        let step = Transition::new(&state, action, &next, chance, rng.random_range(-1.0..1.0));
        builder.add(Transition { terminated: rng.random_bool(0.1), ..step }).unwrap();
    }
    builder.build().unwrap()
}
