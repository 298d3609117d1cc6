/* A tour of the C library. Each answer is compared with one that is known in closed form.
 *
 *   cargo build --release -p bellcone-c
 *   cc bindings/c/examples/tour.c -Ibindings/c/include -Ltarget/release -lbellcone -lm -o tour
 *   LD_LIBRARY_PATH=target/release ./tour
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bellcone.h"

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "failed: %s (%s)\n", what, bellcone_last_error());
    exit(1);
  }
}

/* The largest eigenvalue of a 4 x 4 matrix M: minimise t subject to tI - M semidefinite. */
static void largest_eigenvalue(void) {
  const size_t starts[] = {0, 4}, diagonal[] = {0, 2, 5, 9};
  const double ones[] = {-1, -1, -1, -1}, q[] = {1}, r = -sqrt(2);
  /* M has ones beside its diagonal. */
  double b[] = {0, r, 0, 0, r, 0, 0, 0, r, 0}, t, objective;
  const BellconeMatrix a = {10, 1, starts, diagonal, ones};
  const BellconeCone cone = {BELLCONE_CONE_KIND_SEMIDEFINITE, 4, 0};
  const BellconeSettings settings = {.solver = "clarabel"};

  BellconeProgram *program = bellcone_program_new(NULL, q, &a, b, &cone, 1, &settings);
  require(bellcone_program_solve(program, &t, NULL, &objective) == BELLCONE_STATUS_OK, "solving");
  require(fabs(t - (1 + sqrt(5)) / 2) < 1e-6, "the golden ratio");

  for (int k = 0; k < 10; k++) b[k] *= 2;
  require(bellcone_program_update(program, NULL, NULL, NULL, b) == BELLCONE_STATUS_OK, "updating");
  b[0] = NAN;
  require(bellcone_program_update(program, NULL, NULL, NULL, b) == BELLCONE_STATUS_ERROR, "refusing NaN");
  require(bellcone_program_solve(program, &t, NULL, NULL) == BELLCONE_STATUS_OK, "solving again");
  require(fabs(t - (1 + sqrt(5))) < 1e-6, "twice the golden ratio");
  printf("largest eigenvalue %.6f\n", t);
  bellcone_program_free(program);
}

static void control(void) {
  BellconeMpc *mpc = bellcone_mpc_new("{\"mpc\": {\"A\": 1, \"B\": 1, \"Q\": 1, \"R\": 1, \"horizon\": 10,"
                                      " \"initial_state\": 0, \"input_min\": -1, \"input_max\": 1, \"state_max\": 5}}",
                                      NULL);
  double x = 0, u, reference = 4, far = 9;
  BellconeConflict conflict;
  require(bellcone_mpc_set(mpc, "reference", &reference, 1) == BELLCONE_STATUS_OK, "setting the reference");
  for (int tick = 0; tick < 30; tick++) {
    require(bellcone_mpc_step(mpc, &x, 1, &u, 1, NULL) == BELLCONE_STATUS_OK && fabs(u) <= 1, "a step");
    x += u;
  }
  require(fabs(x - 4) < 1e-9, "reaching the reference");
  require(bellcone_mpc_step(mpc, &far, 1, &u, 1, &conflict) == BELLCONE_STATUS_INFEASIBLE, "a state too far out");
  printf("settled at %.6f; from 9, no plan keeps %s at stage %zu\n", x, conflict.limit, conflict.stage);
  bellcone_mpc_free(mpc);
}

static void any_problem(void) {
  char *result;
  require(bellcone_solve_json("{\"lqr\": {\"A\": 1, \"B\": 1, \"Q\": 1, \"R\": 1}}", NULL, &result) == BELLCONE_STATUS_OK,
          "the regulator");
  require(strstr(result, "\"gain\":[[0.61803398") != NULL, "its gain");
  bellcone_string_free(result);
  require(bellcone_solve_json("{\"lqr\": {}}", NULL, &result) == BELLCONE_STATUS_ERROR && !result, "refusing");
  printf("refused: %s\n", bellcone_last_error());
  require(bellcone_mpc_step(NULL, NULL, 0, NULL, 0, NULL) == BELLCONE_STATUS_ERROR, "refusing null");
}

#ifdef WITH_LAPACK
/* The host's own LAPACK is still the one that the host gets. */
void dpotrf_(const char *, const int *, double *, const int *, int *);

static void own_lapack(void) {
  double matrix[] = {4, 2, 2, 5};
  int side = 2, info;
  dpotrf_("U", &side, matrix, &side, &info);
  require(info == 0 && matrix[0] == 2 && matrix[2] == 1 && matrix[3] == 2, "the host's Cholesky factor");
}
#endif

int main(void) {
  largest_eigenvalue();
  control();
  any_problem();
#ifdef WITH_LAPACK
  own_lapack();
#endif
  return 0;
}
