"""`tf.random`: the newer names of the random operations."""

from tfstyle.core.coverage import module_getattr
from tfstyle.ops import sampling

normal, truncated_normal, uniform = sampling.random_normal, sampling.truncated_normal, sampling.random_uniform
set_random_seed = sampling.set_random_seed

__getattr__ = module_getattr(__name__)
