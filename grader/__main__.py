import gc
import os
import sys

if __name__ == "__main__":
    # `-m` puts the current folder first. If that is a submission, its numpy.py would run in this process.
    if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(os.path.realpath(__file__))):
        del sys.path[0]

    gc.set_threshold(200_000)  # most of a short run is imports, which make no garbage

    from grader.cli import main
    from grader.selfcheck import warn_if_shadowed

    warn_if_shadowed()
    status = main()
    gc.freeze()  # or Python would search all its objects for garbage as it ends
    sys.exit(status)
