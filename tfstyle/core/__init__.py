"""The machinery: graphs, shapes, sessions and automatic differentiation."""
