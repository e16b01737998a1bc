"""`tf.nn`: the parts of neural networks."""

# ruff: noqa: F401
from tfstyle.core.coverage import module_getattr
from tfstyle.ops.activations import (
    bias_add,
    dropout,
    elu,
    leaky_relu,
    log_softmax,
    relu,
    relu6,
    softmax,
    softplus,
    softsign,
    xw_plus_b,
)
from tfstyle.ops.arithmetic import sigmoid, tanh
from tfstyle.ops.convolution import conv2d
from tfstyle.ops.cross_entropy import (
    l2_loss,
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2,
    sparse_softmax_cross_entropy_with_logits,
)
from tfstyle.ops.metrics import in_top_k
from tfstyle.ops.normalization import batch_normalization, fused_batch_norm, l2_normalize, moments
from tfstyle.ops.pooling import avg_pool, max_pool, max_pool2d

avg_pool2d = avg_pool

__getattr__ = module_getattr(__name__)
