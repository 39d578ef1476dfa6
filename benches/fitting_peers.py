"""Peers of the fit and the simulators in workloads/.

roitman_fit is skipped unless workloads/roitman_rts.csv, from PyDDM's tutorial, is there.
"""

import logging
from pathlib import Path
from typing import Any

from peers import Job, peer

ROITMAN = Path(__file__).resolve().parent / "workloads" / "roitman_rts.csv"
# This grid brings the loss within 0.02 of the exact 205.487. The default of 0.005 is 2.7 off.
PYDDM_STEP = 0.001


def pyddm_fit() -> Job:
    """The workload's model, start and bounds, by PyDDM's simplex."""
    import pandas as pd
    import pyddm

    pyddm.set_log_level(logging.WARNING)
    data = pd.read_csv(ROITMAN).query("monkey == 1 and 0.1 < rt < 1.65")
    sample = pyddm.Sample.from_pandas_dataframe(data[["rt", "coh", "correct"]], "rt", "correct")

    class Coherence(pyddm.Drift):  # type: ignore[misc]
        name = "proportional to coherence"
        required_parameters = ["gain"]
        required_conditions = ["coh"]

        def get_drift(self, conditions: dict[str, float], **_: Any) -> Any:
            return self.gain * conditions["coh"]

    def job() -> Any:
        delay = pyddm.OverlayNonDecision(nondectime=pyddm.Fittable(minval=0, maxval=0.4, default=0.2))
        model = pyddm.Model(
            drift=Coherence(gain=pyddm.Fittable(minval=0, maxval=20, default=5)),
            bound=pyddm.BoundConstant(B=pyddm.Fittable(minval=0.25, maxval=2, default=0.5)),
            overlay=pyddm.OverlayChain(overlays=[delay, pyddm.OverlayUniformMixture(umixturecoef=0.02)]),
            T_dur=2,
            dx=PYDDM_STEP,
            dt=PYDDM_STEP,
        )
        pyddm.fit_adjust_model(sample, model, fitting_method="simplex", verbose=False)
        return model.get_fit_result().value()

    return job


if ROITMAN.exists():
    peer("roitman_fit", "PyDDM")(pyddm_fit)


def mean_time(model: str, theta: dict[str, float], trials: int) -> Job:
    from ssms.basic_simulators.simulator import simulator

    return lambda: simulator(theta, model, trials, smooth_unif=False, random_state=1)["rts"].mean()


@peer("diffusion", "ssm-simulators")
def diffusion() -> Job:
    # Its default steps of a millisecond make the mean time 7% too long. Its `a` is half the separation.
    return mean_time("ddm", dict(v=1, a=0.5, z=0.5, t=0), 1_000_000)


@peer("lca_simulator", "ssm-simulators")
def lca_simulator() -> Job:
    return mean_time("lca_3", dict(v0=2.5, v1=2.0, v2=1.5, a=1.5, z0=0, z1=0, z2=0, g=0.1, b=0.2, t=0), 100_000)
