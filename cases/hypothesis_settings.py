"""Hypothesis settings for cases: the same few examples on every run, with no clock."""

from hypothesis import HealthCheck, Phase, settings

of_a_function = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
    phases=(Phase.generate, Phase.shrink),
)
# Each failing example of a runtime may cost a whole deadline, which is too dear to shrink.
of_a_runtime = settings(of_a_function, max_examples=10, phases=(Phase.generate,))
