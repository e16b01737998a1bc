"""Renderers of a result. They judge nothing."""
