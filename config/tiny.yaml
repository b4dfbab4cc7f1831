# The smallest run that goes through every stage. It is for tests: its posterior means nothing.
results: results/tiny
k_max: [0.1]
priors: { logMmin: [12.8, 13.3], logM0: [13.0, 13.6], logM1: [13.8, 14.4], alpha: [0.5, 1.1] }
training: { simulations: 6, draws: 3, box_size: 250 }
survey:
  cuts: { ra: [-10, 10], dec: [0, 20], z: [0.45, 0.55] }
measurement: { randoms: 100000, stored_k_max: 0.15, min_galaxies: 100 }
test_suites: []
validation: { samples: 100, predictive: { simulations: 1, draws: 2 } }
inference: { max_epochs: 5, samples: 1000 }
