"""Shows people what a run is doing. All of it is read from one report of the engine's counters."""
