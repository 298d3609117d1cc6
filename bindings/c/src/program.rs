//! A conic program from arrays.

use bellcone::program::{Cone, Program, compressed};
use bellcone::solver::CheckedSolver;
use bellcone::sprs::CsMat;

use crate::boundary::{BellconeStatus, Fallible, entries, free, guarded, handle, write};
use crate::settings::{BellconeSettings, Workers};

/// A sparse matrix in compressed columns, counted from 0.
#[repr(C)]
pub struct BellconeMatrix {
    /// Its rows.
    pub rows: usize,
    /// Its columns.
    pub columns: usize,
    /// Where each column begins in the other two arrays, and then their length.
    pub starts: *const usize,
    /// The row of each entry.
    pub indices: *const usize,
    /// The entries.
    pub values: *const f64,
}

/// The kinds of cones.
#[repr(C)]
pub enum BellconeConeKind {
    /// s = 0, in `size` rows.
    Zero,
    /// s >= 0, in `size` rows.
    Nonnegative,
    /// s0 >= |(s1, s2, ...)|, in `size` rows.
    SecondOrder,
    /// A semidefinite matrix of side `size`: its upper triangle by columns, with sqrt(2) on the entries off the diagonal.
    Semidefinite,
    /// s1 exp(s0/s1) <= s2, in 3 rows.
    Exponential,
    /// s0^alpha s1^(1 - alpha) >= |s2|, in 3 rows.
    Power,
}

/// One cone.
#[repr(C)]
pub struct BellconeCone {
    /// A `BellconeConeKind`.
    pub kind: i32,
    /// Its size, for the first four kinds.
    pub size: usize,
    /// The exponent of a power cone.
    pub alpha: f64,
}

impl BellconeCone {
    fn with_rows(&self) -> Fallible<(Cone, usize)> {
        use BellconeConeKind::{Exponential, Nonnegative, Power, SecondOrder, Semidefinite, Zero};
        let kinds = [Zero, Nonnegative, SecondOrder, Semidefinite, Exponential, Power];
        let cone = match kinds
            .get(self.kind as usize)
            .filter(|_| self.size <= u32::MAX as usize)
            .ok_or("a cone has an unknown kind, or a huge size")?
        {
            Zero => Cone::Zero,
            Nonnegative => Cone::Nonnegative,
            SecondOrder => Cone::SecondOrder(self.size),
            Semidefinite => Cone::Semidefinite(self.size),
            Exponential => Cone::Exponential,
            Power => Cone::Power(self.alpha),
        };
        Ok(cone.with_rows(self.size))
    }
}

unsafe fn matrix(name: &str, given: *const BellconeMatrix) -> Fallible<Option<CsMat<f64>>> {
    let Some(given) = (unsafe { given.as_ref() }) else { return Ok(None) };
    let starts = unsafe { entries(name, given.starts, given.columns.saturating_add(1)) }?;
    let count = starts[given.columns];
    if given.rows > u32::MAX as usize {
        return Err(format!("`{name}` cannot have {} rows", given.rows).into());
    }
    let arrays =
        unsafe { (starts, entries(name, given.indices, count)?, entries(name, given.values, count)?) };
    Ok(Some(compressed(name, (given.rows, given.columns), true, arrays)?))
}

/// A program with its solver, which keeps its set-up between solves. One thread may use it at a time.
pub struct BellconeProgram {
    a: CsMat<f64>,
    cones: Vec<(Cone, usize)>,
    program: Program,
    solver: CheckedSolver,
    workers: Workers,
}

/// Minimise x'Px/2 + q'x subject to Ax + s = b, with s in the cones, in order. P is whole or its upper triangle, or null
/// for 0. All data are copied. Gives null if they are refused.
///
/// # Safety
/// `q` has an entry for each column of `a`, `b` for each row, and `cones` has `count`. `p` and `settings` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_program_new(
    p: *const BellconeMatrix,
    q: *const f64,
    a: *const BellconeMatrix,
    b: *const f64,
    cones: *const BellconeCone,
    count: usize,
    settings: *const BellconeSettings,
) -> *mut BellconeProgram {
    guarded(std::ptr::null_mut(), || unsafe {
        let (a, workers) = (matrix("A", a)?.ok_or("`A` is null")?, Workers::new(settings)?);
        let cones = entries("cones", cones, count)?
            .iter()
            .map(BellconeCone::with_rows)
            .collect::<Fallible<Vec<_>>>()?;
        let program = Program::stacked(
            matrix("P", p)?.as_ref(),
            entries("q", q, a.cols())?.to_vec(),
            &a,
            entries("b", b, a.rows())?,
            &cones,
        )?;
        let solver =
            workers.run(|settings| Ok(program.validate().map(|()| CheckedSolver::new(&settings))??))?;
        Ok(Box::into_raw(Box::new(BellconeProgram { a, cones, program, solver, workers })))
    })
}

/// Replaces those data that are not null. If they are refused, nothing changes.
///
/// # Safety
/// They have the sizes that the program was made with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_program_update(
    program: *mut BellconeProgram,
    p: *const BellconeMatrix,
    q: *const f64,
    a: *const BellconeMatrix,
    b: *const f64,
) -> BellconeStatus {
    guarded(BellconeStatus::Error, || unsafe {
        let (own, p, a) = (handle(program)?, matrix("P", p)?, matrix("A", a)?);
        let q = if q.is_null() { &own.program.q } else { entries("q", q, own.a.cols())? };
        let old: Vec<f64> = own.program.blocks.iter().flat_map(|block| &block.b).copied().collect();
        let b = if b.is_null() { &old } else { entries("b", b, old.len())? };
        let updated = Program::stacked(
            Some(p.as_ref().unwrap_or(&own.program.p)),
            q.to_vec(),
            a.as_ref().unwrap_or(&own.a),
            b,
            &own.cones,
        )?;
        updated.validate()?;
        own.program = updated;
        a.into_iter().for_each(|a| own.a = a);
        Ok(BellconeStatus::Ok)
    })
}

/// Solves, and checks the answer. `x` and `z` get the point and the duals, where Px + q + A'z = 0, if there are any.
/// `objective` is infinite if the program is infeasible or unbounded.
///
/// # Safety
/// `x` has room for each column of A and `z` for each row. Any of the three may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_program_solve(
    program: *mut BellconeProgram,
    x: *mut f64,
    z: *mut f64,
    objective: *mut f64,
) -> BellconeStatus {
    guarded(BellconeStatus::Error, || unsafe {
        let BellconeProgram { program, solver, workers, .. } = handle(program)?;
        let outcome = workers.run(|settings| {
            solver.set_monitor(settings.monitor);
            Ok(solver.solve(program)?)
        })?;
        write(x, &outcome.x);
        write(z, &outcome.z);
        write(objective, &[outcome.objective]);
        Ok((&outcome.status).into())
    })
}

/// Frees a program.
///
/// # Safety
/// It came from `bellcone_program_new`, or is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_program_free(program: *mut BellconeProgram) {
    unsafe { free(program) }
}
