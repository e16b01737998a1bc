"""Finds, unpacks and loads what was handed in."""
