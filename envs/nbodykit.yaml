# nbodykit needs an old numpy, MPI, and compilers: two of its dependencies fetch and build C code.
channels: [conda-forge]
dependencies:
  - python=3.8
  - numpy<1.24
  - scipy<1.11
  - astropy<5.3
  - cython<3
  - mpi4py<4
  - mpich
  - gsl
  - c-compiler
  - fortran-compiler
  - make
  - pip
  - pip:
      - nbodykit==0.3.16
