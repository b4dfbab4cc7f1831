# What each rule asks for, in MB and minutes: what its jobs' logs and docs/benchmarks.md show, with
# room to spare. paper_flow and nbodykit are estimates. Each retry doubles both.
# Rules for mocks scale them up from a 1 Gpc/h box, 10 draws and k_max = 0.5.
# For 1024^3 particles, at 97 bytes each and with a limit of 12 hours; scaled to the snapshot's.
rockstar: { mem_mb: 120000, runtime: 780 }
halos: { mem_mb: 3000, runtime: 2 }
nbody: { mem_mb: 16000, runtime: 45 }  # for 512^3 particles on a 1024^3 mesh; scaled to the suite's
geometry: { mem_mb: 4000, runtime: 20 }
placement: { mem_mb: 1000, runtime: 5 }
window: { mem_mb: 2000, runtime: 5 }
catalogs: { mem_mb: 3000, runtime: 1 }
measure: { mem_mb: 3000, runtime: 2 }
bispectrum: { mem_mb: 7000, runtime: 6 }
table: { mem_mb: 4000, runtime: 15 }
flow: { mem_mb: 4000, runtime: 30 }
paper_flow: { mem_mb: 4000, runtime: 300 }
search: { runtime: 1440 }  # the most, even on a retry: a search resumes
posterior: { mem_mb: 2000, runtime: 5 }
challenge: { mem_mb: 3000, runtime: 40 }
summary: { mem_mb: 2000, runtime: 5 }
report: { mem_mb: 3000, runtime: 10 }
nbodykit: { mem_mb: 16000, runtime: 20 }
