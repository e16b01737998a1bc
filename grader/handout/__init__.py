"""Reference → template → student bundle."""
