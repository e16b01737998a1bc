"""What runs in a worker. It computes and reports, and nothing that it says is trusted."""

WORK_FOLDER = "work"
DATA_FOLDER = "dataset"  # within the work folder
STACK_FILE = "stack"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

# How a notebook, written out as a module, begins, and how each of its cells does.
NOTEBOOK_MARK, CELL_MARK = "# %% notebook ", "# %% cell "
