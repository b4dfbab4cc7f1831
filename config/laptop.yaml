# The real CMASS South sample, analysed with the approximate built-in simulation:
#   snakemake --cores 2 --configfile config/laptop.yaml --config boss_dir=DIR
# The official files are fetched into DIR if they are missing. docs/cmass.md has a result.

results: results/laptop
k_max: [0.25]

training:
  simulations: 448
  draws: 12
  box_size: 1000

test_suites:
  - name: other_hod
    halos: builtin
    occupation: incomplete
    simulations: 10
    draws: 3
    priors: &near_cmass
      {
        omega_m: 0.3175, omega_b: 0.049, h: 0.6711, n_s: 0.9624, sigma_8: 0.834,
        logMmin: [13.0, 13.06], sigma_logM: 0.38, logM0: 13.27, logM1: 14.08, alpha: 0.76,
        A_bias: 0.0, eta_conc: 1.0, eta_cen: 0.2, eta_sat: 1.0,
      }
  - { name: other_halos, halos: builtin_heavy, simulations: 10, draws: 3, priors: *near_cmass }

observation:
  catalog: "{boss_dir}/galaxy_DR12v5_CMASS_South.fits.gz"
  weights: [WEIGHT_SYSTOT, WEIGHT_NOZ]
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
  match_nz: true

measurement:
  stored_k_max: 0.25

validation:
  predictive: { simulations: 8, draws: 4 }

downloads:
  catalog: https://data.sdss.org/sas/dr12/boss/lss/
  footprint: https://data.sdss.org/sas/dr12/boss/lss/
  vetoes: https://data.sdss.org/sas/dr12/boss/lss/geometry/
