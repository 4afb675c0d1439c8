"""`bsdetector serve`: the stages behind HTTP."""
