# The analysis of Hahn et al. (2022), on Quijote's N-body halos and the official CMASS South files:
#   snakemake --configfile config/paper.yaml --config quijote_dir=DIR boss_dir=DIR
# Add abacus_dir=DIR for the third test suite. docs/data.md says how to get the files.

results: results/paper
k_max: [0.25, 0.5]

training:
  halos:
    - "{quijote_dir}/Halos/Rockstar/latin_hypercube_HR/{sim}/out_3_pid.list"
    - "{quijote_dir}/Halos/Rockstar/latin_hypercube_HR/{sim}/out_3.list"
  snapshot: "{quijote_dir}/Snapshots/latin_hypercube_HR/{sim}/snapdir_003"
  cosmologies: "{quijote_dir}/latin_hypercube_params.txt"
  # Quijote's public lists seem to end at a number of particles, so at a mass that grows with
  # omega_m. If so, `check` refuses them and gives the min_mass that makes one floor, 8e12 or more.
  # That floor costs many faint galaxies, and logMmin below it is then unmeasured. The paper found
  # its own halos down to 20 particles: leave out the lists and fetch the snapshots to do likewise.
  min_mass: 0
  simulations: 2000
  draws: 10

test_suites:
  - name: rockstar
    halos:
      - "{quijote_dir}/Halos/Rockstar/fiducial_HR/{sim}/out_3_pid.list"
      - "{quijote_dir}/Halos/Rockstar/fiducial_HR/{sim}/out_3.list"
    snapshot: "{quijote_dir}/Snapshots/fiducial_HR/{sim}/snapdir_003"
    simulations: 100
    draws: 5
    priors: &narrow
      omega_m: 0.3175
      omega_b: 0.049
      h: 0.6711
      n_s: 0.9624
      sigma_8: 0.834
      # Reid et al. (2014), give or take a tenth of their errors.
      logMmin: [13.0271, 13.0329]
      sigma_logM: [0.374, 0.386]
      logM0: [13.257, 13.283]
      logM1: [14.074, 14.086]
      alpha: [0.742, 0.778]
      A_bias: [-1.0, 1.0, 0.02]
      eta_conc: [0.9, 1.1]
      eta_cen: [0.0, 0.1]
      eta_sat: [0.9, 1.1]
  - name: fof
    halos: "{quijote_dir}/Halos/FoF/fiducial_HR/{sim}/groups_003"
    simulations: 100
    draws: 5
    priors: { <<: *narrow, A_bias: 0.0, eta_conc: 1.0, eta_cen: 0.2, eta_sat: 1.0 }
  - name: abacus
    halos: "{abacus_dir}/AbacusSummit_base_c000_ph{sim:03d}/halos/z0.500"
    box_size: 2000
    min_mass: 1.0e+12
    simulations: 25
    draws: 20  # each a different view of the whole box
    priors:
      <<: *narrow
      omega_m: 0.315192
      omega_b: 0.049302
      h: 0.6736
      n_s: 0.9649
      sigma_8: 0.807952
      A_bias: 0.0
      eta_conc: 1.0
      eta_cen: 0.0
      eta_sat: 1.0

observation:
  catalog: "{boss_dir}/galaxy_DR12v5_CMASS_South.fits.gz"
  weights: [WEIGHT_SYSTOT, WEIGHT_NOZ]  # not WEIGHT_CP: the mocks have collisions too
  label: BOSS CMASS SGC

survey:
  footprint: "{boss_dir}/mask_DR12v5_CMASS_South.ply"
  vetoes:
    - "{boss_dir}/allsky_bright_star_mask_pix.ply"
    - "{boss_dir}/badfield_mask_postprocess_pixs8.ply"
    - "{boss_dir}/badfield_mask_unphot_seeing_extinction_pixs8_dr12.ply"
    - "{boss_dir}/bright_object_mask_rykoff_pix.ply"
    - "{boss_dir}/centerpost_mask_dr12.ply"
    - "{boss_dir}/collision_priority_mask_dr12.ply"
  placement: simbig

measurement:
  stored_k_max: 0.5

inference:
  held_out: 0.1

validation:
  samples: 1000
  predictive: { simulations: 20, draws: 5 }

downloads:
  catalog: https://data.sdss.org/sas/dr12/boss/lss/
  footprint: https://data.sdss.org/sas/dr12/boss/lss/
  vetoes: https://data.sdss.org/sas/dr12/boss/lss/geometry/
  cosmologies: https://raw.githubusercontent.com/franciscovillaescusa/Quijote-simulations/master/latin_hypercube/
