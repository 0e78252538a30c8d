"""Models built on the regression core: latent-function models, multi-component processes and experts."""
