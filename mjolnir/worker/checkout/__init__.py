"""Everything that touches a Git checkout. The modules in `jobs` are its entry points."""
