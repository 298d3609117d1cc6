/* Gives the routines of lapack.rs their Fortran names. The names are hidden, so a shared library
 * built on bellcone never takes over its host's LAPACK. Every argument is a pointer. */

#if defined(__GNUC__) && !defined(_WIN32)
#define HIDDEN __attribute__((visibility("hidden")))
#else
#define HIDDEN
#endif

#define FORWARD(routine, parameters, arguments) \
  void bellcone_##routine parameters;           \
  HIDDEN void routine##_ parameters { bellcone_##routine arguments; }

typedef void *P;

FORWARD(dgemm, (P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m),
        (a, b, c, d, e, f, g, h, i, j, k, l, m))
FORWARD(dsyrk, (P a, P b, P c, P d, P e, P f, P g, P h, P i, P j),
        (a, b, c, d, e, f, g, h, i, j))
FORWARD(dsyr2k, (P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l),
        (a, b, c, d, e, f, g, h, i, j, k, l))
FORWARD(dpotrf, (P a, P b, P c, P d, P e),
        (a, b, c, d, e))
FORWARD(dpotrs, (P a, P b, P c, P d, P e, P f, P g, P h),
        (a, b, c, d, e, f, g, h))
FORWARD(dsyevr, (P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m, P n, P o, P p, P q, P r, P s, P t, P u),
        (a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u))
FORWARD(dgesdd, (P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m, P n),
        (a, b, c, d, e, f, g, h, i, j, k, l, m, n))
FORWARD(dgesvd, (P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m, P n),
        (a, b, c, d, e, f, g, h, i, j, k, l, m, n))
