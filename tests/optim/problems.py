"""The 35 problems of Moré, Garbow and Hillstrom (1981), as residuals, and seeded problems with bounds."""

import numpy as np
from numpy import exp, sqrt

BARD = np.array([0.14, 0.18, 0.22, 0.25, 0.29, 0.32, 0.35, 0.39, 0.37, 0.58, 0.73, 0.96, 1.34, 2.10, 4.39])
GAUSSIAN = np.array([9, 44, 175, 540, 1295, 2420, 3521, 3989, 3521, 2420, 1295, 540, 175, 44, 9]) / 1e4
MEYER = np.fromstring("34780 28610 23650 19630 16370 13720 11540 9744 8261 7030 6005 5147 4427 3820 3307 2872", sep=" ")
KOWALIK_Y = np.array([1957, 1947, 1735, 1600, 844, 627, 456, 342, 323, 235, 246]) / 1e4
KOWALIK_U = np.array([4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625])
OSBORNE_1 = 1e-3 * np.fromstring(
    "844 908 932 936 925 908 881 850 818 784 751 718 685 658 628 603 580 558 538 522 506 490 478 467 457 448 438 431 "
    "424 420 414 411 406",
    sep=" ",
)
OSBORNE_2 = 1e-3 * np.fromstring(
    "1366 1191 1112 1013 991 885 831 847 786 725 746 679 608 655 616 606 602 626 651 724 649 649 694 644 624 661 612 "
    "558 533 495 500 423 395 375 372 391 396 405 428 429 523 562 607 653 672 708 633 668 645 632 591 559 597 625 739 "
    "710 729 720 636 581 428 292 162 98 54",
    sep=" ",
)


def upto(count):
    return np.arange(1.0, count + 1)


def rosenbrock(x):
    return np.r_[10 * (x[1::2] - x[::2] ** 2), 1 - x[::2]]


def freudenstein_roth(x):
    return np.r_[x[0] - 13 + ((5 - x[1]) * x[1] - 2) * x[1], x[0] - 29 + ((x[1] + 1) * x[1] - 14) * x[1]]


def helical_valley(x):
    angle = np.arctan(x[1] / x[0]) / (2 * np.pi) + 0.5 * (x[0].real < 0)
    return np.r_[10 * (x[2] - 10 * angle), 10 * (sqrt(x[0] ** 2 + x[1] ** 2) - 1), x[2]]


def bard(x):
    u = upto(15)
    return BARD - x[0] - u / ((16 - u) * x[1] + np.minimum(u, 16 - u) * x[2])


def gaussian(x):
    return x[0] * exp(-x[1] * ((8 - upto(15)) / 2 - x[2]) ** 2 / 2) - GAUSSIAN


def gulf(x):
    t = upto(99) / 100
    gap = 25 + (-50 * np.log(t)) ** (2 / 3) - x[1]
    return exp(-((gap * np.sign(gap.real)) ** x[2]) / x[0]) - t


def box(x):
    t = upto(10) / 10
    return exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (exp(-t) - exp(-10 * t))


def powell(x):
    a, b, c, d = x[::4], x[1::4], x[2::4], x[3::4]
    return np.r_[a + 10 * b, sqrt(5) * (c - d), (b - 2 * c) ** 2, sqrt(10) * (a - d) ** 2]


def wood(x):
    b, c, d = x[1:]
    return np.r_[rosenbrock(x[:2]), sqrt(90) * (d - c**2), 1 - c, sqrt(10) * (b + d - 2), (b - d) / sqrt(10)]


def kowalik_osborne(x):
    u = KOWALIK_U
    return KOWALIK_Y - x[0] * (u * u + u * x[1]) / (u * u + u * x[2] + x[3])


def brown_dennis(x):
    t = upto(20) / 5
    return (x[0] + t * x[1] - exp(t)) ** 2 + (x[2] + x[3] * np.sin(t) - np.cos(t)) ** 2


def osborne_1(x):
    t = 10 * np.arange(33)
    return OSBORNE_1 - x[0] - x[1] * exp(-t * x[3]) - x[2] * exp(-t * x[4])


def biggs(x):
    t = upto(13) / 10
    y = exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
    return x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4]) - y


def osborne_2(x):
    t = np.arange(65) / 10
    return OSBORNE_2 - x[0] * exp(-t * x[4]) - exp(-((t[:, None] - x[8:]) ** 2) * x[5:8]) @ x[1:4]


def watson(x):
    powers = (upto(29) / 29)[:, None] ** np.arange(len(x))
    return np.r_[powers[:, :-1] @ (upto(len(x) - 1) * x[1:]) - (powers @ x) ** 2 - 1, x[0], x[1] - x[0] ** 2 - 1]


def penalty_2(x):
    i, grown = upto(len(x)), exp(x / 10)
    pairs = grown[1:] + grown[:-1] - exp(i[1:] / 10) - exp(i[:-1] / 10)
    return np.r_[x[0] - 0.2, sqrt(1e-5) * pairs, sqrt(1e-5) * (grown[1:] - exp(-0.1)), i[::-1] @ x**2 - 1]


def variably_dimensioned(x):
    total = upto(len(x)) @ (x - 1)
    return np.r_[x - 1, total, total**2]


def trigonometric(x):
    return 10 - np.cos(x).sum() + upto(10) * (1 - np.cos(x)) - np.sin(x)


GRID = upto(10) / 11


def boundary_value(x):
    return 2 * x - np.r_[0, x[:-1]] - np.r_[x[1:], 0] + (x + GRID + 1) ** 3 / (2 * 11**2)


def integral_equation(x):
    kernel = np.minimum.outer(GRID, GRID) * (1 - np.maximum.outer(GRID, GRID))
    return x + kernel @ (x + GRID + 1) ** 3 / (2 * 11)


def broyden_banded(x):
    band = np.tri(10, k=1) - np.tri(10, k=-6) - np.eye(10)
    return x * (2 + 5 * x**2) + 1 - band @ (x * (1 + x))


def linear_with_zeros(x):
    return np.r_[0, upto(18), 0] * (upto(10)[1:-1] @ x[1:-1]) - 1


def chebyquad(x):
    integrals = [0 if degree % 2 else -1 / (degree**2 - 1) for degree in range(1, len(x) + 1)]
    return np.polynomial.chebyshev.chebvander(2 * x - 1, len(x))[:, 1:].mean(axis=0) - integrals


# Each has its residuals, its start, and the published minima, local ones too.
MORE_GARBOW_HILLSTROM = {
    "Rosenbrock": (rosenbrock, [-1.2, 1], [0]),
    "Freudenstein-Roth": (freudenstein_roth, [0.5, -2], [0, 48.9842]),
    "Powell badly scaled": (lambda x: np.r_[1e4 * x[0] * x[1] - 1, exp(-x).sum() - 1.0001], [0, 1], [0]),
    "Brown badly scaled": (lambda x: np.r_[x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2], [1, 1], [0]),
    "Beale": (lambda x: [1.5, 2.25, 2.625] - x[0] * (1 - x[1] ** np.arange(1, 4)), [1, 1], [0]),
    "Jennrich-Sampson": (lambda x: 2 + 2 * upto(10) - exp(np.outer(upto(10), x)).sum(axis=1), [0.3, 0.4], [124.362]),
    "helical valley": (helical_valley, [-1, 0, 0], [0]),
    "Bard": (bard, [1, 1, 1], [8.214877e-3]),
    "Gaussian": (gaussian, [0.4, 1, 0], [1.12793e-8]),
    "Meyer": (lambda x: x[0] * exp(x[1] / (45 + 5 * upto(16) + x[2])) - MEYER, [0.02, 4000, 250], [87.9458]),
    "Gulf": (gulf, [5, 2.5, 0.15], [0]),
    "Box": (box, [0, 10, 20], [0]),
    "Powell singular": (powell, [3, -1, 0, 1], [0]),
    "Wood": (wood, [-3, -1, -3, -1], [0]),
    "Kowalik-Osborne": (kowalik_osborne, [0.25, 0.39, 0.415, 0.39], [3.07505e-4]),
    "Brown-Dennis": (brown_dennis, [25, 5, -5, -1], [85822.2]),
    "Osborne 1": (osborne_1, [0.5, 1.5, -1, 0.01, 0.02], [5.464895e-5]),
    "Biggs": (biggs, [1, 2, 1, 1, 1, 1], [0, 5.65565e-3]),
    "Osborne 2": (osborne_2, [1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5], [4.013774e-2]),
    "Watson": (watson, [0] * 6, [2.28767e-3]),
    "extended Rosenbrock": (rosenbrock, [-1.2, 1] * 5, [0]),
    "extended Powell": (powell, [3, -1, 0, 1] * 3, [0]),
    "penalty 1": (lambda x: np.r_[sqrt(1e-5) * (x - 1), x @ x - 0.25], upto(10), [7.08765e-5]),
    "penalty 2": (penalty_2, [0.5] * 10, [2.93660e-4]),
    "variably dimensioned": (variably_dimensioned, 1 - upto(10) / 10, [0]),
    "trigonometric": (trigonometric, [0.1] * 10, [0, 2.79506e-5]),
    "Brown almost-linear": (lambda x: np.r_[x[:-1] + x.sum() - 11, x.prod() - 1], [0.5] * 10, [0, 1]),
    "boundary value": (boundary_value, GRID * (GRID - 1), [0]),
    "integral equation": (integral_equation, GRID * (GRID - 1), [0]),
    "Broyden tridiagonal": (lambda x: (3 - 2 * x) * x - np.r_[0, x[:-1]] - 2 * np.r_[x[1:], 0] + 1, [-1] * 10, [0]),
    "Broyden banded": (broyden_banded, [-1] * 10, [0]),
    "linear, full rank": (lambda x: np.r_[x, np.zeros(10)] - x.sum() / 10 - 1, [1] * 10, [10]),
    "linear, rank 1": (lambda x: upto(20) * (upto(10) @ x) - 1, [1] * 10, [380 / 82]),
    "linear, with zeros": (linear_with_zeros, [1] * 10, [454 / 74]),
    "Chebyquad": (chebyquad, upto(8) / 9, [3.51687e-3]),
}


def sum_of_squares(residuals):
    """Gives f and its gradient, which complex steps find exactly."""

    def objective(x):
        with np.errstate(all="ignore"):
            r = residuals(x)
            jacobian = np.array([residuals(x + 1e-100j * unit).imag for unit in np.eye(len(x))]) * 1e100
            return r @ r, 2 * jacobian @ r

    return objective


def bounded_problem(seed):
    """A convex objective, a start and bounds: of both sides, one side or none, and some that fix their variable."""
    random = np.random.default_rng(seed)
    n = int(random.integers(1, 60))
    a = random.normal(size=(n + 5, n)) * 10 ** random.uniform(-0.5, 0.5, n)
    b = 3 * random.normal(size=n + 5)

    def objective(x):
        r = a @ x - b
        if seed % 3 == 0:
            return r @ r / 2, a.T @ r
        if seed % 3 == 1:
            return np.logaddexp(r, -r).sum() + x @ x / 20, a.T @ np.tanh(r) + x / 10
        return r @ r / 2 + (x**4).sum(), a.T @ r + 4 * x**3

    lower = random.normal(size=n) - 0.5
    upper = lower + random.exponential(2, n) * (random.random(n) > 0.05)
    lower[random.random(n) < 0.2], upper[random.random(n) < 0.2] = -np.inf, np.inf
    return objective, 2 * random.normal(size=n), lower, upper
