//! Watching long work from the main thread: the progress bar, Ctrl-C and the time limit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{Failure, SolverOptions};
use crate::program::Reason;
use crate::progress::Progress;
use crate::solver::Settings;

const TICK: Duration = Duration::from_millis(50);
const BAR_AFTER: Duration = Duration::from_millis(500);
/// How long stopped work has to hand in its best point. A factorisation cannot be interrupted.
const GRACE: Duration = Duration::from_millis(1500);
const BAR_LENGTH: u64 = 100;

static INTERRUPTS: AtomicUsize = AtomicUsize::new(0);

/// The job's result, or why it was abandoned.
pub(super) fn watched<T: Send + 'static>(
    options: &SolverOptions,
    job: impl FnOnce(Settings) -> T + Send + 'static,
) -> Result<Result<T, Reason>, Failure> {
    let latest = Arc::new(Mutex::new(None));
    let mut settings = options.settings();
    let shared = Arc::clone(&latest);
    settings.monitor = settings.monitor.with_observer(move |progress| {
        shared.lock().into_iter().for_each(|mut latest| *latest = Some(progress));
    });
    let monitor = settings.monitor.clone();
    // This fails only where a handler is set already.
    ctrlc::set_handler(|| _ = INTERRUPTS.fetch_add(1, Ordering::Relaxed)).ok();

    let (sender, receiver) = mpsc::channel();
    let pool = options.pool()?;
    pool.spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| job(settings)))));

    let (bar, mut stopped_at) =
        (ProgressBar::with_draw_target(Some(BAR_LENGTH), ProgressDrawTarget::stderr()), None);
    bar.set_style(
        ProgressStyle::with_template("{elapsed:>4} {bar:30} {wide_msg}").unwrap_or_else(|_| bar.style()),
    );
    let result = loop {
        if let Ok(result) = receiver.recv_timeout(TICK) {
            break result.map_err(|_| Reason::Failure("an internal error; please report it".to_owned()));
        }
        let interrupts = INTERRUPTS.load(Ordering::Relaxed);
        if interrupts > 0 {
            monitor.cancel();
        }
        if let Some(stop) = monitor.stopped()
            && (interrupts > 1 || stopped_at.get_or_insert_with(Instant::now).elapsed() > GRACE)
        {
            break Err(stop.into());
        }
        if bar.elapsed() > BAR_AFTER {
            draw(&bar, latest.lock().ok().and_then(|latest| *latest));
        }
    };
    bar.finish_and_clear();
    Ok(result)
}

/// The bar counts the digits of accuracy gained.
fn draw(bar: &ProgressBar, progress: Option<Progress>) {
    let Some(Progress { solver, step, error, target }) = progress else {
        return bar.set_message("reading and setting up");
    };
    bar.set_position((BAR_LENGTH as f64 * error.ln() / target.ln()).clamp(0.0, BAR_LENGTH as f64) as u64);
    // Counted work has no error to show.
    let error = if error < 1.0 && target < 0.5 { format!(", error {error:.0e}") } else { String::new() };
    bar.set_message(format!("{solver}, step {step}{error}"));
}
