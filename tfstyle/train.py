"""`tf.train`: optimisers, learning-rate schedules and checkpoints."""

# ruff: noqa: F401
from tfstyle.core.coverage import module_getattr
from tfstyle.ops.optimizers import (
    AdagradOptimizer,
    AdamOptimizer,
    GradientDescentOptimizer,
    MomentumOptimizer,
    RMSPropOptimizer,
)
from tfstyle.ops.saver import Saver, latest_checkpoint
from tfstyle.ops.schedules import (
    cosine_decay,
    exponential_decay,
    get_global_step,
    get_or_create_global_step,
    global_step,
    inverse_time_decay,
    piecewise_constant,
)

__getattr__ = module_getattr(__name__)
