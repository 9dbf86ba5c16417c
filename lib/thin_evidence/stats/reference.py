"""The distributions against which an axis's statistic is judged."""

from collections.abc import Sequence

from scipy import optimize, special


def reference(q: float, m: int, df: float) -> tuple[float, float, float]:
    """An F's two degrees of freedom and its stretch, for `m` quantities whose covariance was
    estimated: McKeon's (1974) approximation to the Lawley-Hotelling trace."""
    if m == 1:
        return q, df, 1
    df = max(df, m + 3.5)
    b = (df + q - m - 1) * (df - 1) / ((df - m - 3) * (df - m))
    second = 4 + (m * q + 2) / (b - 1)
    return m * q, second, df * (second - 2) / (second * (df - m - 1))


def banerjee(
    statistic: float, own: tuple[float, float, float], more: Sequence[tuple[float, float]]
) -> float:
    """The p value, where each further part of the variance brings its own critical value. `more`
    has each one's size and degrees of freedom."""

    def excess(p: float) -> float:
        critical = own[2] * special.fdtri(*own[:2], 1 - p)
        critical += sum(size * special.fdtri(1, df, 1 - p) for size, df in more)
        return float(critical - statistic)

    least = 1e-12
    if excess(least) <= 0 or excess(1 - least) >= 0:
        return least if excess(least) <= 0 else 1.0
    return float(optimize.brentq(excess, least, 1 - least, rtol=1e-4))
