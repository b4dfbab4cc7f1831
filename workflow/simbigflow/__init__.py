"""SimBIG (Hahn et al., arXiv:2211.00723): from dark-matter halos to a posterior on cosmology."""
