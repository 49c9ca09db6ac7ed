"""Gates: the checks besides the tests that a candidate must pass. One kind a file."""
