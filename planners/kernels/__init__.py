"""The compiled loops that the solvers share. They take plain arrays and release the interpreter lock."""
