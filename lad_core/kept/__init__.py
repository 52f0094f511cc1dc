"""A learner at work: it judges new rows, goes on learning, and is saved as one file."""
