"""Anderson acceleration (Anderson 1965; Walker and Ni 2011) of an iteration x <- F(x)."""

from gridmdp_envs.model.arrays import Floats
from planners.kernels.jit import vectorised


@vectorised
def mix(x: Floats, result: Floats, results: Floats, steps: Floats, turn: int) -> None:
    """Given that F(x) is `result`, put in both the mean of the last three results whose steps F(x) - x
    cancel best. The two rows of `results` and `steps` remember the earlier ones; `turn` counts from 0.
    """
    old, new = turn % 2, 1 - turn % 2
    aa = ab = bb = a_step = b_step = 0.0
    for i in range(len(x)):
        step = result[i] - x[i]
        a, b = step - steps[new, i], step - steps[old, i]
        aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
        a_step, b_step, steps[old, i] = a_step + a * step, b_step + b * step, step
    determinant = 1 - (ab / aa) * (ab / bb)
    of_new, of_old = a_step / aa if turn and 0 < aa < 1e300 else 0.0, 0.0
    if turn > 1 and determinant > 1e-12:
        of_old = (b_step - ab * of_new) / bb / determinant
        of_new -= ab / aa * of_old
    for i in range(len(x)):
        latest = result[i]
        x[i] = result[i] = latest - of_new * (latest - results[new, i]) - of_old * (latest - results[old, i])
        results[old, i] = latest
