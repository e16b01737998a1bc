"""The operations. Each states its shape, its forward rule and its gradient in one place."""
