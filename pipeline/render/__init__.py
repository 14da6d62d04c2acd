"""Results as text, one module a format or a kind of result. Nothing here analyses."""
