"""A gallery, and what users do to one."""
