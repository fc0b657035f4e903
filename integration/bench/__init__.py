"""The benchmark: our gangs beside their peers, on real schedulers. See docs/performance.md."""
