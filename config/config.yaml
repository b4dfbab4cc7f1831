# Every setting. As it stands, this is a demonstration that two cores finish in minutes.
# Put your changes in a file of your own and add `--configfile FILE`: it is laid over this one.
# Units: comoving Mpc/h, Msun/h, degrees. docs/configuration.md has the details.

results: results  # give each analysis that you want to keep a folder of its own
# A run that would replace more core-hours of finished results than this stops, and says why.
replace_hours: 1
seed: 1
k_max: [0.5]  # h/Mpc; one posterior for each, such as [0.25, 0.5]
# One posterior for each of these too. Join statistics with +, as in [power, power+bispectrum].
# An entry may also be a variant, which needs no new mock (docs/variants.md), such as
#   {name: cut, statistics: [power], k_min: 0.03, drop: [p4, nbar]}
#   {name: bbn, priors: {omega_b_h2: {mean: 0.02233, sigma: 0.00036}}}
analyses: [power]

# Options of the statistics beside power and bispectrum, and your own as NAME: {file: FILE.py}.
statistics:
  marked:
    marks: [{ radius: 20, p: 1, delta_s: 0.25 }]
  skew:
    smoothing: 10

# Your own HODs, as NAME: {file: FILE.py}. A suite takes one with `occupation: NAME`.
occupations: {}

# Folders that paths below can name as {quijote_dir}, {boss_dir}, {abacus_dir} and {desi_dir}.
quijote_dir: null
boss_dir: null
abacus_dir: null
desi_dir: null

# [low, high] is uniform; [low, high, sigma] is a Gaussian about the middle; a number is fixed.
# With halo files, add w0, wa, m_nu or any other column of their cosmologies to infer it too.
# These are the paper's.
priors:
  omega_m: [0.1, 0.5]
  omega_b: [0.03, 0.07]
  h: [0.5, 0.9]
  n_s: [0.8, 1.2]
  sigma_8: [0.6, 1.0]
  logMmin: [12.0, 14.0]
  sigma_logM: [0.1, 0.6]
  logM0: [13.0, 15.0]
  logM1: [13.0, 15.0]
  alpha: [0.0, 1.5]
  A_bias: [-1.0, 1.0, 0.2]
  eta_conc: [0.2, 2.0]
  eta_cen: [0.0, 0.7]
  eta_sat: [0.2, 2.0]
  A_shot: [-10000.0, 10000.0]  # (Mpc/h)^3, added to P0

training:
  halos: builtin  # the approximate built-in simulation, nbody, or a path with {sim} in it
  nbody: null  # for `halos: nbody`: {particles, mesh, steps, device}; docs/nbody.md
  snapshot: null  # a folder with {sim} in it, for Rockstar to search where a box has no halo file
  cosmologies: null  # for halo files: a table of their parameters, a row for each simulation
  simulations: 80  # how many, or numbers and ranges such as [0-99, 250]; a pass needs 72
  skip: []  # numbers and ranges to leave out
  draws: 7  # HODs for each simulation
  occupation: zheng07
  box_size: auto  # 1000 or, where we simulate it and the survey is larger, up to 2000
  redshift: 0.5  # or a list, for a lightcone; halo files then have {z} or {epoch} in their paths
  epochs: []  # what {epoch} stands for at each redshift, such as snapshots' numbers
  running: []  # on a lightcone, the HOD's parameters that change with redshift
  min_mass: 0  # for halo files and nbody: lighter halos are dropped

# A few better boxes, such as {halos: nbody, simulations: 100, draws: 12}, with the keys of `training`.
# The flow learns on training, is corrected on these, and is tested on those of them that it never saw.
correction: null

# Suites that test the posterior. Each has a name, the keys of `training` and its own `priors`.
# `paired_with: NAME` gives a simulated one the initial phases of the test suite of that name.
test_suites:
  - name: other_model
    halos: builtin_heavy  # as if from another halo finder
    occupation: incomplete  # a model that the training set does not contain
    simulations: 10  # fewer leave the verdict at "not tested"
    draws: 3
    priors:
      omega_m: 0.3175
      omega_b: 0.049
      h: 0.6711
      n_s: 0.9624
      sigma_8: 0.834
      logMmin: [13.0, 13.06]
      sigma_logM: 0.38
      logM0: 13.27
      logM1: 14.08
      alpha: 0.76
      A_bias: 0.0
      eta_conc: 1.0
      eta_cen: 0.2
      eta_sat: 1.0

observation:
  catalog: null  # a real catalog with RA, DEC and Z; null observes a mock instead
  weights: []  # its columns that multiply to the completeness weight
  label: null  # its name in plots
  blind: false  # show errors, shifts and the verdict, but no value
  # The mock: a cosmology far from the priors' edges, and the CMASS galaxies of Reid et al. (2014).
  # With halo files it is made from the last simulation, at its cosmology, and training leaves it out.
  mock:
    omega_m: 0.3
    omega_b: 0.05
    h: 0.7
    n_s: 1.0
    sigma_8: 0.8
    logMmin: 13.03
    sigma_logM: 0.38
    logM0: 13.27
    logM1: 14.08
    alpha: 0.76
    A_bias: 0.0
    eta_conc: 1.0
    eta_cen: 0.2
    eta_sat: 1.0
    A_shot: 0.0

survey:
  geometry: sky  # or box: the whole periodic box, which uses only these two:
  random_views: true  # shift and turn the box anew for every draw
  fiducial_distances: false  # stretch the box as measurement.fiducial_omega_m does the sky
  cuts:
    ra: [-25, 28]  # east from the first value
    dec: [-6, 90]
    z: [0.45, 0.6]
  footprint: builtin  # made up to resemble CMASS South, vetoes included; or a file, as below
  vetoes: []  # mangle files or HEALPix maps
  randoms: []  # in place of those two: files with RA, DEC and Z; * is allowed
  random_weights: []  # their columns that multiply to the weight
  placement: auto  # how the box is turned: auto, simbig, or {rotation: 3 x 3, translation: 3}
  collision_arcsec: 62  # this and the next may be `measured`, on the real catalog
  collision_rate: 0.45  # the share of close pairs that lose a member
  failure_rate: 0.015  # the share of the rest whose redshift fails
  # Whether a failure's nearest neighbour takes its weight, as it must if it does in the real
  # catalog. auto: if one of observation.weights has NOZ or ZFAIL in its name.
  failure_weights: auto
  match_nz: false  # thin the mocks to the shape of the real catalog's n(z)

# Several samples, such as two caps, as NAME: {its own survey, observation, training, ...}. Each has
# its posterior, and all have a joint one (docs/samples.md).
samples: {}
shared_hod: false  # whether they share the HOD as well as the cosmology

measurement:
  fiducial_omega_m: 0.3175  # turns redshifts into distances
  randoms: 4000000
  stored_k_max: 0.5  # spectra are stored to here, or to the largest k_max if that is more
  min_galaxies: 1000  # a mock with fewer is recorded, and left out of the table

inference:
  recipe: default  # or paper
  seed: null  # for the flow alone; null takes the one above
  max_epochs: null  # null leaves it to the recipe
  device: cpu  # or cuda
  samples: 20000
  # The share of the simulations that is kept from the flow, to test it. Each other such share is
  # tested on a flow of its own, trained alike.
  held_out: 0.125
  search: { jobs: 0, trials: 10 }  # an Optuna search for the recipe's settings; trials for each job

validation:
  samples: 500  # for each test mock
  predictive: { simulations: 2, draws: 6 }  # new mocks at draws from the posterior

# For each kind of input, the web folder from which a missing file of that name is fetched.
downloads: { catalog: null, footprint: null, vetoes: null, cosmologies: null }

# Without these, both are made again in memory where needed. Either can still be a target.
keep:
  halos: false  # of the built-in simulation, 45 MB a box; halo files are always converted once
  catalogs: false  # about 3 MB a mock
