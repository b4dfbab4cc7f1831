$schema: https://json-schema.org/draft/2020-12/schema
description: The settings of config.yaml, which explains them. Keys that are not here are errors.
type: object
additionalProperties: false
properties:
  results: { $ref: "#/$defs/path" }
  seed: { type: integer, minimum: 0 }
  k_max:
    type: [array, number]
    minimum: 0.02
    maximum: 2
    minItems: 1
    items: { $ref: "#/$defs/k" }
  analyses:
    type: array
    minItems: 1
    items: { type: string, pattern: '^\w+(\+\w+)*$' }
  statistics:
    type: object
    propertyNames:
      pattern: '^[A-Za-z]\w*$'
      # These name other results.
      not:
        enum: [power, bispectrum, geometry, placement, window, halos, catalogs, table, tables, flow,
               posterior, challenge, predictive, report, settings, survey, logs, inference, rockstar, nbodykit]
    properties:
      marked:
        additionalProperties: false
        properties:
          marks:
            type: array
            minItems: 1
            items:
              type: object
              additionalProperties: false
              required: [radius, p, delta_s]
              properties:
                radius: { type: number, minimum: 1, maximum: 50 }
                p: { type: number, minimum: -10, maximum: 10 }
                delta_s: { type: number, exclusiveMinimum: 0 }
      skew:
        additionalProperties: false
        properties:
          smoothing: { type: number, minimum: 8, maximum: 100 }
    additionalProperties:
      type: object
      required: [file]
      properties: { file: { $ref: "#/$defs/path" } }
  quijote_dir: { $ref: "#/$defs/optional_path" }
  boss_dir: { $ref: "#/$defs/optional_path" }
  abacus_dir: { $ref: "#/$defs/optional_path" }
  priors: { $ref: "#/$defs/priors" }
  training: { $ref: "#/$defs/suite" }
  test_suites:
    type: array
    items: { $ref: "#/$defs/suite", required: [name, halos, simulations, draws] }
  observation:
    type: object
    additionalProperties: false
    properties:
      catalog: { $ref: "#/$defs/optional_path" }
      weights: { type: array, uniqueItems: true, items: { type: string } }
      label: { type: [string, "null"] }
      mock: { $ref: "#/$defs/priors" }
  survey:
    type: object
    additionalProperties: false
    properties:
      geometry: { enum: [sky, box] }
      cuts:
        type: object
        additionalProperties: false
        properties:
          ra: { $ref: "#/$defs/pair", items: { minimum: -360, maximum: 360 } }
          dec: { $ref: "#/$defs/pair", items: { minimum: -90, maximum: 90 } }
          z: { $ref: "#/$defs/pair", items: { minimum: 0, maximum: 5 } }
      footprint: { $ref: "#/$defs/path" }
      vetoes: { type: array, items: { $ref: "#/$defs/path" } }
      placement:
        if: { type: object }
        then:
          additionalProperties: false
          required: [rotation, translation]
          properties:
            rotation: { type: array, minItems: 3, maxItems: 3, items: { $ref: "#/$defs/vector" } }
            translation: { $ref: "#/$defs/vector" }
        else: { enum: [auto, simbig] }
      random_views: { type: boolean }
      collision_arcsec: { type: number, minimum: 0, maximum: 600 }
      collision_rate: { type: number, minimum: 0, maximum: 1 }
      failure_rate: { type: number, minimum: 0, maximum: 0.5 }
      failure_weights: { enum: [auto, true, false] }
      match_nz: { type: boolean }
  measurement:
    type: object
    additionalProperties: false
    properties:
      fiducial_omega_m: { type: number, exclusiveMinimum: 0, maximum: 1 }
      randoms: { type: integer, minimum: 10000, maximum: 500000000 }
      stored_k_max: { $ref: "#/$defs/k" }
      min_galaxies: { type: integer, minimum: 2 }
  inference:
    type: object
    additionalProperties: false
    properties:
      recipe: { enum: [default, paper] }
      max_epochs: { type: [integer, "null"], minimum: 1 }
      device: { type: string, pattern: '^(cpu|cuda(:\d+)?)$' }
      samples: { type: integer, minimum: 100, maximum: 10000000 }
      held_out: { type: number, exclusiveMinimum: 0, maximum: 0.5 }
      search:
        type: object
        additionalProperties: false
        properties:
          jobs: { type: integer, minimum: 0, maximum: 1000 }
          trials: { type: integer, minimum: 1, maximum: 1000 }
  validation:
    type: object
    additionalProperties: false
    properties:
      samples: { type: integer, minimum: 100, maximum: 100000 }
      builtin_k_max: { $ref: "#/$defs/k" }
      predictive:
        type: object
        additionalProperties: false
        properties:
          simulations: { type: integer, minimum: 1, maximum: 1000 }
          draws: { type: integer, minimum: 1, maximum: 100 }
  downloads:
    type: object
    propertyNames: { enum: [catalog, footprint, vetoes, cosmologies] }
    additionalProperties: { type: [string, "null"], pattern: "^https?://" }
  keep:
    type: object
    additionalProperties: false
    properties:
      halos: { type: boolean }
      catalogs: { type: boolean }

$defs:
  path: { type: string, minLength: 1 }
  optional_path: { type: [string, "null"], minLength: 1 }
  k: { type: number, minimum: 0.02, maximum: 2 }
  pair: { type: array, minItems: 2, maxItems: 2, items: { type: number } }
  vector: { type: array, minItems: 3, maxItems: 3, items: { type: number } }
  simulations:
    type: array
    items: { type: [integer, string], minimum: 0, maximum: 999999, pattern: '^\d{1,6} *- *\d{1,6}$' }
  priors:
    type: object
    propertyNames:
      enum: [omega_m, omega_b, h, n_s, sigma_8, logMmin, sigma_logM, logM0, logM1, alpha,
             A_bias, eta_conc, eta_cen, eta_sat, A_shot]
    additionalProperties: { type: [array, number], minItems: 2, maxItems: 3, items: { type: number } }
  suite:
    type: object
    additionalProperties: false
    properties:
      name: { type: string, pattern: '^[A-Za-z]\w*$', not: { enum: [training, observation, held_out] } }
      halos:
        if: { type: array }
        then: { minItems: 1, items: { $ref: "#/$defs/path" } }
        else: { $ref: "#/$defs/path" }
      snapshot: { $ref: "#/$defs/optional_path" }
      occupation: { enum: [zheng07, incomplete] }
      min_mass: { type: number, minimum: 0, maximum: 1.0e+15 }
      cosmologies: { $ref: "#/$defs/optional_path" }
      simulations:
        if: { type: array }
        then: { $ref: "#/$defs/simulations" }
        else: { type: integer, minimum: 1, maximum: 1000000 }
      skip: { $ref: "#/$defs/simulations" }
      draws: { type: integer, minimum: 1, maximum: 1000 }
      box_size: { type: number, minimum: 100, maximum: 10000 }
      redshift: { type: number, minimum: 0, maximum: 5 }
      priors: { $ref: "#/$defs/priors" }
