# The real CMASS South sample, analysed with the approximate built-in simulation:
#   snakemake --cores 2 --configfile config/laptop.yaml --config boss_dir=DIR
# The official files are fetched into DIR if they are missing. docs/cmass.md has a result.

results: results/laptop
k_max: [0.25]

priors:
  logMmin: [12.0, 14.0]
  logM0: [13.0, 15.0]
  logM1: [13.0, 15.0]
  alpha: [0.0, 1.5]

training:
  simulations: 448
  draws: 12
  box_size: 1000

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
