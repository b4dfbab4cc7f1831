# Made from simbigflow/config/sections.py by `make schema`.
$defs:
  Analysis:
    additionalProperties: false
    description: One choice of data and of later priors. `k_max` may differ by statistic.
    properties:
      drop:
        anyOf:
        - {type: string}
        - items: {type: string}
          type: array
        default: []
        title: Drop
      k_max:
        anyOf:
        - {maximum: 2, minimum: 0.02, type: number}
        - patternProperties:
            ^[A-Za-z]\w*$: {maximum: 2, minimum: 0.02, type: number}
          type: object
        - {type: 'null'}
        default: null
        title: K Max
      k_min: {default: 0.0, maximum: 2, minimum: 0, title: K Min, type: number}
      name: {minLength: 1, pattern: '^\w[\w+-]*$', title: Name, type: string}
      priors:
        default: {}
        patternProperties:
          ^[A-Za-z]\w*$:
            anyOf:
            - items: {type: number}
              type: array
            - additionalProperties: {type: number}
              type: object
        title: Priors
        type: object
      statistics:
        anyOf:
        - {type: string}
        - items: {type: string}
          type: array
        default: [power]
        title: Statistics
    required: [name]
    title: Analysis
    type: object
  CutSettings:
    additionalProperties: false
    properties:
      dec:
        maxItems: 2
        minItems: 2
        prefixItems:
        - {maximum: 90, minimum: -90, type: number}
        - {maximum: 90, minimum: -90, type: number}
        title: Dec
        type: array
      ra:
        maxItems: 2
        minItems: 2
        prefixItems:
        - {maximum: 360, minimum: -360, type: number}
        - {maximum: 360, minimum: -360, type: number}
        title: Ra
        type: array
      z:
        maxItems: 2
        minItems: 2
        prefixItems:
        - {maximum: 5, minimum: 0, type: number}
        - {maximum: 5, minimum: 0, type: number}
        title: Z
        type: array
    required: [ra, dec, z]
    title: CutSettings
    type: object
  Downloads:
    additionalProperties: false
    properties:
      catalog:
        anyOf:
        - {pattern: '^https?://', type: string}
        - {type: 'null'}
        title: Catalog
      cosmologies:
        anyOf:
        - {pattern: '^https?://', type: string}
        - {type: 'null'}
        title: Cosmologies
      footprint:
        anyOf:
        - {pattern: '^https?://', type: string}
        - {type: 'null'}
        title: Footprint
      vetoes:
        anyOf:
        - {pattern: '^https?://', type: string}
        - {type: 'null'}
        title: Vetoes
    required: [catalog, footprint, vetoes, cosmologies]
    title: Downloads
    type: object
  Inference:
    additionalProperties: false
    properties:
      device: {pattern: '^(cpu|cuda(:\d+)?)$', title: Device, type: string}
      held_out: {exclusiveMinimum: 0, maximum: 0.5, title: Held Out, type: number}
      max_epochs:
        anyOf:
        - {minimum: 1, type: integer}
        - {type: 'null'}
        title: Max Epochs
      recipe:
        enum: [default, paper]
        title: Recipe
        type: string
      samples: {maximum: 10000000, minimum: 100, title: Samples, type: integer}
      search: {$ref: '#/$defs/Search'}
      seed:
        anyOf:
        - {minimum: 0, type: integer}
        - {type: 'null'}
        title: Seed
    required: [recipe, seed, max_epochs, device, samples, held_out, search]
    title: Inference
    type: object
  Keep:
    additionalProperties: false
    properties:
      catalogs: {title: Catalogs, type: boolean}
      halos: {title: Halos, type: boolean}
    required: [halos, catalogs]
    title: Keep
    type: object
  Mark:
    additionalProperties: false
    properties:
      delta_s: {exclusiveMinimum: 0, title: Delta S, type: number}
      p: {maximum: 10, minimum: -10, title: P, type: number}
      radius: {maximum: 50, minimum: 1, title: Radius, type: number}
    required: [radius, p, delta_s]
    title: Mark
    type: object
  Marked:
    additionalProperties: false
    properties:
      marks:
        items: {$ref: '#/$defs/Mark'}
        minItems: 1
        title: Marks
        type: array
    required: [marks]
    title: Marked
    type: object
  MeasurementSettings:
    additionalProperties: false
    properties:
      fiducial_omega_m: {exclusiveMinimum: 0, maximum: 1, title: Fiducial Omega M, type: number}
      min_galaxies: {minimum: 2, title: Min Galaxies, type: integer}
      randoms: {maximum: 500000000, minimum: 10000, title: Randoms, type: integer}
      stored_k_max: {maximum: 2, minimum: 0.02, title: Stored K Max, type: number}
    required: [fiducial_omega_m, randoms, stored_k_max, min_galaxies]
    title: MeasurementSettings
    type: object
  NBody:
    additionalProperties: false
    description: Unless told, there is about one particle per (Mpc/h)^3, and a mesh twice as fine.
    properties:
      device: {default: cpu, pattern: '^(cpu|cuda(:\d+)?)$', title: Device, type: string}
      mesh:
        anyOf:
        - {maximum: 4096, minimum: 16, multipleOf: 2, type: integer}
        - {type: 'null'}
        default: null
        title: Mesh
      particles:
        anyOf:
        - {maximum: 1600, minimum: 16, multipleOf: 2, type: integer}
        - {type: 'null'}
        default: null
        title: Particles
      steps: {default: 30, maximum: 1000, minimum: 1, title: Steps, type: integer}
    title: NBody
    type: object
  Observation:
    additionalProperties: false
    properties:
      blind: {title: Blind, type: boolean}
      catalog:
        anyOf:
        - {minLength: 1, type: string}
        - {type: 'null'}
        title: Catalog
      label:
        anyOf:
        - {minLength: 1, type: string}
        - {type: 'null'}
        title: Label
      mock:
        patternProperties:
          ^[A-Za-z]\w*$:
            anyOf:
            - {type: number}
            - items: {type: number}
              type: array
        title: Mock
        type: object
      weights:
        items: {minLength: 1, type: string}
        title: Weights
        type: array
    required: [catalog, weights, label, blind, mock]
    title: Observation
    type: object
  OwnFile:
    additionalProperties: true
    description: A user's statistic or HOD. Its other keys are options for the file's function.
    properties:
      file: {minLength: 1, title: File, type: string}
    required: [file]
    title: OwnFile
    type: object
  OwnPlacement:
    additionalProperties: false
    properties:
      rotation:
        maxItems: 3
        minItems: 3
        prefixItems:
        - maxItems: 3
          minItems: 3
          prefixItems:
          - {type: number}
          - {type: number}
          - {type: number}
          type: array
        - maxItems: 3
          minItems: 3
          prefixItems:
          - {type: number}
          - {type: number}
          - {type: number}
          type: array
        - maxItems: 3
          minItems: 3
          prefixItems:
          - {type: number}
          - {type: number}
          - {type: number}
          type: array
        title: Rotation
        type: array
      translation:
        maxItems: 3
        minItems: 3
        prefixItems:
        - {type: number}
        - {type: number}
        - {type: number}
        title: Translation
        type: array
    required: [rotation, translation]
    title: OwnPlacement
    type: object
  Predictive:
    additionalProperties: false
    properties:
      draws: {maximum: 100, minimum: 1, title: Draws, type: integer}
      simulations: {maximum: 1000, minimum: 1, title: Simulations, type: integer}
    required: [simulations, draws]
    title: Predictive
    type: object
  Search:
    additionalProperties: false
    properties:
      jobs: {maximum: 1000, minimum: 0, title: Jobs, type: integer}
      trials: {maximum: 1000, minimum: 1, title: Trials, type: integer}
    required: [jobs, trials]
    title: Search
    type: object
  Skew:
    additionalProperties: false
    properties:
      smoothing: {maximum: 100, minimum: 8, title: Smoothing, type: number}
    required: [smoothing]
    title: Skew
    type: object
  Statistics:
    additionalProperties: {$ref: '#/$defs/OwnFile'}
    properties:
      marked: {$ref: '#/$defs/Marked'}
      skew: {$ref: '#/$defs/Skew'}
    required: [marked, skew]
    title: Statistics
    type: object
  SuiteSettings:
    additionalProperties: false
    description: Where another suite gives no box size, redshift, HOD or running, it has training's.
    properties:
      box_size:
        anyOf:
        - {maximum: 10000, minimum: 100, type: number}
        - {const: auto, type: string}
        - {type: 'null'}
        default: null
        title: Box Size
      cosmologies:
        anyOf:
        - {minLength: 1, type: string}
        - {type: 'null'}
        default: null
        title: Cosmologies
      draws: {maximum: 1000, minimum: 1, title: Draws, type: integer}
      epochs:
        default: []
        items: {minLength: 1, type: string}
        title: Epochs
        type: array
      halos:
        anyOf:
        - {type: string}
        - items: {type: string}
          type: array
        title: Halos
      min_mass: {default: 0.0, maximum: 1000000000000000.0, minimum: 0, title: Min Mass, type: number}
      name: {default: training, pattern: '^[A-Za-z]\w*$', title: Name, type: string}
      nbody:
        anyOf:
        - {$ref: '#/$defs/NBody'}
        - {type: 'null'}
        default: null
      occupation:
        anyOf:
        - {pattern: '^[A-Za-z]\w*$', type: string}
        - {type: 'null'}
        default: null
        title: Occupation
      paired_with:
        anyOf:
        - {pattern: '^[A-Za-z]\w*$', type: string}
        - {type: 'null'}
        default: null
        title: Paired With
      priors:
        default: {}
        patternProperties:
          ^[A-Za-z]\w*$:
            anyOf:
            - {type: number}
            - items: {type: number}
              type: array
        title: Priors
        type: object
      redshift:
        anyOf:
        - {type: number}
        - items: {type: number}
          type: array
        - {type: 'null'}
        default: null
        title: Redshift
      running:
        anyOf:
        - items: {pattern: '^[A-Za-z]\w*$', type: string}
          type: array
        - {type: 'null'}
        default: null
        title: Running
      simulations:
        anyOf:
        - {type: integer}
        - items:
            anyOf:
            - {type: integer}
            - {type: string}
          type: array
        title: Simulations
      skip:
        anyOf:
        - {type: integer}
        - items:
            anyOf:
            - {type: integer}
            - {type: string}
          type: array
        default: []
        title: Skip
      snapshot:
        anyOf:
        - {minLength: 1, type: string}
        - {type: 'null'}
        default: null
        title: Snapshot
    required: [halos, simulations, draws]
    title: SuiteSettings
    type: object
  SurveySettings:
    additionalProperties: false
    properties:
      collision_arcsec:
        anyOf:
        - {maximum: 600, minimum: 0, type: number}
        - {const: measured, type: string}
        title: Collision Arcsec
      collision_rate:
        anyOf:
        - {maximum: 1, minimum: 0, type: number}
        - {const: measured, type: string}
        title: Collision Rate
      cuts: {$ref: '#/$defs/CutSettings'}
      failure_rate: {maximum: 0.5, minimum: 0, title: Failure Rate, type: number}
      failure_weights:
        anyOf:
        - {type: boolean}
        - {const: auto, type: string}
        title: Failure Weights
      fiducial_distances: {title: Fiducial Distances, type: boolean}
      footprint: {minLength: 1, title: Footprint, type: string}
      geometry:
        enum: [sky, box]
        title: Geometry
        type: string
      match_nz: {title: Match Nz, type: boolean}
      placement:
        anyOf:
        - enum: [auto, simbig]
          type: string
        - {$ref: '#/$defs/OwnPlacement'}
        title: Placement
      random_views: {title: Random Views, type: boolean}
      random_weights:
        anyOf:
        - {type: string}
        - items: {type: string}
          type: array
        title: Random Weights
      randoms:
        anyOf:
        - {type: string}
        - items: {type: string}
          type: array
        title: Randoms
      vetoes:
        items: {minLength: 1, type: string}
        title: Vetoes
        type: array
    required: [geometry, cuts, footprint, vetoes, randoms, random_weights, fiducial_distances, placement,
      random_views, collision_arcsec, collision_rate, failure_rate, failure_weights, match_nz]
    title: SurveySettings
    type: object
  Validation:
    additionalProperties: false
    properties:
      predictive: {$ref: '#/$defs/Predictive'}
      samples: {maximum: 100000, minimum: 100, title: Samples, type: integer}
    required: [samples, predictive]
    title: Validation
    type: object
additionalProperties: false
description: The settings of config.yaml, which explains them. Keys that are not here are errors.
properties:
  abacus_dir:
    anyOf:
    - {minLength: 1, type: string}
    - {type: 'null'}
    title: Abacus Dir
  analyses:
    items:
      anyOf:
      - {type: string}
      - {$ref: '#/$defs/Analysis'}
    minItems: 1
    title: Analyses
    type: array
  boss_dir:
    anyOf:
    - {minLength: 1, type: string}
    - {type: 'null'}
    title: Boss Dir
  correction:
    anyOf:
    - {$ref: '#/$defs/SuiteSettings'}
    - {type: 'null'}
  desi_dir:
    anyOf:
    - {minLength: 1, type: string}
    - {type: 'null'}
    title: Desi Dir
  downloads: {$ref: '#/$defs/Downloads'}
  inference: {$ref: '#/$defs/Inference'}
  k_max:
    anyOf:
    - {type: number}
    - items: {type: number}
      type: array
    title: K Max
  keep: {$ref: '#/$defs/Keep'}
  measurement: {$ref: '#/$defs/MeasurementSettings'}
  observation: {$ref: '#/$defs/Observation'}
  occupations:
    patternProperties:
      ^[A-Za-z]\w*$: {$ref: '#/$defs/OwnFile'}
    title: Occupations
    type: object
  priors:
    patternProperties:
      ^[A-Za-z]\w*$:
        anyOf:
        - {type: number}
        - items: {type: number}
          type: array
    title: Priors
    type: object
  quijote_dir:
    anyOf:
    - {minLength: 1, type: string}
    - {type: 'null'}
    title: Quijote Dir
  replace_hours: {minimum: 0, title: Replace Hours, type: number}
  results: {minLength: 1, title: Results, type: string}
  sample:
    anyOf:
    - {pattern: '^[A-Za-z]\w*$', type: string}
    - {type: 'null'}
    default: null
    title: Sample
  samples:
    maxProperties: 6
    patternProperties:
      ^[A-Za-z]\w*$: {additionalProperties: true, type: object}
    title: Samples
    type: object
  seed: {minimum: 0, title: Seed, type: integer}
  shared_hod: {title: Shared Hod, type: boolean}
  statistics: {$ref: '#/$defs/Statistics'}
  survey: {$ref: '#/$defs/SurveySettings'}
  test_suites:
    items: {$ref: '#/$defs/SuiteSettings'}
    title: Test Suites
    type: array
  training: {$ref: '#/$defs/SuiteSettings'}
  validation: {$ref: '#/$defs/Validation'}
required: [results, replace_hours, seed, k_max, analyses, statistics, occupations, quijote_dir, boss_dir,
  abacus_dir, desi_dir, priors, training, correction, test_suites, observation, survey, samples, shared_hod,
  measurement, inference, validation, downloads, keep]
title: Config
type: object
