//! The eight BLAS and LAPACK routines behind Clarabel's semidefinite cones, on faer.
//!
//! Only the options that Clarabel uses are implemented; the LAPACK routines report any other through `info`.
//! `lapack.c` forwards the Fortran names here. Callers must pass arrays of the sizes that they declare,
//! as LAPACK requires: that is the one safety condition of this file.
#![allow(unsafe_code, clippy::too_many_arguments)]

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::{svd, triangular_solve};
use faer::{Accum, ColMut, MatMut, MatRef, Par};

use crate::linalg::{cholesky_in_place, symmetric_eigen};

/// An argument that the routine never reads.
type Unused = *const std::ffi::c_void;

/// A column-major array.
unsafe fn output<'a>(data: *mut f64, rows: i32, columns: i32, stride: i32) -> MatMut<'a, f64> {
    unsafe { MatMut::from_raw_parts_mut(data, rows as usize, columns as usize, 1, stride as isize) }
}

/// A `rows` × `columns` operand, which is stored transposed unless `form` is `N`.
unsafe fn input<'a>(form: u8, data: *const f64, rows: i32, columns: i32, stride: i32) -> MatRef<'a, f64> {
    let (down, across) = if form == b'N' { (1, stride as isize) } else { (stride as isize, 1) };
    unsafe { MatRef::from_raw_parts(data, rows as usize, columns as usize, down, across) }
}

fn triangle(side: u8) -> BlockStructure {
    match side {
        b'U' => BlockStructure::TriangularUpper,
        _ => BlockStructure::TriangularLower,
    }
}

/// C ← αAB + βC on `part` of C. With β = 0, C is not read.
fn update(mut c: MatMut<'_, f64>, part: BlockStructure, alpha: f64, [a, b]: [MatRef<'_, f64>; 2], beta: f64) {
    if beta != 0.0 && beta != 1.0 {
        for j in 0..c.ncols() {
            let first = if part.is_lower() { j } else { 0 };
            let end = if part.is_upper() { j + 1 } else { c.nrows() };
            (first..end).for_each(|i| c[(i, j)] *= beta);
        }
    }
    let mode = if beta == 0.0 { Accum::Replace } else { Accum::Add };
    let full = BlockStructure::Rectangular;
    triangular::matmul(c, part, mode, a, full, b, full, alpha, Par::Seq);
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn bellcone_dgemm(
    form_a: &u8, form_b: &u8, m: &i32, n: &i32, k: &i32, alpha: &f64,
    a: *const f64, lda: &i32, b: *const f64, ldb: &i32, beta: &f64, c: *mut f64, ldc: &i32,
) {
    let factors = unsafe { [input(*form_a, a, *m, *k, *lda), input(*form_b, b, *k, *n, *ldb)] };
    update(unsafe { output(c, *m, *n, *ldc) }, BlockStructure::Rectangular, *alpha, factors, *beta);
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn bellcone_dsyrk(
    side: &u8, form: &u8, n: &i32, k: &i32, alpha: &f64,
    a: *const f64, lda: &i32, beta: &f64, c: *mut f64, ldc: &i32,
) {
    let (a, c) = unsafe { (input(*form, a, *n, *k, *lda), output(c, *n, *n, *ldc)) };
    update(c, triangle(*side), *alpha, [a, a.transpose()], *beta);
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn bellcone_dsyr2k(
    side: &u8, form: &u8, n: &i32, k: &i32, alpha: &f64,
    a: *const f64, lda: &i32, b: *const f64, ldb: &i32, beta: &f64, c: *mut f64, ldc: &i32,
) {
    let (a, b) = unsafe { (input(*form, a, *n, *k, *lda), input(*form, b, *n, *k, *ldb)) };
    for (factors, beta) in [([a, b.transpose()], *beta), ([b, a.transpose()], 1.0)] {
        update(unsafe { output(c, *n, *n, *ldc) }, triangle(*side), *alpha, factors, beta);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bellcone_dpotrf(side: &u8, n: &i32, a: *mut f64, lda: &i32, info: &mut i32) {
    let a = unsafe { output(a, *n, *n, *lda) };
    let mut lower = if *side == b'U' { a.transpose_mut() } else { a };
    // Clarabel relies on the other triangle staying as it is.
    let mut factor = lower.to_owned();
    *info = cholesky_in_place(factor.as_mut()).map_or_else(|pivot| pivot as i32 + 1, |()| 0);
    lower.copy_from_triangular_lower(factor);
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn bellcone_dpotrs(
    side: &u8, n: &i32, count: &i32, a: *const f64, lda: &i32, b: *mut f64, ldb: &i32, info: &mut i32,
) {
    let form = if *side == b'U' { b'T' } else { b'N' };
    let (lower, mut b) = unsafe { (input(form, a, *n, *n, *lda), output(b, *n, *count, *ldb)) };
    triangular_solve::solve_lower_triangular_in_place(lower, b.as_mut(), Par::Seq);
    triangular_solve::solve_upper_triangular_in_place(lower.transpose(), b, Par::Seq);
    *info = 0;
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn bellcone_dsyevr(
    job: &u8, range: &u8, side: &u8, n: &i32, a: *const f64, lda: &i32,
    _: Unused, _: Unused, _: Unused, _: Unused, _: Unused,
    found: &mut i32, values: *mut f64, vectors: *mut f64, ldz: &i32, _: Unused,
    work: *mut f64, work_size: &i32, integer_work: *mut i32, integer_work_size: &i32, info: &mut i32,
) {
    *info = if *range == b'A' { 0 } else { -2 };
    if *work_size == -1 || *integer_work_size == -1 {
        unsafe { (*work, *integer_work) = (1.0, 1) };
    } else if *info == 0 {
        let lower = unsafe { input(if *side == b'U' { b'T' } else { b'N' }, a, *n, *n, *lda) };
        let vectors = (*job == b'V').then(|| unsafe { output(vectors, *n, *n, *ldz) });
        *found = *n;
        match lower.is_all_finite().then(|| symmetric_eigen(lower, vectors)).flatten() {
            Some(spectrum) => unsafe { values.copy_from(spectrum.as_ptr(), spectrum.len()) },
            None => *info = 1,
        }
    }
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn bellcone_dgesdd(
    job: &u8, m: &i32, n: &i32, a: *const f64, lda: &i32, values: *mut f64, u: *mut f64, ldu: &i32,
    vt: *mut f64, ldvt: &i32, work: *mut f64, work_size: &i32, _: Unused, info: &mut i32,
) {
    unsafe { bellcone_dgesvd(job, job, m, n, a, lda, values, u, ldu, vt, ldvt, work, work_size, info) }
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn bellcone_dgesvd(
    job_u: &u8, job_vt: &u8, m: &i32, n: &i32, a: *const f64, lda: &i32, values: *mut f64,
    u: *mut f64, ldu: &i32, vt: *mut f64, ldvt: &i32, work: *mut f64, work_size: &i32, info: &mut i32,
) {
    *info = if (*job_u, *job_vt) == (b'S', b'S') { 0 } else { -1 };
    if *work_size == -1 {
        unsafe { *work = 1.0 };
    } else if *info == 0 {
        let rank = *m.min(n);
        let a = unsafe { input(b'N', a, *m, *n, *lda) };
        let (u, vt) = unsafe { (output(u, *m, rank, *ldu), output(vt, rank, *n, *ldvt)) };
        let values = unsafe { std::slice::from_raw_parts_mut(values, rank as usize) };
        *info = i32::from(!(a.is_all_finite() && thin_svd(a, values, u, vt.transpose_mut())));
    }
}

fn thin_svd(a: MatRef<'_, f64>, values: &mut [f64], u: MatMut<'_, f64>, v: MatMut<'_, f64>) -> bool {
    let thin = svd::ComputeSvdVectors::Thin;
    let scratch = svd::svd_scratch::<f64>(a.nrows(), a.ncols(), thin, thin, Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(scratch);
    let values = ColMut::from_slice_mut(values).as_diagonal_mut();
    svd::svd(a, values, Some(u), Some(v), Par::Seq, MemStack::new(&mut buffer), Default::default()).is_ok()
}
