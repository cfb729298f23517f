"""The posterior by other ways than the assignment's chain.

exact        on a grid, for three weights
importance   by weighting independent draws, with no chain
tuned        by many chains, run until they can be trusted; they move in one of two ways:
jumps        to independent draws, which is the quicker with up to three weights
hamiltonian  along trajectories, which goes on working with a hundred
force        what steers those trajectories
evidence     log Z from the chains, and the s that makes it greatest
estimator    the tuned sampler as a scikit-learn classifier
features     what the estimator asks of its X and y
"""
