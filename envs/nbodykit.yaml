# nbodykit needs an old numpy, MPI and compilers. nbodykit.post-deploy.sh builds it.
channels: [conda-forge]
dependencies:
  - python=3.8.20
  - numpy=1.23.5
  - scipy=1.10.1
  - astropy=5.2.2
  - cython=0.29.37
  - mpi4py=3.1.4
  - mpich=4.3.2
  - gsl
  - c-compiler
  - fortran-compiler
  - make
  - pip
  - setuptools
  - wheel
