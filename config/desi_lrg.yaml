# DESI's luminous red galaxies in the South, from its clustering catalogs as they are published:
#   snakemake --cores 8 --configfile config/desi_lrg.yaml --config desi_dir=DIR
# No real DESI file has been tried, and the fiber assignment is approximate: see docs/survey.md.

results: results/desi_lrg
k_max: [0.2]  # a measured loss of pairs allows up to 0.24 at these redshifts

# These galaxies are about twice as dense as CMASS, so their halos are lighter.
priors:
  logMmin: [12.4, 13.4]
  logM0: [12.0, 14.0]
  logM1: [13.3, 14.6]
  alpha: [0.5, 1.5]

training:
  simulations: 448
  draws: 12
  box_size: auto
  redshift: 0.7

observation:
  catalog: "{desi_dir}/LRG_SGC_clustering.dat.fits"
  weights: [WEIGHT]  # all corrections; FKP weights are computed
  label: DESI LRG SGC

survey:
  # DESI's second range of redshift; the others are 0.4 to 0.6 and 0.8 to 1.1.
  cuts: { ra: [0, 360], dec: [-90, 90], z: [0.6, 0.8] }
  randoms: ["{desi_dir}/LRG_SGC_[0-7]_clustering.ran.fits"]  # of 18; more show smaller holes
  random_weights: [WEIGHT]
  collision_arcsec: measured
  collision_rate: measured
  failure_rate: 0.01

measurement:
  stored_k_max: 0.25
