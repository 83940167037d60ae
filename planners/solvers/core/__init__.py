"""What the planners share: exact evaluation, the structure of a model, and the proof of an answer."""
