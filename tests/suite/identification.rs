//! Least squares and the bootstrap, on logs of known plants. `cargo bench --bench coverage` takes many more.

use bellcone::Settings;
use bellcone::lqr::{Bootstrap, Fit};
use bellcone::sim::{Exploring, Idle, LinearSystem, Transitions, rollouts, stream};
use rand::RngExt;

use crate::logs::{Log, norm};
use crate::regulator::random_problem;

#[test]
fn a_log_without_noise_gives_its_plant() {
    for seed in 0..20 {
        let (plant, _) = random_problem(4, 2, seed);
        let fit = Fit::new(&rollouts(
            &mut LinearSystem::new(plant.clone(), 0.0),
            &mut Exploring::new(Idle, 1.0),
            3,
            7,
            seed,
        ))
        .unwrap();
        let radii = fit.radii(Bootstrap::default(), &Settings::default()).unwrap();
        assert!(
            norm(fit.plant().a() - plant.a()) <= radii.a
                && norm(fit.plant().b() - plant.b()) <= radii.b
                && radii.a < 1e-9
        );
    }
}

#[test]
fn the_radii_cover_both_errors_of_clean_logs() {
    for (log, episodes, steps) in [(Log::Laplacian, 10, 6), (Log::Integrator, 1, 30), (Log::Feedback, 5, 20)]
    {
        let tally = log.tally(episodes, steps, 100);
        assert!(tally.covered >= 93 && tally.refused <= 1, "{log:?} {tally:?}");
    }
}

#[test]
fn flawed_logs_are_refused() {
    for (log, episodes, steps) in
        [(Log::Offset, 10, 20), (Log::SensorNoise, 100, 6), (Log::SensorNoise, 10, 20)]
    {
        assert_eq!(log.tally(episodes, steps, 20).refused, 20, "{log:?}");
    }
}

#[test]
fn the_radii_do_not_depend_on_the_threads() {
    let fit = Fit::new(&Log::Feedback.record(4, 30, 1)).unwrap();
    let radii = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| fit.radii(Bootstrap::default(), &Settings::default()).unwrap())
    };
    assert_eq!(radii(1), radii(3));
}

#[test]
fn rounding_in_a_state_without_noise_is_no_flaw() {
    for seed in 0..5 {
        let (mut rng, mut log, mut x) = (stream(seed, 0), Transitions::new(2, 1), [0.0; 2]);
        for _ in 0..3000 {
            let u = rng.random_range(-1.0..1.0);
            let next = [0.9 * x[0] + 0.2 * x[1], 0.8 * x[1] + u + rng.random_range(-1.0..1.0)];
            let [from, to] = [x, next].map(|state: [f64; 2]| state.map(|entry| (1e4 * entry).round() / 1e4));
            log.push(&from, &[u], &to, Default::default());
            x = next;
        }
        assert_eq!(Fit::new(&log).unwrap().flaw(0, &Settings::default()), Ok(None));
    }
}
