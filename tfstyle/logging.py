"""`tf.logging`: Python's logging, under the name "tensorflow"."""

import logging as _logging
from logging import DEBUG, ERROR, FATAL, INFO, WARN  # noqa: F401

from tfstyle.core.coverage import module_getattr

_logger = _logging.getLogger("tensorflow")
set_verbosity, get_verbosity = _logger.setLevel, _logger.getEffectiveLevel
debug, info, warn, warning, error = (
    _logger.debug,
    _logger.info,
    _logger.warning,
    _logger.warning,
    _logger.error,
)

__getattr__ = module_getattr(__name__)
