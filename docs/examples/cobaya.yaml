# cobaya-run docs/examples/cobaya.yaml
# Alone and under these priors, it gives the stored posterior back. Add your other likelihoods.
likelihood:
  simbigflow.cobaya.StoredPosterior:
    posterior: results/inference/power/kmax-0.5/posterior.parquet
params:
  omega_m: { prior: { min: 0.1, max: 0.5 }, ref: 0.3, proposal: 0.03 }
  omega_b: { prior: { min: 0.03, max: 0.07 }, proposal: 0.01 }
  h: { prior: { min: 0.5, max: 0.9 }, proposal: 0.1 }
  n_s: { prior: { min: 0.8, max: 1.2 }, proposal: 0.1 }
  sigma_8: { prior: { min: 0.6, max: 1.0 }, ref: 0.8, proposal: 0.05 }
  H0: { derived: "lambda h: 100 * h" }
sampler:
  mcmc: { Rminus1_stop: 0.005 }
output: chains/simbigflow
