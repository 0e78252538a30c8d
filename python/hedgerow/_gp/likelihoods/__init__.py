"""Non-Gaussian likelihoods, and Laplace inference for the latent function."""
