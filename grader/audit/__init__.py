"""Measures an assignment itself: are its grades right?"""
