//! The threads that solves run on.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// More threads than this only cost memory.
const THREAD_LIMIT: usize = 1024;

/// A builder for a pool of this many threads, or with 0 of one for each core.
///
/// Results on such a pool do not depend on its size, to the last bit. For that, faer's own default parallelism, which
/// splits long sums, is turned off for the whole process.
pub fn builder(threads: usize) -> ThreadPoolBuilder {
    faer::set_global_parallelism(faer::Par::Seq);
    // Work runs on these threads, so they get a main thread's stack.
    ThreadPoolBuilder::new().num_threads(threads.min(THREAD_LIMIT)).stack_size(8 << 20)
}

/// Such a pool.
///
/// ```
/// use bellcone::problem::Problem;
///
/// let problem = Problem::read("problems/laplacian.toml")?;
/// let report = bellcone::workers::pool(1)?.install(|| problem.solve(&Default::default()))?;
/// assert!(report.status.is_optimal());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn pool(threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    builder(threads).build()
}
