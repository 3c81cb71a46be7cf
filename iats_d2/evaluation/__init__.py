"""One implementation of the benchmarks' scoring, for `TextEvaluator` and `iats eval`."""
