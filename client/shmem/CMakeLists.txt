# The OpenSHMEM library.
