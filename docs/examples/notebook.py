from simbigflow import ForwardModel, infer

small = {"training": {"box_size": 250}, "survey": {"geometry": "box"}, "k_max": 0.3}
model = ForwardModel.from_config(small)  # overlays: dicts, or the names of files

catalog = model.mock({"omega_m": 0.3, "sigma_8": 0.8, "logMmin": 13.0}, seed=100)
spectra = model.measure(catalog)["power"]  # spectra.k, spectra.vectors["p0"], ...

table = model.table(simulations=32, draws=4)  # 72 boxes or more can pass the tests
result = infer(table, model.observation(catalog), k_max=0.3)

print(result.verdict)
print(result.summary()[["parameter", "median", "low_68", "high_68", "truth"]])
