"""Problems x learners x seeds: the runner, its store and its results."""
