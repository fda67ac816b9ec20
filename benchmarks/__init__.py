"""Speed and memory, each beside its goal: `python -m benchmarks [NAME...]`."""
