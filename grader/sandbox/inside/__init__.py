"""What runs in a worker. It computes and reports, and nothing that it says is trusted."""

WORK_FOLDER = "work"
STACK_FILE = "stack"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
