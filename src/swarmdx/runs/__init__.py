"""One job from start to end: the run folder and its checkpoints."""
