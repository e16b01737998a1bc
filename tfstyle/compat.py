"""`tf.compat`: tfstyle is already `compat.v1`."""

import tfstyle as v1  # noqa: F401
from tfstyle.core.coverage import module_getattr

__getattr__ = module_getattr(__name__)
