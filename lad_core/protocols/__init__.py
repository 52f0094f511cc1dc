"""The ways of putting a `Learner` to the test."""
