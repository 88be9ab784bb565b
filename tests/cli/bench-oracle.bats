#!/usr/bin/env bats
# The arithmetic of verdicts, held against SciPy's.

load bench

@test "quantiles, signed ranks, Hodges-Lehmann and Welch agree with SciPy" {
	/usr/bin/python3 -c 'import scipy' || skip "/usr/bin/python3 has no SciPy"
	/usr/bin/python3 - "${BUILD:-$BATS_TEST_DIRNAME/../../build}/tests/unit/arithmetic" <<'END'
import subprocess, sys
import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

ours = subprocess.Popen(sys.argv[1], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
random = np.random.default_rng(1)

def ask(*words):
    print(*words, file=ours.stdin, flush=True)
    return [float(word) for word in ours.stdout.readline().split()]

def tail_of(values):
    method = "exact" if len(values) <= 80 else "approx"
    return stats.wilcoxon(values, alternative="less", correction=True, method=method).pvalue

def with_rank_sum(count, total):
    values = []
    for rank in range(count, 0, -1):
        values.append(rank if rank <= total else -rank)
        total -= max(values[-1], 0)
    return values

for tail in 0.025, 1e-3, 1e-6:
    assert_allclose(ask("normal", tail), stats.norm.isf(tail), 1e-9)
    for freedom in 1, 2, 3, 4, 9, 30, 501, 5000:
        assert_allclose(ask("student", tail, freedom), stats.t.isf(tail, freedom),
                        1e-6 if freedom <= 2000 else 2e-3)
    for count in 5, 8, 10, 15, 24, 30, 81, 500:
        limit = int(ask("ranks", tail, count)[0])
        assert limit < 0 or tail_of(with_rank_sum(count, limit)) <= tail, (tail, count)
        assert tail_of(with_rank_sum(count, limit + 1)) > tail, (tail, count)

for count in 8, 9, 20, 30, 200:
    for values in random.standard_cauchy(count), random.integers(-3, 5, count) * 1.0:
        estimate, low, high = ask("shift", 0.05, *values)
        means = np.sort(np.add.outer(values, values)[np.triu_indices(count)]) / 2
        assert_allclose(estimate, np.median(means))
        if len(set(values)) == count:
            # The interval is the shifts that the test does not reject.
            assert tail_of(low - 1e-9 - values) <= 0.025 < tail_of(low + 1e-9 - values)
            assert tail_of(values - high - 1e-9) <= 0.025 < tail_of(values - high + 1e-9)
        else:
            limit = int(ask("ranks", 0.025, count)[0])
            assert [low, high] == [means[limit], means[-1 - limit]]

for count in 2, 3, 7:
    values = random.normal(5, 2, count)
    assert_allclose(ask("shift", 0.01, *values)[1:],
                    stats.t.interval(0.99, count - 1, values.mean(), stats.sem(values)), 1e-6)

for sizes in (3, 3), (5, 40), (60, 25):
    a, b = random.normal(100, 1, sizes[0]), random.normal(103, 4, sizes[1])
    estimate, low, high = ask("welch", 0.05, len(a), *a, *b)
    assert_allclose(estimate, b.mean() - a.mean())
    # Degrees of freedom are rounded down, so the interval may be a little wide.
    for bound in low, high:
        chance = stats.ttest_ind(b - bound, a, equal_var=False).pvalue
        assert (0.02 if len(a) == 3 else 0.049) < chance < 0.050001, (sizes, chance)

ours.stdin.close()
sys.exit(ours.wait())
END
}
