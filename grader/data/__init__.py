"""Data sets: finding, fetching and reading them, practice data, and the views that submissions see."""
