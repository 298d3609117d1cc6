//! The check of a step. A plan is a simulation of the user's plant; one adjoint sweep on the same data gives its gradient.
//! The gains enter only to keep that sweep stable: any others would give the same verdict.

use pulp::Simd;

use super::layout::Row;
use super::workspace::Workspace;
use crate::linalg::relative;
use crate::program::Certificate;

impl Workspace {
    /// The optimality conditions of the plan. Multipliers of inputs are ignored, since the best ones are known.
    #[inline(always)]
    pub fn check<S: Simd>(&mut self, simd: S, multipliers: &[(Row, f64)]) -> Certificate {
        let Self { stages, course, gauge, plan, scratch, .. } = self;
        let (layout, plan, gradient) = (&stages.layout, &**plan, &mut **scratch);
        let [mut primal, mut dual, mut gap] = [0.0_f64; 3];
        course.gradient(simd, stages, plan, gradient);
        for &(row, multiplier) in multipliers
            .iter()
            .filter(|(row, multiplier)| row.place >= layout.input_span && *multiplier != 0.0)
        {
            let (index, cap) = (layout.index(row), course.caps[row.place]);
            let limit = course.limit(index, multiplier);
            let within = multiplier.signum() * (limit - plan[index]);
            gap = gap.max(relative(within, gauge.scale(row, limit))).max(multiplier.abs() / cap - 1.0);
            layout.scatter(row, multiplier, gradient);
        }
        course.for_each_beyond(plan, |index, excess| {
            let (row, side) = (layout.row(index), plan[index] - course.upper[index]);
            let error = excess / gauge.scale(row, course.limit(index, side));
            // A soft limit may be passed at its full price.
            let is_paid = || multipliers.contains(&(row, course.caps[row.place].copysign(side)));
            if error > primal && !(course.caps[row.place].is_finite() && is_paid()) {
                primal = error;
            }
            true
        });
        let (lower, upper, mut total) = (&*course.lower, &*course.upper, 0.0);
        stages.backward(
            simd,
            gradient,
            layout.horizon,
            #[inline(always)]
            |t, residuals| {
                let (stage, inputs, mut worst) = (stages.at(t), layout.input(t), 0.0_f64);
                for ((i, residual), index) in residuals.iter_mut().enumerate().zip(inputs) {
                    total += *residual;
                    // What is left of the gradient once a step along it is cut off at the limits.
                    let [least, most] =
                        [upper[index], lower[index]].map(|limit| stage.curvature[i] * (plan[index] - limit));
                    *residual = if *residual < least {
                        least
                    } else if *residual > most {
                        most
                    } else {
                        *residual
                    };
                    worst = worst.max(residual.abs() * stage.unit[i]);
                }
                dual = dual.max(worst / gauge.size(t));
            },
        );
        let is_finite = (total + gauge.size(layout.horizon - 1)).is_finite();
        Certificate::Point { primal, dual: if is_finite { dual } else { f64::INFINITY }, gap }
    }

    /// Farkas's proof: with these weights on the limits, no inputs keep the weighted sum within its limit.
    #[inline(always)]
    pub fn check_ray<S: Simd>(&mut self, simd: S, ray: &[(Row, f64)]) -> Certificate {
        let Self { stages, course, gauge, plan, scratch, .. } = self;
        let (layout, gradient) = (&stages.layout, &mut **scratch);
        let [mut excess, mut scale, mut residual] = [0.0_f64; 3];
        gradient.fill(0.0);
        for &(row, weight) in
            ray.iter().filter(|(row, weight)| row.place >= layout.input_span && *weight != 0.0)
        {
            let index = layout.index(row);
            let limit = course.limit(index, weight);
            excess += if course.caps[row.place].is_finite() {
                f64::NEG_INFINITY
            } else {
                weight * (plan[index] - limit)
            };
            scale += weight.abs() * gauge.scale(row, limit);
            layout.scatter(row, weight, gradient);
        }
        // The most that the sum can move in the inputs' own units, if nothing cancels.
        let reach: f64 = ray.iter().map(|&(row, weight)| weight.abs() * gauge.unit(row)).sum();
        stages.backward(simd, gradient, layout.horizon, |t, slopes| {
            for ((slope, index), unit) in slopes.iter_mut().zip(layout.input(t)).zip(&stages.at(t).unit) {
                let slope = std::mem::take(slope);
                let limit = course.limit(index, -slope);
                match limit.is_finite() {
                    true => excess += slope * (limit - plan[index]),
                    false => residual = residual.max(relative(slope.abs() * unit, reach)),
                }
            }
        });
        Certificate::Ray { residual, margin: relative(excess, scale) }
    }
}
