"""What students start from: a reference with its solutions cut out."""
