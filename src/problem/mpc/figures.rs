//! States and inputs against time, with their limits and references.

use crate::mpc::{Mpc, Signal};
use crate::problem::{Figure, Series, Stroke};

/// The most panels for the states, and for the inputs. With more entries, those with the same limits share one.
const PANELS: usize = 4;
/// The most lines in a panel, and the most that are named.
const LINES: usize = 60;
const NAMED: usize = 6;

pub(super) fn trajectory(along: &str, mpc: &Mpc, states: &[f64], inputs: &[f64]) -> Vec<Figure> {
    let (n, m) = mpc.sizes();
    let steps = inputs.len() / m;
    let parts = [
        ("x", states, n, Stroke::Line, [Signal::StateMin, Signal::StateMax, Signal::Reference]),
        ("u", inputs, m, Stroke::Steps, [Signal::InputMin, Signal::InputMax, Signal::InputReference]),
    ];
    let mut figures = Vec::new();
    for (letter, values, width, stroke, [low, high, reference]) in
        parts.into_iter().filter(|part| !part.1.is_empty())
    {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for entry in 0..width {
            let is_alike = |other: usize| {
                [low, high].iter().all(|&limit| mpc.signal(limit, 1)[entry] == mpc.signal(limit, 1)[other])
            };
            match groups
                .iter()
                .position(|group| width > PANELS && is_alike(group[0]))
                .or((groups.len() == PANELS).then_some(PANELS - 1))
            {
                Some(place) => groups[place].push(entry),
                None => groups.push(vec![entry]),
            }
        }
        for group in groups {
            let line = |colour, stroke, at: &dyn Fn(usize) -> f64| Series {
                colour,
                stroke,
                points: (0..=steps).map(|t| (t as f64, at(t))).collect(),
                ..Series::default()
            };
            let (mut series, mut guides) = (Vec::new(), Vec::<Series>::new());
            for (colour, &entry) in group.iter().take(LINES).enumerate() {
                let name = if (2..=NAMED).contains(&group.len()) {
                    format!("{letter}{entry}")
                } else {
                    String::new()
                };
                series.push(Series {
                    name,
                    ..line(colour, stroke, &|t| values[t.min(values.len() / width - 1) * width + entry])
                });
                for (signal, stroke) in
                    [(low, Stroke::Limit), (high, Stroke::Limit), (reference, Stroke::Reference)]
                {
                    let guide = line(colour, stroke, &|t| mpc.signal(signal, t)[entry]);
                    let is_shown = stroke == Stroke::Limit || letter == "x" && mpc.given(reference).is_some();
                    if is_shown && !guides.iter().any(|known| known.points == guide.points) {
                        guides.push(guide);
                    }
                }
            }
            let names: Vec<String> =
                group.iter().take(NAMED).map(|entry| format!("{letter}{entry}")).collect();
            let title = format!(
                "{} {}{}",
                if letter == "x" { "state" } else { "input" },
                names.join(", "),
                if group.len() > NAMED { ", …" } else { "" }
            );
            series.append(&mut guides);
            figures.push(Figure::chart(along, &title, series));
        }
    }
    figures
}
