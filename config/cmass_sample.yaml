# An overlay for the reduced public copy of CMASS South that docs/cmass.md describes. It shows how
# to name a catalog and masks of your own. Add --config boss_dir=DIR.

results: results/cmass_sample

observation:
  catalog: "{boss_dir}/galaxies.fits.gz"
  weights: [WEIGHT_SYSTOT]
  label: BOSS CMASS SGC

survey:
  footprint: "{boss_dir}/boss_geometry_2014_05_28.ply.gz"
  vetoes: ["{boss_dir}/veto_approx.ply.gz"]

downloads: { catalog: null, footprint: null, vetoes: null }
