"""DCQCN's sender as Zhu et al. publish it, in floating point, in Gb/s and bytes.

Nothing here comes from the model, the driver or the registers.
"""


class PublishedSender:
    def __init__(self, dcqcn):
        self._p = dcqcn
        self.current = self.target = dcqcn.line_rate_gbps
        self.alpha = 1.0
        self._timer_steps = self._byte_steps = 0

    def cnp(self):
        p = self._p
        self.target = self.current
        self.current = max(self.current * (1 - self.alpha / 2), p.min_rate_gbps)
        self.alpha = (1 - p.gain) * self.alpha + p.gain
        self._timer_steps = self._byte_steps = 0

    def alpha_period_ends(self):
        self.alpha *= 1 - self._p.gain

    def increase_period_ends(self):
        self._timer_steps += 1
        self._increase()

    def byte_period_ends(self):
        self._byte_steps += 1
        self._increase()

    def _increase(self):
        p, steps = self._p, (self._timer_steps, self._byte_steps)
        if min(steps) >= p.fast_recovery_steps:
            self.target += p.hyper_step_gbps * (min(steps) - p.fast_recovery_steps + 1)
        elif max(steps) >= p.fast_recovery_steps:
            self.target += p.additive_step_gbps
        self.target = min(self.target, p.line_rate_gbps)
        self.current = (self.target + self.current) / 2
